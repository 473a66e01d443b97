"""`wait`: for a session, for tasks and for a message."""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait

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
from support.drive import FIXTURES, PATIENCE, command, get, need_posix, pluck, run, screen

from claudefs.live.watch.changes import Watcher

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


def test_a_session_without_a_registration_runs_while_it_writes(home):
    home.session(1, user("hi"), call("Bash", {}, timestamp=now()))
    run("wait", "session", sid(1), *BRIEFLY, status=124)
    progress = {"type": "progress", "timestamp": now(), "data": {"type": "bash_progress"}}
    home.session(1, user("hi"), call("Bash", {}, version="2.1.49"), progress)
    assert "is working: Bash" in run("wait", "session", sid(1), *BRIEFLY, status=124).err


def test_a_session_in_a_container_counts_if_its_status_is_dated_after_since(home):
    since = now()
    register(home, 77, pidDomain="linux::pid:[1]")
    run("wait", "session", sid(1), *BRIEFLY, status=124)
    assert get("wait", "session", sid(1), "--since", since)["status"] == "idle"


def test_the_running_session_is_the_default(home, client):
    home.session(1, user("an old job"))
    register(home, client.pid, 2)
    assert get("wait", "session", "-p", "/w/shop")["session_id"] == sid(2)


def test_a_lead_with_an_idle_pane_is_idle_once_its_stop_hook_has_run(home, client):
    mate = {"name": "mate", "backendType": "tmux", "isActive": False}
    home.team("crew", members=[{"name": "team-lead"}, mate])
    register(home, client.pid, status="busy")
    report = {"type": "system", "subtype": "stop_hook_summary"}
    path = home.session(1, user("go"), reply(), report, user("more"), reply())
    run("wait", "session", sid(1), *BRIEFLY, status=124)
    append(path, report)
    assert get("wait", "session", sid(1), "--timeout", PATIENCE)["status"] == "idle"


def test_a_timeout_lists_the_open_tasks_with_their_owners(home):
    home.task("crew", 1, status="completed")
    home.task("crew", 2, status="in_progress", owner="qa")
    said = run("wait", "tasks", "crew", 1, 2, 3, *BRIEFLY, status=124).err
    assert said.endswith("#2 Task 2 (qa, in_progress)\n  #3 (not there yet)\n")
    shown = screen("wait", "tasks", "crew", *BRIEFLY)
    assert "1 of 2 done; open: #2 Task 2 (qa, in_progress)" in shown


@pytest.mark.usefixtures("sweeps")
@pytest.mark.parametrize("words", [("tasks", "crew"), ("message", "team-lead@crew")])
@pytest.mark.parametrize("ending", ["removed", "killed"])
def test_a_wait_ends_when_its_team_is_gone(home, client, start, words, ending):
    home.team("crew", "qa")
    home.task("crew", 1)
    register(home, client.pid)
    waiter = start("wait", *words).says("waiting")
    if ending == "killed":
        client.kill()
        client.wait()
    else:
        shutil.rmtree(home.path / "teams")
    assert waiter.says("the team crew is gone").finish()[0] == 1


def test_a_list_that_was_finished_and_wiped_since_counts(home):
    def update(number, status, second):
        inputs, name = {"taskId": str(number), "status": status}, f"toolu_{number}"
        said = result(f"Updated task #{number} status", name, timestamp=at(second))
        return call("TaskUpdate", inputs, name, timestamp=at(second)), said

    home.session(1, *update(1, "deleted", 5), *update(2, "completed", 20))
    waiting = "wait", "tasks", sid(1), *BRIEFLY, "--since"
    assert pluck("id", get(*waiting, at(10))) == ["2"]  # the folder went with the client
    home.write(f"tasks/{sid(1)}/.highwatermark", "2")
    home.task(sid(1), 3)
    assert pluck("id", get(*waiting, at(10))) == ["2"]
    run(*waiting, at(30), status=124)
    home.write("tasks/by-hand/.highwatermark", "1")
    run("wait", "tasks", "by-hand", *BRIEFLY, "--since", "1m", status=1)


