"""The one rule for what an agent is doing, as `ps` and `teams` show it."""

import json
import os
import subprocess
import sys
from datetime import datetime

import pytest
from support.build import (
    assistant,
    at,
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
from support.drive import get, pluck, screen

KINDS = ["in-process", "tmux"]
ASKED = letter("team-lead", "go", timestamp=at(1))


def last_reply(second, stop="end_turn"):
    reply = assistant("Done.", timestamp=at(second))
    reply["message"]["stop_reason"] = stop
    return reply


def api_error(second):
    return assistant("Credit balance is too low", isApiErrorMessage=True, timestamp=at(second))


def bash(command, second):
    return call("Bash", {"command": command}, command, timestamp=at(second))


def process(home, client, status, second=0, **fields):
    since = datetime.fromisoformat(at(second)).timestamp() * 1000
    register(home, client.pid, status=status, updatedAt=since, startedAt=None, **fields)


def team_with(home, kind, *records, **config):
    """A lead whose turn has ended, and the teammate "mate" with these records."""
    members = [{"name": "team-lead"}, {"name": "mate", "backendType": kind, **config}]
    home.write(
        "teams/crew/config.json", {"name": "crew", "leadSessionId": sid(1), "members": members}
    )
    home.session(1, user("Start a team", timestamp=at(0)), last_reply(2))
    if kind == "tmux":
        home.session(2, *({**each, "teamName": "crew", "agentName": "mate"} for each in records))
    else:
        sidecar = home.agent(1, "amate", *records).with_suffix(".meta.json")
        sidecar.write_text(json.dumps({"name": "mate", "teamName": "crew"}))


def members(key="status"):
    return pluck(key, get("teams", "crew")["members"])


def test_the_lead_of_a_pane_is_busy_only_while_someone_works(home, client):
    process(home, client, "busy")
    team_with(home, "tmux", ASKED, bash("make", 3))
    assert (get("ps")[0]["status"], members()) == ("busy", ["idle", "working"])
    assert members("tool_call") == [None, "make"]
    team_with(home, "tmux", ASKED, last_reply(4))
    assert (get("ps")[0]["status"], members()) == ("idle", ["idle", "idle"])
    assert (get("ps")[0]["status_since"], members("status_since")) == (at(4), [at(2), at(4)])
    home.session(1, user("More"), last_reply(5, stop="tool_use"))
    assert (get("ps")[0]["status"], members()) == ("busy", ["working", "idle"])


def test_the_lead_of_an_idle_pane_is_busy_while_its_subagent_works(home, client):
    process(home, client, "busy")
    team_with(home, "tmux", ASKED, last_reply(4))
    home.agent(1, "ahelper", call("Bash", {"command": "make"}, timestamp=now()))
    assert get("ps")[0]["status"] == "busy"


def test_a_long_quiet_pane_has_exited_unless_its_team_is_known_to_run(home, client):
    team_with(home, "tmux", ASKED, last_reply(4))
    assert get("wait", "session", sid(2))["status"] == "exited"
    process(home, client, "busy")
    assert get("wait", "session", sid(2))["status"] == "idle"


def command(name):
    return user(f"<command-name>{name}</command-name>")


OUTPUT = user("<local-command-stdout>Set</local-command-stdout>")
TURN_END = record("system", subtype="turn_duration", timestamp=at(8))


@pytest.mark.parametrize(
    ("after", "status"),
    [
        ([command("/review")], "busy"),
        ([command("/model"), OUTPUT], "idle"),
        ([command("/brand-new"), OUTPUT], "idle"),
        ([user("Stop hook feedback:\nRun the tests", isMeta=True)], "busy"),
        ([user("More", timestamp=at(5)), last_reply(6, stop=None)], "busy"),
        ([user("More", timestamp=at(5)), last_reply(6, stop=None), TURN_END], "idle"),
        ([user("More", timestamp=at(9)), TURN_END], "busy"),
        ([user("Let them go", timestamp=at(5)), bash("ls", 6), TURN_END], "busy"),
        ([user("Let them go", timestamp=at(5)), bash("ls", 6), result("ok"), TURN_END], "busy"),
    ],
)
def test_what_follows_a_leads_reply_may_carry_it_on(home, client, after, status):
    process(home, client, "busy")
    team_with(home, "tmux", ASKED, last_reply(4))
    home.session(1, user("go", timestamp=at(0)), last_reply(2), *after)
    assert get("ps")[0]["status"] == status


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        (last_reply(3), "working"),
        (api_error(3), "idle"),
        (user("[Request interrupted by user]"), "idle"),
    ],
)
def test_a_pane_that_says_it_is_active_is_believed_unless_it_was_cut_short(home, ending, status):
    team_with(home, "tmux", ASKED, ending, isActive=True)
    assert members()[1] == status


@pytest.mark.parametrize("kind", KINDS)
def test_the_teammate_who_asks_is_named(home, client, kind):
    team_with(home, kind, ASKED, bash("touch made", 4))
    process(home, client, "waiting", 5, waitingFor="permission prompt")
    assert members() == ["idle", "waiting"]
    assert [(each["agent"], each["tool_call"]) for each in get("ps")] == [("mate", "touch made")]
    assert "mate needs permission: Bash touch made" in screen("ps", columns=120)


@pytest.mark.parametrize("kind", KINDS)
def test_an_error_is_a_failure_until_the_next_turn(home, client, kind):
    process(home, client, "idle")
    team_with(home, kind, ASKED, api_error(3))
    assert (members()[1], members("failure")) == ("idle", [None, "Credit balance is too low"])
    assert "mate failed" in " ".join(screen("teams", "crew").split())
    team_with(home, kind, ASKED, api_error(3), letter("team-lead", "again"))
    assert (members()[1], members("failure")) == ("working", [None, None])


