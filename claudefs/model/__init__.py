"""The records that the library yields and the commands print.

A record's attributes are its JSON keys, except that `from_` is written `from`. The
modules are apart so that a command pays at start-up only for the records that it uses.
"""

import dataclasses
from functools import cache
from typing import Annotated, Any, Literal, TypeVar

Timestamp = Annotated[str, "date-time"]
Source = Literal["file", "transcript"]  # the latter for what was rebuilt from history
_Record = TypeVar("_Record")


def keys_of(record_type: type) -> list[str]:
    """Every JSON key that a record of this type can have."""
    return list(_attributes(record_type))


def to_json(record: Any) -> dict[str, Any]:
    """A record as the object that `--json` prints."""
    record_type: type = type(record)
    if _is_flat(record_type):
        return dict(vars(record))
    if hasattr(record, "json_keys"):
        return {key: getattr(record, key) for key in record.json_keys()}
    result = {}
    for key, attribute in _attributes(record_type).items():
        value = getattr(record, attribute)
        if type(value) is list and value and dataclasses.is_dataclass(value[0]):
            value = [to_json(item) for item in value]
        result[key] = value
    return result


def from_json(record_type: type[_Record], row: dict[str, Any]) -> _Record:
    """The reverse of `to_json`, for a record that holds no other."""
    return record_type(**{name: row[key] for key, name in _attributes(record_type).items()})  # type: ignore[arg-type]


@cache
def _attributes(record_type: type) -> dict[str, str]:
    """The attribute behind each JSON key."""
    return {field.name.rstrip("_"): field.name for field in dataclasses.fields(record_type)}


@cache
def _is_flat(record_type: type) -> bool:
    """Whether a record's attributes are its JSON as they stand, which is quick to copy."""
    fields = dataclasses.fields(record_type)
    is_nested = any("claudefs." in str(field.type) for field in fields)
    is_renamed = any(field.name.endswith("_") for field in fields)
    return not (is_nested or is_renamed or hasattr(record_type, "json_keys"))
