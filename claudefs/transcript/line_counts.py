"""How many lines a change to a file adds and removes."""

from collections.abc import Iterable

from claudefs.line_diff import changes_between
from claudefs.text import lines_of
from claudefs.transcript.touches import Touch


def lines_changed(touch: Touch) -> tuple[int, int]:
    """The lines that a touch adds and removes: by the client's patch, or else by its texts."""
    if marks := [line[0] for hunk in touch.hunks for line in hunk.lines]:
        return marks.count("+"), marks.count("-")
    if touch.text is not None:
        return lines_replaced([(touch.original or "", touch.text)])
    return lines_replaced((each.old, each.new) for each in touch.replacements)


def lines_replaced(changes: Iterable[tuple[str, str]]) -> tuple[int, int]:
    """The lines that are added and removed where each old text gives way to a new one."""
    found = [each for old, new in changes for each in changes_between(lines_of(old), lines_of(new))]
    return sum(len(each.lines) for each in found), sum(each.end - each.start for each in found)
