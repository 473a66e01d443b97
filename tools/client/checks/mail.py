"""`inbox send` and `inbox list`."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tools.client.checks.bench import Bench, unique
from tools.client.checks.command import PATIENCE_SECONDS, expect
from tools.client.team import LEAD, TEAMMATE
from tools.client.waiting import eventually

_HOLD_SECONDS = 2


def send(bench: Bench, agent: str) -> None:
    text = unique("mail")
    bench.run("inbox", "send", bench.address(agent), text)
    _expect_once(bench, agent, text)


def send_while_locked(bench: Bench, agent: str) -> None:
    text = unique("mail")
    inbox = bench.sandbox.config / "teams" / bench.team / "inboxes" / f"{agent}.json"
    lock = inbox.with_name(f"{inbox.name}.lock")
    # Old clients deliver a message again and again while they cannot mark it as read.
    eventually(lambda: not _has_unread(inbox), PATIENCE_SECONDS)
    with _holding(lock):
        command = bench.start("inbox", "send", bench.address(agent), text)
        time.sleep(_HOLD_SECONDS)
        expect(lock.is_dir(), "it broke a lock that was in use")
        expect(text not in _contents(inbox), "it wrote without the lock")
        expect(command.is_running, "it did not wait for the lock")
    command.finish()
    _expect_once(bench, agent, text)


def send_and_wait(bench: Bench, agent: str) -> str:
    return _send_and_wait(bench, bench.address(agent), agent)


def send_to_session(bench: Bench) -> None:
    text = unique("mail")
    bench.run("inbox", "send", f"session:{bench.session_id}", text)
    _expect_once(bench, LEAD, text)


def send_to_session_and_wait(bench: Bench) -> str:
    return _send_and_wait(bench, f"session:{bench.session_id}", LEAD)


def history(bench: Bench) -> None:
    for agent in (TEAMMATE, LEAD):
        text, address = unique("mail"), bench.address(agent)
        bench.run("inbox", "send", address, text, "--from", "ci")
        bench.await_told(agent, text)
        listed = bench.run("inbox", "list", address, "--history")
        found = [(m["from"], m["to"], m["read"]) for m in listed if m["text"] == text]
        expect(found == [("ci", agent, True)], f"the mail to {agent} is listed as {found}")


def _send_and_wait(bench: Bench, address: str, agent: str) -> str:
    text = unique("mail")
    command = bench.start("inbox", "send", address, text, "--wait", "--json")
    _expect_once(bench, agent, text)
    states = [receipt["state"] for receipt in json.loads(command.finish())]
    expect(states in (["taken"], ["seen"]), f"the receipts say {states}")
    return str(states[0])


def _expect_once(bench: Bench, agent: str, text: str) -> None:
    count = bench.await_told(agent, text).count(text)
    expect(count == 1, f"the model of {agent} got it {count} times")


def _contents(inbox: Path) -> str:
    return inbox.read_text() if inbox.exists() else ""


def _has_unread(inbox: Path) -> bool:
    return '"read":false' in "".join(_contents(inbox).split())


@contextmanager
def _holding(lock: Path) -> Iterator[None]:
    def acquire() -> bool:
        with suppress(FileExistsError):
            lock.mkdir(parents=True)
            return True
        return False

    expect(eventually(acquire, PATIENCE_SECONDS), f"{lock.name} was left behind")
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            lock.rmdir()
