"""What a Tab offers, whichever shell asks."""

import re
from base64 import b64decode, b64encode
from typing import get_args

import click
import pytest
from support.build import call, result, sid, user
from support.drive import run

from claudefs.cli.completing import names, values
from claudefs.cli.options import Completion, completion_of
from tools.manual import commands

# What completes a value, by the name that the help gives it. None is for free text and numbers.
COMPLETIONS_BY_METAVAR = {
    "ADDRESS": {"address"},
    "AGENT": {"agent"},
    "DIR": {"also", "directory", "root"},
    "DURATION": {None},
    "FIELD": {"field"},
    "FILE": {"file"},
    "FOLDER": {"project_folder"},
    "GLOB": {"tool", "branch", None},
    "ID": {"task"},
    "JSON": {None},
    "LIST": {"task_list"},
    "N": {None},
    "NAME": {"agent", "plan"},
    "NEW": {"directory"},
    "NUMBER": {None},
    "OLD": {"project"},
    "PATH": {"directory", "changed_file"},
    "PATTERN": {None},
    "PROJECT": {"project"},
    "RECORD": {"record"},
    "REGEX": {None},
    "SESSION": {"session"},
    "SHA": {None},
    "SUBJECT": {None},
    "TEAM": {"team"},
    "TEXT": {None},
    "TIME": {"time"},
    "TITLE": {None},
    "TURN": {None},
    "TYPE": {"message_type"},
    "WORD": {None},
    "ZONE": {None},
}


def test_every_parameter_that_takes_a_name_declares_what_completes_it():
    declared = set()
    for name, command in commands():
        for parameter in command.params:
            has_choices = isinstance(parameter.type, click.Choice) or getattr(
                parameter, "among", ()
            )
            if has_choices or getattr(parameter, "is_flag", False):
                continue
            metavar = re.search("[A-Z]+", parameter.make_metavar(click.Context(command)))[0]
            completion = completion_of(parameter)
            assert completion in COMPLETIONS_BY_METAVAR[metavar], f"{name} {parameter.opts}"
            declared.add(completion)
    assert declared - {None} == {*values.COMPLETERS, *names.COMPLETERS} == set(get_args(Completion))


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("-qp /x cat 0", [sid(2)]),
        ("-n 1 tail -p /x 0", [sid(2)]),
        ("sessions -p/w", ["-p/w/shop"]),
        ("cat --color 00000001", [sid(1)]),
        ("cat --color ne", ["never"]),
        ("cat -- --ra", []),
        ("cat --ra", ["--raw"]),
        ("grep -e --ra", []),
        ("tasks --owner q", ["qa"]),
        ("tasks sh", ["show"]),
        ("tasks add mob x --owner ", ["team-lead", "pm"]),
        ("inbox list @mob --from ", ["team-lead", "pm"]),
        ("tasks show cr ", ["7"]),
        ("tasks update crew 1 --blocked-by 7,", []),
        ("wait tasks crew 7 ", []),
        ("cat -k reply --kind thinking,re", []),
        ("cat --tool mc", ["mcp__db__ask"]),
        ("sessions --branch ", ["fix"]),
        ("tasks update crew 7 --blocked-by 1,", ["1,7"]),
        ("wait tasks crew 1 ", ["7"]),
        ("watch --team ", ["crew", "mob"]),
        ("inbox send qa --type task_a", ["task_assignment"]),
        ("usage --since y", ["yesterday"]),
        ("schema fin", ["finding"]),
        ("encode-path --decode -x", ["-x"]),
        ("archive ", [":dirs"]),
        ("projects move /w/shop ", [":dirs"]),
        ("export -o ", [":files"]),
    ],
)
def test_the_earlier_words_decide_what_is_offered(home, line, offered):
    home.session(1, user("a"), call("mcp__db__ask", {}, gitBranch="fix"))
    home.session(2, user("b", cwd="/x"), folder="-x")
    home.team("crew", "qa")
    home.team("mob", "pm", lead=2)
    home.task("crew", 7)
    lines = run("__complete", *line.split(" ")).out.splitlines()
    assert [each.partition("\t")[0] for each in lines] == offered


