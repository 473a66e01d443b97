"""Task files and prices.json as people edit, save and copy them, and doctor's advice on them."""

import json
import re
import shlex
import shutil

import pytest
from support.build import Home, assistant
from support.drive import get, need_posix, pluck, run


def stored(path):
    return json.loads(path.read_text(encoding="utf-8"))


def rename(number, **options):
    return run("tasks", "update", "crew", number, "--subject", "renamed", **options)


def advised(root=None):
    """The commands that doctor advises."""
    advice = " ".join(pluck("advice", get("doctor", root=root, status=None)))
    return [shlex.split(line) for line in re.findall("`claudefs (tasks [^`]+)`", advice)]


@pytest.mark.parametrize(
    "typed",
    [
        {"blockedBy": "1, 2"},
        {"blockedBy": "#1 #2"},
        {"blockedBy": [1, " #2", None, "1"]},
        {"blockedBy": ["1,2"]},
        {"blockedBy": 1, "blocked_by": ["2"]},
        {"BlockedBy": ["1", "2"]},
    ],
)
def test_a_typed_dependency_holds_and_survives_an_edit_and_the_advice(home, typed):
    home.task("crew", 1), home.task("crew", 2)
    path = home.task("crew", 3, **typed)
    before = get("tasks", "crew")
    assert (before[2]["blocked_by"], before[2]["ready"]) == (["1", "2"], False)
    for words in advised():
        run(*words)
    assert pluck("blocked_by", get("tasks", "crew")) == pluck("blocked_by", before)
    run("doctor")
    home.task("crew", 3, **typed)
    rename(3)
    assert stored(path)["blockedBy"] == ["1", "2"]


def test_our_own_json_can_be_saved_as_a_task(home):
    home.task("crew", 1)
    home.task("crew", 2, blockedBy=["1"], activeForm="Going", status="In Progress")
    shown = get("tasks", "show", "crew", 2)
    assert shown["status"] == "in_progress"
    home.write("tasks/crew/3.json", shown)
    rename(3)
    saved = get("tasks", "show", "crew", 3)
    assert saved == shown | {"id": "3", "subject": "renamed", "modified": saved["modified"]}


@pytest.mark.parametrize(
    "odd",
    [{"blockedBy": [{"id": "1"}]}, {"description": ["one", "two"]}, {"metadata": "urgent"}],
)
def test_what_is_not_understood_is_named_and_kept(home, odd):
    kept = {**odd, "blocks": ["the release"], "due": None}
    path = home.task("crew", 1, **kept)
    assert f"its `{next(iter(odd))}`" in run("tasks", "crew").err
    rename(1)
    assert stored(path).items() >= kept.items()
    assert advised() == []


def test_a_key_that_was_typed_twice_is_named_and_stops_an_edit(home):
    text = b'{"id": "1", "subject": "a", "blockedBy": ["2"], "blockedBy": []}'
    path = home.write("tasks/crew/1.json", text)
    for done in (run("tasks", "crew"), rename(1, status=3), run("doctor", status=1)):
        assert "the key 'blockedBy' twice" in done.err + done.out
    assert path.read_bytes() == text


@pytest.mark.parametrize("name", ["5", "1 copy", "1 (1)", "1.sync-conflict-20261201-ABC", "#1"])
def test_a_copied_file_is_a_task_of_its_own(home, name):
    original = home.task("crew", 1)
    home.write(f"tasks/crew/{name}.json", stored(original) | {"subject": "the copy"})
    expected = [("1", "Task 1"), (name, "the copy")]
    assert [(task["id"], task["subject"]) for task in get("tasks", "crew")] == expected
    assert pluck("check", get("doctor", status=1)) == ["dropped-task"]
    for words in advised():
        run(*words)
    rename(1)
    assert pluck("subject", get("tasks", "crew")) == ["renamed", "the copy"]


def test_a_task_in_a_file_of_another_name_is_never_reported_as_deleted(home):
    path = home.task("crew", 1)
    home.task("crew", 2, blockedBy=["1"])
    shutil.copy(path, path.with_name("first.json"))
    path.rename(path.with_name("second.json"))
    assert pluck("id", get("tasks", "crew")) == ["1", "2", "second"]
    done = run("tasks", "update", "crew", 1, "--status", "deleted", status=3)
    assert "in a file of another name" in done.err


@pytest.mark.parametrize("blocker", ["1", "7", "task 1"])
def test_no_command_is_advised_for_a_blocker_that_may_yet_be_there(home, blocker):
    home.write("tasks/crew/1.json", b'{"subject": "half')
    home.write("tasks/crew/.highwatermark", b"3")
    home.task("crew", 2, blockedBy=[blocker])
    assert advised() == []
    assert "delete" not in " ".join(pluck("advice", get("doctor", status=1)))


def test_advice_acts_on_the_root_that_was_examined(home, scratch):
    need_posix("its quoting")
    other = Home(scratch / "other root")
    for root in (home, other):
        root.task("crew", 1, blocks=["2"])
        root.task("crew", 2)
    (words,) = advised(other)
    run(*words)
    assert pluck("blocked_by", get("tasks", "crew", root=other)) == [[], ["1"]]
    assert pluck("blocked_by", get("tasks", "crew")) == [[], []]


def priced(home, entries, model="claude-sonnet-4-6"):
    """The cost of a million tokens with these prices for them, and the warnings."""
    home.session(1, assistant("x", model=model, usage={"input_tokens": 0, "output_tokens": 10**6}))
    file = home.write("prices.json", {key: {"input": 0, "output": n} for key, n in entries.items()})
    done = run("usage", "--json", "--prices", file)
    return json.loads(done.out)[0]["cost_usd"], done.err


@pytest.mark.parametrize(
    "key",
    [
        "claude-sonnet-4-6 ", "Claude Sonnet 4.6", "Claude\xa0Sonnet 4.6", "sonnet4.6",
        "CLAUDE_SONNET_4_6", "Claude 4.6 Sonnet", "anthropic/claude-sonnet-4.6",
    ],
)  # fmt: skip
def test_a_price_is_found_however_the_model_is_written(home, key):
    assert priced(home, {key: 1}) == (1, "")


@pytest.mark.parametrize("key", ["sonnet", "claude-sonet-4-6", "claude-sonnet-46", "claude-*", "*"])
def test_an_entry_that_misses_its_model_is_named(home, key):
    cost, warning = priced(home, {key: 1})
    assert (cost, f"the entry {key!r} does not price claude-sonnet-4-6" in warning) == (15, True)


def test_entries_for_other_models_are_no_cause_for_a_warning(home):
    assert priced(home, {"claude-sonnet-4-5": 1, "claude-opus-9": 1, "glm-4.6": 1}) == (15, "")
    assert priced(home, {"GLM-4.6 ": 2, "claude-opus-9": 1}, "glm-4.6") == (2, "")


def test_of_two_entries_for_a_model_the_exact_one_counts_or_the_other_is_named(home):
    entries = {"claude-sonnet-4-6": 1, "us.anthropic.claude-sonnet-4-6": 2}
    assert priced(home, entries) == (1, "")
    cost, warning = priced(home, entries, "claude-sonnet-4-6-20260217")
    assert (cost, "the entry 'claude-sonnet-4-6' does not price" in warning) == (2, True)
