"""Checks of `wait session`, `wait message` and `wait tasks`."""

import json
import time

from tools.client.checks.command import Command, expect
from tools.client.checks.harness import Harness, unique
from tools.client.checks.tasks import add_task
from tools.client.mock_api import call, say
from tools.client.team import LEAD, TEAMMATE, send_message

_BLOCK_SECONDS = 1.5


def session(harness: Harness) -> None:
    """`wait session` ends at a permission prompt, and at the end of the turn."""
    waiter = _start_waiting(harness, "session", harness.session_id, "--status", "waiting")
    with harness.permission_prompt():
        status = json.loads(waiter.finish())["status"]
        expect(status == "waiting", f"the wait for a question ended on {status}")
        waiter = _start_waiting(harness, "session", harness.session_id, "--status", "idle")
    status = json.loads(waiter.finish())["status"]
    expect(status == "idle", f"the wait for the turn's end ended on {status}")


def message(harness: Harness) -> None:
    """`wait message` ends on the teammate's answer, and --since finds it after delivery."""
    question, answer = unique("question"), unique("answer")
    harness.api.scripts[question] = lambda request: [
        send_message(request, LEAD, answer),
        [say("Sent.")],
    ]
    arguments = "message", harness.address(LEAD), "--from", TEAMMATE, "--match", answer
    waiter = _start_waiting(harness, *arguments)
    [receipt] = harness.run("inbox", "send", harness.address(TEAMMATE), question)
    text = json.loads(waiter.finish())["text"]
    expect(text == answer, f"the wait ended on {text!r}")
    harness.await_input(LEAD, answer)
    text = harness.run("wait", *arguments, "--since", receipt["timestamp"])["text"]
    expect(text == answer, f"after delivery, --since found {text!r}")


def tasks(harness: Harness) -> None:
    """`wait tasks` ends when the client completes the task."""
    task_id = add_task(harness, owner=LEAD)
    waiter = _start_waiting(harness, "tasks", harness.team, task_id)
    harness.have_lead_call(call("TaskUpdate", taskId=task_id, status="completed"))
    _expect_completed(waiter, task_id)


def wiped_tasks(harness: Harness) -> None:
    """After the client wipes a list, `wait tasks` tells a completed task from a deleted one."""
    finished, abandoned = add_task(harness, owner=LEAD), add_task(harness, owner=LEAD)
    harness.have_lead_call(call("TaskUpdate", taskId=abandoned, status="deleted"))
    # The client wipes a list only once everything on it is completed, in 2.1.49 even the hidden
    # task that stands for the teammate.
    for task in harness.run("tasks", "list", harness.team, "--all"):
        if task["id"] != finished:
            harness.run("tasks", "update", harness.team, task["id"], "--status", "completed")
    harness.have_lead_call(call("TaskUpdate", taskId=finished, status="completed"))
    task_file = harness.sandbox.config / "tasks" / harness.team / f"{finished}.json"
    harness.client.await_that("wipe of the finished list", lambda: not task_file.exists())
    _expect_completed(harness.start("wait", "tasks", harness.team, finished, "--json"), finished)
    harness.start("wait", "tasks", harness.team, abandoned).finish(status=1)


def team_gone(harness: Harness) -> None:
    """`wait tasks` and `wait message` exit with 1 when the lead exits, which ends this client."""
    waiters = [
        _start_waiting(harness, "tasks", harness.team, add_task(harness, owner=LEAD)),
        _start_waiting(harness, "message", harness.address(LEAD), "--match", "never said"),
    ]
    harness.client.exit()
    for waiter in waiters:
        waiter.finish(status=1)


def _start_waiting(harness: Harness, *args: str) -> Command:
    """Start `claudefs wait`, and expect that it does not end at once."""
    waiter = harness.start("wait", *args, "--json")
    time.sleep(_BLOCK_SECONDS)
    expect(waiter.is_running, f"`wait {args[0]}` ended before anything had happened")
    return waiter


def _expect_completed(waiter: Command, task_id: str) -> None:
    printed = [(task["id"], task["status"]) for task in json.loads(waiter.finish())]
    expect(printed == [(task_id, "completed")], f"the wait ended on {printed}")
