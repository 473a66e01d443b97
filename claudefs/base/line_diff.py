"""Comparing and merging lists of lines.

This is the patience method, which matches the lines that occur once on each side and then looks
between them. Its time grows with the number of lines, where difflib's grows with their square.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from claudefs.base.text import lines_of

_DEEPEST = 8


class Change(NamedTuple):
    """A replacement of the old lines from `start` to `end` by `lines`."""

    start: int
    end: int
    lines: list[str]


def changes_between(old: list[str], new: list[str]) -> list[Change]:
    """The replacements that turn the old lines into the new ones, in order."""
    matches = [(-1, -1), *_matches(old, new, _DEEPEST), (len(old), len(new))]
    return [
        Change(old_from + 1, old_to, new[new_from + 1 : new_to])
        for (old_from, new_from), (old_to, new_to) in pairwise(matches)
        if old_to - old_from > 1 or new_to - new_from > 1
    ]


def hunks_of(
    old: list[str], changes: list[Change], context: int
) -> Iterator[tuple[int, list[str]]]:
    """Group changes as a unified diff does: the index of a first line, and the marked lines."""
    groups: list[list[Change]] = []
    for change in changes:
        if not groups or change.start - groups[-1][-1].end > 2 * context:
            groups.append([])
        groups[-1].append(change)
    for group in groups:
        place = first = max(group[0].start - context, 0)
        marked = []
        for start, end, lines in group:
            for mark, part in ((" ", old[place:start]), ("-", old[start:end]), ("+", lines)):
                marked += [mark + line for line in part]
            place = end
        yield first, marked + [f" {line}" for line in old[place : place + context]]


def merged(base: list[str], one: list[str], other: list[str]) -> list[str] | None:
    """Merge two versions of a common base. Return None if their changes overlap."""
    result: list[str] = []
    last = Change(-1, 0, [])
    for change in sorted(changes_between(base, one) + changes_between(base, other)):
        if change == last:
            continue
        if change.start < last.end or change[:2] == last[:2]:
            return None
        result += base[last.end : change.start] + change.lines
        last = change
    return result + base[last.end :]


def _matches(old: list[str], new: list[str], depth: int) -> Iterator[tuple[int, int]]:
    """Yield the old and the new index of each unchanged line."""
    head = _alike_at_start(old, new)
    tail = _alike_at_start(old[head:][::-1], new[head:][::-1])
    old_end, new_end = len(old) - tail, len(new) - tail
    yield from zip(range(head), range(head), strict=True)
    if depth and (anchors := _anchors(old[head:old_end], new[head:new_end])):
        old_from = new_from = head
        for old_to, new_to in [*((head + a, head + b) for a, b in anchors), (old_end, new_end)]:
            if old_from < old_to and new_from < new_to:
                between = _matches(old[old_from:old_to], new[new_from:new_to], depth - 1)
                yield from ((old_from + a, new_from + b) for a, b in between)
            if old_to < old_end:
                yield old_to, new_to
            old_from, new_from = old_to + 1, new_to + 1
    yield from zip(range(old_end, len(old)), range(new_end, len(new)), strict=True)


def _alike_at_start(old: list[str], new: list[str]) -> int:
    most = min(len(old), len(new))
    return next((place for place in range(most) if old[place] != new[place]), most)


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """Pair the rarest lines that both sides have, and keep the most pairs that do not cross."""
    old_counts, new_counts = Counter(old), Counter(new)
    counts = {line: old_counts[line] + new_counts[line] for line in old_counts & new_counts}
    rarest = min(counts.values(), default=0)
    places: dict[str, list[int]] = {line: [] for line in counts if counts[line] == rarest}
    for place in reversed(range(len(new))):
        places.get(new[place], []).append(place)
    pairs = [(place, places[line].pop()) for place, line in enumerate(old) if places.get(line)]
    ends: list[tuple[int, int]] = []  # the last pair of the best run of each length
    earlier = {}
    for pair in pairs:
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        ends[length : length + 1] = [pair]
        if length:
            earlier[pair] = ends[length - 1]
    run = ends[-1:]
    while run and run[-1] in earlier:
        run.append(earlier[run[-1]])
    return run[::-1]


def diff_of(changes: Iterable[tuple[str, str]], context: int) -> list[str]:
    """The diffs of several old and new texts, with `@@` between the parts that lie apart."""
    lines = []
    for change in changes:
        old, new = map(lines_of, change)
        # Texts that differ only in their last newline, or in what was redacted, are shown whole.
        found = changes_between(old, new) or [Change(0, len(old), new)]
        for _, hunk in hunks_of(old, found, context):
            lines += ["@@", *hunk] if hunk else []
    return lines[1:]


def count_changes(diff: Iterable[str]) -> tuple[int, int]:
    """How many lines a diff adds, and how many it removes."""
    marks = [line[0] for line in diff]
    return marks.count("+"), marks.count("-")
