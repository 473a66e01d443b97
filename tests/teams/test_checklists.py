"""`todos`, `tasks` and `plans` on a history whose lists are long gone from the disk."""

import pytest
from support.build import at, call, record, register, result, sid, user
from support.drive import get, pluck, run, screen


def task(number, subject, second, status=None):
    made = {"task": {"id": str(number), "subject": subject}}
    records = [
        call("TaskCreate", {"subject": subject}, f"c{second}", timestamp=at(second)),
        result("ok", f"c{second}", toolUseResult=made, timestamp=at(second)),
    ]
    if status:
        change, time = {"taskId": str(number), "status": status}, at(second + 1)
        records.append(call("TaskUpdate", change, f"u{second}", timestamp=time))
        records.append(result("ok", f"u{second}", toolUseResult={"success": True}, timestamp=time))
    return records


def todo(content, second, status="pending"):
    items = {"todos": [{"content": content, "status": status}]}
    return call("TodoWrite", items, f"t{second}", timestamp=at(second))


@pytest.fixture
def past(home):
    home.session(1, user("Dig", timestamp=at(0)), todo("dig", 1), *task(1, "sow", 5, "completed"))
    home.session(2, user("Mow", timestamp=at(0)), *task(1, "mow", 10), todo("rake", 20))
    home.session(3, user("Prune", timestamp=at(0)), *task(1, "prune", 15))
    return home


def test_todos_gives_each_last_checklist_whichever_tool_kept_it(past):
    found = get("todos")
    assert pluck("content", found) == ["rake", "prune", "sow"]
    assert pluck("session_id", found) == [sid(2), sid(3), sid(1)]
    assert pluck("modified", found) == [at(20), at(15), at(6)]
    assert set(pluck("project", found)) == {"/w/shop"}
    assert pluck("content", get("todos", "--history")) == ["mow", "rake", "prune", "dig", "sow"]
    assert pluck("content", get("todos", "--status", "pending", "--until", at(20))) == ["prune"]
    assert pluck("content", get("todos", sid(1), sid(3))) == ["prune", "sow"]
    assert get("todos", "-", input="") == []


def test_running_keeps_to_the_sessions_that_run(past, client):
    register(past, client.pid, 3)
    assert pluck("content", get("todos", "--running")) == ["prune"]


def test_a_terminal_groups_items_under_their_sessions_titles(past):
    lines = screen("todos", "-n2").splitlines()
    assert [line.split()[:2] for line in lines if line] == [
        [sid(2)[:8], "Mow"],
        ["[", "]"],
        [sid(3)[:8], "Prune"],
        ["[", "]"],
    ]


def test_a_named_list_comes_from_the_transcripts_but_never_as_ready(past):
    (found,) = get("tasks", sid(3))
    assert (found["subject"], found["source"], found["session_id"]) == (
        "prune",
        "transcript",
        sid(3),
    )
    assert get("tasks", sid(3), "--ready") == get("tasks") == []
    assert "prune" not in screen("tasks", "--ready")
    shown = screen("tasks")
    assert shown.index("prune") < shown.index("mow") < shown.index("sow")


def test_a_task_on_disk_has_the_session_of_its_list_or_of_its_teams_lead(past):
    past.team("crew", "qa", lead=2)
    for name in (sid(1), "crew", f"session-{sid(3)[:8]}"):
        past.task(name, 7)
    found = get("tasks")
    assert pluck("session_id", found) == [sid(1), sid(2), sid(3)]
    assert all(each["project"] == "/w/shop" and each["modified"] for each in found)
    assert get("tasks", "add", "crew", "Weed")["session_id"] == sid(2)


def test_a_plan_is_named_by_its_title_or_a_unique_part(home):
    home.write("plans/calm-red-fox.md", "# Add coupons\n")
    home.write("plans/warm-blue-owl.md", "# Add coupons to invoices\n")
    home.session(1, user("Think of coupons", slug="calm-red-fox"))
    for name, plan in (("add coupons", "calm"), ("INVOICES", "warm"), ("blue", "warm")):
        assert get("plans", "show", name)["name"].startswith(plan)
    assert "warm-blue-owl" in run("plans", "show", "Add", status=2).err
    assert get("plans", "show", "calm")["project"] == "/w/shop"


def test_a_pipe_is_told_of_lists_that_only_the_history_has(past):
    done = run("tasks")
    assert not done.stdout and b"--history" in done.stderr
    assert not run("tasks", "--ready").stderr


def test_tab_offers_a_session_as_a_list_and_the_tasks_that_it_kept(past):
    assert sid(3) in run("__complete", "tasks", "show", sid(3)[:8]).out
    assert run("__complete", "tasks", "show", sid(3)[:8], "").out == "1\tprune\n"


def test_the_index_knows_of_tasks_that_only_progress_records_hold(home, monkeypatch):
    nested = [{"type": "agent_progress", "agentId": "a1", "message": r} for r in task(1, "sow", 5)]
    home.session(1, user("Dig"), *(record("progress", data=each) for each in nested))
    monkeypatch.setattr("claudefs.index._WORTH_RECALLING", 0)
    monkeypatch.setattr("claudefs.base.disk.growth.Stamp.is_racy", False)
    run("usage")
    assert pluck("subject", get("tasks", "--history")) == ["sow"]
