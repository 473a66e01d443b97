"""Standard output and standard error: colour, encoding, the pager and progress."""

import codecs
import errno
import io
import os
import select
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, TYPE_CHECKING, TextIO

from claudefs.output import style
from claudefs.output.text import safe

if TYPE_CHECKING:
    from subprocess import Popen

_PROGRESS_AFTER_SECONDS = 0.5
_STAND_INS = dict(zip("…─│├└▸·×█░→←✗", ".-|+`>-x#.><x", strict=True))


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    lost = error.object[error.start : error.end]
    return "".join(_STAND_INS.get(character, "?") for character in lost), error.end


codecs.register_error("claudefs", _stand_in)


class Console:
    """Pipes always get UTF-8; a terminal its own encoding, with stand-ins for what that lacks."""

    def __init__(
        self,
        stdout: TextIO,
        stderr: TextIO,
        environ: Mapping[str, str],
        *,
        color: str = "auto",
        pager: bool = True,
        quiet: bool = False,
    ) -> None:
        self._stdout, self._stderr, self._environ = stdout, stderr, environ
        self.terminal = self._stdout.isatty()
        self.color = self._wants_color(color, self._stdout)
        self.paint = style.paint if self.color else style.plain
        self._paint_error = style.paint if self._wants_color(color, self._stderr) else style.plain
        self.has_unicode = self._stdout.encoding.lower().startswith("utf")
        self.width = self._columns()
        self._quiet, self._may_page = quiet, pager and self.terminal
        self._sink: IO[bytes] = self._stdout.buffer
        self._pager: Popen[bytes] | None = None
        self._held: list[str] = []
        self._began, self._drawn_at = time.monotonic(), 0.0
        if self.color and sys.platform == "win32":
            os.system("")  # makes an old console obey escape sequences

    def write(self, text: str) -> None:
        if self.terminal:
            self.write_bytes(text.encode(self._stdout.encoding, "claudefs"))
        else:
            self.write_bytes(text.encode("utf-8", "surrogateescape"))

    def write_bytes(self, data: bytes) -> None:
        if self._drawn_at:
            self.progress(1)
        if self._may_page:
            self._start_pager()
        self._sink.write(data)
        if self.terminal:
            self._sink.flush()

    def never_page(self) -> None:
        self._may_page = False

    def idle(self) -> None:
        """Flush, and raise BrokenPipeError if the reader has left: silence would never tell."""
        self._sink.flush()
        if sys.platform != "win32" and not self.terminal:
            poller = select.poll()
            with suppress(io.UnsupportedOperation):  # a stream in memory has no reader to lose
                poller.register(self._sink, 0)
            if any(flags & (select.POLLERR | select.POLLHUP) for _, flags in poller.poll(0)):
                raise BrokenPipeError(errno.EPIPE, "the reader has left")

    def notice(self, text: str) -> None:
        if not self._quiet:
            self._remark(self._paint_error(f"claudefs: {safe(text)}", "dim"))

    def hint(self, text: str) -> None:
        """A notice that only a person at a terminal needs."""
        if self.terminal:
            self.notice(text)

    def warn(self, text: str) -> None:
        if not self._quiet:
            self._remark(f"claudefs: {self._paint_error('warning:', 'yellow')} {safe(text)}")

    def error(self, text: str) -> None:
        self._remark(f"claudefs: {self._paint_error('error:', 'bold red')} {safe(text)}")

    def progress(self, share: float) -> None:
        now = time.monotonic()
        if share >= 1 and self._drawn_at:
            self._drawn_at = 0
            self._to_stderr("\r\x1b[K")
        elif share < 1 and now > max(self._began + _PROGRESS_AFTER_SECONDS, self._drawn_at + 0.1):
            shown = self._stderr.isatty() and self._environ.get("TERM") != "dumb"
            if shown and not self._quiet and not self._pager:
                self._drawn_at, filled = now, int(share * 20)
                self._to_stderr(
                    f"\rreading transcripts {'█' * filled}{'░' * (20 - filled)} {share:4.0%}"
                )

    def close(self) -> None:
        self.progress(1)
        pager, self._pager = self._pager, None
        if pager is None:
            self._sink.flush()
            return
        with suppress(OSError):
            self._sink.close()
        self._sink = self._stdout.buffer
        while pager.returncode is None:
            with suppress(
                KeyboardInterrupt
            ):  # the pager has the keyboard, and its own idea of Ctrl-C
                pager.wait()
        self._to_stderr("".join(self._held))

    def _remark(self, line: str) -> None:
        if self._pager:  # it would be drawn over
            self._held.append(line + "\n")
            return
        self.progress(1)
        with suppress(OSError):
            self._sink.flush()
        self._to_stderr(line + "\n")

    def _start_pager(self) -> None:
        import shutil
        import subprocess

        self._may_page = False
        command = self._environ.get("CLAUDEFS_PAGER", self._environ.get("PAGER", "less")).strip()
        program = command.partition(" ")[0]
        is_missing = not set(program) & set("\"'=$~") and not shutil.which(program)
        if command in ("", "cat") or is_missing or self._environ.get("TERM") == "dumb":
            return
        environment = {"LESS": "FRX", "LV": "-c", **self._environ}
        self._pager = subprocess.Popen(command, shell=True, stdin=subprocess.PIPE, env=environment)
        assert self._pager.stdin
        self._sink = self._pager.stdin

    def _to_stderr(self, text: str) -> None:
        with suppress(OSError):
            self._stderr.buffer.write(text.encode(self._stderr.encoding, "claudefs"))
            self._stderr.buffer.flush()

    def _wants_color(self, when: str, stream: TextIO) -> bool:
        if when != "auto":
            return when == "always"
        is_unwanted = self._environ.get("NO_COLOR") or self._environ.get("TERM") == "dumb"
        return stream.isatty() and not is_unwanted

    def _columns(self) -> int:
        with suppress(ValueError, KeyError):
            return max(int(self._environ["COLUMNS"]), 20)
        with suppress(OSError, ValueError):
            return max(os.get_terminal_size(self._stdout.fileno()).columns or 80, 20)
        return 80
