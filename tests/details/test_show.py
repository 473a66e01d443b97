"""`sessions show`: what a session did, on one screen, and the same from the cache as without."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.build import append, assistant, at, call, chain, lines, result, sid, user
from support.build_edits import edit
from support.drive import (
    FIXTURES,
    get,
    on_fixtures_and_corpus,
    pluck,
    run,
    screen,
    share_of,
)
from support.posix_only import needs_posix

import claudefs
from claudefs.base.screen_text import width

SAMPLES = [path.read_bytes() for path in sorted(FIXTURES.glob("*/projects/*/[1-6]*.jsonl"))]
SAMPLES += [path.read_bytes() for path in sorted(FIXTURES.glob("damaged/*"))]
SAMPLES += [(FIXTURES / "inputs/stream-json.jsonl").read_bytes()]


def shown(number=1):
    return get("sessions", "show", sid(number))


def answer(path, session, **options):
    damage = []
    root = claudefs.Root(path, on_damage=damage.append, **options)
    return claudefs.show_session(root, session), damage


def patch(*patch_lines):
    return {"structuredPatch": [{"lines": list(patch_lines)}]}


def test_the_context_and_the_reply_are_the_main_conversations_last(home):
    usage = {"input_tokens": 1, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 300}
    home.session(
        1,
        user("go"),
        assistant("early", usage={"input_tokens": 9000}),
        assistant("two\nlines", usage={**usage, "output_tokens": 4000}),
        assistant("aside", isSidechain=True),
        assistant("No response requested.", model="<synthetic>"),
    )
    assert (shown()["context_tokens"], shown()["last_reply"]) == (321, "two\nlines")
    home.session(2, user("go"))
    assert (shown(2)["context_tokens"], shown(2)["last_reply"]) == (None, None)


def test_active_time_leaves_out_the_waits_between_turns(home):
    woken = "<task-notification><status>completed</status></task-notification>"
    home.session(
        1,
        user("go", timestamp=at(0)),
        call("Bash", {"command": "make"}, timestamp=at(2)),
        result("ok", timestamp=at(30)),
        assistant("done", timestamp=at(31.5)),
        user(woken, timestamp=at(500)),
        assistant("noted", timestamp=at(504)),
        assistant("No response requested.", model="<synthetic>", timestamp=at(8000)),
        user("more", timestamp=at(9000)),
        user("[Request interrupted by user]", timestamp=at(9010)),
        user("never answered", timestamp=at(20000)),
    )
    assert shown()["active_seconds"] == 45.5


def test_lines_are_counted_once_from_patches_or_else_from_what_was_asked(home):
    edit = {"file_path": "a.py", "old_string": "same\nold", "new_string": "same\nnew\nmore"}
    first = call("Edit", edit, "t1"), result("ok", "t1", toolUseResult=patch(" x", "-a", "+b"))
    home.session(
        1,
        user("go", slug="heron"),
        *first,
        result("ok", "t2", toolUseResult=patch()),
        call("Write", {"file_path": "b.py", "content": "1\n2\n3\n"}, "t2"),
        call("Write", {"file_path": "failed.py", "content": "1"}, "t3"),
        result("no", "t3", is_error=True),
        call("Write", {"file_path": "/plans/heron.md", "content": "1"}, "t4"),
        result("ok", "t4"),
        call("Write", {"file_path": "unanswered.py", "content": "1"}, "t5"),
    )
    home.agent(1, "a1", *first, call("Edit", edit, "t6"), result("ok", "t6"))
    assert (shown()["lines_added"], shown()["lines_removed"]) == (1 + 3 + 2, 1 + 0 + 1)
    assert shown()["files_changed"] == ["/w/shop/a.py", "/w/shop/b.py"]


def test_failed_commands_are_named_but_refused_ones_are_not(home):
    refusal = "The user doesn't want to proceed with this tool use."
    steps = [("make", "Exit code 2", True), ("rm -r x", refusal, True), ("ls", "a", False)]
    records = [
        record
        for command, text, failed in steps
        for record in (call("Bash", {"command": command}, command), result(text, command, failed))
    ]
    home.session(1, user("go"), *records)
    assert shown()["failed_commands"] == ["make"]
    assert "✗ make" in screen("sessions", "show", sid(1))


def test_a_subagent_without_a_sidecar_is_described_by_its_call_or_its_brief(home):
    home.session(
        1,
        user("go"),
        call("Task", {"description": "Find the cart", "prompt": "p1"}, "t1"),
        result("ok", "t1", toolUseResult={"agentId": "a1"}),
        call("Task", {"description": "Test it", "prompt": "p2", "subagent_type": "qa"}, "t2"),
    )
    for name, brief in (("a1", "reworded"), ("a2", "p2"), ("a3", "Warmup")):
        home.agent(1, name, user(brief))
    assert pluck("description", shown()["agents"]) == ["Find the cart", "Test it", "Warmup"]
    assert pluck("type", shown()["agents"]) == [None, "qa", None]


def test_a_subagent_whose_transcript_is_gone_is_still_shown(home):
    started = call("Task", {"description": "Find the cart"})
    home.session(1, user("go"), started, result("ok", toolUseResult={"agentId": "a1"}))
    assert (shown()["agents"], pluck("id", shown()["lost_agents"])) == ([], ["a1"])
    assert "a1  Find the cart" in screen("sessions", "show", sid(1))


def test_a_copy_cannot_be_resumed(home):
    path = home.write(f"projects/-w-shop/{sid(1)}.orphaned-1-a.jsonl", lines(user("go")))
    assert get("sessions", "show", path)["resume"] is None


@pytest.mark.parametrize("columns", [40, 80, 140])
@needs_posix("the shell line that it expects")
def test_a_long_session_fits_one_screen_unless_all_is_asked_for(home, columns):
    records = [user("長い " * 300), {"type": "ai-title", "aiTitle": "title " * 50}]
    for n in range(40):
        records += [call("Bash", {"command": f"check{n} " * 50}), result("no", is_error=True)]
        records += [call("Write", {"file_path": f"{'deep/' * n}file{n}.py"}), result("ok")]
        records += [call(f"mcp__server__tool{n}", {}, model=f"model-{n}"), result("ok")]
        home.agent(1, f"agent{n}", user(f"errand{n} " * 50))
    home.session(1, *records, assistant("a line\x1b[2J\n" * 500))
    *card, resume = screen("sessions", "show", sid(1), columns=columns).splitlines()
    assert len(card) + -(-len(resume) // columns) <= 23
    assert max(map(width, card)) <= columns
    assert "check39" in "".join(card)
    full = screen("sessions", "show", sid(1), "--full", columns=columns)
    assert all(f"{word}{n}" in full for word in ("check", "file", "errand") for n in range(40))
    assert "\x1b" not in full


STEPS = st.lists(
    st.tuples(st.sampled_from(["append"] * 5 + ["rewrite"]), st.floats(0, 1)), max_size=6
)


@settings(max_examples=share_of(60))
@given(st.integers(0, len(SAMPLES) - 1), STEPS)
def test_no_append_or_rewrite_makes_the_cache_mislead(home, sample, steps):
    path, source = home.session(1), SAMPLES[sample]
    for step, share in steps:
        if step == "rewrite":
            source = SAMPLES[sample - 1]
            path.write_bytes(source[: int(len(source) * share)])
        else:  # at its end, the sample begins again, so that records repeat
            rest = source[path.stat().st_size % len(source) :]
            append(path, rest[: int(len(rest) * share)])
        assert answer(home, sid(1)) == answer(home, sid(1), cache=False)


def test_a_late_count_for_an_old_response_is_not_lost(home):
    path = home.session(1, user("go"), *(assistant("a", id=f"m{n}") for n in range(6)))
    answer(home, sid(1))
    append(path, assistant("b", id="m0", usage={"input_tokens": 10, "output_tokens": 900}))
    assert answer(home, sid(1)) == answer(home, sid(1), cache=False)


def test_a_fork_that_is_made_later_is_found(home):
    shared = user("go"), assistant("a")
    home.session(1, *shared)
    home.session(2, user("a stranger"), folder="-w-other")
    assert shown()["continued_by"] == []
    path = home.session(3, folder="-w-other")
    assert shown()["continued_by"] == []
    append(path, *shared, assistant("own"))
    assert shown()["continued_by"] == [sid(3)]


def test_a_fork_from_the_middle_of_its_original_is_found(home):
    shared = user("after a compaction", timestamp=at(5000)), assistant("a", timestamp=at(5001))
    home.session(1, user("go", timestamp=at(0)), *shared)
    home.session(2, *shared, assistant("own", timestamp=at(9000)), folder="-w-other")
    assert (shown(2)["continues"], shown(2)["responses"]) == (sid(1), 1)


@on_fixtures_and_corpus
def test_a_session_is_shown_with_the_values_that_it_is_listed_with(roots):
    for root in roots():
        for session in claudefs.list_sessions(root, include_hidden=True):
            details, _ = answer(root, session)
            assert vars(details).items() >= vars(session).items()


@needs_posix("the shell line that it expects")
def test_at_80_columns_the_command_that_resumes_fits_and_can_be_pasted(home):
    home.session(1, user("go", cwd="/w/a project with a long name"))
    *_, first, second = screen("sessions", "show", sid(1)).splitlines()
    assert first.split(maxsplit=1) == ["Resume", "cd '/w/a project with a long name' &&"]
    assert second.strip() == f"claude --resume {sid(1)}"


@pytest.mark.parametrize("options", [[], ["--full"]])
def test_the_replys_markdown_is_rendered(home, options):
    home.session(1, user("go"), assistant("## Summary\n\nIt is **done**, in `cart.py`."))
    shown = screen("sessions", "show", sid(1), *options)
    assert "Reply      Summary\n" in shown
    assert "It is done, in cart.py.\n" in shown


def test_the_lines_changed_are_the_sum_of_those_of_its_files():
    name = "400fb676"
    root = FIXTURES / "recovery-1"  # it has an edit of a notebook, for which no patch is recorded
    details, files = claudefs.show_session(root, name), claudefs.list_changed_files(root, name)
    assert details.lines_added == sum(file.lines_added for file in files) == 19
    assert details.lines_removed == sum(file.lines_removed for file in files) == 19


def test_a_tree_gives_the_date_where_a_new_day_begins(home):
    days = [at(0), at(1), at(3 * 86400)]
    home.session(1, *chain(*(user("go", timestamp=time) for time in days)))
    lines = screen("sessions", "tree", sid(1)).splitlines()
    assert [bool(re.search(r"\d{4}-\d\d-\d\d", line)) for line in lines] == [
        False,
        True,
        False,
        True,
    ]


@on_fixtures_and_corpus
def test_the_edits_that_a_fork_copied_are_left_out_as_they_are_by_files(roots):
    for root in roots():
        for session in claudefs.list_sessions(root):
            details = claudefs.show_session(root, session)
            if details.continues:
                files = claudefs.list_changed_files(root, session)
                assert details.files_changed == sorted(file.path for file in files)
                assert details.lines_added == sum(file.lines_added for file in files)
                assert details.lines_removed == sum(file.lines_removed for file in files)


def test_a_fork_of_a_fork_has_only_its_own_changes(home):
    records = [user("go")]
    for number in (1, 2, 3):
        records += edit(f"/w/shop/{number}.txt", "a\n", "a", "b")
        began = {"type": "queue-operation", "timestamp": at(number - 10)}
        home.session(number, began, *records)
    for number in (1, 2, 3, 3):  # the last is answered from the cache
        details = shown(number)
        assert (details["files_changed"], details["lines_added"]) == ([f"/w/shop/{number}.txt"], 1)


def test_a_stream_is_shown_without_the_path_of_its_copy(home):
    stream = lines(*chain(user("go"), user("look", isSidechain=True)))
    details = json.loads(run("sessions", "show", "-", "--json", input=stream).out)
    assert [each["path"] for each in (details, *details["agents"])] == [None, None]


def test_a_notebook_edit_whose_outcome_is_an_error_changes_no_file(home):
    edit = call("NotebookEdit", {"notebook_path": "/w/shop/n.ipynb", "new_source": "x = 1"})
    home.session(1, user("go"), edit, result("Not JSON.", toolUseResult={"error": "Not JSON."}))
    assert shown()["files_changed"] == get("files", sid(1), status=None) == []
