"""What the client's clean-up will soon delete. It goes by files' modification times alone."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from math import ceil, inf
from typing import NamedTuple

from claudefs.base import human
from claudefs.base.codec import Json
from claudefs.base.disk.files import files_in, read_object
from claudefs.base.errors import Damage, ignore
from claudefs.base.layout import ARCHIVE_MARKER, TOOL_RESULTS, generated_name, project_settings
from claudefs.base.root import Root, command_on, quietly
from claudefs.base.times import DAY, epoch_now
from claudefs.model.upkeep import Finding, note
from claudefs.sessions.assets import SessionAssets
from claudefs.sessions.files import Folder, SessionFiles, main_files
from claudefs.sessions.plans import owners_of, plan_owners
from claudefs.transcript.file import Transcript
from claudefs.transcript.records import version_numbers

_PERIOD, _DESKTOP_PERIOD = "cleanupPeriodDays", "desktopSessionCleanupPeriodDays"
_DEFAULT_DAYS, _WARNING_DAYS = 30, 7
_MOST_DAYS = 10**6  # a larger integer may not fit in a float
_DESKTOP_ENTRYPOINTS = ("claude-desktop", "local-agent")  # prefixes; the second is Cowork's
_KEEPS_DESKTOP_FROM = (2, 1, 248)


class Limit(NamedTuple):
    """The age in days at which files are deleted, the setting for it, and the file that sets it."""

    days: float
    setting: str = _PERIOD
    path: str | None = None

    def days_left(self, path: str) -> float:
        try:
            return self.days - (epoch_now() - os.stat(path).st_mtime) / DAY
        except OSError:
            return inf

    def is_near(self, path: str) -> bool:
        return self.days_left(path) <= _WARNING_DAYS


_NEVER = Limit(inf)


class Retention(NamedTuple):
    """The general age limit, and the one for Desktop's and Cowork's transcripts."""

    general: Limit
    desktop: Limit

    def of(self, session: Transcript) -> Limit:
        if not (self.general.is_near(session.path) or self.desktop.is_near(session.path)):
            return self.general  # no need to read the file
        entrypoints = (str(message.get("entrypoint")) for message in session.end_messages())
        is_desktop = any(name.startswith(_DESKTOP_ENTRYPOINTS) for name in entrypoints)
        return self.desktop if is_desktop else self.general


def check_expiry(root: Root, folders: list[Folder], sessions: list[SessionFiles]) -> list[Finding]:
    """Report the sessions, and the files of other sessions, that will soon be deleted."""
    if os.path.exists(os.path.join(root.path, ARCHIVE_MARKER)):  # no client cleans an archive
        return []
    retention = read_retention(root, main_files(folders))
    found: list[Finding] = []
    living = []
    for session in sessions:
        limit = retention.of(session.main)
        if not limit.is_near(session.main.path):
            living.append(session)
        elif session.main.size:
            found += _expiring(root, session.main.path, f"this {_kind_of(session.main)}", limit)
        # Subagents in the session's own folder are deleted with it, other files by their own age.
        for file in session.every_file[1:]:
            if not (file.agent_id and file.owner) and file.size:
                found += _expiring(root, file.path, f"this {_kind_of(file)}", retention.of(file))
    ids = [session.main.session_id for session in living]
    return [*found, *_expiring_parts(root, folders, ids, retention.general)]


def read_retention(root: Root, sessions: list[Transcript]) -> Retention:
    """Work out the limits from the settings.

    An organisation's period wins. Otherwise a client cleans all projects by the settings of the
    one that it runs in, so the shortest period of the user's and of any project's counts.
    """
    managed = root.layout.managed_settings
    if limit := _limit_in([managed], _PERIOD):
        return Retention(limit, limit)
    damage: list[Damage] = []
    read_object(root.layout.settings, damage.append)
    if damage:  # the client does not clean up by settings that it cannot read
        return Retention(_NEVER, _NEVER)
    places = [[root.layout.settings], *map(project_settings, _projects(sessions))]
    general = [_limit_in(paths, _PERIOD) for paths in places]
    general[0] = general[0] or Limit(_DEFAULT_DAYS)
    shortest = _shortest(general)
    if shortest.days == inf or not _keeps_desktop_sessions(sessions):
        return Retention(shortest, shortest)
    desktop = _limit_in([managed], _DESKTOP_PERIOD)
    return Retention(shortest, desktop or _shortest(_limit_in(p, _DESKTOP_PERIOD) for p in places))


def _limit_in(paths: list[str], setting: str) -> Limit | None:
    """The limit in the first of these files that sets one. Zero turns the clean-up off."""
    for path in paths:
        settings: Json = read_object(path, ignore) or {}
        days = settings.get(setting, -1)
        if type(days) in (int, float) and days >= 0:
            return Limit(min(days, _MOST_DAYS) or inf, setting, path)
    return None


def _shortest(limits: Iterable[Limit | None]) -> Limit:
    return min(filter(None, limits), key=lambda limit: limit.days, default=_NEVER)


def _projects(sessions: list[Transcript]) -> list[str]:
    """The directories of this machine in which a client is likely to run."""
    recorded = {session.project or "" for session in sessions}
    with suppress(OSError):
        recorded.add(os.getcwd())
    # Looking at a network share that a transcript names would send it the user's credentials.
    local = (path for path in recorded if not re.match(r"[\\/]{2}", path))
    return sorted(path for path in local if os.path.isabs(path) and os.path.isdir(path))


def _keeps_desktop_sessions(sessions: list[Transcript]) -> bool:
    """Whether the client that ran last has a separate limit for them. An unknown one may."""
    last = max(sessions, key=lambda session: session.stamp.mtime_ns, default=None)
    messages = last.end_messages() if last else []
    version = version_numbers(messages[-1].version) if messages else ()
    return not version or version >= _KEEPS_DESKTOP_FROM


def _expiring_parts(
    root: Root, folders: list[Folder], ids: list[str], limit: Limit
) -> Iterator[Finding]:
    """Report these sessions' tool output, backups, tasks and plans, which expire separately."""
    assets = SessionAssets(folders, ignore)
    for name in dict.fromkeys(ids):
        if os.path.basename(name) != name or "\0" in name:  # an id from a record can be any text
            continue
        whose = f"of session {name[:8]}"
        for path in assets.under(name, TOOL_RESULTS):
            yield from _expiring(root, path, f"this tool output {whose}", limit)
        backups = os.path.join(root.layout.backups, name)
        yield from _expiring(root, backups, f"the file backups {whose}", limit)
        for task_list in map(root.layout.task_list, (name, generated_name(name))):
            if files_in(task_list, ".json", ignore):
                yield from _expiring(root, task_list, f"the tasks {whose}", limit)
    plans = list(filter(limit.is_near, files_in(root.layout.plans, ".md", ignore)))
    owners = plan_owners(quietly(root)) if plans and ids else {}
    for path in plans:
        sessions = owners_of(os.path.basename(path).removesuffix(".md"), owners)
        if living := sessions.keys() & ids:
            yield from _expiring(root, path, f"this plan of session {min(living)[:8]}", limit)


def _kind_of(file: Transcript) -> str:
    if file.copy_of:
        return "copy"
    return "subagent's transcript" if file.agent_id else "session"


def _expiring(root: Root, path: str, what: str, limit: Limit) -> Iterator[Finding]:
    left = limit.days_left(path)
    if left <= _WARNING_DAYS:
        when = f"within {human.counted(ceil(left), 'day')}" if left > 0 else "when it next runs"
        place = f" in {human.path(limit.path)}" if limit.path else ""
        archive = command_on(root, "archive", "DIR")
        advice = f"keep it with {archive}, or raise {limit.setting}{place}"
        yield note("expiring", path, f"the client's clean-up will delete {what} {when}", advice)
