"""`tools/audit`: it passes what is right, and each of its checks can fail."""

import os
import re
import subprocess
import sys

import pytest
from support.build import assistant, call, chain, letter, record, result, sid, user
from support.drive import CLAUDEFS, FIXTURE_ROOTS, PATIENCE, REPO
from support.posix_only import needs_posix

pytestmark = needs_posix("a script on PATH")

# Stands in for claudefs, and changes the rows of one command that hold some text.
WRAPPER = """#!{python}
import json, subprocess, sys
for line in subprocess.run([*{claudefs!r}, *sys.argv[1:]], capture_output=True).stdout.splitlines():
    row = json.loads(line)
    is_chosen = {command!r} in " ".join(sys.argv[3:]) and {text!r} in line.decode()
    for change in {changes!r} if is_chosen else [{{}}]:
        print(json.dumps(row | change))
"""
DROPPED, DOUBLED = [], [{}, {}]


def audit(root):
    command = [sys.executable, REPO / "tools/audit", root]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE * 4)


@pytest.fixture
def root(home):
    """A session with one of each thing that is checked, and a fork that copies it."""
    plan = {"plan": "# Coupons", "filePath": "/plans/calm-red-fox.md"}
    queued = {"type": "queue-operation", "timestamp": "2026-03-01T12:00:00.000Z"}
    records = chain(
        user("Open the shop"),
        assistant("Opening"),
        call("TaskCreate", {"subject": "Sweep", "description": "The floor"}, id="toolu_task"),
        {**queued, "operation": "enqueue", "content": "And the till"},
        {**queued, "operation": "remove", "timestamp": "2026-03-01T12:00:01.000Z"},
        result("Task #1 created", id="toolu_task", toolUseResult={"task": {"id": "1"}}),
        call("ExitPlanMode", plan, id="toolu_plan"),
        result("Approved", id="toolu_plan", toolUseResult=plan),
        call("AskUserQuestion", {"questions": [{"question": "When?"}]}, id="toolu_ask"),
        result("Answered", id="toolu_ask", toolUseResult={"answers": {"When?": "At noon"}}),
        letter("builder", "Shelves are up"),
        record("system", subtype="informational", content="Tea break"),
    )
    home.session(1, *records, records[1])
    home.session(2, *records, user("Close it"))
    return home.path


@pytest.fixture
def falsify(tmp_path, monkeypatch):
    def falsify(**how):
        wrapper = tmp_path / "claudefs"
        wrapper.write_text(WRAPPER.format(python=sys.executable, claudefs=CLAUDEFS, **how))
        wrapper.chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)

    return falsify


@pytest.mark.sweep
@pytest.mark.parametrize("sample", FIXTURE_ROOTS, ids=lambda path: path.name)
def test_every_fixture_passes(sample):
    done = audit(sample)
    assert done.returncode == 0, done.stdout + done.stderr


def test_copies_and_repeats_count_once(root):
    done = audit(root)
    assert done.returncode == 0, done.stdout + done.stderr
    checked = dict(re.findall(r"(\w+) +(\d+) checked", done.stdout))
    assert [checked[name] for name in ("prompt", "reply", "call", "task", "plan")] == [*"41311"]


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("check", "line", "command", "text", "changes"),
    [
        *(
            (*case, changes)
            for case in [
                ("prompt", 1, "cat", "Open the shop"),
                ("prompt", 4, "cat", "And the till"),
                ("prompt", 10, "cat", "At noon"),
                ("reply", 2, "cat", "Opening"),
                ("call", 3, "cat", '"text":"Sweep'),
                ("message", 11, "cat", "Shelves"),
                ("mail", 11, "inbox", "Shelves"),
                ("task", 6, "tasks", "Sweep"),
                ("plan", 8, "plans list", "Coupons"),
                ("tokens", 1, "usage", ""),
            ]
            for changes in (DROPPED, DOUBLED)
        ),
        ("prompt", 1, "cat", "Open the shop", [{}, {"uuid": None}]),
        ("prompt", 10, "cat", "At noon", [{"text": "At noon\nAt noon"}]),
        ("title", 1, "sessions", f'"id":"{sid(1)}', [{"title": sid(1)[:8]}]),
        ("blank", 12, "cat", "Tea break", [{"text": ""}]),
    ],
)
def test_a_wrong_row_is_a_breach_at_its_line(root, falsify, check, line, command, text, changes):
    falsify(command=command, text=text, changes=changes)
    done = audit(root)
    assert done.returncode == 1, done.stderr
    assert re.findall(r"([\w-]+)\.jsonl:(\d+): (\w+):", done.stdout) == [(sid(1), str(line), check)]


def test_a_folder_that_is_no_root_is_refused(tmp_path):
    done = audit(tmp_path)
    assert (done.returncode, done.stderr[:6]) == (2, "usage:")
