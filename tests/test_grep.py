"""`grep`, and that its prefilter never changes an answer."""

import json
import os
import re

import pytest
from build import assistant, at, call, chain, lines, record, result, sid, user
from drive import FIXTURES, get, need_corpus, on_terminal, pluck, run, screen
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

import claudefs
from claudefs.search.grep import search_sessions
from claudefs.search.query import Query
from claudefs.search.worker import Search
from claudefs.sessions.selection import select_all


def found(*args, **options):
    return pluck("text", get("grep", *args, status=None, **options))


def answers(root, query, prefilter):
    root, wanted = claudefs.Root(root), claudefs.EventFilter(subagents=True)
    sessions = search_sessions(root, select_all(root), Search(query, wanted, prefilter))
    return [e for hits in sessions for parsed in hits.records(None, 0, 0) for e in parsed.events]


def test_only_what_was_said_and_done_is_searched(home):
    image = {"type": "image", "source": {"data": "needle"}}
    copy = record("api-request-blob", text="needle")
    home.session(1, user([image], needle=1), copy, call("Bash", {"needle": 1}, "needle"))
    assert run("grep", "needle", status=1).out == ""
    home.session(
        2, call("Edit", {"file_path": "a", "edits": [{"new": "a needle"}]}), result("needles")
    )
    assert pluck("kind", get("grep", "needle")) == ["tool_call", "tool_result"]
    assert len(get("grep", "Exercise the tools", root=FIXTURES / "2.1.358")) == 1


@pytest.mark.parametrize(
    ("words", "hits"),
    [
        ("a.c", 3),
        ("-F a.c", 1),
        ("-i ÄBC", 1),
        ("-S äbc", 1),
        ("-S Abc", 0),
        ("-w abc", 1),
        ("^b$", 1),
        ("-m 2 c", 2),
        (r"-e (x)a\w+\1 -e (a)\W\1?c", 2),
        ("-e (?i)XABC -e zz", 1),
    ],
)
def test_flags_mean_what_they_do_in_ripgrep(home, words, hits):
    home.session(1, *map(user, ["a.c", "abc", "xabcx", "Äbc", "a\nb"]))
    assert len(found(*words.split())) == hits


def test_hits_come_newest_session_first_and_once_for_their_original(home):
    shared = chain(
        user("one hit", timestamp=at(1)),
        assistant("two", timestamp=at(2)),
        user("three hit", timestamp=at(3)),
    )
    home.session(1, *shared, assistant("four", timestamp=at(4)), user("five", timestamp=at(5)))
    home.session(2, *shared, user("own hit", timestamp=at(9)))
    home.agent(1, "a", assistant("agent's hit", timestamp=at(6)))
    assert run("grep", "-l", "hit").out.split() == [sid(2), sid(1)]
    assert get("grep", "-c", "hit", "--no-subagents") == [
        {"session_id": sid(2), "count": 1},
        {"session_id": sid(1), "count": 2},
    ]
    assert found("three", "-C", 1) == ["two", "three hit", "four"]
    assert found("hit", sid(2)) == ["one hit", "three hit", "own hit"]
    run("grep", "(", status=2)


def test_a_terminal_gets_headings_and_highlights(home):
    home.session(1, user("the title"), assistant("x " * 200 + "needle \x1b[2J" + " y" * 200))
    heading, line = screen("grep", "needle", columns=60).splitlines()
    assert ("the title" in heading, "needle" in line, len(line) <= 60) == (True, True, True)
    assert "\x1b[1;31mneedle" in on_terminal("grep", "needle")