def test_a_session_fails_on_an_error_that_is_not_tried_again(home, client):
    process(home, client, "idle", 4)
    home.session(1, user("go"), record("system", subtype="api_error"), last_reply(3))
    assert get("ps")[0]["failure"] is None
    home.session(1, user("go"), api_error(3))
    assert [(p["status"], p["failure"]) for p in get("ps")] == [
        ("idle", "Credit balance is too low")
    ]
    register(home, client.pid)  # it was resumed since
    assert get("ps")[0]["failure"] is None


def test_a_failure_that_only_mail_tells_is_shown(home):
    home.team("crew", "mate")
    notice = {"type": "idle_notification", "idleReason": "failed", "failureReason": "No credit"}
    home.session(1, letter("mate", notice))
    assert members("failure")[1] == "No credit"
    assert "has failed: No credit" in screen("inbox", "--history")


@pytest.mark.parametrize("kind", KINDS)
def test_a_plan_that_was_handed_in_waits_for_approval(home, kind):
    plan = call("ExitPlanMode", {}), result("Your plan has been submitted to the team lead")
    team_with(home, kind, ASKED, *plan, last_reply(3))
    assert (members()[1], members("waiting_for")[1]) == ("waiting", "plan approval")
    approved = letter("team-lead", "[Plan Approved]")
    team_with(home, kind, ASKED, *plan, last_reply(3), approved, last_reply(4))
    assert members()[1] == "idle"


def test_a_sessions_own_plan_is_shown_as_such(home, client):
    home.session(1, user("go"), call("ExitPlanMode", {}))
    process(home, client, "waiting", waitingFor="permission prompt")
    assert get("ps")[0]["waiting_for"] == "permission prompt"
    assert "plan approval" in screen("ps")


@pytest.mark.parametrize("kind", KINDS)
def test_a_turn_that_has_ended_outweighs_a_task_in_progress(home, kind):
    team_with(home, kind, ASKED, last_reply(3))
    home.task("crew", 1, status="in_progress", owner="mate")
    assert members()[1] == "idle"


@pytest.mark.parametrize(("second", "status"), [(2, "working"), (5, "idle")])
def test_a_turn_without_a_last_reply_is_ended_by_a_later_notice(home, second, status):
    team_with(home, "in-process", ASKED, bash("make", 3), result("", "make", timestamp=at(4)))
    home.inbox("crew", "team-lead", mail("mate", {"type": "idle_notification"}, second))
    assert members()[1] == status


@pytest.mark.parametrize(("job", "status"), [("busy", "busy"), ("idle", "idle"), (None, "idle")])
def test_a_parked_session_does_what_its_job_does(home, client, job, status):
    home.session(1, user("go"), bash("sleep 6", 1))
    process(home, client, "busy", parkedJobId="b")
    if job:
        register(home, os.getpid(), 2, kind="bg", jobId="b", status=job, startedAt=None)
    assert set(pluck("status", get("ps"))) == {status}


def test_asking_loads_no_index(home, client):
    team_with(home, "tmux", ASKED, last_reply(4))
    process(home, client, "busy")
    program = f"""
import sys
from claudefs.base.root import as_root
from claudefs.sessions.activity import Activities
from claudefs.sessions.running import registrations
root = as_root({str(home.path)!r})
print(Activities(root).of_process(*registrations(root)).state, "claudefs.index" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program]).split() == [b"idle", b"False"]


def sending(text, second, **routed):
    outcome = {"success": True, "routing": {"target": "@team-lead"}, **routed}
    return (
        call("SendMessage", {"message": text}, f"t{second}", timestamp=at(second)),
        result("Sent", f"t{second}", timestamp=at(second + 0.5), toolUseResult=outcome),
    )


@pytest.mark.parametrize("kind", KINDS)
def test_sent_mail_is_in_the_history_once_at_every_stage(home, kind):
    def stages():
        found = get("inbox", "team-lead@crew", "--history")
        return [(each["from"], each["source"], each["read"]) for each in found]

    held, delivered = ("mate", "transcript", False), ("mate", "transcript", True)
    team_with(home, kind, ASKED, *sending("red", 3), *sending("lost", 4, success=False))
    assert stages() == [held]
    assert get("teams", "crew")["latest_mail"][0]["text"] == "red"
    home.inbox("crew", "team-lead", mail("mate", "red", 3.2))
    assert stages() == [("mate", "file", False)]
    home.inbox("crew", "team-lead")
    team_with(home, kind, ASKED, *sending("red", 3), *sending("red", 9))
    home.session(1, letter("mate", "red", timestamp=at(5)))
    assert stages() == [held, delivered]
    home.session(1, *(letter("mate", "red", timestamp=at(20)) for _ in range(2)))
    assert stages() == [delivered, delivered]


def test_many_teams_are_each_described_as_one_alone_is(home):
    for number in range(1, 21):
        home.team(f"t{number}", "mate", lead=number)
        home.session(number, user("go"), *([last_reply(3)] if number % 2 else []))
        sidecar = home.agent(number, f"a{number}", ASKED).with_suffix(".meta.json")
        sidecar.write_text(json.dumps({"name": "mate", "teamName": f"t{number}"}))
    for team in get("teams"):
        assert team["members"] == get("teams", team["name"])["members"]
        assert team["members"][1]["status"] == "working"
