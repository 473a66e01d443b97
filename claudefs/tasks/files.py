"""Reading tasks."""

import os
from collections.abc import Iterable
from typing import Any

from claudefs.codec import Json, as_id, as_list, as_text
from claudefs.disk.files import files_in, read_object
from claudefs.errors import OnDamage
from claudefs.model.work import Task
from claudefs.root import Root

CLOSED = ("completed", "deleted")


def is_hidden(task: Task) -> bool:
    return task.status == "deleted" or (task.metadata or {}).get("_internal") is True


def read_list(root: Root, name: str) -> list[Task]:
    paths = files_in(root.layout.task_list(name), ".json", root.on_damage)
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
