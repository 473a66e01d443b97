"""The check of `projects move`."""

import json
import re
from dataclasses import replace
from pathlib import Path

from claudefs import encode_path
from tools.client.checks.command import TIMEOUT_SECONDS, Command, expect
from tools.client.checks.harness import Harness, unique
from tools.client.mock_api import TITLE, MockApi, say
from tools.client.sandbox import Sandbox
from tools.client.terminal import Client
from tools.client.versions import version_key
from tools.client.waiting import eventually

_UP = "\x1b[A"
_TYPED = "RECALLME"  # shares no letter with other prompts, since only changed cells are drawn
_NAMED_FOLDER = {"CLAUDE_CODE_PROJECT_DIR_NAME": "work"}
_MEMORY_VERSION = "2.1.150"  # the oldest client known to load memory/
_REGISTRY_VERSION = "2.1.150"  # and to say where it runs


def move(harness: Harness) -> str:
    """After a move, the client finds the session, its memory and its prompts in the new place."""
    before = own_sandbox(harness.sandbox)
    after = replace(before, project_name="new.store")
    command = ("projects", "move", str(before.project), str(after.project))
    version, api = version_key(before.version), MockApi()
    opening, fact = unique("opening"), unique("fact")

    client = start_client(before, api, opening)
    client.ask(_TYPED, lambda _: [[say("Noted.")]])
    Command(before, *command).finish(status=3)
    client.exit()
    if version < version_key(_REGISTRY_VERSION):
        backdate(before)
    memory = before.config / "projects" / encode_path(str(before.project)) / "memory"
    memory.mkdir(exist_ok=True)
    (memory / "MEMORY.md").write_text(f"- {fact}\n")
    before.project.rename(after.project)
    Command(after, *command).finish()

    session_id = _expect_listing(after, before.project)
    _expect_fresh_session(after, api)
    checked = ["up arrow"]
    if version >= version_key(_MEMORY_VERSION):
        expect(fact in json.dumps(api.requests[-1].body), "the model was not given the memory")
        checked.append("memory")
    _forget_others(after, session_id)
    start_client(after, api, unique("continued"), "--continue").exit()
    expect(opening in api.requests[-1].input_text, "--continue did not find the session")
    _expect_picker(after, api, opening)
    expect(_expect_listing(after, before.project) == session_id, "another session was made")
    return ", ".join([*checked, "--continue", "the picker"])


def move_with_named_folder(harness: Harness) -> None:
    """A client that was told its folder's name still continues the session after a move."""
    before = own_sandbox(harness.sandbox, "move-named")
    after = replace(before, project_name="new.store")
    api, opening = MockApi(), unique("opening")
    start_client(before, api, opening, env=_NAMED_FOLDER).exit()
    before.project.rename(after.project)
    Command(after, "projects", "move", str(before.project), str(after.project)).finish()
    session_id = _expect_listing(after, before.project)
    expect((after.config / f"projects/work/{session_id}.jsonl").exists(), "it left the folder")
    start_client(after, api, unique("continued"), "--continue", env=_NAMED_FOLDER).exit()
    expect(opening in api.requests[-1].input_text, "--continue did not find the session")


def backdate(sandbox: Sandbox) -> None:
    """Make the sessions a year older, in place of waiting until they count as ended."""
    for path in sandbox.config.glob("projects/*/*.jsonl"):
        text = path.read_text(encoding="utf-8")
        older = re.sub(r'(?<="timestamp":")[0-9]{4}', lambda year: str(int(year[0]) - 1), text)
        path.write_text(older, encoding="utf-8")


def own_sandbox(shared: Sandbox, name: str = "move") -> Sandbox:
    """A home of its own, which the other checks' client does not run in."""
    sandbox = replace(shared, work=shared.work / name)
    for folder in (sandbox.work / "root", sandbox.project, sandbox.config):
        folder.mkdir(parents=True)
    return sandbox


def start_client(
    sandbox: Sandbox, api: MockApi, prompt: str, *options: str, env: dict[str, str] | None = None
) -> Client:
    api.scripts[prompt] = lambda _: [[say("Ready.")]]
    client = Client(sandbox, api, prompt, options=options, env=env)
    client.await_answer(prompt)
    return client


def _expect_listing(sandbox: Sandbox, old: Path) -> str:
    """Expect one session, in the new place alone and resumed there. Return its id."""
    left = Command(sandbox, "sessions", "-p", str(old)).finish()
    expect(not left, f"the old path still has {left}")
    ids = Command(sandbox, "sessions", "-p", str(sandbox.project), "--fields", "id").finish()
    expect(len(ids.split()) == 1, f"the new path has the sessions {ids.split()}")
    resume = Command(sandbox, "sessions", "show", ids.strip(), "--fields", "resume").finish()
    expect(resume.startswith(f"cd {sandbox.project} "), f"it is resumed with {resume}")
    return ids.strip()


def _expect_fresh_session(sandbox: Sandbox, api: MockApi) -> None:
    """Expect that a new session recalls a prompt from before the move with the up arrow."""
    client = start_client(sandbox, api, unique("fresh"))
    start = len(client.shown)

    def is_recalled() -> bool:
        return _TYPED in client.shown[start:].replace(" ", "")  # the cursor splits a word

    for _ in range(4):  # /exit, and perhaps this session's own prompt, come first
        if not is_recalled():
            client.press(_UP)
            client.await_quiet_screen()
    expect(is_recalled(), f"the up arrow recalled only {client.shown[start:][-300:]}")
    client.enter()
    client.await_that("recalled prompt", lambda: _TYPED in api.requests[-1].input_text)
    client.await_quiet_screen()
    client.exit()


def _forget_others(sandbox: Sandbox, session_id: str) -> None:
    for transcript in sandbox.config.glob("projects/*/*.jsonl"):
        if transcript.stem != session_id:
            transcript.unlink()


def _expect_picker(sandbox: Sandbox, api: MockApi, opening: str) -> None:
    """Expect that `--resume` offers the session, and resumes it when it is picked."""
    client = Client(sandbox, api, None, options=["--resume"])

    def is_offered() -> bool:
        return TITLE in client.shown or opening in client.shown or "continued-" in client.shown

    expect(eventually(is_offered, TIMEOUT_SECONDS * 2), f"the picker shows {client.shown[-300:]}")
    client.enter()
    client.await_that("resumed conversation", lambda: "Noted." in client.shown)
    client.ask(unique("picked"), lambda _: [[say("Picked.")]])
    expect(opening in api.requests[-1].input_text, "the picker resumed something else")
    client.exit()
