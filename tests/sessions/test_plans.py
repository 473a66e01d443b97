"""Plans that only transcripts hold."""

import json

import pytest
from support.build import call, result, sid, user
from support.build_edits import edit, shell, step, write
from support.drive import FIXTURES, get, pluck, run


def submitted(text, **fields):
    return call("ExitPlanMode", {"plan": text}, **fields)


def test_a_captured_plan_outside_the_root_is_read_from_its_transcript():
    root, truth = FIXTURES / "dialogs", json.loads((FIXTURES / "dialogs.truth.json").read_bytes())
    (plan,) = get("plans", "-p", "/home/dev/shop", root=root)
    assert (plan["title"], plan["source"]) == ("Discounts", "transcript")
    assert (plan["path"], plan["session_ids"]) == (truth["plan"]["path"], truth["sessions"])
    assert get("plans", "-p", "/elsewhere", root=root) == []
    for name in ([], ["plan-a"], ["discount work"], truth["sessions"]):
        assert run("plans", "show", *name, root=root).out == truth["plan"]["text"]
    assert (
        f"{plan['name']}\tDiscounts" in run("__complete", "--root", root, "plans", "show", "").out
    )


def test_a_path_in_a_transcript_is_never_opened(home, scratch):
    private = scratch / "private.md"
    private.write_text("# Private")
    approved = {"plan": "# Recorded", "filePath": str(private)}
    home.session(1, result("approved", toolUseResult=approved))
    assert run("plans", "show").out == get("plans", "show")["content"] == "# Recorded"


def test_a_plans_file_wins_until_it_is_gone(home):
    session = home.session(1, submitted("# First", slug="pea"), submitted("# Second", slug="pea"))
    path = home.write("plans/pea.md", "# Edited")
    assert [(p["title"], p["source"]) for p in get("plans")] == [("Edited", "file")]
    path.unlink()
    assert [(p["title"], p["path"]) for p in get("plans")] == [("Second", str(session))]


def test_a_plan_that_opens_a_fresh_session_belongs_to_both(home):
    home.session(1, submitted("# Frame"))
    home.session(2, user("Implement it", planContent="# Frame", slug="pea"))
    assert [(p["name"], p["session_ids"]) for p in get("plans")] == [("pea", [sid(1), sid(2)])]


def test_a_plan_is_kept_when_its_name_is_used_again(home):
    home.session(1, submitted("# Frame", slug="pea"))
    home.session(2, submitted("# Roof", slug="pea"))
    shown = [run("plans", "show", name).out for name in (sid(1), sid(2), "pea")]
    assert shown == ["# Frame", "# Roof", "# Roof"]
    home.write("plans/pea.md", "# Roof, edited")
    assert pluck("name", get("plans")) == ["pea", "pea~1"]
    shown = [run("plans", "show", name).out for name in (sid(1), "pea~1", sid(2), "pe")]
    assert shown == ["# Frame", "# Frame", "# Roof, edited", "# Roof, edited"]


def test_plans_without_a_name_or_of_a_subagent_stand_apart(home):
    home.session(1, submitted("# Unnamed"))
    home.session(2, submitted("# Lead's", slug="pea"))
    home.agent(2, "a1", submitted("# Agent's", slug="pea"))
    assert pluck("name", get("plans")) == ["pea-agent-a1", "pea", sid(1)]
    assert run("plans", "show", sid(1)[:8]).out == "# Unnamed"


def test_a_plan_that_was_never_submitted_is_as_it_was_last_written(home):
    path = "/w/shop/docs/plans/pea.md"
    home.session(
        1,
        {"type": "attachment", "attachment": {"type": "plan_mode", "planFilePath": path}},
        call("Write", {"file_path": path, "content": "# Draft"}),
        call("Write", {"file_path": "/w/shop/notes.md", "content": "# Notes"}),
        result("other", toolUseResult={"plan": "premium"}),
    )
    assert [(p["name"], p["title"]) for p in get("plans")] == [("pea", "Draft")]


PLAN = "/w/shop/notes/pea.md"
FIRST, SECOND = "# Context\n\nUse MySQL.\n", "# Context\n\nUse SQLite.\n"


def approved(text):
    return step("ExitPlanMode", {"plan": text}, {"plan": text, "filePath": PLAN}, slug="pea")


def stopped(records, said="The user doesn't want to proceed with this tool use."):
    call_id = records[0]["message"]["content"][0]["id"]
    return [records[0], result(said, call_id, is_error=True)]


def staged(records):
    records[-1]["toolUseResult"]["staged"] = True
    return records


def reworded(**options):
    return edit(PLAN, FIRST, "MySQL", "SQLite", **options)


def texts():
    names = sorted(pluck("name", get("plans")), reverse=True)
    return [run("plans", "show", name).out for name in names]


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (lambda: approved(SECOND), [FIRST, SECOND]),
        (lambda: approved(FIRST), [FIRST]),
        (reworded, [SECOND]),
        (lambda: reworded(large=True), [SECOND]),
        (lambda: shell((PLAN, FIRST, SECOND)), [SECOND]),
        (lambda: reworded() + approved(SECOND), [FIRST, SECOND]),
        (lambda: reworded() + stopped(approved(SECOND)), [FIRST, SECOND]),
        (
            lambda: reworded() + write(PLAN, "# Next", SECOND) + approved("# Next"),
            [SECOND, "# Next"],
        ),
        (lambda: stopped(reworded()), [FIRST]),
        (lambda: staged(reworded()), [FIRST]),
        (lambda: stopped(write(PLAN, SECOND, FIRST)), [FIRST]),
        (lambda: stopped(approved(SECOND)), [FIRST]),
        (lambda: stopped(approved(SECOND), "You are not in plan mode."), [FIRST]),
        (lambda: write("/w/shop/plans/pie.md", SECOND), [FIRST]),
    ],
)
def test_every_approved_plan_is_kept_with_the_edits_that_took_effect(home, later, expected):
    home.session(1, *approved(FIRST), *later())
    assert texts() == expected


def test_an_edit_by_another_session_counts_once_though_a_fork_repeats_it(home):
    path = "/home/dev/.claude/plans/pea.md"
    home.session(1, result("approved", toolUseResult={"plan": FIRST, "filePath": path}))
    added = step("Edit", {"file_path": path, "old_string": "Use", "new_string": "Use only"}, None)
    home.session(2, *added)
    home.session(3, *added)
    assert texts() == [FIRST.replace("Use", "Use only")]


def test_an_approved_plan_is_kept_when_its_file_holds_another(home):
    home.session(1, *approved(FIRST))
    home.write("plans/pea.md", "# Logging")
    assert texts() == [FIRST, "# Logging"]
