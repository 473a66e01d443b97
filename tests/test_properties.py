"""Seeded properties of reading: following, tailing, and records with any value in any field."""

import copy
import json
import random
import shutil

import pytest
from build import Home, append, lines, sid
from drive import FIXTURES
from hypothesis import given, settings
from hypothesis import strategies as st

import claudefs
from claudefs.cli.main import main
from claudefs.live.cursor import Cursor
from claudefs.store.naming import find_session

TRANSCRIPTS = sorted([*FIXTURES.glob("[12s]*/projects/*/*.jsonl"), *FIXTURES.glob("damaged/*")])
FILTERS = st.builds(
    claudefs.EventFilter,
    kinds=st.sampled_from([(), ("all",), ("prompt",), ("tool_result",)]),
    subagents=st.booleans(),
)


@settings(max_examples=150)
@given(st.sampled_from(TRANSCRIPTS), st.lists(st.floats(0, 1), max_size=12), FILTERS)
def test_a_transcript_cut_into_appends_follows_as_cat_reads_it(home, source, shares, wanted):
    data, root = source.read_bytes().removesuffix(b"\n") + b"\n", claudefs.Root(home)
    path = home.write(f"projects/p/{sid(1)}.jsonl", b"")
    cursor, followed = Cursor(root, find_session(root, sid(1)), wanted), []
    cuts = [0, *sorted(int(share * len(data)) for share in shares), len(data)]
    for start, end in zip(cuts, cuts[1:], strict=False):  # noqa: RUF007
        append(path, data[start:end])
        followed += [event for reading in cursor.read() for event in reading.events]
    read = list(claudefs.read_events(root, sid(1), wanted=wanted))
    for event in followed + read:
        event.project = None  # the lines that tell it may not have been written yet
    assert followed == read


@settings(max_examples=300)
@given(st.sampled_from(TRANSCRIPTS), st.integers(0, 80), FILTERS, st.sampled_from([200, 1 << 16]))
def test_tail_is_the_end_of_cat(monkeypatch, source, count, wanted, window):
    monkeypatch.setattr("claudefs.transcript.reader._FIRST_WINDOW", window)
    root, name = claudefs.Root(), str(source)
    whole = list(claudefs.read_events(root, name, wanted=wanted))
    assert (
        list(claudefs.read_events(root, name, wanted=wanted, last=count))
        == whole[max(len(whole) - count, 0) :]
    )


ODD_VALUES = [
    None, True, -1, 1e308, 2**70, "", " ", "x", "\0", "../..", "\ud83d", "0001-01-01T00:00:00.000Z",
    "9999-12-31T23:59:59.999Z", "y" * 5000, [], [None], [[]], ["x"], [{}], {}, {"type": {}},
    {"type": "text", "text": 1}, [{"type": ["x"]}], '{"type": "task_assignment", "subject": {}}',
]  # fmt: skip
COMMANDS = [
    "sessions --all", f"sessions show {sid(1)}", f"sessions tree {sid(1)}", "projects",
    f"tail {sid(1)} -n 500 --subagents", "cat --all --kind all --full --redact",
    "cat --all --active", "cat --all --raw --redact", "grep -C1 .",
    "usage --by day,week,model,agent,project", f"export {sid(1)} --detail full",
    f"export {sid(1)} --as html --detail full", "teams", "teams show", "tasks --history --all",
    "tasks graph --history", "inbox --history", "todos --history", "plans", "ps --all", "doctor",
    f"wait session {sid(1)} --timeout 0", "wait tasks crew --timeout 0",
    "wait message --since 3w --timeout 0", "inbox send @crew hi", "tasks add crew x --blocked-by 1",
    "tasks update crew 1 --status completed", "archive vault --dry-run -p /home",
    "encode-path --decode p",
]  # fmt: skip


