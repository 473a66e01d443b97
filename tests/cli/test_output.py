"""The conventions that every command shares."""

import os
import subprocess
import sys

import pytest
from rich.cells import cell_len
from support.build import assistant, at, call, result, sid, user
from support.drive import FIXTURES, command, get, need, on_terminal, run, screen, without_colour

from claudefs import UsageError, encode_path
from claudefs.cli.command import manual_of
from claudefs.cli.commands import cli
from tools.manual import commands

HOSTILE = "a\x1b]0;title\x07b\x1b[2Jc\x9bd\u202ee\rf [red]g[/red] :smile:"
COMMANDS = {name.removeprefix("claudefs "): found for name, found in commands() if " " in name}
HUGE = "9" * 20


def test_a_pipe_gets_one_escaped_line_a_record(home):
    path = home.session(1, user("a\tb\nc\\d\x1b"))
    assert run("cat", path, "--fields", "text,tool").out == "a\\tb\\nc\\\\d\\x1b\t-\n"
    assert run("cat", path, "--fields", "text,kind", "-0").out == "a\tb\nc\\d\x1b\0prompt\0"


def test_fields_pick_keys_in_order_and_a_wrong_one_lists_them(home):
    home.session(1, user("hi"))
    assert list(get("sessions", "--fields", "title,id")[0]) == ["title", "id"]
    assert "first_prompt" in run("sessions", "--fields", "titel", status=2).err


@pytest.mark.parametrize(
    ("words", "usual"),
    [
        ("--json sessions show latest", "sessions show latest --json"),
        ("sessions --format json show -p /w latest", "sessions show latest --json"),
        ("--since 2026-03-01 sessions", "sessions --since 2026-03-01"),
        ("-n 1 tail latest", "tail latest -n 1"),
        ("-qn1 tail latest", "tail latest -n 1"),
        ("-qp /w/shop sessions", "sessions -p /w/shop"),
        ("-e tail grep", "grep -e tail"),
        ("--branch show sessions", "sessions list --branch show"),
        ("sessions --branch show", "sessions list --branch show"),
        ("-n archive tail", "archive tail --dry-run"),
        ("--color grep never", "grep never --color=always"),
    ],
)
def test_options_go_before_or_after_the_command(home, words, usual):
    home.session(1, user("tail", gitBranch="show"), assistant("never", gitBranch="show"))
    assert run(*words.split()).out == run(*usual.split()).out != ""


def modules_loaded_by(*words):
    script = (
        "import sys; from claudefs.cli.main import run\n"
        "try: run()\n"
        "finally: print(*sys.modules, flush=True)"
    )
    line = [sys.executable, "-c", script, *words]
    return subprocess.run(line, capture_output=True, text=True, check=True).stdout.split()


@pytest.mark.parametrize("words", ["--help", "inbox send qa@crew hi"])
def test_the_help_and_a_plain_send_load_no_reader_of_transcripts(home, words):
    home.write("teams/crew/inboxes/qa.json", b"[]")
    assert "claudefs.transcript" not in modules_loaded_by(*words.split())


def test_finding_the_command_loads_no_other(home):
    home.session(1, user("hi"))
    loaded = modules_loaded_by("-n", "1", "tail", "latest")
    commands = [name for name in loaded if name.startswith("claudefs.cli.commands.")]
    assert commands == ["claudefs.cli.commands.events"]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("--since 2d sesions", "did you mean sessions"),
        ("-n 1 doctor", "-n"),
        ("--sinse 2d sessions", "--sinse"),
        ("tasks --ready show crew 1", "--ready"),
        ("--json", "name one of"),
    ],
)
def test_a_misplaced_or_mistyped_word_is_the_one_named(words, complaint):
    assert complaint in run(*words.split(), status=2).err


@pytest.mark.parametrize("value", ["--color", "--no-color", "--help", "-h", "-V", "--", "list"])
def test_no_value_is_taken_for_an_option_or_a_command(home, value):
    home.team("crew", "qa")
    home.task("crew", 1, owner=value)
    home.session(1, user(f"try {value} here"))
    assert get("tasks", "add", "crew", "x", "-d", value)["description"] == value
    assert get("-qd", value, "tasks", "add", "crew", "x")["description"] == value
    assert get("tasks", "--owner", value)[0]["id"] == "1"
    assert len(get("grep", "-Fe", value)) == 1
    assert value in run("grep", "-F", "--", value).out


