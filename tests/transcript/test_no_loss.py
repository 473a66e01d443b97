"""No reader or follower loses an event or replays one, whatever the number and moves of files."""

import json
import os
import signal
import sys
import time

import pytest
from support.build import append, assistant, at, call, chain, letter, now, register, sid, user
from support.drive import get, pluck, spawn

import claudefs
from claudefs.live.wakeups import Wakeups
from claudefs.live.watch.changes import Watcher
from claudefs.sessions.listing import Listing

AGENTS = 90
LONG_AGO = (1772370000, 1772370000)
FEW_FILES = (
    "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64));"
    "from claudefs.cli.main import run; run()"
)


@pytest.fixture
def few_files(monkeypatch):
    pytest.importorskip("resource")
    monkeypatch.setattr("support.drive.CLAUDEFS", [sys.executable, "-c", FEW_FILES])


def overlapping(home, turn):
    """Give each of many subagents two more replies, and return the texts in order of time."""
    times = [range(start, start + AGENTS) for start in (turn * 1000, turn * 1000 + 500)]
    for number, seconds in enumerate(zip(*times, strict=True)):
        path = home.path / f"projects/-w-shop/{sid(1)}/subagents/agent-a{number}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        append(path, *(assistant(f"n{s}", timestamp=at(s), isSidechain=True) for s in seconds))
    return [f"n{second}" for seconds in times for second in seconds]


@pytest.mark.usefixtures("few_files")
@pytest.mark.parametrize(
    "args",
    [
        ("cat", "--all"),
        ("cat", sid(1), "--subagents", "--active"),
        ("tail", sid(1), "--subagents", "-n", 1000),
        ("grep", "n[0-9]"),
        ("grep", "n[0-9]", "-C", 1),
    ],
)
def test_more_overlapping_subagents_than_open_files_lose_no_event(home, args):
    home.session(1, user("go", timestamp=at(0)))
    expected = overlapping(home, 1)
    done = spawn(*args, "--kind", "reply", "--json", "--strict")
    assert pluck("text", json.loads(done.out)) == expected


@pytest.mark.usefixtures("few_files")
def test_an_export_has_all_of_many_overlapping_subagents(home):
    home.session(1, user("go", timestamp=at(0)))
    expected = overlapping(home, 1)
    assert set(expected) <= set(spawn("export", sid(1), "--strict").out.split())


@pytest.mark.usefixtures("few_files")
@pytest.mark.parametrize(
    "args", [("watch", "-r", "event"), ("tail", "-f", "-n", 0, "--subagents")], ids=str
)
def test_a_follower_loses_nothing_of_many_subagents_that_write_at_once(home, start, args):
    path = home.session(1, user("go"))
    overlapping(home, 1)
    follower = start(*args).says("ready" if "watch" in args else "newest")
    while follower._out.empty():
        append(path, user("ping"))
        time.sleep(0.1)
    follower.process.send_signal(signal.SIGSTOP)
    expected = overlapping(home, 2)
    follower.process.send_signal(signal.SIGCONT)
    texts = (each.get("record", each)["text"] for each in iter(follower.next, None))
    replies = (text for text in texts if text != "ping")
    assert sorted(next(replies) for _ in expected) == expected


def test_records_that_were_set_aside_come_back_as_they_were(home, monkeypatch):
    deep = json.loads("[" * 190 + "]" * 190)
    home.session(1, user("go"))
    home.agent(1, "a", call("Deep", {"value": deep}), assistant("after"))
    home.agent(1, "b", assistant("other"))
    expected = list(claudefs.read_events(home).lines())
    monkeypatch.setattr("claudefs.sessions.merging._MOST_OPEN", 0)
    monkeypatch.setattr("claudefs.sessions.merging._IN_MEMORY", 1)
    assert list(claudefs.read_events(home).lines()) == expected
    assert len(expected) == 4


class Looker:
    """A watcher that looks only when it is told to."""

    def __init__(self, home, resources=("event", "message")):
        self._watcher = Watcher(
            claudefs.Root(home), resources, 0, Wakeups(claudefs.Root(), poll=True)
        )
        self._watcher.start(initial=False)

    def news(self, thorough=True):
        return [change.as_change().record for change in self._watcher._look(None, thorough)]

    def texts(self, thorough=True):
        return pluck("text", self.news(thorough))


