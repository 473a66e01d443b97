"""Records that a file holds twice, and results that stand before their calls."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.build import append, assistant, call, chain, lines, record, result, sid, user
from support.drive import get, pluck, run

import claudefs
from claudefs.transcript.jsonl import RecordFile


def turns(*names, padding=0):
    return chain(
        *(
            each
            for name in names
            for each in (
                user(name),
                call("Bash", {"command": f"echo {name}"}, id=name),
                result(name + "." * padding, id=name),
                assistant(f"{name} done"),
            )
        )
    )


def story(home, path):
    """What every command says of the one session."""
    shown = get("sessions", "show", sid(1), root=home)
    return {
        "cat": get("cat", sid(1), root=home),
        "stdin": get("cat", "-", input=path.read_bytes()),
        "active": get("cat", sid(1), "--active", root=home),
        "tail": get("tail", sid(1), "-n5", root=home),
        "grep": get("grep", "-c", "done", root=home),
        "usage": get("usage", root=home),
        "export": run("export", sid(1), root=home).stdout,
        "tree": get("sessions", "tree", sid(1), root=home),
        "show": {key: value for key, value in shown.items() if not key.endswith("size")},
    }


@given(st.integers(0, 11), st.integers(1, 12), st.sampled_from([4, 8, 12]))
def test_old_records_that_are_appended_again_change_nothing(home, start, length, place):
    records = turns("dig", "sow", "water")
    clean = story(home, home.session(1, *records))
    copies = [{**each, "slug": "later"} for each in records[:place][start : start + length]]
    path = home.session(1, *records[:place])
    get("sessions", root=home)  # so that the cache has to resume
    append(path, *({"sessionId": sid(1), **each} for each in copies + records[place:]))
    assert story(home, path) == clean


def test_a_chain_that_hangs_on_a_copy_abandons_nothing(home):
    before, after = turns("dig", "sow"), turns("water")
    boundary = record("system", subtype="compact_boundary", logicalParentUuid=before[3]["uuid"])
    after[0]["parentUuid"] = boundary["uuid"]
    home.session(1, *before, *before[:4], {**boundary, "parentUuid": None}, *after)
    prompts = get("cat", sid(1), "--active", "--kind", "prompt", root=home)
    assert pluck("text", prompts) == ["dig", "sow", "water"]


def test_a_rewind_long_after_a_copy_is_still_one(home):
    dig, sow, water, weed = (turns(name) for name in ("dig", "sow", "water", "weed"))
    for turn, parent in ((sow, dig), (water, sow), (weed, dig)):
        turn[0]["parentUuid"] = parent[-1]["uuid"]
    home.session(1, *dig, *sow, *dig, *sow, *water, *weed)
    prompts = get("cat", sid(1), "--active", "--kind", "prompt", root=home)
    assert pluck("text", prompts) == ["dig", "weed"]


def test_a_uuid_that_comes_again_with_other_words_hides_nothing(home):
    first = user("dig")
    home.session(1, first, assistant("ok"), user("sow", uuid=first["uuid"]))
    prompts = get("cat", sid(1), "--active", "--kind", "prompt", root=home)
    assert pluck("text", prompts) == ["dig", "sow"]
    assert pluck("messages", get("sessions", root=home)) == [3]


def test_tail_knows_a_repeat_whose_original_lies_megabytes_back(home):
    records = turns(*(f"t{n}" for n in range(400)), padding=8000)
    home.session(1, *records, *records[:8], assistant("last"))
    assert pluck("text", get("tail", sid(1), "-n2", root=home)) == ["t399 done", "last"]


def test_a_follower_passes_over_repeats(home):
    records = turns("dig", "sow")
    path = home.session(1, *records)
    events = claudefs.follow_events(home.path, sid(1), last=1, poll=True)
    assert next(events).text == "sow done"
    append(path, *records[:4], user("water"))
    assert next(events).text == "water"
    events.close()


def failed_edit_backwards():
    edit = call("Edit", {"file_path": "/w/shop/a.py", "old_string": "a", "new_string": "b"})
    return result("String not found", is_error=True, parentUuid=edit["uuid"]), edit


@pytest.mark.parametrize("command", [["cat"], ["tail"], ["grep", "not found"]])
@pytest.mark.parametrize("piped", [False, True])
def test_a_result_before_its_call_knows_its_tool(home, command, piped):
    path = home.session(1, user("go"), *failed_edit_backwards(), assistant("Sorry."))
    source = {"input": path.read_bytes()} if piped else {}
    (event,) = get(*command, "-" if piped else path, "--errors", **source)
    assert (event["tool"], event["input"]["old_string"]) == ("Edit", "a")


def test_a_result_before_its_call_is_one_step_with_it(home):
    home.session(1, *chain(user("go"), *failed_edit_backwards(), assistant("Sorry.")))
    shown = get("sessions", "show", sid(1), root=home)
    assert (shown["errors"], shown["files_changed"], shown["tools"]) == (1, [], {"Edit": 1})
    text = run("export", sid(1), root=home).stdout
    assert (text.count(b"**Edit**"), text.count(b"(failed)")) == (1, 1)


@pytest.mark.parametrize("comes", [True, False])
def test_a_follower_waits_a_moment_for_the_call(home, comes):
    path = home.session(1, user("go"))
    failure, edit = failed_edit_backwards()
    to_append = [failure, edit] if comes else [failure]

    def append_the_next():
        if to_append:
            append(path, to_append.pop(0))

    root = claudefs.Root(home, on_idle=append_the_next)
    events = claudefs.follow_events(root, sid(1), poll=True)
    assert next(events).tool == ("Edit" if comes else None)
    events.close()


def test_a_stream_gives_out_a_result_whose_call_never_comes():
    later = [assistant(str(n)) for n in range(12)]
    assert len(get("cat", "-", input=lines(result("a"), *later, result("b", id="other")))) == 14


def test_a_follower_passes_over_the_file_only_for_a_record_that_is_not_new(home, monkeypatch):
    records = turns(*(f"t{n}" for n in range(100)), padding=8000)
    path = home.session(1, *records)
    events = claudefs.follow_events(home.path, sid(1), last=1, poll=True)
    assert next(events).text == "t99 done"
    passes, real = [], RecordFile.rising_times
    monkeypatch.setattr(RecordFile, "rising_times", lambda *args: passes.append(1) or real(*args))
    append(path, user("water"))
    assert (next(events).text, passes) == ("water", [])
    append(path, *records[:4], user("weed"))
    assert (next(events).text, passes) == ("weed", [1])
    events.close()
