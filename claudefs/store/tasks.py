"""Reading tasks."""

import os
from collections.abc import Iterable
from typing import Any

from claudefs.codec import Json, as_id, as_list, as_text
from claudefs.disk.files import files_in, read_object
from claudefs.errors import OnDamage, unknown_name
from claudefs.model.work import Task
from claudefs.root import Root
from claudefs.store.scope import ProjectName
from claudefs.store.task_lists import find_list, list_names, lists_within

CLOSED = ("completed", "deleted")


def list_tasks(
    root: Root,
    task_list: str | None = None,
    *,
    project: ProjectName = None,
    history: bool = False,
    include_hidden: bool = False,
) -> list[Task]:
    """The tasks of one list or of all, in order. Hidden are deleted and internal ones.

    With `history`, tasks whose files are gone are rebuilt from the transcripts.
    """
    remembered: dict[str, dict[str, Task]] = {}
    if history:
        from claudefs.store.task_history import remembered_tasks

        remembered = remembered_tasks(root, project if task_list is None else None)
    if task_list is not None:
        names = {find_list(root, task_list, project, remembered)}
    else:
        names = set(list_names(root))
        names = (names if project is None else names & lists_within(root, project)) | {*remembered}
    tasks: list[Task] = []
    for name in sorted(names):
        held = {task.id: task for task in read_list(root, name)}
        tasks += settled({**remembered.get(name, {}), **held}.values())
    return [task for task in tasks if include_hidden or not is_hidden(task)]


def show_task(
    root: Root, task_list: str, task_id: str, project: ProjectName, history: bool
) -> Task:
    tasks = list_tasks(root, task_list, project=project, history=history, include_hidden=True)
    for task in tasks:
        if task.id == task_id.removeprefix("#"):
            return task
    advice = "" if history else "--history also knows finished ones"
    raise unknown_name(f"task of {task_list}", task_id, (task.id for task in tasks), advice)


def is_hidden(task: Task) -> bool:
    return task.status == "deleted" or (task.metadata or {}).get("_internal") is True


def read_list(root: Root, name: str) -> list[Task]:
    paths = files_in(root.join("tasks", name), ".json", root.on_damage)
    return settled(task for path in paths if (task := read_task(name, path, root.on_damage)))


def read_task(name: str, path: str, on_damage: OnDamage) -> Task | None:
    stored = read_object(path, on_damage)
    if stored is None:
        return None
    task = Task(list=name, id=as_id(stored.get("id")) or os.path.basename(path)[: -len(".json")])
    absorb(task, stored)
    return task


def absorb(task: Task, stored: Json) -> None:
    """Take over the fields that are there. Files and the task tools name them alike."""
    task.subject = as_id(stored.get("subject")) or task.subject
    task.status = as_text(stored.get("status")) or task.status
    task.active_form = as_text(stored.get("activeForm")) or task.active_form
    if type(stored.get("description")) is str:
        task.description = stored["description"]
    if "owner" in stored:
        task.owner = as_id(stored["owner"])
    if type(stored.get("metadata")) is dict:
        task.metadata = {**(task.metadata or {}), **stored["metadata"]}
    task.blocks = with_ids(task.blocks, stored.get("blocks"))
    task.blocked_by = with_ids(task.blocked_by, stored.get("blockedBy"))


def with_ids(known: Any, more: Any) -> list[str]:
    return list(dict.fromkeys(filter(None, map(as_id, [*as_list(known), *as_list(more)]))))


def settled(one_list: Iterable[Task]) -> list[Task]:
    """The tasks in order, each knowing whether it is ready."""
    tasks = sorted(one_list, key=lambda task: id_order(task.id))
    still_open = {task.id for task in tasks if task.status not in CLOSED}
    for task in tasks:
        task.ready = task.status == "pending" and still_open.isdisjoint(task.blocked_by)
    return tasks


def id_order(task_id: str) -> tuple[bool, int, str]:
    return (False, len(task_id.lstrip("0")), task_id) if is_number(task_id) else (True, 0, task_id)


def is_number(task_id: str) -> bool:
    return task_id.isascii() and task_id.isdigit() and len(task_id) < 19
