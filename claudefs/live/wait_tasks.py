"""Waiting for tasks to be completed, though the client wipes them soon after."""

import os
from collections.abc import Collection
from contextlib import closing
from dataclasses import replace

from claudefs import times
from claudefs.disk.files import signature
from claudefs.errors import AmbiguousError, ImpossibleError, UsageError
from claudefs.live.pulse import Pulse
from claudefs.model.work import Task
from claudefs.root import Root
from claudefs.store.address import check_new_name
from claudefs.store.roster import file_name
from claudefs.store.scope import ProjectName
from claudefs.store.task_history import remembered_tasks
from claudefs.store.task_lists import find_list, high_water_mark, task_path
from claudefs.store.tasks import id_order, is_hidden, is_number, read_list


def wait_for_tasks(
    root: Root,
    task_list: str,
    ids: Collection[str],
    project: ProjectName,
    since: str | None,
    pulse: Pulse,
) -> list[Task]:
    """Those tasks, or all of the list, once completed. Raises ImpossibleError if one is lost."""
    lists = signature(root.join("tasks"))
    waiter = _Waiter(root, _list_name(root, task_list, project), ids, since)
    with closing(pulse):
        if not (done := waiter.outcome()):
            absent = "" if waiter.exists() else ", which is not there yet"
            root.on_notice(f"waiting for the tasks of {waiter.name}{absent}")
        while not done:
            pulse.watch([root.join("tasks"), root.join("tasks", waiter.name)])
            pulse.wait()
            # Until a list is there, its name may yet turn out to be a team's or a session's.
            if not waiter.exists() and lists != (lists := signature(root.join("tasks"))):
                waiter = _Waiter(root, _list_name(root, task_list, project), ids, since)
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
    def __init__(self, root: Root, name: str, ids: Collection[str], since: str | None) -> None:
        self._root, self.name, self._since = root, name, since or ""
        self._ids = [task_id.removeprefix("#") for task_id in ids]
        self._seen: dict[str, Task] = {}
        self._changed_at: dict[str, str] = {}
        self._history: dict[str, Task] | None = None
        self._is_first_look, self._mark = True, 0

    def exists(self) -> bool:
        return bool(self._seen) or os.path.isdir(self._root.join("tasks", self.name))

    def outcome(self) -> list[Task] | None:
        self._history = None
        self._look()
        mark = high_water_mark(self._root, self.name)  # the client raises it before it deletes
        ids = self._ids or sorted(self._seen, key=id_order)
        if not ids and mark != self._mark:
            ids = self._wiped(mark)
        self._is_first_look, self._mark = False, mark
        tasks = [self._state_of(task_id, mark) for task_id in ids]
        done = [task for task in tasks if task and task.status == "completed"]
        if not ids or len(done) < len(ids):
            return None
        if max(self._changed_at.get(task_id, "") for task_id in ids) >= self._since:
            return done
        if self._ids and not any(map(self._is_there, ids)):
            raise ImpossibleError(f"the tasks were completed and removed before {self._since}")
        return None

    def _look(self) -> None:
        for task in read_list(self._root, self.name):
            before = self._seen.get(task.id)
            if before is None and is_hidden(task) and task.id not in self._ids:
                continue
            self._seen[task.id] = task
            if not self._is_first_look and (before is None or before.status != task.status):
                self._changed_at[task.id] = times.now()
            elif before is None and (found := signature(task_path(self._root, self.name, task.id))):
                self._changed_at[task.id] = times.from_epoch(found[2] / 1e9)

    def _state_of(self, task_id: str, mark: int) -> Task | None:
        """None for a task that is still to come."""
        seen = self._seen.get(task_id)
        if (
            seen
            and seen.status != "deleted"
            and (seen.status == "completed" or self._is_there(task_id))
        ):
            return seen
        was_made = seen or (is_number(task_id) and int(task_id) <= mark)
        if not was_made or (seen is None and self._is_there(task_id)):  # or is half-written
            return None
        task = self._remembered().get(task_id)
        if task is None or task.status != "completed":
            fate = (
                "was deleted unfinished" if seen or task else "is gone, and no transcript tells why"
            )
            raise ImpossibleError(f"task {task_id} of {self.name} {fate}")
        self._seen[task_id] = replace(seen, status=task.status, ready=False) if seen else task
        return self._seen[task_id]

    def _wiped(self, mark: int) -> list[str]:
        """The ids that an empty list had. One that waits for a later state does not care."""
        kept = [task.id for task in self._remembered().values() if not is_hidden(task)]
        if self._since and max(self._changed_at.values(), default="") < self._since:
            return []
        return sorted(kept, key=id_order) or [str(mark)]

    def _remembered(self) -> dict[str, Task]:
        if self._history is None:
            changed: dict[tuple[str, str], str] = {}
            self._history = remembered_tasks(self._root, changed=changed).get(self.name, {})
            for task_id in self._history.keys() - self._seen.keys():
                self._changed_at[task_id] = changed.get((self.name, task_id), "")
            for task_id in self._history.keys() & self._seen.keys():
                if self._seen[task_id].status != "completed":
                    self._changed_at[task_id] = times.now()
        return self._history

    def _is_there(self, task_id: str) -> bool:
        return os.path.lexists(task_path(self._root, self.name, task_id))
