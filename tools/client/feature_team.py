"""A minute in which a lead and two teammates add discount codes to a shop.

It has dependent tasks, edits, a test that fails, mail, a wait for permission and a wiped list.
The model is scripted, but the client and its tools are real, and so are the tests that they run.
It is written for clients that give each session a team, such as 2.1.358.
"""

import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tools.client.mock_api import Json, MockApi, Request, Response, call, say
from tools.client.sandbox import Sandbox
from tools.client.team import LEAD
from tools.client.terminal import Client

BUILDER, TESTER = "builder", "tester"
CLEAN_UP = "rm -r __pycache__"  # the one command that needs a person's permission

_RUN_TESTS = "python3 -m unittest -q"
_ALLOWED_TOOLS = ("Edit", "Write", "Bash(python3:*)")
_THINKING_SECONDS = 1.5
_DECIDING_SECONDS = 3  # that the person takes over the permission prompt

_FILES = {
    ".claude/settings.json": json.dumps({"permissions": {"allow": _ALLOWED_TOOLS}}),
    "README.md": "# Shop\n\n`total(prices)` adds up a cart.\n",
    "cart.py": "def total(prices):\n    return round(sum(prices), 2)\n",
}
_CODES = '''RATES = {"SPRING10": 0.10, "STAFF25": 0.25}


def rate_of(code):
    """The share of the price that a code takes off."""
    return RATES.get(code, 0)
'''
_CART = '''from codes import rate_of


def total(prices, code=""):
    """The sum of the prices, less any discount."""
    due = sum(prices) * (1 - rate_of(code))
    return round(due, 2)
'''
_TESTS = """import unittest

from cart import total


class Discounts(unittest.TestCase):
    def test_no_code(self):
        self.assertEqual(total([30, 10]), 40)

    def test_code(self):
        self.assertEqual(total([30, 10], "SPRING10"), 36)

    def test_lower_case(self):
        self.assertEqual(total([30, 10], "spring10"), 36)
"""
TASKS = {
    "Look up discount codes": "Map each code to its rate, in codes.py",
    "Discount the total": "Give total() an optional code",
    "Test the discounts": "Cover no code, a valid code and odd spellings",
    "Document the codes": "Add an example to the README",
}
_BLOCKERS = (("2", "1"), ("3", "2"), ("4", "2"))

# Each of these sets off one turn of the agent that receives it.
_PROMPT = "Add discount codes to the cart. Use a small team."
_BUILD = "Take tasks 1 and 2, then tell tester."
_TEST = "Take task 3 once builder is done."
_READY = "total() takes a code now. Over to you."
_BUG = "Lower-case codes give no discount."
_FIXED = "Fixed: codes now ignore case."
_REPORT = "All 3 tests pass, after one fix."


def play(
    sandbox: Sandbox,
    session_id: str,
    teammate_mode: str = "in-process",
    *,
    api: MockApi | None = None,
    while_asking: Callable[[Client], None] = lambda _: None,
) -> Client:
    """Play the whole run in the sandbox's project, and return the client, which is then idle.

    The lead's session gets this id, so that a follower can be started on its team beforehand.
    `while_asking` is called while the permission prompt is open.
    """
    project, api = sandbox.project, api or MockApi()
    (project / ".claude").mkdir(parents=True, exist_ok=True)
    for name, text in _FILES.items():
        (project / name).write_text(text)
    turns = {
        _PROMPT: _plan,
        _BUILD: _build,
        _TEST: _prepare,
        _READY: _test,
        _BUG: _fix,
        _FIXED: _test_again,
        _REPORT: _finish,
    }
    api.scripts.update({text: partial(_slowly, turn, project) for text, turn in turns.items()})
    options = ("--session-id", session_id)
    client = Client(sandbox, api, _PROMPT, options=options, teammate_mode=teammate_mode)
    for trigger in (_TEST, _READY, _BUG):
        client.await_answer(trigger)
    client.await_that("permission prompt", lambda: _is_waiting(sandbox, client))
    time.sleep(_DECIDING_SECONDS)
    while_asking(client)
    client.enter()
    client.await_that("last task", lambda: _tasks_left(sandbox) == {"completed"})
    client.await_that("wiped list", lambda: not _tasks_left(sandbox))
    return client


def _slowly(
    turn: Callable[[Request, Path], list[Response]], project: Path, request: Request
) -> list[Response]:
    time.sleep(_THINKING_SECONDS)
    return turn(request, project)


