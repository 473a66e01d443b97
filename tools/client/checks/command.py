"""claudefs as a script sees it: a process, its records and its exit status."""

import json
import subprocess
import sys
import threading
from typing import IO

from tools.client.mock_api import Json
from tools.client.sandbox import REPO, Sandbox
from tools.client.waiting import eventually

PATIENCE_SECONDS = 15


class Failure(Exception):
    """claudefs did not do what a check expects."""


def expect(condition: object, complaint: str) -> None:
    if not condition:
        raise Failure(complaint)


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
        pipes = (self._process.stdout, self._stdout), (self._process.stderr, self._stderr)
        self._readers = [threading.Thread(target=_collect, args=pipe) for pipe in pipes]
        for reader in self._readers:
            reader.start()

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    @property
    def records(self) -> list[Json]:
        """What it has printed so far, with --ndjson."""
        return [json.loads(line) for line in self._stdout]

    def await_ready(self) -> None:
        is_ready = eventually(lambda: "ready" in "".join(self._stderr), PATIENCE_SECONDS)
        expect(is_ready, f"`{self._name}` never got ready: {''.join(self._stderr).strip()}")

    def finish(self, status: int = 0) -> str:
        """Wait for it to end with this status, and return its standard output."""
        has_ended = eventually(lambda: not self.is_running, PATIENCE_SECONDS)
        expect(has_ended, f"`{self._name}` did not end")
        self.stop()
        actual, said = self._process.returncode, "".join(self._stderr).strip()
        expect(actual == status, f"`{self._name}` exited {actual}, not {status}: {said}")
        return "".join(self._stdout)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        for reader in self._readers:
            reader.join()


def _collect(pipe: IO[str], lines: list[str]) -> None:
    with pipe:
        for line in pipe:
            lines.append(line)
