"""Tab completes every kind of name in the real shells, and what it inserts stays text."""

import os
import select
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from support.build import register, sid, user
from support.drive import PATIENCE, REPO, need, run

termios = pytest.importorskip("termios", reason="these tests need a POSIX terminal")

# A bash that behaves as the 3.2 of macOS does, in all that completion meets.
AS_BASH_3 = """
enable -n mapfile readarray compopt
complete() { [[ $* != *nosort* ]] && builtin complete "${@/#_claudefs/as_bash_3}"; }
as_bash_3() {
    COMP_POINT=$(printf %s "${COMP_LINE:0:COMP_POINT}" | wc -c)
    unset COMP_TYPE
    _claudefs "$@"
}
"""
# compinit would read a thousand files, so it sees only ours, and the others are declared by name.
LOAD_IN_ZSH = (
    "autoload -U compinit $^fpath/_*(N:t); usual=($fpath); "
    "fpath=(~/completions $^fpath/compinit(N:h)); compinit -C -D; fpath+=($usual)"
)
# How to start each shell, and how its user loads the completion.
SET_UP = {
    "bash": ("bash --norc --noprofile -i", 'eval "$(claudefs completion bash)"'),
    "bash-3": ("bash --norc --noprofile -i", '. ~/bash-3; eval "$(claudefs completion bash)"'),
    "zsh": ("zsh -f -i", LOAD_IN_ZSH),
    "fish": ("fish --no-config -i", "source ~/completions/claudefs.fish"),
}
LOAD_IN_POWERSHELL = "claudefs completion powershell | Out-String | Invoke-Expression"

TITLE = """Fix Bob's "cart": $5 (or `more`), a\\b & *é*!"""
CODE = "Run ’; touch run; ‘ $(touch run) @args"
CURSOR = "‸"  # where Tab is pressed, if not at the end of the line
# What is typed, and the arguments that claudefs must then get.
CASES = {
    "sess": "sessions",
    "wait mes": "wait message",
    "tail --pol": "tail --poll",
    "cat --kind prompt,rep": "cat --kind prompt,reply",
    "sessions --fields=id,first": "sessions --fields=id,first_prompt",
    "cat 0000": f"cat {sid(1)}",
    "cat Fix": f"cat {shlex.quote(TITLE)}",
    "cat 'Fix B": f"cat {shlex.quote(TITLE)}",
    "cat 'Say": "cat \"Say 'when'\"",
    "cat Run": f"cat {shlex.quote(CODE)}",
    "cat Üb": "cat 'Über 日本'",
    "cat 日本語 --fu‸ --raw": "cat 日本語 --full --raw",
    "sessions -p sho": "sessions -p shop",
    "sessions -p /w/sh": "sessions -p /w/shop",
    "sessions -p tea": "sessions -p 'tea $room'",
    "teams show My": "teams show 'My Crew'",
    "watch --team=My": "watch '--team=My Crew'",
    "inbox send qa@sh": "inbox send qa@shop-crew",
    "inbox send buil": "inbox send builder@shop-crew",
    "inbox send session:00": f"inbox send session:{sid(1)}",
    "tasks update shop-crew 4": "tasks update shop-crew 42",
    "plans show qu": "plans show quiet-heron",
    "--root ~/other tasks list el": "--root {home}/other tasks list elsewhere",
    "inbox send qa --file not": "inbox send qa --file notes.txt",
    "inbox send qa --file=not": "inbox send qa --file=notes.txt",
    "inbox send qa --file my": "inbox send qa --file 'my [1] $.txt'",
}
UNIX_CASES = CASES | {
    "cat Fix\\ Bob\\'s\\ ": f"cat {shlex.quote(TITLE)}",
    'cat "Fix Bob\'s \\"c': f"cat {shlex.quote(TITLE)}",
    "inbox send @sh": "inbox send @shop-crew",
    "sessions --root=oth\tx --js": "sessions --root=other/x --json",
}
POWERSHELL_CASES = CASES | {
    "cat Fix` Bob`'s` ": f"cat {shlex.quote(TITLE)}",
    "cat 'Fix Bob''s‸' --raw": f"cat {shlex.quote(TITLE)} --raw",
    'cat "Fix Bob\'s `"c': f"cat {shlex.quote(TITLE)}",
    "cat --kind 'prompt,rep": "cat --kind prompt,reply",
    "inbox send '@sh": "inbox send @shop-crew",
    "--root $env:HOME/other tasks list el": "--root {home}/other tasks list elsewhere",
    "archive $HOME/ot": "archive {home}/other/",
    "sessions --root=no": "sessions --root=nook/",
}
# The shell runs this in place of claudefs. It records the line that a Tab has made. To answer the
# Tab it asks the test's process, since starting Python each time would be most of the cost.
# While there is a file ~/spawn, it starts the real program instead.
STAND_IN = """#!/bin/sh
case $1 in
    __complete | completion)
        [ -e ~/spawn ] && exec {python} -m claudefs "$@"
        printf '%s\\0' "$@" > ~/question; echo > ~/asked; exec cat ~/answer ;;
    *) {{ printf '%s\\t' "$@"; echo; }} >> ~/ran; echo RAN$((6 * 7)) ;;
esac
"""


