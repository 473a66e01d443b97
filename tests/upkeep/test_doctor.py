"""`doctor` and `diagnose` find each kind of fault, and change nothing."""

import os
import time
from pathlib import Path

import pytest
from support.build import mail, record, sid, user
from support.drive import FIXTURES, TRUTH, get, pluck, run, screen
from support.posix_only import needs_posix

from claudefs import Finding, Root, diagnose, to_json


def aged(path, days):
    then = time.time() - days * 86400
    os.utime(path, (then, then))


def looped(home):
    home.session(1, user("a", uuid="a", parentUuid="b"), user("b", uuid="b", parentUuid="a"))


def stale_index(home):
    home.write("projects/p/sessions-index.json", {"entries": [{"sessionId": "x"}]})


def cycle(home):
    home.task("crew", 1, blockedBy=["2"])
    home.task("crew", 2, blockedBy=["1"])


ERRORS = [
    ("damaged-line", lambda home: home.session(1, user("a"), b"oops\n")),
    ("damaged-line", lambda home: home.session(1, user("a"), b'{"type": "us')),
    ("damaged-file", lambda home: home.write("teams/crew/inboxes/qa.json", "[{")),
    ("jammed-lock", lambda home: home.write("teams/crew/inboxes/qa.json.lock", "[]")),
    ("jammed-lock", lambda home: aged(home.write("tasks/crew/.lock.lock/pid", "1").parent, 1)),
    ("dropped-entry", lambda home: home.inbox("crew", "qa", mail("a", "b", summary=None))),
    ("dropped-entry", lambda home: home.inbox("crew", "qa", {"text": "no sender"})),
    ("dropped-entry", lambda home: home.write("teams/crew/inboxes/qa.json", "\ufeff[]")),
    ("dropped-entry", lambda home: home.write("teams/crew/inboxes/qa.json", b"\0[\0]")),
    ("dropped-task", lambda home: home.task("crew", 1, id=1)),
    ("dropped-task", lambda home: home.task("crew", 1, owner=None)),
    ("dropped-task", lambda home: home.task("crew", 1, status="blocked")),
    ("dependency-cycle", cycle),
]
NOTES = [
    ("broken-chain", lambda home: home.session(1, user("a"), user("b", parentUuid=sid(9)))),
    ("broken-chain", looped),
    ("stale-index", stale_index),
    ("unread-inbox", lambda home: home.inbox("crew", "typo", mail("a", "b"))),
    ("expiring", lambda home: aged(home.session(1, user("a")), 24)),
    ("unknown-record", lambda home: home.session(1, record("invented"), record("invented"))),
    ("newer-client", lambda home: home.session(1, user("a", version="2.10.0"))),
]
FAULTS = [("error", *fault) for fault in ERRORS] + [("note", *fault) for fault in NOTES]


@pytest.mark.parametrize(("severity", "check", "harm"), FAULTS)
def test_each_fault_is_found_and_nothing_changes(home, scratch, severity, check, harm):
    def state():
        return {path: path.lstat().st_mtime_ns for path in scratch.rglob("*")}

    home.team("crew", "qa")
    harm(home)
    before = state()
    (finding,) = get("doctor", status=1 if severity == "error" else 0)
    assert (finding["check"], finding["severity"]) == (check, severity)
    assert [to_json(found) for found in diagnose(home.path)] == [finding]
    assert os.path.exists(finding["path"])
    assert finding["advice"][:20] in screen("doctor")
    assert state() == before


@needs_posix("the paths that it expects")
def test_the_library_lists_errors_first_and_leaves_its_root_alone(home):
    aged(home.session(1, user("a")), 24)
    home.session(2, user("a", cwd="/x"), b"oops\n", folder="-x")
    damage = []
    root = Root(home, on_damage=damage.append)
    error, note = diagnose(root)
    assert isinstance(error, Finding)
    assert (error.check, error.line, note.check) == ("damaged-line", 2, "expiring")
    assert diagnose(root, project=Path("/w/shop")) == [note]
    assert root.cache
    assert damage == []


@pytest.mark.parametrize("capture", TRUTH["homes"])
def test_captures_are_healthy_but_for_the_one_corrupt_line(capture):
    corrupt_lines = [7] if capture == "2.1.49-faults" else []
    findings = get("doctor", root=FIXTURES / capture, status=1 if corrupt_lines else 0)
    errors = [finding for finding in findings if finding["severity"] == "error"]
    assert pluck("line", errors) == corrupt_lines
    assert not {"unknown-record", "newer-client"} & set(pluck("check", findings))


def test_the_record_types_of_todays_client_are_known(home):
    kinds = [
        "continued-in", "agent-color", "fork-context-ref", "isolation-latch", "ended-by-model",
        "memory-mode", "attribution-snapshot", "tag", "from-the-future",
    ]  # fmt: skip
    home.session(1, user("hi"), *({"type": kind} for kind in kinds))
    assert pluck("text", get("doctor")) == ["the record type 'from-the-future' is unknown"]


@pytest.mark.parametrize("columns", range(30, 90, 10))
def test_advice_is_never_wrapped_within_a_command(home, columns):
    home.task("list", 1, blockedBy=["2"], blocks=["2"])
    home.task("list", 2, blockedBy=["1"], blocks=["1"])
    (command,) = {finding.advice.split("`")[1] for finding in diagnose(home)}
    assert f"`{command}`" in screen("doctor", columns=columns)


def test_places_with_the_same_fault_share_its_description(home):
    for number in (1, 2):
        home.session(number, user("go"), b"{broken\n", user("on"))
    (text,) = {finding.text for finding in diagnose(home) if finding.check == "damaged-line"}
    shown = screen("doctor", columns=200)
    assert (shown.count(".jsonl:2"), shown.count(text)) == (2, 1)


def test_a_project_without_sessions_is_not_just_called_sound(home):
    home.session(1, user("hi"))
    assert "no session in /nowhere" in run("doctor", "-p", "/nowhere").err
    assert run("doctor", "-p", "/w/shop").err == ""
