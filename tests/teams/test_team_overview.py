"""A team at a glance, whole mail, and the history that a terminal gets unasked."""

import json
import os
import shutil

import pytest
from rich.cells import cell_len
from support.build import assistant, at, call, letter, mail, register, result, sid, user
from support.drive import FIXTURES, get, pluck, run, screen, without_colour
from support.posix_only import needs_posix

import claudefs

NEW = FIXTURES / "2.1.358"
HOSTILE = "a\x1b[2Jb\x9b\u202ec"


def members(*args, **options):
    return {each["name"]: each for each in get("teams", "show", *args, **options)["members"]}


def teammate(home, session, name, *records):
    path = home.agent(session, f"a{name}", *records)
    path.with_suffix(".meta.json").write_text(json.dumps({"name": name, "teamName": "crew"}))


def test_a_team_shows_tasks_activity_and_mail(home):
    home.team("crew", "qa", "dev")
    home.session(1, user("go", timestamp=at(0)), letter("qa", "found a bug", timestamp=at(60)))
    teammate(home, 1, "dev", assistant("typing", timestamp=at(3000)))
    home.inbox("crew", "dev", mail("team-lead", "hurry", 120))
    home.task("crew", 1, status="completed", owner="dev")
    home.task("crew", 2, owner="dev")
    home.task("crew", 3, status="in_progress", owner="dev", subject="Fix it")
    home.task("crew", 4, owner="qa@crew", subject="Test it")
    home.task("crew", 5, status="in_progress", metadata={"_internal": True})
    team = get("teams", "crew")
    assert team["task_counts"] == {"pending": 2, "in_progress": 1, "completed": 1}
    assert pluck("text", team["latest_mail"]) == ["hurry", "found a bug"]
    assert pluck("id", team["open_tasks"]) == ["2", "3", "4"]
    assert pluck("task_id", team["members"]) == [None, "4", "3"]
    assert pluck("last_active", team["members"]) == [at(120), at(60), at(3000)]
    shown = " ".join(screen("teams", "crew", now=at(3600)).split())
    assert "1 of 4 done, 1 in progress, 2 pending" in shown
    assert "dev working 10m ago 1 [=] #3 Fix it" in shown
    assert "3 [=] Fix it dev 2 [ ] Task 2 dev" in shown
    assert "* 58m ago team-lead dev hurry" in shown


@pytest.mark.parametrize(
    ("stored", "status"),
    [("busy", "working"), ("idle", "idle"), ("shell", "idle"), ("waiting", "waiting")],
)
@pytest.mark.parametrize("names_process", [True, False])
def test_the_lead_agrees_with_ps_after_a_clear(home, client, stored, status, names_process):
    register(home, client.pid, 3, status=stored, waitingFor="permission prompt")
    started = json.loads((home.path / f"sessions/{client.pid}.json").read_bytes())["startedAt"]
    process = {"leadProcess": {"pid": client.pid}} if names_process else {}
    home.team("crew", "qa", createdAt=started + 1, **process)
    home.session(1, user("go"))
    home.session(3, user("again", **({} if names_process else {"teamName": "crew"})))
    (listed,) = get("ps")
    for name in ("crew", sid(1), sid(3)):
        lead = members(name)["team-lead"]
        assert lead["status"] == status
        assert (lead["session_id"], lead["waiting_for"]) == (sid(3), listed["waiting_for"])
    assert f"{sid(3)} (was {sid(1)[:8]})" in screen("teams", "crew")


def test_mail_between_two_clears_counts(home, client):
    home.team("crew", "qa", leadProcess={"pid": client.pid})
    register(home, client.pid, 3)
    home.session(1, letter("qa", "on it"))
    home.session(2, letter("qa", {"type": "idle_notification"}))
    teammate(home, 2, "qa", assistant("done"))
    home.session(3, user("again"))
    home.session(4, letter("qa", "of another team", teamName="other"))
    assert members("crew")["qa"]["status"] == "idle"
    assert len(get("teams", "crew")["latest_mail"]) == 2


def test_nobody_works_in_a_process_that_has_ended(home, client):
    home.team("crew", "qa", leadProcess={"pid": client.pid})
    home.task("crew", 1, status="in_progress", owner="qa")
    register(home, client.pid, status="busy")
    assert set(pluck("status", members("crew").values())) == {"working"}
    client.kill()
    client.wait()
    assert get("ps") == []
    assert set(pluck("status", members("crew").values())) == {"shut_down"}


