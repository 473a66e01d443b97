"""Which sessions made something, and the keys of `sessions show` in a listing."""

import json

import pytest
from support.build import append, assistant, at, call, chain, lines, record, result, sid, user
from support.drive import get, pluck, run

import claudefs
from claudefs.model import keys_of

TOKEN = "ghp_" + "a1B2c3D4e" * 4
PULL = "https://example.com/o/r/pull/47"


def write(path, id, *, fails=False):
    return call("Write", {"file_path": path, "content": "cart.py\n"}, id), result("ok", id, fails)


def shell(command, output, id, *, fails=False):
    return call("Bash", {"command": command}, id), result(output, id, fails)


@pytest.fixture
def shop(home):
    """1 edits, commits and is forked by 2. 3 only tries. A subagent of 4 edits in a worktree."""
    made = chain(
        user("go", permissionMode="plan"),
        *write("/w/shop/src/cart.py", "a"),
        *shell("git commit -m x", "[main 5eb1451] x", "b"),
        *shell("gh pr create", PULL, "c"),
    )
    home.session(1, *made)
    home.session(2, *made, user("more"), assistant("ok", usage={"output_tokens": 900_000}))
    home.session(
        3, user("try"), *write("/w/shop/src/cart.py", "d", fails=True), *write("/w/mycart.py", "e")
    )
    link = {"type": "pr-link", "prUrl": "https://example.com/o/other/pull/147"}
    home.session(4, user("delegate"), link, link)
    home.agent(4, "a1", user("do it"), *write("/w/tree/src/cart.py", "f"))
    return home


@pytest.mark.parametrize(
    ("options", "numbers"),
    [
        (["--file", "cart.py"], {1, 4}),
        (["--file", "src/cart.py"], {1, 4}),
        (["--file", "/w/shop/src/cart.py"], {1}),
        (["--file", "rc/cart.py"], set()),
        (["--file", "tree/src/cart.py", "--file", "mycart.py"], {3, 4}),
        (["--file", "src/"], {1, 4}),
        (["--file", "/w/shop/"], {1}),
        (["--file", "my*.py"], {3}),
        (["--commit", "5EB1"], {1}),
        (["--commit", "5eb1451" + "0" * 33], {1}),
        (["--commit", "5eb1452"], set()),
        (["--pr", "47"], {1}),
        (["--pr", "#147", "--pr", f"{PULL}/files#top"], {1, 4}),
        (["--pr", "https://example.com/o/other/pull/47"], set()),
        (["--pr", "147", "--file", "cart.py"], {4}),
    ],
)
def test_sessions_are_found_by_what_they_made(shop, options, numbers):
    assert set(pluck("id", get("sessions", *options, root=shop))) == set(map(sid, numbers))


def repeated(line):
    return record("progress", data={"type": "agent_progress", "agentId": "a1", "message": line})


@pytest.mark.parametrize("has_file", [False, True])
def test_an_edit_that_progress_records_repeat_counts_once(home, has_file):
    edits = chain(*write("/w/shop/a.py", "a"), *write("/w/shop/b.py", "b", fails=True))
    home.session(1, user("delegate"), *map(repeated, edits), *map(repeated, edits[:2]))
    if has_file:
        home.agent(1, "a1", *edits)
    assert pluck("id", get("sessions", "--file", "a.py")) == [sid(1)]
    assert get("sessions", "--file", "b.py") == []
    shown = claudefs.show_session(home, sid(1))
    assert (shown.files_changed, shown.lines_added) == (["/w/shop/a.py"], 1)
    assert pluck("edits", get("files", sid(1))) == [1]
    assert run("files", "show", "/w/shop/a.py").out == "cart.py\n"


def test_a_repeated_edit_counts_when_its_result_comes_after_the_indexing(home):
    edit, done = map(repeated, write("/w/shop/a.py", "a"))
    path = home.session(1, user("delegate"), edit)
    assert get("sessions", "--file", "a.py") == []
    append(path, done)
    assert pluck("id", get("sessions", "--file", "a.py")) == [sid(1)]


@pytest.mark.parametrize("options", [["--commit", "HEAD"], ["--pr", "x"], ["--file", ""]])
def test_a_name_that_can_match_nothing_is_refused(shop, options):
    assert not run("sessions", *options, root=shop, status=2).stdout


