"""The shapes in a config directory, and how two sets of them differ."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from tools.client.recording.files import Files, json_values, kind_of

Place = tuple[str, ...]  # a kind of file, then a type of record, then keys
Shapes = dict[Place, set[str]]  # the JSON types seen at each place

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
    shapes: Shapes = defaultdict(set)
    for path, text in files.items():
        if kind := kind_of(path):
            shapes[(kind,)] = set()
            for value in json_values(path, text):
                for place, json_type in _walk((kind, _record_type(value)), value):
                    shapes[place].add(json_type)
    return dict(shapes)


def differences(old: Shapes, new: Shapes) -> Iterator[str]:
    """One line for each place that came (+), went (-) or changed type (~), under its file kind.

    What lies inside something that came or went is not listed again.
    """
    heading = None
    for place in sorted(old.keys() | new.keys()):
        if change := _change(place, old, new):
            if len(place) > 1 and heading != place[0]:
                heading = place[0]
                yield f"  {heading}"
            yield change


def _change(place: Place, old: Shapes, new: Shapes) -> str | None:
    if len(place) > 1 and not (place[:-1] in old and place[:-1] in new):
        return None
    if place in old and place in new:
        change = f"{_types(old[place])} -> {_types(new[place])}"
        return None if old[place] == new[place] else f"~ {_label(place)}: {change}"
    sign, types = ("+", new[place]) if place in new else ("-", old[place])
    return f"{sign} {_label(place)}" + (f": {_types(types)}" if len(place) > 2 else "")


def _label(place: Place) -> str:
    if len(place) == 1:
        return place[0]
    keys = "".join(key if key == _ITEM else f".{key}" for key in place[2:])
    return f"  {place[1]} {keys}".rstrip()


def _types(types: set[str]) -> str:
    return "|".join(sorted(types))


def _record_type(value: Any) -> str:
    if not isinstance(value, dict) or "type" not in value:
        return "record"
    subtype = value.get("subtype") or value.get("attachment", {}).get("type")
    return f"{value['type']}/{subtype}" if subtype else str(value["type"])


def _walk(place: Place, value: Any) -> Iterator[tuple[Place, str]]:
    yield place, _JSON_TYPES[type(value)]
    if isinstance(value, list):
        for item in value:
            yield from _walk((*place, _ITEM), item)
    elif isinstance(value, dict):
        for key, item in value.items():
            # Paths, ids and models' names are also used as keys; they are data, not shape.
            yield from _walk((*place, key if _FIELD_NAME.fullmatch(key) else _ANY_KEY), item)
