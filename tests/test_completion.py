"""Tab completes every kind of name, in the three real shells."""

import os
import pty
import re
import select
import shlex
import subprocess
import sys
from typing import get_args

import click
import pytest
from build import register, sid, user
from drive import PATIENCE, REPO, need, run

from claudefs.cli.completing.values import COMPLETERS
from claudefs.cli.options import Completion, completion_of
from tools.manual import commands

SET_UP = {
    "bash": ("bash --norc --noprofile -i", "source {}/claudefs.bash"),
    "zsh": ("zsh -f -i", "fpath=({} $fpath); autoload -U compinit; compinit -u -D"),
    "fish": ("fish --no-config -i", "source {}/claudefs.fish"),
}
TITLE = """Fix Bob's "cart": $5 (or `more`), a\\b & *é*!"""
CASES = {
    "sess": "sessions",
    "wait mes": "wait message",
    "tail --fol": "tail --follow",
    "cat --kind prompt,rep": "cat --kind prompt,reply",
    "sessions --fields=id,first": "sessions --fields=id,first_prompt",
    "cat 0000": f"cat {sid(1)}",
    "cat Fix": f"cat {shlex.quote(TITLE)}",
    "cat Fix\\ Bob\\'s\\ ": f"cat {shlex.quote(TITLE)}",
    "cat 'Fix B": f"cat {shlex.quote(TITLE)}",
    'cat "Fix Bob\'s \\"c': f"cat {shlex.quote(TITLE)}",
    "cat 'Say": "cat \"Say 'when'\"",
    "sessions -p sho": "sessions -p shop",
    "sessions -p /w/sh": "sessions -p /w/shop",
    "teams show My": "teams show 'My Crew'",
    "inbox send qa@sh": "inbox send qa@shop-crew",
    "inbox send buil": "inbox send builder@shop-crew",
    "inbox send @sh": "inbox send @shop-crew",
    "inbox send session:00": f"inbox send session:{sid(1)}",
    "tasks update shop-crew 4": "tasks update shop-crew 42",
    "plans show qu": "plans show quiet-heron",
    "--root ~/other tasks list el": "--root {home}/other tasks list elsewhere",
    "inbox send qa --file not": "inbox send qa --file notes.txt",
}
# The shell runs this in place of claudefs, to show what the line became.
STAND_IN = """#!/bin/sh
[ "$1" = __complete ] && exec {python} -m claudefs "$@"
printf '%s\\n' "$@" >> "$HOME/ran"; echo RAN$((6 * 7))
"""


def read_until(terminal, mark):
    seen = b""
    while mark not in seen:
        assert select.select([terminal], [], [], PATIENCE)[0], seen.decode(errors="replace")
        seen += os.read(terminal, 65536)


@pytest.mark.parametrize("shell", SET_UP)
def test_tab_completes_the_line_in_a_real_shell(home, scratch, client, monkeypatch, shell):
    need(shell)
    home.session(1, user(TITLE))
    home.session(0xF0000000, user("Say 'when'"))
    home.team("shop-crew", "qa", "builder")
    home.team("My Crew", folder="my-crew")
    home.task("shop-crew", 42)
    for name in ("plans/quiet-heron.md", "../other/tasks/elsewhere/1.json", "../notes.txt"):
        home.write(name, "{}")
    register(home, client.pid)
    home.write("../bin/claudefs", STAND_IN.format(python=shlex.quote(sys.executable))).chmod(0o755)
    monkeypatch.setenv("PATH", str(scratch / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("TERM", "dumb" if shell == "fish" else "xterm")
    start, load = SET_UP[shell]
    load = load.format(shlex.quote(str(REPO / "completions")))
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [need("setsid"), "-c", *start.split()], stdin=theirs, stdout=theirs, stderr=theirs
    ) as process:
        try:
            os.write(ours, f"{load}; claudefs\n".encode())
            read_until(ours, b"RAN42")
            for typed, completed in CASES.items():
                (scratch / "ran").unlink()
                os.write(ours, f"claudefs {typed}\t\n".encode())
                read_until(ours, b"RAN42")
                ran = (scratch / "ran").read_text().splitlines()
                assert ran == shlex.split(completed.format(home=scratch))
            if shell == "bash":
                os.write(ours, b"claudefs cat \t\t")
                read_until(ours, f"{sid(0xF0000000)}  Say 'when'".encode())
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


# What completes a value, by the name that the help gives it. None is for free text and numbers.
COMPLETIONS_BY_METAVAR = {
    "ADDRESS": {"address"},
    "AGENT": {"agent"},
    "DIR": {"also", "directory", "root"},
    "DURATION": {None},
    "FIELD": {"field"},
    "FILE": {"file"},
    "FOLDER": {"project_folder"},
    "GLOB": {"tool", None},
    "ID": {"task"},
    "JSON": {None},
    "LIST": {"task_list"},
    "N": {None},
    "NAME": {"agent", "plan"},
    "NEW": {"directory"},
    "OLD": {"project"},
    "PATH": {"directory", "changed_file"},
    "PATTERN": {None},
    "PROJECT": {"project"},
    "RECORD": {"record"},
    "REGEX": {None},
    "SESSION": {"session"},
    "SUBJECT": {None},
    "TEAM": {"team"},
    "TEXT": {None},
    "TIME": {"time"},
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
    assert declared - {None} == COMPLETERS.keys() == set(get_args(Completion))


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
        ("tasks update crew 7 --blocked-by 1,", ["1,7"]),
        ("wait tasks crew 1 ", ["7"]),
        ("watch --team ", ["crew"]),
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
    home.session(1, user("a"))
    home.session(2, user("b", cwd="/x"), folder="-x")
    home.team("crew", "qa")
    home.task("crew", 7)
    lines = run("__complete", *line.split(" ")).out.splitlines()
    assert [each.partition("\t")[0] for each in lines] == offered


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


@pytest.mark.parametrize(
    "words", ["--root /nowhere cat x", "tasks show nothing 1", "nonsense --x y", "--bash"]
)
def test_a_tab_never_prints_an_error(words):
    done = run("__complete", *words.split())
    assert (done.out, done.err) == ("", "")
