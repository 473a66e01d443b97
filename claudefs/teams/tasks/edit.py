"""Adding and changing tasks, as the client does it.

An edit of several files leaves a *marker* file in the list until it is done, named by a hash of the
request. So `doctor` finds an edit that was killed, and a repeated request finds its own earlier
attempt and does not add its task twice.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from zlib import crc32

from claudefs.base import codec
from claudefs.base.codec import Json, as_id
from claudefs.base.disk.atomic import discard, prepare, remove_leftovers
from claudefs.base.disk.documents import Batch, PartlyWrittenError, encode_document, load_for_change
from claudefs.base.disk.files import entries, read_object, repeated_key
from claudefs.base.disk.interrupts import uninterrupted
from claudefs.base.disk.lock import Locks
from claudefs.base.disk.owners import make_file
from claudefs.base.errors import ClaudefsError, UsageError, ignore, reason_of, unknown_name
from claudefs.base.root import Root, RootOrPath, as_root
from claudefs.model.arguments import SessionName, name_of
from claudefs.model.teams import DEFAULT_SENDER
from claudefs.model.work import STATUSES, Task
from claudefs.sessions.scope import ProjectName
from claudefs.teams.mail.send import check_text
from claudefs.teams.tasks.dependencies import Dependencies, spell_chain
from claudefs.teams.tasks.files import (
    REQUIRED,
    TaskId,
    TaskIds,
    as_task_id,
    as_task_ids,
    high_water_mark,
    id_of_file,
    in_client_form,
    is_number,
    read_list,
    task_path,
)
from claudefs.teams.tasks.in_force import Places
from claudefs.teams.tasks.lists import find_list, find_or_name_list
from claudefs.teams.tasks.telling import Owners

_MARKER = ".claudefs-unfinished-"


def markers_in(folder: str) -> list[str]:
    """List the paths of a list's markers, without their locks and temporary files."""
    return [
        entry.path
        for entry in entries(folder, ignore)
        if entry.name.startswith(_MARKER) and entry.name.removeprefix(_MARKER).isalnum()
    ]


def task_marked_by(path: str) -> str | None:
    """Return the id of the task whose edit left this marker, or None if there is no marker."""
    return as_id((read_object(path, ignore) or {}).get("id"))


class Edit:
    """Changes to tasks, held in memory until all of them can be written."""

    def __init__(self, root: Root, name: str, marker: str, until_end: ExitStack) -> None:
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
        return task_marked_by(self._marker)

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

    def link(self, task_id: str, blockers: list[str]) -> None:
        """Make these tasks block one, and say so in the files of both sides."""
        self.task(task_id).setdefault("blockedBy", []).extend(blockers)
        for blocker in blockers:
            self.task(blocker).setdefault("blocks", []).append(task_id)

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
                batch.write(self._marker, codec.dumps({"id": task_id}), self._locks[self._anchor])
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
    marker = os.path.join(
        root.layout.task_list(name), f"{_MARKER}{crc32(codec.dumps(request)):08x}"
    )
    with ExitStack() as until_end, Locks() as locks:
        edit = Edit(root, name, marker, until_end)
        try:
            prepare(anchor, root.layout.tasks)
            make_file(anchor)
            locks.take(marker)  # so that a marker is never that of an edit still at work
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
                discard(marker)


def valid_for_client(stored: Json, task_id: str) -> Json:
    """Mend what would make the client ignore or misread a task, as far as that loses nothing."""
    task = in_client_form(stored, task_id)
    if task.get("owner") == "":
        del task["owner"]
    defaults = {name: kind() for name, kind in REQUIRED.items()} | {"status": "pending"}
    return task | {key: value for key, value in defaults.items() if key not in task}


def add_task(
    root: RootOrPath,
    task_list: SessionName,
    subject: str,
    *,
    description: str = "",
    active_form: str | None = None,
    owner: str | None = None,
    blocked_by: TaskIds = (),
    sender: str = DEFAULT_SENDER,
    project: ProjectName = None,
    create: bool = False,
    on_saved: Callable[[Task], None] = ignore,
) -> Task:
    """Add a task, and tell its owner. With `create`, the list need not exist.

    Once the task is saved, `on_saved` gets it, even if a signal comes or the owner is not told.
    """
    root, task_list = as_root(root), name_of(task_list)
    found = (find_or_name_list if create else find_list)(root, task_list, project)
    name, owners = found.name, Owners(root, found, owner, sender)
    fields = _checked_fields(
        subject=subject, description=description, activeForm=active_form, owner=owner
    )
    blockers = as_task_ids(blocked_by)
    with editing(root, name, {"add": fields, "blocked_by": blockers}) as edit:
        with edit.locking(blockers):
            graph = _graph_with(root, name, blockers)
            task_id = edit.earlier_attempt() or ""
            if task_id not in graph.tasks or graph.tasks[task_id].subject != subject:
                task_id = edit.new()
                edit.task(task_id).update(fields)
                edit.link(task_id, blockers)
            edit.commit(task_id, more_follows=bool(owner))
            task, tasks = _reread(root, name, task_id)
        try:
            owners.tell(task, tasks)
        finally:  # last, since the caller's printing may stall or fail
            on_saved(Places(root).fill(task))
    return task


