"""Cutting names and paths to a width, so that different ones still look different."""

import os
from collections import defaultdict
from collections.abc import Iterable

from claudefs.base.screen_text import fit, width

_SEPARATORS = "/\\"
_ROOM_FOR_A_FOLDER = 10


def shortened(names: Iterable[str], room: int, *, keep_end: bool) -> dict[str, str]:
    """Cut each name. Those that the room cannot tell apart get a number, as in `…/api~2`."""
    cuts = _cuts(names, room, keep_end)
    taken = set(cuts.values())
    for alike in _alike(cuts):
        number = 0
        for name in alike:
            while cuts[name] in taken:
                number += 1
                mark = f"~{number}"
                cuts[name] = _cut(name, max(room - len(mark), 1), keep_end) + mark
            taken.add(cuts[name])
    return cuts


def room_to_differ(names: Iterable[str], least: int, most: int, *, keep_end: bool) -> int:
    """Find the width from which the names need no numbers, or else return `most`."""
    different = set(names)
    rooms = range(least, most)
    return next((room for room in rooms if not _alike(_cuts(different, room, keep_end))), most)


def _cuts(names: Iterable[str], room: int, keep_end: bool) -> dict[str, str]:
    cuts = {name: _cut(name, room, keep_end) for name in names}
    for alike in _alike(cuts):
        cut_around = _cut_around_folder if keep_end else _cut_around_difference
        cuts.update({name: cut_around(name, alike, room) for name in alike if width(name) > room})
    return cuts


def _alike(cuts: dict[str, str]) -> list[list[str]]:
    """Group the names that were cut to the same text."""
    groups = defaultdict(list)
    for name, cut in cuts.items():
        groups[cut].append(name)
    return [sorted(group) for group in groups.values() if len(group) > 1]


def _cut(name: str, room: int, keep_end: bool) -> str:
    """Cut a name's end, or a path's start, where possible between two of its folders."""
    cut = fit(name, room, keep_end=keep_end)
    if keep_end and cut != name:
        start = _first_separator(cut)
        if start < len(cut) // 2:
            return "…" + cut[start:]
    return cut


def _cut_around_difference(name: str, alike: list[str], room: int) -> str:
    """Keep a name's start, and go on where it first differs from the others."""
    shared = len(_shared_start(alike))
    start = fit(name, max(room // 2, 1))
    left = max(room - width(start), 1)
    if width(name[shared:]) < left:
        return start + fit(name, left + 1, keep_end=True).removeprefix("…")
    return start + fit(name[shared:], left)


def _cut_around_folder(path: str, alike: list[str], room: int) -> str:
    """Keep a path's last part, and before it the folder in which it differs from the others."""
    shared = _shared_start([each[::-1] for each in alike])[::-1]
    end_of_folder = len(path) - len(shared)
    if _first_separator(shared) < min(len(shared), room // 4):
        end_of_folder += _first_separator(shared)
    last_part = path[-_first_separator(path[::-1]) - 1 :]
    end = fit("…" + last_part, max(room - _ROOM_FOR_A_FOLDER, room // 2, 1), keep_end=True)
    return _cut(path[:end_of_folder], max(room - width(end), 1), keep_end=True) + end


def _shared_start(texts: list[str]) -> str:
    return os.path.commonprefix(texts)  # noqa: RUF071 (it is meant to compare characters)


def _first_separator(text: str) -> int:
    """Return the place of the first slash or backslash, or the text's length if it has none."""
    return next((place for place, each in enumerate(text) if each in _SEPARATORS), len(text))
