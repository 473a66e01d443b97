"""Listing tasks: from their files, and rebuilt from the calls of the task tools."""

from collections import defaultdict
from functools import partial
from typing import NamedTuple

from claudefs.base.errors import unknown_name
from claudefs.base.layout import GENERATED_PREFIX
from claudefs.base.root import Root, RootOrPath, as_root
from claudefs.model.arguments import Names, SessionName, as_choices, as_names, name_of
from claudefs.model.work import STATUSES, Task
from claudefs.sessions.files import is_uuid, transcripts_of
from claudefs.sessions.roster import file_name, rosters
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.sessions.selection import files_or_history, select_all
from claudefs.sessions.teams import Teams
from claudefs.teams.tasks.files import (
    TaskId,
    apply_fields,
    as_task_id,
    is_hidden,
    list_names,
    merge_ids,
    read_list,
    sort_and_mark_ready,
)
from claudefs.teams.tasks.lists import find_list, list_called_after, list_of_session, lists_within
from claudefs.transcript.file import Transcript
from claudefs.transcript.ownership import originals
from claudefs.transcript.team_history import TaskStep, task_steps


class TaskHistory(NamedTuple):
    lists: dict[str, dict[str, Task]]  # by list and id, each task as the last call left it
    status_times: dict[tuple[str, str], str]  # by list and id, when it got its status


def replay_tasks(root: Root, project: ProjectName = None) -> TaskHistory:
    """Rebuild the task lists by replaying the task tools' calls in the order of their times."""
    history = TaskHistory({}, {})
    replays: dict[str, _Replay] = {}
    for name, step in _steps(root, project):
        if name not in replays:
            replays[name] = _Replay(name)
        tasks = replays[name].tasks
        status_before = tasks[step.task_id].status if step.task_id in tasks else None
        replays[name].apply(step)
        if tasks[step.task_id].status != status_before:
            history.status_times[name, step.task_id] = step.timestamp
    history.lists.update((name, replay.finished()) for name, replay in replays.items())
    return history


def _steps(root: Root, project: ProjectName) -> list[tuple[str, TaskStep]]:
    """Return every step, the oldest first, with the name of its list."""
    files = transcripts_of(select_all(root, project).sessions)
    by_session: dict[Transcript, list[TaskStep]] = {}
    for file, step in originals({file: list(task_steps(file, root.on_damage)) for file in files}):
        by_session.setdefault(file.main, []).append(step)
    teams = Teams(root, rosters(root))
    history = []
    for session, own in by_session.items():
        name = _list_of(root, session, own, teams)
        for step in sorted(own, key=lambda step: step.timestamp):
            if step.team:  # subagents' records do not repeat it, so it holds from here on
                name = list_called_after(root, teams, step.team)
            history.append((name, step))
    return sorted(history, key=lambda entry: entry[1].timestamp)


def _list_of(root: Root, session: Transcript, steps: list[TaskStep], teams: Teams) -> str:
    """Work out which list a session used, until one of its records names a team."""
    known = list_names(root)
    if name := list_of_session(root, teams, session.session_id, known):
        return name
    if removed := teams.recorded_for(session.session_id):
        return file_name(removed[0])
    # No record says that a session used a named list, but a task that is still in it does.
    created = {(step.task_id, str(step.fields.get("subject"))) for step in steps if step.creates}
    holders = [
        other
        for other in known
        if _was_named_by_user(other, teams)
        and any((task.id, task.subject) in created for task in read_list(root, other))
    ]
    return holders[0] if len(holders) == 1 else file_name(session.session_id)


def _was_named_by_user(name: str, teams: Teams) -> bool:
    return not (is_uuid(name) or name.startswith(GENERATED_PREFIX) or teams.called(name))


