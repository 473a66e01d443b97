"""`grep`, and that its prefilter never changes an answer."""

import json
import os
import re
import sys
from collections import Counter

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from support.build import assistant, at, call, chain, lines, record, result, sid, user
from support.drive import FIXTURES, get, need_corpus, on_terminal, pluck, run, screen, share_of

import claudefs
from claudefs.base.text import without_colour
from claudefs.searching.grep import Matches, prefilter
from claudefs.searching.query import Query
from claudefs.searching.worker import Search
from claudefs.sessions.selection import select_all

SPILLS = f"projects/-w-shop/{sid(1)}/tool-results"


def spilled(name, place=f"/far/.claude/{SPILLS}", **fields):
    said = f"Output too large. Full output saved to: {place}/{name}\n\nPreview:\nfirst"
    return result(f"<persisted-output>\n{said}\n</persisted-output>", **fields)


def spilled_by_mcp(name):
    said = "Error: result (128,000 characters) exceeds maximum allowed tokens."
    return result(f"{said} Output has been saved to C:\\A. N. Other\\{name}.\nFormat: text")


@pytest.fixture(params=["plain", "prefiltered"])
def either_path(request, monkeypatch):
    small = 1 << 60 if request.param == "plain" else 0
    monkeypatch.setattr("claudefs.searching.worker._SMALL", small)


def found(*args, **options):
    return pluck("text", get("grep", *args, status=None, **options))


def answers(root, query, prefiltered):
    root, wanted = claudefs.Root(root), claudefs.EventFilter(subagents=True)
    needles = prefilter(root, query, wanted, is_narrow=False) if prefiltered else None
    search = Search(root.path, query, wanted, needles)
    return list(Matches(root, select_all(root), search, None, (0, 0), False))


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


LETTERS = st.sampled_from([*'aAsSkKiIgme/\\"\n :![]ßẞſ\u212aİıσςΣéÉǅ😀\ufffd', "image", "ss"])
COLOURS = st.sampled_from(["\x1b[1m", "\x1b[0m\x1b[31m", "\x1b[K", "\x1b[?25l", "\x1b[2 q", "\x1b"])
TEXTS = st.lists(st.one_of(LETTERS, LETTERS, LETTERS, COLOURS), max_size=8).map("".join)
SHAPES = [
    lambda text: [user(text)],
    lambda text: [assistant(text)],
    lambda text: [call("Bash", {"command": [text]})],
    lambda text: [result([{"type": "text", "text": text}, {"type": "text", "text": text}])],
    lambda text: [user(f"<bash-input>{text}</bash-input>")],
    lambda text: [user([{"type": "image"}])],
    lambda text: [spilled("out.txt")],
    lambda text: [spilled_by_mcp("out.txt")],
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
    lambda line: line.replace(b"\\u001b", b"\x1b"),
    lambda line: line.replace(b"\\u001b[", b"\\u001B\\u005b").replace(b"v", b"\\u0076"),
]
FORMS = ["{0}", "{0}|{1}", "(?:{0})+{1}?", "{0}.*{1}", "(?i:{0}){1}", "(?!{1}){0}", "({0})?{1}"]


@settings(max_examples=share_of(600))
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
    monkeypatch.setattr("claudefs.base.disk.needles._BLOCK", block)
    monkeypatch.setattr("claudefs.base.disk.needles._spare_buffers", [])
    monkeypatch.setattr("claudefs.searching.worker._CHUNK", block * 20)
    monkeypatch.setattr("claudefs.searching.worker._SMALL", 0)
    home.session(1, *(spell(lines(each)) for text, shape, spell in said for each in shape(text)))
    home.write(f"{SPILLS}/out.txt", said[0][0])
    word = cut[2](without_colour(said[0][0])[cut[0] : cut[0] + cut[1]]) or "image"
    query = Query(form.format(re.escape(word), f"(?:{re.escape(other)})"), ignore_case=ignore_case)
    assume(query.needles())
    assert answers(home, query, True) == answers(home, query, False)


