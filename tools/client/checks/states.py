"""Checks of what `ps` and `teams` say that each agent is doing."""

import json
import re

from tools.client.checks.command import TIMEOUT_SECONDS, expect
from tools.client.checks.harness import Harness, Setup, unique
from tools.client.mock_api import Json, Request, Response, call, fail, pause, say
from tools.client.team import LEAD, TEAMMATE, send_message, spawn_teammate
from tools.client.waiting import eventually

# These checks change the lead's mode and end the teammate, so they get clients of their own.
SETUPS = (Setup("ending", since="2.1.150"), Setup("ending-pane", since="2.1.150", in_pane=True))
_PLANNER = "planner"
_DOWN = "\x1b[B"


def work(harness: Harness) -> None:
    """A teammate works while its lead is idle, and then the whole session is idle."""
    _tell(harness, [call("Bash", command="sleep 1 && sleep 5")], [say("Slept.")])
    _expect(harness, TEAMMATE, status="working", tool="Bash")
    _expect(harness, LEAD, status="idle")
    _expect(harness, None, status="busy")
    _expect_all_idle(harness)


def permission(harness: Harness) -> None:
    """It is the teammate who waits, though the lead's process asks."""
    command = f"touch {unique('file')}"
    _tell(harness, [call("Bash", command=command)], [say("Touched.")])
    _expect(harness, TEAMMATE, status="waiting", tool_call=command)
    _expect(harness, None, status="waiting", agent=TEAMMATE, tool_call=command)
    _expect(harness, LEAD, status="idle")
    harness.client.await_quiet_screen()
    harness.client.enter()
    _expect_all_idle(harness)


def mail_in_transit(harness: Harness) -> None:
    """Mail that the lead holds during a dialog is in the history, and is there once afterwards."""
    note = unique("note")
    with harness.permission_prompt():
        harness.api.scripts[mail := unique("mail")] = lambda request: [
            send_message(request, LEAD, note),
            [say("Sent.")],
        ]
        harness.run("inbox", "send", harness.address(TEAMMATE), mail)
        harness.client.await_answer(mail)
        _expect(harness, TEAMMATE, status="idle")
        _expect(harness, LEAD, status="waiting", tool="Bash")
        _expect_once(harness, note)
    harness.await_input(LEAD, note)
    _expect_once(harness, note)


def api_error(harness: Harness) -> None:
    """A teammate and a lead have failed, with the reason, until their next turn."""
    _tell(harness, [fail("The teammate broke")])
    _expect(harness, TEAMMATE, status="idle", failure="The teammate broke")
    _tell(harness, [say("Mended.")])
    _expect_all_idle(harness)
    harness.client.ask(unique("prompt"), lambda _: [[fail("The lead broke")]])
    _expect(harness, LEAD, status="idle", failure="The lead broke")
    _expect(harness, None, status="idle", failure="The lead broke")
    harness.client.ask(unique("prompt"), lambda _: [[say("Mended.")]])
    _expect_all_idle(harness)


def shutdown(harness: Harness) -> None:
    """A teammate that has agreed to leave is shut down."""

    def agree(request: Request) -> list[Response]:
        request_id = re.findall(r"shutdown-\d+@[\w-]+", request.input_text)[-1]
        answer = {"type": "shutdown_response", "request_id": request_id, "approve": True}
        return [[call("SendMessage", to=LEAD, message=answer)], [say("Bye.")]]

    harness.api.scripts[reason := unique("reason")] = agree
    request = {"type": "shutdown_request", "reason": reason}
    harness.have_lead_call(call("SendMessage", to=TEAMMATE, message=request))
    _expect(harness, TEAMMATE, status="shut_down")
    _expect(harness, None, status="idle")


def plan(harness: Harness) -> None:
    """A lead's plan waits for a person, and meanwhile a teammate's waits for the lead."""
    harness.api.scripts[task := unique("task")] = lambda request: [
        [pause(3), call("ExitPlanMode")],  # its error tells where the plan belongs
        [_write_plan(request)],
        [call("ExitPlanMode")],
        [say("Handed in.")],
    ]

    def delegate(request: Request) -> list[Response]:
        [spawn] = spawn_teammate(request, task)
        spawn["input"] |= {"name": _PLANNER, "mode": "plan"}
        return [[spawn], [_write_plan(request)], [call("ExitPlanMode")], [say("Planned.")]]

    harness.have_lead_call(call("EnterPlanMode"))
    harness.api.scripts[prompt := unique("prompt")] = delegate
    harness.client.enter(prompt)
    _expect(harness, None, status="waiting")
    if harness.run("ps")[0]["tool"] == "Agent":  # Newer clients ask first, and suggest "No".
        harness.client.await_quiet_screen()
        harness.client.enter(_DOWN)
    _expect(harness, None, status="waiting", tool="ExitPlanMode", agent=None)
    _expect(harness, _PLANNER, status="waiting", waiting_for="plan approval")
    harness.client.enter()
    _expect(harness, _PLANNER, status="idle")
    _expect(harness, None, status="idle")


def _write_plan(request: Request) -> Json:
    paths = re.findall(r"/[\w./-]+/plans/[\w-]+\.md", json.dumps(request.body["messages"]))
    return call("Write", file_path=paths[-1] if paths else "", content="# Discounts\n")


def _tell(harness: Harness, *responses: Response) -> None:
    harness.api.scripts[mail := unique("mail")] = lambda _: responses
    harness.run("inbox", "send", harness.address(TEAMMATE), mail)


def _expect_all_idle(harness: Harness) -> None:
    for name in (TEAMMATE, LEAD, None):
        _expect(harness, name, status="idle", failure=None)


def _expect(harness: Harness, name: str | None, **wanted: str | None) -> None:
    """Expect that a member, or else the lead's process, comes to have these values or texts."""

    def found() -> Json:
        if name is None:
            rows = [row for row in harness.run("ps") if row["pid"] == harness.client.pid]
        else:
            members = harness.run("teams", "show", harness.team)["members"]
            rows = [member for member in members if member["name"] == name]
        return rows[0] if rows else {}

    def fits() -> bool:
        row = found()
        return bool(row) and all(
            row[key] is None if value is None else value in (row[key] or "")
            for key, value in wanted.items()
        )

    expect(eventually(fits, TIMEOUT_SECONDS), f"{name or 'ps'} is {found()}, not {wanted}")


def _expect_once(harness: Harness, text: str) -> None:
    history = harness.run("inbox", "list", harness.address(LEAD), "--history")
    count = [message["text"] for message in history].count(text)
    expect(count == 1, f"the history has {text} {count} times")
