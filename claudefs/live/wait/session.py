"""Waiting for a session to reach a status."""

import os
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import replace

from claudefs.base import times
from claudefs.base.disk.files import subfolders
from claudefs.base.errors import ClaudefsError, Damage, ImpossibleError, UsageError, ignore
from claudefs.base.root import Root, RootOrPath, as_root, quietly
from claudefs.live.wakeups import Wakeups
from claudefs.model.arguments import (
    Duration,
    Names,
    SessionName,
    Time,
    as_choices,
    name_of,
    optional_timestamp,
)
from claudefs.model.live import AWAITABLE_STATUSES, Process
from claudefs.sessions.files import is_uuid
from claudefs.sessions.locating import session_file
from claudefs.sessions.processes import EXITED, describe_process, inferred_registration
from claudefs.sessions.resolve import find_session, session_id_of
from claudefs.sessions.running import Registration, liveness, registrations
from claudefs.sessions.scope import ProjectName

_DEFAULT_STATUSES = ["idle", "waiting", EXITED]
_LIVELIEST_FIRST = ("alive", "unknown", "dead")


def wait_for_session(
    root: RootOrPath,
    session: SessionName | None = None,
    *,
    statuses: Names = (),
    since: Time | None = None,
    timeout: Duration | None = None,
    poll: bool = False,
    project: ProjectName = None,
) -> Process:
    """Return a session's process once it has one of the `statuses`, by default any but `busy`.

    A status that already holds counts, unless it was reached before `since`. Raises
    TimedOutError, or ImpossibleError if the session exits and that was not awaited.
    """
    root, since = as_root(root), optional_timestamp(since)
    statuses = as_choices("status", statuses, AWAITABLE_STATUSES) or _DEFAULT_STATUSES
    name = None if session is None else name_of(session)
    with closing(Wakeups(root, poll=poll, timeout=timeout)) as wakeups:
        session_id = _wait_for_start(root, name, project, wakeups)
        if name and not session_id.startswith(name):
            _refuse_subagent(root, name, project)
        return _wait_for_status(root, session_id, statuses, since, wakeups)


def _wait_for_start(root: Root, name: str | None, project: ProjectName, wakeups: Wakeups) -> str:
    """Return the session's id. A whole id, or any name under a missing root, is waited for."""
    may_start_later = bool(name) and (is_uuid(name or "") or not os.path.isdir(root.path))
    has_given_notice = False
    while True:
        try:
            return session_id_of(root, name, project)
        except UsageError:
            if not may_start_later:
                raise
        if not has_given_notice:
            root.on_notice(f"waiting for session {name} to start")
            has_given_notice = True
        _rest(root, wakeups)


def _refuse_subagent(root: Root, name: str, project: ProjectName) -> None:
    """Raise a UsageError if the name is that of an agent inside a session's process."""
    file = None
    with suppress(ClaudefsError):  # a session that has just started has no transcript
        file = find_session(quietly(root), name, project)
    if file and file.subagent:
        raise UsageError(
            f"{name} runs inside session {file.session_id[:8]}, and has no status of its own; "
            "for a teammate, try `claudefs wait message --from NAME --type idle_notification`"
        )


def _wait_for_status(
    root: Root, session_id: str, statuses: list[str], since: str | None, wakeups: Wakeups
) -> Process:
    last: Registration | None = None
    has_changed = False
    while True:
        found = _read_registration(root, session_id, last, wakeups)
        if found is None and not (last and last.pid) and (file := session_file(root, session_id)):
            found = inferred_registration(root, file)
        if found is None or found.liveness == "dead":
            if EXITED not in statuses:
                raise ImpossibleError(f"session {session_id[:8]} is not running")
            if since and last is None and not _was_active_after(root, session_id, since):
                raise ImpossibleError(f"session {session_id[:8]} has not run since {since}")
            last = found or last or Registration("", 0, "dead", session_id)
            return _describe(root, last._replace(liveness="dead"))
        if last and (found.status, found.status_since) != (last.status, last.status_since):
            has_changed = since is None or times.now() > since
        # Of a process that we cannot see, only a change shows that its record is not stale.
        is_recent = found.liveness == "alive" and (found.status_since or "") >= (since or "")
        if found.status in statuses and (has_changed or is_recent):
            return _describe(root, found._replace(liveness="alive"))
        if last is None:
            root.on_notice(f"waiting for session {session_id[:8]} to be {' or '.join(statuses)}")
        last = found
        _rest(root, wakeups, [] if found.pid else _folders_to_infer_from(root, found))


def _folders_to_infer_from(root: Root, inferred: Registration) -> list[str]:
    teams = subfolders(root.layout.teams, ignore)
    return [os.path.dirname(inferred.path), *(team.path for team in teams)]


def _rest(root: Root, wakeups: Wakeups, folders: Iterable[str] = ()) -> None:
    wakeups.watch([root.layout.registrations, *folders])
    wakeups.wait()


def _read_registration(
    root: Root, session_id: str, last: Registration | None, wakeups: Wakeups
) -> Registration | None:
    """Find the session's registration, waiting while a file that may be it is half written."""
    while True:
        damaged: list[Damage] = []
        matches = [
            each
            for each in registrations(root, damaged.append)
            # After /clear the same process goes on under another session id.
            if each.session_id == session_id or (last and each.path == last.path)
        ]
        if matches:
            return min(matches, key=lambda each: _LIVELIEST_FIRST.index(each.liveness))
        for damage in damaged:
            if damage.path == root.layout.registrations:  # it hides whether the session runs
                raise ClaudefsError(str(damage))
        if not any(_may_be_the_sessions(damage.path, last) for damage in damaged):
            return None
        _rest(root, wakeups)


def _may_be_the_sessions(path: str, last: Registration | None) -> bool:
    """Whether an unreadable registration may be the session's, by the pid in its file's name."""
    pid = os.path.basename(path).removesuffix(".json")
    is_alive = pid.isdecimal() and liveness(int(pid), None, None, None) == "alive"
    return is_alive and (last is None or last.path == path)


def _was_active_after(root: Root, session_id: str, since: str) -> bool:
    file = session_file(root, session_id)
    return file is not None and times.from_epoch(file.stamp.mtime_ns / 1e9) >= since


def _describe(root: Root, found: Registration) -> Process:
    return replace(describe_process(root, found), pid=found.pid or None)
