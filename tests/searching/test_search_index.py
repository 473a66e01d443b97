"""The search index, which never changes an answer."""

import os
import shutil
import sqlite3
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.build import Home, append, assistant, lines, sid, user
from support.drive import (
    get,
    pluck,
    run,
    share_of,
)

import claudefs
from claudefs.index.words import words_file
from claudefs.searching import indexing


@pytest.fixture(autouse=True)
def _sure_times(monkeypatch):
    monkeypatch.setattr("claudefs.base.disk.growth._TICK_NS", -1)


@pytest.fixture
def parts_read(monkeypatch):
    read, passages = [], indexing._passages

    def spy(job):
        read.append((job.file.name, job.offsets[0]))
        return passages(job)

    monkeypatch.setattr(indexing, "_passages", spy)
    return read


def index_of(home):
    return Path(words_file(claudefs.Root(home)))


def test_only_appended_bytes_are_read(home, parts_read):
    path = home.session(1, user("walrus"))
    home.session(2, user("oyster"))
    assert get("search", "walrus") == get("search", "walrus")
    assert len(parts_read) == 2
    size = path.stat().st_size
    append(path, assistant("carpenter"))
    assert pluck("snippet", get("search", "carpenter")) == ["carpenter"]
    assert parts_read[2:] == [(sid(1), size)]


SAID = st.lists(st.sampled_from(["walrus", "oyster", "sand", "猫"]), min_size=1).map(" ".join)
CHANGES = st.sampled_from(["append", "half", "unended", "rewrite", "fork", "rename", "delete"])


@settings(max_examples=share_of(30))
@given(st.lists(st.tuples(CHANGES, st.integers(1, 3), SAID), max_size=8), st.booleans())
def test_no_history_of_changes_alters_an_answer(home, monkeypatch, changes, in_parts):
    monkeypatch.setattr(indexing, "_LINES_EACH_JOB", 1 if in_parts else 1000)
    paths = {number: home.session(number, user("sand " * number)) for number in (1, 2, 3)}
    rest = dict.fromkeys(paths, b"")  # of a line that is half written
    for change, number, said in changes:
        path, line = paths[number], lines(assistant(said))
        if change == "rewrite":
            home.session(number, user(said), assistant(said))
        elif change == "fork" and paths[1].exists():
            path.write_bytes(paths[1].read_bytes() + line)
        elif change == "delete":
            path.unlink(missing_ok=True)
        elif change == "rename":
            append(path, {"type": "custom-title", "customTitle": said})
        else:
            cut = {"half": 50, "unended": len(line) - 1}.get(change, len(line))
            append(path, rest[number] + line[:cut])
            rest[number] = line[cut:]
        words = "walrus oyster 猫"
        afresh = claudefs.search(claudefs.Root(home, cache=False), words)
        assert claudefs.search(home, words) == afresh


def test_it_is_private_and_only_search_makes_it(home):
    home.session(1, user("walrus"))
    for words in (["sessions"], ["grep", "walrus"], ["search", "walrus", "--no-cache"]):
        run(*words)
    assert not index_of(home).exists()
    run("search", "walrus")
    assert sys.platform == "win32" or stat.S_IMODE(index_of(home).stat().st_mode) == 0o600


def test_what_was_deleted_leaves_no_trace(home, scratch):
    home.session(1, user("sand"))
    deleted, other = home.session(2, user("zzsecret")), Home(scratch / "other")
    other.session(1, user("oyster"))
    assert claudefs.search(home, "zzsecret") and claudefs.search(other, "oyster")
    assert b"zzsecret" in index_of(home).read_bytes()
    deleted.unlink()
    shutil.rmtree(other)
    assert claudefs.search(home, "zzsecret") == []
    assert b"zzsecret" not in index_of(home).read_bytes()
    assert b"oyster" not in index_of(other).read_bytes()


def change_version(path):
    with closing(sqlite3.connect(path)) as db:
        db.executescript("DELETE FROM passages; PRAGMA user_version = 7")


@pytest.mark.parametrize(
    "harm",
    [
        lambda path: path.write_bytes(b"not a database" * 99),
        lambda path: path.write_bytes(path.read_bytes()[:9000]),
        lambda path: path.write_bytes(path.read_bytes()[:4096].ljust(60_000, b"\xff")),
        change_version,
    ],
)
def test_a_damaged_index_is_made_anew(home, parts_read, harm):
    home.session(1, user("walrus"))
    expected = run("search", "walrus").out
    harm(index_of(home))
    for _ in range(2):
        done = run("search", "walrus")
        assert (done.out, done.err, len(parts_read)) == (expected, "", 2)


def test_an_index_that_cannot_be_used_is_done_without(home, monkeypatch):
    monkeypatch.setattr("claudefs.index.words._TRIES", 2)
    path = home.session(1, user("walrus"))
    run("search", "walrus")
    append(path, user("oyster"))
    expected = get("search", "oyster", "--no-cache")
    with closing(sqlite3.connect(index_of(home))) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        assert get("search", "oyster") == expected
    folder = index_of(home).parent
    shutil.rmtree(folder)
    folder.write_text("a file, so that nothing can be made here")
    assert get("search", "oyster") == expected


def test_runs_at_the_same_time_read_each_file_once(home, parts_read):
    for number in range(1, 31):
        home.session(number, *(user(f"walrus {n}") for n in range(number)))
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: claudefs.search(home, "walrus"), range(4)))
    assert len(parts_read) == 30
    assert answers == [claudefs.search(claudefs.Root(home, cache=False), "walrus")] * 4


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks a run to kill")
@pytest.mark.parametrize("survived", [0, 3, 7])
def test_a_killed_run_leaves_an_index_that_the_next_one_completes(home, monkeypatch, survived):
    monkeypatch.setattr(indexing, "_LINES_EACH_JOB", 2)
    monkeypatch.setattr(indexing, "_BATCH_SIZE", 50)
    for number in (1, 2, 3):
        home.session(number, *(user(f"walrus {n}") for n in range(5)))
    path = home.session(4, user("walrus"))
    if survived == 3:  # it dies within what was appended
        claudefs.search(home, "walrus")
        append(path, *(user(f"walrus {n}") for n in range(20)))
    if (child := os.fork()) == 0:
        left, read = iter(range(survived)), indexing._passages
        indexing._passages = lambda s: os._exit(9) if next(left, None) is None else read(s)
        try:
            claudefs.search(home, "walrus")
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    assert get("search", "walrus") == get("search", "walrus", "--no-cache")


def test_the_first_search_reports_one_progress_from_start_to_end(home):
    home.session(1, user("walrus"))
    shares = []
    claudefs.search(claudefs.Root(home, on_progress=shares.append), "walrus")
    assert shares == sorted(shares) and 0 < shares[0] < shares[-1] == 1
