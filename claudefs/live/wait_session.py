"""Waiting for a session to reach a status."""

import os
from collections.abc import Collection
from contextlib import closing
from dataclasses import replace

from claudefs import times
from claudefs.errors import Damage, ImpossibleError, UsageError
from claudefs.live.wakeups import Wakeups
from claudefs.model.live import Process
from claudefs.processes import EXITED, describe_process
from claudefs.root import Root
from claudefs.sessions.files import is_uuid
from claudefs.sessions.resolve import session_file, session_id_of
from claudefs.sessions.running import Registration, liveness, registrations
from claudefs.sessions.scope import ProjectName


def wait_for_session(
    root: Root,
    session: str | None,
    project: ProjectName,
    statuses: Collection[str],
    since: str | None,
    wakeups: Wakeups,
) -> Process:
    """Raises ImpossibleError if the session exits and that was not awaited."""
    with closing(wakeups):
        session_id = _await_start(root, session, project, wakeups)
        last: Registration | None = None
        has_changed = False
        while True:
            wakeups.watch([root.layout.registrations])
            broken: list[Damage] = []
            found = _ours(registrations(root, broken.append), session_id, last)
            if found is None and any(_may_be_ours(damage.path, last) for damage in broken):
                wakeups.wait()  # half-written is not gone
                continue
            if found is None or found.liveness == "dead":
                if EXITED not in statuses:
                    raise ImpossibleError(f"session {session_id[:8]} is not running")
                if since and last is None and not _was_active_after(root, session_id, since):
                    raise ImpossibleError(f"session {session_id[:8]} has not run since {since}")
                return _exited(root, session_id, found or last)
            if last and (found.status, found.status_since) != (last.status, last.status_since):
                has_changed = since is None or times.now() > since
            # Of a process that we cannot see, only a change shows that its record is not stale.
            is_recent = found.liveness == "alive" and (found.status_since or "") >= (since or "")
            if found.status in statuses and (has_changed or is_recent):
                return describe_process(root, found._replace(liveness="alive"))
            if last is None:
                root.on_notice(
                    f"waiting for session {session_id[:8]} to be {' or '.join(statuses)}"
                )
            last = found
            wakeups.wait()


def _await_start(root: Root, session: str | None, project: ProjectName, wakeups: Wakeups) -> str:
    """A whole id, or any name under a root that is not there, can mean a session to come."""
    may_come = not os.path.isdir(root.path) or is_uuid(session or "")
    has_told = False
    while True:
        try:
            return session_id_of(root, session, project)
        except UsageError:
            if not (may_come and session):
                raise
        if not has_told:
            root.on_notice(f"waiting for session {session} to start")
            has_told = True
        wakeups.watch([root.layout.registrations])
        wakeups.wait()


def _ours(
    found: list[Registration], session_id: str, last: Registration | None
) -> Registration | None:
    """After /clear the same process goes on under another session id."""
    ours = [r for r in found if r.session_id == session_id or (last and r.path == last.path)]
    return min(ours, key=lambda r: ("alive", "unknown", "dead").index(r.liveness), default=None)


def _may_be_ours(path: str, last: Registration | None) -> bool:
    name = os.path.basename(path).removesuffix(".json")
    is_alive = name.isdecimal() and liveness(int(name), None, None, None) == "alive"
    return is_alive and (last is None or last.path == path)


def _was_active_after(root: Root, session_id: str, since: str) -> bool:
    file = session_file(root, session_id)
    return file is not None and times.from_epoch(file.mtime_ns / 1e9) >= since


def _exited(root: Root, session_id: str, last: Registration | None) -> Process:
    if not os.path.isdir(root.layout.registrations):
        root.on_notice(
            "warning: no client registers itself here, so every session counts as exited"
        )
    if last:
        return describe_process(root, last._replace(liveness="dead"))
    return replace(describe_process(root, Registration("", 0, "dead", session_id)), pid=None)
