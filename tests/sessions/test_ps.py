"""`ps`: which sessions are running, and what they wait for."""

import json
import os
import sys
from datetime import datetime

import pytest
from support.build import assistant, at, call, register, result, sid, user
from support.drive import FIXTURES, get, pluck, run, screen


def test_ps_says_who_waits_for_what(home, client):
    home.session(
        2,
        user("clean up"),
        call("Read", {}, "a"),
        result("", "a"),
        call("Bash", {"command": "rm x"}),
    )
    register(home, os.getpid(), 1)
    register(home, client.pid, 2, status="waiting", waitingFor="permission prompt")
    first, second = get("ps")
    assert (first["title"], first["tool"], first["tool_call"]) == ("clean up", "Bash", "rm x")
    assert second["status"] == "idle"
    assert "permission: Bash rm x" in screen("ps", columns=100)
    assert pluck("running", get("sessions")) == [True]


def test_ps_names_the_tool_of_a_captured_permission_prompt(home, client):
    moment = FIXTURES / "moments/2.1.358-pending-permission"
    (transcript,) = moment.glob("*.jsonl")
    home.write(f"projects/-home-dev-shop/{transcript.name}", transcript.read_bytes())
    register(home, client.pid, sessionId=transcript.stem, status="waiting")
    assert get("ps")[0]["tool"] == "Bash"


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"startedAt": 1000}, "exited"),
        ({"procStart": "1"}, "exited" if sys.platform == "linux" else "idle"),
        ({"pidDomain": "linux::pid:[1]"}, "unknown"),
        ({"updatedAt": 1000, "status": "busy"}, "busy"),
    ],
)
def test_liveness_is_the_pid_and_its_start(home, client, fields, status):
    register(home, client.pid, **fields)
    assert pluck("status", get("ps", "--all")) == [status]
    assert pluck("status", get("ps")) == ([] if status == "exited" else [status])


def test_a_session_with_only_a_background_command_alive_is_idle(home, client):
    register(home, client.pid, status="shell")
    (process,) = get("ps")
    assert (process["status"], process["background"]) == ("idle", False)
    assert process["status_since"]
    assert get("wait", "session", sid(1), "--status", "idle", "--timeout", "5s") == process


def test_a_spare_worker_is_no_session(home, client):
    home.session(1, user("hi"))
    register(home, client.pid, kind="bg", spare=True)
    assert get("ps", "--all") == []
    assert pluck("running", get("sessions")) == [False]
    assert get("wait", "session", sid(1))["status"] == "exited"
    assert "session:" not in run("__complete", "inbox", "send", "").out


def test_captured_background_jobs_are_marked(home, client):
    capture = FIXTURES / "background"
    for path in capture.glob("projects/*/*.jsonl"):
        home.write(path.relative_to(capture), path.read_bytes())
    for pid, path in zip([os.getpid(), client.pid], capture.glob("sessions/*"), strict=True):
        stored = json.loads(path.read_bytes())
        alive = {"pid": pid, "procStart": None, "startedAt": None}
        home.write(f"sessions/{pid}.json", stored | alive)
    assert [(p["job_id"], p["background"], p["status"], p["tool_call"]) for p in get("ps")] == [
        ("7367b3f2", True, "waiting", "rm cart.py"),
        ("0c7d71a8", True, "idle", None),
    ]
    assert "waiting (bg)" in screen("ps")


def bash(command, second):
    return call("Bash", {"command": command}, command, timestamp=at(second))


def asked_at(home, client, second, reason="permission prompt"):
    """The call that `ps` names for a wait that began at this second."""
    since = datetime.fromisoformat(at(second)).timestamp() * 1000
    register(home, client.pid, status="waiting", waitingFor=reason, updatedAt=since, startedAt=None)
    return get("ps")[0]["tool_call"]


@pytest.mark.parametrize(
    ("other_second", "named"), [(2, "rm x"), (13, "rm x"), (10.05, None), (9.5, None)]
)
def test_of_two_open_calls_only_one_made_just_before_the_wait_is_named(
    home, client, other_second, named
):
    home.agent(1, "asker", bash("rm x", 10))
    home.agent(1, "sleeper", bash("sleep 20", other_second))
    home.session(1, user("go"), assistant("both started"))
    assert asked_at(home, client, 10.1) == named


def test_a_call_is_asked_about_once_the_one_before_it_has_its_result(home, client):
    home.session(1, bash("make", 0), bash("rm x", 0), result("", "make", timestamp=at(30)))
    home.agent(1, "sleeper", bash("sleep 99", 20))
    assert asked_at(home, client, 30.1) == "rm x"


def test_a_subagents_call_is_named_and_not_the_call_that_started_it(home, client):
    home.agent(1, "asker", bash("rm x", 1))
    home.session(1, call("Agent", {"description": "Tidy"}, timestamp=at(0)))
    assert asked_at(home, client, 1.1) == "rm x"
    assert asked_at(home, client, 1.1, "dialog open") is None


def test_a_narrow_terminal_shows_the_file_that_is_asked_about(home, client):
    project = "/srv/checkouts/customers/acme/shop"
    edit = call("Write", {"file_path": f"{project}/src/prices.md"})
    home.session(1, user("Round the cart's total to whole cents"), edit)
    register(home, client.pid, cwd=project, status="waiting", waitingFor="permission prompt")
    assert screen("ps", columns=80).endswith("permission: Write src/prices.md\n")
