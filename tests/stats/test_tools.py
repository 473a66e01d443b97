"""`usage tools`."""

import pytest
from support.build import at, call, result, sid, user
from support.drive import get, pluck, run

from claudefs.transcript.programs import program_of

REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected."


def used(tool, inputs, start, seconds, text="ok", is_error=False):
    id = f"toolu_{start}"
    answer = result(text, id, is_error, timestamp=at(start + seconds))
    return call(tool, inputs, id, timestamp=at(start)), answer


@pytest.fixture
def work(home):
    """A session with a subagent, and a fork of it that makes one call more."""
    records = [
        user("go", timestamp=at(0)),
        *used("Bash", {"command": "git status"}, 10, 1),
        *used("Bash", {"command": "cd x && git push"}, 20, 3, "Exit code 1", True),
        *used("Bash", {"command": "rm -r x"}, 30, 8, REFUSAL, True),
        *used("Skill", {"skill": "docs:write"}, 40, 2),
        *used("Agent", {"subagent_type": "Code Reviewer"}, 50, 9),
    ]
    home.session(1, *records)
    home.agent(1, "a1", *used("Read", {}, 52, 1))
    home.session(2, *records, call("Read", {}, "unanswered", timestamp=at(90)))
    return home


def calls(home, *args):
    return {(r["tool"], r["name"]): r["calls"] for r in get("usage", "tools", *args, root=home)}


def test_each_call_counts_once_with_how_it_went(work):
    assert run("usage", "tools", "-n2", root=work).out.splitlines() == [
        "Bash\t3\t1\t1\t12000\t3000\t8000",
        "Read\t2\t0\t0\t1000\t1000\t1000",
    ]
    assert pluck("tool", get("usage", "tools", "--sort", "max_ms", "-n1", root=work)) == ["Agent"]


def test_calls_are_split_by_program_skill_and_type_of_subagent(work):
    assert calls(work, "--by", "name", "--tool", "bash,Skill,Agent") == {
        ("Bash", "git"): 2,
        ("Bash", "rm"): 1,
        ("Skill", "docs:write"): 1,
        ("Agent", "Code Reviewer"): 1,
    }


def test_a_fork_or_a_subagent_has_only_its_own_calls(work):
    assert calls(work, sid(2)) == calls(work, "a1") == {("Read", None): 1}
    assert sum(calls(work, "--session", sid(1)).values()) == 6


def test_a_result_is_of_the_time_of_its_call(work):
    (row,) = get("usage", "tools", "--since", at(11), "--until", at(21), root=work)
    assert (row["calls"], row["failed"], row["total_ms"]) == (1, 1, 3000)


@pytest.mark.parametrize(
    ("command", "program"),
    [
        ("git log | head", "git"),
        ("ls; pwd", "ls"),
        ("cd 'a && b' && npm test", "npm"),
        ('cd "$(git rev-parse --show-toplevel)" || exit 1\nmake', "make"),
        ("A='x y' B=$(date +%s) ./bin/run.sh 2>&1", "run.sh"),
        ("sudo -u web env -i CI=1 timeout -k 5 30s nice npm test", "npm"),
        ("# it's a comment\n\n  pytest", "pytest"),
        ("(cd x; cargo build) &", "cargo"),
        ("{ time go vet; } > out", "go"),
        ("\\\n  2>/dev/null rg x", "rg"),
        ('for f in $(seq 3); do echo "$f"; wc -l "$f"; done', "wc"),
        ("if [[ $a =~ (b|c) ]] && [ -f x ]; then cat x; fi", "cat"),
        ("source .venv/bin/activate && export A=1 && ruff check", "ruff"),
        ("sleep 5 && gh pr checks", "gh"),
        ('out=$(curl -s "$(cat url)"); echo "$out" | jq .', "curl"),
        ('tool="/opt/my-tool"\n"$tool" run', "my-tool"),
        ('& "C:\\Program Files\\Git\\git.exe" status', "git.exe"),
        ("read x <<EOF\nwords of a text\nEOF", "read"),
        ("echo 'a; b' > file", "echo"),
        ("command -v node", "command"),
        ("env", "env"),
        ("cd x", "cd"),
        ("$UNKNOWN x", None),
        ("A=1", None),
        ("", None),
    ],
)
def test_a_command_counts_for_the_program_that_it_is_run_for(command, program):
    assert program_of(command) == program
