"""Running claudefs as its users do: in a pipe, on a terminal, and in the background."""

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
from pathlib import Path

import pytest

REPO = Path(__file__).parent.parent
FIXTURES = REPO / "fixtures"
SHARED = REPO.parent / "shared"
CLAUDEFS = [sys.executable, "-m", "claudefs"]
PATIENCE = 30
TRUTH = json.loads((FIXTURES / "truth.json").read_bytes())
FIXTURE_ROOTS = sorted(path.parent for path in FIXTURES.glob("**/projects"))
CORPUS = sorted(path for path in SHARED.glob("corpus/*") if path.is_dir())


def skip(reason):
    """CI installs everything, so there a skip is a failure."""
    (pytest.fail if os.environ.get("CLAUDEFS_TESTS_NEVER_SKIP") else pytest.skip)(reason)


def need(program):
    return shutil.which(program) or skip(f"{program} is not installed")


def need_module(name):
    try:
        return __import__(name)
    except ImportError:
        return skip(f"the package {name} is not installed")


def need_corpus():
    return CORPUS or skip("../shared/corpus is absent")


def command(args, root=None):
    return [*CLAUDEFS, *(["--root", os.fspath(root)] if root else []), *map(str, args)]


def run(*args, root=None, status=0, input=None, env=None, **options):
    done = subprocess.run(
        command(args, root),
        input=input.encode() if isinstance(input, str) else input or b"",
        capture_output=True,
        timeout=PATIENCE * 2,
        env={**os.environ, **(env or {})},
        **options,
    )
    done.out, done.err = done.stdout.decode(errors="surrogateescape"), done.stderr.decode()
    assert "Traceback" not in done.err, done.err
    assert status is None or done.returncode == status, done.err
    return done


def get(*args, **options):
    return json.loads(run(*args, "--json", **options).stdout)


def pluck(key, records):
    return [record[key] for record in records]


def on_terminal(*args, root=None, columns=80, env=None):
    """What a terminal of that width is sent, on both streams."""
    if sys.platform == "win32":
        skip("there is no pseudo-terminal here")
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


def screen(*args, **options):
    return re.sub(r"\x1b\[[0-9;]*m", "", on_terminal(*args, **options))


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return value


class Background:
    """A command that goes on running, whose lines can be awaited."""

    def __init__(self, args, root):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.process = subprocess.Popen(command(args, root), stdin=subprocess.DEVNULL, **pipes)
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
