"""Every way of looking at a root tells the same story, whatever is cached or in scope."""

import os
import random
import shutil
from collections import Counter
from dataclasses import dataclass, field

import pytest
from support.build import append, assistant, at, chain, sid, user
from support.drive import FIXTURES, get, pluck, run

from claudefs.base.paths import encode_path

PROJECTS = ["/w/shop", "/w/blog", "/w/a-b", "/w/a/b"]  # the last two share a folder
LAYOUTS = ["subagents", "subagents/workflows/run", "beside", "inline", "elsewhere"]


@dataclass
class Truth:
    """What a generated session holds, noted as it is made."""

    id: str
    project: str
    records: list = field(default_factory=list)
    said: list = field(default_factory=list)  # prompts and replies, with those that it copied
    own: list = field(default_factory=list)  # what it said itself, and what its subagents did
    tokens: int = 0
    subagents: int = 0
    modified: str = ""


class Author:
    """Writes a root of forks, branches, moves and copies, with subagents in every layout."""

    def __init__(self, home, seed):
        self.home, self.chance, self.seconds = home, random.Random(seed), 0
        self.sessions = []
        for number in self.chance.sample(range(1, 100), 7):
            self.sessions.append(self.session(number))

    def exchange(self, truth, **fields):
        self.seconds += self.chance.choice([10, 100, 5000])
        tokens, words = self.chance.randrange(1, 999), f"word {self.seconds}"
        usage, fields = {"output_tokens": tokens}, {"cwd": truth.project, **fields}
        truth.tokens += tokens
        truth.own += [f"{words}?", f"{words}!"]
        return [
            user(f"{words}?", timestamp=at(self.seconds), **fields),
            assistant(f"{words}!", usage=usage, timestamp=at(self.seconds + 1), **fields),
        ]

    def session(self, number):
        chance, truth = self.chance, Truth(sid(number), self.chance.choice(PROJECTS))
        if self.sessions and chance.random() < 0.4:
            self.fork(truth, chance.choice(self.sessions))
        for _ in range(chance.randint(1, 3)):
            truth.records += self.exchange(truth)
            truth.said += truth.own[-2:]
        if chance.random() < 0.3:  # the last records are not always the latest
            truth.records += [user("aside", isMeta=True, timestamp=at(-n)) for n in range(5)]
        folder, moves = encode_path(truth.project), []
        if chance.random() < 0.4:
            truth.project = chance.choice(PROJECTS)
            moves = [{"type": "relocated", "relocatedCwd": truth.project}]
            folder = chance.choice([folder, encode_path(truth.project)])
        inline = []
        for layout in chance.sample(LAYOUTS, chance.randint(0, 2)):
            inline += self.subagent(truth, number, layout, folder)
        written = [*chain(*truth.records), *moves, *inline]
        truth.modified = max(each.get("timestamp", "") for each in written)
        path = self.home.session(number, *written, folder=folder)
        self.date(path, self.seconds + chance.choice([1, 1, 20_000]))
        if chance.random() < 0.3:
            self.date(self.home.session(number, *truth.records[:2], folder="-w-old"), self.seconds)
        return truth

    def fork(self, truth, parent):
        copied = [each for each in parent.records if "uuid" in each and not each.get("isMeta")]
        truth.said = list(parent.said)
        truth.project = copied[0]["cwd"]
        if "forkedFrom" in copied[0] or self.chance.random() < 0.5:
            source = {"sessionId": parent.id}
            copied = [{**r, "forkedFrom": {**source, "messageUuid": r["uuid"]}} for r in copied]
        opened = {"type": "queue-operation", "timestamp": at(self.seconds + 2)}
        truth.records = [opened, *(dict(each) for each in copied)]

    def subagent(self, truth, number, layout, folder):
        """Write a subagent's file; or return its records, if they lie in the session's."""
        truth.subagents += 1
        records = chain(*self.exchange(truth, isSidechain=True, cwd="/tmp/worktree"))
        if layout == "inline":
            return records
        under = {"beside": "", "elsewhere": "subagents"}.get(layout, layout)
        folder = "-tmp-worktree" if layout == "elsewhere" else folder
        path = self.home.agent(number, f"a{self.seconds}", *records, under=under, folder=folder)
        self.date(path, self.seconds + 1)
        return []

    def date(self, path, seconds):
        os.utime(path, (0, 1772366400 + seconds))


@pytest.fixture(params=["small", "large"])
def size(request, monkeypatch):
    """In a large root, files answer from the index where they would else be looked into."""
    monkeypatch.setattr("claudefs.base.disk.growth._TICK_NS", -1)
    if request.param == "large":
        monkeypatch.setattr("claudefs.index._WORTH_RECALLING", 0)


def check_listing(ask, expected):
    listed = ask("sessions")
    assert [(s["id"], s["project"], s["modified"]) for s in listed] == [
        (truth.id, truth.project, truth.modified) for truth in expected
    ]
    assert [(s["messages"], s["subagents"]) for s in listed] == [
        (len(truth.said), truth.subagents) for truth in expected
    ]
    if expected:
        assert ask("sessions", "-n", 1) == listed[:1]
        assert ask("sessions", "show", "latest").items() >= listed[0].items()
        assert pluck("session_id", ask("tail", "latest", "-n", 1)) == [listed[0]["id"]]


def check_all_sessions(ask, expected):
    events = [(e["session_id"], e["project"], e["text"]) for e in ask("cat", "--all")]
    assert Counter(events) == Counter((t.id, t.project, text) for t in expected for text in t.own)
    assert sorted(events) == sorted(
        (e["session_id"], e["project"], e["text"]) for e in ask("grep", "word", status=None)
    )
    assert [tuple(row.values()) for row in ask("grep", "-c", "word", status=None)] == [
        (truth.id, len(truth.own)) for truth in expected
    ]
    rows = ask("usage", "--by", "session,project")
    assert {(row["session"], row["project"]): row["output_tokens"] for row in rows} == {
        (truth.id, truth.project): truth.tokens for truth in expected
    }


