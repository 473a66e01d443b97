"""The table of checks, and the code that runs them against one client."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

from tools.client.checks import live, mail, move, recipes, remove, replies, states, tasks, waits
from tools.client.checks.command import Failure
from tools.client.checks.harness import EITHER_TEAMMATE, IN_PROCESS, Harness, Setup
from tools.client.sandbox import Sandbox
from tools.client.team import LEAD, TEAMMATE
from tools.client.versions import version_key


@dataclass(frozen=True)
class Check:
    """A check's function, and the client versions and set-ups that it applies to."""

    run: Callable[[Harness], str | None]
    since: str = "0.0.0"  # the oldest client known to have what it needs
    setups: tuple[Setup, ...] = (IN_PROCESS,)


_SOCKET_VERSION = "2.1.224"  # sessions listen on a socket
_REGISTRY_VERSION = "2.1.150"  # sessions record their status in sessions/

CHECKS = {
    "send-teammate": Check(partial(mail.send, agent=TEAMMATE), setups=EITHER_TEAMMATE),
    "send-lead": Check(partial(mail.send, agent=LEAD)),
    "send-teammate-locked": Check(partial(mail.send_while_locked, agent=TEAMMATE)),
    "send-lead-locked": Check(partial(mail.send_while_locked, agent=LEAD)),
    "send-teammate-wait": Check(partial(mail.send_and_wait, agent=TEAMMATE)),
    "send-lead-wait": Check(partial(mail.send_and_wait, agent=LEAD)),
    "send-log": Check(mail.send_log),
    "send-shutdown": Check(mail.send_shutdown),
    "send-session": Check(mail.send_to_session, since=_SOCKET_VERSION),
    "send-session-wait": Check(mail.send_to_session_and_wait, since=_SOCKET_VERSION),
    "reply-teammate": Check(partial(replies.ask, agent=TEAMMATE), setups=replies.SETUPS),
    "reply-lead": Check(partial(replies.ask, agent=LEAD), setups=replies.SETUPS),
    "reply-session": Check(
        partial(replies.ask, agent=replies.SESSION), _SOCKET_VERSION, replies.SETUPS
    ),
    "reply-mid-turn": Check(replies.ask_in_mid_turn, _SOCKET_VERSION, replies.SETUPS),
    "reply-twice": Check(replies.ask_twice, setups=replies.SETUPS),
    "reply-team": Check(replies.ask_team, setups=replies.SETUPS),
    "reply-unattended": Check(replies.unattended, setups=replies.SETUPS),
    "reply-interrupt": Check(replies.interrupt, setups=replies.SETUPS),
    "reply-error": Check(replies.api_error, setups=replies.SETUPS),
    "reply-clear": Check(replies.after_compaction_and_clear, setups=replies.SETUPS),
    "reply-stop-hook": Check(replies.stop_hook, setups=replies.HOOKED),
    "send-session-burst": Check(replies.burst, _SOCKET_VERSION, replies.HOOKED[:1]),
    "wait-team-gone": Check(waits.team_gone, setups=replies.HOOKED),
    "inbox-history": Check(mail.history),
    "tasks-add": Check(tasks.add),
    "tasks-update": Check(tasks.update),
    "tasks-owner": Check(tasks.assign, setups=EITHER_TEAMMATE),
    "tasks-unblock": Check(tasks.unblock, setups=EITHER_TEAMMATE),
    "tasks-named-list": Check(tasks.named_list, setups=tasks.NAMED_LISTS),
    "tasks-resumed": Check(tasks.resumed, setups=tasks.TO_RESUME),
    "tail-follow": Check(live.follow),
    "watch-teammate-mail": Check(partial(live.watch_message, agent=TEAMMATE)),
    "watch-lead-mail": Check(partial(live.watch_message, agent=LEAD)),
    "watch-task": Check(live.watch_task),
    "watch-team": Check(live.readable_team, since="2.1.358", setups=EITHER_TEAMMATE),
    "wait-message": Check(waits.message, setups=EITHER_TEAMMATE),
    "wait-tasks": Check(waits.tasks),
    "wait-tasks-wiped": Check(waits.wiped_tasks),
    "ps": Check(live.ps, since=_REGISTRY_VERSION),
    "state-work": Check(states.work, setups=states.SETUPS),
    "state-permission": Check(states.permission, setups=states.SETUPS),
    "state-mail-in-transit": Check(states.mail_in_transit, setups=states.SETUPS),
    "state-api-error": Check(states.api_error, setups=states.SETUPS),
    "state-shutdown": Check(states.shutdown, setups=states.SETUPS),
    "state-plan": Check(states.plan, setups=states.SETUPS),
    "wait-session": Check(waits.session, _REGISTRY_VERSION, EITHER_TEAMMATE),
    "projects-move": Check(move.move),
    "projects-move-named": Check(move.move_with_named_folder, since="2.1.358"),
    "sessions-rename": Check(remove.rename),
    "sessions-rm": Check(remove.remove),
    "tail-clear": Check(live.follow_through_clear),  # late, since it ends the lead's session
    "recipes": Check(recipes.inside_the_client, since="2.1.358"),  # last: it adds hooks
}
SETUPS = {setup.name: setup for check in CHECKS.values() for setup in check.setups}


def run_checks(names: Collection[str], setup: Setup, sandbox: Sandbox) -> int:
    """Run the named checks and print a line for each. Return 1 if any failed, else 0."""
    harness = Harness(sandbox, setup)
    status = 0
    for name, check in CHECKS.items():
        if name in names:
            result, note = _run_check(check, harness)
            line = f"{result}  {sandbox.version:8} {setup.name:10} {name:21} {note}"
            print(line.rstrip(), flush=True)
            if result == "FAIL":
                status = 1
    return status


def _run_check(check: Check, harness: Harness) -> tuple[str, str]:
    """Return PASS, FAIL or SKIP, and a note on one line to print beside it."""
    if version_key(harness.sandbox.version) < version_key(check.since):
        return "SKIP", f"needs {check.since}"
    try:
        own_note = check.run(harness)
        return "PASS", "; ".join(note for note in (own_note, *harness.notes) if note)
    except Failure as failure:
        return "FAIL", " ".join(str(failure).split())
    finally:
        harness.clear()