def places(value, path=()):
    """The path to each value within a JSON value."""
    inner = (
        value.items()
        if type(value) is dict
        else enumerate(value[:2])
        if type(value) is list
        else ()
    )
    for key, each in inner:
        yield (*path, key)
        yield from places(each, (*path, key))


def replaced(value, path, odd):
    target = value = copy.deepcopy(value)
    for key in path[:-1]:
        target = target[key]
    target[path[-1]] = odd
    return value


def every_field():
    """A record for each field that any fixture has, by the record's type."""
    found = {}
    for source in TRANSCRIPTS:
        for line in source.read_bytes().split(b"\n"):
            try:
                record = json.loads(line)
                tool = json.dumps(record.get("message")).partition('"name": ')[2][:12]
            except (ValueError, AttributeError):
                continue
            for path in places(record):
                if len(line) < 6000 and len(path) < 7:
                    found.setdefault(
                        (record["type"], tool if "input" in path else "", path), record
                    )
    return [(path, record) for (_, _, path), record in found.items()]


def survives(capfd, monkeypatch, root):
    for words in COMMANDS:
        for terminal in (True, False):
            monkeypatch.setattr("sys.stdout.isatty", lambda terminal=terminal: terminal)
            form = [] if terminal or words.startswith("export") else ["--json"]
            assert main([*words.split(), "--root", str(root), "--no-pager", *form]) in (
                0,
                1,
                2,
                3,
                124,
            )
            out = capfd.readouterr().out
            assert not (form and out) or json.loads(out) is not None


@pytest.mark.parametrize("odd", ODD_VALUES, ids=lambda odd: ascii(odd)[:20])
def test_any_value_in_any_field_of_a_transcript_crashes_nothing(home, capfd, monkeypatch, odd):
    records = [
        replaced({**record, "uuid": sid(n)} if "uuid" in record else record, path, odd)
        for n, (path, record) in enumerate(every_field())
    ]
    home.write(
        f"projects/p/{sid(1)}.jsonl", lines(*(json.dumps(r).encode() + b"\n" for r in records))
    )
    survives(capfd, monkeypatch, home.path)
    root = claudefs.Root(home, cache=False)
    skimmed = claudefs.list_sessions(root), claudefs.token_usage(root)
    monkeypatch.setattr("claudefs.transcript.fold.skim", lambda lines: None)
    assert (claudefs.list_sessions(root), claudefs.token_usage(root)) == skimmed


SMALL_FILES = {
    "teams/crew/config.json": "2.1.358/teams/*/config.json",
    "teams/crew/inboxes/researcher.json": "2.1.49/teams/*/inboxes/researcher.json",
    "tasks/crew/1.json": "2.1.358/tasks/session*/2.json",
    "todos/a-agent-b.json": "spec/todos/30000001*",
    "sessions/724.json": "2.1.358/sessions/*.json",
    "projects/p/sessions-index.json": "spec/projects/*/sessions-index.json",
    f"projects/p/{sid(1)}/subagents/agent-a.meta.json": "2.1.358/projects/*/5161*/subagents/*.json",
}


@pytest.mark.parametrize("seed", range(24))
def test_any_value_in_any_field_of_a_small_file_crashes_nothing(scratch, capfd, monkeypatch, seed):
    chance = random.Random(seed)
    for _ in range(3):
        shutil.rmtree(scratch / "root", ignore_errors=True)
        root = Home(scratch / "root")
        for name in (f"{sid(1)}.jsonl", f"{sid(1)}/subagents/agent-a.jsonl"):
            root.write(f"projects/p/{name}", (FIXTURES / "damaged/clean.jsonl").read_bytes())
        for name, pattern in SMALL_FILES.items():
            stored = json.loads(min(FIXTURES.glob(pattern)).read_bytes())
            for _ in range(3):
                stored = replaced(
                    stored, chance.choice(list(places(stored))), chance.choice(ODD_VALUES)
                )
            root.write(name, stored)
        survives(capfd, monkeypatch, root.path)
