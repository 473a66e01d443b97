"""A running client with one teammate, and claudefs pointed at its files."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tools.client.checks.command import PATIENCE_SECONDS, Command, expect
from tools.client.mock_api import Json, MockApi, Request, Response, call, say
from tools.client.sandbox import Sandbox
from tools.client.team import LEAD, TEAMMATE, create_team, spawn_teammate
from tools.client.terminal import Client
from tools.client.waiting import eventually

# An agent's requests are told apart by the prompt that its conversation opens with.
_OPENINGS = {LEAD: "Start a team", TEAMMATE: "Wait for mail"}
# Now and then their lead stops polling its inbox, even for a teammate's mail, until someone types.
_DOZING_VERSIONS = ("2.1.150",)
_DOZE_SECONDS = 5


def unique(label: str) -> str:
    """A text that nothing else in the run contains."""
    return f"{label}-{uuid.uuid4().hex[:12]}"


def _start_team(request: Request) -> list[Response]:
    return [*create_team(request), spawn_teammate(request, _OPENINGS[TEAMMATE]), [say("Started.")]]


class Bench:
    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox, self.api = sandbox, MockApi()
        self.remarks: list[str] = []
        self._commands: list[Command] = []
        self.api.scripts[_OPENINGS[LEAD]] = _start_team
        self.client = Client(sandbox, self.api, _OPENINGS[LEAD])
        self.client.await_that("teammate", lambda: self._requests_of(TEAMMATE))
        self.client.await_answer(_OPENINGS[LEAD])
        team_config = next(sandbox.config.glob("teams/*/config.json"))
        self.team = team_config.parent.name
        self.session_id: str = json.loads(team_config.read_bytes())["leadSessionId"]

    def address(self, agent: str) -> str:
        return f"{agent}@{self.team}"

    def start(self, *args: str) -> Command:
        self._commands.append(Command(self.sandbox, *args))
        return self._commands[-1]

    def run(self, *args: str) -> Any:
        """The JSON that a successful command prints."""
        return json.loads(self.start(*args, "--json").finish())

    def clear(self) -> None:
        """Get ready for the next check."""
        self.remarks.clear()
        while self._commands:
            self._commands.pop().stop()

    def await_told(self, agent: str, text: str) -> str:
        """Wait until the agent's model is sent `text`; return all that it has been told."""

        def is_told() -> bool:
            return text in self._requests_of(agent)[-1].told

        may_doze = agent == LEAD and self.sandbox.version in _DOZING_VERSIONS
        if may_doze and not eventually(is_told, _DOZE_SECONDS):
            self.client.ask(unique("prompt"), lambda _: [[say("Awake.")]])
            self.remarks.append("the lead had stopped polling, and was woken with a prompt")
        expect(eventually(is_told, PATIENCE_SECONDS), f"{text} never reached the model of {agent}")
        self.client.settle()
        return self._requests_of(agent)[-1].told

    def have_lead_call(self, tool_call: Json) -> str:
        """Have the lead's model call a tool; return the result as the model receives it."""
        self.client.ask(unique("prompt"), lambda _: [[tool_call], [say("Called.")]])
        return self._requests_of(LEAD)[-1].result_of(tool_call) or ""

    @contextmanager
    def permission_prompt(self) -> Iterator[None]:
        """Have the lead ask to run a command, and allow it on leaving."""
        prompt, command = unique("prompt"), call("Bash", command=f"touch {unique('file')}")
        self.api.scripts[prompt] = lambda _: [[command], [say("Touched.")]]
        self.client.enter(prompt)
        self.client.await_that("tool call", lambda: [command] in self.api.responses)
        self.client.settle()
        try:
            yield
        finally:
            self.client.enter()
            self.client.await_answer(prompt)

    def _requests_of(self, agent: str) -> list[Request]:
        return [request for request in self.api.requests if _sender(request) == agent]


def _sender(request: Request) -> str | None:
    told = request.told
    return next((agent for agent, opening in _OPENINGS.items() if opening in told), None)
