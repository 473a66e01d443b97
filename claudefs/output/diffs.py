"""The lines that an edit removes and adds."""

from collections.abc import Iterable

from claudefs.line_diff import Change, changes_between, hunks_of
from claudefs.text import lines_of


def compared(changes: Iterable[tuple[str, str]], context: int) -> list[str]:
    """The diffs of several old and new texts, with `@@` between the parts that lie apart."""
    lines = []
    for change in changes:
        old, new = map(lines_of, change)
        # Texts that differ only in their last newline, or in what was redacted, are shown whole.
        found = changes_between(old, new) or [Change(0, len(old), new)]
        for _, hunk in hunks_of(old, found, context):
            lines += ["@@", *hunk] if hunk else []
    return lines[1:]


def tally(lines: list[str]) -> tuple[str, str]:
    """How many lines a diff adds and removes, each with its sign."""
    marks = [line[0] for line in lines]
    return f"+{marks.count('+')}", f"−{marks.count('-')}"