def test_teammates_in_panes_have_their_own_sessions(home):
    shutil.copytree(
        FIXTURES / "2.1.358-panes", home.path, dirs_exist_ok=True, copy_function=shutil.copy
    )
    config = home.path / "teams/session-820ff6a7/config.json"
    config.write_text(json.dumps({**json.loads(config.read_bytes()), "createdAt": 1}))
    for name, member in members().items():
        own = get("sessions", "show", member["agent_id"])
        assert member["session_id"] == own["id"], name
        assert member["last_active"] >= own["modified"]


def test_inbox_gives_the_newest_few_and_whole_messages(home):
    long = "first line\n" + "word " * 40 + "end"
    plan = {"type": "plan_approval_request", "planContent": "# Plan\nstep one"}
    home.team("crew", "qa")
    home.inbox("crew", "qa", mail("a", "old", 1), mail("b", plan, 2), mail("c", long, 3))
    assert pluck("from", get("inbox", "-n", 2)) == ["c", "b"]
    assert pluck("from", get("inbox", "-n", 1, "--from", "a")) == ["a"]
    assert "end" not in screen("inbox")
    whole = screen("inbox", "--full").splitlines()
    assert {"    first line", "    step one"} <= set(whole)
    assert " ".join(whole).count("word") == 40
    assert max(map(cell_len, whole)) <= 80
    assert run("inbox", "--full").out == run("inbox").out
    with pytest.raises(claudefs.UsageError):
        claudefs.list_messages(home, limit=-1)


@pytest.mark.parametrize("words", ["teams crew", "inbox --full"])
def test_a_teams_text_never_steers_the_terminal(home, words):
    home.team("crew", HOSTILE, description=HOSTILE)
    home.task("crew", 1, owner=HOSTILE, subject=HOSTILE)
    payload = {"type": HOSTILE, HOSTILE: "x", "other": HOSTILE}
    home.inbox("crew", "team-lead", mail(HOSTILE, payload, summary=HOSTILE, color=HOSTILE))
    shown = run(*words.split(), "--format", "pretty", "--color").out
    assert not set(without_colour(shown)) & set("\x1b\x9b\u202e")


def test_a_sender_can_choose_its_colour(home):
    home.team("crew", "qa")
    run("inbox", "send", "qa", "hi", "--member-color", "pink")
    assert pluck("color", get("inbox")) == ["pink"]
    run("inbox", "send", "qa", "hi", "--member-color", "mauve", status=2)
    with pytest.raises(claudefs.UsageError, match="colour"):
        claudefs.send_message(home, "qa", "hi", member_color='red" x="')
    assert len(get("inbox")) == 1


def test_todos_are_filtered_by_status():
    root = FIXTURES / "spec"
    assert pluck("status", get("todos", "--status", "completed", root=root)) == ["completed"]
    assert len(claudefs.list_todos(root, statuses=["completed", "in_progress"])) == 2
    run("todos", "--status", "done", root=root, status=2)


@pytest.mark.parametrize("words", ["inbox @session-5161f5b3", "tasks session-5161f5b3"])
@pytest.mark.parametrize("is_team_gone", [False, True])
def test_a_terminal_falls_back_on_the_history_and_a_pipe_does_for_tasks(home, words, is_team_gone):
    shutil.copytree(NEW / "projects", home.path / "projects")
    if not is_team_gone:
        shutil.copytree(NEW / "teams", home.path / "teams")
    notice, *shown = screen(*words.split()).splitlines()
    assert "this is the history" in notice
    assert shown == screen(*words.split(), "--history").splitlines() != []
    piped = run(*words.split(), "--history").out if words.startswith("tasks") else ""
    assert run(*words.split(), status=None).out == piped


def test_a_filter_that_nothing_passes_brings_no_history(home):
    home.team("crew", "qa")
    home.inbox("crew", "team-lead", mail("dev", "new"))
    home.session(1, letter("qa", "old"))
    assert screen("inbox", "@crew", "--from", "qa") == "claudefs: no mail passes the filters\n"


def test_a_wiped_list_counts_as_progress_on_a_terminal(home):
    for folder in ("projects", "teams"):
        shutil.copytree(NEW / folder, home.path / folder)
    home.write("tasks/session-5161f5b3/.highwatermark", "10")
    total = len(get("tasks", "session-5161f5b3", "--history"))
    assert f"of {total} done" in screen("teams", "5161")
    assert not any(get("teams", "5161")["task_counts"].values())


def test_an_empty_last_checklist_gives_a_terminal_the_history(home):
    home.team("crew", "qa")
    item = {"content": "Ship", "status": "completed"}
    home.session(
        1, user("go"), call("TodoWrite", {"todos": [item]}), call("TodoWrite", {"todos": []})
    )
    home.session(2, user("go"))
    assert "`claudefs todos crew`" in screen("tasks", "crew")
    shown = screen("todos", "crew")
    assert "this is the history" in shown
    assert "[X]  Ship" in shown
    assert get("todos", "crew") == []
    assert screen("todos", sid(2)) == "claudefs: no todos\n"


