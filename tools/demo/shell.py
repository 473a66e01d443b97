"""Run the tour's commands as a shell would, each on a terminal, and pass on what they print."""

import os
import pty
import select
import shlex
import signal
import subprocess
import sys
import termios
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import groupby
from pathlib import Path

_ROWS = 50
_STEP_SECONDS = 0.02
_PATIENCE_SECONDS = 30
_OWN_SCREEN, _SCREEN_RESTORED = b"\x1b[?1049h", b"\x1b[?1049l"
_SHOW_CURSOR = b"\x1b[?25h"


class DemoError(Exception):
    """A command failed, or did not do what the tour goes on from."""


def paint(text: str, style: str) -> str:
    """Apply a style, which is given as the numbers of its escape sequence."""
    return f"\x1b[{style}m{text}\x1b[0m"


class Job:
    """A command or a pipeline, and what it has printed."""

    def __init__(self, line: str, folder: Path, environment: dict[str, str]) -> None:
        self.line = line
        self.output = b""
        self.has_ended = False
        self._passed_on = 0
        self._processes: list[subprocess.Popen[bytes]] = []
        self._folder, self._environment = folder, environment
        self._reader, self._terminal = pty.openpty()
        termios.tcsetwinsize(self._terminal, (_ROWS, int(environment["COLUMNS"])))

    def start(self) -> None:
        words = shlex.split(self.line.removesuffix(" &"))
        commands = [list(part) for is_bar, part in groupby(words, "|".__eq__) if not is_bar]
        pipe = None
        for command in commands:
            program, *arguments = command
            start = [sys.executable, "-m", program] if program == "claudefs" else [program]
            process = subprocess.Popen(
                [*start, *arguments],
                stdin=pipe or self._terminal,
                stdout=self._terminal if command is commands[-1] else subprocess.PIPE,
                stderr=self._terminal,
                cwd=self._folder,
                env=self._environment,
            )
            self._processes.append(process)
            if pipe:
                pipe.close()
            pipe = process.stdout
        os.close(self._terminal)

    def fileno(self) -> int:
        return self._reader

    def read(self) -> str:
        """Return the whole lines that are new. Of a live board, that is the view that it leaves."""
        chunk = b""
        with suppress(OSError):  # Linux raises EIO at the end of the output.
            chunk = os.read(self._reader, 65536)
        self.output += chunk
        self.has_ended = not chunk
        before, _, board = self.output.partition(_OWN_SCREEN)
        lasting = before + board.partition(_SCREEN_RESTORED)[2]
        start, self._passed_on = self._passed_on, lasting.rfind(b"\n") + 1
        lines = lasting[start : self._passed_on].replace(_SHOW_CURSOR, b"")
        return lines.decode().replace("\r\n", "\n")

    def send(self, number: signal.Signals) -> None:
        for process in self._processes:
            process.send_signal(number)

    def statuses(self) -> list[int]:
        """Wait for its processes to end."""
        return [process.wait() for process in self._processes]


class Shell:
    """Runs commands in a project, whose parent is their home. It calls `on_step` as it waits."""

    def __init__(
        self,
        project: Path,
        show: Callable[[str], object],
        on_step: Callable[[], None],
        columns: int,
    ) -> None:
        self._folder, self._show, self._on_step = project, show, on_step
        self._jobs: list[Job] = []
        self._environment = {
            **{name: os.environ[name] for name in ("PATH", "TZ") if name in os.environ},
            "HOME": str(project.parent),
            "TERM": "xterm-256color",
            "COLUMNS": str(columns),
            "PYTHONUTF8": "1",
            "PAGER": "",
        }

    def close(self) -> None:
        for job in self._jobs:
            job.send(signal.SIGKILL)
        for job in self._jobs:
            job.statuses()
            os.close(job.fileno())

    def start(self, line: str) -> Job:
        """Show a command line, and start it."""
        self._show(f"{paint('$', '32')} {paint(line, '1')}\n")
        self._jobs.append(job := Job(line, self._folder, self._environment))
        job.start()
        return job

    def finish(self, job: Job) -> None:
        self.wait_until(lambda: job.has_ended, f"`{job.line}` did not end")
        if any(job.statuses()):
            raise DemoError(f"`{job.line}` failed")

    def interrupt(self, job: Job) -> None:
        job.send(signal.SIGINT)
        self.wait_until(lambda: job.has_ended, f"`{job.line}` did not stop")

    def wait_for(self, job: Job, words: str) -> None:
        """Go on until a job has printed these words."""
        complaint = f"`{job.line}` did not print {words!r}"
        self.wait_until(lambda: words.encode() in job.output or job.has_ended, complaint)
        if words.encode() not in job.output:
            raise DemoError(complaint)

    def pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self.wait_until(lambda: time.monotonic() >= end, "the pause did not end")

    def wait_until(self, condition: Callable[[], bool], complaint: str) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                raise DemoError(complaint)
            self._on_step()
            running = [job for job in self._jobs if not job.has_ended]
            for job in select.select(running, [], [], _STEP_SECONDS)[0]:
                self._show(job.read())
