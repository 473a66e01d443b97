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


@cache
def _attributes(record_type: type) -> dict[str, str]:
    return {field.name.rstrip("_"): field.name for field in dataclasses.fields(record_type)}


@cache
def _is_flat(record_type: type) -> bool:
    """Whether its attributes can be printed as they stand."""
    fields = dataclasses.fields(record_type)
    return not any(field.name.endswith("_") or "claudefs." in str(field.type) for field in fields)


def keys_of(record_type: type) -> list[str]:
    return list(_attributes(record_type))


def to_json(record: Any) -> dict[str, Any]:
    """A record as the object that `--json` prints."""
    if _is_flat(type(record)):  # type: ignore[arg-type]
        return dict(vars(record))
    result = {}
    for key, attribute in _attributes(type(record)).items():  # type: ignore[arg-type]
        value = getattr(record, attribute)
        if type(value) is list and value and dataclasses.is_dataclass(value[0]):
            value = [to_json(item) for item in value]
        result[key] = value
    return result


def from_json(record_type: type[_Record], row: dict[str, Any]) -> _Record:
    """The reverse of `to_json`, for a record that holds no other."""
    return record_type(**{name: row[key] for key, name in _attributes(record_type).items()})  # type: ignore[arg-type]
