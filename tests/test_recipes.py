"""Each recipe in docs/recipes.md, run as it is written."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest
from build import call, now, register, result, sid, user
from drive import FIXTURES, PATIENCE, REPO, get, need, need_module, pluck, run, until

_PAGE = (REPO / "docs/recipes.md").read_text(encoding="utf-8")
RECIPES = dict(re.findall(r"^## ([^\n]+)\n.*?```sh\n(.*?)```", _PAGE, re.DOTALL | re.MULTILINE))


@pytest.fixture
def cook(home, scratch, monkeypatch):
    """Programs with effects beyond the test are replaced by ones that note how they were called."""
    for name in ("claude", "notify-send"):
        home.write(f"../bin/{name}", '#!/bin/sh\necho "$PWD $*" >> "$HOME/called"\n').chmod(0o755)
    monkeypatch.setenv("PATH", str(scratch / "bin"), prepend=os.pathsep)
    started = []

    def cook(title):
        need("jq")
        words = [need("bash"), "-euo", "pipefail", "-c", RECIPES[title]]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen(words, text=True, start_new_session=True, **pipes))
        return started[-1]

    yield cook
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.communicate()


def served(process):
    out, err = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, err
    return out


def test_each_recipe_has_a_test():
    with open(__file__, encoding="utf-8") as source:
        assert set(re.findall(r'cook\("(.*?)"\)', source.read())) - {"(.*?)"} == RECIPES.keys()


def test_resume(home, scratch, cook, monkeypatch):
    need("fzf")
    (scratch / "it's here").mkdir()
    home.session(1, user("fix the cart", cwd=str(scratch / "it's here")))
    home.session(2, user("something else"))
    monkeypatch.setenv("FZF_DEFAULT_OPTS", "--filter='fix the cart'")
    served(cook("Pick a session and resume it"))
    assert (scratch / "called").read_text() == f"{scratch}/it's here --resume {sid(1)}\n"


def test_who_changed_a_file(home, scratch, cook):
    path = str(scratch / "src/cart.py")
    home.session(1, call("Edit", {"file_path": path}))
    home.session(
        2, call("Read", {"file_path": path}), call("Write", {"file_path": "b", "content": path})
    )
    assert served(cook("Which session changed this file?")).split()[1::3] == [sid(1)]


def test_failed_commands(home, cook):
    def failing(command, **fields):
        return call("Bash", {"command": command}, command), result("no", command, True, **fields)

    home.session(
        1,
        *failing("old"),
        *failing("make", timestamp=now()),
        call("Bash", {}),
        result("", timestamp=now()),
    )
    assert served(cook("Every failed command today")) == "/w/shop\tmake\n"


def test_notify(home, scratch, client, cook):
    register(home, client.pid, name="cart review", status="busy")
    assert "ready" in cook("Notify me when a session waits").stderr.readline()
    register(home, client.pid, name="cart review", status="waiting", waitingFor="permission prompt")
    until(lambda: (scratch / "called").exists() and (scratch / "called").read_text())
    assert (scratch / "called").read_text().endswith("cart review: permission prompt\n")


def test_ci_step(home, cook):
    home.team("shop-crew", "builder")
    step = cook("A CI step that hands out work and waits for it")
    until(lambda: len(get("inbox")) == 2)
    home.inbox("shop-crew", "builder")
    run("tasks", "update", "shop-crew", 1, "--status", "completed")
    assert "\tcompleted\t" in served(step)


def test_nightly_archive(home, scratch, cook):
    home.write("../bin/crontab", '#!/bin/sh\n[ "$1" = -l ] && exit 1\ncat > "$HOME/table"\n').chmod(
        0o755
    )
    home.session(1, user("keep me"))
    served(cook("A nightly archive"))
    job = (scratch / "table").read_text().split(maxsplit=5)[5]
    subprocess.run(
        ["/bin/sh", "-c", job], env={"HOME": str(scratch), "PYTHONPATH": str(REPO)}, check=True
    )
    assert pluck("title", get("sessions", root=scratch / "claude-archive")) == ["keep me"]


def test_duckdb(home, scratch, cook):
    need_module("duckdb")
    shutil.copytree(FIXTURES / "2.1.358/projects", home.path / "projects")
    other = {"kind": "tool_result", "tool": "Bash", "is_error": True, "machine": "other"}
    home.write("../events/other.ndjson", json.dumps(other))
    rows = served(cook("Many machines, queried with DuckDB")).splitlines()
    assert "other,Bash,1,1" in rows
    assert len([row for row in rows if ",Bash," in row]) == 2