def update_task(
    root: RootOrPath,
    task_list: SessionName,
    task_id: TaskId,
    *,
    status: str | None = None,
    subject: str | None = None,
    description: str | None = None,
    active_form: str | None = None,
    owner: str | None = None,
    blocked_by: TaskIds = (),
    unblock: TaskIds = (),
    sender: str = DEFAULT_SENDER,
    project: ProjectName = None,
    on_saved: Callable[[Task], None] = ignore,
) -> Task:
    """Change what is given. An empty `owner` clears it; the status `deleted` removes the task.

    A new owner is told, and so are the owners of the tasks that become ready.
    Once the change is saved, `on_saved` gets the task, as in `add_task`.
    """
    if status not in (None, *STATUSES):
        raise unknown_name("status", str(status), STATUSES)
    root, task_id = as_root(root), as_task_id(task_id)
    found = find_list(root, name_of(task_list), project)
    name, owners = found.name, Owners(root, found, owner, sender)
    fields = _checked_fields(
        subject=subject, description=description, activeForm=active_form, owner=owner, status=status
    )
    added, removed = as_task_ids(blocked_by), as_task_ids(unblock)
    request = {"update": task_id, "fields": fields, "blocked_by": added, "unblock": removed}
    with editing(root, name, request) as edit:
        if status == "deleted":
            task, waiting, tasks = _delete(root, name, edit, task_id)
        else:
            with edit.locking([task_id, *added, *removed]):
                graph = _graph_with(root, name, [task_id, *added])
                _refuse_cycle(graph, task_id, set(added))
                waiting = _held_back(edit, graph.tasks.values(), task_id)
                edit.task(task_id).update(fields)
                edit.link(task_id, added)
                edit.unlink(task_id, "blockedBy", removed)
                for blocker in graph.tasks.keys() & removed:
                    edit.unlink(blocker, "blocks", [task_id])
                edit.commit(task_id, more_follows=bool(owner or waiting))
                task, tasks = _reread(root, name, task_id)
        try:
            owners.tell(task, tasks, waiting)
        finally:
            on_saved(Places(root).fill(task))
    return task


def _held_back(edit: Edit, tasks: Iterable[Task], task_id: str) -> set[str]:
    """Return the ids of the owned tasks that an edit of this one may make ready.

    Those that an earlier attempt made ready count too, since it may have told nobody.
    """
    is_repeated = edit.earlier_attempt() is not None
    return {
        task.id
        for task in tasks
        if task.owner and task.status == "pending" and (is_repeated or not task.ready)
        if task_id in (task.id, *task.blocked_by)
    }


def _refuse_cycle(graph: Dependencies, task_id: str, blockers: set[str]) -> None:
    chain = [task_id] if task_id in blockers else graph.path(task_id, blockers)
    if chain:
        raise UsageError(f"that would make a cycle: {spell_chain([*chain, task_id])}")


def _delete(root: Root, name: str, edit: Edit, task_id: str) -> tuple[Task, set[str], list[Task]]:
    """Remove a task's file, and its id from every task that names it, even if the file is gone.

    Returns the task, the ids of those that it held back, and the list as it is afterwards.
    """

    def read() -> tuple[Task, list[str]]:
        tasks = {task.id: task for task in read_list(root, name)}
        naming = [task.id for task in tasks.values() if task_id in task.blocks + task.blocked_by]
        if task_id in tasks or not naming or os.path.lexists(task_path(root, name, task_id)):
            _check_exists(root, name, tasks, task_id)
        task = tasks.get(task_id) or Task(list=name, id=task_id)
        return task, [other for other in naming if other != task_id]

    _, others = read()
    while True:
        locked = others
        with edit.locking([task_id, *locked]):
            task, others = read()
            if set(others) <= set(locked):  # else one was linked while we waited for the locks
                waiting = _held_back(edit, read_list(root, name), task_id)
                for other in others:
                    edit.unlink(other, "blocks", [task_id])
                    edit.unlink(other, "blockedBy", [task_id])
                edit.commit(task_id, delete=True)
                return replace(task, status="deleted", ready=False), waiting, read_list(root, name)


def _checked_fields(**fields: str | None) -> Json:
    given = {key: value for key, value in fields.items() if value is not None}
    for value in given.values():
        check_text(value)
    if "subject" in given and not given["subject"].strip():
        raise UsageError("the subject is empty")
    return given


def _graph_with(root: Root, name: str, ids: list[str]) -> Dependencies:
    """Read a list's graph, and raise unless all of these tasks are in it."""
    graph = Dependencies(read_list(root, name), either_side=True)
    for task_id in ids:
        _check_exists(root, name, graph.tasks, task_id)
    return graph


def _check_exists(root: Root, name: str, tasks: dict[str, Task], task_id: str) -> None:
    has_file = os.path.lexists(path := task_path(root, name, task_id))
    if task_id in tasks and not has_file:
        raise ClaudefsError(f"task {task_id} is in a file of another name; rename that to {path}")
    if task_id not in tasks and has_file:
        raise ClaudefsError(f"{path} cannot be read as a task")
    if task_id not in tasks:
        raise unknown_name(f"task of {name}", task_id, tasks)


def _reread(root: Root, name: str, task_id: str) -> tuple[Task, list[Task]]:
    """Return a task as it was saved, and all of its list."""
    tasks = read_list(root, name)
    for task in tasks:
        if task.id == task_id:
            return task, tasks
    raise ClaudefsError(f"task {task_id} was saved, and then removed by someone else")
