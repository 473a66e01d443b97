"""`wait`: for a session, for tasks and for a message."""

import json
import os
import shutil
import signal
import subprocess

import pytest
from support.build import (
    append,
    assistant,
    at,
    call,
    letter,
    mail,
    now,
    register,
    result,
    sid,
    user,
)
from support.drive import FIXTURES, PATIENCE, command, get, need_posix, pluck, run

BRIEFLY = "--timeout", "100ms"


def test_a_wait_ends_when_the_session_has_the_status(home, client, start, mode):
    register(home, client.pid, status="busy")
    waiter = start("wait", "session", sid(1), "--status", "idle", *mode).says("waiting")
    register(home, client.pid, status="idle")
    status, (process,) = waiter.finish()
    assert (status, process["status"]) == (0, "idle")
    assert get("wait", "session", sid(1))["pid"] == client.pid
    run("wait", "session", sid(1), "--since", now(), *BRIEFLY, *mode, status=124)


@pytest.mark.usefixtures("sweeps")
@pytest.mark.parametrize(("wanted", "status"), [("exited", 0), ("idle", 1)])
def test_a_session_that_dies_ends_the_wait(home, client, start, mode, wanted, status):
    register(home, client.pid, status="busy")
    waiter = start("wait", "session", sid(1), "--status", wanted, *mode).says("waiting")
    client.kill()
    assert waiter.finish()[0] == status


def test_wait_session_refuses_to_guess(home):
    home.session(1, user("elsewhere"))
    run("wait", "session", status=2)
    run("wait", "session", "ffff", status=2)
    assert get("wait", "session", "latest")["status"] == "exited"


@pytest.mark.parametrize("form", [["session", sid(1)], ["tasks", "crew"], ["message"]])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_killed_wait_is_no_success(scratch, start, form, number):
    waiter = start("wait", *form, root=scratch / "missing").says("waiting")
    assert waiter.finish(number) == (128 + number, [])


def test_a_wait_ends_when_the_tasks_are_completed(home, start, mode):
    waiter = start("wait", "tasks", "crew", *mode).says("waiting")
    home.task("crew", 2)
    home.task("crew", 1, status="completed")
    run("wait", "tasks", "crew", *BRIEFLY, status=124)
    assert pluck("id", get("wait", "tasks", "crew", 1)) == ["1"]
    run("wait", "tasks", "crew", 1, "--since", now(), *BRIEFLY, status=124)
    home.task("crew", 2, status="completed")
    status, tasks = waiter.finish()
    assert (status, pluck("id", tasks)) == (0, ["1", "2"])


@pytest.mark.parametrize(("last", "status"), [("completed", 0), ("in_progress", 1)])
def test_a_task_that_vanishes_is_judged_by_what_was_seen(home, start, mode, last, status):
    path = home.task("crew", 1, status=last)
    waiter = start("wait", "tasks", "crew", 1, 2, *mode).says("waiting")
    home.write("tasks/crew/.highwatermark", "1")
    path.unlink()
    home.task("crew", 2, status="completed")
    assert waiter.finish()[0] == status


@pytest.mark.parametrize(("ids", "status"), [([1, 10], 0), ([3], 1), ([5], 1), ([11], 124)])
def test_a_wiped_task_is_judged_by_the_transcripts(home, ids, status):
    shutil.copytree(FIXTURES / "2.1.358/projects", home.path / "projects")
    home.write("tasks/session-5161f5b3/.highwatermark", "10")
    run("wait", "tasks", "5161f5b3", *ids, *BRIEFLY, status=status)


def test_a_wiped_list_is_judged_by_the_transcripts(home):
    home.write(f"tasks/{sid(1)}/.highwatermark", "1")
    run("wait", "tasks", sid(1), *BRIEFLY, status=1)
    done = call("TaskUpdate", {"taskId": "1", "status": "completed"})
    home.session(1, user("go"), done, result("Updated task #1 status"))
    assert pluck("status", get("wait", "tasks", sid(1))) == ["completed"]
    run("wait", "tasks", sid(1), "--since", now(), *BRIEFLY, status=124)
    run("wait", "tasks", sid(1), 1, "--since", now(), *BRIEFLY, status=1)


@pytest.mark.parametrize("place", ["file", "transcript"])
def test_a_wait_ends_with_the_first_new_message_that_matches(home, start, mode, place):
    home.team("crew", "qa")
    lead, old = home.session(1, user("go")), mail("qa", "done before")
    home.inbox("crew", "team-lead", old)
    waiter = start("wait", "message", "team-lead", "--from", "qa", "--match", "^done", *mode)
    waiter.says("waiting")
    sent = [("other", "done"), ("qa", "not done"), ("qa", "done now")]
    if place == "file":
        home.inbox("crew", "team-lead", old, *(mail(*each, timestamp=now()) for each in sent))
    else:
        append(lead, *(letter(*each, timestamp=now()) for each in sent))
    status, (message,) = waiter.finish()
    assert (status, message["text"], message["source"]) == (0, "done now", place)
    assert get("wait", "message", "--since", at(-1))["text"] == "done before"


def test_send_then_wait_does_not_find_its_own_message(home):
    home.team("crew", "qa")
    (receipt,) = get("inbox", "send", "qa", "ping")
    waiting = "wait", "message", "@crew", "--since", receipt["timestamp"], *BRIEFLY
    run(*waiting, status=124)
    home.inbox("crew", "team-lead", mail("qa", "pong", timestamp=now()))
    assert json.loads(run(*waiting, "--json").out)["text"] == "pong"


