"""Ordering sessions and projects by any of their keys."""

from operator import attrgetter
from typing import TypeVar

from claudefs.errors import unknown_name
from claudefs.model import keys_of

_Record = TypeVar("_Record")
_TIMES = ("created", "modified")


def check_key(record_type: type, key: str) -> None:
    if key not in (keys := keys_of(record_type)):
        raise unknown_name("key", key, (), f"choose from {', '.join(keys)}")


def ordered(records: list[_Record], key: str, *, reverse: bool) -> list[_Record]:
    """Text from A to Z, and times and numbers from the greatest. Nulls come last either way."""
    value = attrgetter(key)
    known = [record for record in records if value(record) is not None]
    if known and isinstance(value(known[0]), str) and key not in _TIMES:
        known.sort(key=lambda record: value(record).casefold())
    else:
        known.sort(key=value, reverse=True)
    if reverse:
        known.reverse()
    return known + [record for record in records if value(record) is None]
