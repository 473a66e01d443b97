"""An option that is given twice covers both values, is refused, or is a setting."""

import re

import click
import pytest
from support.build import assistant, at, mail, sid, user
from support.drive import get, pluck, run

import claudefs
from claudefs.cli import options
from tools.manual import commands

FILTERS = {
    "--branch", "--exclude", "--kind", "--match", "--on", "--project", "--regexp", "--resource",
    "--session", "--team", "--tool",
}  # fmt: skip
SETTINGS = {
    "--after", "--as", "--before", "--color", "--context", "--debounce", "--detail", "--format",
    "--limit", "--lines", "--max-count", "--max-columns", "--sort", "--timeout", "--tz",
}  # fmt: skip
VALUED = [
    (name, option)
    for name, command in commands()
    for option in command.params
    if isinstance(option, click.Option) and not option.is_flag
]


@pytest.fixture
def three(home):
    for number, name in enumerate(("red", "blue", "green"), 1):
        place = {"cwd": f"/w/{name}", "gitBranch": name, "timestamp": at(number * 86400)}
        records = user("hello", **place), assistant("done", **place)
        home.session(number, *records, folder=f"-w-{name}")
        home.team(name, "builder", lead=number)
        home.task(sid(number), 1, owner=name)
        home.inbox(name, "builder", mail("team-lead", f"paint it {name}", number))
    return home


def test_every_filter_may_be_repeated_and_only_settings_override():
    for name, option in VALUED:
        if option.opts[-1] in FILTERS:
            assert option.multiple, (name, option)
        if not (option.multiple or options.takes_one_value(option)):
            assert option.opts[-1] in SETTINGS, (name, option)


def test_every_option_for_one_value_refuses_a_second(three):
    for name, option in VALUED:
        if options.takes_one_value(option):
            first, second = list(getattr(option.type, "choices", "12"))[:2]
            flag, words = option.opts[-1], name.split()[1:]
            done = run(*words, flag, first, f"{flag}={second}", status=2)
            assert f"{flag} takes one value, but got {first!r} and {second!r}" in done.err, name


def test_the_same_value_twice_and_a_later_setting_are_accepted(three):
    assert len(get("sessions", "--since", "2026-01", "--since", "2026-01", "-n1", "-n2")) == 2


@pytest.mark.parametrize(
    ("words", "key"),
    [
        ("sessions -p /w/red -p blue", "id"),
        ("sessions --branch red --branch b*", "id"),
        (f"sessions --on {at(86400)} --on {at(2 * 86400)}", "id"),
        (f"usage --by session --session {sid(1)} --session {sid(2)}", "session"),
        ("usage --by session -p red -p blue", "session"),
        ("grep hello -p red -p blue", "session_id"),
        ("search hello -p red -p blue", "id"),
        ("cat --all -k prompt -p red -p blue", "session_id"),
        ("tasks -p red -p blue", "list"),
        ("tasks --owner red --owner blue", "list"),
    ],
)
def test_a_listing_covers_both_values(three, words, key):
    assert sorted(pluck(key, get(*words.split()))) == [sid(1), sid(2)]


def test_usage_counts_what_is_named_twice_once(three):
    three.agent(1, "a1", assistant("found"), folder="-w-red")
    three.agent(2, "a2", assistant("found"), folder="-w-blue")
    (total,) = claudefs.token_usage(three, [], session=[sid(1), "agent-a1", sid(1), "agent-a2"])
    assert total.responses == 3


@pytest.mark.parametrize("chosen", [{"team": ["red", "blue"]}, {"session": [sid(1), sid(2)]}])
def test_watch_covers_both_values(three, chosen):
    def stop():
        raise InterruptedError

    names = []
    with pytest.raises(InterruptedError):
        changes = claudefs.watch(three, "team", initial=True, on_ready=stop, **chosen)
        names.extend(change.record["name"] for change in changes)
    assert sorted(names) == ["blue", "red"]


def test_tail_follows_both_teams(three):
    following = claudefs.follow_events(three, team=["red", "blue"], last=None, poll=True)
    assert [next(following).session_id for _ in range(4)] == [sid(1)] * 2 + [sid(2)] * 2
    following.close()


def test_wait_message_takes_either_pattern(three):
    for patterns in (["blue", "pink"], ["pink", re.compile("blue")]):
        found = claudefs.wait_for_message(three, match=patterns, since=at(0), timeout=0)
        assert found.text == "paint it blue"


def test_an_iterator_of_projects_is_refused_since_it_could_be_read_only_once(three):
    with pytest.raises(claudefs.UsageError, match="as a list"):
        claudefs.list_tasks(three, project=iter(["red"]))
