"""Edits as unified diffs.

Text is redacted without its `+` and `-` marks, which would disguise a secret of several lines.
"""

from difflib import unified_diff
from itertools import islice

from claudefs.codec import Json
from claudefs.export.cleaning import Cleaner
from claudefs.transcript import tools

_MOST_LINES_COMPARED = 2000  # the comparison is quadratic at worst
_CONTEXT = 3


def diff_lines(inputs: Json, result: Json, clean: Cleaner) -> list[str]:
    """The patch that was applied, which has line numbers; else the change that was asked for."""
    lines = []
    if hunks := tools.applied_hunks(result):
        for hunk in hunks:
            lines += [hunk.heading, *_cleaned(hunk.lines, clean)]
        return lines
    for old, new in tools.requested_changes(inputs):
        lines += ["@@", *_compared(clean.text(old), clean.text(new))]
    return lines[1:]


def tally(lines: list[str]) -> str:
    """How many lines a diff adds and removes."""
    marks = [line[0] for line in lines]
    return f"+{marks.count('+')} −{marks.count('-')}"


def _cleaned(lines: list[str], clean: Cleaner) -> list[str]:
    """The lines of a hunk, redacted. Where that joins lines, the diff is made anew."""
    lines = [line.removesuffix("\r") for line in lines if line[0] in " +-"]
    texts = clean.text("\n".join(line[1:] for line in lines)).split("\n")
    if len(texts) == len(lines):
        return [line[0] + text for line, text in zip(lines, texts, strict=True)]
    old, new = ("\n".join(line[1:] for line in lines if line[0] != other) for other in "+-")
    return _compared(clean.text(old), clean.text(new))


def _compared(old: str, new: str) -> list[str]:
    before, after = (text.removesuffix("\n").split("\n") if text else [] for text in (old, new))
    if before == after or len(before) + len(after) > _MOST_LINES_COMPARED:
        return [f"-{line}" for line in before] + [f"+{line}" for line in after]
    # The file names go, and the line numbers too: they count from the start of the excerpt.
    lines = islice(unified_diff(before, after, n=_CONTEXT), 3, None)
    return ["@@" if line[0] == "@" else line for line in lines]
