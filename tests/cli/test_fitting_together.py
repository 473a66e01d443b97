"""Commands take each other's output, and all listings take the same options."""

import json

import click
import pytest
from support.build import append, assistant, call, chain, letter, result, sid, user
from support.drive import get, pluck, run, screen

import claudefs
from claudefs.cli.commands import cli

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
    for command in (
        ["cat", "-"],
        ["grep", "ok", "-"],
        ["files", "-"],
        ["sessions", "tree", "-"],
        ["usage", "--by", "session", "-"],
        ["usage", "--by", "turn", "-"],
    ):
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
@pytest.mark.parametrize(
    "command", [["cat"], ["tail"], ["files"], ["usage"], ["usage", "tools"], ["sessions", "tree"]]
)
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


@pytest.fixture
def talk(home):
    """Three turns, with a subagent in the second."""
    turns = [(user(f"ask {word}"), assistant(f"say {word}")) for word in ("one", "two")]
    helper = assistant("help two")
    turns += [(user("ask three"), call("Bash", {"command": "ls"}), result("a.py"))]
    home.session(1, *chain(*(record for turn in turns for record in turn)))
    home.agent(1, "a1", helper)
    return home


@pytest.mark.parametrize(
    ("options", "texts"),
    [
        (["--turn", "2"], ["ask two", "say two"]),
        (["--turn", "2", "--subagents"], ["ask two", "say two", "help two"]),
        (["--turn", "1..2", "-k", "reply"], ["say one", "say two"]),
        (["--turn", "2-", "-k", "prompt"], ["ask two", "ask three"]),
        (["--turn", "last", "-n", "2"], ["ask three", "ls"]),
        (["--turn", "-2", "-k", "prompt"], ["ask two"]),
        (["--turn", "0"], []),
        (["-n", "1"], ["ask one"]),
    ],
)
def test_cat_gives_some_turns_or_the_first_events(talk, options, texts):
    assert pluck("text", get("cat", sid(1), *options, root=talk)) == texts


def test_a_hit_leads_to_its_turn(talk):
    for words, count in (("say two", 2), ("help two", 3)):
        (hit,) = get("grep", words, root=talk)
        found = pluck("text", get("cat", hit["session_id"], "--turn", hit["uuid"], root=talk))
        assert found == ["ask two", "say two", "help two"][:count]
        assert pluck("text", get("cat", "--turn", hit["uuid"], root=talk)) == found
    for turn in ("4", "0123abcd-no", "3..1"):
        run("cat", sid(1), "--turn", turn, root=talk, status=2)


def test_the_context_of_a_match_is_its_true_neighbours(talk):
    found = get("grep", "two", "-k", "prompt", "-C1", root=talk)
    assert pluck("text", found) == ["say one", "ask two", "say two"]
    assert pluck("text", get("grep", "say two", "-A1", root=talk)) == ["say two", "ask three"]


def test_the_limit_of_grep_counts_over_all_sessions(three):
    found = get("grep", "topic", "--limit", 2, "-A1", root=three)
    assert pluck("kind", found) == ["prompt", "reply"] * 2
    assert pluck("session_id", found) == [sid(3), sid(3), sid(1), sid(1)]
    assert pluck("count", get("grep", "topic", "-c", "--limit", 2, root=three)) == [1, 2]


def test_grep_cuts_round_the_match_after_redacting(home):
    long = f"{'a ' * 200}{TOKEN} needle7 {'b ' * 200}needle8"
    home.session(1, user(long), call("Write", {"file_path": "/x", "content": long}))
    for event in get("grep", "needle7", "--max-columns", 40, "--redact", root=home):
        assert len(event["text"]) == 40 and "needle7" in event["text"]
        assert len(json.dumps(event["input"])) < 100 and "c3D4e" not in json.dumps(event)
    assert pluck("text", get("grep", "-o", "needle.", root=home)) == ["needle7", "needle8"] * 2


def test_tail_gives_the_latest_of_all_sessions_or_the_end_of_each(three):
    original = three.path / "projects" / "-w-shop" / f"{sid(3)}.jsonl"
    three.session(4, *map(json.loads, original.read_bytes().splitlines()))
    found = get("tail", "--all", "-n", 3, "-k", "prompt", root=three)
    assert pluck("session_id", found) == [sid(2), sid(1), sid(3)]
    assert pluck("session_id", get("tail", sid(1), sid(2), "-n1", root=three)) == [sid(1), sid(2)]


def test_tail_opens_with_the_session_and_the_prompt_that_it_answers(talk):
    first = screen("tail", sid(1), "-n2", root=talk).splitlines()[0]
    assert first == f"{sid(1)[:8]}  ask one  answering: ask three"
    assert "answering" not in screen("tail", sid(1), "-n3", root=talk)


