"""Writing several files of one task list as one step."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from claudefs.codec import Json, as_id
from claudefs.disk.atomic import hand_over, prepare, replacing
from claudefs.disk.documents import load_for_change, save
from claudefs.disk.lock import Lock, locked, uninterrupted
from claudefs.root import Root
from claudefs.tasks.files import id_of_file, is_number, merge_ids
from claudefs.tasks.lists import high_water_mark, task_path


class Edit:
    """Changes to tasks, held in memory until all of them can be written."""

    def __init__(self, root: Root, name: str, list_lock: Lock, locks: dict[str, Lock]) -> None:
        self._root = root
        self._name = name
        self._list_lock = list_lock
        self._locks = locks
        self._stored: dict[str, Json] = {}
        self._deleted: str | None = None

    def new(self) -> str:
        """Add an empty task under the next id that has never been used, and return the id."""
        ids = map(id_of_file, os.listdir(self._root.layout.task_list(self._name)))
        used = [int(task_id) for task_id in ids if is_number(task_id)]
        task_id = str(max([high_water_mark(self._root, self._name), *used]) + 1)
        self._stored[task_id] = {"id": task_id}
        return task_id

    def task(self, task_id: str) -> Json:
        """Return a task's stored object. What is changed in it is written by `commit`."""
        if task_id not in self._stored:
            self._stored[task_id] = load_for_change(self._path(task_id), dict)
        return self._stored[task_id]

    def link(self, blocker: str, blocked: str) -> None:
        for task_id, side, other in ((blocker, "blocks", blocked), (blocked, "blockedBy", blocker)):
            self.task(task_id)[side] = merge_ids(self.task(task_id).get(side), [other])

    def unlink(self, task_id: str, side: str, other: str) -> None:
        """Remove `other` from one side, `blocks` or `blockedBy`, of one task."""
        ids = merge_ids(self.task(task_id).get(side))
        self.task(task_id)[side] = [name for name in ids if name != other]

    def delete(self, task_id: str) -> None:
        self._deleted = task_id

    def commit(self) -> None:
        for lock in (self._list_lock, *self._locks.values()):
            lock.confirm()
        with uninterrupted():
            if self._deleted:
                self._remove(self._deleted)
            for task_id, stored in self._stored.items():
                lock = self._locks.get(task_id, self._list_lock)
                save(self._path(task_id), _valid_for_client(task_id, stored), lock)

    def _remove(self, task_id: str) -> None:
        if is_number(task_id) and int(task_id) > high_water_mark(self._root, self._name):
            mark = self._root.layout.high_water_mark(self._name)
            prepare(mark, self._root.layout.tasks)
            with replacing(mark, self._list_lock.confirm) as file:
                file.write(task_id.encode())
        os.unlink(self._path(task_id))

    def _path(self, task_id: str) -> str:
        path = task_path(self._root, self._name, task_id)
        prepare(path, self._root.layout.tasks)
        return path


@contextmanager
def editing(root: Root, name: str, ids: Iterable[str]) -> Iterator[Edit]:
    """Hold the locks of these tasks and of their list.

    The list's lock keeps two edits from closing a cycle between them. It comes last, since
    the client gives up on it after three seconds.
    """
    anchor = root.layout.task_list_anchor(name)
    prepare(anchor, root.layout.tasks)
    with suppress(FileExistsError), open(anchor, "xb"):
        hand_over(anchor, os.path.dirname(anchor))
    with ExitStack() as stack:
        paths = {task_id: task_path(root, name, task_id) for task_id in sorted(ids)}
        locks = {task_id: stack.enter_context(locked(path)) for task_id, path in paths.items()}
        yield Edit(root, name, stack.enter_context(locked(anchor)), locks)


def _valid_for_client(task_id: str, stored: Json) -> Json:
    """Mend what would make the client ignore a task: nulls, missing fields and a numeric id."""
    task = {key: value for key, value in stored.items() if value is not None}
    if task.get("owner") == "":
        del task["owner"]
    task["id"] = as_id(task.get("id")) or task_id
    for key, default in (("subject", ""), ("description", ""), ("status", "pending")):
        task.setdefault(key, default)
    return task | {side: merge_ids(task.get(side)) for side in ("blocks", "blockedBy")}
