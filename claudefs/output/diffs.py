"""The lines that an edit removes and adds."""

from collections.abc import Iterable
from difflib import unified_diff
from itertools import islice

from claudefs.text import lines_of

_MOST_LINES_COMPARED = 2000  # the comparison is quadratic at worst


def compared(changes: Iterable[tuple[str, str]], context: int) -> list[str]:
    """The diffs of several old and new texts, with `@@` between them."""
    lines = []
    for old, new in changes:
        if changed := _compared(old, new, context):
            lines += ["@@", *changed]
    return lines[1:]


def _compared(old: str, new: str, context: int) -> list[str]:
    """Lines that open with a space, `-` or `+`, and `@@` between parts that lie apart."""
    before, after = lines_of(old), lines_of(new)
    if before == after or len(before) + len(after) > _MOST_LINES_COMPARED:
        return [f"-{line}" for line in before] + [f"+{line}" for line in after]
    # The file names go, and the line numbers too: they count from the start of the excerpt.
    lines = islice(unified_diff(before, after, n=context), 3, None)
    return ["@@" if line[0] == "@" else line for line in lines]


def tally(lines: list[str]) -> tuple[str, str]:
    """How many lines a diff adds and removes, each with its sign."""
    marks = [line[0] for line in lines]
    return f"+{marks.count('+')}", f"−{marks.count('-')}"
