"""What the demo's sample shows: three short sessions, and then a team that gets mail from CI."""

import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from functools import partial

from tools.client import feature_team
from tools.client.mock_api import MockApi, Request, Response, call, pause, say
from tools.client.sandbox import Sandbox
from tools.client.terminal import Client
from tools.demo import sample

_RUN_TESTS = "python3 -m unittest -q"
_TODO_TOOL = {"CLAUDE_CODE_ENABLE_TASKS": "false"}
FILES = {
    "cart.py": "def total(prices):\n    return sum(prices)\n",
    "test_total.py": """import unittest

from cart import total


class Total(unittest.TestCase):
    def test_cents(self):
        self.assertEqual(total([0.1, 0.2]), 0.3)
""",
}
_PLAN = """# Discount codes

1. Map each code to its rate, in codes.py.
2. Give total() an optional code.
3. Test it, and add an example to the README.
"""
_TODOS = {
    "Import the old posts": "completed",
    "Redirect the old links": "in_progress",
    "Add an RSS feed": "pending",
}


def play(sandbox: Sandbox, api: MockApi) -> Iterator[timedelta]:
    """Play the sessions. Before each, yield how long before the team it is to have run."""
    yield timedelta(days=2, hours=3)
    _move_the_blog(replace(sandbox, project_name="blog"), api)
    yield timedelta(hours=3, minutes=10)
    _round_the_total(sandbox, api)
    yield timedelta(minutes=25)
    _plan_discounts(sandbox, api)
    yield timedelta(0)
    api.title = "Build discount codes with a team"
    mail = partial(_mail_from_ci, sandbox, api)
    feature_team.play(sandbox, sample.LEAD_SESSION, api=api, while_asking=mail)


def _move_the_blog(sandbox: Sandbox, api: MockApi) -> None:
    sandbox.project.mkdir()
    todos = [{"content": text, "status": now, "activeForm": text} for text, now in _TODOS.items()]
    api.title, prompt = "Move the blog to static pages", "Where are we with the blog's move?"
    api.scripts[prompt] = lambda _: [
        [call("TodoWrite", todos=todos)],
        [say("The posts are in. The redirects are next.")],
    ]
    client = Client(sandbox, api, prompt, env=_TODO_TOOL)
    client.await_answer(prompt)
    client.exit()


def _round_the_total(sandbox: Sandbox, api: MockApi) -> None:
    for name, text in FILES.items():
        (sandbox.project / name).write_text(text)
    cart = str(sandbox.project / "cart.py")
    change = {"old_string": "sum(prices)", "new_string": "round(sum(prices), 2)"}
    api.title, prompt = "Fix the rounding of totals", "Why are some totals off by a fraction?"
    api.scripts[prompt] = lambda _: [
        [call("Bash", command=_RUN_TESTS, description="Run the tests")],
        [say("The sum of floats is never rounded."), call("Read", file_path=cart)],
        [call("Edit", file_path=cart, **change)],
        [call("Bash", command=_RUN_TESTS, description="Run the tests")],
        [say("total() now rounds to cents, and the test passes.")],
    ]
    client = Client(sandbox, api, prompt, allowed_tools=("Bash", "Edit"))
    client.await_answer(prompt)
    client.exit()
    (sandbox.project / "test_total.py").unlink()  # The team counts only its own tests.


def _plan_discounts(sandbox: Sandbox, api: MockApi) -> None:
    submit = call("ExitPlanMode")

    def plan(request: Request) -> list[Response]:
        path = re.findall(r"/\S+/plans/[\w-]+\.md", request.input_text)[0]
        write = call("Write", file_path=path, content=_PLAN)
        return [[write], [submit], [say("The plan is ready for a team.")]]

    def is_asking() -> bool:
        paths = sandbox.config.glob("sessions/*.json")
        return any(b'"waiting"' in path.read_bytes() for path in paths)

    api.title, prompt = "Plan discount codes", "Plan the discounts"
    api.scripts[prompt] = plan
    client = Client(sandbox, api, prompt, permission_mode="plan")
    client.await_that("question about the plan", is_asking)
    client.enter()
    client.await_answer(prompt)
    client.exit()


def _mail_from_ci(sandbox: Sandbox, api: MockApi, _: Client) -> None:
    """Send what the tour sends, and wait for the answer."""
    change = {"old_string": "RATES = ", "new_string": '"""Discount codes."""\n\nRATES = '}
    api.scripts[sample.MAIL] = lambda _: [
        [pause(1.5), call("Edit", file_path=str(sandbox.project / "codes.py"), **change)],
        [pause(1.5), say(sample.ANSWER)],
    ]
    (sandbox.home / sample.LOG_NAME).write_text(sample.LOG)
    command = [sys.executable, "-m", "claudefs", *sample.SEND, "--timeout", "30s"]
    subprocess.run(command, cwd=sandbox.home, check=True)


def own_texts(api: MockApi) -> list[object]:
    """All that the scenario typed and served, and what its commands printed, as nested JSON."""
    blocks = [block for response in api.responses for block in response]
    commands = [block for block in blocks if block.get("name") == "Bash"]
    printed = {request.result_of(command) for request in api.requests for command in commands}
    return [list(api.scripts), blocks, list(printed), FILES, sample.LOG]
