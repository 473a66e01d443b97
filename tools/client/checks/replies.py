"""Checks of `inbox send --reply`, and of `--unattended`."""

import json
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

import claudefs
from tools.client.checks.command import TIMEOUT_SECONDS, Command, expect
from tools.client.checks.harness import Harness, Setup, unique
from tools.client.mock_api import Json, Request, Response, call, fail, pause, say
from tools.client.team import LEAD, TEAMMATE

SESSION = "session"  # in an agent's place: the lead, through its socket
_BURST = 45  # more than the socket's rate limit lets through
_BLOCK = "if grep -q Premature; then sleep 2; echo Go on >&2; exit 2; fi"
_HOOK = [{"hooks": [{"type": "command", "command": _BLOCK}]}]
_SETTINGS = json.dumps({"hooks": {"Stop": _HOOK, "SubagentStop": _HOOK}})
# These checks clear the conversation, so they have clients of their own.
SETUPS = (Setup("ask", "2.1.150"), Setup("ask-pane", "2.1.150", in_pane=True))
HOOKED = tuple(
    replace(setup, name=setup.name.replace("ask", "hook"), settings=_SETTINGS) for setup in SETUPS
)


def ask(harness: Harness, agent: str) -> None:
    """An idle agent, and then a busy one, gives the whole answer to this very question."""
    long = "A long answer.\n" * 400 + unique("end")
    _expect(_ask(harness, agent, [say("Looking."), _sleep(0)], [say(long)]), long)
    first = _ask(harness, agent, [pause(3), say("The first.")])
    _expect(_ask(harness, agent, [say("The second.")], is_awaited=False), "The second.")
    _expect(first, "The first.")


def ask_twice(harness: Harness) -> None:
    """The same words get a new answer each time, also when two scripts send them at once."""
    question = unique("question")

    def count(request: Request) -> list[Response]:
        return [[pause(1), say(f"Asked {request.input_text.count(question)} times.")]]

    harness.api.scripts[question] = count
    send = partial(harness.start, "inbox", "send", harness.address(TEAMMATE), question, "--reply")
    _expect(send(), "Asked 1 times.")
    answers = sorted(each.finish() for each in [send(), send()])
    # They share a turn if the client takes both at once.
    expect(answers[1] == "Asked 3 times.\n" and "1" not in answers[0], f"they got {answers}")


def ask_in_mid_turn(harness: Harness) -> None:
    """Mail that joins a running turn gets that turn's last reply."""
    first = _ask(harness, SESSION, [say("Looking."), _sleep(3)], [say("Never said.")])
    _expect(_ask(harness, SESSION, [say("To both.")]), "To both.")
    _expect(first, "To both.")


def ask_team(harness: Harness) -> None:
    """`@TEAM` gives each member's reply."""
    question = unique("question")
    harness.api.scripts[question] = lambda request: [
        [say(LEAD if "Start a team" in request.input_text else TEAMMATE)]
    ]
    asker = harness.start("inbox", "send", f"@{harness.team}", question, "--reply", "--json")
    harness.await_input(LEAD, question)
    got = [(receipt["to"], receipt["reply"]) for receipt in json.loads(asker.finish())]
    expect(got == [(LEAD, LEAD), (TEAMMATE, TEAMMATE)], f"the receipts say {got}")


def api_error(harness: Harness) -> None:
    """A turn that ends in an API error gives no reply, but its reason."""
    for agent in (LEAD, TEAMMATE):
        _expect_failure(_ask(harness, agent, [fail("Out of order")]), "Out of order")


def interrupt(harness: Harness) -> None:
    """A turn that a person interrupts gives no reply."""
    asker = _ask(harness, LEAD, [say("Looking."), _sleep(9)], [say("Never said.")])
    time.sleep(1)
    harness.client.press("\x1b")
    _expect_failure(asker, "interrupted")


def unattended(harness: Harness) -> None:
    """`--reply` and `wait` name the call for which the teammate needs a permission."""
    command = f"touch {unique('file')}"
    waits = [("session", harness.session_id, "--status", "exited"), ("tasks", harness.team, "999")]
    waits.append(("message", harness.address(LEAD), "--from", TEAMMATE, "--match", "never said"))
    waiters = [harness.start("wait", *words, "--unattended") for words in waits]
    asker = _ask(harness, TEAMMATE, [call("Bash", command=command)], [say("Touched.")])
    try:
        for each in (asker, *waiters):
            _expect_failure(each, f"{TEAMMATE} waits for a person", command)
    finally:
        harness.client.enter()
        harness.client.await_quiet_screen()


def burst(harness: Harness) -> str:
    """After a burst into the socket, a message counts as seen only if it reached the model."""
    label, address, root = unique("burst"), f"session:{harness.session_id}", harness.sandbox.config
    receipts: list[claudefs.Receipt] = []
    for number in range(_BURST):
        claudefs.send_message(root, address, f"{label}, and {number} more")
    with suppress(claudefs.ImpossibleError):
        claudefs.send_message(
            root, address, label, wait=True, timeout=TIMEOUT_SECONDS, on_receipt=receipts.append
        )
    has_arrived = f"{label}\n" in harness.await_input(LEAD, label)
    expect(receipts[0].state == ("seen" if has_arrived else "failed"), f"it says {receipts[0]}")
    return receipts[0].error or "it was let through"


def stop_hook(harness: Harness) -> None:
    """A slow Stop hook that blocks does not end the turn."""
    for agent in (LEAD, TEAMMATE):
        asker = _ask(harness, agent, [say("Premature.")], [say("Final.")])
        _expect(asker, "Final.")
        harness.client.await_quiet_screen()


def after_compaction_and_clear(harness: Harness) -> None:
    """A turn outlasts the lead's /compact and /clear, after which the lead answers too."""
    for command in ("/compact", "/clear"):
        slow = _ask(harness, TEAMMATE, [_sleep(3)], [say("Slowly.")])
        harness.client.enter(command)
        _expect(slow, "Slowly.")
        _expect(_ask(harness, LEAD, [say(f"After {command}.")]), f"After {command}.")


def _sleep(seconds: int) -> Json:
    return call("Bash", command=f"sleep {seconds}")


def _ask(harness: Harness, agent: str, *script: Response, is_awaited: bool = True) -> Command:
    """Start to ask a question, and wait until the model has it if it `is_awaited`."""
    question = unique("question")
    harness.api.scripts[question] = lambda _: script
    address = f"session:{harness.session_id}" if agent == SESSION else harness.address(agent)
    asker = harness.start("inbox", "send", address, question, "--reply", "--unattended")
    if is_awaited:
        harness.await_request(question, may_stall=agent == LEAD)
    return asker


def _expect(asker: Command, reply: str) -> None:
    printed = asker.finish()
    expect(printed == f"{reply}\n", f"it printed {printed[-200:]!r}, not {reply[-200:]!r}")


def _expect_failure(command: Command, *reasons: str) -> None:
    expect(command.finish(status=1) == "", "it printed something")
    for reason in reasons:
        command.await_notice(reason)