class _Replay:
    """One list, as the client's steps change it. Both sides of each dependency are kept."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.tasks: dict[str, Task] = {}
        # The inner dicts are sets that keep their order.
        self._blocks: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._blockers: defaultdict[str, dict[str, None]] = defaultdict(dict)

    def apply(self, step: TaskStep) -> None:
        task_id, fields = step.task_id, step.fields
        if step.creates and task_id in self.tasks:
            self._unlink(task_id)
        if step.creates or task_id not in self.tasks:
            self.tasks[task_id] = Task(list=self._name, id=task_id, source="transcript")
        task = self.tasks[task_id]
        apply_fields(task, fields)
        for blocked in merge_ids(fields.get("blocks"), fields.get("addBlocks")):
            self._link(task_id, blocked)
        for blocker in merge_ids(fields.get("blockedBy"), fields.get("addBlockedBy")):
            self._link(blocker, task_id)
        if task.status == "deleted":  # it keeps its dependencies; the other tasks lose them
            task.blocks += self._blocks[task_id]
            task.blocked_by += self._blockers[task_id]
            self._unlink(task_id)

    def finished(self) -> dict[str, Task]:
        """Return the tasks with their dependencies filled in."""
        for task in self.tasks.values():
            if task.status == "deleted":
                task.blocks, task.blocked_by = merge_ids(task.blocks), merge_ids(task.blocked_by)
            else:
                task.blocks = list(self._blocks[task.id])
                task.blocked_by = list(self._blockers[task.id])
        return self.tasks

    def _link(self, blocker: str, blocked: str) -> None:
        self._blocks[blocker][blocked] = self._blockers[blocked][blocker] = None

    def _unlink(self, task_id: str) -> None:
        for blocked in self._blocks.pop(task_id, ()):
            self._blockers[blocked].pop(task_id, None)
        for blocker in self._blockers.pop(task_id, ()):
            self._blocks[blocker].pop(task_id, None)


def list_tasks(
    root: RootOrPath,
    task_list: SessionName | None = None,
    *,
    project: ProjectName = None,
    history: bool = False,
    include_hidden: bool = False,
    statuses: Names = (),
    owner: Names | None = None,
    ready: bool = False,
    fall_back: bool = False,
) -> list[Task]:
    """List the tasks of one list or of all, in order.

    With `history`, tasks whose files are gone are rebuilt from the transcripts; with
    `fall_back`, only if the named list has no files, and with a notice. Deleted and internal tasks
    are hidden, unless `include_hidden` is set or `statuses` has `deleted`. An empty `owner`
    selects the tasks that have none.
    """
    statuses = as_choices("status", statuses, STATUSES)
    name = None if task_list is None else name_of(task_list)
    tasks = _find_tasks(as_root(root), name, project, history, fall_back)
    if not include_hidden and "deleted" not in statuses:
        tasks = [task for task in tasks if not is_hidden(task)]
    if statuses:
        tasks = [task for task in tasks if task.status in statuses]
    if owners := as_names(owner):
        tasks = [task for task in tasks if (task.owner or "") in owners]
    if ready:
        tasks = [task for task in tasks if task.ready]
    return tasks


def show_task(
    root: RootOrPath,
    task_list: SessionName,
    task_id: TaskId,
    *,
    project: ProjectName = None,
    history: bool = False,
    fall_back: bool = False,
) -> Task:
    """Return one task, also a hidden one. `history` and `fall_back` are as in `list_tasks`."""
    name = name_of(task_list)
    tasks = _find_tasks(as_root(root), name, project, history, fall_back)
    for task in tasks:
        if task.id == as_task_id(task_id):
            return task
    advice = "" if history else "--history also knows finished ones"
    raise unknown_name(f"task of {name}", str(task_id), (task.id for task in tasks), advice)


def _find_tasks(
    root: Root, task_list: str | None, project: ProjectName, history: bool, fall_back: bool
) -> list[Task]:
    read = partial(_read_tasks, root, task_list, project)
    if fall_back and task_list is not None and not history:
        tasks = files_or_history(read, root, f"the files hold no tasks for {task_list}")
    else:
        tasks = read(history)
    if any(_has_unknown_outcome(task) for task in tasks):
        root.on_notice(
            "the outcome of a removed task that shows as unfinished is unknown: "
            "no transcript records edits from outside Claude Code"
        )
    return tasks


def _read_tasks(
    root: Root, task_list: str | None, project: ProjectName, history: bool
) -> list[Task]:
    rebuilt: dict[str, dict[str, Task]] = {}
    if history:
        rebuilt = replay_tasks(root, project if task_list is None else None).lists
    if task_list is not None:
        names = {find_list(root, task_list, project, removed=rebuilt)}
    else:
        names = set(list_names(root))
        if Scope(project):
            names &= lists_within(root, project)
        names.update(rebuilt)
    tasks: list[Task] = []
    for name in sorted(names):
        on_disk = {task.id: task for task in read_list(root, name)}
        tasks += sort_and_mark_ready((rebuilt.get(name, {}) | on_disk).values())
    return tasks


def _has_unknown_outcome(task: Task) -> bool:
    is_open = task.status in ("pending", "in_progress") and not is_hidden(task)
    return is_open and task.source == "transcript"
