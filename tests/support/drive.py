"""Running claudefs as its users do: in a pipe, on a terminal, and in the background."""

import io
import json
import os
import queue
import re
import shutil
import struct
import subprocess
import sys
import threading
import time
from contextlib import chdir
from datetime import datetime
from pathlib import Path

import pytest

from claudefs.cli import Surroundings
from claudefs.cli.main import main
from support.forked import Forked
from support.posix_only import IS_WINDOWS, need_posix

REPO = Path(__file__).parents[2]
FIXTURES = REPO / "fixtures"
SHARED = REPO.parent / "shared"
CLAUDEFS = [sys.executable, "-m", "claudefs"]
PATIENCE = 30
TRUTH = json.loads((FIXTURES / "truth.json").read_bytes())
FIXTURE_ROOTS = sorted(path.parent for path in FIXTURES.glob("**/projects"))
FIXTURE_TRANSCRIPTS = sorted(
    [*FIXTURES.glob("[12s]*/projects/*/*.jsonl"), *FIXTURES.glob("damaged/*")]
)
CORPUS = sorted(path for path in SHARED.glob("corpus/*") if path.is_dir())


def skip(reason):
    """CI installs everything for Linux, so there a skip is a failure."""
    is_failure = os.environ.get("CLAUDEFS_TESTS_NEVER_SKIP") and not IS_WINDOWS
    (pytest.fail if is_failure else pytest.skip)(reason)


def need(program):
    return shutil.which(program) or skip(f"{program} is not installed")


def need_module(name):
    try:
        return __import__(name)
    except ImportError:
        return skip(f"the package {name} is not installed")


def need_corpus():
    return CORPUS or skip("../shared/corpus is absent")


# The published corpus repeats a test on more input, so it is left to `make test-sweep`.
on_fixtures_and_corpus = pytest.mark.parametrize(
    "roots",
    [lambda: FIXTURE_ROOTS, pytest.param(need_corpus, marks=pytest.mark.sweep)],
    ids=["fixtures", "corpus"],
)


def share_of(examples):
    """How many examples a property test gets: all in `make test-sweep`, and else a tenth."""
    return examples if os.environ.get("CLAUDEFS_TESTS_THOROUGH") else max(examples // 10, 8)


def arguments(args, root):
    return [*(["--root", os.fspath(root)] if root else []), *map(str, args)]


def command(args, root=None):
    return [*CLAUDEFS, *arguments(args, root)]


class Done:
    """What a command left behind: its exit status, and both streams as bytes and as text."""

    def __init__(self, returncode, stdout, stderr):
        self.returncode, self.stdout, self.stderr = returncode, stdout, stderr
        self.out, self.err = stdout.decode(errors="surrogateescape"), stderr.decode()

    def expecting(self, status):
        assert "Traceback" not in self.err, self.err
        assert status is None or self.returncode == status, self.err
        return self


class Stream(io.TextIOWrapper):
    """A standard stream in memory, which can pass for a terminal."""

    def __init__(self, data=b"", is_terminal=False):
        super().__init__(io.BytesIO(data), encoding="utf-8", newline="\n", write_through=True)
        self._is_terminal = is_terminal

    def isatty(self):
        return self._is_terminal


def as_bytes(text):
    return text.encode() if isinstance(text, str) else text or b""


def run(*args, root=None, status=0, input=None, env=None, cwd=".", now=None, terminal=False):
    """Run a command in this process. `now` is a timestamp at which its clock stands still."""
    stdout = Stream(is_terminal=terminal)
    stderr = stdout if terminal else Stream()
    clock = time.time if now is None else datetime.fromisoformat(now).timestamp
    environ = {**os.environ, **(env or {})}
    surroundings = Surroundings(Stream(as_bytes(input)), stdout, stderr, environ, clock)
    with chdir(cwd):
        returncode = main(arguments(args, root), surroundings)
    return Done(returncode, stdout.buffer.getvalue(), stderr.buffer.getvalue()).expecting(status)


def spawn(*args, root=None, status=0, input=None, env=None, **options):
    """Run a command as a process of its own, for what depends on limits, locale or imports."""
    done = subprocess.run(
        command(args, root),
        input=as_bytes(input),
        capture_output=True,
        timeout=PATIENCE * 2,
        env={**os.environ, **(env or {})},
        **options,
    )
    return Done(done.returncode, done.stdout, done.stderr).expecting(status)


def get(*args, **options):
    """The JSON that a command prints."""
    return json.loads(run(*args, "--json", **options).stdout)


def pluck(key, records):
    return [record[key] for record in records]


def on_terminal(*args, root=None, columns=80, env=None):
    """What a real pseudo-terminal of that width is sent, on both streams."""
    need_posix("a pseudo-terminal")
    import fcntl
    import pty
    import termios

    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, columns, 0, 0))
    environment = {**os.environ, "TERM": "xterm", "PAGER": "cat", **(env or {})}
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(command(args, root), env=environment, **streams):
        os.close(theirs)
        shown = b""
        try:
            while chunk := os.read(ours, 65536):
                shown += chunk
        except OSError:
            pass
    os.close(ours)
    return shown.decode(errors="replace").replace("\r\n", "\n")