def check_one_session(ask, truth):
    shown, events = ask("sessions", "show", truth.id), ask("cat", truth.id)
    assert (shown["project"], shown["output_tokens"]) == (truth.project, truth.tokens)
    assert [(e["project"], e["text"]) for e in events] == [(truth.project, t) for t in truth.said]
    assert ask("tail", truth.id, "-n", 3) == events[-3:]


def split_in_two(home, other, seed):
    """Leave each file whole in one root. The other has it too, a part of it, or nothing."""
    chance = random.Random(seed)
    shutil.copytree(home.path, other)
    for path in sorted(home.path.rglob("*.jsonl")):
        twin = other / path.relative_to(home.path)
        lesser, written = chance.choice([path, twin]), path.read_bytes()
        times = path.stat().st_atime_ns, path.stat().st_mtime_ns
        fate = chance.choice(["whole", "cut", "without its first line", "gone"])
        if fate == "cut":
            lesser.write_bytes(written[: chance.randrange(len(written))])
        elif fate == "without its first line":
            lesser.write_bytes(written.partition(b"\n")[2])
        os.utime(path, ns=times)
        os.utime(twin, (0, chance.choice([0, 2_000_000_000])))
        if fate == "gone":
            lesser.unlink()


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(n, marks=pytest.mark.sweep) for n in range(2, 40))]
)
@pytest.mark.parametrize("cache", ["cold", "warm"])
@pytest.mark.parametrize("roots", ["one", "two"])
def test_all_commands_agree(home, scratch, monkeypatch, size, seed, cache, roots):
    sessions = sorted(Author(home, seed).sessions, key=lambda t: (t.modified, t.id), reverse=True)
    if roots == "two":
        split_in_two(home, scratch / "other", seed)
        monkeypatch.setenv("CLAUDEFS_ALSO", str(scratch / "other"))
    run("usage")
    for scope in (None, *PROJECTS):

        def ask(*words, scope=scope, **options):
            if cache == "cold":
                shutil.rmtree(scratch / ".cache", ignore_errors=True)
            return get(*words, *(["-p", scope] if scope else []), **options)

        expected = [truth for truth in sessions if scope in (None, truth.project)]
        check_listing(ask, expected)
        check_all_sessions(ask, expected)
        for truth in expected if scope else ():
            check_one_session(ask, truth)


def test_a_title_is_the_same_wherever_it_shows(home):
    described = user("asked")
    home.session(1, described, assistant("said"))
    home.session(2, {"type": "summary", "summary": "The cart", "leafUuid": described["uuid"]})
    assert get("sessions", "tree", sid(1), "--no-cache")[0]["text"] == "The cart"
    assert run("export", sid(1), "--no-cache").out.startswith("# The cart\n")
    assert "The cart" in run("grep", "said", "--no-cache", terminal=True, env={"PAGER": ""}).out
    assert "The cart" in run("cat", "0000000", status=2).err
    assert pluck("title", get("sessions")) == ["The cart"]


def test_a_move_is_found_in_what_was_appended_since_the_cache_was_filled(home, monkeypatch):
    monkeypatch.setattr("claudefs.index._WORTH_RECALLING", 0)
    path = home.session(1, user("hi"), {"type": "relocated", "relocatedCwd": "/w/one"})
    for addition, project in (
        (user("more"), "/w/one"),
        ({"type": "relocated", "relocatedCwd": "/w/two"}, "/w/two"),
    ):
        run("sessions")
        append(path, addition)
        assert get("tail", sid(1))[0]["project"] == project


def test_a_file_of_sidechain_records_is_a_subagents(home):
    home.session(1, assistant("needle", isSidechain=True))
    assert get("cat", "--all", "--no-subagents") == []
    assert get("grep", "needle", "--no-subagents", status=1) == []
    assert len(get("grep", "needle")) == len(get("cat", "--all")) == len(get("cat", sid(1))) == 1


@pytest.mark.parametrize("name", ["3fa9c2d1", "agent-3fa9c2d1"])
def test_a_subagent_beside_the_sessions_is_named_with_or_without_its_prefix(name):
    root = FIXTURES / "1.0-2.0"
    assert set(pluck("session_id", get("tail", name, root=root))) == {sid(0x20000001)}
    assert get("usage", "--session", name, root=root)[0]["responses"] > 0


def test_two_inline_subagents_of_one_file_are_both_printed(home):
    first, second = (user(text, isSidechain=True, parentUuid=None) for text in "ab")
    home.session(1, user("go"), first, second)
    assert pluck("text", get("cat", first["uuid"], second["uuid"])) == ["a", "b"]
    assert sorted(pluck("text", get("grep", ".", first["uuid"], second["uuid"]))) == ["a", "b"]


@pytest.mark.parametrize("name", ["2.1.49", "2.1.358", "2.1.358-panes", "1.0-2.0", "dialogs"])
def test_passing_over_files_without_a_topic_changes_no_history(name, monkeypatch):
    root = FIXTURES / name
    questions = [["plans"], *([command, "--history"] for command in ("tasks", "todos", "inbox"))]
    searched = [get(*question, "--no-cache", root=root) for question in questions]
    monkeypatch.setattr("claudefs.index._WORTH_RECALLING", 0)
    run("usage", root=root)
    assert [get(*question, root=root) for question in questions] == searched
    assert any(searched)
