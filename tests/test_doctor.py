"""`doctor`."""

import os
import time

import pytest
from build import mail, record, sid, user
from drive import FIXTURES, TRUTH, get, pluck, screen


def aged(path, days):
    os.utime(path, (time.time() - days * 86400,) * 2)


def looped(home):
    home.session(1, user("a", uuid="a", parentUuid="b"), user("b", uuid="b", parentUuid="a"))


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
    ("dropped-task", lambda home: home.task("crew", 1, id=1)),
    ("dropped-task", lambda home: home.task("crew", 1, owner=None)),
    ("dropped-task", lambda home: home.task("crew", 1, status="blocked")),
    ("dependency-cycle", cycle),
]
NOTES = [
    ("broken-chain", lambda home: home.session(1, user("a"), user("b", parentUuid=sid(9)))),
    ("broken-chain", looped),
    (
        "stale-index",
        lambda home: home.write(
            "projects/p/sessions-index.json", {"entries": [{"sessionId": "x"}]}
        ),
    ),
    ("unread-inbox", lambda home: home.inbox("crew", "typo", mail("a", "b"))),
    ("expiring", lambda home: aged(home.session(1, user("a")), 24)),
    ("unknown-record", lambda home: home.session(1, record("invented"), record("invented"))),
    ("newer-client", lambda home: home.session(1, user("a", version="2.10.0"))),
]


@pytest.mark.parametrize(("check", "harm"), ERRORS + NOTES)
def test_each_fault_is_found_and_nothing_changes(home, scratch, check, harm):
    def state():
        return {path: path.lstat().st_mtime_ns for path in scratch.rglob("*")}

    home.team("crew", "qa")
    harm(home)
    before, is_error = state(), (check, harm) in ERRORS
    (finding,) = get("doctor", status=int(is_error))
    assert (finding["check"], finding["severity"]) == (check, "error" if is_error else "note")
    assert os.path.exists(finding["path"])
    assert finding["advice"][:20] in screen("doctor")
    assert state() == before


def test_the_clean_up_period_is_the_users(home):
    aged(home.session(1, user("a")), 24)
    home.write("settings.json", {"cleanupPeriodDays": 365})
    assert get("doctor") == []


@pytest.mark.parametrize("capture", TRUTH["homes"])
def test_captures_are_healthy_but_for_the_one_corrupt_line(capture):
    is_corrupt = capture == "2.1.49-faults"
    findings = get("doctor", root=FIXTURES / capture, status=int(is_corrupt))
    assert [f["line"] for f in findings if f["severity"] == "error"] == [7] * is_corrupt
    assert not {"unknown-record", "newer-client"} & set(pluck("check", findings))
