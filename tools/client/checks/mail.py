"""Checks of `inbox send` and `inbox list`."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tools.client.checks.command import TIMEOUT_SECONDS, expect
from tools.client.checks.harness import Harness, unique
from tools.client.team import LEAD, TEAMMATE
from tools.client.versions import version_key
from tools.client.waiting import eventually

_HOLD_SECONDS = 2
_STRICT_VERSION = "2.1.358"  # takes no shutdown from outside


def send(harness: Harness, agent: str) -> None:
    """A message reaches the agent's model exactly once."""
    text = unique("mail")
    harness.run("inbox", "send", harness.address(agent), text)
    _expect_once(harness, agent, text)


def send_log(harness: Harness) -> None:
    """An attached log reaches the model, without its colours and progress lines."""
    text, log = unique("failure"), harness.sandbox.project / "build.log"
    log.write_bytes(f"building 50%\r\x1b[31merror:\x1b[0m {text}\n".encode())
    harness.run("inbox", "send", harness.address(TEAMMATE), "Red", "--attach", str(log))
    received = harness.await_input(TEAMMATE, text)
    expect(f"---\nerror: {text}" in received, f"the model got {received[-300:]!r}")


def send_shutdown(harness: Harness) -> str:
    """A shutdown request is refused by a client that would drop it, and else reaches the model."""
    reason = unique("reason")
    request = ("--type", "shutdown_request", "--payload", json.dumps({"reason": reason}))
    command = harness.start("inbox", "send", harness.address(TEAMMATE), *request)
    if version_key(harness.sandbox.version) >= version_key(_STRICT_VERSION):
        command.finish(status=3)
        return "refused"
    command.finish()
    harness.await_input(TEAMMATE, reason)
    return "delivered"


def send_while_locked(harness: Harness, agent: str) -> None:
    """`inbox send` waits for a lock that is in use, and then delivers once."""
    text = unique("mail")
    inbox = harness.sandbox.config / "teams" / harness.team / "inboxes" / f"{agent}.json"
    lock = inbox.with_name(f"{inbox.name}.lock")
    # Old clients deliver a message again and again while they cannot mark it as read.
    eventually(lambda: not _has_unread(inbox), TIMEOUT_SECONDS)
    with _holding_lock(lock):
        command = harness.start("inbox", "send", harness.address(agent), text)
        time.sleep(_HOLD_SECONDS)
        expect(lock.is_dir(), "it broke a lock that was in use")
        expect(text not in _contents(inbox), "it wrote without the lock")
        expect(command.is_running, "it did not wait for the lock")
    command.finish()
    _expect_once(harness, agent, text)


def send_and_wait(harness: Harness, agent: str) -> str:
    """`inbox send --wait` ends once the agent has the message."""
    return _send_and_wait(harness, harness.address(agent), agent)


def send_to_session(harness: Harness) -> None:
    """A message to a session's address reaches its model exactly once."""
    text = unique("mail")
    harness.run("inbox", "send", f"session:{harness.session_id}", text)
    _expect_once(harness, LEAD, text)


def send_to_session_and_wait(harness: Harness) -> str:
    """`inbox send --wait` ends once the session has the message."""
    return _send_and_wait(harness, f"session:{harness.session_id}", LEAD)


def history(harness: Harness) -> None:
    """`inbox list --history` lists a delivered message once, as read."""
    for agent in (TEAMMATE, LEAD):
        text = unique("mail")
        address = harness.address(agent)
        harness.run("inbox", "send", address, text, "--from", "ci")
        harness.await_input(agent, text)
        listed = harness.run("inbox", "list", address, "--history")
        matching = [message for message in listed if message["text"] == text]
        found = [(message["from"], message["to"], message["read"]) for message in matching]
        expect(found == [("ci", agent, True)], f"the mail to {agent} is listed as {found}")


def _send_and_wait(harness: Harness, address: str, agent: str) -> str:
    """Send with --wait, expect one delivery, and return the receipt's state."""
    text = unique("mail")
    command = harness.start("inbox", "send", address, text, "--wait", "--json")
    _expect_once(harness, agent, text)
    states = [receipt["state"] for receipt in json.loads(command.finish())]
    expect(states in (["taken"], ["seen"]), f"the receipts say {states}")
    return str(states[0])


def _expect_once(harness: Harness, agent: str, text: str) -> None:
    count = harness.await_input(agent, text).count(text)
    expect(count == 1, f"the model of {agent} got it {count} times")


def _contents(inbox: Path) -> str:
    return inbox.read_text() if inbox.exists() else ""


def _has_unread(inbox: Path) -> bool:
    without_spaces = "".join(_contents(inbox).split())
    return '"read":false' in without_spaces


@contextmanager
def _holding_lock(lock: Path) -> Iterator[None]:
    """Hold a lock as the client does, by making a directory."""

    def acquire() -> bool:
        try:
            lock.mkdir(parents=True)
        except FileExistsError:
            return False
        return True

    expect(eventually(acquire, TIMEOUT_SECONDS), f"{lock.name} was left behind")
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            lock.rmdir()
