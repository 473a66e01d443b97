"""The cache and the workers are never the cause of another answer."""

import gc
import json
import os
import sqlite3
import subprocess
from contextlib import closing

import pytest
from build import append, assistant, at, lines, sid, user
from drive import (
    FIXTURES,
    command,
    get,
    on_fixtures_and_corpus,
    run,
    share_of,
    spawn,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from posix_only import needs_posix

import claudefs
from claudefs.scan import summarise
from claudefs.scan.cache import cache_file

SAMPLES = [path.read_bytes() for path in sorted(FIXTURES.glob("*/projects/*/[1-4]*.jsonl"))]
SAMPLES += [path.read_bytes() for path in sorted(FIXTURES.glob("damaged/*"))]


def answers(path, **options):
    damage = []
    root = claudefs.Root(path, on_damage=damage.append, **options)
    usage = claudefs.token_usage(root, ["day", "session", "agent", "model"])
    return (
        claudefs.list_sessions(root, include_hidden=True),
        usage,
        claudefs.list_plans(root),
        damage,
    )


@pytest.fixture
def read_from(monkeypatch):
    """The offset at which each reading of a transcript began."""
    offsets, real = [], summarise.Fold.run
    monkeypatch.setattr("claudefs.scan.stamps._TICK_NS", -1)
    monkeypatch.setattr(
        summarise.Fold, "run", lambda f, *a: offsets.append(f.summary.offset) or real(f, *a)
    )
    return offsets


STEPS = st.tuples(
    st.integers(1, 2),
    st.sampled_from(["append"] * 3 + ["rewrite", "edit", "replace", "delete"]),
    st.floats(0, 1),
    st.integers(0, len(SAMPLES) - 1),
)


@settings(max_examples=share_of(60))
@given(st.lists(STEPS, max_size=7))
def test_no_append_or_rewrite_makes_the_cache_mislead(home, steps):
    sources = {}  # what each session's file is the start of
    (home.path / "projects/p").mkdir(parents=True, exist_ok=True)
    for number, step, share, sample in steps:
        path = home.path / f"projects/p/{sid(number)}.jsonl"
        old = path.read_bytes() if number in sources else b""
        if step == "append" and number in sources:
            rest = sources[number][len(old) :] or SAMPLES[sample]
            append(path, rest[: int(len(rest) * share)])
        elif step == "edit":
            home.write(path, old.replace(b'"output_tokens":1', b'"output_tokens":9'))
        elif step == "delete":
            path.unlink(missing_ok=True)
            sources.pop(number, None)
        else:
            sources[number] = SAMPLES[sample]
            start = SAMPLES[sample][: int(len(SAMPLES[sample]) * share)]
            home.write(path if step == "rewrite" else "new", start).replace(path)
        assert answers(home) == answers(home, cache=False)


@on_fixtures_and_corpus
def test_skimming_gives_what_decoding_gives(roots, monkeypatch):
    skimmed = [answers(root, cache=False) for root in roots()]
    monkeypatch.setattr("claudefs.transcript.fold.read_outlines", lambda lines: None)
    assert [answers(root, cache=False) for root in roots()] == skimmed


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


def test_a_limit_reads_only_what_it_must(home, read_from):
    for number in range(60):
        path = home.session(number, user("x" * 100_000, timestamp=at(number * 100)))
        os.utime(path, (0, 1772366400 + number * 100))
        append(path, {"type": "ai-title", "aiTitle": "t"})
        os.utime(path, (0, 1772366400 + number * 100 + 9999 * (number == 0)))
    found = claudefs.list_sessions(claudefs.Root(home), limit=5)
    assert [session.id for session in found] == [sid(number) for number in range(59, 54, -1)]
    assert len(read_from) < 10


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
    "types": lambda: sql("UPDATE summary SET data = 5, path = 'x' || rowid"),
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


def test_a_fold_is_freed_without_a_collection(home):
    path = home.session(1, user("hi"))
    gc.collect()
    gc.disable()
    try:
        summarise.summarise_file(summarise.Job(str(path), path.stat().st_size, 0, None))
        assert not [each for each in gc.get_objects() if type(each) is summarise.Fold]
    finally:
        gc.enable()


def test_a_folders_descriptions_follow_each_change_to_it(home, read_from, monkeypatch):
    monkeypatch.setattr("claudefs.sessions.descriptions._WORTH_STORING", 2)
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
