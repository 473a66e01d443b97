"""Redoing and undoing a recorded edit.

An edit is recorded twice, and neither form is enough alone: its old and new strings miss that the
client may curl quotes, and its hunks show each leading tab as two spaces. So each is checked
against the other.
"""

import re
from io import StringIO
from itertools import zip_longest
from typing import NamedTuple

from claudefs.transcript.file_access import FileAccess, Replacement, marked_lines
from claudefs.transcript.tools import Hunk

_LEADING_TABS = re.compile(r"^\t+", re.MULTILINE)
_OPPOSITE_MARKS = {"+": "-", "-": "+"}


class Edited(NamedTuple):
    """The text that an edit gives, and whether no other text is possible."""

    text: str
    is_certain: bool


def redo(text: str, edit: FileAccess) -> Edited | None:
    """Apply an edit to the text before it. Return None if it was not made to this text."""
    if edit.text is not None:
        return Edited(edit.text, is_certain=True)
    return _applied(text, edit.replacements, edit.hunks, edit.by_shell)


def undo(text: str, change: FileAccess) -> Edited | None:
    """Rebuild the text before a change from the text after it. Return None if that cannot be."""
    if not change.hunks:
        return None
    replacements = [Replacement(new, old, every) for old, new, every in change.replacements]
    hunks = [
        Hunk(new, old, [_OPPOSITE_MARKS.get(line[0], line[0]) + line[1:] for line in lines])
        for old, new, lines in change.hunks
    ]
    return _applied(text, replacements[::-1], hunks, change.by_shell)


def fits(text: str, change: FileAccess) -> bool:
    """Whether the file can have held this text just before the change."""
    if change.creates or change.original is not None:
        return text == (change.original or "")
    if change.kind == "edit":
        return redo(text, change) is not None
    undone = undo(with_lf(change.text or ""), change)
    return undone is None or _are_alike_in_patches(undone.text, text)


def as_in_patches(text: str) -> str:
    return _LEADING_TABS.sub(lambda tabs: "  " * len(tabs[0]), text) if "\t" in text else text


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n") if "\r" in text else text


def split_lines(text: str) -> list[str]:
    """Split text after each LF, and nowhere else."""
    return StringIO(text, newline="\n").readlines()


def _applied(
    text: str, replacements: list[Replacement], hunks: list[Hunk], by_shell: bool
) -> Edited | None:
    replaced = _replaced(text, replacements)
    if not hunks:
        return None if replaced is None else Edited(replaced, is_certain=True)
    patched = _patched(text, hunks)
    if patched is None:
        return None
    if by_shell:
        return Edited(patched, is_certain=True)
    if replaced is not None and _are_alike_in_patches(replaced, patched):
        return Edited(replaced, is_certain=True)
    may_hide_tabs = any(line.startswith("+  ") for hunk in hunks for line in hunk.lines)
    has_tabs = "\t" in text or any("\t" in each.new for each in replacements)
    return Edited(patched, is_certain=not may_hide_tabs or (bool(replacements) and not has_tabs))


def _are_alike_in_patches(one: str, other: str) -> bool:
    """Whether two texts differ in leading tabs at most."""
    if one == other:
        return True
    pairs = zip_longest(split_lines(one), split_lines(other), fillvalue="")
    return all(a == b or as_in_patches(a) == as_in_patches(b) for a, b in pairs)


def _replaced(text: str, replacements: list[Replacement]) -> str | None:
    if not replacements:
        return None
    for old, new, everywhere in replacements:
        count = text.count(old)
        if count == 0 or (count > 1 and not (everywhere and old)):
            return None
        takes_newline = not new and not old.endswith("\n") and f"{old}\n" in text
        text = text.replace(f"{old}\n" if takes_newline else old, new)
    return text


def _patched(text: str, hunks: list[Hunk]) -> str | None:
    """Apply hunks at the very lines that they name. The lines that stay keep their tabs."""
    lines = split_lines(text)
    result: list[str] = []
    place = 0
    for hunk in hunks:
        start = max(hunk.old_start - 1, 0)
        if not place <= start <= len(lines):
            return None
        result += lines[place:start]
        place = start
        for mark, stored in marked_lines(hunk):
            line = with_lf(stored)
            if mark == "+":
                result.append(line)
                continue
            if place == len(lines) or as_in_patches(with_lf(lines[place])) != as_in_patches(line):
                return None
            if mark != "-":
                result.append(lines[place])
            place += 1
    return "".join(result + lines[place:])
