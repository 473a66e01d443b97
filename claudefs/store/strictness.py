"""What the client silently ignores in inboxes and tasks, though claudefs reads it."""

from typing import Any

from claudefs.codec import TYPE_NAMES
from claudefs.disk.files import read_bytes
from claudefs.model.work import STATUSES
from claudefs.store.tasks import is_number


def encoding_fault(path: str) -> str | None:
    data = read_bytes(path)
    is_plain = (
        not data.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")) and b"\0" not in data[:2]
    )
    return None if is_plain else "it has a byte-order mark, or is UTF-16"


def entry_fault(entry: Any) -> str | None:
    required: dict[str, type] = dict.fromkeys(("from", "text", "timestamp"), str)
    return _fault(entry, required, {"summary": str, "color": str, "read": bool})


def task_fault(task: Any) -> str | None:
    required: dict[str, type] = dict.fromkeys(("id", "subject", "description", "status"), str)
    required |= {"blocks": list, "blockedBy": list}
    if fault := _fault(task, required, {"activeForm": str, "owner": str, "metadata": dict}):
        return fault
    if task["status"] not in STATUSES:
        return f"its status is {task['status'][:40]!r}"
    if any(type(name) is not str for name in task["blocks"] + task["blockedBy"]):
        return "an id in `blocks` or `blockedBy` is not a string"
    return None if is_number(task["id"]) else "its `id` is not made of digits"


def _fault(value: Any, required: dict[str, type], optional: dict[str, type]) -> str | None:
    if type(value) is not dict:
        return "it is not an object"
    for name, kind in (required | optional).items():
        if name in required and name not in value:
            return f"it has no `{name}`"
        if name in value and type(value[name]) is not kind:
            return f"its `{name}` is not {TYPE_NAMES[kind]}"
    return None
