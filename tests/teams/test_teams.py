"""Reading teams, mail, todos and plans."""

import json
import shutil
import threading

import pytest
from support.build import at, call, letter, mail, register, sid, user
from support.drive import FIXTURES, SHARED, get, need_corpus, on_terminal, pluck, run, screen

from claudefs.base.disk.files import load_json
from claudefs.teams import payloads

SPEC, NEW, OLD = (FIXTURES / name for name in ("spec", "2.1.358", "2.1.49"))


def statuses(*args, **options):
    return {m["name"]: m["status"] for m in get("teams", "show", *args, **options)["members"]}


def test_a_team_is_listed_with_or_without_a_config():
    ide, bare = get("teams", root=SPEC)
    assert (ide["name"], ide["created"]) == ("ide", at(0))
    assert [(m["color"], m["unread"]) for m in ide["members"]] == [
        ("blue", 3),
        ("green", 1),
        ("yellow", 0),
    ]
    assert pluck("name", bare["members"]) == ["helper"]
    assert (
        run("teams", "--fields", "members", root=SPEC).out == "team-lead,designer,tester\nhelper\n"
    )


@pytest.mark.parametrize(
    ("scope", "found"), [("c:\\DEV", 1), ("C:/dev/ide/src", 1), ("C:\\dev\\id", 0)]
)
def test_a_team_is_in_under_or_above_the_project(scope, found):
    assert len(get("teams", "-p", scope, root=SPEC)) == found


def test_the_two_folders_of_a_mixed_case_name_are_one_team(home):
    home.team("Shop Crew.v2", "QA Bot.v2-x/é", folder="shop-crew-v2")
    inbox = home.inbox("Shop-Crew-v2", "QA-Bot-v2-x--", mail("team-lead", "hi"))
    (team,) = get("teams")
    assert team["members"][1]["unread"] == 1
    run("inbox", "send", "QA Bot.v2-x/é@shop-crew-v2", "again")
    assert pluck("text", json.loads(inbox.read_bytes())) == ["hi", "again"]


def test_a_members_status_follows_from_its_mail_and_its_tasks(home):
    home.team("crew", "new", "busy", "resting", "woken", "gone")
    home.task("crew", 1, owner="busy", status="in_progress")
    idle, bye = {"type": "idle_notification"}, {"type": "shutdown_approved"}
    home.inbox(
        "crew", "team-lead", mail("resting", idle, 1), mail("woken", idle, 1), mail("gone", bye, 1)
    )
    home.inbox("crew", "woken", mail("team-lead", "go on", 2, read=True))
    home.inbox("crew", "typo", mail("team-lead", "lost"))
    expected = {"new": "starting", "busy": "working", "resting": "idle", "woken": "working"}
    assert statuses("crew") == {"team-lead": "working", **expected, "gone": "shut_down"}


def test_statuses_come_from_transcripts_where_mail_is_removed():
    found = statuses("5161f5b3", root=NEW)
    assert (found["researcher"], found["planner"]) == ("idle", "shut_down")


def test_the_corpus_teams_read_cleanly():
    need_corpus()
    root = SHARED / "corpus/hive"
    assert statuses("analysis-team", "--strict", root=root)["task-analyst"] == "shut_down"


def test_mail_is_newest_first_and_filtered():
    found = get("inbox", "team-lead@ide", root=SPEC)
    assert pluck("type", found) == [
        "shutdown_response",
        "idle_notification",
        "plan_approval_request",
    ]
    assert found[0]["payload"]["approve"] is True
    assert len(get("inbox", "@ide", "--unread", root=SPEC)) == 4
    assert len(get("inbox", "--from", "tester", "--type", "idle_notification", root=SPEC)) == 1
    assert "rejects the plan: Too wide" in screen("inbox", "designer", root=SPEC, columns=120)


def test_every_captured_payload_has_a_line_and_can_be_composed():
    entries = [
        json.loads(line)
        for p in FIXTURES.glob("inbox-entries/*")
        for line in p.read_bytes().splitlines()
    ]
    found = [payloads.parse(e["entry"]["text"]) for e in entries if e["written_by"] == "client"]
    assert len({payload["type"] for payload in found if payload}) == 9
    for payload in filter(None, found):
        assert payload["type"] not in payloads.describe(payload)
        assert payloads.compose(payload["type"], payload, "a", "b", "c", at(0)) == payload


def test_one_bad_entry_or_file_hides_nothing_else(home):
    home.team("crew", "a", "b")
    home.inbox("crew", "a", None, mail("x", "kept"))
    home.write("teams/crew/inboxes/b.json", "[{")
    done = run("inbox", "--fields", "text")
    assert (done.out, done.err.count("warning")) == ("kept\n", 2)