IDS = [sid(number) for number in range(100, 106)] + ["short"]
ORIGINS = [
    {},
    {},
    {},
    *({"forkedFrom": {"sessionId": sid(n), "messageUuid": IDS[n]}} for n in (1, 5)),
]
RECORDS = st.tuples(
    st.sampled_from(IDS), st.sampled_from(["hit", "hit", "miss"]), st.sampled_from(ORIGINS)
)


@settings(max_examples=share_of(200))
@given(
    st.lists(st.lists(RECORDS, max_size=5), min_size=4, max_size=4),
    st.sampled_from([300, 1 << 20]),
    st.sampled_from(SPELLINGS[:2]),
)
def test_names_and_counts_are_those_of_the_events(home, monkeypatch, files, chunk, spell):
    monkeypatch.setattr("claudefs.searching.worker._CHUNK", chunk)
    monkeypatch.setattr("claudefs.searching.worker._SMALL", 0)
    for number, records in enumerate(files, 1):
        made = [
            user(text, uuid=uuid, timestamp=at(IDS.index(uuid)), **origin)
            for uuid, text, origin in records
        ]
        path = home.agent(1, "a", *made) if number == 4 else home.session(number, *made)
        path.write_bytes(b"".join(map(spell, path.read_bytes().splitlines(keepends=True))))
    expected = Counter(event.session_id for event in claudefs.grep(home, "hit", thorough=True))
    counts = claudefs.grep(home, "hit").counts()
    names = claudefs.grep(home, "hit", max_count=1).counts()
    assert [(each.session_id, each.count) for each in counts] == list(expected.items())
    assert [each.session_id for each in names] == list(expected)


@pytest.mark.parametrize("chunk", [200, 1 << 20])
def test_a_record_that_is_written_twice_counts_once(home, monkeypatch, either_path, chunk):
    monkeypatch.setattr("claudefs.searching.worker._CHUNK", chunk)
    said = user("a hit")
    reworded = {**said, "message": {"content": "another hit"}}
    home.session(1, said, assistant("filler " * 99), said, {**said, "version": "2"}, reworded)
    assert found("hit") == ["a hit", "another hit"]
    assert found("hit", "-A", 1) == ["a hit", "filler " * 99, "another hit"]
    assert get("grep", "-c", "hit") == get("grep", "-l", "hit", "--fields", "session_id,count")
    assert run("grep", "-c", "hit").out == f"{sid(1)}\t2\n"


def test_a_key_is_no_match_and_hides_none(home, either_path):
    home.write(f"{SPILLS}/out.txt", '{"error": 1}')
    quoted = result('{"error": 2}')
    home.session(1, result("fine"), call("Bash", {"error": "an error"}), quoted, spilled("out.txt"))
    assert found("error") == ["an error", '{"error": 2}', '{"error": 1}']
    assert run("grep", "-c", "error", "--tool", "Bash", "-k", "tool_result").out == f"{sid(1)}\t2\n"


@pytest.mark.sweep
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


@pytest.mark.parametrize("code", ["\x1b[0m", "\x1b[1m\x1b[38;5;9m", "\x1b[m\x1b[K", "\x1b[4:3m"])
@pytest.mark.parametrize("block", [4, 5, 7, 1 << 18])
def test_a_colour_code_hides_nothing_wherever_it_stands(
    home, monkeypatch, either_path, code, block
):
    monkeypatch.setattr("claudefs.base.disk.needles._BLOCK", block)
    monkeypatch.setattr("claudefs.base.disk.needles._spare_buffers", [])
    text = "érror: no"
    home.session(1, *(result(text[:place] + code + text[place:]) for place in range(len(text))))
    assert len(found("érror: no")) == len(found("-i", "ÉRROR")) == len(text)
    assert found("-F", code[1:]) == []


