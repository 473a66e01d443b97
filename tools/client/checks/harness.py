"""The set-up that the checks share.

A check's row in `suite.CHECKS` names the set-ups that it runs in, and each set-up gets a client of
its own. The default is an in-process teammate. For one in a tmux pane, or for both kinds in turn:

    "ps-pane": Check(live.ps, setups=(PANE,)),
    "send-teammate": Check(mail.send, setups=EITHER_TEAMMATE),

`harness.setup.in_pane` tells a check which kind it has. The client starts tmux itself, inside the
jail. `make compat ARGS="--setup pane"` runs one set-up alone.

A script can answer late, with `[pause(3), say("Late.")]`, or with an API error: `[fail("Broken")]`.
"""

import json
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from tools.client.checks.command import TIMEOUT_SECONDS, Command, expect
from tools.client.mock_api import Json, MockApi, Request, Response, call, say
from tools.client.sandbox import Sandbox, SetupError
from tools.client.team import LEAD, TEAMMATE, create_team, spawn_teammate
from tools.client.terminal import Client
from tools.client.waiting import eventually

# An agent's requests are told apart by the prompt that its conversation opens with.
_FIRST_PROMPTS = {LEAD: "Start a team", TEAMMATE: "Wait for mail"}
# In these, the lead sometimes stops polling its inbox, even for a teammate's mail, until a prompt.
_STALLING_VERSIONS = ("2.1.150",)
_STALL_SECONDS = 5


@dataclass(frozen=True)
class Setup:
    """One way to start the client."""

    name: str
    since: str = "0.0.0"  # the oldest client that it is known to work with
    in_pane: bool = False
    task_list: str | None = None  # the name of a list to use in place of the team's own
    settings: str | None = None  # the text of settings.json


IN_PROCESS = Setup("in-process")
PANE = Setup("pane", since="2.1.150", in_pane=True)
EITHER_TEAMMATE = (IN_PROCESS, PANE)


def unique(label: str) -> str:
    """Return a text that nothing else in the run contains."""
    return f"{label}-{uuid.uuid4().hex[:12]}"


def _start_team(request: Request) -> list[Response]:
    spawn = spawn_teammate(request, _FIRST_PROMPTS[TEAMMATE])
    return [*create_team(request), spawn, [say("Started.")]]


class Harness:
    """A running client with a lead and one teammate, and claudefs pointed at its files."""

    def __init__(self, sandbox: Sandbox, setup: Setup = IN_PROCESS) -> None:
        self.sandbox = sandbox
        self.setup = setup
        self.api = MockApi()
        self.notes: list[str] = []  # printed beside the current check's result
        self._commands: list[Command] = []
        self.api.scripts[_FIRST_PROMPTS[LEAD]] = _start_team
        if setup.settings:
            (sandbox.config / "settings.json").write_text(setup.settings)
        self.client = Client(
            sandbox,
            self.api,
            _FIRST_PROMPTS[LEAD],
            teammate_mode="tmux" if setup.in_pane else "in-process",
            env={"CLAUDE_CODE_TASK_LIST_ID": setup.task_list} if setup.task_list else None,
        )
        self.client.await_that("teammate", lambda: self._requests_of(TEAMMATE))
        self.client.await_answer(_FIRST_PROMPTS[LEAD])
        team_config = next(sandbox.config.glob("teams/*/config.json"))
        self.team = team_config.parent.name
        config = json.loads(team_config.read_bytes())
        self.session_id: str = config["leadSessionId"]
        has_pane = any(member.get("backendType") == "tmux" for member in config["members"])
        if setup.in_pane and not has_pane:
            raise SetupError(f"client {sandbox.version} gave the teammate no pane; it needs tmux")

    def address(self, agent: str) -> str:
        return f"{agent}@{self.team}"

    def start(self, *args: str) -> Command:
        """Start claudefs in the background. It is stopped at the end of the check."""
        command = Command(self.sandbox, *args)
        self._commands.append(command)
        return command

    def run(self, *args: str) -> Any:
        """Run claudefs with --json, expect success, and return what it printed."""
        return json.loads(self.start(*args, "--json").finish())

    def clear(self) -> None:
        """Stop this check's commands and drop its notes, ready for the next check."""
        self.notes.clear()
        while self._commands:
            self._commands.pop().stop()

    def await_request(self, text: str, *, may_stall: bool) -> None:
        """Wait until any model is sent `text`. It does not wait for a quiet screen."""

        def has_arrived() -> bool:
            return any(text in request.input_text for request in self.api.requests[-10:])

        self._await(has_arrived, f"{text} never reached a model", may_stall)

    def await_input(self, agent: str, text: str) -> str:
        """Wait until the agent's model is sent `text`, and return all of its input text."""

        def has_arrived() -> bool:
            return text in self._requests_of(agent)[-1].input_text

        self._await(has_arrived, f"{text} never reached the model of {agent}", agent == LEAD)
        self.client.await_quiet_screen()
        return self._requests_of(agent)[-1].input_text

    def _await(self, has_arrived: Callable[[], bool], complaint: str, is_lead: bool) -> None:
        may_stall = is_lead and self.sandbox.version in _STALLING_VERSIONS
        if may_stall and not eventually(has_arrived, _STALL_SECONDS):
            self.client.enter(unique("prompt"))  # with no script, which would outrank the mail's
            self.notes.append("the lead had stopped polling, and was woken with a prompt")
        expect(eventually(has_arrived, TIMEOUT_SECONDS), complaint)

    def have_lead_call(self, tool_call: Json) -> str:
        """Have the lead's model call a tool; return the result as the model receives it."""
        self.client.ask(unique("prompt"), lambda _: [[tool_call], [say("Called.")]])
        return self._requests_of(LEAD)[-1].result_of(tool_call) or ""

    @contextmanager
    def permission_prompt(self) -> Iterator[None]:
        """Have the lead ask to run a command, and allow it on leaving."""
        prompt = unique("prompt")
        command = call("Bash", command=f"touch {unique('file')}")
        self.api.scripts[prompt] = lambda _: [[command], [say("Touched.")]]
        self.client.enter(prompt)
        self.client.await_that("tool call", lambda: [command] in self.api.responses)
        self.client.await_quiet_screen()
        try:
            yield
        finally:
            self.client.enter()
            self.client.await_answer(prompt)

    def _requests_of(self, agent: str) -> list[Request]:
        return [request for request in self.api.requests if _agent_of(request) == agent]


def _agent_of(request: Request) -> str | None:
    """Return the agent whose conversation a request belongs to."""
    text = request.input_text
    for agent, first_prompt in _FIRST_PROMPTS.items():
        if first_prompt in text:
            return agent
    return None