def test_mail_that_was_sent_before_and_logged_after_does_not_count(home):
    home.team("crew", "qa")
    home.inbox("crew", "team-lead", mail("qa", "old", read=True))
    since = now()
    home.session(
        1, letter("qa", "old", timestamp=at(10**9)), letter("claudefs", "ours", timestamp=at(10**9))
    )
    run("wait", "message", "team-lead", "--since", since, *BRIEFLY, status=124)


def test_the_removal_of_the_team_ends_a_wait_for_its_mail(home, start):
    home.team("crew", "qa")
    waiter = start("wait", "message", "team-lead@crew").says("waiting")
    shutil.rmtree(home.path / "teams")
    assert waiter.finish()[0] == 1
    home.session(1, letter("qa", "last words", timestamp=now(), teamName="crew"))
    assert get("wait", "message", "team-lead@crew", "--since", "1m")["text"] == "last words"


def test_a_task_that_cannot_be_read_is_not_done(home):
    home.task("crew", 1, status="completed")
    home.write("tasks/crew/2.json", "{")
    run("wait", "tasks", "crew", *BRIEFLY, status=124)


@pytest.mark.parametrize(
    ("logged", "status"), [(lambda: at(0), 1), (now, 0)], ids=["before", "after"]
)
def test_only_a_completion_after_the_task_was_last_seen_counts(home, start, logged, status):
    path = home.task("named", 1)
    waiter = start("wait", "tasks", "named", 1).says("waiting")
    done = call("TaskUpdate", {"taskId": "1", "status": "completed", "subject": "Task 1"})
    home.session(1, done, result("Updated task #1 status", timestamp=logged()))
    path.unlink()
    assert waiter.finish()[0] == status


def test_an_edit_of_a_completed_task_is_no_new_completion(home):
    done = call("TaskUpdate", {"taskId": "1", "status": "completed"})
    home.session(1, user("go"), done, result("Updated task #1 status"))
    home.task(sid(1), 1, status="completed")
    run("tasks", "add", sid(1), "Next", "--blocked-by", 1)
    run("wait", "tasks", sid(1), 1, "--since", "1m", *BRIEFLY, status=124)
    run("wait", "tasks", sid(1), 1, "--since", at(0))


def test_a_list_whose_folder_is_gone_is_judged_by_the_transcripts(home):
    shutil.copytree(FIXTURES / "2.1.358/projects", home.path / "projects")
    assert len(get("wait", "tasks", "session-5161f5b3", "1,2")) == 2


def test_clearing_or_rewriting_is_no_exit(home, client, start):
    home.session(1, user("go"))
    path = register(home, client.pid, status="busy")
    waiter = start("wait", "session", sid(1)).says("waiting")
    path.write_text("")
    run("wait", "session", sid(1), *BRIEFLY, status=124)
    register(home, client.pid, 2, status="idle")
    assert pluck("status", waiter.finish()[1]) == ["idle"]
    run("wait", "session", sid(1), "--since", now(), status=1)


def with_closed_pipe(*words):
    """The exit status of a command whose reader has left before it starts."""
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        return subprocess.run(command(words), stdout=pipe, stderr=pipe, timeout=PATIENCE).returncode


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("wait tasks crew 1", 3),
        ("wait session latest --status busy", 3),
        (f"wait session {sid(9)}", 3),
        ("wait message", 3),
        ("inbox send builder hi --wait", 3),
        ("wait tasks crew 2", 0),
        ("wait session latest --status idle", 0),
    ],
)
def test_a_closed_pipe_is_a_success_only_if_the_thing_happened(home, client, words, status):
    home.session(1, user("hi"))
    register(home, client.pid)
    home.team("crew", "builder")
    home.task("crew", 1)
    home.task("crew", 2, status="completed")
    assert with_closed_pipe(*words.split()) == status


def test_a_session_has_not_exited_just_because_the_registrations_cannot_be_listed(home):
    need_posix("a link to itself")
    home.session(1, user("hi"))
    (home.path / "sessions").symlink_to("sessions")
    assert "sessions: cannot be read" in run("wait", "session", "latest", status=3).err


def reply(**fields):
    ended = assistant("done", timestamp=now(), **fields)
    ended["message"]["stop_reason"] = "end_turn"
    return ended


def test_a_session_of_an_old_client_runs_until_it_has_long_been_quiet(home, start, mode):
    path = home.session(1, user("hi", version="2.1.49", timestamp=now()))
    run("wait", "session", sid(1), *BRIEFLY, status=124)
    append(path, assistant("Let me look", version="2.1.49", timestamp=now()))
    run("wait", "session", sid(1), "--status", "busy,idle", *BRIEFLY, status=124)
    waiter = start("wait", "session", sid(1), *mode).says("waiting")
    append(path, reply(version="2.1.49"))
    status, (process,) = waiter.finish()
    assert (status, process["status"], process["pid"]) == (0, "idle", None)
    run("wait", "session", sid(1), "--status", "exited", *BRIEFLY, status=124)
    home.session(1, user("hi", version="2.1.49", timestamp=at(0)))
    assert get("wait", "session", sid(1), now=at(11 * 60))["status"] == "exited"


def test_a_teammate_in_a_pane_runs_until_it_leaves_its_team(home, client):
    def team(*members):
        members = [{"name": "team-lead"}, *members]
        home.team("crew", lead=2, members=members, leadProcess={"pid": client.pid})

    named, mate = {"teamName": "crew", "agentName": "mate"}, {"name": "mate", "backendType": "tmux"}
    home.session(1, user("hi", **named), assistant("done", **named))
    team(mate | {"isActive": True})
    run("wait", "session", sid(1), *BRIEFLY, status=124)
    team(mate | {"isActive": False})
    assert get("wait", "session", sid(1))["status"] == "idle"
    run("wait", "session", sid(1), "--since", now(), *BRIEFLY, status=124)
    team()
    assert get("wait", "session", sid(1))["status"] == "exited"
