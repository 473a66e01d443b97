"""Waiting for a session to reach a status."""

import os
import time
from contextlib import closing, suppress
from dataclasses import replace

from claudefs.base import times
from claudefs.base.errors import ClaudefsError, Damage, ImpossibleError, TimedOutError, UsageError
from claudefs.base.root import Root, RootOrPath, as_root, quietly
from claudefs.live.succession import RunningHere
from claudefs.live.wait.agents import (
    FLUSH_SECONDS,
    doing,
    refuse_to_wait_for_a_person,
    runs_stop_hook,
    time_left,
)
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
from claudefs.sessions.activity import Activities, Activity
from claudefs.sessions.files import is_uuid
from claudefs.sessions.locating import session_file
from claudefs.sessions.processes import EXITED, STATUSES, describe_process
from claudefs.sessions.resolve import find_session, session_id_of
from claudefs.sessions.running import Registration, liveness, not_dead, registrations
from claudefs.sessions.scope import ProjectName
from claudefs.sessions.teams import Teams

_DEFAULT_STATUSES = ["idle", "waiting", EXITED]
_LIVELIEST_FIRST = ("alive", "unknown", "dead")


def wait_for_session(
    root: RootOrPath,
    session: SessionName | None = None,
    *,
    statuses: Names = (),
    since: Time | None = None,
    timeout: Duration | None = None,
    unattended: bool = False,
    poll: bool = False,
    project: ProjectName = None,
) -> Process:
    """Return a session's process once it has one of the `statuses`, by default any but `busy`.

    A status that already holds counts, unless it was reached before `since`. Raises
    TimedOutError, or ImpossibleError if the session exits and that was not awaited, or if
    `unattended` and it needs a person.
    """
    root, since = as_root(root), optional_timestamp(since)
    statuses = as_choices("status", statuses, AWAITABLE_STATUSES) or _DEFAULT_STATUSES
    name = None if session is None else name_of(session)
    with closing(Wakeups(root, poll=poll, timeout=timeout)) as wakeups:
        session_id = _wait_for_start(root, name, project, wakeups)
        if name and not session_id.startswith(name):
            _refuse_subagent(root, name, project)
        return _wait_for_status(root, session_id, statuses, since, unattended, wakeups)


def _wait_for_start(root: Root, name: str | None, project: ProjectName, wakeups: Wakeups) -> str:
    """Return the session's id. A whole id, or any name under a missing root, is waited for."""
    may_start_later = bool(name) and (is_uuid(name or "") or not os.path.isdir(root.path))
    has_given_notice = False
    while True:
        try:
            running = _running_here(root, project) if name is None else None
            return running or session_id_of(root, name, project)
        except UsageError:
            if not may_start_later:
                raise
        if not has_given_notice:
            root.on_notice(f"waiting for session {name} to start")
            has_given_notice = True
        wakeups.wait_in([root.layout.registrations])


def _running_here(root: Root, project: ProjectName) -> str | None:
    """The session that runs in the project, or of several the one whose status changed last."""
    nearest = RunningHere(root, project).nearest(not_dead(root))
    found = max(nearest, key=lambda each: each.status_since or "", default=None)
    if found and found.session_id:
        root.on_notice(f"session {found.session_id[:8]}, which is running in {found.cwd}")
    return found.session_id if found else None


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
    root: Root,
    session_id: str,
    statuses: list[str],
    since: str | None,
    unattended: bool,
    wakeups: Wakeups,
) -> Process:
    name = f"session {session_id[:8]}"
    last: Registration | None = None
    before: tuple[str | None, str | None] | None = None
    has_changed = has_rested = False
    while True:
        found = _read_registration(root, session_id, last, wakeups)
        activity, folders = _activity_of(root, session_id, found, was_registered=last is not None)
        last = found or last
        process = last or Registration("", 0, "alive", session_id)
        status = STATUSES.get(activity.state) if activity.is_certain else None
        if status == EXITED:
            if EXITED not in statuses:
                raise ImpossibleError(f"{name} is not running")
            if since and before is None and not _was_active_after(root, session_id, since):
                raise ImpossibleError(f"{name} has not run since {since}")
            return _describe(root, process, activity)
        if unattended:
            refuse_to_wait_for_a_person(name, activity)
        if before and before != (status, activity.since):
            has_changed = since is None or times.now() > since
        # The record of a process that we cannot see may be stale, unless it is dated after `since`.
        is_known = process.liveness == "alive" or since is not None
        is_recent = is_known and (activity.since or "") >= (since or "")
        if status in statuses and (has_changed or is_recent):
            flushing = time_left(activity, FLUSH_SECONDS)
            if status == "busy" or has_rested or not flushing:
                return _describe(root, process, activity)
            time.sleep(flushing)  # so that whoever reads on finds the last reply
            has_rested = True
            continue
        if before is None:
            root.on_notice(f"waiting for {name} to be {' or '.join(statuses)}")
        before, has_rested = (status, activity.since), False
        root.on_status(doing(name, activity))
        try:
            wakeups.wait_in([root.layout.registrations, *folders], [found.path] if found else [])
        except TimedOutError as error:
            raise TimedOutError(f"{error}; {doing(name, activity)}") from None


def _activity_of(
    root: Root, session_id: str, found: Registration | None, *, was_registered: bool
) -> tuple[Activity, list[str]]:
    """Find what a session is doing, and the folders, other than sessions/, that would tell more."""
    if found and found.liveness == "unknown":
        found = found._replace(liveness="alive")
    if found is None and was_registered:
        return Activity("gone"), []
    if found and (found.status != "busy" or found.liveness == "dead"):
        return Activities(root).of_process(found), []
    file = session_file(root, (found and found.session_id) or session_id)
    teams = Teams(root)
    activities = Activities(root, teams)
    if file is None:
        return activities.of_process(found) if found else Activity("gone"), []
    activity = activities.of_process(found) if found else activities.of(file)
    if activity.state == "idle" and not (found and found.parked_job) and runs_stop_hook([file]):
        activity = Activity("working", activity.since)
    own = list(filter(None, map(teams.called, teams.of(file))))
    if found and not any(member.in_pane for team in own for member in team.members.values()):
        return activity, []
    return activity, [os.path.dirname(file.path), *(root.layout.team_folder(t.folder) for t in own)]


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
        wakeups.wait_in([root.layout.registrations])


def _may_be_the_sessions(path: str, last: Registration | None) -> bool:
    """Whether an unreadable registration may be the session's, by the pid in its file's name."""
    pid = os.path.basename(path).removesuffix(".json")
    is_alive = pid.isdecimal() and liveness(int(pid), None, None, None) == "alive"
    return is_alive and (last is None or last.path == path)


def _was_active_after(root: Root, session_id: str, since: str) -> bool:
    file = session_file(root, session_id)
    return file is not None and times.from_epoch(file.stamp.mtime) >= since


def _describe(root: Root, found: Registration, activity: Activity) -> Process:
    process = replace(describe_process(root, found, activity=activity), pid=found.pid or None)
    if not found.pid and activity.state != "gone":
        file = session_file(root, found.session_id or "")
        process.cwd = file.project if file else None
    return process
