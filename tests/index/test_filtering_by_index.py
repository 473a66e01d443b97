"""Reading only the lines that the index points to changes no answer."""

import pytest
from support.build import assistant, at, user
from support.drive import FIXTURE_ROOTS, get, on_fixtures_and_corpus, pluck, run

import claudefs
from claudefs.model.events import KINDS
from claudefs.transcript.jsonl import RecordFile

FILTERS = [
    *({"kinds": [kind]} for kind in KINDS),
    {"kinds": ["prompt", "reply"]},
    {"kinds": ["all", "-tool_result"]},
    {"errors": True},
    {"tools": ["Bash"]},
    {"tools": ["Bash"], "kinds": ["tool_call"]},
    {"tools": ["Read", "mcp__*"], "kinds": ["tool_result"]},
    {"tools": ["*"], "errors": True},
]


def both_ways(root, **filters):
    wanted = claudefs.EventFilter(**filters)
    return (list(claudefs.read_events(root, wanted=wanted, thorough=way)) for way in (False, True))


@on_fixtures_and_corpus
@pytest.mark.parametrize("filters", FILTERS, ids=str)
def test_skipping_by_kind_or_tool_changes_no_answer(roots, filters):
    compared = 0
    for root in roots():
        quick, thorough = both_ways(root, **filters)
        assert quick == thorough, root
        compared += len(quick)
    assert compared


@pytest.mark.parametrize("root", FIXTURE_ROOTS, ids=lambda root: root.name)
def test_skipping_by_time_changes_no_answer(root):
    times = sorted(filter(None, (event.timestamp for event in claudefs.read_events(root))))
    for edge in times[:: len(times) // 3 + 1] + times[-1:]:
        for filters in ({"since": edge}, {"until": edge}, {"since": edge, "kinds": ["prompt"]}):
            quick, thorough = both_ways(root, **filters)
            assert quick == thorough, filters


def test_what_cannot_be_wanted_is_not_decoded(home, monkeypatch):
    replies = [assistant("x" * 1000, timestamp=at(n)) for n in range(200)]
    home.session(1, user("old", timestamp=at(0)), *replies, user("new", timestamp=at(500)))
    home.session(2, user("older", timestamp=at(0)))
    monkeypatch.setattr("claudefs.base.disk.growth._TICK_NS", -1)
    get("sessions")
    decoded, decode = [], RecordFile.decode
    monkeypatch.setattr(RecordFile, "decode", lambda *args: decoded.append(1) or decode(*args))
    assert sorted(pluck("text", get("cat", "--all", "-k", "prompt"))) == ["new", "old", "older"]
    assert pluck("text", get("cat", "--all", "--since", at(400))) == ["new"]
    assert len(decoded) < 50


def test_damage_is_reported_whatever_is_skipped(home):
    home.session(1, user("hi"), b'{"type": "assistant", "mess\n', assistant("ok"))
    assert ".jsonl:2: " in run("cat", "--all", "-k", "prompt").err