def test_commits_and_pull_requests_count_for_the_original(shop):
    first, fork, linked = claudefs.show_sessions(shop, [sid(1), sid(2), sid(4)])
    assert (first.commits, first.pull_requests) == (["5eb1451"], [PULL])
    assert (fork.commits, fork.pull_requests, fork.permission_mode) == ([], [], "plan")
    assert len(linked.pull_requests) == 1


def test_every_way_of_committing_counts(home):
    two = call("Bash", {"command": "git commit -m a; git commit -m b"}, "a")
    recorded = {"gitOperation": {"commit": {"sha": "aaaaaa1"}}}
    told = result("[main ddddddd] d\n 1 file changed, 1 insertion(+)", "d")
    nested = {"type": "agent_progress", "agentId": "a1", "message": told}
    home.session(
        1,
        user("go"),
        two,
        result("[main aaaaaa1] a\n[main aaaaaa2] b", "a", toolUseResult=recorded),
        *shell("git cherry-pick 1234567", "[main bbbbbbb] b", "b"),
        *shell("git commit -qm c && git push", "To host:r\n   aaaaaa2..ccccccc  m -> m", "c"),
        record("progress", data=nested),
        *shell("git push", "To host:r\n   ccccccc..eeeeeee  m -> m", "e"),
        *shell("cat log", "[main fffffff] f", "f"),
    )
    made = ["aaaaaa1", "aaaaaa2", "bbbbbbb", "ccccccc", "ddddddd"]
    assert claudefs.show_session(home, sid(1)).commits == made


def test_a_listing_gives_each_key_as_show_does(shop):
    shown = get("sessions", "show", "-", root=shop, input=run("sessions", root=shop).stdout)
    assert shown == [get("sessions", "show", each["id"], root=shop) for each in shown]
    for key in keys_of(claudefs.SessionDetails):
        assert get("sessions", "--fields", key, root=shop) == [{key: row[key]} for row in shown]
        assert len(claudefs.list_sessions(shop, sort=key)) == 4


def test_the_key_that_is_sorted_by_is_shown_and_no_other_is_made_up(shop):
    (dearest,) = get("sessions", "--sort", "cost_usd", "-n1", root=shop)
    assert dearest["id"] == sid(2) and dearest["cost_usd"] > 10 and "errors" not in dearest
    table = run("sessions", "--sort", "cost_usd", "--format", "pretty", root=shop).stdout
    assert b"COST_USD" in table and b"$13.50" in table


def test_a_list_gives_an_array_and_one_name_an_object(shop):
    assert get("sessions", "show", "-", root=shop, input="") == []
    assert pluck("id", get("sessions", "show", "-", root=shop, input=sid(3))) == [sid(3)]
    assert pluck("id", get("sessions", "show", sid(3), sid(1), root=shop)) == [sid(3), sid(1)]
    assert get("sessions", "show", "-", root=shop, input=lines(user("hi")))["title"] == "hi"


def test_the_clients_own_durations_win_and_are_not_counted_twice(home):
    def timed(second, length):
        return record(
            "system", subtype="turn_duration", durationMs=length * 1000, timestamp=at(second)
        )

    def turn(start, end):
        return user("go", timestamp=at(start)), assistant("ok", timestamp=at(end))

    waited = *turn(0, 9000), timed(9000, 40)
    covering = *turn(10_000, 10_010), *turn(10_020, 10_100), timed(10_100, 100)
    home.session(1, *waited, *turn(9500, 9505), *covering, *turn(20_000, 20_002))
    assert claudefs.show_session(home, sid(1)).active_seconds == 40 + 5 + 100 + 2


