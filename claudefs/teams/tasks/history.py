"""Rebuilding task lists from what transcripts say of their tasks.

No record names a list. A step goes to the list of the team that was in force, or else to its
session's own. Where the client began to number from 1 again, a new list begins. Each is then
looked for in the folders, since a resume or CLAUDE_CODE_TASK_LIST_ID may have given it any name.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import chain
from typing import NamedTuple

from claudefs.base.codec import as_id
from claudefs.base.layout import EARLIER, GENERATED_PREFIX, generated_name
from claudefs.base.root import Root, quietly
from claudefs.base.times import from_epoch, to_epoch
from claudefs.index import read_about
from claudefs.model.work import Task
from claudefs.sessions.files import is_uuid, transcripts_of
from claudefs.sessions.roster import file_name, rosters
from claudefs.sessions.scope import ProjectName
from claudefs.sessions.selection import select_all
from claudefs.sessions.teams import Teams
from claudefs.teams.tasks.files import (
    BLOCKED_NOTE,
    apply_fields,
    id_order,
    list_names,
    merge_ids,
    read_list,
)
from claudefs.teams.tasks.in_force import list_called_after
from claudefs.transcript.file import Transcript
from claudefs.transcript.ownership import originals
from claudefs.transcript.team_history import TaskStep, task_steps

_LOGGING_LAG_SECONDS = 2  # by how much a transcript's time for an edit may differ from ours
_Logged = tuple[Transcript, TaskStep]
_Subjects = set[tuple[str, str]]  # of tasks, each with its id first


class TaskHistory(NamedTuple):
    lists: dict[str, dict[str, Task]]  # by list and id, each task as it was last known
    status_times: dict[tuple[str, str], str]  # by list and id, when it got its status
    used_by: dict[str, dict[str, None]]  # by session or usual list, the lists that were used


def replay_tasks(
    root: Root,
    project: ProjectName = None,
    *,
    teams: Teams | None = None,
    since: float = 0,
    files: list[Transcript] | None = None,
) -> TaskHistory:
    """Rebuild the task lists by replaying all steps in the order of their times.

    It reads these `files`, or else the project's. Those that were last written before `since`, in
    seconds of the epoch, are left out.
    """
    teams, stored = teams or Teams(root, rosters(root)), set(list_names(root))
    files = transcripts_of(select_all(root, project).sessions) if files is None else files
    recent = [file for file in files if not since or file.stamp.mtime >= since]
    runs = _runs(root, recent, teams, stored)
    _RunNamer(root, teams, stored, runs).name_all()
    steps = [(run.name, each) for run in chain(*runs.values()) for each in run.steps]
    history = TaskHistory({}, {}, {})
    replays: dict[str, _Replay] = {}
    for name, (file, step) in sorted(steps, key=lambda entry: _time_of(entry[1])):
        if name not in replays:
            replays[name] = _Replay(name)
        tasks = replays[name].tasks
        status_before = tasks[step.task_id].status if step.task_id in tasks else None
        owner = teams.membership(file, step.stated, step.timestamp).agent if step.is_taken else None
        replays[name].apply(step, owner)
        task = tasks[step.task_id]
        if step.kind == "created" or not task.session_id:
            task.session_id, task.project = file.session_id, file.project
        if step.kind in ("created", "updated") or task.status != status_before:
            task.modified = step.timestamp or task.modified
        if task.status != status_before:
            history.status_times[name, step.task_id] = step.timestamp
        history.used_by.setdefault(file.session_id, {})[name] = None
    for usual, of_list in runs.items():
        moved = (run.name for run in of_list if run.name in stored)
        history.used_by.setdefault(usual, {}).update(dict.fromkeys(moved))
    history.lists.update((name, replay.finished()) for name, replay in replays.items())
    return history


class TaskState(NamedTuple):
    task: Task
    status_since: str  # as far as we can tell

    @property
    def is_completed(self) -> bool:
        return self.task.status == "completed"


class Outcomes:
    """What the transcripts say became of tasks. It reads them once, when it is first asked."""

    def __init__(self, root: Root) -> None:
        self._root = root

    def in_list(self, name: str) -> list[TaskState]:
        return [state for state in chain(*self._by_id.values()) if state.task.list == name]

    def find(self, name: str, task_id: str, seen: TaskState | None = None) -> TaskState | None:
        """No record names a list that the user named, so a `seen` task also matches by subject."""
        same_id = self._by_id.get(task_id, [])
        matches = [state for state in same_id if state.task.list == name]
        if seen and not matches:
            matches = [state for state in same_id if state.task.subject == seen.task.subject]
        return max(matches, key=lambda state: state.status_since, default=None)

    def completion_of(self, seen: TaskState) -> TaskState | None:
        """Return a task that was last `seen` open as completed, if it has been since then."""
        logged = self.find(seen.task.list, seen.task.id, seen)
        earliest = from_epoch(to_epoch(seen.status_since) - _LOGGING_LAG_SECONDS)
        if logged and logged.is_completed and logged.status_since >= earliest:
            return logged._replace(task=replace(seen.task, status="completed", ready=False))
        return None

    @cached_property
    def _by_id(self) -> dict[str, list[TaskState]]:
        history, by_id = replay_tasks(self._root), defaultdict(list)
        for (name, task_id), time in history.status_times.items():
            by_id[task_id].append(TaskState(history.lists[name][task_id], time))
        return by_id


def _time_of(logged: _Logged) -> str:
    """What was only seen or told may be older than a change that was logged meanwhile."""
    _, step = logged
    return step.timestamp if step.kind in ("created", "updated") else step.started


@dataclass
class _Run:
    """The steps on one list for as long as its numbers went on rising."""

    name: str
    steps: list[_Logged] = field(default_factory=list)
    first_known: dict[str, str] = field(default_factory=dict)  # by id
    created: set[str] = field(default_factory=set)
    subjects: _Subjects = field(default_factory=set)
    highest: tuple[float, str] = (-1, "")

    def add(self, file: Transcript, step: TaskStep) -> None:
        self.steps.append((file, step))
        if step.kind != "assigned":
            self.first_known.setdefault(step.task_id, step.timestamp)
            self.highest = max(self.highest, id_order(step.task_id))
        if step.kind == "created":
            self.created.add(step.task_id)
        if subject := as_id(step.fields.get("subject")):
            self.subjects.add((step.task_id, subject))

    def is_ended_by(self, step: TaskStep) -> bool:
        """Whether the step creates a task under a number that the list had already reached."""
        number = id_order(step.task_id)
        if step.kind != "created" or number > self.highest:
            return False
        return step.task_id in self.created or any(
            time < step.started and id_order(task_id) >= number
            for task_id, time in self.first_known.items()
        )


def _runs(
    root: Root, files: list[Transcript], teams: Teams, stored: set[str]
) -> dict[str, list[_Run]]:
    """Return all steps in runs, by the list that their team or their session would usually have."""
    found = originals(read_about(root, files, "tasks", task_steps))
    list_of_team = cache(partial(list_called_after, root, teams))
    by_list: dict[str, list[_Run]] = {}
    for file, step in sorted(found, key=_time_of):
        if team := teams.in_force(file, step.stated.team, step.timestamp):
            name = list_of_team(team)
        elif (name := generated_name(file.session_id)) not in stored:
            name = file_name(file.session_id)
        runs = by_list.setdefault(name, [])
        if not runs or runs[-1].is_ended_by(step):
            runs.append(_Run(name))
        runs[-1].add(file, step)
    return by_list


class _RunNamer:
    """Gives each run the name of the folder that the client kept it in."""

    def __init__(
        self, root: Root, teams: Teams, stored: set[str], runs: dict[str, list[_Run]]
    ) -> None:
        self._root, self._teams, self._stored, self._runs = quietly(root), teams, stored, runs
        self._subjects_in = cache(self._read)
        # The folders that hold a task which no transcript puts there.
        explained = {(run.name, task) for run in chain(*runs.values()) for task in run.subjects}
        self._strays: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for name in stored:
            if name.startswith(GENERATED_PREFIX) or name in teams.named_lists():
                for task in self._subjects_in(name):
                    if (name, task) not in explained:
                        self._strays[task].add(name)

    def name_all(self) -> None:
        for runs in self._runs.values():
            self._name(runs)
        makers = [run for run in chain(*self._runs.values()) if run.created]
        for usual, (run, *_) in self._runs.items():
            has_no_folder = run.name == usual and is_uuid(usual) and usual not in self._stored
            if has_no_folder and not run.created:
                shared = set(self._shared_with(run, makers))
                run.name = shared.pop() if len(shared) == 1 else usual

    def _name(self, runs: list[_Run]) -> None:
        """Name the runs of one list. Of those that are in no folder, the last keeps the name."""
        usual, taken, unplaced = runs[0].name, set[str](), []
        for number, run in reversed(list(enumerate(runs, 1))):
            possible = {usual}.union(*(self._strays.get(task, ()) for task in run.subjects)) - taken
            holders = {name for name in possible if _agree(run.subjects, self._subjects_in(name))}
            others = holders - {usual}
            if len(others) == 1 and (number > 1 or usual not in holders):
                run.name = others.pop()
            elif usual not in holders:
                unplaced.append((number, run))
                continue
            taken.add(run.name)
        for number, run in unplaced:
            run.name = f"{usual}{EARLIER}{number}" if usual in taken else usual
            taken.add(usual)

    def _shared_with(self, run: _Run, makers: list[_Run]) -> Iterator[str]:
        """The lists of other sessions to which a session that created no task may have come."""
        file, first = run.steps[0]
        for maker in makers:
            makers_file, made = maker.steps[0]
            if makers_file.folder != file.folder or made.timestamp > first.timestamp:
                continue
            is_in_named_list = maker.name in self._teams.named_lists()
            has_the_ids = is_in_named_list and run.first_known.keys() <= maker.created
            if _agree(run.subjects, maker.subjects) if run.subjects else has_the_ids:
                yield maker.name

    def _read(self, name: str) -> _Subjects:
        tasks = read_list(self._root, name) if name in self._stored else []
        return {(task.id, task.subject) for task in tasks}


def _agree(one: _Subjects, other: _Subjects) -> bool:
    """Whether two lists have ids in common, and a subject in common under each."""
    common = {task_id for task_id, _ in one} & {task_id for task_id, _ in other}
    return bool(common) and common == {task_id for task_id, _ in one & other}


class _Replay:
    """One list, as the client's steps change it. Both sides of each dependency are kept."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.tasks: dict[str, Task] = {}
        # The inner dicts are sets that keep their order.
        self._blocks: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._blockers: defaultdict[str, dict[str, None]] = defaultdict(dict)

    def apply(self, step: TaskStep, new_owner: str | None) -> None:
        task_id, fields = step.task_id, step.fields
        task = self.tasks.setdefault(
            task_id, Task(list=self._name, id=task_id, source="transcript")
        )
        if step.kind == "assigned" and task.subject not in ("", fields["subject"]):
            return  # the mail means a task of some other list
        task.owner = new_owner or task.owner
        apply_fields(task, fields)
        if step.kind == "assigned" and task.description:
            task.description = task.description.partition(BLOCKED_NOTE)[0]
        if task.metadata:  # an update removes a key by setting it to null
            task.metadata = {key: each for key, each in task.metadata.items() if each is not None}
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
