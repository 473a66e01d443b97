"""tasks/<list>/: reading the files as the client writes them, and as people edit and copy them."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from claudefs.base.codec import TYPE_NAMES, Json, as_id, as_list, as_text
from claudefs.base.disk.files import (
    decode_text,
    files_in,
    read_bytes,
    read_object,
    repeated_key,
    subfolders,
)
from claudefs.base.errors import Damage, OnDamage, UsageError, ignore
from claudefs.base.root import Root
from claudefs.model import arguments
from claudefs.model.work import STATUSES, Task
from claudefs.teams.tasks.dependencies import Dependencies

# A task's id as a caller gives it: `3`, `"3"` or `"#3"`.
TaskId = str | int
TaskIds = TaskId | Iterable[TaskId]

# The fields that the client insists on, and those that it checks only if they are there.
REQUIRED: dict[str, type] = {
    "id": str, "subject": str, "description": str, "status": str, "blocks": list, "blockedBy": list
}  # fmt: skip
OPTIONAL: dict[str, type] = {"activeForm": str, "owner": str, "metadata": dict}
_FIELDS = REQUIRED | OPTIONAL
_SPELLINGS = {name.lower(): name for name in _FIELDS}
_MOST_DIGITS = 18
# What we add to the description in the assignment of a blocked task.
BLOCKED_NOTE = "\n\nThis task is blocked. Do not start it before these are completed: "


def as_task_id(given: TaskId) -> str:
    return str(given).removeprefix("#")


def as_task_ids(given: TaskIds) -> list[str]:
    return [as_task_id(each) for each in arguments.as_list(given)]


def is_hidden(task: Task) -> bool:
    """Whether the task is deleted, or is one that the client keeps for itself."""
    return task.status == "deleted" or (task.metadata or {}).get("_internal") is True


def is_open(task: Task) -> bool:
    return task.status in ("pending", "in_progress") and not is_hidden(task)


def list_names(root: Root) -> list[str]:
    return [entry.name for entry in subfolders(root.layout.tasks, root.on_damage)]


def list_is_unused(root: Root, name: str) -> bool:
    """Whether a list has never had a task."""
    return not (
        files_in(root.layout.task_list(name), ".json", ignore) or high_water_mark(root, name)
    )


def high_water_mark(root: Root, name: str) -> int:
    """Return the highest id that was ever deleted from the list."""
    with suppress(OSError, ValueError):
        return max(int(decode_text(read_bytes(root.layout.high_water_mark(name)))), 0)
    return 0


def task_path(root: Root, name: str, task_id: str) -> str:
    if os.path.basename(task_id) != task_id or task_id[:1] in ("", ".") or "\0" in task_id:
        raise UsageError(f"{task_id!r} is no task id")
    return root.layout.task(name, task_id)


def read_list(root: Root, name: str) -> list[Task]:
    """Return the tasks of one list, in order. No two have the same id."""
    tasks: dict[str, Task] = {}
    for path in files_in(root.layout.task_list(name), ".json", root.on_damage):
        if task := read_task(name, path, root.on_damage):
            if task.id in tasks:
                task.id = id_of_file(path)
            tasks[task.id] = task
    return sort_and_mark_ready(tasks.values())


def read_task(name: str, path: str, on_damage: OnDamage) -> Task | None:
    """Return the task in a file, or None where the file is missing or does not parse."""
    stored = read_object(path, on_damage)
    if stored is None:
        return None
    fields = in_client_form(stored, _id_of_task(path, stored))
    if fault := _unread_part(path, fields):
        on_damage(Damage(path, None, fault))
    task = Task(list=name, id=fields["id"])
    apply_fields(task, fields)
    return task


def _id_of_task(path: str, stored: Json) -> str:
    """A task's id: its file's name, unless that is no number and the stored id is free."""
    name, stated = id_of_file(path), as_id(stored.get("id"))
    if not stated or is_number(name):
        return name
    is_taken = os.path.lexists(os.path.join(os.path.dirname(path), f"{stated}.json"))
    return name if is_taken else stated


def in_client_form(stored: Json, task_id: str) -> Json:
    """Spell a task's keys and values as the client does. What is not understood stays as it is."""
    task: Json = {}
    for key, value in stored.items():
        name = _SPELLINGS.get(re.sub("[-_ ]", "", key).lower(), key)
        if _FIELDS.get(name) is list:
            task[name] = _typed_ids([*task.get(name, ()), value])
        elif name not in _FIELDS or (name != key and (name in stored or name in task)):
            task[key] = value
        elif value is not None:
            task[name] = (
                str(value) if _FIELDS[name] is str and type(value) in (int, float) else value
            )
    status = re.sub("[- ]", "_", str(task.get("status")).strip().lower())
    return task | {"id": task_id} | ({"status": status} if status in STATUSES else {})


def _typed_ids(values: list[Any]) -> list[Any]:
    """Read lists of ids also in forms such as `"#1"`, `1` and `"1, 2"`, and drop repeats."""
    found: dict[str, Any] = {}
    for value in (each for given in values for each in as_list(given) or [given]):
        if type(value) in (str, int) and re.fullmatch(r"[0-9#,;\s]*", str(value)):
            found |= {task_id: task_id for task_id in re.findall("[0-9]+", str(value))}
        elif value not in (None, []):
            found[str(value)] = value
    return list(found.values())


def _unread_part(path: str, fields: Json) -> str | None:
    """Describe the first value in the file that a `Task` cannot show, or return None."""
    if key := repeated_key(path):
        return f"it has the key {key!r} twice, and only the last counts"
    for name, kind in _FIELDS.items():
        if type(fields.get(name, kind())) is not kind:
            return f"its `{name}` is not {TYPE_NAMES[kind]}"
        if kind is list and not all(map(as_text, fields.get(name, ()))):
            return f"its `{name}` holds something that is no id"
    return None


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