def test_of_several_teams_one_must_be_named(home):
    home.team("red")
    home.team("blue", lead=2)
    refusal = run("teams", "show", status=2).err
    assert "there are 2 teams; name one of " in refusal
    assert "red" in refusal
    assert "blue" in refusal


def statuses(team="crew"):
    return {name: each["status"] for name, each in members(team).items()}


def test_the_teammate_whose_call_awaits_permission_is_the_one_who_waits(home, client):
    home.team("crew", "qa", "dev")
    home.session(1, user("go"), assistant("spawned"))
    teammate(home, 1, "qa", letter("team-lead", "test"), call("Bash", {"command": "rm x"}))
    register(home, client.pid, status="waiting", waitingFor="permission prompt", startedAt=None)
    assert statuses() == {"team-lead": "idle", "qa": "waiting", "dev": "starting"}
    assert "permission: Bash rm x" in screen("teams", "crew")
    register(home, client.pid, status="idle")
    assert statuses()["qa"] == "working"


@pytest.mark.parametrize("is_in_inbox", [True, False])
def test_mail_that_is_read_late_does_not_make_its_idle_sender_work(home, is_in_inbox):
    idle = {"type": "idle_notification", "timestamp": at(11)}
    home.team("crew", "qa")
    home.session(1, letter("qa", "done", timestamp=at(20)), letter("qa", idle, timestamp=at(20)))
    if is_in_inbox:
        entries = mail("qa", "done", 9, read=True), mail("qa", idle, 11, read=True)
        home.inbox("crew", "team-lead", *entries)
    else:
        teammate(home, 1, "qa", assistant("reported", timestamp=at(10)))
    assert statuses()["qa"] == "idle"


def test_a_sessions_mail_is_not_that_of_the_teammates_in_its_process(home):
    home.team("crew", "qa")
    from_socket = user("CI passed", isMeta=True, origin={"kind": "peer"})
    home.session(1, letter("qa", "for the lead"), from_socket)
    teammate(home, 1, "qa", letter("team-lead", "for qa"))
    assert pluck("text", get("inbox", f"session:{sid(1)}")) == ["for the lead", "CI passed"]


def test_inbox_without_an_address_falls_back_on_the_history_too(home):
    home.team("crew", "qa")
    home.session(1, letter("qa", "delivered"))
    assert "this is the history" in screen("inbox") and "delivered\n" in screen("inbox")
    assert get("inbox") == []


def test_a_teammate_is_not_waited_for_as_if_it_were_its_lead(home, client):
    home.team("crew", "qa")
    home.session(1, user("go"))
    teammate(home, 1, "qa", user("test"))
    register(home, client.pid)
    assert "wait message" in run("wait", "session", "qa", status=2).err
    assert get("wait", "session", "team-lead@crew")["status"] == "idle"


def test_an_awaited_message_is_shown_with_a_label_on_each_line(home):
    home.team("crew", "qa")
    home.inbox("crew", "qa", mail("ci", "red", 5))
    shown = screen("wait", "message", "qa", "--since", at(0)).splitlines()
    assert [line.split()[0] for line in shown] == ["From", "To", "Sent", "Message"]


def test_a_wiped_task_that_no_transcript_finished_has_an_unknown_outcome(home):
    created = result("Task #1 created successfully: Ship")
    home.session(1, call("TaskCreate", {"subject": "Ship"}), created)
    home.write(f"tasks/{sid(1)}/.highwatermark", "1")
    assert "outcome is unknown" in run("wait", "tasks", sid(1), "1", status=1).err
    assert "is unknown" in screen("tasks", sid(1))


def test_tab_offers_a_teammate_as_a_session(home):
    home.team("crew", "researcher")
    assert run("__complete", "tail", "-f", "res").out.split() == ["researcher@crew"]


@needs_posix("a current directory that can be deleted")
def test_a_deleted_directory_fails_only_what_names_it(home, tmp_path, monkeypatch):
    home.team("crew", "qa")
    home.session(1, user("go"))
    (tmp_path / "gone").mkdir()
    monkeypatch.chdir(tmp_path / "gone")
    os.rmdir(tmp_path / "gone")
    assert [each.id for each in claudefs.list_sessions(home, project="shop")] == [sid(1)]
    assert claudefs.show_team(home).name == "crew"
    with pytest.raises(claudefs.UsageError, match="current directory has been deleted"):
        claudefs.list_sessions(home, project=".")
