"""Waiting for tasks to be completed, although the client deletes a finished list soon after."""

import os
from contextlib import closing, suppress

from claudefs.base import times
from claudefs.base.disk.files import files_in
from claudefs.base.disk.growth import stamp_of
from claudefs.base.errors import ImpossibleError, TimedOutError, UsageError, ignore
from claudefs.base.layout import GENERATED_PREFIX
from claudefs.base.root import Root, RootOrPath, as_root
from claudefs.live.wait.agents import check_team, refuse_to_wait_for_a_person
from claudefs.live.wakeups import Wakeups
from claudefs.model.arguments import Duration, SessionName, Time, name_of, optional_timestamp
from claudefs.model.work import Task
from claudefs.sessions.activity import Activities
from claudefs.sessions.roster import Roster
from claudefs.sessions.running import not_dead
from claudefs.sessions.scope import ProjectName
from claudefs.teams.tasks.files import (
    TaskIds,
    as_task_ids,
    high_water_mark,
    id_of_file,
    id_order,
    is_hidden,
    is_number,
    read_list,
    task_path,
)
from claudefs.teams.tasks.history import Outcomes, TaskState
from claudefs.teams.tasks.in_force import Places
from claudefs.teams.tasks.lists import FoundList, find_or_name_list


def wait_for_tasks(
    root: RootOrPath,
    task_list: SessionName,
    ids: TaskIds = (),
    *,
    since: Time | None = None,
    timeout: Duration | None = None,
    unattended: bool = False,
    poll: bool = False,
    project: ProjectName = None,
) -> list[Task]:
    """Return these tasks, or all of the list, once they are completed.

    With `since`, the last of them must be completed after that time. Raises TimedOutError, or
    ImpossibleError if one is removed, and is not known to have been completed, if their team is
    gone, or if `unattended` and an agent that they depend on needs a person.
    """
    root, name = as_root(root), name_of(task_list)
    awaited, earliest = as_task_ids(ids), optional_timestamp(since) or ""

    with closing(Wakeups(root, poll=poll, timeout=timeout)) as wakeups:
        folders = root.layout.tasks, root.layout.teams
        stamps = list(map(stamp_of, folders))
        found = find_or_name_list(root, name, project)
        tracker = _ListTracker(root, found.name, awaited, earliest)
        if not (done := tracker.check()):
            remark = "" if tracker.list_exists() else ", which is not there yet"
            root.on_notice(f"waiting for the tasks of {tracker.name}{remark}")
        while not done:
            try:
                _check_agents(root, found, tracker.open_tasks, unattended)
                root.on_status(tracker.progress())
                own = root.layout.task_list(tracker.name)
                watched = *folders, own, root.layout.registrations
                wakeups.wait_in(watched, files_in(own, ".json", ignore))
            except (ImpossibleError, TimedOutError) as error:
                if done := tracker.check():  # a team's last act may be to complete them
                    break
                lines = "".join(f"\n  {line}" for line in tracker.still_open())
                raise type(error)(f"{error}; still open:{lines}" if lines else error) from None
            before, stamps = stamps, list(map(stamp_of, folders))
            # Until a list has a task, its name may yet turn out to mean another list.
            may_move = (found.team or found.session_id) and not tracker.has_seen_tasks
            if may_move or (stamps != before and not found.team):
                again = find_or_name_list(root, found.session_id or name, project)
                is_unused = not tracker.has_seen_tasks and (again.team or again.session_id)
                if again.name != found.name and (is_unused or not tracker.list_exists()):
                    found, tracker = again, _ListTracker(root, again.name, awaited, earliest)
                found = found._replace(team=found.team or again.team)
            done = tracker.check()
    return list(map(Places(root).fill, done))


def _check_agents(root: Root, found: FoundList, tasks: list[Task], unattended: bool) -> None:
    """Raise ImpossibleError if nobody is left to do these tasks, or nobody without a person."""
    team = found.team
    if team is None and tasks and found.name.startswith(GENERATED_PREFIX):
        team = Roster(found.name, found.name)  # the client removes the team, and keeps its list
    if team:
        is_plain = all(task.owner in team.members and not task.blocked_by for task in tasks)
        owners = [task.owner or "" for task in tasks if is_plain]
        check_team(root, team, owners, unattended)
    elif unattended:
        for process in not_dead(root):
            if process.session_id == (found.session_id or found.name):
                refuse_to_wait_for_a_person("its session", Activities(root).of_process(process))


