"""`wait session`, `wait message` and `wait tasks`."""

import json
import time

from tools.client.checks.bench import Bench, unique
from tools.client.checks.command import Command, expect
from tools.client.checks.tasks import add_task
from tools.client.mock_api import call, say
from tools.client.team import LEAD, TEAMMATE, send_message

_BLOCK_SECONDS = 1.5


def session(bench: Bench) -> None:
    waiter = _blocked(bench, "session", bench.session_id, "--status", "waiting")
    with bench.permission_prompt():
        status = json.loads(waiter.finish())["status"]
        expect(status == "waiting", f"the wait for a question ended on {status}")
        waiter = _blocked(bench, "session", bench.session_id, "--status", "idle")
    status = json.loads(waiter.finish())["status"]
    expect(status == "idle", f"the wait for the turn's end ended on {status}")


def message(bench: Bench) -> None:
    question, answer = unique("question"), unique("answer")
    bench.api.scripts[question] = lambda asked: [send_message(asked, LEAD, answer), [say("Sent.")]]
    wanted = "message", bench.address(LEAD), "--from", TEAMMATE, "--match", answer
    waiter = _blocked(bench, *wanted)
    [receipt] = bench.run("inbox", "send", bench.address(TEAMMATE), question)
    text = json.loads(waiter.finish())["text"]
    expect(text == answer, f"the wait ended on {text!r}")
    bench.await_told(LEAD, answer)
    text = bench.run("wait", *wanted, "--since", receipt["timestamp"])["text"]
    expect(text == answer, f"after delivery, --since found {text!r}")


def tasks(bench: Bench) -> None:
    task_id = add_task(bench, owner=LEAD)
    waiter = _blocked(bench, "tasks", bench.team, task_id)
    bench.have_lead_call(call("TaskUpdate", taskId=task_id, status="completed"))
    _expect_completed(waiter, task_id)


def wiped_tasks(bench: Bench) -> None:
    finished, abandoned = add_task(bench, owner=LEAD), add_task(bench, owner=LEAD)
    bench.have_lead_call(call("TaskUpdate", taskId=abandoned, status="deleted"))
    # The client wipes a list only once everything on it is completed, in 2.1.49 even the hidden
    # task that stands for the teammate.
    for task in bench.run("tasks", "list", bench.team, "--all"):
        if task["id"] != finished:
            bench.run("tasks", "update", bench.team, task["id"], "--status", "completed")
    bench.have_lead_call(call("TaskUpdate", taskId=finished, status="completed"))
    task_file = bench.sandbox.config / "tasks" / bench.team / f"{finished}.json"
    bench.client.await_that("wipe of the finished list", lambda: not task_file.exists())
    _expect_completed(bench.start("wait", "tasks", bench.team, finished, "--json"), finished)
    bench.start("wait", "tasks", bench.team, abandoned).finish(status=1)


def _blocked(bench: Bench, *args: str) -> Command:
    waiter = bench.start("wait", *args, "--json")
    time.sleep(_BLOCK_SECONDS)
    expect(waiter.is_running, f"`wait {args[0]}` ended before anything had happened")
    return waiter


def _expect_completed(waiter: Command, task_id: str) -> None:
    printed = [(task["id"], task["status"]) for task in json.loads(waiter.finish())]
    expect(printed == [(task_id, "completed")], f"the wait ended on {printed}")
