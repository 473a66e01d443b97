"""`inbox send`: the client's lock, its schema, and what happens after."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.build import append, letter, mail, now, register, sid, user
from support.drive import REPO, command, get, need, pluck, run, skip, until
from support.posix_only import need_posix, needs_posix

from claudefs.base.disk.documents import rewrite
from claudefs.base.errors import ClaudefsError


@pytest.fixture
def inbox(home):
    home.team("crew", "engineer", "qa")
    return home.inbox("crew", "engineer")


def entries(path):
    return json.loads(path.read_bytes())


def lock_of(path):
    return path.with_name(path.name + ".lock")


def files_under(home):
    return sorted(home.path.parent.rglob("*.json"))


def test_an_entry_has_the_clients_fields_and_no_nulls(inbox):
    (receipt,) = get("inbox", "send", "engineer", "héllo")
    (entry,) = entries(inbox)
    assert uuid.UUID(entry.pop("msg_id")).version == 4
    known = {"from": "claudefs", "text": "héllo", "msgV": 1, "type": "message", "read": False}
    assert entry == {**known, "timestamp": receipt["timestamp"]}
    assert (receipt["state"], os.listdir(inbox.parent)) == ("written", ["engineer.json"])


@needs_posix("file modes")
def test_other_entries_and_the_mode_are_kept(inbox):
    before = [{**mail("a", "cut \ud83d"), "big": 2**80, "sig": {"x": None}}, None]
    inbox.write_text(json.dumps(before))
    inbox.chmod(0o640)
    run("inbox", "send", "engineer@crew", "--from", "ci", "--summary", "s", input="piped\n")
    *kept, new = entries(inbox)
    assert (kept, inbox.stat().st_mode & 0o777) == (before, 0o640)
    assert (new["from"], new["summary"], new["text"]) == ("ci", "s", "piped")


def test_a_structured_message_is_checked_and_filled_in(inbox):
    send = "inbox", "send", "engineer", "--type"
    run(*send, "shutdown_request", "--payload", '{"reason": "done"}')
    payload = get("inbox")[0]["payload"]
    assert payload["requestId"].endswith("@engineer")
    assert (payload["from"], payload["timestamp"]) == ("claudefs", entries(inbox)[0]["timestamp"])
    for wrong in (
        "{}",
        "[",
        '{"taskId": 1, "subject": 2}',
        '{"taskId": 1, "subject": "s", "x": 1}',
    ):
        run(*send, "task_assignment", "--payload", wrong, status=2)
    run(*send, "task_asignment", status=2)
    assert len(entries(inbox)) == 1


@pytest.mark.parametrize(("address", "meant"), [("enginer@crew", "engineer"), ("qa@crw", "crew")])
def test_a_misspelt_name_makes_no_file(home, inbox, address, meant):
    before = files_under(home)
    assert f"did you mean {meant}" in run("inbox", "send", address, "hi", status=2).err
    assert files_under(home) == before
    run("inbox", "send", address, "hi", "--create")
    assert len(files_under(home)) == len(before) + 1


@pytest.mark.parametrize("address", ["../../x@crew", "a@../..", "a@..", "a@/tmp", "@", "a@"])
def test_a_name_cannot_lead_out(home, inbox, address):
    before = files_under(home)
    run("inbox", "send", address, "hi", "--create", status=2)
    assert files_under(home) == before


def test_a_link_cannot_lead_out(scratch, inbox):
    (scratch / "outside").write_text("[]")
    inbox.unlink()
    inbox.symlink_to(scratch / "outside")
    run("inbox", "send", "engineer", "hi", status=3)
    assert (scratch / "outside").read_text() == "[]"


@pytest.mark.parametrize("content", ['[{"from": "a"', "{}"])
def test_a_broken_inbox_is_left_alone_and_the_others_get_theirs(inbox, content):
    inbox.write_text(content)
    receipts = get("inbox", "send", "@crew", "hi", status=3)
    assert pluck("state", receipts) == ["written", "failed", "written"]
    assert inbox.read_text() == content


def test_an_empty_or_huge_message_is_refused(inbox):
    for text in ("", "x" * (2**20 + 1)):
        run("inbox", "send", "engineer", input=text, status=2)
    run("inbox", "send", "engineer", input="x" * 2**20)


def test_a_stray_byte_is_replaced(scratch, inbox):
    (scratch / "note").write_bytes(b"caf\xe9 red")
    run("inbox", "send", "engineer", input=b"caf\xe9 red")
    run("inbox", "send", "engineer", "--file", "note")
    run("inbox", "send", "engineer", "caf\udce9 red")
    assert pluck("text", entries(inbox)) == ["caf\ufffd red"] * 3


@pytest.mark.parametrize("waiting", [b"a log\n", b""])
def test_a_pipe_beside_a_text_is_left_unread_and_named_if_it_holds_data(inbox, waiting):
    reader, writer = os.pipe()
    os.write(writer, waiting)
    words = command(["inbox", "send", "engineer", "red"])
    done = subprocess.run(words, stdin=reader, capture_output=True, check=True)
    os.close(writer)
    with open(reader, "rb") as rest:
        assert (b"--attach -" in done.stderr, rest.read()) == (bool(waiting), waiting)
    assert pluck("text", entries(inbox)) == ["red"]


ANSWERS = {
    "shutdown_request": {},
    "shutdown_response": {"requestId": "r", "approve": True},
    "plan_approval_response": {"requestId": "r", "approved": True},
    "permission_response": {"request_id": "r", "subtype": "success"},
}


@pytest.mark.parametrize("kind", ANSWERS)
def test_an_answer_is_sent_only_to_a_client_that_may_act_on_it(home, inbox, client, kind):
    send = "inbox", "send", "engineer", "--from", "team-lead"
    typed = *send, "--type", kind, "--payload", json.dumps(ANSWERS[kind])
    register(home, client.pid, version="2.1.358")
    assert f"no {kind} was sent" in run(*typed, status=3).err
    run(*send, json.dumps({"type": kind, **ANSWERS[kind]}), status=3)
    register(home, client.pid, version="2.1.150").unlink()
    home.team("crew", "engineer", leadProcess={"pid": client.pid})
    run(*typed, status=3)
    assert entries(inbox) == []
    home.team("crew", "engineer")
    register(home, client.pid, version="2.1.150")
    assert (run(*typed).err, len(entries(inbox))) == ("", 1)


def test_a_held_lock_is_waited_for(inbox, start):
    lock_of(inbox).mkdir()
    sender = start("inbox", "send", "engineer", "hi")
    with pytest.raises(subprocess.TimeoutExpired):
        sender.process.wait(1)
    assert entries(inbox) == []
    lock_of(inbox).rmdir()
    assert (sender.finish()[0], len(entries(inbox))) == (0, 1)


def test_only_a_stale_directory_is_broken(inbox):
    lock_of(inbox).mkdir()
    os.utime(lock_of(inbox), (time.time() - 11,) * 2)
    run("inbox", "send", "engineer", "hi")
    lock_of(inbox).write_text("")
    os.utime(lock_of(inbox), (0, 0))
    assert "delete it" in run("inbox", "send", "engineer", "hi", status=3).err
    assert (lock_of(inbox).is_file(), len(entries(inbox))) == (True, 1)


def test_the_wait_for_a_lock_is_bounded(inbox, monkeypatch):
    monkeypatch.setattr("claudefs.base.disk.lock._PATIENCE_SECONDS", 0.1)
    lock_of(inbox).mkdir()
    with pytest.raises(ClaudefsError, match="stayed locked"):
        rewrite(str(inbox), list, list.clear)


def test_nothing_is_written_after_the_lock_is_lost(inbox):
    def steal(found):
        found.append("late")
        lock_of(inbox).rmdir()
        lock_of(inbox).mkdir()

    with pytest.raises(ClaudefsError, match="was lost"):
        rewrite(str(inbox), list, steal)
    assert sorted(os.listdir(inbox.parent)) == ["engineer.json", "engineer.json.lock"]
    assert entries(inbox) == []


SIGNALLED = """
import os, sys
from claudefs.cli.main import run
step, number = sys.argv.pop(1), int(sys.argv.pop(1))
real = getattr(os, step)
def signalled(*args, **options):
    result = real(*args, **options)
    os.kill(os.getpid(), number)
    return result
