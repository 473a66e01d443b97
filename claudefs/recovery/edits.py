"""Redoing and undoing a recorded edit, and reading the lines that it replaced.

An edit is recorded twice, and neither form is enough alone: its old and new strings miss that the
client may curl quotes, and its hunks show each leading tab as two spaces.

So each is checked against the other. Where the whole file is unknown, the tabs are restored from
the strings, and from whatever the session read or wrote of the file before.
"""

import re
from collections.abc import Iterable
from io import StringIO
from itertools import takewhile, zip_longest
from typing import NamedTuple

from claudefs.recovery.content import LOST, Content, with_lf
from claudefs.transcript.file_access import FileAccess, Replacement
from claudefs.transcript.tools import Hunk

_LEADING_TABS = re.compile(r"^\t+", re.MULTILINE)
_OPPOSITE_MARKS = {"+": "-", "-": "+"}
UNKNOWN_TABS = "its edits were recorded with spaces for tabs, and nothing shows which it had"
UNKNOWN_PLACE = "no record shows where in the file its edits were made"
_MOST_LINES = 1 << 22  # a hunk that begins further in is damaged


class Edited(NamedTuple):
    """The text that an edit gives, and whether no other text is possible."""

    text: str
    is_certain: bool


def redo(text: str, edit: FileAccess) -> Edited | None:
    """Apply an edit to the text before it. Return None if it was not made to this text."""
    if edit.text is not None:
        return Edited(edit.text, is_certain=True)
    return _applied(text, edit.replacements, edit.hunks)


def undo(text: str, change: FileAccess) -> Edited | None:
    """Rebuild the text before a change from the text after it. Return None if that cannot be."""
    if not change.hunks:
        return None
    replacements = [Replacement(new, old, every) for old, new, every in change.replacements]
    hunks = [
        Hunk(new, old, [_OPPOSITE_MARKS.get(line[0], line[0]) + line[1:] for line in lines])
        for old, new, lines in change.hunks
    ]
    return _applied(text, replacements[::-1], hunks)


def fits(text: str, change: FileAccess) -> bool:
    """Whether the file can have held this text just before the change."""
    if change.creates or change.original is not None:
        return text == (change.original or "")
    if change.kind == "edit":
        return redo(text, change) is not None
    undone = undo(with_lf(change.text or ""), change)
    return undone is None or _are_alike_in_patches(undone.text, text)


def _as_in_patches(text: str) -> str:
    return _LEADING_TABS.sub(lambda tabs: "  " * len(tabs[0]), text) if "\t" in text else text


def split_lines(text: str) -> list[str]:
    """Split text after each LF, and nowhere else."""
    return StringIO(text, newline="\n").readlines()


def _applied(text: str, replacements: list[Replacement], hunks: list[Hunk]) -> Edited | None:
    replaced = _replaced(text, replacements)
    if not hunks:
        return None if replaced is None else Edited(replaced, is_certain=True)
    patched = _patched(text, hunks)
    if patched is None:
        return None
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
    return all(a == b or _as_in_patches(a) == _as_in_patches(b) for a, b in pairs)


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
        for mark, line in _marked_lines(hunk):
            if mark == "+":
                result.append(line)
                continue
            if place == len(lines) or _as_in_patches(lines[place]) != _as_in_patches(line):
                return None
            if mark != "-":
                result.append(lines[place])
            place += 1
    return "".join(result + lines[place:])


def _marked_lines(hunk: Hunk) -> list[tuple[str, str]]:
    """Each line's mark (+, - or a space) and text, with any `No newline` note applied."""
    marked: list[tuple[str, str]] = []
    for line in hunk.lines:
        if line[0] != "\\":
            marked.append((line[0], f"{line[1:]}\n"))
        elif marked:
            mark, text = marked.pop()
            marked.append((mark, text.removesuffix("\n")))
    return marked


class Replaced(NamedTuple):
    """Lines that an edit found at index `start`, and those that it left there."""

    start: int
    old: list[str]
    new: list[str]


class HunkReader:
    """Restores the tabs in one file's hunks, in order. It sets `obstacle` if it cannot."""

    def __init__(self, accesses: list[FileAccess], backups: list[Content]) -> None:
        self.obstacle: str | None = None
        self._accesses = iter(accesses)
        self._backups = iter(backups)
        self._newline = backups[0].form.newline if backups else "\n"
        self._lines: dict[str, str] = {}  # the true lines, by how a hunk shows them
        self._indents: dict[str, set[str]] = {}  # the true indentations, likewise

    def read(self, change: FileAccess) -> list[Replaced]:
        """Return the blocks of lines that a change replaced, from the file's end to its start."""
        self._learn(backup.text for backup in self._backups)
        for access in takewhile(lambda access: access is not change, self._accesses):
            self._learn([access.original, access.text, *(each.new for each in access.replacements)])
        hunks = [hunk for hunk in change.hunks if hunk.old_start < _MOST_LINES][::-1]
        if not hunks:
            self._refuse(UNKNOWN_PLACE if change.replacements else LOST)
            strings = ((old, new) for old, new, _ in change.replacements)
            return [Replaced(0, *map(_whole_lines, pair)) for pair in strings]
        marked = [_marked_lines(hunk) for hunk in hunks]
        self._learn([change.original])
        olds = self._side(marked, "-", [each.old for each in change.replacements])
        news = self._side(marked, "+", [each.new for each in change.replacements] or [change.text])
        starts = (max(hunk.old_start - 1, 0) for hunk in hunks)
        return list(map(Replaced, starts, olds, news))

    def _refuse(self, reason: str) -> None:
        self.obstacle = LOST if self.obstacle == LOST else reason

    def _learn(self, texts: Iterable[str | None]) -> None:
        for text in filter(None, texts):
            for line in with_lf(text).split("\n"):
                if line.startswith(("\t", "  ")):
                    self._lines[_as_in_patches(line)] = line
                    indent = _indent_of(line)
                    self._indents.setdefault(_as_in_patches(indent), set()).add(indent)

    def _side(
        self, hunks: list[list[tuple[str, str]]], mark: str, strings: list[str | None]
    ) -> list[list[str]]:
        """Each hunk's old (-) or new (+) lines, with their tabs taken from the edit's `strings`."""
        self._learn(strings)
        sides = []
        for hunk in hunks:
            # git cannot check the lines that it puts back, and a write has no string for them.
            lines = [
                self._restored(line, may_infer=bool(strings) or own == " ")
                for own, line in hunk
                if own in (" ", mark)
            ]
            text = "".join(lines)
            for string in filter(None, strings):
                if string not in text and _as_in_patches(string) in _as_in_patches(text):
                    self._refuse(UNKNOWN_TABS)
            sides.append([line.replace("\n", self._newline) for line in lines])
        return sides

    def _restored(self, shown: str, *, may_infer: bool) -> str:
        line = shown.removesuffix("\n")
        if not line.startswith("  "):
            return shown
        if line in self._lines:
            return self._lines[line] + shown[len(line) :]
        indent = _indent_of(line)
        possible = self._indents.get(indent) or {
            indent.replace("  ", "\t") if each[0] == "\t" else indent
            for known in self._indents.values()
            for each in known
        }
        if len(possible) == 1 and may_infer:
            return min(possible) + shown[len(indent) :]
        self._refuse(UNKNOWN_TABS)
        return shown


def _indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _whole_lines(text: str) -> list[str]:
    return split_lines(text if text.endswith("\n") or not text else f"{text}\n")
