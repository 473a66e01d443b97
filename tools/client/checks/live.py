"""`tail --follow`, `watch` and `ps`."""

import time
from collections.abc import Callable

from tools.client.checks.bench import Bench, unique
from tools.client.checks.command import PATIENCE_SECONDS, Command, expect
from tools.client.checks.tasks import add_task
from tools.client.mock_api import Json, call, say
from tools.client.team import LEAD
from tools.client.waiting import eventually

_ECHO_SECONDS = 2  # long enough for a second report of the same thing to show


def follow(bench: Bench) -> None:
    command = bench.start("tail", bench.session_id, "-f", "-n", "5", "--ndjson")
    expect(eventually(lambda: command.records, PATIENCE_SECONDS), "it printed no past events")
    prompt, reply = unique("prompt"), unique("reply")
    bench.client.ask(prompt, lambda _: [[say(reply)]])
    events = _reported(command, lambda event: event["text"] in (prompt, reply))
    kinds = [event["kind"] for event in events]
    expect(kinds == ["prompt", "reply"], f"a prompt and its reply came as {kinds}")


def watch_message(bench: Bench, agent: str) -> str:
    command, text = _watch(bench, "message"), unique("mail")
    bench.run("inbox", "send", bench.address(agent), text)
    bench.await_told(agent, text)
    changes = _reported(command, lambda change: change["record"]["text"] == text)
    created = [change["record"]["to"] for change in changes if change["action"] == "created"]
    expect(created == [agent], f"one message was reported as created for {created}")
    return ", ".join(change["action"] for change in changes)


def watch_task(bench: Bench) -> None:
    task_id, subject = add_task(bench, owner=LEAD), unique("renamed")
    command = _watch(bench, "task")
    bench.have_lead_call(call("TaskUpdate", taskId=task_id, subject=subject, status="in_progress"))
    changes = _reported(command, lambda change: change["record"]["subject"] == subject)
    seen = [
        (c["action"], c["record"]["status"], (c["previous"] or {}).get("status")) for c in changes
    ]
    expect(seen == [("updated", "in_progress", "pending")], f"one update was reported as {seen}")


def ps(bench: Bench) -> None:
    _expect_process(bench, pid=bench.client.pid, session_id=bench.session_id, status="idle")
    with bench.permission_prompt():
        _expect_process(bench, cwd=str(bench.sandbox.project), status="waiting", tool="Bash")


def _expect_process(bench: Bench, **wanted: object) -> None:
    def listed() -> list[Json]:
        return [{key: process[key] for key in wanted} for process in bench.run("ps")]

    is_listed = eventually(lambda: listed() == [wanted], PATIENCE_SECONDS)
    expect(is_listed, f"it lists {listed()}, not {wanted}")


def _watch(bench: Bench, resource: str) -> Command:
    command = bench.start("watch", "--resource", resource, "--ndjson")
    command.await_ready()
    return command


def _reported(command: Command, is_ours: Callable[[Json], bool]) -> list[Json]:
    """All that a stream says about something that has just happened."""
    eventually(lambda: any(map(is_ours, command.records)), PATIENCE_SECONDS)
    time.sleep(_ECHO_SECONDS)
    expect(command.is_running, "the stream ended")
    return list(filter(is_ours, command.records))
