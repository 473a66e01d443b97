"""No value in any field crashes a command. `make test` tries a few, and `make test-sweep` all."""

import copy
import json
import random
import shutil
from functools import cache

import pytest
from support.build import Home, lines, sid
from support.drive import FIXTURE_TRANSCRIPTS, FIXTURES, run

import claudefs

pytestmark = pytest.mark.sweep

ODD_VALUES = [
    {"type": {}}, None, True, -1, 1e308, 2**70, "", " ", "x", "\0", "../..", "\ud83d",
    "0001-01-01T00:00:00.000Z",
    "9999-12-31T23:59:59.999Z", "y" * 5000, [], [None], [[]], ["x"], [{}], {},
    {"type": "text", "text": 1}, [{"type": ["x"]}], '{"type": "task_assignment", "subject": {}}',
]  # fmt: skip
# Each command, with the statuses that it may end with. Any other, and 2 above all, is a fault.
OK, MAY_SAY_NO, MAY_WAIT = {0}, {0, 1}, {0, 1, 124}
READING = {
    "sessions --all": OK, f"sessions show {sid(1)}": OK, f"sessions tree {sid(1)}": OK,
    "projects": OK, f"tail {sid(1)} -n 500 --subagents": OK,
    "cat --all --kind all --full --redact": OK, "cat --all --active": OK,
    "cat --all --raw --redact": OK, "grep -C1 .": OK,
    "search the a cart": MAY_SAY_NO, "usage --by day,week,model,agent,project": OK,
    f"export {sid(1)} --detail full": OK, f"export {sid(1)} --as html --detail full": OK,
    "teams": OK, "teams show": OK, "tasks --history --all": OK, "tasks graph --history": OK,
    "inbox --history": OK, "todos --history": OK, "plans": OK, "ps --all": OK, "doctor": MAY_SAY_NO,
    f"wait session {sid(1)} --timeout 0": MAY_WAIT, "wait tasks crew --timeout 0": MAY_WAIT,
    "wait message --since 3w --timeout 0": MAY_WAIT, "archive vault --dry-run -p /home": OK,
    "files --all": OK, "files log cart.py": MAY_SAY_NO, f"files diff {sid(1)}": MAY_SAY_NO,
    "encode-path --decode p": MAY_SAY_NO,
}  # fmt: skip
WRITING = [
    "inbox send @crew hi",
    "tasks add crew x --blocked-by 1",
    "tasks update crew 1 --status completed",
]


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


@cache
def every_field():
    """A record for each field that any fixture has, by the record's type."""
    found = {}
    for source in FIXTURE_TRANSCRIPTS:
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


def survives(root, commands):
    for words, statuses in commands.items():
        shown = run(*words.split(), "--no-pager", root=root, status=None, terminal=True)
        assert shown.returncode in statuses, (words, shown.err[-500:])
        if not words.startswith("export"):
            piped = run(*words.split(), "--json", root=root, status=None)
            assert piped.returncode in statuses, (words, piped.err)
            assert not piped.out or json.loads(piped.out) is not None


@pytest.mark.parametrize("odd", ODD_VALUES, ids=lambda odd: ascii(odd)[:20])
def test_any_value_in_any_field_of_a_transcript_crashes_nothing(home, monkeypatch, odd):
    home.team("crew", "qa")
    home.task("crew", 1)
    records = [
        replaced({**record, "uuid": sid(n)} if "uuid" in record else record, path, odd)
        for n, (path, record) in enumerate(every_field())
    ]
    home.write(
        f"projects/p/{sid(1)}.jsonl", lines(*(json.dumps(r).encode() + b"\n" for r in records))
    )
    survives(home, READING | dict.fromkeys(WRITING, OK))
    said = claudefs.read_events(
        home, sid(1), wanted=claudefs.EventFilter(kinds=["prompt", "reply"])
    )
    assert claudefs.list_sessions(home)[0].messages == len(list(said))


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
def test_any_value_in_any_field_of_a_small_file_crashes_nothing(scratch, seed):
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
        # A write may rightly be refused here: the member or the task that it names may be gone.
        survives(root, READING | {words: {0, 2, 3} for words in WRITING})
