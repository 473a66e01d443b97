"""Edits as unified diffs.

Text is redacted without its `+` and `-` marks, which would disguise a secret of several lines.
"""

from claudefs.codec import Json
from claudefs.export.cleaning import Cleaner
from claudefs.output.diffs import compared
from claudefs.transcript import tools

_CONTEXT = 3


def diff_lines(inputs: Json, result: Json, clean: Cleaner) -> list[str]:
    """The patch that was applied, which has line numbers; else the change that was asked for."""
    lines = []
    if hunks := tools.applied_hunks(result):
        for hunk in hunks:
            lines += [hunk.heading, *_cleaned(hunk.lines, clean)]
        return lines
    for old, new in tools.requested_changes(inputs):
        lines += ["@@", *compared(clean.text(old), clean.text(new), _CONTEXT)]
    return lines[1:]


def _cleaned(lines: list[str], clean: Cleaner) -> list[str]:
    """The lines of a hunk, redacted. Where that joins lines, the diff is made anew."""
    lines = [line.removesuffix("\r") for line in lines if line[0] in " +-"]
    texts = clean.text("\n".join(line[1:] for line in lines)).split("\n")
    if len(texts) == len(lines):
        return [line[0] + text for line, text in zip(lines, texts, strict=True)]
    old, new = ("\n".join(line[1:] for line in lines if line[0] != other) for other in "+-")
    return compared(clean.text(old), clean.text(new), _CONTEXT)