def test_a_half_written_file_is_read_again(home):
    path = home.write("half.json", "[1,")
    threading.Timer(0.02, path.write_text, ["[1, 2]"]).start()
    assert load_json(str(path)) == [1, 2]


def test_a_bare_name_prefers_the_running_team(home, client):
    home.team("stale", "qa", lead=1)
    home.team("live", "qa", lead=2)
    assert "qa@stale" in run("inbox", "send", "qa", "hi", status=2).err
    register(home, client.pid, 2)
    assert get("inbox", "send", "qa", "hi")[0]["team"] == "live"


def test_history_has_what_the_client_removed():
    assert get("inbox", root=NEW) == []
    found = get("inbox", "researcher", "--history", "--from", "ops", root=NEW)
    assert [(m["text"], m["team"]) for m in found] == [
        ("Please check the tax rounding too", "session-5161f5b3")
    ]
    panes = get("inbox", "builder", "--history", root=FIXTURES / "2.1.358-panes")
    assert "PANE01 hello" in pluck("text", panes)


def test_history_knows_recipients_on_2_1_150():
    found = get("inbox", "--history", root=FIXTURES / "scripted/2.1.150")
    assert set(pluck("to", found)) == {"team-lead", "researcher"}


def test_history_repeats_nothing_that_an_inbox_holds():
    texts = pluck("text", get("inbox", "--history", root=OLD))
    assert texts.count("Please check the tax rounding too") == 1
    assert texts.count("cart.py has one function") == 1


@pytest.mark.parametrize(
    ("sent_at", "read", "sources"),
    [
        (1, False, ["file"]),
        (2, False, ["file"]),
        (1, True, ["file"]),
        (3, False, ["file", "transcript"]),
    ],
    ids=["unread, before", "unread, at once", "read, before", "unread, sent again"],
)
def test_an_entry_and_a_later_delivery_are_one_message(home, sent_at, read, sources):
    home.team("crew", "qa")
    home.inbox("crew", "team-lead", mail("qa", "a <b>", sent_at, read=read))
    home.session(1, letter("qa", "a &lt;b&gt;", timestamp=at(2)))
    assert pluck("source", get("inbox", "--history")) == sources


def test_an_entry_stands_for_only_one_delivery_to_its_own_recipient(home):
    home.team("crew", "qa", "dev")
    home.inbox("crew", "team-lead", mail("qa", "ok", 1))
    home.inbox("crew", "dev", mail("qa", "ok", 1))
    home.session(1, letter("qa", "ok", timestamp=at(2)), letter("qa", "ok", timestamp=at(3)))
    found = [(each["to"], each["timestamp"]) for each in get("inbox", "--history")]
    assert sorted(found) == [("dev", at(1)), ("team-lead", at(1)), ("team-lead", at(3))]


def test_history_outlives_the_team(home):
    shutil.copytree(NEW / "projects", home.path / "projects")
    assert len(get("inbox", "planner@session-5161f5b3", "--history")) == 2


def test_todos_come_from_their_files_or_else_from_the_last_call(home):
    assert pluck("status", get("todos", root=SPEC)) == ["completed", "in_progress"]
    assert get("todos", "--running", root=NEW) == []
    assert pluck("content", get("todos", "e85b73b5", root=NEW)) == ["Fix cart", "Ship"]
    first, second = ({"todos": [{"content": word, "status": "pending"}]} for word in ("old", "new"))
    home.session(1, user("go"), call("TodoWrite", first), call("TodoWrite", second))
    assert pluck("content", get("todos", sid(1))) == ["new"]
    assert pluck("content", get("todos", "--history")) == ["old", "new"]


def test_a_plan_is_tied_to_its_sessions_and_piped_unchanged():
    plans = {plan["name"]: plan for plan in get("plans", root=NEW)}
    plan = plans["ticklish-munching-allen"]
    assert (plan["title"], "b467847d" in str(plan["session_ids"])) == ("Discount feature", True)
    assert get("plans", "-p", "/elsewhere", root=NEW) == []
    assert len(get("plans", "-p", "/home/dev/shop", root=NEW)) == 2
    content = (NEW / "plans/ticklish-munching-allen.md").read_bytes()
    for name in ("tickl", "b467847d"):
        assert run("plans", "show", name, root=NEW).stdout == content
    assert "# " not in screen("plans", "show", "tickl", root=NEW)


def test_a_plan_cannot_steer_the_terminal(home):
    home.write("plans/p.md", "# T\x1b]0;x\x07\n\n&#27;[2J &#x9b; &#x202e; [a](http://b/&#27;)\n")
    assert not set(on_terminal("plans", "show", "--no-color")) & set("\x1b\x07\x9b\u202e")
