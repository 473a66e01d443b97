"""`ps`: which sessions are running, and what they wait for."""

import os
import sys

import pytest
from build import call, register, result, user
from drive import FIXTURES, get, pluck, screen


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
