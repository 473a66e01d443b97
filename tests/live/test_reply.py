"""`inbox send --reply`: this very message's delivery, and the last reply of its turn."""

import json
import os
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.build import (
    append,
    assistant,
    call,
    letter,
    mail,
    now,
    record,
    register,
    result,
    sid,
    user,
)
from support.drive import PATIENCE, need_posix, pluck, run, until

import claudefs
from claudefs.base.disk.documents import rewrite


def dated(each):
    time.sleep(0.002)
    return {**each, "timestamp": now()}


def log(path, *records):
    append(path, *map(dated, records))


def said(text, stop="end_turn", **fields):
    reply = assistant(text, **fields)
    reply["message"]["stop_reason"] = stop
    return reply


def asked(text="Why?"):
    return letter("claudefs", text)


def system(subtype, **fields):
    return record("system", subtype=subtype, **fields)


def feedback():
    return user("Stop hook feedback:\n[make test]: it fails", isMeta=True)


class Crew:
    """A running team whose client the test plays."""

    def __init__(self, home, client, start):
        self.home, self.client, self.start = home, client, start
        self.lead = home.session(1, user("go"), said("Started."))
        self.builder = self.join("builder")
        home.team("crew", "builder")
        self.status("busy")

    def join(self, name):
        path = self.home.agent(1, f"a{name}", letter("team-lead", "Wait"), said("Waiting."))
        path.with_suffix(".meta.json").write_text(json.dumps({"name": name, "teamName": "crew"}))
        return path

    def status(self, status, session=1, **fields):
        time.sleep(0.002)
        register(self.home, self.client.pid, session, status=status, startedAt=None, **fields)

    def inbox(self, name):
        return self.home.path / f"teams/crew/inboxes/{name}.json"

    def ask(self, name="builder", *options, waiting=1):
        asker = self.start("inbox", "send", f"{name}@crew", "Why?", "--reply", *options)
        inbox = self.inbox(name or "builder")
        until(lambda: inbox.exists() and inbox.read_text().count("Why?") == waiting)
        return asker

    def take(self, name="builder", count=None):
        rewrite(str(self.inbox(name)), list, lambda found: found.__delitem__(slice(count)))

    def report_idle(self, name="builder"):
        time.sleep(0.002)
        notice = {"type": "idle_notification", "from": name, "timestamp": now()}
        self.home.inbox("crew", "team-lead", mail(name, notice, timestamp=now()))


@pytest.fixture
def crew(home, client, start):
    return Crew(home, client, start)


def replies(asker, status=0):
    returned, receipts = asker.finish()
    assert returned == status, receipts
    return pluck("error" if status else "reply", receipts)


def still_waits(asker, seconds=0.7):
    with pytest.raises(subprocess.TimeoutExpired):
        asker.process.wait(seconds)


def test_a_busy_teammate_gives_the_answer_to_this_question(crew, mode):
    log(crew.builder, asked(), call("Bash", {"command": "make"}))
    asker = crew.ask("builder", *mode)
    log(crew.builder, result("ok"), said("The answer before."))
    crew.report_idle()
    crew.take()
    log(crew.builder, asked(), said("Let me see.", "tool_use"), call("Bash", {}, id="toolu_2"))
    still_waits(asker)
    log(crew.builder, result("ok", id="toolu_2"), said("One.", id="m"), said("Two.", id="m"))
    crew.report_idle()
    assert replies(asker) == ["One.\n\nTwo."]


def test_the_reply_is_printed_bare_and_whole(crew):
    answer = "a\tb\\\n" * 2000 + "end"

    def play():
        until(crew.inbox("builder").exists)
        until(lambda: "Why?" in crew.inbox("builder").read_text())
        crew.take()
        log(crew.builder, asked(), said(answer[:9], "max_tokens"), said(answer[9:]))
        crew.status("idle")

    with ThreadPoolExecutor() as pool:
        pool.submit(play)
        done = run("inbox", "send", "builder", "Why?", "--reply", "--timeout", PATIENCE)
    assert done.out == answer + "\n"


