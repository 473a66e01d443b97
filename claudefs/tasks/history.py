"""Task lists rebuilt from the calls of the task tools."""

from functools import partial
from operator import attrgetter
from typing import NamedTuple

from claudefs.mail.history import MailHistory
from claudefs.model.work import Task
from claudefs.root import Root
from claudefs.roster import Roster, file_name, rosters
from claudefs.sessions.files import is_uuid
from claudefs.sessions.scope import ProjectName
from claudefs.sessions.selection import select_all
from claudefs.tasks.files import apply_fields, merge_ids, read_list
from claudefs.tasks.lists import list_names, list_of_session, list_of_team, team_of_list
from claudefs.transcript.file import Transcript
from claudefs.transcript.ownership import originals
from claudefs.transcript.team_history import TaskStep, task_steps


class TaskHistory(NamedTuple):
    lists: dict[str, dict[str, Task]]  # by list and id, each task as the last call left it
    status_times: dict[tuple[str, str], str]  # by list and id, when it got its status


def replay_tasks(root: Root, project: ProjectName = None) -> TaskHistory:
    """Rebuild the task lists by replaying the task tools' calls in the order of their times."""
    history = TaskHistory({}, {})
    for name, step in _steps(root, project):
        tasks = history.lists.setdefault(name, {})
        status_before = tasks[step.task_id].status if step.task_id in tasks else None
        _apply(tasks, name, step)
        if tasks[step.task_id].status != status_before:
            history.status_times[name, step.task_id] = step.timestamp
    return history


def _steps(root: Root, project: ProjectName) -> list[tuple[str, TaskStep]]:
    """Return every step, the oldest first, with the name of its list."""
    files = (file for each in select_all(root, project).sessions for file in each.transcripts)
    read = partial(task_steps, on_damage=root.on_damage)
    by_session: dict[Transcript, list[TaskStep]] = {}
    for file, step in originals(files, read, attrgetter("record")):
        by_session.setdefault(file.main, []).append(step)
    teams = rosters(root)
    history = []
    for session, own in by_session.items():
        name = _list_of(root, session, own, teams)
        for step in sorted(own, key=lambda step: step.timestamp):
            if step.team:  # subagents' records do not repeat it, so it holds from here on
                team = team_of_list(teams, step.team)
                name = list_of_team(root, team) if team else file_name(step.team)
            history.append((name, step._replace(record={})))
    return sorted(history, key=lambda entry: entry[1].timestamp)


def _list_of(root: Root, session: Transcript, steps: list[TaskStep], teams: list[Roster]) -> str:
    """Work out which list a session used, until one of its records names a team."""
    known = list_names(root)
    name = list_of_session(root, session.session_id, teams, known)
    if name in known:
        return name
    if team := MailHistory(root, teams).team_led_by(session):
        return file_name(team)
    # No record says that a session used a named list, but a task that is still in it does.
    created = {(step.task_id, str(step.fields.get("subject"))) for step in steps if step.creates}
    holders = [
        other
        for other in known
        if _was_named_by_user(other, teams)
        and any((task.id, task.subject) in created for task in read_list(root, other))
    ]
    return holders[0] if len(holders) == 1 else name


def _was_named_by_user(name: str, teams: list[Roster]) -> bool:
    return not (is_uuid(name) or name.startswith("session-") or team_of_list(teams, name))


def _apply(tasks: dict[str, Task], name: str, step: TaskStep) -> None:
    """Do to a list what the client did for one step, keeping both sides of each dependency."""
    if step.creates or step.task_id not in tasks:
        tasks[step.task_id] = Task(list=name, id=step.task_id, source="transcript")
    task = tasks[step.task_id]
    apply_fields(task, step.fields)
    task.blocks = merge_ids(task.blocks, step.fields.get("addBlocks"))
    task.blocked_by = merge_ids(task.blocked_by, step.fields.get("addBlockedBy"))
    for blocked in task.blocks:
        if other := tasks.get(blocked):
            other.blocked_by = merge_ids(other.blocked_by, [task.id])
    for blocker in task.blocked_by:
        if other := tasks.get(blocker):
            other.blocks = merge_ids(other.blocks, [task.id])
    if task.status == "deleted":
        for other in tasks.values():
            other.blocks = [task_id for task_id in other.blocks if task_id != task.id]
            other.blocked_by = [task_id for task_id in other.blocked_by if task_id != task.id]