@pytest.mark.parametrize("words", ["sessions --file", "sessions list --file", "files log"])
def test_changed_files_are_offered_by_their_paths_and_their_endings(home, words):
    path = "/w/shop/src/cart.py"
    written = call("Write", {"file_path": path, "content": "x"})
    home.session(1, user("hi"), written, result("ok", toolUseResult={"type": "create"}))
    for typed, offered in {"/w/s": path, "src/": "src/cart.py", "car": "cart.py"}.items():
        assert run("__complete", *words.split(), typed).out == f"{offered}\t\n"
    assert run("__complete", *words.split(), "unknown").out == ":files\n"


def test_sessions_come_with_their_titles_cold_and_warm(home):
    home.session(1, user("asked"), {"type": "custom-title", "customTitle": "named\x1b[2J"})
    home.session(2, user("asked\nthis"))
    for _ in range(2):
        assert run("__complete", "cat", "00000001").out == f"{sid(1)}\tnamed\n"
        assert run("__complete", "cat", "00000002").out == f"{sid(2)}\tasked this\n"
        run("sessions")


@pytest.mark.parametrize("most_read", [0, 1 << 20], ids=["roughly", "listed"])
def test_a_title_is_completed_in_the_case_in_which_it_was_begun(home, monkeypatch, most_read):
    monkeypatch.setattr("claudefs.cli.completing.names._MOST_BYTES_READ", most_read)
    home.session(1, user("hi"), {"type": "ai-title", "aiTitle": "Shorten src/cart.py"})
    assert run("__complete", "cat", "sho").out == "shorten src/cart.py\t00000001\n"
    assert "Shorten src/cart.py" in run("__complete", "cat", "Shorten src/").out
    assert "horten" not in run("__complete", "sessions", "sho").out


def test_a_plan_is_completed_by_its_name_or_else_by_its_title(home):
    home.write("plans/quiet-heron.md", "# Round the total")
    home.write("plans/brave-otter.md", "# Quit early")
    assert run("__complete", "plans", "show", "qui").out == "quiet-heron\tRound the total\n"
    assert run("__complete", "plans", "show", "ro").out == "round the total\tquiet-heron\n"
    assert run("plans", "show", "round the total").out.strip() == "# Round the total"


def test_the_path_that_is_being_typed_is_read_before_time_runs_out(home, monkeypatch):
    for number, name in enumerate(["old", "new"]):
        home.session(number, user("hi", cwd=f"/w/{name}"), folder=f"-w-{name}")

    def time_for_one():
        answers = iter([True])
        return lambda: next(answers, False)

    monkeypatch.setattr("claudefs.cli.completing.names._stopwatch", time_for_one)
    assert run("__complete", "sessions", "-p", "/w/o").out == "/w/old\t\n"
    assert run("__complete", "sessions", "-p", "/w/n").out == "/w/new\t\n"


@pytest.mark.parametrize(
    ("typed", "inserted"),
    [
        ("'Yes, ", ["'Yes, $(go)'"]),
        ("Yes,", []),  # PowerShell would pass on quotes after a comma as a part of the value
        ("-p/w", ["'-p/w/shop.v2'"]),
        ("“Yes", ["'Yes, $(go)'"]),
    ],
)
def test_powershell_gets_a_value_only_in_a_form_that_it_passes_on_whole(home, typed, inserted):
    home.session(1, user("Yes, $(go)", cwd="/w/shop.v2"), folder="-w-shop-v2")
    request = b64encode(f"claudefs\0cat\0{typed}".encode()).decode()
    lines = run("__complete", "--powershell", request).out.splitlines()
    assert [b64decode(line).decode().partition("\t")[0] for line in lines] == inserted


@pytest.mark.parametrize(
    "words",
    ["--root /nowhere cat x", "tasks show nothing 1", "nonsense --x y", "--bash", "--powershell x"],
)
def test_a_tab_never_prints_an_error(words):
    done = run("__complete", *words.split())
    assert (done.out, done.err) == ("", "")


def test_no_task_of_another_generated_list_is_offered(home):
    home.task("session-aaaaaaaa", 7)
    assert run("__complete", "tasks", "show", "session-aaaaaaaa", "").out.startswith("7")
    assert run("__complete", "tasks", "show", "session-bbbbbbbb", "").out == ""


def test_a_tab_offers_the_sessions_of_every_project_that_is_named(home):
    for number, name in enumerate("abc", 1):
        home.session(number, user("hi", cwd=f"/w/{name}"), folder=f"-w-{name}")
    offered = run("__complete", "tail", "-p", "/w/a", "-p", "/w/b", "0").out
    assert sorted(line[:8] for line in offered.splitlines()) == [sid(1)[:8], sid(2)[:8]]
