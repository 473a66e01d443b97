"""Waiting for tasks to be completed, though the client wipes them soon after."""

import os
from collections.abc import Collection
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from claudefs import times
from claudefs.disk.files import files_in, signature
from claudefs.errors import AmbiguousError, ImpossibleError, UsageError, ignore
from claudefs.live.wakeups import Wakeups
from claudefs.model.work import Task
from claudefs.root import Root
from claudefs.roster import check_new_name, file_name
from claudefs.sessions.scope import ProjectName
from claudefs.tasks.files import id_order, is_hidden, is_number, read_list
from claudefs.tasks.history import remembered_tasks
from claudefs.tasks.lists import find_list, high_water_mark, task_path

_LOGGING_LAG_SECONDS = 2


class _Known(NamedTuple):
    task: Task
    since: str  # when it got its status, as far as we can tell


def wait_for_tasks(
    root: Root,
    task_list: str,
    ids: Collection[str],
    project: ProjectName,
    since: str | None,
    wakeups: Wakeups,
) -> list[Task]:
    """Those tasks, or all of the list, once completed. Raises ImpossibleError if one is lost."""
    lists = signature(root.layout.tasks)
    waiter = _Waiter(root, _list_name(root, task_list, project), ids, since or "")
    with closing(wakeups):
        if not (done := waiter.outcome()):
            absent = "" if waiter.has_a_list() else ", which is not there yet"
            root.on_notice(f"waiting for the tasks of {waiter.name}{absent}")
        while not done:
            wakeups.watch([root.layout.tasks, root.layout.task_list(waiter.name)])
            wakeups.wait()
            before, lists = lists, signature(root.layout.tasks)
            # Until a list is there, its name may yet turn out to be a team's or a session's.
            if lists != before and not waiter.has_a_list():
                waiter = _Waiter(root, _list_name(root, task_list, project), ids, since or "")
            done = waiter.outcome()
    return done


def _list_name(root: Root, name: str, project: ProjectName) -> str:
    try:
        return find_list(root, name, project)
    except AmbiguousError:
        raise
    except UsageError:
        check_new_name(name)
        return file_name(name)


class _Waiter:
    def __init__(self, root: Root, name: str, ids: Collection[str], since: str) -> None:
        self._root, self.name, self._since = root, name, since
        self._ids = [task_id.removeprefix("#") for task_id in ids]
        self._known: dict[str, _Known] = {}
        self._hidden: set[str] = set()
        self._history: list[_Known] | None = None  # of all lists; read at most once a look
        self._mark: int | None = None  # at the last look

    def has_a_list(self) -> bool:
        return bool(self._known) or os.path.isdir(self._root.layout.task_list(self.name))

    def outcome(self) -> list[Task] | None:
        self._history, is_first = None, self._mark is None
        self._look(is_first)
        paths = files_in(self._root.layout.task_list(self.name), ".json", ignore)
        present = {os.path.basename(path).removesuffix(".json") for path in paths}
        mark = high_water_mark(self._root, self.name)  # the client raises it before it deletes
        ids = self._ids or sorted((present - self._hidden) | self._known.keys(), key=id_order)
        if not ids and mark != (self._mark or 0):
            ids = self._wiped(mark)
        if is_first and not self.has_a_list():  # some clients remove the folder when they exit
            recalled = [self._recall(task_id) for task_id in ids]
            self._known = {k.task.id: k for k in recalled if k and k.task.status == "completed"}
        self._mark = mark
        for task_id in ids:
            self._settle(task_id, task_id in present, mark)
        found = [self._known[task_id] for task_id in ids if task_id in self._known]
        if not ids or [known.task.status for known in found] != ["completed"] * len(ids):
            return None
        if max(known.since for known in found) >= self._since:
            return [known.task for known in found]
        if self._ids and present.isdisjoint(ids):
            raise ImpossibleError(f"the tasks were completed and removed before {self._since}")
        return None

    def _look(self, is_first: bool) -> None:
        for task in read_list(self._root, self.name):
            before = self._known.get(task.id)
            if before is None and is_hidden(task) and task.id not in self._ids:
                self._hidden.add(task.id)
            elif before and before.task.status == task.status:
                self._known[task.id] = _Known(task, before.since)
            else:
                written = is_first and signature(task_path(self._root, self.name, task.id))
                since = times.from_epoch(written[2] / 1e9) if written else times.now()
                self._known[task.id] = _Known(task, since)

    def _settle(self, task_id: str, has_a_file: bool, mark: int) -> None:
        """Find out what became of a task that is gone unfinished, as far as we saw."""
        seen = self._known.get(task_id)
        status = seen.task.status if seen else None
        was_made = seen or (is_number(task_id) and int(task_id) <= mark)
        if status == "completed" or not was_made or (has_a_file and status != "deleted"):
            return
        recalled = self._recall(task_id)
        # It may have been finished and wiped between two looks, but not before we saw it open.
        earliest = (
            times.from_epoch(times.to_epoch(seen.since) - _LOGGING_LAG_SECONDS) if seen else ""
        )
        if not (recalled and recalled.task.status == "completed" and recalled.since >= earliest):
            fate = (
                "was deleted unfinished"
                if seen or recalled
                else "is gone, and no transcript tells why"
            )
            raise ImpossibleError(f"task {task_id} of {self.name} {fate}")
        finished = replace(seen.task, status="completed", ready=False) if seen else recalled.task
        self._known[task_id] = _Known(finished, recalled.since)

    def _wiped(self, mark: int) -> list[str]:
        """The ids that an empty list had. One who waits for a later state does not care."""
        ours = {k.task.id: k for k in self._remembered() if k.task.list == self.name}
        if self._since > max((known.since for known in ours.values()), default=""):
            return []
        kept = [task_id for task_id, known in ours.items() if not is_hidden(known.task)]
        return sorted({*kept, *[str(mark)] * (str(mark) not in ours or not kept)}, key=id_order)

    def _recall(self, task_id: str) -> _Known | None:
        """No transcript names a named list, so a task that we saw is known by its subject too."""
        seen = self._known.get(task_id)
        namesakes = [known for known in self._remembered() if known.task.id == task_id]
        ours = [known for known in namesakes if known.task.list == self.name]
        ours = ours or [k for k in namesakes if seen and k.task.subject == seen.task.subject]
        return max(ours, key=lambda known: known.since, default=None)

    def _remembered(self) -> list[_Known]:
        if self._history is None:
            changed: dict[tuple[str, str], str] = {}
            lists = remembered_tasks(self._root, changed=changed)
            self._history = [_Known(lists[name][n], time) for (name, n), time in changed.items()]
        return self._history
