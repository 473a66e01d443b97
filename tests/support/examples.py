"""Running the manual's examples, as a reader would at a terminal.

An example is a `console` block of `$ claudefs ...` commands with their output, or a `pycon` block
of Python. It runs on a fresh copy of the sample root that the page linked to last, and sees what
earlier examples wrote there.

A command may be piped into other programs. One that keeps running, such as `watch &`, stays in
the background while the rest of its block runs. It must print something after each command, and
is ended once the screen has as many lines as the block.
"""

import doctest
import json
import os
import re
import shlex
import shutil
import subprocess
import time
from datetime import datetime
from unittest import mock

from claudefs.cli import Surroundings
from claudefs.cli.main import main
from claudefs.cli.output.console import Console
from support.drive import FIXTURES, PATIENCE, Stream, need, without_colour

NOW = datetime.fromisoformat("2026-12-25T12:00:00Z").timestamp()
TERMINAL = {"TERM": "xterm", "COLUMNS": "92", "PAGER": ""}
SAMPLES_HOME = "/home/dev"

_PROCESS_KEYS = {"procStart", "pidDomain", "startedAt", "messagingSocketPath"}
_SAMPLE_OR_EXAMPLE = re.compile(
    r"\]\((?:\.\./)?fixtures/(?P<sample>[^)]+)/\)"
    r"|^```(?P<language>console|pycon)\n(?P<block>.*?)^```$",
    re.DOTALL | re.MULTILINE,
)


def with_real_output(page, home):
    """Return the page with what its commands print. Wrong Python output fails at once."""

    def renew(found):
        if found["sample"]:
            _install(found["sample"], home)
        elif found["language"] == "pycon":
            _check_python(found["block"])
        else:
            shown = Shell(found["block"]).play().replace(str(home), SAMPLES_HOME)
            return f"```console\n{shown}```"
        return found[0]

    (home / "fixtures").symlink_to(FIXTURES)  # a reader runs the examples in a checkout
    return _SAMPLE_OR_EXAMPLE.sub(renew, page)


def _install(sample, home):
    """Make a copy of the sample the default root."""
    root = home / ".claude"
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(FIXTURES / sample, root, copy_function=shutil.copyfile)
    for pattern in ("plans/*", "tasks/*/*", "todos/*"):  # only these are dated by their files
        for path in root.glob(pattern):
            os.utime(path, (NOW - 3600, NOW - 3600))
    # What a stored pid means depends on the machine. So this process stands in for each client
    # that ran when the sample was made, and nothing is known of the process of a team's lead.
    for path in root.glob("sessions/*.json"):
        _rewrite(path, without=_PROCESS_KEYS, pid=os.getpid())
    for path in root.glob("teams/*/config.json"):
        _rewrite(path, without={"leadProcess"})


def _rewrite(path, without, **changes):
    kept = {
        key: value for key, value in json.loads(path.read_bytes()).items() if key not in without
    }
    path.write_text(json.dumps(kept | changes), encoding="utf-8")


def _check_python(block):
    report = []
    example = doctest.DocTestParser().get_doctest(block, {}, "example", None, None)
    doctest.DocTestRunner(verbose=False).run(example, out=report.append)
    assert not report, "".join(report)


class Shell:
    """Types the commands of one block into a terminal in memory."""

    def __init__(self, block):
        self._commands = re.findall(r"^\$ (.*)", block, re.MULTILINE)
        self._screen = Stream(is_terminal=True)
        self._lines = block.count("\n")
        self._typed_up_to = 0  # what follows on the screen comes from the background
        self._deadline = time.monotonic() + PATIENCE

    def play(self):
        """Return the screen, without colour, once all commands have run."""
        with mock.patch.object(Console, "idle", lambda console: self._go_on(console)):
            while self._commands:
                self._type(self._commands.pop(0))
        lines = without_colour(self._screen.buffer.getvalue().decode()).splitlines()
        return "".join(f"{line.rstrip()}\n" for line in lines)

    def _type(self, line):
        self._screen.write(f"$ {line}\n")
        ours, _, others = line.removesuffix(" &").partition(" | ")
        program, *arguments = shlex.split(ours, comments=True)
        assert program == "claudefs", f"only claudefs can open a command: {line}"
        stdout = Stream() if others else self._screen
        environ = {**os.environ, **TERMINAL}
        status = main(arguments, Surroundings(Stream(), stdout, self._screen, environ, lambda: NOW))
        assert status == 0, self._screen.buffer.getvalue().decode()
        if others:
            need(others.split()[0])
            given = stdout.buffer.getvalue()
            printed = subprocess.check_output([need("sh"), "-c", others], input=given)
            self._screen.buffer.write(printed)

    def _go_on(self, console):
        """Type the next command, or end the one in the background, once that has had its say."""
        console.flush()
        shown = self._screen.buffer.getvalue()
        has_answered = len(shown) > self._typed_up_to
        is_late = time.monotonic() > self._deadline
        if self._commands and (has_answered or is_late):
            self._type(self._commands.pop(0))
            self._typed_up_to = self._screen.buffer.tell()
        elif is_late or (has_answered and shown.count(b"\n") >= self._lines):
            raise BrokenPipeError  # which ends any command quietly
