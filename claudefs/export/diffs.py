"""Edits as unified diffs."""

from claudefs.codec import Json
from claudefs.export.cleaning import Cleaner
from claudefs.output.diffs import compared
from claudefs.transcript import tool_results, tools
from claudefs.transcript.records import Record

_CONTEXT = 3


def diff_lines(inputs: Json, result: Record, clean: Cleaner) -> list[str]:
    """The patch that was applied, which has line numbers; else the change that was asked for."""
    if hunks := tool_results.applied_hunks(tool_results.sole_outcome(result)):
        return [line for hunk in hunks for line in (hunk.heading, *_cleaned(hunk.lines, clean))]
    changes = tools.requested_changes(inputs)
    return compared(((clean.text(old), clean.text(new)) for old, new in changes), _CONTEXT)


def _cleaned(lines: list[str], clean: Cleaner) -> list[str]:
    return clean.hunk([line.removesuffix("\r") for line in lines if line[0] in " +-"])
