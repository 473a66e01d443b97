"""Standard output and standard error: colour, encoding, the pager and progress."""

import errno
import io
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import IO, TYPE_CHECKING, NamedTuple, TextIO

from claudefs.base import system
from claudefs.base.errors import Terminated
from claudefs.base.screen_text import fit, safe, safe_line

if TYPE_CHECKING:
    from subprocess import Popen

_PROGRESS_AFTER_SECONDS = 0.5
_PROGRESS_EVERY_SECONDS = 0.1
_BAR_WIDTH = 20
_NARROWEST = 20
_USUAL_WIDTH, _USUAL_HEIGHT = 80, 24
_WIDEST = 10_000
# The colours are the terminal's own sixteen, so that its theme decides how they look.
_STYLE_CODES = {
    "bold": "1", "dim": "2", "italic": "3", "red": "31", "green": "32", "yellow": "33",
    "blue": "34", "magenta": "35", "cyan": "36",
    # Teammates' colours, as the client names them.
    "purple": "35", "pink": "95", "orange": "91",
}  # fmt: skip
# What a terminal gets whose encoding lacks the characters that we draw with.
_STAND_INS = {
    "…": ".", "─": "-", "│": "|", "├": "+", "└": "`", "▸": ">", "·": "-", "×": "x",
    "█": "#", "░": ".", "→": ">", "←": "<", "✗": "x", "−": "-", "•": "*", "▌": "|",
}  # fmt: skip


def _painted(text: str, style: str) -> str:
    """Colour text in a style such as "bold red". Unknown names are ignored."""
    codes = ";".join(_STYLE_CODES[name] for name in style.split() if name in _STYLE_CODES)
    return f"\x1b[{codes}m{text}\x1b[0m" if codes and text else text


def _unpainted(text: str, style: str) -> str:
    return text


def _encoded(text: str, encoding: str) -> bytes:
    """Encode text, with a stand-in or a question mark for each character that cannot be."""
    try:
        return text.encode(encoding)
    except UnicodeEncodeError:
        lacking = {ord(c): to for c, to in _STAND_INS.items() if not c.encode(encoding, "ignore")}
        return text.translate(lacking).encode(encoding, "replace")


def _wait_for(pager: "Popen[bytes]", pipe: IO[bytes]) -> None:
    while pager.returncode is None:
        try:
            with suppress(OSError):
                pipe.close()
            pager.wait()
        except Terminated:
            raise
        except KeyboardInterrupt:  # Ctrl-C is for the pager to handle
            continue


class Captured(NamedTuple):
    """The texts that were meant for standard output, and the lines for standard error."""

    output: list[str]
    remarks: list[str]