setattr(os, step, signalled)
run()
"""


@pytest.mark.parametrize("step", ["mkdir", "chmod", "fsync", "replace"])
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
@needs_posix("signals between processes")
def test_a_signal_at_any_step_leaves_the_inbox_usable(inbox, step, name):
    number = signal.Signals[name]
    inbox.write_text(json.dumps([mail("a", "old")]))
    words = [step, str(int(number)), "inbox", "send", "engineer", "new"]
    done = subprocess.run([sys.executable, "-c", SIGNALLED, *words], capture_output=True)
    assert pluck("text", entries(inbox)) == (["old", "new"] if step == "replace" else ["old"])
    if number == signal.SIGKILL:
        assert os.listdir(lock_of(inbox)) == []  # so the client can clear it
        os.utime(lock_of(inbox), (0, 0))
        run("inbox", "send", "engineer", "next")
    else:
        assert (done.returncode, done.stderr) == (128 + number, b"")
    assert os.listdir(inbox.parent) == ["engineer.json"]


NODE_PEER = """
const fs = require('fs'), lockfile = require('proper-lockfile');
const [inbox, name, count] = process.argv.slice(1);
async function edit(change) {
  const retries = {retries: 5000, minTimeout: 2, maxTimeout: 20};
  const release = await lockfile.lock(inbox, {retries});
  fs.writeFileSync(inbox, JSON.stringify(change(JSON.parse(fs.readFileSync(inbox)))));
  await release();
}
(async () => {
  for (let n = 0; n < count; ) {
    await edit(entries => {
      if (name !== 'consumer') return [...entries, {from: name, text: `${name} ${n++}`}];
      for (const entry of entries) { console.log(entry.text); n++; }
      return [];
    });
    await new Promise(wake => setTimeout(wake, 10));
  }
})();
"""
WRITER = """
import os, sys
from claudefs.cli import Surroundings
from claudefs.cli.main import main
here = Surroundings(sys.stdin, sys.stdout, sys.stderr, os.environ)
for n in range(25):
    assert main(["inbox", "send", "engineer", f"{sys.argv[1]} {n}"], here) == 0
