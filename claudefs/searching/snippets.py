"""Snippets: a few words around the matches, from as few passages as show them all."""

import re
from itertools import accumulate

from claudefs.searching.words import Marked

SEPARATOR = " · "
_LENGTH = 240
_MOST_PARTS = 3
_STEM = 5  # letters by which two matches are taken for one word
_MOST_MATCHES = 200  # of a passage, to choose among


def snippet_of(passages: list[Marked]) -> str:
    """A snippet from these passages, which come the best first."""
    shown: set[str] = set()
    parts: list[tuple[str, int, int]] = []
    for marked in passages:
        text, matches = "".join(marked), _matches(marked)
        while len(parts) < _MOST_PARTS and (new := [m for m in matches if m[0] not in shown]):
            near = max((_near(new, first) for first in range(len(new))), key=len)
            shown.update(near)
            parts.append((text, min(near.values())[0], max(near.values())[1]))
    spare = _LENGTH - sum(end - start for _, start, end in parts)
    return SEPARATOR.join(_around(*part, max(spare // len(parts), 20)) for part in parts)


def _matches(marked: Marked) -> list[tuple[str, int, int]]:
    """Each match as its word, its start and its end."""
    ends = list(accumulate(map(len, marked[: _MOST_MATCHES * 2])))
    return [(marked[n][:_STEM].lower(), ends[n - 1], ends[n]) for n in range(1, len(ends), 2)]


def _near(matches: list[tuple[str, int, int]], first: int) -> dict[str, tuple[int, int]]:
    """Where each word first stands, in a stretch that begins with one of the matches."""
    limit = matches[first][1] + _LENGTH // _MOST_PARTS
    places: dict[str, tuple[int, int]] = {}
    for word, start, end in matches[first:]:
        if start > limit:
            break
        places.setdefault(word, (start, end))
    return places


def _around(text: str, start: int, end: int, room: int) -> str:
    """A part of a text on one line, with about `room` characters of whole words around it."""
    first = max(start - max(room // 3, room - (len(text) - end)), 0)
    last = end + room - (start - first)
    before, after = text[first:start], text[end:last]
    if first > 0:
        before = "…" + re.sub(r"^\S*\s+", "", before)
    if last < len(text):
        after = re.sub(r"\s+\S*$", "", after) + "…"
    return " ".join(f"{before}{text[start:end]}{after}".split())
