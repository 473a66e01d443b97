"""`tail --follow`, with real processes and files."""

import os
import signal
import subprocess
from contextlib import closing
from itertools import islice

import pytest
from support.build import append, assistant, lines, sid, user
from support.drive import command, on_fixtures_and_corpus, pluck

import claudefs


@pytest.fixture
def following(home, start, mode):
    path = home.session(1, user("first"), assistant("second"))
    follower = start("tail", "-f", "-n", 1, "--subagents", sid(1), *mode)
    assert follower.next()["text"] == "second"
    return path, follower


def ends_cleanly(path, follower):
    append(path, user("last"))
    assert follower.next()["text"] == "last"
    assert follower.finish(signal.SIGTERM) == (143, [])


def test_a_half_written_line_is_held_back(home, following):
    path, follower = following
    line = lines(user("héllo"))
    cut = line.index("é".encode()) + 1
    append(path, user("whole"), line[:cut])
    assert follower.next()["text"] == "whole"
    append(path, line[cut:])
    assert follower.next()["text"] == "héllo"
    ends_cleanly(path, follower)


def test_a_truncated_file_is_followed_from_its_start(following):
    path, follower = following
    path.write_bytes(lines(user("anew")))
    assert follower.next()["text"] == "anew"
    ends_cleanly(path, follower)


def test_a_larger_replacement_repeats_nothing(home, following):
    path, follower = following
    first, second = path.read_bytes().splitlines(keepends=True)
    home.write("new", lines(first, user("inserted"), second, user("added"))).replace(path)
    assert pluck("text", follower.take(2)) == ["inserted", "added"]
    ends_cleanly(path, follower)


def test_a_file_that_is_deleted_and_put_back_repeats_nothing(following):
    path, follower = following
    content = path.read_bytes()
    path.unlink()
    path.write_bytes(content)
    ends_cleanly(path, follower)


def test_a_session_is_followed_into_another_project(home, following):
    path, follower = following
    moved = home.path / "projects/-w-other" / path.name
    os.renames(path, moved)
    ends_cleanly(moved, follower)


@pytest.mark.usefixtures("sweeps")
def test_a_subagent_that_starts_later_is_followed(home, following):
    path, follower = following
    home.agent(1, "late", assistant("from the agent"), under="subagents/workflows/x")
    assert follower.next()["agent_id"] == "late"
    ends_cleanly(path, follower)


@pytest.mark.parametrize("by_path", [False, True])
def test_a_file_that_is_not_there_yet_is_awaited_and_read_whole(home, start, mode, by_path):
    name = home.path / f"projects/-w-shop/{sid(1)}.jsonl" if by_path else sid(1)
    follower = start("tail", "-f", name, *mode).says("waiting")
    home.session(1, *(user(str(number)) for number in range(15)))
    assert pluck("text", follower.take(15)) == list(map(str, range(15)))
    assert follower.finish(signal.SIGINT) == (130, [])


def test_it_ends_when_its_reader_does(home, mode):
    home.session(1, user("only"))
    with subprocess.Popen(
        command(["tail", "-f", sid(1), *mode]), stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(30) == 0


@on_fixtures_and_corpus
def test_it_starts_as_tail_does_on_real_files(roots):
    with_sessions = [root for root in roots() if (root / "projects").is_dir()]
    assert with_sessions
    for root in with_sessions:
        expected = list(claudefs.read_events(root, "latest", last=2))
        with closing(claudefs.follow_events(root, "latest", last=2, poll=True)) as follower:
            assert list(islice(follower, len(expected))) == expected


def test_a_follower_opens_with_a_last_record_that_has_no_newline(home, start):
    path = home.session(1, user("one"), assistant("two"))
    path.write_bytes(path.read_bytes().rstrip())
    follower = start("tail", "-f", sid(1))
    assert pluck("text", follower.take(2)) == ["one", "two"]
    append(path, b"\n", user("three"))
    assert follower.next()["text"] == "three"
