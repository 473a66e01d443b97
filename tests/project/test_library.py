"""A program can do with sessions all that the shell can, through the same functions."""

import io

import pytest
from support.build import append, assistant, call, chain, sid, user
from support.drive import FIXTURES, get, run

import claudefs

ROOT = FIXTURES / "2.1.358"
KEY = "sk-ant-" + "Ab3" * 14


def as_json(records):
    return [claudefs.to_json(record) for record in records]


def texts(events):
    return [event.text for event in events]


@pytest.mark.parametrize(
    ("words", "call"),
    [
        ("sessions", claudefs.list_sessions),
        ("projects", claudefs.list_projects),
        ("sessions tree b467", lambda root: claudefs.session_tree(root, "b467")),
        ("cat --all", claudefs.read_events),
        (
            "cat 06ab c47f --active",
            lambda root: claudefs.read_events(root, ["06ab", "c47f"], active=True),
        ),
        ("tail", lambda root: claudefs.read_events(root, here=True, last=10)),
        ("tail 06ab -n +2", lambda root: claudefs.read_events(root, "06ab", skip=1)),
        (
            "grep -S cart -m 1 -B 1",
            lambda root: claudefs.grep(root, "cart", smart_case=True, max_count=1, before=1),
        ),
        ("search cart tax -n 2", lambda root: claudefs.search(root, "cart tax", limit=2)),
        ("grep -c -e cart -e tax", lambda root: claudefs.grep(root, ["cart", "tax"]).counts()),
        ("usage --by model,week", lambda root: claudefs.token_usage(root, ["model", "week"])),
    ],
)
def test_a_function_gives_what_its_command_prints(words, call):
    printed, given = get(*words.split(), root=ROOT), as_json(call(ROOT))
    assert printed
    assert [list(row.items()) for row in given] == [list(row.items()) for row in printed]


def test_a_session_can_stand_for_its_id_also_after_it_moved(home):
    path = home.session(1, user("hi"), assistant("hello"))
    (session,) = claudefs.list_sessions(str(home.path))
    path.parent.rename(path.parent.with_name("-w-other"))
    assert texts(claudefs.read_events(home, session)) == ["hi", "hello"]
    assert texts(claudefs.grep(home, "hel", session)) == ["hello"]
    assert claudefs.show_session(home, session).messages == 2
    assert claudefs.token_usage(home, session=session)[0].responses == 1
    assert claudefs.session_tree(home, session)[0].id == session.id
    assert "hello" in claudefs.export_session(home, session)


def test_a_filter_leaves_subagents_to_the_function_unless_it_says(home):
    home.session(1, user("go"))
    home.agent(1, "a", assistant("needle"))
    replies = claudefs.EventFilter(kinds=["reply"])
    assert texts(claudefs.grep(home, "needle", wanted=replies)) == ["needle"]
    assert texts(claudefs.read_events(home, wanted=replies)) == ["needle"]
    assert texts(claudefs.read_events(home, sid(1), wanted=replies)) == []
    assert texts(claudefs.grep(home, "needle", wanted=claudefs.EventFilter(subagents=False))) == []


def test_events_can_be_redacted_or_given_as_lines(home):
    path, redactor = home.session(1, user(f"{KEY} ACME-7")), claudefs.Redactor([r"ACME-\d"])
    assert texts(claudefs.read_events(home, redact=True)) == ["[redacted] ACME-7"]
    assert texts(claudefs.grep(home, "ACME", redact=redactor)) == ["[redacted] [redacted]"]
    assert redactor.count == 2
    assert list(claudefs.read_events(home).lines()) == [path.read_bytes()]


def test_following_gives_the_last_events_and_then_new_ones(home):
    path = home.session(1, user("a"), assistant("b"))
    events = claudefs.follow_events(home, sid(1), last=1)
    assert next(events).text == "b"
    append(path, user("c"))
    assert next(events).text == "c"
    events.close()
    assert list(events) == []


def test_an_export_is_returned_or_written(home, scratch):
    home.session(1, *chain(user(KEY), call("Bash", {"command": "make"})))
    text, stream = claudefs.export_session(home, sid(1)), io.StringIO()
    assert (text, KEY in text) == (run("export", sid(1)).out, False)
    claudefs.export_session(home, sid(1), output=stream, detail="conversation", redact=False)
    assert (KEY in stream.getvalue(), "make" in stream.getvalue()) == (True, False)
    claudefs.export_session(home, sid(1), output=scratch / "page.html")
    assert (scratch / "page.html").read_bytes().startswith(b"<!doctype html>")
    with pytest.raises(claudefs.UsageError, match="format"):
        claudefs.export_session(home, sid(1), format="pdf")


def test_a_folders_name_is_decoded():
    assert claudefs.decode_folder(ROOT, "-home-dev-shop") == ["/home/dev/shop"]


def test_a_missing_root_is_empty_unless_it_must_exist(scratch):
    assert claudefs.list_sessions(scratch / "missing") == []
    with pytest.raises(claudefs.UsageError, match="not a directory"):
        claudefs.Root(scratch / "missing", must_exist=True)


def test_damage_says_what_kind_it_is(home):
    home.session(1, b"oops\n", b"\0\0", user("a"), b'{"type": "us')
    damage = []
    list(claudefs.read_events(claudefs.Root(home, on_damage=damage.append)))
    assert [found.kind for found in damage] == ["invalid", "recovered", "cut_short"]
