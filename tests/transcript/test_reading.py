"""Bytes into events: no whole record is lost, and each is told for what it is."""

import json

import pytest
from support.build import assistant, call, chain, lines, record, result, sid, user
from support.drive import (
    FIXTURE_ROOTS,
    FIXTURES,
    SHARED,
    TRUTH,
    get,
    need_corpus,
    pluck,
    run,
    screen,
)

DAMAGED = ("glued", "invalid_utf8", "non_object_line", "torn_tail")


def texts(*args, **options):
    return pluck("text", get("cat", *args, **options))


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("damaged/*")), ids=lambda path: path.stem)
def test_every_marker_survives_and_only_a_loss_warns(path):
    done = run("cat", path, "--ndjson")
    assert [done.out.count(f"MARK{letter}") for letter in "ABCD"] == [1, 1, 1, 1]
    assert done.err.count("warning") == (path.stem in DAMAGED and path.stem != "glued")
    run("cat", path, "--strict", status=3 if path.stem in DAMAGED else 0)
    assert run("cat", path, "--quiet").err == ""
    assert run("tail", "-n", 99, path, "--ndjson").out == done.out


@pytest.mark.parametrize(
    "between",
    [b'{"type":"user","message":{"content":"cut', b"\0" * 300, b"not json\n", b"[1]\n", b"\xff\n"],
)
def test_a_damaged_neighbour_costs_no_record(home, between):
    path = home.session(1, user("one"), between, assistant("two"), b"oops\n", user("three"))
    done = run("cat", path, "--fields", "text")
    assert done.out.split() == ["one", "two", "three"]
    assert done.err.count("warning") == 1
    assert f"{path}:{3 if between[0] == 0 else 2}:" in done.err  # NULs cost nothing


def test_a_part_of_a_torn_record_is_not_taken_for_a_record(home):
    torn = lines(record("progress", data={"message": assistant("inner")}, more="x" * 50))[:-30]
    assert texts(home.session(1, torn, user("whole"))) == ["whole"]


def test_a_huge_line_is_read_both_ways(home):
    path = home.session(1, user("a"), assistant("x" * 15_000_000), user("b"))
    for args in (["cat"], ["tail", "-n", 3]):
        assert [len(text) for text in pluck("text", get(*args, path))] == [1, 15_000_000, 1]


def test_half_an_emoji_becomes_a_replacement_character(home):
    path = home.session(1, json.dumps(user("cut \ud83d")).encode() + b"\n")
    assert texts(path) == ["cut \ufffd"]


def test_unknown_types_and_odd_fields_pass_quietly(home):
    odd = record("assistant", message={"0": "a", "1": "b", "content": []})
    path = home.session(1, record("invented"), assistant([{"type": "hologram"}]), odd)
    done = run("cat", path, "--kind", "all", "--fields", "kind,subtype,text")
    assert done.out == "meta\tinvented\t\nmeta\thologram\t\nreply\t-\t\n"
    assert done.err == ""


def test_looping_and_missing_parents_leave_file_order_alone(home):
    first, second = user("a"), assistant("b")
    first["parentUuid"], second["parentUuid"] = second["uuid"], first["uuid"]
    assert texts(home.session(1, first, second, user("c", parentUuid=sid(9)))) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("content", "fields", "kind", "text"),
    [
        ("<b>bold</b> of me", {}, "prompt", "<b>bold</b> of me"),
        ("expanded", {"isMeta": True}, "meta", "expanded"),
        ("so far", {"isCompactSummary": True}, "compaction", "so far"),
        (
            "<command-name>/fix</command-name><command-args>it</command-args>",
            {},
            "command",
            "/fix it",
        ),
        ("<bash-input>ls</bash-input>", {}, "command", "!ls"),
        ("<local-command-stdout>ok</local-command-stdout>", {}, "command_output", "ok"),
        ("[Request interrupted by user]", {}, "interrupt", "[Request interrupted by user]"),
        (
            "<task-notification><summary>done</summary></task-notification>",
            {},
            "notification",
            "done",
        ),
        ('<teammate-message teammate_id="qa">\nhi\n</teammate-message>', {}, "message", "hi"),
        (
            [{"type": "text", "text": "<ide_selection>x</ide_selection>"}, "why?"],
            {},
            "prompt",
            "why?",
        ),
    ],
)
def test_a_user_record_is_told_by_its_author(home, content, fields, kind, text):
    event = get("cat", home.session(1, user(content, **fields)), "--kind", "all")[-1]
    assert (event["kind"], event["text"]) == (kind, text)


def queue_row(operation, **fields):
    return {"type": "queue-operation", "operation": operation, **fields}


ENQUEUED = queue_row("enqueue", content="also this")
ABSORBED = queue_row("remove", reason="absorbed_mid_turn")
ATTACHED = record(
    "attachment",
    attachment={"type": "queued_command", "prompt": "also this", "commandMode": "prompt"},
)


@pytest.mark.parametrize(
    "rows",
    [
        [ATTACHED],
        [ENQUEUED, ABSORBED],
        [ENQUEUED, ABSORBED, ATTACHED],
        [ENQUEUED, ATTACHED, ABSORBED],
        [ENQUEUED, queue_row("dequeue"), user("also this")],
    ],
)
def test_a_prompt_typed_in_mid_turn_shows_once(home, rows):
    path = home.session(1, user("go"), call("Bash", {}), *rows, assistant("done"))
    assert texts(path, "--kind", "prompt") == ["go", "also this"]
    assert pluck("text", get("tail", path, "-n", 2)) == ["also this", "done"]
    assert get("sessions")[0]["messages"] == 3


