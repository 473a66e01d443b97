"""Commands take each other's output, and all listings take the same options."""

import json

import pytest
from support.build import assistant, call, chain, letter, result, sid, user
from support.drive import get, pluck, run

import claudefs

TOKEN = "ghp_" + "a1B2c3D4e" * 4


@pytest.fixture
def three(home):
    """Sessions on 30 November and 2 December, on 1 December, and on 3 December."""
    for number, days in {1: ("11-30", "12-02"), 2: ("12-01",), 3: ("12-03",)}.items():
        records = []
        for day in days:
            place = {"timestamp": f"2026-{day}T12:00:00.000Z", "cwd": f"/w/p{number}"}
            write = {"file_path": f"/w/p{number}/{day}.py", "content": "x\n"}
            records += user(f"topic{number} {'x' * 180} {TOKEN}", **place), assistant("ok", **place)
            records += call("Write", write, day, **place), result("ok", day, **place)
        home.session(number, *chain(*records))
    return home


def output(*args, home):
    return run(*args, root=home).stdout


LISTS = {
    "a table": ["sessions"],
    "ids": ["sessions", "--fields", "id"],
    "ids ended by NUL": ["sessions", "--fields", "id", "-0"],
    "paths": ["sessions", "--fields", "path", "--format", "text"],
    "NDJSON": ["sessions", "--ndjson"],
    "an array": ["sessions", "--json"],
    "ids in JSON": ["sessions", "--ndjson", "--fields", "id"],
    "grep -l": ["grep", "-l", "topic"],
    "events": ["grep", "topic", "--ndjson"],
    "files": ["files", "--all", "--json"],
}


@pytest.mark.parametrize("listing", LISTS.values(), ids=LISTS)
def test_a_dash_reads_the_sessions_that_another_command_listed(three, listing):
    listed = output(*listing, "--since", "2026-12-02", home=three)
    for command in (["cat", "-"], ["grep", "ok", "-"], ["files", "-"], ["sessions", "tree", "-"]):
        assert set(pluck("session_id", get(*command, root=three, input=listed))) == {sid(1), sid(3)}


def test_a_list_may_be_written_as_jq_or_windows_writes_it(three):
    records = get("sessions", "-n2", root=three)
    for text in (
        f'"{sid(3)}"\n"{sid(1)}"\n',
        f"\ufeff{sid(3)}\r\n\r\n{sid(1)}",
        "\n".join(json.dumps(record, indent=2) for record in records),
        json.dumps(records, indent=2),
    ):
        found = get("cat", "-", "-k", "reply", root=three, input=text)
        assert pluck("session_id", found) == [sid(3), sid(1), sid(1)]


@pytest.mark.parametrize("empty", ["", "\n", "[]\n"])
@pytest.mark.parametrize("command", [["cat"], ["tail"], ["files"], ["sessions", "tree"]])
def test_an_empty_list_gives_an_empty_result(three, command, empty):
    assert get(*command, "-", root=three, input=empty) == []
    assert get("grep", "ok", "-", root=three, input=empty, status=1) == []


@pytest.mark.parametrize("text", ["topic1\n", '{"title":"topic1"}\n', f"{sid(1)}\nand so on\n"])
def test_input_that_is_no_list_and_no_transcript_is_refused(three, text):
    done = run("cat", "-", root=three, input=text, status=2)
    assert b"neither a transcript" in done.stderr and not done.stdout


def test_a_command_that_needs_one_session_takes_a_list_of_one(three):
    assert b"topic2" in run("export", "-", root=three, input=sid(2)).stdout
    done = run("export", "-", root=three, input=f"{sid(1)}\n{sid(2)}", status=2)
    assert b"takes one session" in done.stderr


@pytest.mark.parametrize(
    ("days", "numbers"),
    [
        (["2026-12-01"], [2]),
        (["2026-11"], [1]),
        (["2026"], [3, 1, 2]),
        (["2026-11-29..2026-12-01"], [1, 2]),
        (["2026-12-02.."], [3, 1]),
        (["..2026-11"], [1]),
        (["2026-12-01T13:00..2026-12-02T11:00"], []),
        (["2026-11-30", "2026-12-03"], [3, 1]),
        (["last month"], [1]),
        (["last week"], [3, 1, 2]),
        (["this week"], []),
    ],
)
def test_on_means_active_then(three, days, numbers):
    options = {"root": three, "now": "2026-12-09T12:00:00.000Z", "env": {"TZ": "UTC"}}
    on = [f"--on={day}" for day in days]
    assert pluck("id", get("sessions", *on, **options)) == list(map(sid, numbers))
    assert pluck("project", get("projects", *on, **options)) == [f"/w/p{n}" for n in numbers]
    for command in (["cat", "--all", "-k", "prompt"], ["files", "--all"]):
        assert set(pluck("session_id", get(*command, *on, **options))) == set(map(sid, numbers))


def test_a_range_that_runs_backward_is_refused(three):
    assert b"earlier end first" in run("sessions", "--on", "today..2020", status=2).stderr


def test_a_listing_is_sorted_before_the_first_are_taken(three):
    found = get("files", "--all", "--sort", "path", "-r", "-n2", root=three)
    assert pluck("path", found) == ["/w/p3/12-03.py", "/w/p2/12-01.py"]
    found = get("search", "ok", "--sort", "messages", "-n1", root=three)
    assert pluck("id", found) == [sid(1)]
    assert [each.project for each in claudefs.list_projects(three.path, limit=1)] == ["/w/p3"]


def test_a_title_is_redacted_before_it_is_cut(three):
    assert b"ghp_a1B2" in output("sessions", "--json", home=three)
    assert b"a1B2" not in output("sessions", "--json", "--redact", home=three)


@pytest.mark.parametrize("command", [["sessions"], ["usage"], ["cat", "--all"], ["grep", "ok"]])
def test_a_project_that_matches_nothing_is_named_also_in_a_pipe(three, command):
    done = run(*command, "-p", "p11", root=three, status=None)
    assert b"no project matches 'p11'; did you mean p1?" in done.stderr
    assert run(*command, "-p", "p1", "--since", "2030-01", root=three, status=None).stderr == b""


def test_the_library_takes_names_with_commas_as_the_options_do(three):
    wanted = claudefs.EventFilter(kinds="tool_call,prompt", tools="Edit, Write")
    assert len(list(claudefs.read_events(three.path, wanted=wanted))) == 4


def test_an_empty_inbox_points_to_the_history_only_if_that_has_mail(three):
    assert run("inbox", root=three).stderr == b""
    three.session(4, letter("mate", "The hedge is trimmed"))
    done = run("inbox", root=three)
    assert b"--history" in done.stderr and not done.stdout
