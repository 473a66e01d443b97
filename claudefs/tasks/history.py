"""Task lists rebuilt from the calls of the task tools."""

from claudefs.mail.history import MailHistory
from claudefs.model.work import Task
from claudefs.root import Root
from claudefs.roster import Roster, file_name, rosters
from claudefs.sessions.events import Family, families_within
from claudefs.sessions.files import is_uuid
from claudefs.sessions.scope import ProjectName
from claudefs.tasks.files import absorb, read_list, with_ids
from claudefs.tasks.lists import list_names, list_of_session, list_of_team, team_of_list
from claudefs.transcript.ownership import Claims
from claudefs.transcript.team_history import TaskStep, task_steps


def remembered_tasks(
    root: Root, project: ProjectName = None, changed: dict[tuple[str, str], str] | None = None
) -> dict[str, dict[str, Task]]:
    """By list and id, each task as the last call left it; in `changed`, when its status was set."""
    lists: dict[str, dict[str, Task]] = {}
    for name, step in _steps(root, project):
        tasks = lists.setdefault(name, {})
        before = tasks[step.task_id].status if step.task_id in tasks else None
        _apply(tasks, name, step)
        if changed is not None and tasks[step.task_id].status != before:
            changed[name, step.task_id] = step.timestamp
    return lists


def _steps(root: Root, project: ProjectName) -> list[tuple[str, TaskStep]]:
    """Every step, the oldest first, with its list."""
    found = []
    for family in families_within(root, project, subagents=True):
        if steps := [(f.path, step) for f in family for step in task_steps(f, root.on_damage)]:
            found.append((family, steps))
    claims, teams, history = Claims(()), rosters(root), []
    for family, steps in sorted(found, key=lambda entry: entry[0][0].rank):
        own = [step for path, step in steps if not claims.is_copy(step.record, path)]
        name = _list_of(root, family, own, teams)
        for step in sorted(own, key=lambda step: step.timestamp):
            if step.team:  # subagents' records do not repeat it, so it holds from here on
                team = team_of_list(teams, step.team)
                name = list_of_team(root, team) if team else file_name(step.team)
            history.append((name, step._replace(record={})))
    return sorted(history, key=lambda entry: entry[1].timestamp)


def _list_of(root: Root, family: Family, steps: list[TaskStep], teams: list[Roster]) -> str:
    known = list_names(root)
    name = list_of_session(root, family[0].session_id, teams, known)
    if name in known:
        return name
    if team := MailHistory(root, teams).team_led_by(family[0]):
        return file_name(team)
    # No record says that a session used a named list, but a task that is still in it does.
    made = {(step.task_id, str(step.fields.get("subject"))) for step in steps if step.creates}
    named = [
        n for n in known if not (is_uuid(n) or n.startswith("session-") or team_of_list(teams, n))
    ]
    holders = [n for n in named if made & {(task.id, task.subject) for task in read_list(root, n)}]
    return holders[0] if len(holders) == 1 else name


def _apply(tasks: dict[str, Task], name: str, step: TaskStep) -> None:
    if step.creates or step.task_id not in tasks:
        tasks[step.task_id] = Task(list=name, id=step.task_id, source="transcript")
    task = tasks[step.task_id]
    absorb(task, step.fields)
    absorb(
        task, {"blocks": step.fields.get("addBlocks"), "blockedBy": step.fields.get("addBlockedBy")}
    )
    for other in filter(None, map(tasks.get, task.blocks)):
        other.blocked_by = with_ids(other.blocked_by, [task.id])
    for other in filter(None, map(tasks.get, task.blocked_by)):
        other.blocks = with_ids(other.blocks, [task.id])
    for other in tasks.values() if task.status == "deleted" else ():
        other.blocks = [n for n in other.blocks if n != task.id]
        other.blocked_by = [n for n in other.blocked_by if n != task.id]
