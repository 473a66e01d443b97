"""Each recipe in docs/recipes.md, run as it is written."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest
from support.build import assistant, call, letter, lines, now, register, result, sid, user
from support.build_edits import write
from support.drive import FIXTURES, PATIENCE, REPO, get, need, need_module, pluck, run, until
from support.posix_only import needs_posix

pytestmark = needs_posix("the recipes' shell code")

_PAGE = (REPO / "docs/recipes.md").read_text(encoding="utf-8")
RECIPES = dict(re.findall(r"^## ([^\n]+)\n.*?```sh\n(.*?)```", _PAGE, re.DOTALL | re.MULTILINE))
CAPTURED_SESSION = "projects/-home-dev-shop/2ea54afe-5b9e-4de1-8a59-97bc4c32a749.jsonl"


def fake_program(home, name, script):
    home.write(f"../bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)


@pytest.fixture
def start_recipe(home, scratch, monkeypatch):
    """Start a recipe by its title. Programs with effects beyond the test only log their calls."""
    for name in ("claude", "notify-send"):
        fake_program(home, name, 'echo "$PWD $*" >> "$HOME/called"')
    monkeypatch.setenv("PATH", str(scratch / "bin"), prepend=os.pathsep)
    started = []

    def start_recipe(title):
        need("jq")
        words = [need("bash"), "-euo", "pipefail", "-c", RECIPES[title]]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen(words, text=True, start_new_session=True, **pipes))
        return started[-1]

    yield start_recipe
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.communicate()


def output_of(process):
    out, err = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, err
    return out


def test_each_recipe_has_a_test():
    with open(__file__, encoding="utf-8") as source:
        assert set(re.findall(r'start_recipe\("(.*?)"\)', source.read())) == RECIPES.keys()


def test_the_picked_session_resumes_in_its_directory(home, scratch, start_recipe, monkeypatch):
    need("fzf")
    (scratch / "it's here").mkdir()
    home.session(1, user("fix the cart", cwd=str(scratch / "it's here")))
    home.session(2, user("something else"))
    monkeypatch.setenv("FZF_DEFAULT_OPTS", "--filter='fix the cart'")
    output_of(start_recipe("Pick a session and resume it"))
    assert (scratch / "called").read_text() == f"{scratch}/it's here --resume {sid(1)}\n"


def test_a_headless_run_is_shown_and_summed_up(home, start_recipe):
    fake_program(home, "claude", f"cat '{FIXTURES}/inputs/stream-json.jsonl'")
    printed = output_of(start_recipe("Read a headless run in a CI log"))
    assert "▸ Edit cart.py" in printed
    assert "Stream sub reply." in printed
    assert re.search(r"^Cost +\$0\.13 .*^Run +success", printed, re.DOTALL | re.MULTILINE)
    assert "\t" not in printed


def test_a_sessions_changes_are_undone(home, scratch, start_recipe):
    need("git")
    cart = home.write("../cart.py", "new\n")
    home.session(1, user("go", cwd=str(scratch)), *write(cart, "new\n", over="old\n"))
    output_of(start_recipe("Undo what a session did to your files"))
    assert cart.read_text() == "old\n"


def test_only_todays_failed_commands_are_listed(home, start_recipe):
    def failing(command, **fields):
        return call("Bash", {"command": command}, command), result("no", command, True, **fields)

    home.session(
        1,
        *failing("old"),
        *failing("make", timestamp=now()),
        call("Bash", {}),
        result("", timestamp=now()),
    )
    assert output_of(start_recipe("Every failed command today")) == "/w/shop\tmake\n"


def test_a_waiting_session_sends_a_notification(home, scratch, client, start_recipe):
    register(home, client.pid, name="cart review", status="busy")
    assert "ready" in start_recipe("Notify me when a session waits").stderr.readline()
    register(home, client.pid, name="cart review", status="waiting", waitingFor="permission prompt")
    until(lambda: (scratch / "called").exists() and (scratch / "called").read_text())
    assert (scratch / "called").read_text().endswith("cart review: permission prompt\n")


def test_the_ci_step_ends_when_its_task_is_completed(home, scratch, start_recipe):
    builder = {"name": "builder", "backendType": "tmux", "cwd": "/w/shop"}
    home.team("shop-crew", members=[{"name": "team-lead"}, builder])
    home.write("../build.log", "FAILED")
    step = start_recipe("A CI step that hands out work and waits for it")
    (question,) = until(lambda: get("inbox"))
    home.inbox("shop-crew", "builder")
    turn = letter("ci", question["text"]), assistant("A typo."), letter("team-lead", "Go on")
    named = {"teamName": "shop-crew", "agentName": "builder", "timestamp": now()}
    home.session(2, *({**each, **named} for each in turn))
    until(lambda: get("inbox"))
    assert (scratch / "why.md").read_text() == "A typo.\n"
    run("tasks", "update", "shop-crew", 1, "--status", "completed")
    assert "\tcompleted\t" in output_of(step)


def test_the_dispatcher_hands_out_each_task_as_it_becomes_ready(home, start_recipe):
    home.team("shop-crew", "builder", "tester")
    home.task("shop-crew", 1)
    home.task("shop-crew", 2, blockedBy=["1"])
    home.task("shop-crew", 3, owner="tester")
    assert "ready" in start_recipe("Hand out each task as it becomes ready").stderr.readline()

    def owners():
        return pluck("owner", get("tasks", "shop-crew"))

    until(lambda: get("inbox"))
    assert owners() == ["builder", None, "tester"]
    run("tasks", "update", "shop-crew", 1, "--status", "completed")
    until(lambda: len(get("inbox")) == 2)
    assert owners() == ["builder", "builder", "tester"]


def test_a_renamed_directory_keeps_its_sessions(home, scratch, start_recipe):
    (scratch / "shop").mkdir()
    home.session(1, user("carry me", cwd=str(scratch / "shop")), folder="here")
    home.session(2, user("lost"))
    printed = output_of(start_recipe("Rename a directory, and keep its history"))
    assert printed.splitlines()[-1] == "/w/shop"
    assert pluck("title", get("sessions", "-p", "store")) == ["carry me"]


def test_the_nightly_archive_runs_in_crons_bare_environment(home, scratch, start_recipe):
    fake_program(home, "crontab", '[ "$1" = -l ] && exit 1; cat > "$HOME/table"')
    home.session(1, user("keep me"))
    output_of(start_recipe("A nightly archive"))
    job = (scratch / "table").read_text().split(maxsplit=5)[5]
    subprocess.run(
        ["/bin/sh", "-c", job], env={"HOME": str(scratch), "PYTHONPATH": str(REPO)}, check=True
    )
    assert pluck("title", get("sessions", root=scratch / "claude-archive")) == ["keep me"]


def test_duckdb_counts_each_machines_tool_calls(home, scratch, start_recipe):
    need_module("duckdb")
    shutil.copytree(FIXTURES / "2.1.358/projects", home.path / "projects")
    other = {"kind": "tool_result", "tool": "Bash", "is_error": True, "machine": "other"}
    home.write("../events/other.ndjson", json.dumps(other))
    rows = output_of(start_recipe("Many machines, queried with DuckDB")).splitlines()
    assert "other,Bash,1,1" in rows
    assert len([row for row in rows if ",Bash," in row]) == 2


def called_by_the_client(home, title, given):
    """Run the command that a recipe's settings name, with a captured input."""
    settings = _PAGE.partition(f"## {title}\n")[2].partition("```json\n")[2].partition("```")[0]
    command = re.search(r'"command": "(.*?)"', json.dumps(json.loads(settings)))[1]
    text = (FIXTURES / f"inputs/{given}.json").read_text(encoding="utf-8")
    text = text.replace("/home/dev/.claude", str(home.path))
    done = subprocess.run(command, shell=True, input=text, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_statusline_is_empty_at_first_and_then_sums_the_session_up(home, start_recipe):
    output_of(start_recipe("A statusline"))
    assert called_by_the_client(home, "A statusline", "statusline-at-start") == ""
    write = call("Write", {"file_path": "a", "content": "1\n2\n"}, usage={"input_tokens": 41_600})
    home.write(CAPTURED_SESSION, lines(user("fix the cart"), write, result("ok")))
    shown = called_by_the_client(home, "A statusline", "statusline")
    assert shown == "fix the cart · 42k context · +2 −0 · 0 failed\n"


def test_the_stop_hook_notes_the_last_reply_and_never_blocks(home, scratch, start_recipe):
    output_of(start_recipe("A Stop hook that keeps a journal"))
    called_by_the_client(home, "A Stop hook that keeps a journal", "hook-Stop")
    assert not (scratch / "claude-journal.md").exists()
    home.write(CAPTURED_SESSION, lines(user("go"), assistant("Main reply one.")))
    called_by_the_client(home, "A Stop hook that keeps a journal", "hook-Stop")
    assert (scratch / "claude-journal.md").read_text().endswith("\n\nMain reply one.\n\n")


def test_each_command_of_the_skill_finds_what_was_said(home, scratch, start_recipe, monkeypatch):
    output_of(start_recipe("A skill with which Claude searches its history"))
    home.session(1, user("why?", cwd=str(scratch.resolve())), assistant("a rounding error"))
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", sid(1))
    skill = (home.path / "skills/history/SKILL.md").read_text(encoding="utf-8")
    commands = re.findall("`claudefs (.*?)`", skill)
    assert len(commands) == 4
    for command in commands:
        words = command.replace("WORDS", "rounding").replace("ID", sid(1)).split()
        assert "a rounding error" in run(*words).out