class Terminal:
    """A shell's terminal. While the test waits for it, it answers the stand-in."""

    def __init__(self, descriptor, asked, home):
        self._descriptor, self._asked, self._home = descriptor, asked, home
        self._unread = b""

    def type(self, keys):
        os.write(self._descriptor, keys.encode())

    def complete_and_run(self, typed):
        before, _, after = typed.partition(CURSOR)
        self.type(f"claudefs {before}{after}" + "\x1b[D" * len(after) + "\t\r")
        self.read_until("RAN42")

    def read_until(self, mark):
        while mark.encode() not in self._unread:
            ready, _, _ = select.select([self._descriptor, self._asked], [], [], PATIENCE)
            assert ready, self._unread.decode(errors="replace")
            if self._asked in ready:
                self._answer()
            else:
                shown = os.read(self._descriptor, 65536)
                self.type("\x1b[1;1R" * shown.count(b"\x1b[6n"))  # where the cursor is
                self._unread += shown
        before, _, self._unread = self._unread.partition(mark.encode())
        return before.decode(errors="replace")

    def _answer(self):
        os.read(self._asked, 1)
        words = (self._home / "question").read_text().split("\0")[:-1]
        (self._home / "answer").write_bytes(run(*words).stdout)


@pytest.fixture
def terminal_of(home, scratch, client, monkeypatch):
    """Fill a root with names, and give a function that starts a shell on a terminal."""
    home.session(1, user(TITLE))
    for number, title in enumerate(["Say 'when'", CODE, "Über 日本"]):
        home.session(0xF0000000 + number, user(title))
    home.session(0xE0000000, user("hi", cwd="/w/tea $room"), folder="-w-tea--room")
    home.team("shop-crew", "qa", "builder")
    home.team("My Crew", folder="my-crew")
    home.task("shop-crew", 42)
    home.write("plans/quiet-heron.md", "{}")
    for name in ("other/tasks/elsewhere/1.json", "notes.txt", "nook/x", "my [1] $.txt"):
        home.write(f"../{name}", "{}")
    register(home, client.pid)
    home.write("../bin/claudefs", STAND_IN.format(python=shlex.quote(sys.executable))).chmod(0o755)
    home.write("../bash-3", AS_BASH_3)
    (scratch / "completions").symlink_to(REPO / "completions")
    os.mkfifo(scratch / "asked")
    os.mkfifo(scratch / "answer")
    monkeypatch.setenv("PATH", str(scratch / "bin"), prepend=os.pathsep)
    monkeypatch.setattr("claudefs.cli.completing.names._stopwatch", lambda *_: lambda: True)
    monkeypatch.setenv("LC_ALL", "C.UTF-8")

    @contextmanager
    def terminal_of(*words):
        monkeypatch.setenv("TERM", "dumb" if words[0] == "fish" else "xterm")
        command = [need("setsid"), "-c", need(words[0]), *words[1:]]
        ours, theirs = os.openpty()
        termios.tcsetwinsize(ours, (50, 200))
        asked = os.open(scratch / "asked", os.O_RDWR)
        with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
            try:
                yield Terminal(ours, asked, scratch)
            finally:
                process.kill()
                for descriptor in (ours, theirs, asked):
                    os.close(descriptor)

    return terminal_of


@pytest.fixture
def pwsh(monkeypatch):
    """The command that starts PowerShell. CI may lack it too, as some machines cannot get it."""
    found = shutil.which("pwsh") or shutil.which(REPO / ".cache/powershell/bin/pwsh")
    if not found:
        pytest.skip("pwsh is not installed; tools/install-powershell installs it")
    monkeypatch.setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
    monkeypatch.setenv("POWERSHELL_UPDATECHECK", "Off")
    return str(found), "-NoLogo", "-NoProfile"


