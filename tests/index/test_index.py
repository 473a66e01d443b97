"""The index never changes an answer, and keeps nothing that the transcripts have lost."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from support.build import Home, append, assistant, at, call, lines, record, result, sid, user
from support.drive import (
    FIXTURES,
    command,
    get,
    on_fixtures_and_corpus,
    pluck,
    run,
    share_of,
    spawn,
)
from support.posix_only import needs_posix

import claudefs
from claudefs.index import index as index_module
from claudefs.index import summarise
from claudefs.index.cache import cache_file
from claudefs.index.index import Index
from claudefs.index.parts import PARTS, unpack_responses, unpack_summary
from claudefs.sessions.files import all_transcripts, project_folders
from claudefs.transcript.classify import classify

SAMPLES = [path.read_bytes() for path in sorted(FIXTURES.glob("*/projects/*/[1-4]*.jsonl"))]
SAMPLES += [path.read_bytes() for path in sorted(FIXTURES.glob("damaged/*"))]
SAMPLES += [(FIXTURES / "inputs/stream-json.jsonl").read_bytes()]
FILTERS = [{"kinds": ["prompt", "hook"]}, {"errors": True}, {"tools": ["Bash", "Edit"]}]
FILTERS = [claudefs.EventFilter(**each) for each in FILTERS]


def answers(path, **options):
    """The answer to each question, with the damage that it reported."""
    damage = set()
    root = claudefs.Root(path, on_damage=damage.add, **options)
    sessions = claudefs.list_sessions(root, include_hidden=True)
    questions = [
        lambda: sessions,
        lambda: claudefs.list_sessions(root, limit=1),
        lambda: [claudefs.show_session(root, each) for each in sessions[:2]],
        lambda: claudefs.list_projects(root),
        lambda: claudefs.token_usage(root, ["day", "session", "agent", "model"]),
        lambda: claudefs.list_changed_files(root, all_sessions=True),
        lambda: [list(claudefs.read_events(root, wanted=wanted)) for wanted in FILTERS],
        lambda: list(claudefs.grep(root, "cart", project="/home/dev/shop").counts()),
        lambda: claudefs.search(root, "cart test"),
        lambda: claudefs.list_plans(root),
    ]
    found = []
    for question in questions:
        found.append((question(), damage.copy()))
        damage.clear()
    return found


def stored(path, **options):
    """Every part of every transcript, but for what says how it came to be read."""
    root = claudefs.Root(path, **options)
    files = all_transcripts(project_folders(root))
    with Index(root) as index:
        parts = {part: list(map(index.load(part, files).get, files)) for part in PARTS}
    parts["summary"] = [replace(unpack_summary(each), generation=0) for each in parts["summary"]]
    return parts


@pytest.fixture
def read_from(monkeypatch):
    """The offset at which each reading of a transcript began."""
    offsets, real = [], summarise._Summariser.read

    def read(self, end, *, is_last):
        offsets.append(self._summary.read.size)
        real(self, end, is_last=is_last)

    monkeypatch.setattr("claudefs.base.disk.growth._TICK_NS", -1)
    monkeypatch.setattr(summarise._Summariser, "read", read)
    return offsets


def killed_while_indexing(home, after):
    """Index in small steps in another process, which dies once it has read so many."""
    if (child := os.fork()) == 0:
        left, real = iter(range(after)), summarise.summarise
        index_module._STORE_EVERY = 0
        summarise.summarise = lambda job: os._exit(9) if next(left, None) is None else real(job)
        try:
            claudefs.token_usage(home)
        finally:
            os._exit(0)
    os.waitpid(child, 0)


STEPS = st.tuples(
    st.integers(1, 2),
    st.sampled_from(["append"] * 4 + ["rewrite", "edit", "replace", "delete", "touch"]),
    st.floats(0, 1),
    st.integers(0, len(SAMPLES) - 1),
    st.sampled_from([None, None, 0, 1, 3]),
)


@settings(max_examples=share_of(25))
@given(st.lists(STEPS, max_size=6), st.sampled_from([1 << 15, 32 << 20]))
def test_no_history_of_changes_and_kills_alters_an_answer(home, monkeypatch, steps, step_bytes):
    monkeypatch.setattr(index_module, "_LEAST_STEP", step_bytes)
    monkeypatch.setattr("claudefs.index._WORTH_RECALLING", 0)
    sources = {}  # what each session's file is the start of
    (home.path / "projects/p").mkdir(parents=True, exist_ok=True)
    for number, step, share, sample, kill_after in steps:
        path = home.path / f"projects/p/{sid(number)}.jsonl"
        old = path.read_bytes() if number in sources else b""
        if step == "append" and number in sources:
            rest = sources[number][len(old) :] or SAMPLES[sample]
            append(path, rest[: int(len(rest) * share)])
        elif step == "edit":  # in place and in the middle, and then the session goes on
            home.write(path, old.replace(b'"output_tokens":1', b'"output_tokens":9'))
            append(path, sources.get(number, b"")[len(old) : len(old) + 2000])
        elif step == "touch" and number in sources:
            os.utime(path, (0, share * 2e9))
        elif step == "delete":
            path.unlink(missing_ok=True)
            sources.pop(number, None)
        else:
            sources[number] = SAMPLES[sample]
            start = SAMPLES[sample][: int(len(SAMPLES[sample]) * share)]
            home.write(path if step == "rewrite" else "new", start).replace(path)
        if kill_after is not None and hasattr(os, "fork"):
            killed_while_indexing(home, kill_after)
        assert answers(home) == answers(home, cache=False)


@on_fixtures_and_corpus
def test_an_index_built_line_by_line_equals_one_built_at_once(roots, monkeypatch):
    at_once = [stored(root, cache=False) for root in roots()]
    monkeypatch.setattr(index_module, "_LEAST_STEP", 1)
    assert [stored(root) for root in roots()] == at_once


@on_fixtures_and_corpus
def test_the_facts_are_the_same_whether_or_not_the_texts_are_read(roots, monkeypatch):
    without = [stored(root, cache=False) for root in roots()]
    monkeypatch.setattr("claudefs.transcript.parser.classify", lambda each, **_: classify(each))
    assert [stored(root, cache=False) for root in roots()] == without


def test_it_knows_turns_branches_durations_exit_codes_commits_and_pull_requests(home):
    def shell(second, command, printed, took, **fields):
        asked = call("Bash", {"command": command}, timestamp=at(second), gitBranch=f"b{second}")
        return asked, result(printed, timestamp=at(second + took), **fields)

    recorded = {"gitOperation": {"commit": {"sha": "8f8927d2"}, "pr": {"url": "https://x/pull/2"}}}
    home.session(
        1,
        user("one", timestamp=at(0)),
        *shell(1, "cd app && CI=1 ./bin/pytest -q", "Exit code 4\nno tests", 2, is_error=True),
        record("system", subtype="turn_duration", durationMs=3100, timestamp=at(4)),
        user("two", timestamp=at(10)),
        *shell(11, "git commit -m x", "[main (root-commit) abc1234] x", 1),
        *shell(13, "gh pr create", "https://x/pull/1", 3),
        *shell(17, "ship", "done", 1, toolUseResult=recorded),
        {"type": "pr-link", "prUrl": "https://x/pull/3"},
    )
    root = claudefs.Root(home)
    (file,) = files = all_transcripts(project_folders(root))
    with Index(root) as index:
        facts = dict(index.facts(files, claudefs.EventFilter(kinds=["tool_result", "meta"])))[file]
        links = index.links(files)[file]
        responses = unpack_responses(index.load("responses", files)[file]).responses
    assert [(f.turn, f.name, f.duration_ms, f.exit_code) for f in facts] == [
        (1, "pytest", 2000, 4),
        (1, None, 3100, None),
        (2, "git", 1000, 0),
        (2, "gh", 3000, 0),
        (2, "ship", 1000, 0),
    ]
    assert [(each.turn, each.main.branch) for each in responses] == [
        (1, "b1"), (2, "b11"), (2, "b13"), (2, "b17")
    ]  # fmt: skip
    assert [(link.kind, link.value) for link in links] == [
        ("commit", "abc1234"),
        ("pull_request", "https://x/pull/1"),
        ("commit", "8f8927d2"),
        ("pull_request", "https://x/pull/2"),
        ("pull_request", "https://x/pull/3"),
    ]


def in_cache(word):
    files = Path(cache_file()).parent.iterdir()
    return any(word.encode() in path.read_bytes() for path in files)


def test_short_of_a_search_it_holds_no_text_but_titles_and_first_prompts(home):
    home.session(
        1,
        user("opening"),
        call("Bash", {"command": "TOKEN=zebra1 echo zebra2"}),
        result("zebra3", is_error=True),
        call("Write", {"file_path": "/w/shop/a.py", "content": "zebra4"}),
        result("ok"),
        call("Agent", {"prompt": "zebra5", "description": "zebra6"}),
        {"type": "queue-operation", "operation": "enqueue", "content": "zebra7"},
        assistant("zebra8"),
        user("zebra9"),
        call("Bash", {"command": "TOKEN=one\\ zebra10 psql"}),
        call("Bash", {"command": "TOKEN=$(echo zebra11 ) psql"}),
        user("<command-name>/deploy</command-name><command-args>zebra12</command-args>"),
    )
    for words in ("sessions", "usage", "files --all", "cat --all --errors", "sessions show latest"):
        run(*words.split())
    assert (in_cache("opening"), in_cache("zebra")) == (True, False)


@pytest.mark.parametrize("words", ["sessions -n 1", "usage", f"export {sid(2)}", "files --all"])
@pytest.mark.parametrize("loss", ["deleted", "scrubbed", "scrubbed, and then grown"])
def test_lost_text_leaves_every_file_of_the_cache(home, scratch, words, loss):
    padding = assistant("pad " * 3000)
    path = home.session(1, padding, user("zebra", timestamp=at(0)), {**padding, "uuid": sid(9)})
    home.session(2, user("stays", timestamp=at(9999)))
    Home(scratch / "other").session(3, user("far"))
    run("search", "zebra", "--also", scratch / "other")
    run("search", "zebra")
    assert in_cache("zebra")
    if loss == "deleted":
        path.unlink()
    else:
        path.write_bytes(path.read_bytes().replace(b"zebra", b"XXXXX"))
    if loss.endswith("grown"):
        append(path, user("more", timestamp=at(1)))
    run(*words.split())
    assert not in_cache("zebra")


def test_a_limit_indexes_only_what_it_shows_whatever_the_files_times_say(home, read_from):
    for number in range(60):
        path = home.session(number, user("x" * 20_000, timestamp=at(number * 100)))
        os.utime(path, (0, 1_000_000 - number))
    found = claudefs.list_sessions(claudefs.Root(home), limit=5)
    assert [session.id for session in found] == [sid(number) for number in range(59, 54, -1)]
    assert len(read_from) == 5


@pytest.mark.parametrize("count", [3, 40, 400])
def test_old_records_at_the_end_of_a_file_do_not_make_its_session_old(home, count):
    old = [assistant("x" * 500, timestamp=at(number)) for number in range(count)]
    later = [assistant("x" * 500, timestamp=at(5000 + number)) for number in range(count)]
    home.session(1, *old, *later, *old)
    home.session(2, user("between x", timestamp=at(2000)))
    for _ in ("cold", "indexed"):
        assert pluck("session_id", get("tail", "latest", "-n", 1)) == [sid(1)]
        assert run("grep", "-l", "x").out.split() == [sid(1), sid(2)]
        assert pluck("id", get("sessions", "-n", 1)) == [sid(1)]


def test_only_appended_bytes_are_read(home, read_from):
    path = home.session(1, user("a"), assistant("x" * 20_000), assistant("b"))
    size, line = path.stat().st_size, lines(user("c"))
    for addition in (b"", b"", line[:9], line[9:]):
        if addition:
            append(path, addition)
        claudefs.list_sessions(claudefs.Root(home))
    assert read_from == [0, size, size]
    path.write_bytes(path.read_bytes().replace(b'"a"', b'"z"') + line)
    assert claudefs.list_sessions(claudefs.Root(home))[0].title == "z"


@needs_posix("file modes")
def test_it_is_private_forgetful_and_never_in_the_root(home):
    path = home.session(1, user("a secret prompt"))
    home.session(2, user("stays"))
    spawn("sessions", env={"XDG_CACHE_HOME": str(home.path / "c")})
    run("sessions", "--no-cache")
    assert not (home.path / "c").exists()
    assert not os.path.exists(cache_file())
    run("sessions")
    with open(cache_file(), "rb") as file:
        assert (b"a secret" in file.read(), os.stat(file.name).st_mode & 0o077) == (True, 0)
        path.unlink()
        run("sessions")
        file.seek(0)
        assert b"a secret" not in file.read()


def overwrite(old, new):
    with open(cache_file(), "r+b") as file:
        data = file.read()
        assert old in data
        file.seek(0)
        file.write(data.replace(old, new))


def sql(statement):
    with closing(sqlite3.connect(cache_file())) as db:
        db.executescript(statement)


HARMS = {
    "garbage": lambda: overwrite(b"SQLite format", b"Nothing of it"),
    "flipped": lambda: overwrite(b"cart review", b"cart rEview"),
    "cut": lambda: os.truncate(cache_file(), 30_000),
    "version": lambda: sql("PRAGMA user_version = 7"),
    "table": lambda: sql("DROP TABLE totals"),
    "types": lambda: sql("UPDATE summary SET data = 5; UPDATE files SET path = 'x' || id"),
    "read-only": lambda: os.chmod(cache_file(), 0o400),
    "folder": lambda: (os.unlink(cache_file()), os.mkdir(cache_file())),
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_harmed_cache_changes_nothing(harm):
    root = FIXTURES / "2.1.358"
    expected = answers(root)
    HARMS[harm]()
    assert answers(root) == expected == answers(root)


def test_a_locked_or_crowded_cache_changes_nothing():
    root = FIXTURES / "2.1.49-faults"
    expected = run("usage", "--no-cache", root=root)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    crowd = [subprocess.Popen(command(["usage"], root), **pipes) for _ in range(10)]
    assert {process.communicate() for process in crowd} == {(expected.stdout, expected.stderr)}
    with closing(sqlite3.connect(cache_file())) as db:
        db.execute("BEGIN EXCLUSIVE")
        done = run("usage", root=root)
    assert (done.out, done.err) == (expected.out, expected.err)


def test_the_benchmarks_root_has_the_answers_of_its_manifest(tmp_path):
    from benchmarks.grow import NEEDLE, grow

    manifest = json.loads(json.dumps(grow(FIXTURES / "2.1.358", tmp_path / "big", 3_000_000)))
    rows = get("usage", root=tmp_path / "big")
    assert {key: sum(row[key] for row in rows) for key in manifest["usage"]} == manifest["usage"]
    assert len(get("sessions", root=tmp_path / "big")) == manifest["sessions"]
    assert run("grep", "-l", NEEDLE, root=tmp_path / "big").out.split() == manifest["planted"]


def test_a_folders_descriptions_follow_each_change_to_it(home):
    first, second, later = user("one"), user("two"), user("more")

    def about(record):
        return {"type": "summary", "summary": "Described", "leafUuid": record["uuid"]}

    def titles():
        found = claudefs.list_sessions(home.path, sort="id")
        assert found == claudefs.list_sessions(home.path, sort="id")
        return [session.title for session in found]

    home.session(1, first)
    growing, author = home.session(2, second), home.session(3, about(later))
    assert titles() == ["one", "two"]
    append(growing, later)
    assert titles() == ["one", "Described"]
    append(author, about(first))
    assert titles() == ["Described", "Described"]
    author.unlink()
    assert titles() == ["one", "two"]
