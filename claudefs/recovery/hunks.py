"""Reading the lines that an edit replaced, where the whole file is unknown.

An edit's hunks show each leading tab as two spaces. The tabs are restored from its old and new
strings, and from whatever the session read or wrote of the file before.
"""

from collections.abc import Iterable
from itertools import takewhile
from typing import NamedTuple

from claudefs.recovery.content import LOST, Content
from claudefs.transcript.edits import as_in_patches, split_lines, with_lf
from claudefs.transcript.file_access import FileAccess, marked_lines

UNKNOWN_TABS = "its edits were recorded with spaces for tabs, and nothing shows which it had"
UNKNOWN_PLACE = "no record shows where in the file its edits were made"
_MOST_LINES = 1 << 22  # a hunk that begins further in is damaged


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
        marked = [marked_lines(hunk) for hunk in hunks]
        self._learn([change.original])
        if change.by_shell:
            olds = [[line for mark, line in hunk if mark != "+"] for hunk in marked]
            news = [[line for mark, line in hunk if mark != "-"] for hunk in marked]
        else:
            olds = self._side(marked, "-", [each.old for each in change.replacements])
            written: list[str | None] = [each.new for each in change.replacements]
            news = self._side(marked, "+", written or [change.text])
        starts = (max(hunk.old_start - 1, 0) for hunk in hunks)
        return list(map(Replaced, starts, olds, news))

    def _refuse(self, reason: str) -> None:
        self.obstacle = LOST if self.obstacle == LOST else reason

    def _learn(self, texts: Iterable[str | None]) -> None:
        for text in filter(None, texts):
            for line in with_lf(text).split("\n"):
                if line.startswith(("\t", "  ")):
                    self._lines[as_in_patches(line)] = line
                    indent = _indent_of(line)
                    self._indents.setdefault(as_in_patches(indent), set()).add(indent)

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
                if string not in text and as_in_patches(string) in as_in_patches(text):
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
