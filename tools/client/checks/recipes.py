"""Checks of the recipes that run inside the client, as docs/recipes.md has them."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import distribution
from pathlib import Path

from tools.client.checks.command import TIMEOUT_SECONDS, expect
from tools.client.checks.harness import Harness, unique
from tools.client.mock_api import MockApi, Response, call, say
from tools.client.sandbox import REPO, Sandbox
from tools.client.terminal import Client
from tools.client.waiting import eventually

_TITLES = (
    "A statusline",
    "A Stop hook that keeps a journal",
    "A skill with which Claude searches its history",
)


def inside_the_client(harness: Harness) -> None:
    """In a second client, the statusline, the Stop hook and the skill each do their job."""
    sandbox, api = harness.sandbox, MockApi()
    _install_recipes(sandbox)
    first, word, reply = unique("prompt"), unique("word"), unique("reply")
    write = call("Write", file_path=str(sandbox.project / "notes.txt"), content="one\ntwo\n")
    api.scripts[first] = lambda _: [[write], [say(f"The password is {word}.")]]
    path = f"{_install_claudefs(sandbox)}:/usr/sbin:/usr/bin:/sbin:/bin"
    client = Client(sandbox, api, first, permission_mode="acceptEdits", env={"PATH": path})
    client.await_answer(first)
    _expect_in_journal(sandbox, f"The password is {word}.")

    def shows_line() -> bool:
        client.redraw()
        return "12k context · +2 −0 · 0 failed" in client.shown

    is_shown = eventually(shows_line, TIMEOUT_SECONDS)
    expect(is_shown, f"the statusline never showed; the screen had: {client.shown[-300:]}")

    # The skill's own words are the trigger, so its commands run only if the client loaded it.
    skill = (sandbox.config / "skills/history/SKILL.md").read_text(encoding="utf-8")
    search, _, _, grep = re.findall("`(claudefs .*?)`", skill)
    calls = [call("Bash", command=each.replace("WORDS", word)) for each in (search, grep)]
    responses: list[Response] = [[calls[0]], [calls[1]], [say(reply)]]
    trigger = "Earlier conversations are on disk"
    api.scripts[trigger] = lambda _: responses
    client.enter("/history what was the password?")
    client.await_answer(trigger)
    for each in calls:
        found = api.requests[-1].result_of(each) or ""
        expect(f"password is {word}" in found, f"`{each['input']['command']}` gave {found!r}")
    _expect_in_journal(sandbox, reply)
    client.exit()


def _expect_in_journal(sandbox: Sandbox, reply: str) -> None:
    journal = sandbox.home / "claude-journal.md"

    def text() -> str:
        return journal.read_text(encoding="utf-8") if journal.exists() else ""

    is_last = eventually(lambda: text().rstrip().endswith(reply), TIMEOUT_SECONDS)
    expect(is_last, f"the journal does not end with {reply!r}, but is {text()!r}")


def _install_recipes(sandbox: Sandbox) -> None:
    """Run each recipe's shell code, and add its JSON to the settings."""
    page = (REPO / "docs/recipes.md").read_text(encoding="utf-8")
    sections = dict(re.findall(r"^## ([^\n]+)\n(.*?)(?=^## |\Z)", page, re.DOTALL | re.MULTILINE))
    settings = {}
    for title in _TITLES:
        for language, code in re.findall(r"```(sh|json)\n(.*?)```", sections[title], re.DOTALL):
            if language == "sh":
                subprocess.run(["sh", "-ec", code], check=True)  # HOME is the sandbox's
            else:
                settings.update(json.loads(code))
    (sandbox.config / "settings.json").write_text(json.dumps(settings))


def _install_claudefs(sandbox: Sandbox) -> Path:
    """Copy claudefs and its Python into the home, which is all of ours that the jail has."""
    target = sandbox.home / "claudefs-install"
    libraries = target / "libraries"
    skipped = shutil.ignore_patterns("site-packages", "test", "config-*", "*.a", "*.opt-?.pyc")
    python = Path(sys.executable).resolve()
    if not python.is_relative_to("/usr"):
        shutil.copytree(sys.base_prefix, target / "python", symlinks=True, ignore=skipped)
        python = target / "python" / python.relative_to(Path(sys.base_prefix).resolve())
    shutil.copytree(REPO / "claudefs", libraries / "claudefs")
    for name in _dependencies():
        installed = distribution(name)
        for file in installed.files or ():
            if ".." not in file.parts and Path(file.locate()).is_file():
                (libraries / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file.locate(), libraries / file)
    program = target / "bin/claudefs"
    program.parent.mkdir()
    variables = f"LD_LIBRARY_PATH={target}/python/lib PYTHONPATH={libraries}"
    program.write_text(f'#!/bin/sh\n{variables} exec {python} -P -m claudefs "$@"\n')
    program.chmod(0o755)
    return program.parent


def _dependencies() -> list[str]:
    """The installed packages that claudefs itself requires."""
    project = tomllib.loads((REPO / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    required = (line for line in project["dependencies"] if ";" not in line)
    return [re.split(r"[^\w-]", line)[0] for line in required]
