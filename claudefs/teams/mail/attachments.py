"""Logs that go after a message's text: as a terminal would show them, and cut to fit."""

import codecs
import io
import os
import re
import sys
from bisect import bisect_left
from collections.abc import Callable
from contextlib import ExitStack
from typing import BinaryIO, NamedTuple

from claudefs.base.disk.files import STDIN, Stream, open_any
from claudefs.base.errors import UsageError
from claudefs.base.root import Root
from claudefs.base.text import CONTROL_SEQUENCE
from claudefs.model.teams import MAX_MESSAGE, Attachment

_CUT = "[This log was too long for a message, so its start is left out.]\n"
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)  # as Windows PowerShell's `>` writes
_MOVEMENT = r"\n|\r|\x08+|\x1b\[[0-9]{0,4}[ABEFGJK]"
_TITLE_OR_LINK = r"\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
_OTHER_CONTROL = r"\x1b[ -/]*[0-~]|[\x00-\x08\x0b-\x1f\x7f]"
_UNSEEN = re.compile(
    rf"(?=[\x00-\x1f\x7f])(?!{_MOVEMENT})(?:{CONTROL_SEQUENCE}|{_TITLE_OR_LINK}|{_OTHER_CONTROL})"
)


class Log(NamedTuple):
    name: str
    text: str
    is_cut: bool


def read_log(root: Root, source: Attachment) -> Log:
    """Read a file, a stream or standard input to its end, in bounded memory."""
    name, screen = "log", _Screen()
    try:
        with ExitStack() as opened:
            stream: BinaryIO
            if source == STDIN:
                name, stream = "standard input", root.stdin or sys.stdin.buffer
            elif isinstance(source, str | os.PathLike):
                name = os.fspath(source)
                stream = opened.enter_context(open_any(os.path.expanduser(name)))
            else:
                stream = source
            start = stream.read(2)
            encoding = "utf-16" if start in _UTF16_MARKS else "utf-8-sig"
            data = io.BufferedReader(Stream(stream, start))
            text = io.TextIOWrapper(data, encoding, "replace", "")
            while block := text.read(MAX_MESSAGE) + text.readline(MAX_MESSAGE):
                screen.write(block)
    except OSError as error:
        raise UsageError(f"{name}: {error.strerror}") from None
    return Log(os.fsencode(name).decode(errors="replace"), screen.text(), screen.is_cut)


def with_logs(text: str, logs: list[Log], room: int, size_of: Callable[[str], int]) -> str:
    """Append logs to a text, within `room`. They share it equally, as far as they need it."""
    headings = [f"\n\n--- {log.name} ---\n" for log in logs]
    room -= size_of(text + "".join(headings))
    fitted: dict[int, str] = {}
    for number, log in sorted(enumerate(logs), key=lambda each: size_of(each[1].text)):
        fitted[number] = _fit(log, room // (len(logs) - len(fitted)), size_of)
        room -= size_of(fitted[number])
    after = "".join(heading + fitted[number] for number, heading in enumerate(headings))
    return text + after if text else after.lstrip()


def _fit(log: Log, room: int, size_of: Callable[[str], int]) -> str:
    """The log, or as much of its end as there is room for."""
    text = log.text
    if not log.is_cut and size_of(text) <= room:
        return text or "[This log is empty.]"
    start = bisect_left(range(len(text)), True, key=lambda at: size_of(_CUT + text[at:]) <= room)
    next_line = text.find("\n", max(start - 1, 0), start + room // 100) + 1
    return _CUT + text[next_line or start :]


class _Screen:
    """The last lines of some output, without those that a progress display has overwritten."""

    def __init__(self) -> None:
        self.is_cut = False
        self._lines = [""]
        self._row = 0
        self._overwrites = False  # whether the cursor has gone back over the line's text

    def write(self, output: str) -> None:
        parts = re.split(f"({_MOVEMENT})", _UNSEEN.sub("", output))
        for text, movement in zip(parts[::2], [*parts[1::2], ""], strict=True):
            if text:
                self._lines[self._row] = text if self._overwrites else self._lines[self._row] + text
                self._overwrites = False
            if movement == "\n":
                self._go_to(self._row + 1)
            elif movement:
                self._move(movement)
        whole = "\n".join(self._lines)
        if len(whole) > 2 * MAX_MESSAGE:  # twice, since its end may yet be erased
            kept = whole[-2 * MAX_MESSAGE :].split("\n")
            self._row = max(self._row - len(self._lines) + len(kept), 0)
            self._lines, self.is_cut = kept, True

    def text(self) -> str:
        return "\n".join(self._lines).strip("\n")

    def _move(self, code: str) -> None:
        kind, number = code[-1], code[2:-1]
        if kind == "\b":
            self._lines[self._row] = self._lines[self._row][: -len(code)]
        elif kind == "\r" or (kind == "G" and number in ("", "0", "1")):
            self._overwrites = True
        elif kind in "AF":
            self._go_to(max(self._row - int(number or 1), 0))
        elif kind in "BE":
            self._go_to(min(self._row + int(number or 1), len(self._lines)))
        elif kind == "K" or (kind == "J" and number in ("", "0")):  # a cleared screen is kept
            if self._overwrites or number in ("1", "2"):
                self._lines[self._row] = ""
            if kind == "J":
                del self._lines[self._row + 1 :]

    def _go_to(self, row: int) -> None:
        self._row, self._overwrites = row, True
        if row == len(self._lines):
            self._lines.append("")
