"""Edits as unified diffs."""

from claudefs.codec import Json
from claudefs.export.cleaning import Cleaner
from claudefs.output.diffs import compared
from claudefs.transcript import tools

_CONTEXT = 3


def diff_lines(inputs: Json, result: Json, clean: Cleaner) -> list[str]:
    """The patch that was applied, which has line numbers; else the change that was asked for."""
    lines = []
    if hunks := tools.applied_hunks(tools.sole_outcome(result)):
        for hunk in hunks:
            lines += [hunk.heading, *_cleaned(hunk.lines, clean)]
        return lines
    for old, new in tools.requested_changes(inputs):
        lines += ["@@", *compared(clean.text(old), clean.text(new), _CONTEXT)]
    return lines[1:]


def _cleaned(lines: list[str], clean: Cleaner) -> list[str]:
    return clean.hunk([line.removesuffix("\r") for line in lines if line[0] in " +-"])
