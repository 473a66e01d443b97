"""The fields that `--fields` names: their dotted paths, and their columns on a terminal."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, get_args

from claudefs.base import human
from claudefs.base.codec import Json
from claudefs.base.errors import UsageError
from claudefs.base.times import as_timestamp
from claudefs.cli.output.table import Column, as_cell
from claudefs.model import Timestamp

_PATHS = ("project", "cwd", "path", "file_path", "folder", "earlier", "files_changed")
_IDS = ("id", "session", "list", "uuid", "parent_uuid", "parent", "copy_of", "continues")
_PROSE = (
    "title", "text", "subject", "content", "description", "first_prompt", "last_reply", "snippet",
    "summary", "advice", "input", "command", "payload", "record", "previous", "tool_call",
    "task_subject", "recap",
)  # fmt: skip
_STYLES = {
    "name": "yellow", "team": "yellow", "to": "yellow", "check": "yellow", "day": "yellow",
    "week": "yellow", "month": "yellow", "branch": "green", "kind": "green", "action": "green",
    "status": "green", "state": "green", "tool": "cyan", "model": "cyan", "from": "magenta",
    "owner": "magenta", "agent": "magenta", "severity": "bold",
}  # fmt: skip
_AMOUNTS = (  # the end of a name, its format and its style
    ("size", human.size, ""),
    ("_tokens", human.number, ""),
    ("_seconds", human.duration, ""),
    ("_usd", human.dollars, "green"),
)
# For the inside of a `change`, whose types are not declared.
_TIMES = ("timestamp", "created", "modified", "started", "status_since")


def value_at(row: Json, field: str) -> Any:
    """Follow a dotted path. A number picks an item of a list, and a name is looked up in each."""
    first, *rest = field.split(".")
    value = row[first]
    for part in rest:
        if type(value) is not list:
            value = _part_of(value, part)
        elif part.isascii() and part.isdecimal():
            value = next((item for place, item in enumerate(value) if str(place) == part), None)
        else:
            value = [_part_of(item, part) for item in value]
    return value


def check_field(field: str, keys: Sequence[str], record: type | None) -> None:
    """Refuse a field that begins with none of the `keys`, or that a nested record cannot have."""
    parts = field.split(".")
    if parts[0] not in keys:
        raise UsageError(f"there is no field {parts[0]!r}; choose from {', '.join(keys)}")
    if "" in parts:
        raise UsageError(f"the field {field!r} has an empty part")
    for end, part in enumerate(parts[1:], 1):
        parent = ".".join(parts[:end])
        known = keys_under(record, parent) if record else []
        if known and part not in known and not part.isdecimal():
            raise UsageError(f"{parent} has no field {part!r}; choose from {', '.join(known)}")


def keys_under(record: type, field: str) -> list[str]:
    """List the keys of the records that a field holds. There are none for free-form JSON."""
    return list(_types_within(_type_at(record, field)))


def column_of(
    record: type, field: str, value: Callable[[Json], Any], time: Callable[[str], str]
) -> Column:
    """Make a field's column, whose look depends on its type and the last part of its name."""

    def column(style: str, form: Callable[[Any], str] = as_cell, **settings: Any) -> Column:
        return Column(field.upper(), lambda row: form(value(row)), style, **settings)

    name = field.rpartition(".")[2]
    declared = _type_at(record, field)
    if name in ("block", "block_end"):  # windows of one day differ only by the hour
        time = human.local
    if Timestamp in (declared, *get_args(declared)) or name in _TIMES:
        return column("dim", _for_texts(lambda text: _as_time(text, time)))
    if name in _PATHS:
        return column("blue", _for_texts(human.path), least=14, keep_end=True)
    if name in _IDS or name.endswith(("_id", "_ids")):
        return column("yellow", least=12, brief=human.short_id)
    if name in _PROSE:
        return column("", least=20, main=True)
    if name == "model":
        return column(_STYLES[name], least=12, brief=human.short_model)
    for ending, form, style in _AMOUNTS:
        if name.endswith(ending):
            return column(style, _for_numbers(form), right=True)
    if declared in (int, int | None):
        return column("", right=True)
    return column(_STYLES.get(name, ""), least=12)


def _part_of(value: Any, key: str) -> Any:
    return value.get(key) if type(value) is dict else None


def _type_at(record: type, field: str) -> Any:
    declared: Any = record
    for part in field.split("."):
        if not part.isdecimal():
            declared = _types_within(declared).get(part)
    return declared


def _types_within(declared: Any) -> dict[str, Any]:
    """Return the type of each key of a record, or of the records in a list."""
    for candidate in (declared, *get_args(declared)):
        if dataclasses.is_dataclass(candidate):
            return {each.name.rstrip("_"): each.type for each in dataclasses.fields(candidate)}
    return {}


def _as_time(text: str, time: Callable[[str], str]) -> str:
    timestamp = as_timestamp(text)
    return time(timestamp) if timestamp else text


# A path into a tool's input can lead to a value of any type, whatever its name.
def _for_texts(form: Callable[[str], str]) -> Callable[[Any], str]:
    def show(value: Any) -> str:
        items = value if type(value) is list else [value]
        return ", ".join(form(item) if type(item) is str else as_cell(item) for item in items)

    return show


def _for_numbers(form: Callable[[Any], str]) -> Callable[[Any], str]:
    def show(value: Any) -> str:
        is_amount = type(value) in (int, float) and 0 <= value < 1e18
        return form(value) if is_amount else as_cell(value)

    return show
