"""Reading tasks from their files."""

import os
from collections.abc import Iterable
from typing import Any

from claudefs.codec import Json, as_id, as_list, as_text
from claudefs.disk.files import files_in, read_object
from claudefs.errors import OnDamage
from claudefs.model.dependencies import Dependencies
from claudefs.model.work import Task
from claudefs.root import Root

# A task's id as a caller gives it: `3`, `"3"` or `"#3"`.
TaskId = str | int
TaskIds = TaskId | Iterable[TaskId]

_MOST_DIGITS = 18


def as_task_id(given: TaskId) -> str:
    return str(given).removeprefix("#")


def as_task_ids(given: TaskIds) -> list[str]:
    if isinstance(given, str | int):
        return [as_task_id(given)]
    return [as_task_id(each) for each in given]


def is_hidden(task: Task) -> bool:
    """Whether the task is deleted, or is one that the client keeps for itself."""
    return task.status == "deleted" or (task.metadata or {}).get("_internal") is True


def read_list(root: Root, name: str) -> list[Task]:
    """Return the tasks of one list, in order."""
    paths = files_in(root.layout.task_list(name), ".json", root.on_damage)
    tasks = (read_task(name, path, root.on_damage) for path in paths)
    return sort_and_mark_ready(task for task in tasks if task)


def read_task(name: str, path: str, on_damage: OnDamage) -> Task | None:
    """Return the task in a file, or None where the file is missing or does not parse."""
    stored = read_object(path, on_damage)
    if stored is None:
        return None
    task = Task(list=name, id=as_id(stored.get("id")) or id_of_file(path))
    apply_fields(task, stored)
    return task


def id_of_file(path: str) -> str:
    return os.path.basename(path).removesuffix(".json")


def apply_fields(task: Task, fields: Json) -> None:
    """Update a task from the fields of a file or of a task tool's input, which are named alike."""
    task.subject = as_id(fields.get("subject")) or task.subject
    task.status = as_text(fields.get("status")) or task.status
    task.active_form = as_text(fields.get("activeForm")) or task.active_form
    if type(fields.get("description")) is str:
        task.description = fields["description"]
    if "owner" in fields:
        task.owner = as_id(fields["owner"])
    if type(fields.get("metadata")) is dict:
        task.metadata = {**(task.metadata or {}), **fields["metadata"]}
    task.blocks = merge_ids(task.blocks, fields.get("blocks"))
    task.blocked_by = merge_ids(task.blocked_by, fields.get("blockedBy"))


def merge_ids(*stored_lists: Any) -> list[str]:
    """Join lists of task ids, leaving out repeats and whatever is no id."""
    ids = (as_id(value) for stored in stored_lists for value in as_list(stored))
    return list(dict.fromkeys(task_id for task_id in ids if task_id))


def sort_and_mark_ready(one_list: Iterable[Task]) -> list[Task]:
    """Sort the tasks of one list by id, and set `ready` on each."""
    tasks = sorted(one_list, key=lambda task: id_order(task.id))
    graph = Dependencies(tasks)
    for task in tasks:
        task.ready = graph.is_ready(task)
    return tasks


def id_order(task_id: str) -> tuple[float, str]:
    """Return a key that sorts numbers by their value, and other ids after them."""
    return int(task_id) if is_number(task_id) else float("inf"), task_id


def is_number(task_id: str) -> bool:
    return task_id.isascii() and task_id.isdigit() and len(task_id) <= _MOST_DIGITS