def old_session(home, number, *records, **where):
    path = home.session(number, *records, **where)
    os.utime(path, LONG_AGO)
    return path


@pytest.mark.parametrize("folder", ["-w-shop", "-w-other"])
@pytest.mark.parametrize("copied", [slice(None), slice(1, None)], ids=["whole", "compacted"])
def test_a_fork_of_any_old_session_gives_only_its_own_events(home, folder, copied):
    history = chain(user("hello"), letter("qa", "old mail"), assistant("done"))
    old_session(home, 1, *history)
    for number in range(10, 70):
        home.session(number, user("unrelated"))
    looker = Looker(home)
    home.session(2, *history[copied], user("own", timestamp=now()), folder=folder)
    assert looker.texts() == ["own"]


def test_a_fork_of_a_fork_repeats_neither(home):
    first, second = [user("a"), assistant("b")], [user("c"), assistant("d")]
    old_session(home, 1, *first)
    old_session(home, 2, *first, *second, folder="-w-other")
    home.session(3, *first, user("sibling"))
    looker = Looker(home)
    home.session(4, *first, *second, user("own"))
    assert looker.texts() == ["own"]


def test_a_fork_that_is_written_in_pieces_and_began_before_the_watch_repeats_nothing(home):
    history = [user("a"), assistant("b"), user("c")]
    old_session(home, 1, *history)
    fork = home.session(2, {"type": "mode", "mode": "normal"})
    looker = Looker(home)
    for copy in history:
        append(fork, copy)
        assert looker.texts() == []
    append(fork, user("own"))
    assert looker.texts() == ["own"]


def test_a_new_session_and_its_fork_give_each_event_once(home):
    looker, shared = Looker(home), user("shared", timestamp=now())
    home.session(1, shared)
    home.session(2, shared, user("own", timestamp=now()))
    found = [(event["session_id"], event["text"]) for event in looker.news()]
    assert found == [(sid(1), "shared"), (sid(2), "own")]


def test_a_branch_repeats_nothing_although_its_original_is_gone(home):
    looker = Looker(home)
    home.session(2, user("old", forkedFrom={"sessionId": sid(1)}), user("own"))
    assert looker.texts() == ["own"]


@pytest.mark.parametrize(
    "away",
    ["aside", f"projects/-w-shop/{sid(1)}.orphaned-1-a.jsonl", f"projects/-x/{sid(1)}.jsonl"],
)
@pytest.mark.parametrize("was_read", [False, True])
def test_a_file_that_is_renamed_away_and_back_repeats_nothing(home, away, was_read):
    path = home.session(1, user("old"), letter("qa", "old mail"))
    looker = Looker(home)
    if was_read:
        append(path, user("seen"))
        assert looker.texts() == ["seen"]
    os.renames(path, home.path / away)
    assert looker.texts() == []
    os.renames(home.path / away, path)
    append(path, user("new"))
    assert looker.texts() == ["new"]


def test_a_session_and_its_subagents_repeat_nothing_after_cd(home):
    home.session(1, user("old"))
    home.agent(1, "a", assistant("old too"))
    looker, moved = Looker(home), home.path / "projects/-w-other"
    (home.path / "projects/-w-shop").rename(moved)
    append(moved / f"{sid(1)}.jsonl", {"type": "relocated", "relocatedCwd": "/w/other"})
    append(moved / f"{sid(1)}.jsonl", user("new"))
    append(moved / sid(1) / "subagents/agent-a.jsonl", assistant("new too", isSidechain=True))
    found = [(event["project"], event["text"]) for event in looker.news()]
    assert found == [("/w/other", "new"), ("/w/other", "new too")]


def test_a_file_that_was_away_at_the_start_brings_no_news_back(home):
    path = old_session(home, 1, user("old"))
    path.rename(home.path / "aside")
    looker = Looker(home)
    (home.path / "aside").rename(path)
    assert looker.texts() == []
    append(path, user("new"))
    assert looker.texts() == ["new"]


def test_a_fork_does_not_satisfy_wait_message(home, start, mode):
    history = [user("hello"), letter("qa", "old mail")]
    home.team("crew", "qa")
    old_session(home, 1, *history)
    waiter = start("wait", "message", *mode).says("waiting")
    home.session(2, *history, letter("qa", "new mail", timestamp=now()))
    assert waiter.next()["text"] == "new mail"


