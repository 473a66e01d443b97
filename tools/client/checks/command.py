"""Run claudefs as a script would, and check its output and exit status."""

import json
import subprocess
import sys
import threading
from typing import IO

from tools.client.mock_api import Json
from tools.client.sandbox import REPO, Sandbox
from tools.client.waiting import eventually

TIMEOUT_SECONDS = 15


class Failure(Exception):
    """claudefs did not do what a check expects."""


def expect(condition: object, message: str) -> None:
    """Fail the check with `message` unless the condition holds."""
    if not condition:
        raise Failure(message)


class Command:
    """A running claudefs, whose output is collected as it comes."""

    def __init__(self, sandbox: Sandbox, *args: str) -> None:
        self._name = " ".join(args)
        self._stdout: list[str] = []
        self._stderr: list[str] = []
        self._process = subprocess.Popen(
            [sys.executable, "-m", "claudefs", *args],
            cwd=REPO,
            env={"HOME": str(sandbox.home), "CLAUDE_CONFIG_DIR": str(sandbox.config)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        self._readers = [
            threading.Thread(target=_collect, args=(self._process.stdout, self._stdout)),
            threading.Thread(target=_collect, args=(self._process.stderr, self._stderr)),
        ]
        for reader in self._readers:
            reader.start()

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    @property
    def lines(self) -> list[str]:
        return [line.rstrip("\n") for line in self._stdout]

    @property
    def records(self) -> list[Json]:
        """The records that it has printed so far, if it was started with --ndjson."""
        return [json.loads(line) for line in self._stdout]

    def await_record(self) -> None:
        """Wait until it has printed something."""
        has_printed = eventually(lambda: self._stdout, TIMEOUT_SECONDS)
        expect(has_printed, f"`{self._name}` printed nothing: {self._error_text()}")

    def await_notice(self, text: str) -> None:
        """Wait until it says this on standard error."""
        has_said = eventually(lambda: text in self._error_text(), TIMEOUT_SECONDS)
        expect(has_said, f"`{self._name}` never said {text!r}: {self._error_text()}")

    def finish(self, status: int = 0) -> str:
        """Wait for it to end with this status, and return its standard output."""
        has_ended = eventually(lambda: not self.is_running, TIMEOUT_SECONDS)
        expect(has_ended, f"`{self._name}` did not end")
        self.stop()
        actual = self._process.returncode
        expect(
            actual == status, f"`{self._name}` exited {actual}, not {status}: {self._error_text()}"
        )
        return "".join(self._stdout)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        for reader in self._readers:
            reader.join()

    def _error_text(self) -> str:
        return "".join(self._stderr).strip()


def _collect(pipe: IO[str], lines: list[str]) -> None:
    """Append each line as it comes, so that another thread can read the lines so far."""
    with pipe:
        for line in pipe:
            lines.append(line)
