"""How many lines a change to a file adds and removes."""

from collections.abc import Iterable
from difflib import SequenceMatcher

from claudefs.text import lines_of
from claudefs.transcript.touches import Touch

_MOST_LINES_COMPARED = 2000  # the comparison is quadratic at worst


def lines_changed(touch: Touch) -> tuple[int, int]:
    """The lines that a touch adds and removes: by the client's patch, or else by its texts."""
    if touch.hunks:
        marks = [line[0] for hunk in touch.hunks for line in hunk.lines]
        return marks.count("+"), marks.count("-")
    if touch.text is not None:
        return lines_replaced([(touch.original or "", touch.text)])
    return lines_replaced((each.old, each.new) for each in touch.replacements)


def lines_replaced(changes: Iterable[tuple[str, str]]) -> tuple[int, int]:
    """The lines that are added and removed where each old text gives way to a new one."""
    added = removed = 0
    for change in changes:
        old, new = map(lines_of, change)
        kept = _lines_in_common(old, new)
        added, removed = added + len(new) - kept, removed + len(old) - kept
    return added, removed


def _lines_in_common(old: list[str], new: list[str]) -> int:
    start = _alike_at_start(old, new)
    end = _alike_at_start(old[start:][::-1], new[start:][::-1])
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if set(old).isdisjoint(new) or len(old) + len(new) > _MOST_LINES_COMPARED:
        return start + end
    between = SequenceMatcher(None, old, new).get_matching_blocks()
    return start + end + sum(block.size for block in between)


def _alike_at_start(old: list[str], new: list[str]) -> int:
    most = min(len(old), len(new))
    return next((place for place in range(most) if old[place] != new[place]), most)