@pytest.fixture
def crowded(home):
    """A root in which a sweep cannot list every folder."""
    for number in range(100, 700):
        home.session(number, user("other"), folder=f"-f{number % 4}")
    return old_session(home, 1, user("old"))


def test_one_sweep_finds_an_old_session_that_is_resumed_and_then_its_subagent(
    home, crowded, monkeypatch
):
    monkeypatch.setattr(Wakeups, "rest_after", lambda *_: 0)
    monkeypatch.setattr("claudefs.live.transcripts._LEAST_REST_PER_CPU_SECOND", 0)
    (crowded.parent / sid(1) / "subagents").mkdir(parents=True)
    looker = Looker(home)
    append(crowded, user("resumed"))
    assert looker.texts(thorough=False) == ["resumed"]
    home.agent(1, "a", assistant("started"), under="subagents/workflows/x")
    assert looker.texts(thorough=False) == ["started"]


def test_a_running_session_does_not_wait_for_the_look_at_all_sessions(
    home, crowded, client, monkeypatch
):
    monkeypatch.setattr(Wakeups, "rest_after", lambda *_: 3600)
    looker = Looker(home)
    assert looker.texts(thorough=False) == []
    register(home, client.pid)
    append(crowded, user("resumed"))
    assert looker.texts(thorough=False) == ["resumed"]


def test_among_many_todo_files_a_new_one_shows_at_once_and_an_idle_one_in_its_turn(home):
    def write(number, content):
        home.write(f"todos/{sid(number)}-agent-{sid(number)}.json", [{"content": content}])

    for number in range(300):
        write(number, "old")
    looker = Looker(home, ["todo"])
    for content in ("new", "newer"):
        write(999, content)
        assert content in pluck("content", looker.news(thorough=False))
    write(7, "changed")
    assert "changed" in [todo["content"] for _ in range(8) for todo in looker.news(thorough=False)]


def test_polling_rests_under_a_second_after_a_costly_sweep():
    assert Wakeups(claudefs.Root(), poll=True).rest_after(5) < 1


def test_only_the_record_of_a_session_that_changed_is_made_anew(home, monkeypatch):
    last = user("untitled")
    home.session(1, last)
    path = home.session(2, user("other"))
    looker, described, describe = Looker(home, ["session"]), [], Listing.describe

    def spy(listing, files):
        described.extend(file.name for file in files)
        return describe(listing, files)

    monkeypatch.setattr(Listing, "describe", spy)
    append(path, assistant("more"))
    assert pluck("id", looker.news()) == described == [sid(2)]
    home.agent(1, "a", assistant("hi"))
    assert pluck("subagents", looker.news()) == [1]
    append(path, {"type": "summary", "summary": "Named elsewhere", "leafUuid": last["uuid"]})
    assert pluck("title", looker.news()) == ["Named elsewhere"]


def test_a_record_written_since_the_start_is_looked_for_in_no_other_file(home, monkeypatch):
    home.session(1, user("old"))
    looker = Looker(home)
    monkeypatch.delattr("claudefs.live.cursors._holds")
    time.sleep(0.002)  # Timestamps are in milliseconds.
    home.session(2, user("new", timestamp=now()))
    assert looker.texts() == ["new"]


def test_a_fork_that_was_half_written_at_the_start_repeats_nothing(home):
    first, *rest = user("a"), assistant("b"), user("c")
    old_session(home, 1, first, *rest)
    fork = home.session(2, first)
    looker = Looker(home)
    append(fork, *rest, user("own"))
    assert looker.texts() == ["own"]


def test_watch_is_ready_before_a_large_folder_is_indexed(home, monkeypatch):
    monkeypatch.setattr("claudefs.live.watch.sessions._READ_AT_START", 0)
    path = home.session(1, *(user("old") for _ in range(40)))
    with monkeypatch.context() as without_reading:
        without_reading.setattr("claudefs.index.summarise.summarise", None)
        looker = Looker(home, ["session"])
    append(path, user("new"))
    assert looker.news() == [{**session, "disk_size": None} for session in get("sessions")]