def _is_waiting(sandbox: Sandbox, client: Client) -> bool:
    return b'"waiting"' in (sandbox.config / f"sessions/{client.pid}.json").read_bytes()


def _tasks_left(sandbox: Sandbox) -> set[str]:
    """The statuses of the run's tasks that are on disk."""
    try:
        tasks = [json.loads(path.read_bytes()) for path in sandbox.config.glob("tasks/*/*.json")]
    except (OSError, ValueError):  # the client is just writing one
        return {"unknown"}
    return {task["status"] for task in tasks if task["subject"] in TASKS}


def _plan(request: Request, project: Path) -> list[Response]:
    def spawn(name: str, description: str, prompt: str) -> Json:
        job = {"name": name, "description": description, "prompt": prompt}
        return call(request.agent_tool, subagent_type="general-purpose", **job)

    tasks = [call("TaskCreate", subject=name, description=text) for name, text in TASKS.items()]
    return [
        [call("Read", file_path=str(project / "cart.py"))],
        [say("I will split this into four tasks."), *tasks],
        [call("TaskUpdate", taskId=task, addBlockedBy=[first]) for task, first in _BLOCKERS],
        [spawn(BUILDER, "Build the discounts", _BUILD), spawn(TESTER, "Test the discounts", _TEST)],
        [say("builder writes the code, and tester checks it.")],
        [say("tester is ready, and waits for the code.")],
        [say("The code is written, and is being tested.")],
        [say("A test has found a bug, which builder is fixing.")],
        [say("builder has what it needs for the fix.")],
        [say("The fix is in.")],
        [say("I am waiting for the last test run.")],
        [say("builder has nothing left to do.")],
    ]


def _build(_: Request, project: Path) -> list[Response]:
    cart = str(project / "cart.py")
    return [
        [_start(1, BUILDER)],
        [call("Write", file_path=str(project / "codes.py"), content=_CODES)],
        [_complete(1)],
        [_start(2, BUILDER)],
        [call("Read", file_path=cart)],
        [call("Edit", file_path=cart, old_string=_FILES["cart.py"], new_string=_CART)],
        [_complete(2)],
        [_mail(TESTER, _READY, "Ready to test")],
        [say("The cart takes discount codes.")],
        [say("Both of my tasks are done.")],
    ]


def _prepare(_: Request, project: Path) -> list[Response]:
    return [
        [call("TaskList")],
        [call("Read", file_path=str(project / "README.md"))],
        [say("Task 3 is still blocked, so I will wait.")],
    ]


def _test(_: Request, project: Path) -> list[Response]:
    return [
        [_start(3, TESTER)],
        [call("Write", file_path=str(project / "test_cart.py"), content=_TESTS)],
        [call("Bash", command=_RUN_TESTS, description="Run the tests")],
        [_mail(BUILDER, _BUG, "One test fails")],
        [say("One test of three fails.")],
        [say("Task 3 stays open until the fix is in.")],
    ]


def _fix(_: Request, project: Path) -> list[Response]:
    change = {"old_string": "get(code, 0)", "new_string": "get(code.upper(), 0)"}
    return [
        [call("Edit", file_path=str(project / "codes.py"), **change)],
        [_mail(TESTER, _FIXED, "Please test again")],
        [say("rate_of() now upper-cases the code.")],
    ]


def _test_again(_: Request, project: Path) -> list[Response]:
    return [
        [call("Bash", command=_RUN_TESTS, description="Run the tests")],
        [call("Bash", command=CLEAN_UP, description="Clean up")],
        [_complete(3)],
        [_mail(LEAD, _REPORT, "Tests are green")],
        [say("The discounts are tested.")],
    ]


def _finish(_: Request, project: Path) -> list[Response]:
    readme = str(project / "README.md")
    example = 'a cart.\n\n`total(prices, "SPRING10")` takes 10% off.\n'
    return [
        [_start(4, LEAD), call("Read", file_path=readme)],
        [call("Edit", file_path=readme, old_string="a cart.\n", new_string=example)],
        [_complete(4)],
        [say("Discount codes are built, tested and documented.")],
        [say("Nothing is left to do.")],
    ]


def _start(task: int, owner: str) -> Json:
    return call("TaskUpdate", taskId=str(task), status="in_progress", owner=owner)


def _complete(task: int) -> Json:
    return call("TaskUpdate", taskId=str(task), status="completed")


def _mail(to: str, text: str, summary: str) -> Json:
    return call("SendMessage", to=to, message=text, summary=summary)