LETTERS = st.sampled_from([*'aAsSkKiIgme/\\"\n ![]ßẞſ\u212aİıσςΣéÉǅ😀\ufffd', "image", "ss"])
TEXTS = st.lists(LETTERS, max_size=8).map("".join)
SHAPES = [
    lambda text: [user(text)],
    lambda text: [assistant(text)],
    lambda text: [call("Bash", {"command": [text]})],
    lambda text: [result([{"type": "text", "text": text}, {"type": "text", "text": text}])],
    lambda text: [user(f"<bash-input>{text}</bash-input>")],
    lambda text: [user([{"type": "image"}])],
    lambda text: [
        {"type": "queue-operation", "operation": "enqueue", "content": text},
        assistant("."),
        {"type": "queue-operation", "operation": "remove"},
    ],
]
SPELLINGS = [
    lambda line: line,
    lambda line: json.dumps(json.loads(line)).encode() + b"\n",
    lambda line: line.replace(b"/", b"\\/").replace(b"K", b"\\u004B").replace(b"g", b"\\u0067"),
    lambda line: line.replace(b"S", b"\xe2S").replace(b"A", b"A\0"),
    lambda line: line.rstrip(),
]
FORMS = ["{0}", "{0}|{1}", "(?:{0})+{1}?", "{0}.*{1}", "(?i:{0}){1}", "(?!{1}){0}", "({0})?{1}"]


@settings(max_examples=600)
@given(
    st.lists(
        st.tuples(TEXTS, st.sampled_from(SHAPES), st.sampled_from(SPELLINGS)),
        min_size=1,
        max_size=4,
    ),
    st.tuples(st.integers(0, 4), st.integers(2, 5), st.sampled_from([str, str.upper, str.lower])),
    TEXTS,
    st.sampled_from(FORMS),
    st.booleans(),
    st.sampled_from([16, 1 << 18]),
)
@example([("xİx", SHAPES[0], SPELLINGS[0])], (0, 0, lambda _: "xix"), "", "{0}", True, 16)
def test_the_prefilter_changes_no_answer(
    home, monkeypatch, said, cut, other, form, ignore_case, block
):
    monkeypatch.setattr("claudefs.disk.needles._BLOCK", block)
    monkeypatch.setattr("claudefs.disk.needles._spare_buffers", [])
    monkeypatch.setattr("claudefs.search.grep._STRETCH", block * 20)
    home.session(1, *(spell(lines(each)) for text, shape, spell in said for each in shape(text)))
    word = cut[2](said[0][0][cut[0] : cut[0] + cut[1]]) or "image"
    query = Query(form.format(re.escape(word), f"(?:{re.escape(other)})"), ignore_case=ignore_case)
    assume(query.needles)
    assert answers(home, query, True) == answers(home, query, False)


def test_the_prefilter_changes_no_answer_on_the_corpus():
    for root in need_corpus():
        for pattern in ("error|FAILED", r"test_\w+\.py"):
            query = Query(pattern, smart_case=True)
            assert answers(root, query, True) == answers(root, query, False)


def test_a_large_search_streams_in_order_and_waits_for_originals(home):
    filler, copied = [record("progress", data="x" * 10**6)] * 6, user("hit", timestamp=at(0))
    for number in range(1, 8):
        own = user("hit", timestamp=at(number * 1000))
        path = home.session(number, *[copied] * (number in (1, 7)), *filler, own)
        os.utime(path, (0, 1772366400 + number * 1000 + 5000 * (number == 2)))
    expected = [sid(number) for number in (7, 6, 5, 4, 3, 2, 1, 1)]
    assert pluck("session_id", get("grep", "hit")) == expected


def test_text_is_searched_as_it_is_shown(home):
    home.session(1, user("Running \x1b[1mHook\x1b[22m a.py\r\n--force 7"), user("b"), user("c"))
    for words in (
        ["Running Hook"],
        ["-w", "Hook"],
        [r"a\.py$"],
        ["[[:digit:]]$"],
        ["-e", "--force", "-e", "z", sid(1)],
    ):
        assert len(found(*words)) == 1
    assert found("^b$", "-A", 1) == ["b", "c"]


def test_a_copied_session_and_a_forks_queued_prompt_are_found_once(home):
    rows = [
        {"type": "queue-operation", "operation": name, "content": "also"}
        for name in ("enqueue", "remove")
    ]
    start, attached = (
        user("go"),
        record("attachment", attachment={"type": "queued_command", "prompt": "also"}),
    )
    home.session(1, start, *rows, attached)
    home.session(2, start, attached, user("own"))
    home.session(2, start, attached, user("own"), user("own more"), folder="-w-copy")
    assert run("grep", "-c", "also|own").out == f"{sid(2)}\t3\n{sid(1)}\t1\n"