def test_ones_own_message_is_no_answer_under_any_name(home):
    home.team("crew", "qa")
    (receipt,) = get("inbox", "send", "team-lead", "ping", "--from", "ci")
    home.inbox("crew", "team-lead")
    path = home.session(1, letter("ci", "ping", timestamp=at(10**9)))
    waiting = "wait", "message", "team-lead", "--since", receipt["timestamp"], *BRIEFLY
    run(*waiting, status=124)
    append(path, letter("qa", "pong", timestamp=at(10**9)))
    assert get(*waiting)["text"] == "pong"


def test_mail_that_a_lead_holds_is_dated_by_its_sending(home):
    home.team("crew", "qa")
    routed = {"success": True, "routing": {"target": "@team-lead"}}
    sending = call("SendMessage", {"to": "team-lead", "message": "held"}, timestamp=at(10))
    path = home.agent(1, "aqa", sending, result("sent", toolUseResult=routed, timestamp=at(10)))
    path.with_suffix(".meta.json").write_text(json.dumps({"name": "qa", "teamName": "crew"}))
    lead = home.session(1, user("go", timestamp=at(0)))
    waiting = "wait", "message", "team-lead", *BRIEFLY, "--since"
    assert get(*waiting, at(5))["text"] == "held"
    append(lead, letter("qa", "held", timestamp=at(30)))
    run(*waiting, at(20), status=124)


def test_mail_that_is_taken_just_as_the_wait_starts_counts(home, monkeypatch):
    home.team("crew", "qa")
    home.inbox("crew", "team-lead", mail("qa", "Fixed.", 10))
    start = Watcher.start

    def start_and_take(*arguments):
        present = start(*arguments)
        home.inbox("crew", "team-lead")
        return present

    monkeypatch.setattr(Watcher, "start", start_and_take)
    assert get("wait", "message", "team-lead", "--since", at(0), *BRIEFLY)["text"] == "Fixed."


def test_match_is_tried_on_the_words_of_a_payload(home):
    home.team("crew", "qa")
    notice = {"type": "idle_notification", "result": 'Said "ok"\nand left'}
    home.inbox("crew", "team-lead", mail("qa", notice, 10))
    run("wait", "message", "--since", at(0), "--match", '^Said "ok"\nand', *BRIEFLY)


def test_an_unknown_sender_or_type_gets_a_warning(home):
    home.team("crew", "builder")
    home.team("solo", lead=2)
    waiting = "wait", "message", "team-lead", *BRIEFLY
    said = run(*waiting, "--from", "bilder", "--type", "idle_notice", status=124).err
    assert ("did you mean builder" in said, "mean idle_notification" in said) == (True, True)
    assert "warning" not in run(*waiting, "--from", "builder", "--type", "message", status=124).err


@pytest.mark.skipif(sys.platform != "linux", reason="it relies on how inotify treats hard links")
@pytest.mark.parametrize("form", ["session", "tasks", "send"])
def test_a_wait_polls_once_a_change_has_come_without_a_notification(
    home, scratch, client, start, form
):
    home.team("crew", "builder")
    transcript, task = home.session(1, user("go")), home.task("crew", 1)
    registration = register(home, client.pid, status="busy")
    path, args = {
        "session": (registration, ("wait", "session", sid(1))),
        "tasks": (task, ("wait", "tasks", "crew")),
        "send": (transcript, ("inbox", "send", "team-lead@crew", "Hello", "--wait")),
    }[form]
    os.link(path, scratch / "link")  # what is done through it is not notified in the root
    waiter = start(*args)
    with ThreadPoolExecutor() as pool:
        notice = pool.submit(waiter.says, "polling from now on")
        while not wait([notice], timeout=0.1).done:
            os.utime(scratch / "link")
        notice.result()