@pytest.mark.parametrize(
    "words", ["grep b -B", "grep b -A", "grep b -C", "grep b -m", "sessions -n"]
)
def test_a_huge_count_means_all(home, words):
    home.session(1, user("a"), assistant("b"), user("c"))
    assert run(*words.split(), HUGE).out == run(*words.split(), 100).out != ""


def test_an_unknown_encoding_rule_is_a_usage_error_and_a_value_error():
    with pytest.raises(UsageError, match="claudeteam") as raised:
        encode_path("/w", rule="bad")
    assert isinstance(raised.value, ValueError)


def test_members_are_named_in_every_kind_of_cell(home):
    home.team("crew", "qa")
    assert run("teams").out.split("\t")[3] == "team-lead,qa"
    assert run("teams", "show", "crew", "--fields", "members", "-0").out == "team-lead,qa\0"
    assert screen("teams", "--fields", "members").split() == ["MEMBERS", "team-lead,qa"]


def test_a_sessions_card_labels_its_git_branch(home):
    home.session(1, user("hi", gitBranch="main"))
    assert ["Branch", "main"] in map(str.split, screen("sessions", "show", sid(1)).splitlines())


def test_the_root_is_the_flag_then_the_variable(tmp_path):
    variable = {"CLAUDE_CONFIG_DIR": str(FIXTURES / "spec")}
    assert len(get("sessions", env=variable)) == 2
    assert len(get("sessions", env=variable, root=FIXTURES / "1.0-2.0")) == 3
    run("sessions", root=tmp_path / "missing", status=2)
    run("sessions", env={"CLAUDE_CONFIG_DIR": str(tmp_path / "missing")}, status=2)
    assert get("sessions") == []
    assert "no sessions" in screen("sessions")


@pytest.mark.parametrize(
    "words", ["sesions", "sessions --since soon", "tail -n x", "cat -k promt", "projects --json -0"]
)
def test_bad_usage_is_exit_2(words):
    assert run(*words.split(), status=2).out == ""


@pytest.mark.parametrize("columns", [60, 80, 200])
def test_wide_characters_fit_the_terminal(home, columns):
    wide = "表の幅 👩‍👩‍👧 🇯🇵 é " * 30
    home.session(
        1, user(wide, cwd="/w/" + "店" * 40), call("Bash", {"command": wide}), result(wide)
    )
    home.session(2, user("plain"))
    for args in (["sessions"], ["projects"], ["cat", sid(1)], ["cat", sid(1), "--full"]):
        assert max(map(cell_len, screen(*args, columns=columns).splitlines())) <= columns
    header, *rows = screen("sessions", columns=columns).splitlines()
    starts = [row[: row.index(word)] for row, word in zip(rows, ("plain", "表"), strict=True)]
    assert set(map(cell_len, starts)) == {header.index("TITLE")}


@pytest.mark.parametrize(
    "extra", [[], ["--json"], ["--raw"], ["-0"], ["--fields", "text"], ["--full"]]
)
def test_stored_text_never_steers_a_terminal(home, extra):
    home.session(1, user(HOSTILE, cwd=HOSTILE), call(HOSTILE, {HOSTILE: HOSTILE}), result(HOSTILE))
    terminal = {"terminal": True, "env": {"TERM": "xterm", "PAGER": "cat", "COLUMNS": "200"}}
    shown = run("cat", "--all", "--no-color", *extra, **terminal).out
    shown += run("sessions", "show", "--no-color", **terminal).out
    assert not set(shown) & set("\x1b\x07\x9b\u202e\r")
    assert "[red]g[/red] :smile:" in shown


def test_colour_is_as_in_git(home):
    home.session(1, user("hi"))
    assert "\x1b[" in on_terminal("sessions")
    assert "\x1b[" not in on_terminal("sessions", env={"NO_COLOR": "1"})
    assert "\x1b[" in on_terminal("--color", "sessions", env={"NO_COLOR": "1"})
    assert "\x1b[" not in on_terminal("sessions", "--color=never")