"""


def test_ten_writers_and_a_consumer_lose_and_double_nothing(inbox):
    modules = REPO / ".cache/node/node_modules"
    if not (modules / "proper-lockfile").is_dir():
        skip("proper-lockfile is not installed; `make peers` does that")
    node = [need("node"), "-e", NODE_PEER, str(inbox)]
    names = [f"w{n}" for n in range(10)]
    options = {"env": {**os.environ, "NODE_PATH": str(modules)}, "stdout": subprocess.PIPE}
    started = [subprocess.Popen([*node, "consumer", "250"], **options)]
    started += [subprocess.Popen([*node, name, "25"], **options) for name in names[:2]]
    started += [
        subprocess.Popen([sys.executable, "-c", WRITER, name], **options) for name in names[2:]
    ]
    try:
        consumed, *_ = [process.communicate(timeout=120)[0] for process in started]
    finally:
        for process in started:
            process.kill()
    assert sorted(consumed.decode().splitlines()) == sorted(
        f"{w} {n}" for w in names for n in range(25)
    )
    assert ([process.returncode for process in started], entries(inbox)) == ([0] * 11, [])


@pytest.mark.parametrize("state", ["taken", "seen"])
def test_wait_tells_taken_from_seen(home, inbox, start, mode, state):
    lead = home.session(1, user("go"))
    inbox = home.inbox("crew", "team-lead")
    sender = start("inbox", "send", "team-lead", "ping", "--wait", *mode)
    until(lambda: entries(inbox))
    if state == "seen":
        append(lead, letter("claudefs", "ping", timestamp=now(), teamName="crew"))
    rewrite(str(inbox), list, list.clear)
    status, (receipt,) = sender.finish()
    assert (status, receipt["state"]) == (0, state)


def test_a_send_that_times_out_is_still_written(inbox):
    done = run(
        "inbox", "send", "engineer", "hi", "--wait", "--timeout", "50ms", "--json", status=124
    )
    assert (json.loads(done.out)[0]["state"], "do not resend" in done.err) == ("written", True)


def test_a_send_says_when_nobody_is_listening(home, client):
    home.team("alone")
    assert "no teammate" in run("inbox", "send", "team-lead@alone", "hi").err
    run("inbox", "send", "team-lead@alone", "hi", "--wait", "--timeout", "100ms", status=1)
    home.team("dead", "qa", leadProcess={"pid": client.pid})
    assert run("inbox", "send", "qa@dead", "hi").err == ""
    client.kill()
    client.wait()
    assert "is gone" in run("inbox", "send", "qa@dead", "hi", "--wait", status=1).err


@pytest.fixture
def listener():
    need_posix("Unix sockets")
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{folder}/s")  # a socket's path must be short
        server.listen()
        server.settimeout(30)
        yield server


def test_a_session_gets_one_line_on_its_socket(home, client, listener):
    register(home, client.pid, messagingSocketPath=listener.getsockname())
    (receipt,) = get("inbox", "send", f"session:{sid(1)[:8]}", "a\nb")
    with listener.accept()[0] as connection:
        assert (
            connection.recv(999) == b'{"type":"user","message":{"role":"user","content":"a\\nb"}}\n'
        )
    assert (receipt["session_id"], receipt["state"]) == (sid(1), "written")


def test_a_session_is_told_the_sender_in_the_text(home, client, listener):
    register(home, client.pid, messagingSocketPath=listener.getsockname())
    run("inbox", "send", f"session:{sid(1)}", "hi", "--from", "ci")
    with listener.accept()[0] as connection:
        assert json.loads(connection.recv(999))["message"]["content"] == "hi\n(from ci)"


def test_a_log_is_cut_to_what_a_socket_takes(home, client, listener):
    def receive():
        with listener.accept()[0] as connection, connection.makefile(encoding="utf-8") as stream:
            return stream.read()

    register(home, client.pid, messagingSocketPath=listener.getsockname())
    log = '"🛒"\n' * 200_000 + "the end"
    with ThreadPoolExecutor() as pool:
        received = pool.submit(receive)
        run("inbox", "send", f"session:{sid(1)}", "red", "--attach", "-", input=log)
    assert 2**20 - 20 < len(received.result().encode("utf-16-le")) // 2 <= 2**20
    assert json.loads(received.result())["message"]["content"].endswith("the end")


@pytest.mark.parametrize(("character", "times"), [('"', 2**19), ("\x01", 2**18), ("x", 2**20)])
def test_a_text_too_long_for_the_socket_once_escaped_is_refused(
    home, client, listener, character, times
):
    text = character * times
    register(home, client.pid, messagingSocketPath=listener.getsockname())
    assert "too long" in run("inbox", "send", f"session:{sid(1)}", input=text, status=2).err
    listener.setblocking(False)
    with pytest.raises(BlockingIOError):
        listener.accept()


def test_no_connection_without_a_live_process_and_a_socket(home, client, listener):
    def refusal():
        return run("inbox", "send", f"session:{sid(1)}", "hi", status=3).err

    record = register(home, client.pid)
    assert "no socket" in refusal()
    register(home, client.pid, messagingSocketPath=str(record))
    assert "not a socket of your own" in refusal()
    register(home, client.pid, messagingSocketPath=listener.getsockname(), startedAt=1000)
    assert "not running" in refusal()
    listener.setblocking(False)
    with pytest.raises(BlockingIOError):
        listener.accept()


def test_a_broadcast_that_is_cut_off_prints_its_receipts(home, inbox, start):
    lock_of(inbox).mkdir()
    sender = start("inbox", "send", "@crew", "hi")
    after_the_first = [inbox.name, lock_of(inbox).name, "team-lead.json"]
    until(lambda: sorted(os.listdir(inbox.parent)) == after_the_first)
    time.sleep(0.2)  # nothing outside shows that the first receipt has been made
    status, receipts = sender.finish(signal.SIGTERM)
    assert (status, pluck("to", receipts)) == (143, ["team-lead"])


def test_a_broadcast_is_refused_where_the_members_are_unknown(home, inbox):
    home.write("teams/crew/config.json", "{")
    assert "nothing was sent" in run("inbox", "send", "@crew", "hi", status=3).err


def test_create_knows_a_team_by_its_lead(inbox):
    assert get("inbox", "send", f"new@{sid(1)[:8]}", "hi", "--create")[0]["team"] == "crew"
    assert "no such team" in run("inbox", "send", "a@fresh", "hi", "--create").err
