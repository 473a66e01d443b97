"""`ps`: which sessions are running, and what they wait for."""

import json
import os
import sys

import pytest
from build import call, register, result, sid, user
from drive import FIXTURES, get, pluck, run, screen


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
    assert "permission prompt: Bash rm x" in screen("ps", columns=100)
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