@pytest.mark.parametrize("form", [spilled, spilled_by_mcp])
def test_spilled_output_is_searched(home, either_path, form):
    key = "sk-ant-api03-" + "x7Qp" * 12
    whole = f"first\nbed 9 water\x1b[1mlogged {key}\nlast"
    home.write(f"{SPILLS}/out.txt", whole)
    home.session(1, call("Bash", {"command": "make"}), form("out.txt"), assistant("done"))
    assert found("waterlogged") == found("waterlogged", sid(1)) == [whole]
    assert found("waterlogged", "-C", 1) == ["make", whole, "done"]
    assert found("waterlogged", "--kind", "reply") == []
    assert run("grep", "-l", "waterlogged").out == f"{sid(1)}\n"
    assert run("grep", "-c", "first").out == f"{sid(1)}\t1\n"
    assert key not in run("grep", "--redact", "waterlogged").out
    assert "bed 9 waterlogged" in screen("grep", "waterlogged").splitlines()[1]
    assert "bed 9 waterlogged" in run("export", sid(1), "--detail", "full").out


def test_a_spill_is_found_from_a_subagent_a_fork_and_a_moved_session(home, either_path):
    home.write(f"{SPILLS}/agent.txt", "in the agent")
    home.write(f"{SPILLS}/shared.txt", "in both")
    home.write(f"projects/-w-new/{sid(3)}/tool-results/moved.txt", "in the moved")
    shared = spilled("shared.txt")
    home.session(1, shared)
    home.agent(1, "a", spilled("agent.txt"))
    home.session(2, shared, user("own"))
    home.session(3, spilled("moved.txt"), folder="-w-new")
    assert run("grep", "-c", "agent$|both|moved$").out == f"{sid(3)}\t1\n{sid(1)}\t2\n"
    assert found("both", sid(2)) == ["in both"]


def test_a_preview_is_searched_when_its_spill_is_gone(home, either_path):
    home.session(1, spilled("gone.txt"), spilled("nul\0.txt"))
    done = run("grep", "-c", "first")
    assert (done.out, done.err) == (f"{sid(1)}\t2\n", "")


@pytest.mark.skipif(sys.platform == "win32", reason="links")
def test_no_spill_is_opened_outside_the_root(home, scratch, monkeypatch, either_path):
    (scratch / "tool-results").mkdir()
    (scratch / "tool-results/private").write_text("secret")
    folder = home.write(f"{SPILLS}/other.txt", "").parent
    (folder / "link").symlink_to(scratch / "tool-results/private")
    (folder / "settings").symlink_to(home.write("private", "secret"))
    (folder.parents[1] / sid(2)).symlink_to(scratch)
    above = spilled("private", "../../tool-results")
    home.session(1, spilled("link"), spilled("settings"), above)
    home.session(2, spilled("private", scratch / "tool-results"))
    opened, os_open = [], os.open
    monkeypatch.setattr(os, "open", lambda path, *a: opened.append(path) or os_open(path, *a))
    assert found("secret") == found("secret", sid(1), sid(2)) == []
    assert opened and not [path for path in opened if str(path).endswith("private")]
    assert "only its preview is searched" in run("grep", "secret", sid(1), status=1).err


def test_a_session_of_which_only_subagents_are_left_is_named_and_counted_once(home):
    for name in ("a1", "a2", "a3"):
        home.agent(1, name, user(f"walrus {name}"))
    assert run("grep", "-l", "walrus").out.split() == [sid(1)]
    assert run("grep", "-c", "walrus").out.split() == [sid(1), "3"]
    assert len(get("grep", "-m", 2, "walrus")) == 2


def test_a_terminal_gets_titles_with_the_counts_and_the_file_with_an_edit(home):
    inputs = {"file_path": "/w/shop/cart.py", "old_string": "seal", "new_string": "walrus"}
    home.session(1, user("Rename it"), call("Edit", inputs))
    assert screen("grep", "-l", "walrus").split() == [sid(1)[:8], "Rename", "it"]
    assert screen("grep", "-c", "walrus").split() == [sid(1)[:8], "1", "Rename", "it"]
    assert screen("grep", "walrus").split()[-3:] == ["Edit", "cart.py", "walrus"]
    assert screen("grep", "cart").count("cart.py") == 1


def test_a_redacted_result_is_judged_by_the_file_that_its_call_read(home):
    read = call("Read", {"file_path": "/run/secrets/db_password.txt"})
    home.session(1, read, assistant("x" * 20_000), result("1\tvXq" + "7mTzK2wp"))
    (found,) = get("grep", "--redact", "vXq")
    assert "7mTz" not in found["text"]