class Console:
    """Writes results and remarks to the standard streams.

    A pipe always gets UTF-8. A terminal gets its own encoding, and a pager unless `pager` is off.
    `terminal` says that a person reads the output: on a real terminal, or with `pretty` anywhere.
    """

    def __init__(
        self,
        stdout: TextIO,
        stderr: TextIO,
        environ: Mapping[str, str],
        *,
        color: str = "auto",
        pretty: bool = False,
        pager: bool = True,
        quiet: bool = False,
    ) -> None:
        self._stdout, self._stderr, self._environ = stdout, stderr, environ
        self._is_tty, self._is_dumb = stdout.isatty(), environ.get("TERM") == "dumb"
        self.terminal = self._is_tty or pretty
        self.can_redraw = self._is_tty and not self._is_dumb
        self.color = self._wants_color(color, self._stdout)
        self.paint = _painted if self.color else _unpainted
        self._paint_error = _painted if self._wants_color(color, self._stderr) else _unpainted
        self.has_unicode = not self._is_tty or self._stdout.encoding.lower().startswith("utf")
        self.width = self._columns()
        self._quiet = quiet
        self._may_page = pager and self._is_tty
        self._sink: IO[bytes] = self._stdout.buffer
        self._pager: Popen[bytes] | None = None
        self._held_remarks: list[str] = []
        self._captured: Captured | None = None
        self._next_bar_at = time.monotonic() + _PROGRESS_AFTER_SECONDS
        self._bar_is_shown = False
        self._status = ""
        if self._is_tty or self._stderr.isatty():
            system.enable_escape_sequences()

    @contextmanager
    def capturing(self) -> Iterator[Captured]:
        """Collect text and remarks instead of printing them."""
        self._captured = Captured([], [])
        try:
            yield self._captured
        finally:
            self._captured = None

    def write(self, text: str) -> None:
        if self._captured:
            self._captured.output.append(text)
        elif self._is_tty:
            self.write_bytes(_encoded(text, self._stdout.encoding))
        else:
            self.write_bytes(text.encode("utf-8", "surrogateescape"))

    def write_bytes(self, data: bytes) -> None:
        if self._bar_is_shown:
            self._erase_bar()
        if self._may_page:
            self._start_pager()
        self._sink.write(data)
        if self._is_tty:
            self._sink.flush()

    def screen_size(self) -> tuple[int, int]:
        """Return the terminal's columns and lines now. Exported variables miss a resizing."""
        for stream in (self._stdout, self._stderr):  # before `| less`, only the second is on it
            with suppress(OSError, ValueError):
                columns, lines = os.get_terminal_size(stream.fileno())
                return max(columns or _USUAL_WIDTH, _NARROWEST), lines or _USUAL_HEIGHT
        return _USUAL_WIDTH, _USUAL_HEIGHT

    def never_page(self) -> None:
        self._may_page = False

    def idle(self) -> None:
        """Flush, and raise BrokenPipeError if the reader has left, without waiting for a write."""
        self._sink.flush()
        with suppress(io.UnsupportedOperation):  # a stream in memory has no reader to lose
            if not self._is_tty and system.has_lost_reader(self._sink.fileno()):
                raise BrokenPipeError(errno.EPIPE, "the reader has left")

    def notice(self, text: str) -> None:
        if not self._quiet:
            self._remark(self._paint_error(f"claudefs: {safe(text)}", "dim"))

    def hint(self, text: str) -> None:
        """Give a notice that only a person at a terminal needs."""
        if self.terminal:
            self.notice(text)

    def warn(self, text: str) -> None:
        if not self._quiet:
            self._remark(f"claudefs: {self._paint_error('warning:', 'yellow')} {safe(text)}")

    def error(self, text: str) -> None:
        self._remark(f"claudefs: {self._paint_error('error:', 'bold red')} {safe(text)}")

    def progress(self, share: float) -> None:
        """Show on a terminal how much of a long scan is done. A share of 1 erases the bar."""
        if share >= 1:
            self._erase_bar()
        elif time.monotonic() > self._next_bar_at and self._may_show_bar():
            self._next_bar_at = time.monotonic() + _PROGRESS_EVERY_SECONDS
            self._bar_is_shown = True
            bar = ("█" * int(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, "░")
            self._to_stderr(f"\rreading transcripts {bar} {share:4.0%}")

    def status(self, text: str) -> None:
        """Say on a terminal what a wait still lacks, if that has changed.

        It takes a new line, since a wait often runs in the background or beside others.
        """
        if text != self._status and self._stderr.isatty():
            self._status = text
            self.notice(fit(safe_line(text), 2 * self.width - len("claudefs: ")))

    def flush(self) -> None:
        self._sink.flush()

    def close(self, *, at_once: bool = False) -> None:
        """Wait until the user leaves the pager, and print the remarks held back for it.

        With `at_once`, or on SIGTERM, the pager is ended instead.
        """
        self._erase_bar()
        pager, self._pager = self._pager, None
        if pager is None:
            return
        pipe, self._sink = self._sink, self._stdout.buffer
        try:
            if not at_once:
                _wait_for(pager, pipe)
        finally:
            if pager.returncode is None:
                assert isinstance(pipe, io.BufferedWriter)
                pipe.raw.close()  # without writing what is buffered
                pager.terminate()
        self._to_stderr("".join(self._held_remarks))

    def _may_show_bar(self) -> bool:
        may_be_paged = self.terminal and not self._is_tty
        if self._quiet or self._pager or may_be_paged:
            return False
        return self._stderr.isatty() and not self._is_dumb

    def _erase_bar(self) -> None:
        if self._bar_is_shown:
            self._bar_is_shown = False
            self._to_stderr("\r\x1b[K")

    def _remark(self, line: str) -> None:
        if self._captured or self._pager:  # the pager would draw over it
            (self._captured.remarks if self._captured else self._held_remarks).append(line + "\n")
            return
        self._erase_bar()
        with suppress(OSError):
            self._sink.flush()
        self._to_stderr(line + "\n")

    def _start_pager(self) -> None:
        self._may_page = False
        wanted = self._environ.get("CLAUDEFS_PAGER", self._environ.get("PAGER", "less")).strip()
        if wanted in ("", "cat") or self._is_dumb:
            return
        command = system.runnable(wanted, self._environ)
        if command is None:
            return
        import subprocess  # slow to import, and output to a pipe does not need it

        environment = {"LESS": "FRX", "LV": "-c", **self._environ}
        self._pager = subprocess.Popen(command, shell=True, stdin=subprocess.PIPE, env=environment)
        assert self._pager.stdin
        self._sink = system.pipe_writer(self._pager.stdin)

    def _to_stderr(self, text: str) -> None:
        encoding = self._stderr.encoding if self._stderr.isatty() else "utf-8"
        with suppress(OSError):
            self._stderr.buffer.write(_encoded(text, encoding))
            self._stderr.buffer.flush()

    def _wants_color(self, when: str, stream: TextIO) -> bool:
        if when != "auto":
            return when == "always"
        if self._environ.get("NO_COLOR"):
            return False
        # CI systems set FORCE_COLOR for every step, so it must leave a script's columns alone.
        if self.terminal and self._environ.get("FORCE_COLOR", "") not in ("", "0", "false"):
            return True
        return stream.isatty() and not self._is_dumb

    def _columns(self) -> int:
        with suppress(ValueError, KeyError):
            if (columns := int(self._environ["COLUMNS"])) > 0:  # 0 means that it is unknown
                return min(max(columns, _NARROWEST), _WIDEST)
        return self.screen_size()[0]
