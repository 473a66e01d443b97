"""The checks of `sessions rename` and `sessions rm`."""

import json
import shutil

from tools.client.checks.command import TIMEOUT_SECONDS, Command, expect
from tools.client.checks.harness import Harness, unique
from tools.client.checks.move import backdate, own_sandbox, start_client
from tools.client.mock_api import MockApi, call, say
from tools.client.sandbox import Sandbox
from tools.client.terminal import Client
from tools.client.waiting import eventually


def rename(harness: Harness) -> None:
    """A session that is renamed, also while it runs, is offered and resumed under its name."""
    sandbox, api = own_sandbox(harness.sandbox, "rename"), MockApi()
    opening, early, title = unique("opening"), unique("early"), unique("title")
    client = start_client(sandbox, api, opening)
    Command(sandbox, "sessions", "rename", "latest", early).finish()
    client.ask(unique("more"), lambda _: [[say("Noted.")]])
    client.exit()
    expect(early in Command(sandbox, "sessions", "--strict").finish(), "the title was lost")

    Command(sandbox, "sessions", "rename", early, title).finish()
    _resume(_picker(sandbox, api, title), api, opening)
    expect(title in Command(sandbox, "sessions").finish(), "the client took the title back")


def remove(harness: Harness) -> None:
    """A removed session leaves the picker, its fork resumes, and it can be put back."""
    sandbox, api = own_sandbox(harness.sandbox, "remove"), MockApi()
    opening, parent_title, fork_title = unique("opening"), unique("parent"), unique("fork")
    api.scripts[opening] = lambda _: [[call("Bash", command="seq 40000")], [say("Noted.")]]
    client = Client(sandbox, api, opening, allowed_tools=["Bash"])
    client.await_answer(opening)
    (parent,) = _ids(sandbox)
    Command(sandbox, "sessions", "rm", parent).finish(status=3)
    client.exit()
    start_client(sandbox, api, unique("forked"), "--resume", parent, "--fork-session").exit()
    (fork,) = _ids(sandbox) - {parent}
    Command(sandbox, "sessions", "rename", parent, parent_title).finish()
    Command(sandbox, "sessions", "rename", fork, fork_title).finish()
    backdate(sandbox)

    records = json.loads(Command(sandbox, "sessions", "rm", parent, "--json").finish())
    kept = [sandbox.config / each["path"] for each in records if each["action"] == "kept"]
    expect(any(path.parent.name == "tool-results" for path in kept), f"it kept only {kept}")
    expect(all(path.exists() for path in kept), "what was said to be kept is gone")
    client = _picker(sandbox, api, fork_title)
    expect(parent_title not in client.shown, "the picker still offers the removed session")
    _resume(client, api, opening)

    (bundle,) = sandbox.home.glob(f".local/share/Trash/files/claude-session-{parent}@*")
    shutil.copytree(bundle, sandbox.config, dirs_exist_ok=True)
    start_client(sandbox, api, unique("restored"), "--resume", parent).exit()
    expect(opening in api.requests[-1].input_text, "the session that was put back did not resume")


def _ids(sandbox: Sandbox) -> set[str]:
    return set(Command(sandbox, "sessions", "--fields", "id").finish().split())


def _picker(sandbox: Sandbox, api: MockApi, title: str) -> Client:
    """Start a client in its picker, and expect that to offer this title."""
    client = Client(sandbox, api, None, options=["--resume"])
    is_offered = eventually(lambda: title in client.shown, TIMEOUT_SECONDS * 2)
    expect(is_offered, f"the picker shows {client.shown[-300:]}")
    client.await_quiet_screen()
    return client


def _resume(client: Client, api: MockApi, opening: str) -> None:
    client.enter()
    client.await_that("resumed conversation", lambda: "Noted." in client.shown)
    client.ask(unique("picked"), lambda _: [[say("Picked.")]])
    expect(opening in api.requests[-1].input_text, "the picker resumed something else")
    client.exit()