def test_the_recap_the_plans_and_the_open_tasks_are_shown(home):
    todos = [{"content": "Ship", "status": "pending"}, {"content": "Test", "status": "completed"}]
    home.session(
        1,
        user("go"),
        call("ExitPlanMode", {"plan": "# Round the total\n"}, "a"),
        result("approved", "a"),
        call("TodoWrite", {"todos": todos}, "b"),
        result("ok", "b"),
        record("system", subtype="away_summary", content="Half way. (disable recaps in /config)"),
    )
    shown = get("sessions", "show", sid(1), root=home)
    assert (shown["recap"], shown["plans"]) == ("Half way.", ["Round the total"])
    assert pluck("content", shown["open_tasks"]) == ["Ship"]
    card = run("sessions", "show", sid(1), "--format", "pretty", root=home).stdout
    assert all(text in card for text in (b"Half way.", b"Round the total", b"[ ] Ship"))


@pytest.mark.parametrize(
    ("subtype", "is_error", "outcome"),
    [
        ("success", False, "success"),
        ("success", True, "error"),
        ("error_max_turns", True, "error_max_turns"),
    ],
)
def test_a_headless_run_says_how_it_ended(home, subtype, is_error, outcome):
    ending = {
        "type": "result",
        "subtype": subtype,
        "is_error": is_error,
        "total_cost_usd": 0.5,
        "structured_output": {"ok": True},
        "permission_denials": [{"tool_name": "Bash", "tool_input": {"command": "rm x"}}],
    }
    shown = get("sessions", "show", "-", root=home, input=lines(user("go"), ending))
    assert (shown["run_outcome"], shown["permission_denials"]) == (outcome, ["Bash rm x"])
    assert (shown["run_cost_usd"], shown["structured_output"]) == (0.5, {"ok": True})


def test_redaction_leaves_no_start_of_a_secret_that_a_cut_would_split(home):
    failed = shell(f"echo {'x' * 280} {TOKEN}", "Exit code 1", "a", fails=True)
    home.session(1, user(f"{'x' * 185} {TOKEN}"), *failed, assistant(TOKEN))
    home.agent(1, "a1", user(f"{'y' * 185} {TOKEN}"))
    assert json.dumps(get("sessions", "show", sid(1), root=home)).count("ghp_a1") == 5
    for command in (["show", sid(1)], ["--fields", "failed_commands,agents,last_reply"]):
        assert "ghp_a1" not in json.dumps(get("sessions", *command, "--redact", root=home))


def test_showing_a_session_indexes_none_that_cannot_be_related(home):
    for number in (1, 2, 3):
        home.session(number, user("go", timestamp=at(number * 1000)))
    steps = []
    claudefs.show_session(claudefs.Root(home, on_progress=steps.append), sid(2))
    assert len(steps) == 1


def test_a_listing_of_one_day_shows_times(home):
    home.session(1, user("go", timestamp=at(7 * 60)))
    for fields in ([], ["--fields", "modified"]):
        table = run("sessions", "--on", "2026-03-01", *fields, "--format", "pretty", root=home)
        assert b":07" in table.stdout


def test_a_cut_project_keeps_its_own_name(home):
    for number, parent in enumerate(("checks", "mirrors"), 1):
        place = f"/home/dev/work/company/{parent}/nightly-git-sync"
        home.session(number, user("word " * 40, cwd=place), folder=place.replace("/", "-"))
    table = run("sessions", "--format", "pretty", root=home).stdout.decode()
    cells = {word for word in table.split() if word.endswith("/nightly-git-sync")}
    assert len(cells) == 2 and all("…" in cell for cell in cells)


def test_a_task_is_open_until_anyone_has_finished_it(home):
    steps = []
    for number in "123":
        made = {"task": {"id": number, "subject": f"Step {number}"}}
        steps += call("TaskCreate", made["task"], number), result("ok", number, toolUseResult=made)
    home.session(1, user("go"), *steps)
    done = call("TaskUpdate", {"taskId": "1", "status": "completed"}, "u")
    home.agent(1, "a1", done, result("ok", "u", toolUseResult={"success": True}))
    home.task(sid(1), 2, status="completed")
    assert pluck("content", get("sessions", "show", sid(1), root=home)["open_tasks"]) == ["Step 3"]


def test_the_wait_for_an_answer_is_no_active_time(home):
    asked = call("AskUserQuestion", {}, timestamp=at(10)), result("yes", timestamp=at(90_000))
    home.session(1, user("go", timestamp=at(0)), *asked, assistant("ok", timestamp=at(90_005)))
    assert claudefs.show_session(home, sid(1)).active_seconds == 15