def screen(*args, columns=80, env=None, **options):
    """The text that a terminal of that width would show, without colour, made in this process."""
    env = {"TERM": "xterm", "PAGER": "cat", "COLUMNS": str(columns), **(env or {})}
    return without_colour(run(*args, env=env, terminal=True, status=None, **options).out)


def without_colour(text):
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return value


class Background:
    """A command that goes on running, whose lines can be awaited."""

    def __init__(self, args, root, monkeypatch):
        words = command(args, root)
        if sys.platform == "linux" and words[1] != "-c":  # such code may need a fresh Python
            self.process = Forked(words[1:], monkeypatch)
        else:
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            self.process = subprocess.Popen(words, stdin=subprocess.DEVNULL, **pipes)
        self._out, self._err = self._drain(self.process.stdout), self._drain(self.process.stderr)

    def _drain(self, pipe):
        found = queue.Queue()

        def read():
            with pipe:
                for line in pipe:
                    found.put(line.decode())
            found.put(None)

        threading.Thread(target=read, daemon=True).start()
        return found

    def next(self):
        line = self._out.get(timeout=PATIENCE)
        assert line is not None, "".join(iter(self._err.get, None))
        return json.loads(line)

    def take(self, count):
        return [self.next() for _ in range(count)]

    def says(self, words):
        while words not in (line := self._err.get(timeout=PATIENCE) or ""):
            assert line, f"it ended without saying {words!r}"
        return self

    def finish(self, signal=None):
        """Its exit status, and the records that were not taken."""
        if signal:
            self.process.send_signal(signal)
        status = self.process.wait(PATIENCE)
        assert "Traceback" not in "".join(iter(self._err.get, None))
        return status, [json.loads(line) for line in iter(self._out.get, None)]


# A line for each command that prints records from the fixtures, and the name of their schema.
PRINTS = {
    "sessions list --all": "session", "sessions show 5161": "session-details",
    "sessions tree b467": "tree-node", "projects list": "project", "tail latest": "event",
    "cat --all --kind all": "event", "grep cart": "event", "grep -c cart": "match-count",
    "files list --all": "changed-file", "files log cart.py": "file-version",
    "files show cart.py": "file-content", "files diff 52bb": "file-diff",
    "search cart": "search-result",
    "grep -l cart": "match-count", "usage --by week,agent": "usage", "archive kept": "archived",
    "usage list --by turn,branch": "usage", "usage tools --by name": "tool-usage",
    "teams list": "team", "teams show ide": "team-details", "tasks list --history": "task",
    "tasks show ide 2": "task", "tasks add ide x": "task", "tasks update ide 1 -d x": "task",
    "tasks graph": "task", "inbox list --history": "message", "inbox send @ide hi": "receipt",
    "todos --history": "todo", "plans list": "plan", "plans show": "plan-text",
    "ps --all": "process", "wait session 5161": "process", "wait tasks ide 1": "task",
    "wait message --since 2026-01-01": "message", "encode-path": "encoding", "doctor": "finding",
    "projects move /home/dev/shop /home/dev/store": "move-step",
    "sessions rename 5161 Cart": "renamed", "sessions rm 5161 --dry-run": "removed",
}  # fmt: skip
