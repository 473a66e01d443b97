"""Checks of `tail --follow`, `watch` and `ps`."""

import re
import time
import uuid
from collections.abc import Callable
from dataclasses import replace

from tools.client import feature_team
from tools.client.checks.command import TIMEOUT_SECONDS, Command, expect
from tools.client.checks.harness import Harness, unique
from tools.client.checks.tasks import add_task
from tools.client.mock_api import Json, call, say
from tools.client.team import LEAD
from tools.client.waiting import eventually

_DUPLICATE_SECONDS = 2  # long enough for a second report of the same thing to show
# What only repeats another line, or is the client's bookkeeping.
_NO_NEWS = re.compile(
    r"Task(Create|Update)|[Tt]ask #|is idle:|deleted|blocks|busy|Spawned|Message sent|no output|@"
)


def follow(harness: Harness) -> None:
    """`tail -f` prints past events, and then a new prompt and its reply once each."""
    command = harness.start("tail", harness.session_id, "-f", "-n", "5", "--ndjson")
    command.await_record()
    prompt, reply = unique("prompt"), unique("reply")
    harness.client.ask(prompt, lambda _: [[say(reply)]])
    events = _matching_records(command, lambda event: event["text"] in (prompt, reply))
    kinds = [event["kind"] for event in events]
    expect(kinds == ["prompt", "reply"], f"a prompt and its reply came as {kinds}")


def follow_through_clear(harness: Harness) -> None:
    """After /clear, `tail -f` and `tail -f --team` go on, and a named session says where."""
    options = ("-f", "-n", "1", "--ndjson")
    moving = [
        harness.start("tail", "-p", str(harness.sandbox.project), *options),
        harness.start("tail", "--team", harness.team, *options),
    ]
    named = harness.start("tail", harness.session_id, *options)
    for command in (*moving, named):
        command.await_record()
    harness.client.enter("/clear")
    harness.client.await_quiet_screen()
    prompt, reply = unique("prompt"), unique("reply")
    harness.client.ask(prompt, lambda _: [[say(reply)]])
    for command in moving:
        events = _matching_records(command, lambda event: event["text"] in (prompt, reply))
        kinds = [event["kind"] for event in events]
        expect(kinds == ["prompt", "reply"], f"a prompt and its reply came as {kinds}")
    successor = events[0]["session_id"]
    expect(successor != harness.session_id, "/clear started no new session")
    named.await_notice(successor)
    expect(all(e["session_id"] != successor for e in named.records), "the named session moved on")


def watch_message(harness: Harness, agent: str) -> str:
    """`watch` reports one message to the agent as created exactly once."""
    command = _watch(harness, "message")
    text = unique("mail")
    harness.run("inbox", "send", harness.address(agent), text)
    harness.await_input(agent, text)
    changes = _matching_records(command, lambda change: change["record"]["text"] == text)
    created = [change["record"]["to"] for change in changes if change["action"] == "created"]
    expect(created == [agent], f"one message was reported as created for {created}")
    return ", ".join(change["action"] for change in changes)


def watch_task(harness: Harness) -> None:
    """`watch` reports the client's update of a task once, with the previous status."""
    task_id = add_task(harness, owner=LEAD)
    subject = unique("renamed")
    command = _watch(harness, "task")
    harness.have_lead_call(
        call("TaskUpdate", taskId=task_id, subject=subject, status="in_progress")
    )
    changes = _matching_records(command, lambda change: change["record"]["subject"] == subject)
    seen = []
    for change in changes:
        previous = change["previous"] or {}
        seen.append((change["action"], change["record"]["status"], previous.get("status")))
    expect(seen == [("updated", "in_progress", "pending")], f"one update was reported as {seen}")


def readable_team(harness: Harness) -> str:
    """At 80 columns, `watch` and `tail -f --team` tell each step of a team's work in one line."""
    session_id = str(uuid.uuid4())
    options = ("--team", session_id, "--format", "pretty")
    watch, tail = harness.start("watch", *options), harness.start("tail", "-f", *options)
    for command in (watch, tail):
        command.await_notice("ready")
    mode = "tmux" if harness.setup.in_pane else "in-process"
    client = feature_team.play(replace(harness.sandbox, project_name="store"), session_id, mode)
    client.exit()
    tail.await_notice("has ended")
    builder, tester = feature_team.BUILDER, feature_team.TESTER
    news = [
        rf"{builder} +│ started #1 Look up discount codes \(0/4 done\)",
        rf"{builder} +│ ▸ Edit cart.py +\+7 −2",
        r"Lower-case codes give no discount",
        r"One test of three fails",
        rf"{tester} +│ .*FAILED \(failures=1\)",
        rf"{tester} +│ waits: permission: Bash {feature_team.CLEAN_UP}",
        rf"{LEAD} │ finished #4 Document the codes \(4/4 done\)",
    ]
    of_lists = ["ready #3 Test the discounts", "all 4 tasks done"]
    return f"watch: {_judge(watch.lines, news + of_lists)}; tail: {_judge(tail.lines, news)}"


def _judge(lines: list[str], news: list[str]) -> str:
    """Expect each piece of news once, and that under a tenth of the lines are empty or cut."""
    for pattern in news:
        found = [line for line in lines if re.search(pattern, line)]
        expect(len(found) == 1, f"{pattern} is in {len(found)} lines of {lines}")
    names = {line.partition("│")[0].split()[-1] for line in lines if "│" in line}
    agents = {name for name in names if not name.startswith("team:")}
    expect(agents == {LEAD, feature_team.BUILDER, feature_team.TESTER}, f"it names {agents}")
    empty = [line for line in lines if _NO_NEWS.search(line)]
    cut = [line for line in lines if re.search(r"\S…", line)]
    expect(max(len(empty), len(cut)) * 10 < len(lines), f"no news in {empty}; cut: {cut}")
    expect(max(map(len, lines)) <= 80, "a line is wider than 80 columns")
    return f"{len(lines)} lines, {len(empty)} without news, {len(cut)} cut"


def ps(harness: Harness) -> None:
    """`ps` lists the client as idle, and as waiting while it asks for permission."""
    _expect_process(harness, pid=harness.client.pid, session_id=harness.session_id, status="idle")
    with harness.permission_prompt():
        _expect_process(harness, cwd=str(harness.sandbox.project), status="waiting", tool="Bash")


def _expect_process(harness: Harness, **wanted: object) -> None:
    """Expect that `ps` comes to list exactly one process, with these values."""

    def listed() -> list[Json]:
        return [{key: process[key] for key in wanted} for process in harness.run("ps")]

    is_listed = eventually(lambda: listed() == [wanted], TIMEOUT_SECONDS)
    expect(is_listed, f"it lists {listed()}, not {wanted}")


def _watch(harness: Harness, resource: str) -> Command:
    command = harness.start("watch", "--resource", resource, "--ndjson")
    command.await_notice("ready")
    return command


def _matching_records(command: Command, matches: Callable[[Json], bool]) -> list[Json]:
    """Wait for a matching record and for any duplicates of it, and return them all."""
    eventually(lambda: any(matches(record) for record in command.records), TIMEOUT_SECONDS)
    time.sleep(_DUPLICATE_SECONDS)
    expect(command.is_running, "the stream ended")
    return [record for record in command.records if matches(record)]
