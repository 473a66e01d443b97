"""Writing several files of one task list as one step, with a marker there until it is done.

It is named after what was asked for. So `doctor` finds an edit that was killed, and the same
request finds its own earlier attempt, and does not add its task twice.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from zlib import crc32

from claudefs.base import codec
from claudefs.base.codec import Json, as_id
from claudefs.base.disk.atomic import discard, prepare, remove_leftovers
from claudefs.base.disk.documents import Batch, PartlyWrittenError, encode_document, load_for_change
from claudefs.base.disk.files import entries, read_object, repeated_key
from claudefs.base.disk.interrupts import uninterrupted
from claudefs.base.disk.lock import Locks
from claudefs.base.disk.owners import make_file
from claudefs.base.errors import ClaudefsError, UsageError, ignore, reason_of
from claudefs.base.root import Root
from claudefs.teams.tasks.files import REQUIRED, id_of_file, in_client_form, is_number
from claudefs.teams.tasks.lists import high_water_mark, task_path

_PREFIX = ".claudefs-unfinished-"


class Marker:
    """The marker of one request to one list."""

    def __init__(self, folder: str, request: Json) -> None:
        self.path = os.path.join(folder, f"{_PREFIX}{crc32(codec.dumps(request)):08x}")

    @staticmethod
    def content(task_id: str) -> bytes:
        return codec.dumps({"id": task_id})

    def remove(self) -> None:
        discard(self.path)


def markers_in(folder: str) -> list[str]:
    """List the paths of a list's markers, without their locks and temporary files."""
    return [
        entry.path
        for entry in entries(folder, ignore)
        if entry.name.startswith(_PREFIX) and entry.name.removeprefix(_PREFIX).isalnum()
    ]


def task_marked_by(path: str) -> str | None:
    """Return the id of the task whose edit left this marker, or None if there is no marker."""
    return as_id((read_object(path, ignore) or {}).get("id"))


class Edit:
    """Changes to tasks, held in memory until all of them can be written."""

    def __init__(self, root: Root, name: str, marker: Marker, until_end: ExitStack) -> None:
        self._root = root
        self._name = name
        self._folder = root.layout.task_list(name)
        self._anchor = root.layout.task_list_anchor(name)
        self._marker = marker
        self._until_end = until_end
        self._locks = Locks()
        self._stored: dict[str, Json] = {}
        self.is_committed = False

    @contextmanager
    def locking(self, ids: Iterable[str]) -> Iterator[None]:
        """Hold the locks of these tasks and of their list.

        The list's lock keeps two edits from closing a cycle between them. It comes last, since
        the client gives up on it after three seconds.
        """
        paths = [task_path(self._root, self._name, task_id) for task_id in sorted(set(ids))]
        with Locks() as self._locks:
            for path in (*paths, self._anchor):
                self._locks.take(path)
            yield

    def earlier_attempt(self) -> str | None:
        """Return the task's id if this same edit was begun before, and cut off."""
        return task_marked_by(self._marker.path)

    def new(self) -> str:
        """Add an empty task under the next id that has never been used, and return the id."""
        ids = map(id_of_file, os.listdir(self._folder))
        used = [int(task_id) for task_id in ids if is_number(task_id)]
        task_id = str(max([high_water_mark(self._root, self._name), *used]) + 1)
        self._stored[task_id] = {"id": task_id}
        return task_id

    def task(self, task_id: str) -> Json:
        """Return a task's stored object. What is changed in it is written by `commit`."""
        if task_id not in self._stored:
            path = self._path(task_id)
            if key := repeated_key(path):
                raise ClaudefsError(f"{path} has the key {key!r} twice; keep only one")
            self._stored[task_id] = in_client_form(load_for_change(path, dict), task_id)
        return self._stored[task_id]

    def link(self, task_id: str, side: str, others: list[str]) -> None:
        """Add ids to one side, `blocks` or `blockedBy`, of one task."""
        self.task(task_id)[side] = [*self.task(task_id).get(side, ()), *others]

    def unlink(self, task_id: str, side: str, others: list[str]) -> None:
        """Remove ids from one side of one task."""
        ids = self.task(task_id).get(side, ())
        self.task(task_id)[side] = [name for name in ids if name not in others]

    def commit(self, task_id: str, *, delete: bool = False, more_follows: bool = False) -> None:
        """Write all that was changed. From then on, signals wait until the edit ends.

        The task that the edit is about comes last, so an edit that is killed can be repeated.
        """
        remove_leftovers(self._folder)
        others = [other for other in self._stored if other != task_id]
        with Batch() as batch:
            if others or more_follows:
                content = self._marker.content(task_id)
                batch.write(self._marker.path, content, self._locks[self._anchor])
            for other in others:
                self._write(batch, other)
            if delete:
                self._delete(batch, task_id)
            elif task_id in self._stored:
                self._write(batch, task_id)
            self._until_end.enter_context(uninterrupted())
            batch.commit()
        self.is_committed = True

    def _write(self, batch: Batch, task_id: str) -> None:
        path = self._path(task_id)
        data = encode_document(path, valid_for_client(self._stored[task_id], task_id))
        batch.write(path, data, self._locks.get(path) or self._locks[self._anchor])

    def _delete(self, batch: Batch, task_id: str) -> None:
        if is_number(task_id) and int(task_id) > high_water_mark(self._root, self._name):
            mark = self._root.layout.high_water_mark(self._name)
            prepare(mark, self._root.layout.tasks)
            batch.write(mark, task_id.encode(), self._locks[self._anchor])
        if os.path.lexists(path := self._path(task_id)):
            batch.remove(path, self._locks[path])

    def _path(self, task_id: str) -> str:
        path = task_path(self._root, self._name, task_id)
        prepare(path, self._root.layout.tasks)
        return path


@contextmanager
def editing(root: Root, name: str, request: Json) -> Iterator[Edit]:
    """Carry out one request to a list. An error says whether any task was changed."""
    anchor = root.layout.task_list_anchor(name)
    marker = Marker(root.layout.task_list(name), request)
    with ExitStack() as until_end, Locks() as locks:
        edit = Edit(root, name, marker, until_end)
        try:
            prepare(anchor, root.layout.tasks)
            make_file(anchor)
            locks.take(marker.path)  # so that a marker is never that of an edit still at work
            yield edit
        except PartlyWrittenError as error:
            raise ClaudefsError(f"{error}; repeat the command to finish the edit") from None
        except UsageError:
            raise
        except (ClaudefsError, OSError) as error:
            if edit.is_committed:
                raise
            raise ClaudefsError(f"{reason_of(error)}; no task was changed") from None
        finally:
            if edit.is_committed:
                marker.remove()


def valid_for_client(stored: Json, task_id: str) -> Json:
    """Mend what would make the client ignore or misread a task, as far as that loses nothing."""
    task = in_client_form(stored, task_id)
    if task.get("owner") == "":
        del task["owner"]
    defaults = {name: kind() for name, kind in REQUIRED.items()} | {"status": "pending"}
    return task | {key: value for key, value in defaults.items() if key not in task}