def assert_ran(cases, home):
    ran = [line.split("\t")[:-1] for line in (home / "ran").read_text().splitlines()]
    wanted = {typed: shlex.split(line.format(home=home)) for typed, line in cases.items()}
    assert dict(zip(cases, ran, strict=True)) == wanted
    assert not (home / "run").exists()


@pytest.mark.parametrize(
    "spawns", [False, pytest.param(True, marks=pytest.mark.sweep)], ids=["asked", "spawned"]
)
@pytest.mark.parametrize("shell", SET_UP)
def test_tab_completes_the_line_in_a_real_shell(terminal_of, scratch, shell, spawns):
    if spawns:
        (scratch / "spawn").touch()
    start, load = SET_UP[shell]
    with terminal_of(*start.split()) as terminal:
        terminal.type(f"{load}; echo RE''ADY\r")
        terminal.read_until("READY")
        for typed in UNIX_CASES:
            terminal.complete_and_run(typed)
    assert_ran(UNIX_CASES, scratch)


def test_bash_lists_sessions_with_their_titles(terminal_of):
    start, load = SET_UP["bash"]
    with terminal_of(*start.split()) as terminal:
        terminal.type(f"{load}\rclaudefs cat \t\t")
        terminal.read_until(f"{sid(0xF0000000)}  Say 'when'")


# TabExpansion2 is what PowerShell's line editor calls on a Tab. The editor costs far more.
IN_POWERSHELL = f"""
{LOAD_IN_POWERSHELL}
Set-StrictMode -Version Latest
$ErrorActionPreference = 'Stop'
function Offered($line) {{ (TabExpansion2 $line $line.Length).CompletionMatches }}

foreach ($typed in [IO.File]::ReadAllLines("$HOME/typed")) {{
    $before, $after = $typed.Split('{CURSOR}')
    $line = "claudefs $before$after"
    $found = TabExpansion2 $line "claudefs $before".Length
    if ($found.CompletionMatches.Count -ne 1) {{ throw "not one candidate for $line" }}
    $rest = $line.Remove($found.ReplacementIndex, $found.ReplacementLength)
    $text = $found.CompletionMatches[0].CompletionText
    Invoke-Expression $rest.Insert($found.ReplacementIndex, $text)
}}

$global:LASTEXITCODE = 7
$null = Offered 'claudefs --root "$(touch run)" cat $(touch run) '
"status: $LASTEXITCODE"
$PSNativeCommandArgumentPassing = 'Legacy'
"split by old versions: $(@(Offered 'claudefs cat Fix').Count)"
$offered = Offered 'claudefs cat f0000002'
"listed: $($offered.ListItemText); tip: $($offered.ToolTip)"
[IO.File]::WriteAllText("$HOME/spawn", '')
"from the real program: $((Offered 'claudefs sess').CompletionText)"

$tokens = $null
$script = "$HOME/completions/claudefs.ps1"
$null = [Management.Automation.Language.Parser]::ParseFile($script, [ref]$tokens, [ref]$null)
"operators of version 7: $(@($tokens.Kind -match 'Question|AndAnd|OrOr').Count)"
'DONE'
"""


def test_powershell_completes_the_line(pwsh, terminal_of, home, scratch):
    home.write("../typed", "\n".join(POWERSHELL_CASES))
    with terminal_of(*pwsh, "-File", home.write("../check.ps1", IN_POWERSHELL)) as terminal:
        shown = terminal.read_until("DONE")
    assert_ran(POWERSHELL_CASES, scratch)
    assert "status: 7" in shown
    assert "split by old versions: 0" in shown
    assert f"listed: {sid(0xF0000002)}  Über 日本; tip: Über 日本" in shown
    assert "from the real program: sessions" in shown
    assert "operators of version 7: 0" in shown
    assert (REPO / "completions/claudefs.ps1").read_bytes().isascii()


@pytest.mark.sweep
def test_tab_completes_the_line_in_powershells_editor(pwsh, terminal_of, home, scratch):
    for number in (2, 3):  # the editor itself quotes the start that two values share
        home.session(0xD0000000 + number, user(f"Two {CODE} {number}"))
    cases = POWERSHELL_CASES | {"cat Two\t3": f"cat {shlex.quote(f'Two {CODE} 3')}"}
    (scratch / "spawn").touch()
    load = f"{LOAD_IN_POWERSHELL}; function prompt {{ 'READY>' }}"
    with terminal_of(*pwsh, "-NoExit", "-Command", load) as terminal:
        for typed in cases:
            terminal.read_until("READY>")
            terminal.complete_and_run(typed)
    assert_ran(cases, scratch)