@pytest.mark.parametrize("capture", TRUTH["homes"])
def test_prompts_are_those_that_were_typed(capture):
    events = get("cat", "--all", "--kind", "prompt", root=FIXTURES / capture)
    events = [event for event in events if not event["subtype"]]  # the truth has no dialogs
    for name, truth in TRUTH["homes"][capture]["sessions"].items():
        typed = [text for texts in truth["prompts"].values() for text in texts]
        typed = [text.partition("[Pasted")[0] for text in typed if text[0] not in "/!"]
        found = [event["text"] for event in events if event["session_id"] == name]
        assert len(found) == len(typed)
        assert all(map(str.startswith, sorted(found), sorted(typed)))


def test_a_result_carries_its_tool_however_far_back_the_call_is(home):
    filler = [record("progress", data={"text": "x" * 1000}) for _ in range(300)]
    path = home.session(1, call("Bash", {"command": "make"}), *filler, result("no", is_error=True))
    (event,) = get("tail", path, "-n", 1)
    assert (event["tool"], event["is_error"], event["input"]) == ("Bash", True, {"command": "make"})


def test_the_specs_shapes_are_read():
    events = get("cat", sid(0x30000001), root=FIXTURES / "spec")
    assert pluck("kind", events) == ["hook", "prompt", "tool_call", "reply"]
    assert events[2]["text"] == "C:\\dev\\ide\\pane.ts"


@pytest.mark.parametrize(
    ("root", "session", "said"),
    [
        ("1.0-2.0", "10000001", "It is built in feed.py."),
        ("1.0-2.0", "20000001", "There are 7."),
        ("2.1.358", "0bbbc83c", None),
    ],
)
def test_subagents_are_found_in_every_layout(root, session, said):
    root = FIXTURES / root
    assert not any(pluck("agent_id", get("cat", session, root=root)))
    theirs = [e for e in get("cat", session, "--subagents", root=root) if e["agent_id"]]
    assert theirs[0]["subtype"] == "instructions"
    assert said in (None, theirs[-1]["text"])
    assert {event["session_id"][:8] for event in theirs} == {session}
    assert get("cat", theirs[0]["agent_id"], root=root) == theirs
    assert get("sessions", "show", session, root=root)["subagents"] == 1


def test_what_a_fork_copied_is_printed_once_for_the_original(home):
    shared = chain(user("start"), call("Bash", {"command": "ls"}))
    home.session(2, *shared)
    home.session(3, *shared, call("Bash", {"command": "pwd"}, "toolu_2"))
    marked = [{**r, "forkedFrom": {"sessionId": sid(2), "messageUuid": r["uuid"]}} for r in shared]
    home.session(1, *marked)
    for names in (["--all"], [sid(1), sid(3), sid(2)]):
        events = get("cat", *names, "--tool", "Bash", "--kind", "tool_call")
        found = sorted((event["input"]["command"], event["session_id"]) for event in events)
        assert found == [("ls", sid(2)), ("pwd", sid(3))]
    assert len(get("cat", sid(1))) == 2


def test_filters_and_counts_choose_the_events(home):
    said = [user("a"), call("mcp__x__y", {}), result("bad", is_error=True), assistant("b")]
    path = home.session(1, *said)
    assert pluck("kind", get("cat", path, "--tool", "mcp__*")) == ["tool_call", "tool_result"]
    assert texts(path, "--errors") == ["bad"]
    period = "--since", said[2]["timestamp"], "--until", said[3]["timestamp"]
    assert texts(path, *period) == ["bad"]
    assert pluck("text", get("tail", path, "-n", "+3")) == ["bad", "b"]
    assert pluck("text", get("tail", path, "-n", 1, "--kind", "prompt")) == ["a"]
    assert get("tail", path, "-n", 0) == []
    assert run("cat", path, "--raw").stdout == path.read_bytes()
    assert get("cat", "-", input=path.read_bytes()) == get("cat", path)
    assert get("tail", "-", "-n", 2, input=path.read_bytes()) == get("tail", path, "-n", 2)


def check_root(root):
    sessions = get("sessions", "--all", root=root)
    dates = [session["modified"] or "" for session in sessions]
    assert dates == sorted(dates, reverse=True)
    events = get("cat", "--all", root=root)
    assert all(event["session_id"] for event in events)
    if listed := [s for s in get("sessions", root=root) if s["path"]]:
        said = get("cat", listed[0]["id"], "--kind", "prompt,reply", root=root)
        assert len(said) == listed[0]["messages"]
        assert (
            get("tail", "latest", "-n", 3, root=root) == get("cat", listed[0]["id"], root=root)[-3:]
        )
        assert "TITLE" in screen("sessions", root=root)


@pytest.mark.parametrize("root", FIXTURE_ROOTS, ids=lambda root: root.name)
def test_listing_and_reading_agree_on_every_fixture(root):
    check_root(root)


@pytest.mark.sweep
def test_listing_and_reading_agree_on_the_corpus():
    for root in [*need_corpus(), SHARED / "captures/2.1.358-background"]:
        check_root(root)


def test_mail_that_arrives_in_mid_turn_is_not_taken_for_a_typed_prompt(home):
    removed = queue_row("remove", reason="absorbed_mid_turn", deliveryId="d1")
    from_peer = {**ATTACHED["attachment"], "origin": {"kind": "peer"}, "isMeta": True}
    attached = record("attachment", attachment=from_peer)
    path = home.session(1, user("go"), call("Bash", {}), ENQUEUED, removed, attached)
    events = get("cat", path, "--kind", "prompt,message")
    assert [(each["kind"], each["text"]) for each in events] == [
        ("prompt", "go"),
        ("message", "also this"),
    ]