@pytest.mark.parametrize(
    "words", ["cat nothing", "sessions --since soon", "sessions --nonsense", "sesions", "wait"]
)
def test_errors_obey_the_colour_options(words):
    def is_coloured(*args, terminal):
        return "\x1b[" in run(*args, status=2, terminal=terminal, env={"TERM": "xterm"}).err

    words = words.split()
    assert is_coloured(*words, terminal=True)
    assert not is_coloured(*words, terminal=False)
    assert not is_coloured("--no-color", *words, terminal=True)
    assert not is_coloured(*words, "--color", "never", terminal=True)
    assert is_coloured("--color", *words, terminal=False)
    assert is_coloured(*words, "--color=always", terminal=False)


def test_a_terminal_gets_the_pager(home):
    home.session(1, user("hi"))
    pager = {"PAGER": "sed s/^/paged:/"}
    assert without_colour(on_terminal("sessions", env=pager)).startswith("paged:ID")
    assert screen("sessions", "--no-pager", env=pager).startswith("ID")
    assert "paged" not in run("sessions", env=pager).out


def test_results_are_cut_short_unless_full(home):
    home.session(1, call("Bash", {"command": "seq 50"}), result("\n".join(map(str, range(50)))))
    assert "47 more lines" in screen("cat", sid(1))
    assert " 49\n" in screen("cat", sid(1), "--full")


def test_a_closed_pipe_is_a_quiet_success(home):
    home.session(1, *(assistant("x" * 1000) for _ in range(1000)))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command(["cat", sid(1)]), **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_a_full_disk_is_a_failure(home):
    home.session(1, user("hi"))
    with open("/dev/full", "wb") as full:
        done = subprocess.run(command(["sessions"]), stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (3, b"claudefs: error: No space left on device\n")


def test_jq_reads_the_stream():
    events = run(
        "cat", "--all", "--tool", "Bash", "-k", "tool_call", "--ndjson", root=FIXTURES / "2.1.358"
    )
    found = subprocess.run(
        [need("jq"), "-r", ".input.command"], input=events.stdout, capture_output=True
    )
    assert found.stdout.splitlines().count(b"seq 1 20000") == 1


@pytest.mark.parametrize("name", COMMANDS)
def test_help_opens_with_examples(name):
    words = name.split()
    shown = run(*words, "--help").out
    assert shown.split("\n\n")[1].startswith("Examples:")
    assert run("help", *words).out == shown
    assert any(f"claudefs {words[0]}" in line for line, _ in manual_of(COMMANDS[name]).examples)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_is_short_and_says_where_the_common_options_are(name, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lines = run(*name.split(), "--help").out.splitlines()
    assert len(lines) <= 60
    assert lines[-1].endswith("common options: claudefs --help")


def test_the_help_gives_each_command_one_line_under_its_job(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    shown = run("--help").out
    assert max(map(len, shown.splitlines())) <= 80
    assert "--no-pager" in shown.partition("\nCommon options:\n")[2]
    for job, names in cli.sections().items():
        lines = shown.partition(f"\n{job}:\n")[2].partition("\n\n")[0].splitlines()
        assert [line.split()[0] for line in lines] == names


def test_heavy_libraries_load_only_when_used(home):
    home.session(1, user("hi"))
    for args in (["sessions"], ["tail", sid(1)]):
        traced = [sys.executable, "-X", "importtime", *command(args)[1:]]
        imported = subprocess.run(traced, capture_output=True, text=True).stderr
        assert " click" in imported
        for library in ("rich", "watchfiles", "multiprocessing"):
            assert f" {library}" not in imported


def test_relative_times_go_by_the_clock_that_is_passed_in(home):
    home.session(1, user("hi", timestamp=at(0)))
    assert "3h ago" in screen("sessions", now=at(3 * 3600))
    assert len(get("sessions", "--since", "2h", now=at(3600))) == 1
    assert get("sessions", "--since", "2h", now=at(3 * 3600)) == []


def test_a_subcommand_by_itself_names_its_command():
    assert "did you mean sessions tree?" in run("tree", status=2).err
    assert "did you mean inbox send?" in run("send", "qa", "hi", status=2).err


@pytest.mark.parametrize("columns", ["0", "-1", "", "wide"])
def test_a_width_that_makes_no_sense_counts_as_unset(home, columns):
    home.session(1, user("a title that twenty columns cannot hold"))
    shown = run("sessions", "--format", "pretty", env={"COLUMNS": columns}).out
    assert shown == run("sessions", "--format", "pretty", env={"COLUMNS": "80"}).out