def test_the_same_words_twice_get_their_own_turns(crew):
    first, second = crew.ask(), crew.ask(waiting=2)
    still_waits(second)
    crew.take(count=1)
    log(crew.builder, asked(), said("First."))
    crew.take()
    log(crew.builder, asked(), said("Second."))
    crew.report_idle()
    assert (replies(first), replies(second)) == (["First."], ["Second."])


def test_the_same_words_that_a_lead_was_holding_are_not_ours(crew):
    asker = crew.ask("team-lead")
    log(crew.lead, asked(), said("To the one before."))
    still_waits(asker, 1)
    crew.take("team-lead")
    log(crew.lead, asked(), said("To ours."))
    crew.status("idle")
    assert replies(asker) == ["To ours."]


def test_a_stop_hook_that_blocks_does_not_end_a_teammates_turn(crew):
    asker = crew.ask()
    crew.take()
    log(crew.builder, asked(), said("Premature."))
    still_waits(asker, 1.5)
    log(crew.builder, feedback(), said("Final."))
    notice = {"type": "idle_notification", "from": "builder", "timestamp": now()}
    log(crew.lead, letter("builder", notice))  # the lead took it before anyone saw it
    assert replies(asker) == ["Final."]


@pytest.mark.parametrize("has_hook", [False, True])
def test_a_lead_answers_while_its_process_stays_busy(crew, has_hook):
    log(crew.builder, asked("Work"), call("Bash", {"command": "make"}))
    report = [system("stop_hook_summary")] * has_hook
    log(crew.lead, *report)
    asker = crew.ask("team-lead")
    crew.take("team-lead")
    log(crew.lead, asked())
    if has_hook:
        log(crew.lead, said("Premature."))
        still_waits(asker)
        log(crew.lead, feedback(), system("stop_hook_summary", hookErrors=["it fails"]))
    log(crew.lead, said("Final."), *[system("stop_hook_summary")] * has_hook)
    assert replies(asker) == ["Final."]


def test_the_duration_that_a_lead_logs_when_its_teammates_leave_ends_no_turn(crew):
    asker = crew.ask("team-lead")
    crew.take("team-lead")
    log(crew.lead, asked(), call("SendMessage", {}), result("sent"), system("turn_duration"))
    log(crew.lead, said("They have left."), system("turn_duration"))
    assert replies(asker) == ["They have left."]


def test_records_that_trail_the_status_are_waited_for(crew):
    asker = crew.ask()
    crew.take()
    log(crew.builder, asked(), said("Premature."))
    still_waits(asker, 1)
    late = dated(feedback()), dated(said("Final."))
    crew.status("idle")
    time.sleep(0.1)
    append(crew.builder, *late)
    assert replies(asker) == ["Final."]


def test_a_turn_is_followed_through_a_compaction_and_a_clear(crew):
    asker = crew.ask()
    crew.take()
    summary = user("This session is being continued from a previous conversation. Why?")
    log(crew.builder, asked(), said("Looking.", "tool_use"), call("Bash", {}), result("ok"))
    log(crew.builder, system("compact_boundary"), {**summary, "isCompactSummary": True})
    log(crew.builder, call("Bash", {}, id="toolu_2"))
    crew.home.team("crew", "builder", leadProcess={"pid": crew.client.pid})
    crew.home.session(2, dated(user("<command-name>/clear</command-name>")))
    crew.status("busy", 2)
    still_waits(asker)
    rest = dated(result("ok", id="toolu_2")), dated(said("Final."))
    crew.home.agent(2, "abuilder", *rest)  # it gets no sidecar
    crew.report_idle()
    assert replies(asker) == ["Final."]


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        (said("API Error: 529", "stop_sequence", isApiErrorMessage=True), "API Error: 529"),
        (user("[Request interrupted by user]"), "interrupted"),
        (user("<command-name>/clear</command-name>"), "without a last reply"),
        (result("stopped by a hook"), "without a last reply"),
    ],
)
def test_a_turn_that_is_cut_short_gives_no_reply(crew, ending, reason):
    asker = crew.ask("team-lead")
    crew.take("team-lead")
    log(crew.lead, asked(), said("Let me see.", "tool_use"), call("Bash", {}), ending)
    crew.status("idle")
    assert reason in replies(asker, 1)[0]