class _ListTracker:
    """Keeps the last state of each task of one list, to tell the outcome when its file goes.

    Where that state is not `completed`, it asks the transcripts what became of the task.
    """

    def __init__(self, root: Root, name: str, ids: list[str], since: str) -> None:
        self._root = root
        self.name = name
        self._ids = ids  # none means the whole list
        self._since = since
        self._states: dict[str, TaskState] = {}
        self._hidden: set[str] = set()
        self._outcomes = Outcomes(root)
        self._last_mark = 0
        self._awaited: list[str] = []  # the ids, as of the last check
        self._is_first_check = True

    @property
    def has_seen_tasks(self) -> bool:
        return bool(self._states)

    def list_exists(self) -> bool:
        """Whether the list is there, or has been."""
        return self.has_seen_tasks or os.path.isdir(self._root.layout.task_list(self.name))

    @property
    def open_tasks(self) -> list[Task]:
        states = filter(None, map(self._states.get, self._awaited))
        return [state.task for state in states if not state.is_completed]

    def still_open(self) -> list[str]:
        """Give a line for each awaited task that is not completed."""
        lines = [
            f"#{task.id} {task.subject} ({task.owner or 'no owner'}, {task.status})"
            for task in self.open_tasks
        ]
        return lines + [f"#{id} (not there yet)" for id in self._awaited if id not in self._states]

    def progress(self) -> str:
        count, lines = len(self._awaited), self.still_open()
        if not lines:
            return "no task is open, and none was completed in time to count"
        return f"{count - len(lines)} of {count} done; open: {', '.join(lines)}"

    def check(self) -> list[Task] | None:
        """Look at the list, and return the awaited tasks if the wait is over."""
        self._outcomes = Outcomes(self._root)  # the transcripts may have grown
        self._read_files()
        paths = files_in(self._root.layout.task_list(self.name), ".json", ignore)
        on_disk = {id_of_file(path) for path in paths}
        mark = high_water_mark(self._root, self.name)  # the client raises it before it deletes
        ids = self._ids or sorted((on_disk - self._hidden) | self._states.keys(), key=id_order)
        if self._is_first_check and not self._ids and (wiped := self._wiped_since(ids, mark)):
            return wiped
        if not ids and mark != self._last_mark:
            ids = self._ids_before_emptying(mark)
        self._awaited = ids
        if self._is_first_check and not self.list_exists():
            self._adopt_logged_completions(ids)
        self._last_mark, self._is_first_check = mark, False
        for task_id in ids:
            if self._is_gone_unfinished(task_id, task_id in on_disk, mark):
                self._states[task_id] = self._logged_completion(task_id)

        states = [self._states[task_id] for task_id in ids if task_id in self._states]
        if not ids or len(states) < len(ids) or not all(state.is_completed for state in states):
            return None
        if max(state.status_since for state in states) >= self._since:
            return [state.task for state in states]
        if self._ids and on_disk.isdisjoint(ids):
            raise ImpossibleError(f"the tasks were completed and removed before {self._since}")
        return None

    def _read_files(self) -> None:
        for task in read_list(self._root, self.name):
            before = self._states.get(task.id)
            if before is None and is_hidden(task) and task.id not in self._ids:
                self._hidden.add(task.id)
            elif before and before.task.status == task.status:
                self._states[task.id] = TaskState(task, before.status_since)
            else:
                self._states[task.id] = TaskState(task, self._time_of_new_status(task))

    def _time_of_new_status(self, task: Task) -> str:
        """Date a status by the clock, or by its file if it held before the wait.

        Any edit renews a file's time, so a transcript's time for a completion is preferred.
        """
        if not self._is_first_check:
            return times.now()
        written = times.now()
        with suppress(OSError, UsageError):
            written = times.from_epoch(os.stat(task_path(self._root, self.name, task.id)).st_mtime)
        needs_exact_time = task.status == "completed" and "" < self._since <= written
        logged = self._outcomes.find(self.name, task.id) if needs_exact_time else None
        return logged.status_since if logged and logged.is_completed else written

    def _adopt_logged_completions(self, ids: list[str]) -> None:
        """Take completed tasks from the transcripts, since some clients remove the list on exit."""
        for task_id in ids:
            logged = self._outcomes.find(self.name, task_id)
            if logged and logged.is_completed:
                self._states[task_id] = logged

    def _is_gone_unfinished(self, task_id: str, has_a_file: bool, mark: int) -> bool:
        """Whether a task that once existed has gone, without our seeing it completed."""
        seen = self._states.get(task_id)
        if seen is None:
            return not has_a_file and is_number(task_id) and int(task_id) <= mark
        return not seen.is_completed and (not has_a_file or seen.task.status == "deleted")

    def _logged_completion(self, task_id: str) -> TaskState:
        """Return a vanished task as completed if a transcript says so, or raise ImpossibleError."""
        seen = self._states.get(task_id)
        logged = self._outcomes.find(self.name, task_id, seen)
        outcome = self._outcomes.completion_of(seen) if seen else logged
        if outcome and outcome.is_completed:
            return outcome
        task = f"task {task_id} of {self.name}"
        statuses = [state.task.status for state in (seen, logged) if state]
        if "deleted" in statuses:
            raise ImpossibleError(f"{task} was deleted unfinished")
        if not statuses:
            raise ImpossibleError(f"{task} is gone, and no transcript tells why")
        # An edit from outside the client, such as ours, leaves no trace in any transcript.
        raise ImpossibleError(
            f"{task} is gone, and its outcome is unknown; it was last known as {statuses[0]}"
        )

    def _wiped_since(self, present: list[str], mark: int) -> list[Task]:
        """Return the tasks of a list that was finished after `since`, and is gone or begun anew."""
        is_new = all(is_number(each) and int(each) > mark > 0 for each in present)
        if not (self._since and is_new):
            return []
        gone = [
            state
            for state in self._outcomes.in_list(self.name)
            if state.task.id not in present and not is_hidden(state.task)
        ]
        is_late = any(state.status_since >= self._since for state in gone)
        if is_late and all(state.is_completed for state in gone):
            return sorted((state.task for state in gone), key=lambda task: id_order(task.id))
        return []

    def _ids_before_emptying(self, mark: int) -> list[str]:
        """Return the ids that the list had before the client emptied it, up to `mark`.

        They are of no interest if all that happened before `since`.
        """
        states = self._outcomes.in_list(self.name)
        is_logged = any(state.task.id == str(mark) for state in states)
        stamp = None if is_logged else stamp_of(self._root.layout.high_water_mark(self.name))
        emptied = times.from_epoch(stamp.mtime) if stamp else ""
        if self._since > max([emptied, *(state.status_since for state in states)]):
            return []
        ids = {state.task.id for state in states if not is_hidden(state.task)}
        # The mark proves that this task existed, even if no transcript knows it.
        if not (ids and is_logged):
            ids.add(str(mark))
        return sorted(ids, key=id_order)
