"""Find the shapes of the records in a config directory, and compare two sets of shapes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from tools.client.recording.files import Files, json_values, kind_of

Location = tuple[str, ...]  # a kind of file, then a type of record, then keys
Shapes = dict[Location, set[str]]  # the JSON types seen at each location

_ITEM, _ANY_KEY = "[]", "*"
_FIELD_NAME = re.compile(r"[A-Za-z_]\w{0,30}")
_JSON_TYPES = {
    dict: "object",
    list: "array",
    str: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    type(None): "null",
}


def shapes_of(files: Files) -> Shapes:
    """Collect the JSON types that occur at each location in the files."""
    shapes: Shapes = defaultdict(set)
    for path, text in files.items():
        if kind := kind_of(path):
            shapes[(kind,)] = set()
            for value in json_values(path, text):
                for location, json_type in _walk((kind, _record_type(value)), value):
                    shapes[location].add(json_type)
    return dict(shapes)


def differences(old: Shapes, new: Shapes) -> Iterator[str]:
    """Yield a line for each location that came (+), went (-) or changed type (~).

    Lines are grouped by kind of file. What lies inside something that came or went is not listed.
    """
    heading = None
    for location in sorted(old.keys() | new.keys()):
        if change := _change(location, old, new):
            if len(location) > 1 and heading != location[0]:
                heading = location[0]
                yield f"  {heading}"
            yield change


def _change(location: Location, old: Shapes, new: Shapes) -> str | None:
    """Describe how one location changed, unless it did not or its parent came or went."""
    parent = location[:-1]
    if parent and not (parent in old and parent in new):
        return None
    if location in old and location in new:
        if old[location] == new[location]:
            return None
        return f"~ {_label(location)}: {_types(old[location])} -> {_types(new[location])}"
    sign, types = ("+", new[location]) if location in new else ("-", old[location])
    is_key = len(location) > 2
    if is_key:
        return f"{sign} {_label(location)}: {_types(types)}"
    return f"{sign} {_label(location)}"


def _label(location: Location) -> str:
    if len(location) == 1:
        return location[0]
    keys = "".join(key if key == _ITEM else f".{key}" for key in location[2:])
    return f"  {location[1]} {keys}".rstrip()


def _types(types: set[str]) -> str:
    return "|".join(sorted(types))


def _record_type(value: Any) -> str:
    """Return a record's type with its subtype, as in `attachment/date`."""
    if not isinstance(value, dict) or "type" not in value:
        return "record"
    subtype = value.get("subtype") or value.get("attachment", {}).get("type")
    return f"{value['type']}/{subtype}" if subtype else str(value["type"])


def _walk(location: Location, value: Any) -> Iterator[tuple[Location, str]]:
    """Yield the location and JSON type of a value, and of everything within it."""
    yield location, _JSON_TYPES[type(value)]
    if isinstance(value, list):
        for item in value:
            yield from _walk((*location, _ITEM), item)
    elif isinstance(value, dict):
        for key, item in value.items():
            # Paths, ids and models' names are also used as keys; they are data, not shape.
            name = key if _FIELD_NAME.fullmatch(key) else _ANY_KEY
            yield from _walk((*location, name), item)