@pytest.mark.parametrize("is_seen", [False, True])
def test_an_agent_that_goes_away_ends_the_wait(crew, is_seen):
    asker = crew.ask()
    crew.take()
    if is_seen:
        log(crew.builder, asked(), said("Let me see.", "tool_use"))
    crew.home.team("crew")
    assert replies(asker, 1) != [None]


def test_a_timeout_prints_nothing_that_could_pass_for_a_reply(crew):
    done = run("inbox", "send", "builder", "Why?", "--reply", "--timeout", "50ms", status=124)
    assert (done.out, "do not resend" in done.err) == ("", True)
    run("inbox", "send", "builder", "Why?", "--unattended", status=2)


def test_a_team_gives_a_receipt_for_each_member(crew):
    asker = crew.ask("")
    crew.take()
    crew.take("team-lead")
    log(crew.lead, asked(), said("API Error: 500", "stop_sequence", isApiErrorMessage=True))
    log(crew.builder, asked(), said("Because."))
    crew.status("idle")
    status, receipts = asker.finish()
    assert (status, pluck("reply", receipts)) == (1, [None, "Because."])
    assert pluck("state", receipts) == ["seen", "seen"]


@pytest.mark.parametrize(
    "words",
    [
        "inbox send builder hi --reply",
        f"wait session {sid(1)}",
        "wait tasks crew",
        "wait message team-lead --from builder",
        "wait message --match never",
    ],
)
def test_unattended_names_the_call_that_waits_for_a_person(crew, words):
    crew.home.task("crew", 1, owner="builder")
    waiter = crew.start(*words.split(), "--unattended")
    still_waits(waiter)
    log(crew.builder, asked("Work"), call("Bash", {"command": "rm -r build"}))
    crew.status("waiting", waitingFor="permission prompt")
    waiter.says("builder waits for a person (permission prompt): Bash rm -r build")
    assert waiter.finish()[0] == 1


@pytest.fixture
def session(home, client):
    """A session with a socket: its transcript, and a function that sets its status."""
    need_posix("Unix sockets")
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{folder}/s")
        server.listen()
        server.settimeout(PATIENCE)

        def status(status):
            register(home, client.pid, status=status, messagingSocketPath=f"{folder}/s")

        def receive():
            with server.accept()[0] as connection, connection.makefile() as stream:
                return json.loads(stream.read())["message"]["content"]

        status("busy")
        yield home.session(1, user("go")), status, receive


def enqueued(text):
    return {"type": "queue-operation", "operation": "enqueue", "content": text}


def from_socket(text, pid):
    origin = {"kind": "peer", "from": "unknown", "verifiedPeerPid": pid}
    return user(f"Another Claude session sent a message:\n{text}", isMeta=True, origin=origin)


def test_the_library_gets_the_reply_to_mail_that_joins_a_turn(home, session):
    path, status, receive = session
    text = "Why is </teammate-message> logged?"
    with ThreadPoolExecutor() as pool:
        sent = pool.submit(
            claudefs.send_message, home, f"session:{sid(1)}", text, reply=True, timeout=PATIENCE
        )
        origin = {"kind": "peer", "verifiedPeerPid": os.getpid()}
        queued = {"type": "queued_command", "prompt": receive().replace("</", "<\\/")}
        joined = record("attachment", attachment={**queued, "origin": origin, "isMeta": True})
        log(path, call("Bash", {}), enqueued(text), result("ok"), joined, said("Because."))
        status("idle")
    assert [(each.state, each.reply) for each in sent.result()] == [("seen", "Because.")]


@pytest.mark.parametrize("other", ["build 1", "build 12"])
def test_a_message_that_the_socket_dropped_is_not_taken_for_anothers(session, start, other):
    path, status, receive = session
    sender = start("inbox", "send", f"session:{sid(1)}", "build 1", "--wait")
    receive()
    notice = "Dropped a peer message from unknown: sender exceeded the peer message rate limit."
    log(path, enqueued(other), system("informational", content=notice), from_socket(other, 1))
    status, (receipt,) = sender.finish()
    assert (status, receipt["state"], receipt["error"]) == (3, "failed", notice)
