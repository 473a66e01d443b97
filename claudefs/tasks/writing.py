"""Writing several files of one task list as one step."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from claudefs.codec import Json, as_id
from claudefs.disk.atomic import hand_over, prepare, replacing
from claudefs.disk.documents import load_for_change, save
from claudefs.disk.lock import Lock, locked, uninterrupted
from claudefs.root import Root
from claudefs.tasks.files import is_number, with_ids
from claudefs.tasks.lists import high_water_mark, task_path


class Edit:
    """Changes to tasks, held in memory until all of them can be written."""

    def __init__(self, root: Root, name: str, list_lock: Lock, locks: dict[str, Lock]) -> None:
        self._root, self._name, self._list_lock, self._locks = root, name, list_lock, locks
        self._stored: dict[str, Json] = {}
        self._deleted: str | None = None

    def new(self) -> str:
        names = os.listdir(self._root.layout.task_list(self._name))
        used = [int(stem) for name in names if is_number(stem := name.removesuffix(".json"))]
        task_id = str(max([high_water_mark(self._root, self._name), *used]) + 1)
        self._stored[task_id] = {"id": task_id}
        return task_id

    def task(self, task_id: str) -> Json:
        if task_id not in self._stored:
            self._stored[task_id] = load_for_change(self._path(task_id), dict)
        return self._stored[task_id]

    def link(self, blocker: str, blocked: str) -> None:
        for task_id, side, other in ((blocker, "blocks", blocked), (blocked, "blockedBy", blocker)):
            self.task(task_id)[side] = with_ids(self.task(task_id).get(side), [other])

    def forget(self, task_id: str, side: str, other: str) -> None:
        ids = with_ids(self.task(task_id).get(side), [])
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
                save(self._path(task_id), _acceptable(task_id, stored), lock)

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


def _acceptable(task_id: str, stored: Json) -> Json:
    """Without what would make the client ignore the task."""
    task = {k: v for k, v in stored.items() if v is not None and (k, v) != ("owner", "")}
    task["id"] = as_id(task.get("id")) or task_id
    for key, default in (("subject", ""), ("description", ""), ("status", "pending")):
        task.setdefault(key, default)
    return task | {side: with_ids(task.get(side), []) for side in ("blocks", "blockedBy")}
