"""`watch`, with real processes and files, notified and polling."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading

import pytest
from support.build import (
    Home,
    append,
    assistant,
    call,
    chain,
    letter,
    lines,
    mail,
    now,
    register,
    result,
    sid,
    user,
)
from support.drive import FIXTURES, PATIENCE, command, get, pluck
from support.posix_only import needs_posix

import claudefs
from claudefs.live.watch import small_files
from claudefs.live.watch.lists import TaskWatcher
from claudefs.live.watch.small_files import ProcessWatcher


@pytest.fixture
def watching(start, mode):
    def watching(*args, **options):
        return start("watch", "--debounce", "50ms", *args, *mode, **options).says("ready")

    return watching


def brief(change, *keys):
    return change["resource"], change["action"], *(change["record"][key] for key in keys)


def nothing_more(home, watcher):
    """Assert that nothing is pending: a task that is made now is the next change."""
    home.task("marker", 1)
    assert brief(watcher.next(), "list") == ("task", "created", "marker")


def test_a_task_is_reported_as_created_updated_and_deleted(home, watching):
    watcher = watching()
    path = home.task("crew", 1)
    assert watcher.next()["record"] == get("tasks")[0]
    home.task("crew", 1, status="completed")
    change = watcher.next()
    assert (change["previous"], change["path"]) == ({"status": "pending", "ready": True}, str(path))
    path.unlink()
    assert brief(watcher.next(), "status") == ("task", "deleted", "completed")
    assert watcher.finish(signal.SIGTERM) == (143, [])


def test_locks_half_written_files_and_identical_rewrites_are_not_reported(home, watching):
    task = home.task("crew", 1)
    plan = home.write("plans/p.md", "# P")
    team = home.team("crew", "qa")
    inbox = home.inbox("crew", "qa", mail("a", "b"))
    watcher = watching()
    for path in (task, plan, team, inbox):
        path.write_bytes(path.read_bytes())
    for name in ("tasks/crew/1.json.tmp.1", "tasks/crew/.lock", "tasks/crew/2.json.lock/x"):
        home.write(name, "{}")
    for path in (task, team, inbox):
        path.write_bytes(path.read_bytes()[:20])
    nothing_more(home, watcher)


def test_a_burst_of_rewrites_is_one_update(home, start):
    home.task("crew", 1)
    watcher = start("watch", "--debounce", "1s").says("ready")
    home.task("crew", 1, status="in_progress")
    home.task("crew", 1, status="completed")
    home.inbox("crew", "qa", mail("a", "not held back"))
    assert brief(watcher.next()) == ("message", "created")
    changes = {change["resource"]: change for change in watcher.take(2)}
    assert changes["task"]["previous"]["status"] == "pending"
    assert changes["task"]["record"]["status"] == "completed"


@pytest.mark.usefixtures("sweeps")
def test_teams_todos_plans_and_processes_are_reported(home, watching, client):
    watcher = watching("-r", "team,todo,plan,process")
    home.team("crew")
    assert brief(watcher.next(), "name") == ("team", "created", "crew")
    home.write(f"todos/{sid(1)}-agent-{sid(1)}.json", [{"content": "c"}])
    assert brief(watcher.next(), "content") == ("todo", "created", "c")
    home.write("plans/p.md", "# Title")
    assert brief(watcher.next(), "title") == ("plan", "created", "Title")
    register(home, client.pid)
    assert brief(watcher.next(), "status") == ("process", "created", "idle")
    home.team("crew", "qa")
    assert len(watcher.next()["previous"]["members"]) == 1
    client.kill()
    client.wait()
    assert brief(watcher.next()) == ("process", "deleted")


def test_a_session_is_reported_as_it_grows_is_retitled_moves_and_goes(home, watching):
    path = home.session(1, user("old"))
    watcher = watching("-r", "session,event,task")
    append(path, assistant("new"))
    assert brief(watcher.next(), "text") == ("event", "created", "new")
    change = watcher.next()
    listed = {**get("sessions")[0], "disk_size": None}
    assert (change["record"], change["previous"]["messages"]) == (listed, 1)
    home.write(
        "projects/-w-shop/sessions-index.json", {"entries": [{"sessionId": sid(1), "summary": "S"}]}
    )
    assert brief(watcher.next(), "title") == ("session", "updated", "S")
    (path.parent / "sessions-index.json").unlink()
    assert brief(watcher.next(), "title") == ("session", "updated", "old")
    moved = home.path / "projects/-w-other" / path.name
    os.renames(path, moved)
    assert brief(watcher.next(), "path") == ("session", "updated", str(moved))
    moved.unlink()
    assert brief(watcher.next(), "title") == ("session", "deleted", "old")
    nothing_more(home, watcher)


def test_a_title_that_is_only_in_its_own_file_is_reported(home, watching):
    home.session(1, user("old"))
    watcher = watching("-r", "session,task")
    for title in ("First", "Second name"):
        path = home.write(f"projects/-w-shop/{sid(1)}/custom-title.json", {"customTitle": title})
        assert brief(watcher.next(), "title") == ("session", "updated", title)
    path.unlink()
    assert brief(watcher.next(), "title") == ("session", "updated", "old")
    nothing_more(home, watcher)


def test_a_session_that_was_not_read_at_the_start_still_has_its_old_values(home, monkeypatch):
    monkeypatch.setattr("claudefs.live.watch.sessions._READ_AT_START", 0)
    path, gone = home.session(1, user("old")), home.session(2, user("doomed"))

    def act():
        append(path, assistant("new"))
        gone.unlink()

    changes = claudefs.watch(claudefs.Root(home), ["session"], debounce=0, on_ready=act)
    found = {change.action: change for change in (next(changes), next(changes))}
    assert (found["updated"].previous["messages"], found["deleted"].record["id"]) == (1, sid(2))


def test_a_fork_does_not_repeat_its_original(home, watching):
    shared = chain(user("a"), assistant("b"))
    home.session(1, *shared)
    watcher = watching("-r", "event")
    home.session(2, *shared, user("own"))
    assert brief(watcher.next(), "text") == ("event", "created", "own")


def test_a_message_is_reported_once_from_wherever_it_shows(home, watching):
    home.team("crew", "qa")
    lead = home.session(1, user("go"))
    watcher = watching("-r", "message,task")
    home.inbox("crew", "team-lead", mail("qa", "both", timestamp=now()))
    assert brief(watcher.next(), "source") == ("message", "created", "file")
    home.inbox("crew", "team-lead")
    assert brief(watcher.next(), "text") == ("message", "deleted", "both")
    append(lead, letter("qa", "both", timestamp=now()), letter("qa", "too quick", timestamp=now()))
    assert brief(watcher.next(), "text", "to", "team")[2:] == ("too quick", "team-lead", "crew")
    home.inbox("crew", "team-lead", mail("qa", "too quick", timestamp=now()))
    assert brief(watcher.next(), "source") == ("message", "created", "file")
    nothing_more(home, watcher)


def test_initial_gives_the_records_of_the_listings(watching):
    root = FIXTURES / "spec"
    status, changes = watching("--initial", root=root).finish(signal.SIGINT)
    assert status == 130
    for resource, listing in {
        "session": "sessions",
        "team": "teams",
        "message": "inbox",
        "task": "tasks",
        "todo": "todos",
        "plan": "plans",
    }.items():
        records = [change["record"] for change in changes if change["resource"] == resource]
        listed = get(listing, root=root)
        if resource == "session":
            listed = [{**session, "disk_size": None} for session in listed]
        assert sorted(map(json.dumps, records)) == sorted(map(json.dumps, listed))
    assert "event" not in pluck("resource", changes)


@pytest.mark.parametrize(
    "narrowing", [("-p", "/w/shop"), ("--team", "crew"), ("--session", sid(1))]
)
def test_a_filter_keeps_only_its_own_events_mail_and_tasks(home, watching, narrowing):
    home.team("crew")
    ours, theirs = home.session(1, user("a")), home.session(2, user("b", cwd="/x"), folder="-x")
    watcher = watching("-r", "event,task,message", *narrowing)
    for path, name in ((theirs, "other"), (ours, "crew")):
        append(path, assistant(name))
        home.inbox(name, "team-lead", mail("a", name))
        home.task(name, 1)
    changes = watcher.take(3)
    assert sorted(pluck("resource", changes)) == ["event", "message", "task"]
    assert "other" not in json.dumps(pluck("record", changes))


@needs_posix("deleting a root while it is watched")
def test_a_root_may_come_and_go(scratch, watching):
    watcher = watching(root=scratch / "later")
    for _ in range(2):
        Home(scratch / "later").task("crew", 1)
        assert brief(watcher.next()) == ("task", "created")
        shutil.rmtree(scratch / "later")
        assert brief(watcher.next()) == ("task", "deleted")


@pytest.mark.usefixtures("sweeps")
def test_none_of_a_thousand_files_in_fresh_folders_is_missed(home, watching):
    home.task("first", 1)
    home.session(0, user("first"))
    watcher = watching("-r", "task,event")
    for number in range(1, 501):
        home.task(f"list{number}", 1)
        home.agent(number, "a", assistant("hi"), folder=f"-f{number}")
    assert len({change["path"] for change in watcher.take(1000)}) == 1000
    nothing_more(home, watcher)


def test_it_ends_when_its_reader_does(home):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command(["watch"]), **pipes) as process:
        process.stderr.readline()
        process.stdout.close()
        assert process.wait(30) == 0


def test_a_long_idle_transcript_that_is_replaced_is_read_from_its_start(home, watching):
    path = home.session(1, user("old"), user("older"))
    os.utime(path, (1772370000, 1772370000))
    watcher = watching("-r", "event")
    home.write("new", lines(*(user(str(n), timestamp=now()) for n in range(4)))).replace(path)
    assert [change["record"]["text"] for change in watcher.take(4)] == list("0123")


@pytest.mark.parametrize(("status", "count"), [("waiting", 1), ("busy", 0)])
def test_a_prompt_that_follows_another_is_a_change(home, client, status, count):
    register(home, client.pid, status=status, startedAt=None, updatedAt=1_700_000_000_000)
    watcher = ProcessWatcher(claudefs.Root(home), 0)
    watcher.start()
    register(home, client.pid, status=status, startedAt=None, updatedAt=1_700_000_002_000)
    watcher.look(None, thorough=True)
    assert len(watcher.changes()) == count


def test_a_new_plan_asks_only_the_sessions_that_have_changed(home, monkeypatch):
    for number in range(1, 6):
        home.session(number, user("hi", slug=f"plan-{number}"))
    asked, note_owners = [], small_files.note_owners

    def noting(root, files, owners):
        asked.append(len(files))
        note_owners(root, files, owners)

    monkeypatch.setattr(small_files, "note_owners", noting)

    def write_plans():
        for number in (1, 2, 3):
            home.write(f"plans/plan-{number}.md", "# A plan")

    changes = claudefs.watch(home, "plan", poll=True, debounce=0, on_ready=write_plans)
    found = [next(changes).record["session_ids"] for _ in range(3)]
    changes.close()
    assert sorted(found) == [[sid(1)], [sid(2)], [sid(3)]]
    assert asked == [5]


def todo_write(name, is_error=False, **statuses):
    todos = [{"content": content, "status": status} for content, status in statuses.items()]
    return call("TodoWrite", {"todos": todos}, name), result("ok", name, is_error)


def test_checklists_are_reported_from_the_calls_that_took_effect(home, watching):
    path = home.session(1, user("go"), *todo_write("t1", a="pending", b="pending"))
    watcher = watching("-r", "todo,task")
    append(path, *todo_write("t2", is_error=True, refused="pending"))
    append(path, *todo_write("t3", a="completed", b="pending"))
    change = watcher.next()
    assert brief(change, "content", "source") == ("todo", "updated", "a", "transcript")
    assert change["previous"] == {"status": "pending"}
    home.agent(1, "sub", user("help"), *todo_write("t4", c="pending"))
    assert brief(watcher.next(), "content", "agent_id") == ("todo", "created", "c", "sub")
    append(path, *todo_write("t5", a="completed"))
    assert brief(watcher.next(), "content") == ("todo", "deleted", "b")
    nothing_more(home, watcher)


def test_a_checklist_that_is_both_in_a_file_and_in_a_call_is_reported_once(home, watching):
    path = home.session(1, user("go"))
    watcher = watching("-r", "todo,task")
    home.write(f"todos/{sid(1)}-agent-{sid(1)}.json", [{"content": "a", "status": "pending"}])
    append(path, *todo_write("t1", a="pending"))
    assert brief(watcher.next(), "source") == ("todo", "created", "file")
    nothing_more(home, watcher)


def test_initial_has_the_checklist_of_a_running_session(home, client, watching):
    path = home.session(1, user("go"), *todo_write("t1", a="pending"))
    register(home, client.pid)
    watcher = watching("-r", "todo", "--initial")
    assert watcher.next()["record"] == get("todos")[0]
    append(path, *todo_write("t2", a="completed"))
    assert brief(watcher.next(), "status") == ("todo", "updated", "completed")


def test_a_reader_that_dwells_on_a_change_loses_no_completion(home, monkeypatch):
    monkeypatch.setattr("claudefs.live.watch.lists._MEANWHILE_SECONDS", 0.01)
    was_seen, read = threading.Event(), TaskWatcher.read

    def reading(self, path):
        task = read(self, path)
        if task and task.status == "completed":
            was_seen.set()
        return task

    monkeypatch.setattr(TaskWatcher, "read", reading)
    home.task("crew", 1, status="in_progress")
    changes = claudefs.watch(home, "task", debounce=0, on_ready=lambda: home.task("other", 1))
    assert next(changes).record["list"] == "other"
    path = home.task("crew", 1, status="completed")
    assert was_seen.wait(PATIENCE)
    path.unlink()
    found = [(change.action, change.record["status"]) for change in (next(changes), next(changes))]
    changes.close()
    assert found == [("updated", "completed"), ("deleted", "completed")]


def task_update(number, status, **fields):
    name, inputs = f"toolu_{number}", {"taskId": str(number), "status": status}
    said = result(f"Updated task #{number} status", name, **fields)
    return call("TaskUpdate", inputs, name, **fields), said


def test_completions_that_were_wiped_between_two_looks_come_from_the_transcripts(home):
    path = home.session(1, user("go"))
    for number, status in enumerate(("completed", "in_progress", "pending"), 1):
        home.task(sid(1), number, status=status)
    watcher = TaskWatcher(claudefs.Root(home), 0)
    watcher.start()
    for number in (2, 3):
        append(path, *task_update(number, "completed", timestamp=now()))
    shutil.rmtree(home.path / "tasks" / sid(1))
    watcher.look(None, thorough=True)
    changes = watcher.changes()
    assert [(c.action, c.record.id, c.previous, c.progress) for c in changes] == [
        ("updated", "2", {"status": "in_progress"}, (2, 3)),
        ("updated", "3", {"status": "pending", "ready": True}, (3, 3)),
        ("deleted", "1", None, (3, 3)),
        ("deleted", "2", None, (2, 2)),
        ("deleted", "3", None, (1, 1)),
    ]
    assert {change.record.status for change in changes} == {"completed"}


@pytest.mark.parametrize("logged", ["deleted", "completed before it was reopened", "nothing"])
def test_an_open_task_that_goes_without_a_later_completion_stays_open(home, logged):
    path, task = home.session(1, user("go")), home.task(sid(1), 1)
    watcher = TaskWatcher(claudefs.Root(home), 0)
    watcher.start()
    if logged == "deleted":
        append(path, *task_update(1, "deleted", timestamp=now()))
    elif logged != "nothing":
        append(path, *task_update(1, "completed"))
    task.unlink()
    watcher.look(None, thorough=True)
    assert [(c.action, c.record.status) for c in watcher.changes()] == [("deleted", "pending")]


def test_a_task_is_reported_when_its_blocker_is_completed(home, watching):
    home.task("crew", 1)
    home.task("crew", 2, blockedBy=["1"])
    watcher = watching("-r", "task")
    home.task("crew", 1, status="completed")
    change = watcher.take(2)[1]
    assert (brief(change, "id", "ready")[2:], change["previous"]) == (("2", True), {"ready": False})


@pytest.mark.usefixtures("sweeps")
def test_a_lead_is_reported_idle_although_its_idle_pane_keeps_it_busy(home, client, watching):
    config = home.team("crew", "qa")
    stored = json.loads(config.read_bytes())
    stored["members"][1] |= {"backendType": "tmux", "tmuxPaneId": "%1", "isActive": False}
    config.write_text(json.dumps(stored))
    path = home.session(1, user("go"))
    register(home, client.pid, status="busy")
    watcher = watching("-r", "process")
    reply = assistant("done")
    reply["message"]["stop_reason"] = "end_turn"
    append(path, reply)
    assert brief(watcher.next(), "status") == ("process", "updated", "idle")


@pytest.mark.skipif(sys.platform != "linux", reason="it relies on how inotify treats hard links")
@pytest.mark.parametrize("args", [("watch", "-r", "event"), ("tail", "-f", "-n", 1, sid(1))])
def test_a_follower_polls_once_a_change_has_come_without_a_notification(home, scratch, start, args):
    path = home.session(1, user("old"))
    os.link(path, scratch / "link")  # what is written through it is not notified in the root
    follower = start(*args)
    follower.says("ready") if "watch" in args else follower.next()
    for text in ("first", "second", "third"):  # the first sweeps cannot tell that they found a miss
        append(scratch / "link", user(text))
        found = follower.next()
        assert found.get("record", found)["text"] == text
    follower.says("polling from now on")


def test_a_team_takes_in_the_named_list_that_it_uses(home, watching):
    home.team("crew")
    made = call("TaskCreate", {"subject": "Task 1"}), result("Task #1 created successfully")
    home.session(1, user("go"), *made)
    home.task("shared", 1)
    watcher = watching("-r", "task", "--team", "crew")
    home.task("unrelated", 2)
    home.task("shared", 1, status="completed")
    assert brief(watcher.next(), "list") == ("task", "updated", "shared")
