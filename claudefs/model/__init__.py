"""The records that the library yields and the commands print.

A record's attributes are its JSON keys, except that `from_` is written `from`. The
modules are apart so that a command pays at start-up only for the records that it uses.
"""

import dataclasses
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, Literal, TypeVar

Timestamp = Annotated[str, "date-time"]
Source = Literal["file", "transcript"]  # the latter for what was rebuilt from history
TitleSource = Literal[
    "custom", "generated", "summary", "plan", "prompt", "command", "message", "id"
]
_Record = TypeVar("_Record")


def keys_of(record_type: type) -> list[str]:
    """Every JSON key that a record of this type can have."""
    return list(_attributes(record_type))


def to_json(record: Any) -> dict[str, Any]:
    """A record as the object that `--json` prints."""
    record_type: type = type(record)
    return _converter(record_type)(record)


@cache
def _attributes(record_type: type) -> dict[str, str]:
    """The attribute behind each JSON key."""
    return {field.name.rstrip("_"): field.name for field in dataclasses.fields(record_type)}


@cache
def _converter(record_type: type) -> Callable[[Any], dict[str, Any]]:
    """The quickest way to the JSON of this type's records, of which there may be millions."""
    if hasattr(record_type, "json_keys"):
        return lambda record: {key: getattr(record, key) for key in record.json_keys()}
    attributes = _attributes(record_type)
    if any("claudefs." in str(field.type) for field in dataclasses.fields(record_type)):
        return lambda record: {key: _nested(getattr(record, a)) for key, a in attributes.items()}
    in_order = dict.fromkeys(attributes)
    renamed = [(key, name) for key, name in attributes.items() if key != name]

    def convert(record: Any) -> dict[str, Any]:
        row: dict[str, Any] = in_order | vars(record)
        for key, name in renamed:
            row[key] = row.pop(name)
        if len(row) > len(in_order):  # as a session that was given some of its details
            return {key: _nested(value) for key, value in row.items()}
        return row

    return convert


def _nested(value: Any) -> Any:
    holds_records = type(value) is list and value and dataclasses.is_dataclass(value[0])
    return [to_json(item) for item in value] if holds_records else value
