"""Every check by name, and the run of some of them against one client."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

from tools.client.checks import live, mail, tasks, waits
from tools.client.checks.bench import Bench
from tools.client.checks.command import Failure
from tools.client.sandbox import Sandbox
from tools.client.team import LEAD, TEAMMATE
from tools.client.versions import version_key


@dataclass(frozen=True)
class Check:
    run: Callable[[Bench], str | None]
    since: str = "0.0.0"  # the oldest client known to have what it needs


_SOCKET = "2.1.224"  # sessions listen on a socket
_REGISTRY = "2.1.150"  # sessions record their status in sessions/

CHECKS = {
    "send-teammate": Check(partial(mail.send, agent=TEAMMATE)),
    "send-lead": Check(partial(mail.send, agent=LEAD)),
    "send-teammate-locked": Check(partial(mail.send_while_locked, agent=TEAMMATE)),
    "send-lead-locked": Check(partial(mail.send_while_locked, agent=LEAD)),
    "send-teammate-wait": Check(partial(mail.send_and_wait, agent=TEAMMATE)),
    "send-lead-wait": Check(partial(mail.send_and_wait, agent=LEAD)),
    "send-session": Check(mail.send_to_session, since=_SOCKET),
    "send-session-wait": Check(mail.send_to_session_and_wait, since=_SOCKET),
    "inbox-history": Check(mail.history),
    "tasks-add": Check(tasks.add),
    "tasks-update": Check(tasks.update),
    "tasks-owner": Check(tasks.assign),
    "tail-follow": Check(live.follow),
    "watch-teammate-mail": Check(partial(live.watch_message, agent=TEAMMATE)),
    "watch-lead-mail": Check(partial(live.watch_message, agent=LEAD)),
    "watch-task": Check(live.watch_task),
    "wait-message": Check(waits.message),
    "wait-tasks": Check(waits.tasks),
    "wait-tasks-wiped": Check(waits.wiped_tasks),
    "ps": Check(live.ps, since=_REGISTRY),
    "wait-session": Check(waits.session, since=_REGISTRY),
}


def run_checks(names: Collection[str], sandbox: Sandbox) -> int:
    """Print a line for each check; return 1 if any failed."""
    bench, status = Bench(sandbox), 0
    for name, check in CHECKS.items():
        if name in names:
            verdict, note = _verdict(check, bench)
            print(f"{verdict}  {sandbox.version:8} {name:21} {note}".rstrip(), flush=True)
            status |= verdict == "FAIL"
    return status


def _verdict(check: Check, bench: Bench) -> tuple[str, str]:
    if version_key(bench.sandbox.version) < version_key(check.since):
        return "SKIP", f"needs {check.since}"
    try:
        notes = check.run(bench), *bench.remarks
        return "PASS", "; ".join(filter(None, notes))
    except Failure as failure:
        return "FAIL", " ".join(str(failure).split())
    finally:
        bench.clear()