@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("cd /w/shop/api && make", "make"),
        ("cd '/w/shop/api/'; make", "make"),
        ("cd /w/shop && make", "cd /w/shop && make"),
        ("cd /w/shop/api2 && make", "cd api2 && make"),
    ],
)
def test_a_terminal_drops_a_cd_that_goes_nowhere(home, command, line):
    home.session(1, user("go"), call("Bash", {"command": command}, cwd="/w/shop/api"))
    assert screen("cat", sid(1), root=home).splitlines()[-1].endswith(f"▸ Bash {line}")
    assert get("cat", sid(1), root=home)[-1]["text"] == command


def test_a_mistyped_command_suggests_the_nearest_first(home):
    assert b"did you mean sessions or wait session?" in run("session", status=2).stderr


EVERY_OPTION = {
    "--limit",
    "--sort",
    "--reverse",
    "--since",
    "--until",
    "--on",
    "--also",
    "--redact",
}
# What has no meaning for a listing: teams are not archived, and events keep their order.
LISTINGS = {
    **dict.fromkeys(["sessions list", "projects list", "search", "plans list", "todos"], ()),
    **dict.fromkeys(["tasks list", "inbox list", "ps", "files list", "files log"], ()),
    **dict.fromkeys(["usage list", "usage tools"], ()),
    "teams list": ("--also",),
    "cat": ("--sort", "--reverse"),
    "grep": ("--sort", "--reverse"),
    "tail": ("--sort", "--reverse", "--limit"),  # its -n is --lines
}


@pytest.mark.parametrize(("words", "meaningless"), LISTINGS.items())
def test_every_listing_takes_every_option_that_has_a_meaning_for_it(words, meaningless):
    command, context = cli, click.Context(cli)
    for word in words.split():
        command = command.get_command(context, word)
    names = {name for option in command.params for name in option.opts}
    assert names & EVERY_OPTION == EVERY_OPTION - set(meaningless)
    assert "-n" in names


def test_every_record_of_a_session_names_it():
    for name in ("event", "task", "todo", "plan", "message", "process", "receipt", "changed-file"):
        assert "session_id" in get("schema", name)["properties"], name


@pytest.mark.parametrize(
    ("shown", "whole"),
    [
        ("<persisted-output>\nHooks ran", "Hooks ran\n[main 1a171d1] Mend the gate"),
        ("<persisted-output>\nHooks ran", "Hooks ran"),
        ("1a171d1 (HEAD -> main) Mend the gate\n9a9bf8a Paint the fence", ""),
    ],
)
def test_a_commit_is_found_behind_long_output_and_after_a_quiet_commit(home, shown, whole):
    made = call("Bash", {"command": "git commit -qm 'Mend the gate' && git log --oneline -2"})
    path = home.session(1, user("go"), made, result(shown, toolUseResult={"stdout": whole}))
    assert len(get("sessions", "--commit", "1a171d1")) == ("1a171d1" in shown + whole)
    log = "1a171d1 Mend the gate\n9a9bf8a Paint the fence"
    append(path, call("Bash", {"command": "git log --oneline"}, "t2"), result(log, "t2"))
    assert pluck("id", get("sessions", "--commit", "1a171d1")) == [sid(1)]
    assert get("sessions", "--commit", "9a9bf8a") == []


def test_the_limit_bounds_the_matches_of_one_event(talk):
    assert pluck("text", get("grep", "-o", "-n3", ".", "-k", "prompt", root=talk)) == list("ask")


@pytest.mark.parametrize("command", ["tasks", "todos", "plans show", "export", "usage"])
def test_input_that_lists_no_session_is_an_error_that_quotes_it(talk, command):
    done = run(*command.split(), "-", root=talk, input=f"{sid(1)}\nhello world\n", status=2)
    assert b"'hello world'" in done.stderr and not done.stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_list_is_read_as_people_save_it(talk, encoding):
    saved = f"# to keep\r\n\r\n{sid(1).upper()}\r\n".encode(encoding)
    assert pluck("id", get("sessions", "show", "-", root=talk, input=saved)) == [sid(1)]


def test_an_empty_list_exports_nothing(talk):
    assert run("export", "-", root=talk, input="").stdout == b""


def test_another_word_for_rm_shows_no_session(talk):
    assert b"did you mean rm" in run("sessions", "delete", sid(1), root=talk, status=2).stderr


def test_a_turn_in_a_pipe_names_its_session_and_its_prompt(talk):
    first = run("usage", "--by", "turn", root=talk).stdout.decode().splitlines()[0]
    assert first.split("\t")[-2:] == [sid(1), "ask one"]
