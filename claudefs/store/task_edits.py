"""Adding and changing tasks, as the client does it.

The list's lock is held throughout, so that two edits cannot close a cycle between them.
Each task's own lock is taken in turn.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from claudefs.codec import Json, as_id
from claudefs.disk.atomic import hand_over, prepare, replacing
from claudefs.disk.documents import rewrite, save
from claudefs.disk.lock import Lock, locked
from claudefs.errors import ClaudefsError, UsageError, unknown_name
from claudefs.model.dependencies import Dependencies, spell_chain
from claudefs.model.work import STATUSES, Task
from claudefs.root import Root
from claudefs.store.address import check_new_name
from claudefs.store.roster import Roster, file_name, rosters
from claudefs.store.scope import ProjectName
from claudefs.store.send import DEFAULT_SENDER, Draft, check_text, post
from claudefs.store.task_lists import (
    HIGH_WATER_MARK,
    find_list,
    high_water_mark,
    task_path,
    team_of_list,
)
from claudefs.store.tasks import is_number, read_list, with_ids


def add_task(
    root: Root,
    task_list: str,
    subject: str,
    *,
    description: str = "",
    active_form: str | None = None,
    owner: str | None = None,
    blocked_by: Iterable[str] = (),
    sender: str = DEFAULT_SENDER,
    project: ProjectName = None,
    create: bool = False,
) -> Task:
    """Add a task, and tell its owner. With `create`, the list need not exist."""
    try:
        name = find_list(root, task_list, project)
    except UsageError:
        if not create:
            raise
        check_new_name(task_list)
        name = file_name(task_list)
    team = _team_with(root, name, owner)
    fields = _checked(subject=subject, description=description, activeForm=active_form, owner=owner)
    blockers = _ids(blocked_by)
    with _editing(root, name) as lock:
        _require(Dependencies(read_list(root, name)), name, blockers)
        stems = (entry.removesuffix(".json") for entry in os.listdir(root.join("tasks", name)))
        task_id = str(max([high_water_mark(root, name), *map(int, filter(is_number, stems))]) + 1)
        stored: Json = {"id": task_id}
        _edit(task_id, stored, fields, add=("blockedBy", blockers))
        save(task_path(root, name, task_id), stored, lock)
        for blocker in blockers:
            _rewrite(root, name, blocker, add=("blocks", [task_id]))
        task = _reread(root, name, task_id)
    return _assigned(root, team, task, sender) if owner else task


def update_task(
    root: Root,
    task_list: str,
    task_id: str,
    *,
    status: str | None = None,
    subject: str | None = None,
    description: str | None = None,
    active_form: str | None = None,
    owner: str | None = None,
    blocked_by: Iterable[str] = (),
    unblock: Iterable[str] = (),
    sender: str = DEFAULT_SENDER,
    project: ProjectName = None,
) -> Task:
    """Change what is given. An empty `owner` clears it; the status `deleted` removes the task."""
    if status not in (None, *STATUSES):
        raise unknown_name("status", str(status), STATUSES)
    name, task_id = find_list(root, task_list, project), task_id.removeprefix("#")
    team = _team_with(root, name, owner)
    fields = _checked(
        subject=subject, description=description, activeForm=active_form, owner=owner, status=status
    )
    added, removed = _ids(blocked_by), _ids(unblock)
    with _editing(root, name) as lock:
        graph = Dependencies(read_list(root, name))
        if task_id not in graph.tasks and os.path.lexists(path := task_path(root, name, task_id)):
            raise ClaudefsError(f"{path} cannot be read as a task; it was left alone")
        _require(graph, name, [task_id, *added])
        if status == "deleted":
            return _delete(root, graph, graph.tasks[task_id], lock)
        for blocker in added:
            if chain := [task_id] if blocker == task_id else graph.path(task_id, blocker):
                raise UsageError(f"that would make a cycle: {spell_chain([*chain, task_id])}")
        _rewrite(root, name, task_id, fields, add=("blockedBy", added), remove=removed)
        for blocker in added:
            _rewrite(root, name, blocker, add=("blocks", [task_id]))
        for blocker in filter(graph.tasks.__contains__, removed):
            _rewrite(root, name, blocker, remove=[task_id])
        task = _reread(root, name, task_id)
    return _assigned(root, team, task, sender) if owner else task


@contextmanager
def _editing(root: Root, name: str) -> Iterator[Lock]:
    anchor = root.join("tasks", name, ".lock")  # a permanent file; its lock is `.lock.lock`
    prepare(anchor, root.join("tasks"))
    with suppress(FileExistsError), open(anchor, "xb"):
        hand_over(anchor, os.path.dirname(anchor))
    with locked(anchor) as lock:
        yield lock


def _delete(root: Root, graph: Dependencies, task: Task, lock: Lock) -> Task:
    if is_number(task.id) and int(task.id) > high_water_mark(root, task.list):
        mark = root.join("tasks", task.list, HIGH_WATER_MARK)
        prepare(mark, root.join("tasks"))
        with replacing(mark, lock.confirm) as file:
            file.write(task.id.encode())
    path = task_path(root, task.list, task.id)
    with locked(path) as own_lock:
        own_lock.confirm()
        os.unlink(path)
    for other in {*graph.blocks[task.id], *graph.blockers[task.id]} - {task.id}:
        _rewrite(root, task.list, other, remove=[task.id])
    task.status, task.ready = "deleted", False
    return task


def _rewrite(
    root: Root,
    name: str,
    task_id: str,
    fields: Json | None = None,
    *,
    add: tuple[str, list[str]] = ("blocks", []),
    remove: list[str] | None = None,
) -> None:
    path = task_path(root, name, task_id)
    prepare(path, root.join("tasks"))
    rewrite(path, dict, partial(_edit, task_id, fields=fields or {}, add=add, remove=remove))


def _edit(
    task_id: str,
    stored: Json,
    fields: Json,
    *,
    add: tuple[str, list[str]],
    remove: list[str] | None = None,
) -> None:
    """Also mends what would make the client ignore the task."""
    stored.update(fields, id=as_id(stored.get("id")) or task_id)
    for key in [
        key for key, value in stored.items() if value is None or (key, value) == ("owner", "")
    ]:
        del stored[key]
    for key, default in (("subject", ""), ("description", ""), ("status", "pending")):
        stored.setdefault(key, default)
    for side in ("blocks", "blockedBy"):
        ids = with_ids(stored.get(side), add[1] if side == add[0] else [])
        stored[side] = [other for other in ids if other not in (remove or ())]


def _checked(**fields: str | None) -> Json:
    given = {key: value for key, value in fields.items() if value is not None}
    for value in given.values():
        check_text(value)
    if not given.get("subject", "-").strip():
        raise UsageError("the subject is empty")
    return given


def _ids(given: Iterable[str]) -> list[str]:
    return [str(name).removeprefix("#") for name in ([given] if isinstance(given, str) else given)]


def _require(graph: Dependencies, name: str, ids: list[str]) -> None:
    for task_id in ids:
        if task_id not in graph.tasks:
            raise unknown_name(f"task of {name}", task_id, graph.tasks)


def _team_with(root: Root, name: str, owner: str | None) -> Roster | None:
    team = team_of_list(rosters(root), name)
    if team and owner and owner not in team.seats:
        raise unknown_name(f"member of {team.name}", owner, team.seats)
    return team


def _reread(root: Root, name: str, task_id: str) -> Task:
    for task in read_list(root, name):
        if task.id == task_id:
            return task
    raise ClaudefsError(f"task {task_id} was saved, and then removed by someone else")


def _assigned(root: Root, team: Roster | None, task: Task, sender: str) -> Task:
    if team is None or task.owner is None:
        root.on_notice(f"{task.list} is no team's list, so nobody was told of the assignment")
        return task
    payload = {"taskId": task.id, "subject": task.subject, "description": task.description}
    receipt = post(root, team, task.owner, Draft("", sender, None, "task_assignment", payload))
    if receipt.error:
        raise ClaudefsError(
            f"task {task.id} was saved, but its owner was not told: {receipt.error}"
        )
    return task
