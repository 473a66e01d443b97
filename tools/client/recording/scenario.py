"""The scenario to record: a session with a team, then one with a plan and a todo list."""

import json
import re
from pathlib import Path

from tools.client.mock_api import DEFAULT_REPLY, TITLE, MockApi, Request, Response, call, say, think
from tools.client.recording.files import read_files, write_files
from tools.client.sandbox import Sandbox
from tools.client.team import LEAD, TEAMMATE, create_team, send_message, spawn_teammate
from tools.client.terminal import Client

_PROJECT_FILES = {
    "README.md": "# Shop\n",
    "cart.py": "def total(prices):\n    return sum(prices)\n",
}
_ALLOWED_TOOLS = ("Bash", "Edit", "Write")
_SESSION_NAME = "cart review"

_REVIEW = "Why is the cart total off by a cent?"
_DELEGATE = "Have the prices surveyed"
_SUBAGENT_JOB = "List the files that deal with prices"
_ORGANISE = "Split the rest into tasks for a team"
_TEAMMATE_JOB = "Look into the tax rules"
_REPORT = "Tax is rounded once, on the total."
_FOLLOW_UP = "Ask about shipping too"
_MAIL = "Is shipping taxed as well?"
_SECOND_REPORT = "Shipping is taxed."
_AFTER_COMPACTION = "Where were we?"
_PLAN = "Plan a discount feature"
_PLAN_TEXT = "# Discounts\n\n1. Add a rate to the cart.\n"
_LEAVE_PLAN_MODE = call("ExitPlanMode")


def record(sandbox: Sandbox) -> int:
    """Play the scenario, and save its results for `recorded_config` and `scenario_texts`."""
    for name, text in _PROJECT_FILES.items():
        (sandbox.project / name).write_text(text)
    api = MockApi()
    for play in (_work_with_a_team, _plan_with_todos):
        client = play(sandbox, api)
        # Copy twice: exiting removes the team and the sessions/ record, and appends the cost.
        write_files(recorded_config(sandbox), read_files(sandbox.config))
        client.exit()
        write_files(recorded_config(sandbox), read_files(sandbox.config))
    typed = [*api.scripts, _SESSION_NAME, *_PROJECT_FILES.values(), TITLE, DEFAULT_REPLY]
    (sandbox.work / "texts.json").write_text(json.dumps([typed, api.responses]))
    return 0


def recorded_config(sandbox: Sandbox) -> Path:
    """Return the directory that `record` copies the client's files into."""
    return sandbox.work / "recorded"


def scenario_texts(sandbox: Sandbox) -> object:
    """Return all that the scenario typed, served and put on disk, as nested JSON."""
    return json.loads((sandbox.work / "texts.json").read_bytes())


def _work_with_a_team(sandbox: Sandbox, api: MockApi) -> Client:
    """Play a session with tools, a subagent, tasks, a teammate, a rename and a compaction."""
    api.scripts[_REVIEW] = lambda _: _review(sandbox.project)
    client = Client(sandbox, api, _REVIEW, allowed_tools=_ALLOWED_TOOLS)
    client.await_answer(_REVIEW)

    api.scripts[_SUBAGENT_JOB] = _survey
    client.ask(_DELEGATE, _delegate)
    client.await_answer(_SUBAGENT_JOB)

    api.scripts[_TEAMMATE_JOB] = lambda request: _report(request, _REPORT)
    client.ask(_ORGANISE, _organise)
    _await_input(client, api, _REPORT)

    api.scripts[_MAIL] = lambda request: _report(request, _SECOND_REPORT)
    client.ask(_FOLLOW_UP, _follow_up)
    _await_input(client, api, _SECOND_REPORT)

    client.enter(f"/rename {_SESSION_NAME}")
    _await_record(client, sandbox, "custom-title")
    client.enter("/compact")
    _await_record(client, sandbox, "compact_boundary")
    client.ask(_AFTER_COMPACTION, lambda _: [[say("The tests are still to be written.")]])
    return client


