"""`usage` by turn and by branch, and for the sessions and the days that are named."""

import pytest
from support.build import assistant, at, call, chain, record, result, sid, user
from support.drive import FIXTURES, TRUTH, get, pluck, run

import claudefs

TOKEN = "ghp_" + "a1B2c3D4e" * 4


def answer(output, given=10, **fields):
    return assistant("ok", usage={"input_tokens": given, "output_tokens": output}, **fields)


def spawn(id, tool="Agent", **outcome):
    """A call and its result, which cost 5 tokens of output."""
    return call(tool, {"prompt": f"do {id}"}, id), result("started", id, toolUseResult=outcome)


def by_turn(home, *args, keys=("turn", "output_tokens")):
    rows = get("usage", "--by", "turn", *args, root=home)
    return [tuple(row[key] for key in keys) for row in rows]


def test_a_turn_has_its_prompt_and_the_context_of_its_last_response(home):
    records = [user("first\nof all"), answer(1, 100), answer(2, 300), user("unanswered")]
    records += user("third"), *spawn("t1", agentId="a1"), answer(4, 50)
    home.session(1, *chain(*records))
    home.agent(1, "a1", user("do t1"), answer(100, 9000))
    keys = ("session_id", "turn", "prompt", "context_tokens", "output_tokens")
    assert by_turn(home, "--session", sid(1), keys=keys) == [
        (sid(1), 1, "first of all", 300, 3),
        (sid(1), 3, "third", 50, 109),
    ]
    assert by_turn(home, "a1", keys=keys) == [(sid(1), 1, "do t1", 9000, 100)]


def test_the_context_of_a_response_of_several_rounds_is_the_last_rounds(home):
    rounds = [{"type": "message", "input_tokens": size} for size in (100, 120)]
    home.session(1, user("go"), assistant("ok", usage={"input_tokens": 220, "iterations": rounds}))
    assert by_turn(home, keys=["context_tokens"]) == [(120,)]


def test_subagents_count_for_the_turn_that_started_them_however_late_they_work(home):
    records = [user("one"), *spawn("t1", agentId="a1"), *spawn("t2"), *spawn("t3", agentId="a3")]
    records += *spawn("t4", "Workflow", runId="wf_1"), user("two"), answer(1)
    data = {"type": "agent_progress", "agentId": "a3", "message": answer(300)}
    home.session(1, *chain(*records, record("progress", data=data)))
    home.agent(1, "a1", user("a brief"), *spawn("t5", agentId="a5"), answer(100))
    home.agent(1, "a2", user("do t2"), answer(200))
    home.agent(1, "a4", user("a step"), answer(400), under="subagents/workflows/wf_1")
    home.agent(1, "a5", user("a brief within"), answer(500))
    home.agent(1, "a6", user("named by no call"), answer(6000))
    assert by_turn(home, sid(1)) == [(1, 1525), (2, 6001)]


def test_the_work_on_an_approved_plan_is_turn_zero(home):
    plan = user("Implement the following plan:\n\n# Tidy up", planContent="# Tidy up")
    home.session(1, plan, answer(1), user("more"), answer(2))
    assert by_turn(home, keys=["turn", "prompt"]) == [
        (0, "Implement the following plan: # Tidy up"),
        (1, "more"),
    ]


def test_a_fork_keeps_the_numbers_of_the_turns_that_it_copied(home):
    copied = [user("one"), answer(1)]
    home.session(1, *copied)
    home.session(2, *copied, user("two"), answer(2))
    assert by_turn(home, sid(2)) == [(2, 2)]
    assert by_turn(home, keys=["session_id", "turn"]) == [(sid(1), 1), (sid(2), 2)]


def test_turns_are_numbered_across_the_files_of_a_session(home):
    home.session(1, user("one"), answer(1))
    home.session(1, user("two"), answer(2), folder="-w-store")
    assert by_turn(home, sid(1), keys=["turn", "prompt"]) == [(1, "one"), (2, "two")]


@pytest.mark.parametrize("capture", TRUTH["homes"])
@pytest.mark.parametrize("key", ["turn", "branch"])
def test_the_rows_add_up(capture, key):
    (whole,) = claudefs.token_usage(FIXTURES / capture, ())
    rows = claudefs.token_usage(FIXTURES / capture, key)
    assert sum(row.output_tokens for row in rows) == whole.output_tokens
    assert sum(row.responses for row in rows) == whole.responses


def test_a_limit_keeps_the_latest_turns_unless_they_are_sorted(home):
    home.session(1, *(each for n in (*range(20, 10, -1), 1) for each in (user("go"), answer(n))))
    assert by_turn(home, "-n2") == [(10, 11), (11, 1)]
    assert by_turn(home, "-n2", "-r") == [(11, 1), (10, 11)]
    assert by_turn(home, "-n2", "--sort", "cost_usd") == [(1, 20), (2, 19)]
    assert b"have no turn" in run("usage", "--sort", "turn", root=home, status=2).stderr


def test_a_prompt_is_redacted_before_it_is_cut(home):
    home.session(1, user(f"{'x' * 185} {TOKEN}"), answer(1))
    assert "a1B2" in by_turn(home, keys=["prompt"])[0][0]
    assert "a1B2" not in by_turn(home, "--redact", keys=["prompt"])[0][0]


def test_a_response_counts_for_the_branch_that_it_was_made_on(home):
    branches = {1: "main", 20: "fix", 4: "main", 300: "HEAD"}
    home.session(1, *(answer(n, gitBranch=name, timestamp=at(n)) for n, name in branches.items()))
    rows = get("usage", "--by", "branch", root=home)
    assert {row["branch"]: row["output_tokens"] for row in rows} == {
        "main": 5,
        "fix": 20,
        None: 300,
    }


def test_on_follows_the_time_zone_also_within_an_hour(home):
    times = {1: "01T18:10", 20: "01T18:40", 300: "02T18:20", 4000: "02T18:50"}
    home.session(1, *(answer(n, timestamp=f"2026-03-{t}:00.000Z") for n, t in times.items()))
    rows = get("usage", "--on", "2026-03-02", "--tz", "+05:30", "--by", "model", root=home)
    assert pluck("output_tokens", rows) == [320]
    rows = get("usage", "--sort", "day", "--tz", "UTC", root=home)
    assert pluck("day", rows) == ["2026-03-02", "2026-03-01"]


def test_sessions_are_named_as_arguments_or_by_the_option(home):
    for number in range(1, 7):
        home.session(number, user("go"), answer(10**number))
    named = [sid(1), sid(2), sid(2)[:8], sid(4), "--session", sid(5)]
    assert pluck("output_tokens", get("usage", "--by", "model", *named, root=home)) == [110110]
    assert claudefs.token_usage(home.path, session=[]) == []
