"""Run the interactive client on a pseudo-terminal, and type into it."""

import fcntl
import json
import os
import pty
import re
import struct
import subprocess
import termios
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from tools.client.mock_api import MockApi, Script
from tools.client.sandbox import Sandbox, SetupError
from tools.client.waiting import eventually

_API_KEY = "sk-ant-made-up-key-for-a-local-mock"
_TIMEOUT_SECONDS = 40
_QUIET_SECONDS = 0.7
_ROWS, _COLUMNS = 40, 120
_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-9;?<>]*[A-Za-z]")


class Client:
    """A running client. It starts with any `prompt`, whose script must already be in the mock."""

    def __init__(
        self,
        sandbox: Sandbox,
        api: MockApi,
        prompt: str | None,
        *,
        options: Sequence[str] = (),
        permission_mode: str = "default",
        teammate_mode: str = "in-process",
        allowed_tools: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
    ) -> None:
        self._api = api
        self._version = sandbox.version
        self._output = bytearray()
        self._last_activity = time.monotonic()
        _skip_first_run_questions(sandbox)
        command = sandbox.client_command()
        if allowed_tools:
            command += ["--allowedTools", *allowed_tools]
        command += ["--teammate-mode", teammate_mode, "--permission-mode", permission_mode]
        command += [*options, prompt] if prompt else options
        self._keyboard, terminal = pty.openpty()
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", _ROWS, _COLUMNS, 0, 0))
        self._process = subprocess.Popen(
            command,
            env={**_environment(sandbox, api), **(env or {})},
            stdin=terminal,
            stdout=terminal,
            stderr=terminal,
        )
        os.close(terminal)
        threading.Thread(target=self._read_output, daemon=True).start()

    @property
    def pid(self) -> int:
        return self._process.pid  # each wrapper of the jail execs the next

    @property
    def shown(self) -> str:
        """All that it has printed, without escape sequences and with single spaces."""
        return " ".join(_ESCAPE_SEQUENCE.sub(" ", self._output.decode(errors="replace")).split())

    def press(self, keys: str) -> None:
        os.write(self._keyboard, keys.encode())
        self._last_activity = time.monotonic()

    def redraw(self) -> None:
        """Have it print the whole screen. Otherwise it prints only the cells that changed."""
        self.press("\x0c")  # Ctrl+L
        self.await_quiet_screen()

    def enter(self, line: str = "") -> None:
        """Type a line, and press Enter."""
        self.press(line)
        self.await_quiet_screen()  # an Enter that comes with the text counts as part of a paste
        self.press("\r")

    def ask(self, prompt: str, script: Script) -> None:
        """Type a prompt, and wait until the model has answered it with the whole script."""
        self._api.scripts[prompt] = script
        self.enter(prompt)
        self.await_answer(prompt)

    def await_answer(self, trigger: str) -> None:
        """Wait until the mock has served the whole script of `trigger`."""
        self.await_that(f"answer to {trigger!r}", lambda: trigger in self._api.finished)
        self.await_quiet_screen()

    def await_that(self, what: str, condition: Callable[[], object]) -> None:
        """Wait for a condition, or raise a SetupError that quotes the client's last output."""
        eventually(lambda: condition() or self._has_exited(), _TIMEOUT_SECONDS)
        if not condition():
            raise SetupError(f"no {what}; client {self._version} showed: {self.shown[-900:]}")

    def await_quiet_screen(self) -> None:
        """Wait for a pause in the output. A spinner may prevent one, so this never fails."""
        eventually(lambda: time.monotonic() > self._last_activity + _QUIET_SECONDS, seconds=3)

    def exit(self) -> None:
        """Leave with /exit, and wait until the process has ended."""
        self.enter("/exit")
        if not eventually(self._has_exited, seconds=3):
            self.enter()  # it asks first while a teammate is running
        self.await_that("exit", self._has_exited)

    def _has_exited(self) -> bool:
        return self._process.poll() is not None

    def _read_output(self) -> None:
        with suppress(OSError):  # EIO, once the client is gone
            while chunk := os.read(self._keyboard, 65536):
                self._output.extend(chunk)
                self._last_activity = time.monotonic()


def _skip_first_run_questions(sandbox: Sandbox) -> None:
    """Store the answers to the questions about onboarding, the API key and trust."""
    answers = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [_API_KEY[-20:]], "rejected": []},
        "projects": {str(sandbox.project): {"hasTrustDialogAccepted": True}},
    }
    (sandbox.config / ".claude.json").write_text(json.dumps(answers))


def _environment(sandbox: Sandbox, api: MockApi) -> dict[str, str]:
    """Return the client's whole environment, which points it at the sandbox and the mock."""
    sockets = sandbox.home / "run"  # in the home, where claudefs can reach them
    sockets.mkdir(mode=0o700, exist_ok=True)
    return {
        "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
        "HOME": str(sandbox.home),
        "TMPDIR": "/tmp",
        "XDG_RUNTIME_DIR": str(sockets),
        "LANG": "C.UTF-8",  # tmux needs it
        "TERM": "xterm-256color",
        "CLAUDE_CONFIG_DIR": str(sandbox.config),
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{api.server_port}",
        "ANTHROPIC_API_KEY": _API_KEY,
        "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1",
        "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1",  # newer models get no task tools without it
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "ENABLE_TOOL_SEARCH": "false",
    }