def _plan_with_todos(sandbox: Sandbox, api: MockApi) -> Client:
    """Play a session that writes a plan and a todo list, and has the plan approved."""
    api.scripts[_PLAN] = _plan
    todos_instead_of_tasks = {"CLAUDE_CODE_ENABLE_TASKS": "false"}
    client = Client(sandbox, api, _PLAN, permission_mode="plan", env=todos_instead_of_tasks)
    _await_record(client, sandbox, _LEAVE_PLAN_MODE["id"])
    client.enter()  # approves the plan
    client.await_answer(_PLAN)
    return client


def _review(project: Path) -> list[Response]:
    """Return responses with thinking, parallel calls, a call that fails and an edit."""
    cart = str(project / "cart.py")
    return [
        [
            think("Floats may not add up to whole cents."),
            say("I will read the code first."),
            call("Read", file_path=cart),
            call("Read", file_path=str(project / "README.md")),
        ],
        [call("Bash", command="cat prices.csv", description="Show the prices")],
        [
            call(
                "Edit", file_path=cart, old_string="sum(prices)", new_string="round(sum(prices), 2)"
            )
        ],
        [say("The total was never rounded. Now it is.")],
    ]


def _delegate(request: Request) -> list[Response]:
    job = {"description": "Survey prices", "prompt": _SUBAGENT_JOB}
    return [[call(request.agent_tool, subagent_type="general-purpose", **job)], [say("Delegated.")]]


def _survey(_: Request) -> list[Response]:
    return [[call("Bash", command="ls", description="List files")], [say("Only cart.py does.")]]


def _organise(request: Request) -> list[Response]:
    return [
        *create_team(request),
        [call("TaskCreate", subject="Check the tax", description="Find out how tax is rounded")],
        [call("TaskCreate", subject="Write tests", description="Cover the rounding")],
        [call("TaskUpdate", taskId="2", addBlockedBy=["1"], owner=LEAD)],
        [call("TaskUpdate", taskId="1", status="in_progress")],
        spawn_teammate(request, _TEAMMATE_JOB),
        [say("The team is at work.")],
    ]


def _follow_up(request: Request) -> list[Response]:
    return [
        [call("TaskUpdate", taskId="1", status="completed")],
        [call("TaskList")],
        send_message(request, TEAMMATE, _MAIL),
        [say("I have asked.")],
    ]


def _report(request: Request, text: str) -> list[Response]:
    return [send_message(request, LEAD, text), [say("Reported.")]]


def _plan(request: Request) -> list[Response]:
    """Return responses that write the plan to the file that the client has named."""
    plan_file = re.search(r"/\S+/plans/[\w-]+\.md", request.input_text)
    if plan_file is None:
        return [[say("No plan file was named.")]]
    todos = [
        {"content": "Add the rate", "status": "in_progress", "activeForm": "Adding the rate"},
        {"content": "Test the rate", "status": "pending", "activeForm": "Testing the rate"},
    ]
    responses = [[call("Write", file_path=plan_file[0], content=_PLAN_TEXT)]]
    if "TodoWrite" in request.tools:
        responses.append([call("TodoWrite", todos=todos)])
    return [*responses, [_LEAVE_PLAN_MODE], [say("The plan is approved.")]]


def _await_input(client: Client, api: MockApi, text: str) -> None:
    """Wait until some agent's model is sent `text`."""

    def has_arrived() -> bool:
        return any(text in request.input_text for request in api.requests)

    client.await_that(f"mail {text!r}", has_arrived)
    client.await_quiet_screen()


def _await_record(client: Client, sandbox: Sandbox, word: str) -> None:
    """Wait until some transcript holds `word` as a JSON string."""

    def is_logged() -> bool:
        transcripts = sandbox.config.glob("projects/*/*.jsonl")
        return any(f'"{word}"'.encode() in path.read_bytes() for path in transcripts)

    client.await_that(f"record with {word}", is_logged)
    client.await_quiet_screen()
