"""Times, durations and paths, as people type them."""

from datetime import date, datetime

import pytest
from support.build import assistant, user
from support.drive import get, pluck, run

from claudefs import UsageError, list_sessions
from claudefs.base import times

NOW = "2026-12-25T12:00:00.000Z"  # a Friday


@pytest.fixture
def friday():
    with times.using_clock(datetime.fromisoformat(NOW).timestamp):
        yield


MEANINGS = {
    "2026-12-25T12:00:00": ["now", "0", "@1798200000", "1798200000", "1798200000000", 1798200000.0],
    "2001-09-09T01:46:40": ["1000000000"],
    "1970-01-01T00:00:05": ["@5"],
    "2026-11-01T00:00:00": ["2026-11", "2026/11/1", "20261101", date(2026, 11, 1)],
    "2026-12-25T00:00:00": ["today", "friday", "12am"],
    "2026-12-26T00:00:00": ["tomorrow"],
    "2026-12-21T00:00:00": ["monday", "Mon", "last monday"],
    "2026-12-19T00:00:00": ["saturday"],
    "2026-12-18T00:00:00": ["last friday"],
    "2026-12-24T09:30:00": ["yesterday 9:30", "thurs at 9:30am", "2026-12-24 09:30"],
    "2026-12-24T08:30:00": ["2026-12-24 09:30+01:00", "2026-12-24t08:30z"],
    "2026-12-25T15:00:00": ["15:00", "3pm", "3:00:00 PM"],
    "2026-12-23T12:00:00": ["2d", "2 days ago", " 2  Days AGO ", "48 hours", "2d ago"],
    "2026-12-25T10:30:00": ["1h30m", "1.5h", "1 hour 30 mins ago", "5400"],
    "2026-12-18T12:00:00": ["a week ago", "last week", "1w"],
    "2026-11-25T12:00:00": ["1mo", "1 month ago", "last month"],
    "2025-12-25T12:00:00": ["1y", "1 year ago"],
    "2026-12-25T11:26:14": ["2026s"],
}


@pytest.mark.parametrize(("meant", "spellings"), MEANINGS.items())
def test_each_spelling_of_a_time_means_it(friday, meant, spellings):
    assert {times.parse_time(each) for each in spellings} == {f"{meant}.000Z"}


def test_a_day_begins_in_the_zone_that_is_given(friday):
    assert times.parse_time("saturday", times.parse_zone("+14:00")) == "2026-12-25T10:00:00.000Z"


@pytest.mark.parametrize(
    "words",
    ["", "ago", "mo", "@", "@-1", "2026-13", "13pm", "25:00", "2 dogs", "1h30", "-2d", "9" * 12],
)
def test_what_is_no_time_is_refused(words):
    with pytest.raises(UsageError, match="is no time"):
        times.parse_time(words)


def test_a_duration_takes_the_same_units():
    spellings = ["500ms", "2 minutes", "1m30s", "an hour", "1mo", "1y", "1000000000"]
    seconds = [0.5, 120, 90, 3600, 30 * 86400, 365 * 86400, 1e9]
    assert list(map(times.parse_duration, spellings)) == seconds


def test_the_library_takes_epoch_seconds_as_a_number(home):
    home.session(1, user("hi", timestamp=NOW))
    assert len(list_sessions(home, since=1798200000)) == 1
    assert list_sessions(home, since=1798200001) == []


@pytest.mark.parametrize(
    "command",
    [
        "sessions --since", "sessions --until", "usage --since", "usage --until", "inbox --since",
        "cat --all --since", "grep hi --until", "archive kept --since",
        "wait session latest --since",
    ],
)  # fmt: skip
def test_a_bare_year_is_refused_by_every_command(home, command):
    home.session(1, user("hi"))
    assert "could be a date" in run(*command.split(), "2026", status=2).err
    assert "could be a date" not in run(*command.split(), "3600", status=None).err


@pytest.mark.parametrize("text", ["202611", "20261131", "0930"])
def test_digits_that_look_like_a_date_are_not_seconds(text):
    with pytest.raises(UsageError, match=f"seconds ago; write it like .* {text}s"):
        times.parse_time(text)


@pytest.mark.parametrize("text", ["6M", "6 M", "1.5M", "1Y6M", "1y6m", "6m2d", "6m 1w", "1D6M"])
def test_an_m_that_may_mean_months_is_refused(home, text):
    for words in (["sessions", "--since", f"{text} Ago"], ["wait", "message", "--timeout", text]):
        assert "could mean minutes or months; write min or mo" in run(*words, status=2).err


@pytest.mark.parametrize(
    ("text", "minutes"),
    [("6m", 6), ("6MIN", 6), ("1H30M", 90), ("2M0S", 2), ("1d30m", 1470), ("1MO", 43200)],
)
def test_an_m_that_is_clear_keeps_its_meaning(text, minutes):
    assert times.parse_duration(text) == minutes * 60


@pytest.mark.parametrize(("number", "time"), [(0, "01T00:00:00.000"), (86400.5, "02T00:00:00.500")])
def test_a_number_in_the_library_is_epoch_seconds_however_small(number, time):
    assert times.parse_time(number) == f"1970-01-{time}Z"


def test_on_a_month_covers_all_its_days(home):
    for number, day in enumerate(["10-30", "11-02", "11-30", "12-02"]):
        home.session(number, user(day, timestamp=f"2026-{day}T12:00:00.000Z"))
    assert run("sessions", "--on", "2026-11", "--fields", "title").out == "11-30\n11-02\n"


def test_a_date_needs_no_hyphens(home):
    home.session(1, user("before", timestamp="2026-11-18T12:00:00.000Z"))
    home.session(2, user("after", timestamp="2026-11-22T12:00:00.000Z"))
    done = run("sessions", "--since", "20261120", "--fields", "title")
    assert (done.out, done.err) == ("after\n", "")


def test_a_quoted_tilde_is_the_home_directory(home, scratch):
    path = home.session(1, user("hi", cwd=str(scratch / "shop")), assistant("ok", model="mine"))
    home.team("crew", "qa")
    (scratch / "prices.json").write_text('{"mine": {"input": 1000000, "output": 0}}')
    (scratch / "note.txt").write_text("a note")
    (scratch / "log.txt").write_bytes(path.read_bytes())
    assert pluck("cost_usd", get("usage", "--prices=~/prices.json")) == [10]
    run("inbox", "send", "qa@crew", "--file", "~/note.txt")
    assert pluck("text", get("inbox", "qa@crew")) == ["a note"]
    assert len(get("sessions", "--root", "~/.claude", "-p", "~/shop")) == 1
    assert pluck("text", get("cat", "~/log.txt")) == ["hi", "ok"]
    run("export", "latest", "-o", "~/out.md")
    run("archive", "~/kept")
    assert {"out.md", "kept"} <= {each.name for each in scratch.iterdir()}
    assert get("encode-path", "~/shop") == get("encode-path", scratch / "shop")
