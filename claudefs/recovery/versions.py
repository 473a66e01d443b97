"""The files that sessions changed, and the versions of each: listing them, and restoring one."""

import os
from contextlib import suppress
from functools import partial
from typing import Any

from claudefs.base.disk.atomic import replacing
from claudefs.base.errors import AmbiguousError, ImpossibleError, UsageError
from claudefs.base.paths import base_name, comparable
from claudefs.base.root import Root, RootOrPath, as_roots, check_output
from claudefs.base.times import parse_time
from claudefs.index.index import Index
from claudefs.model.arguments import SessionName, SessionNames, Time
from claudefs.model.files import Action, ChangedFile, FileContent, FileVersion
from claudefs.recovery.content import LOST, backup_file, is_credential_file
from claudefs.recovery.gather import (
    Author,
    Histories,
    PathName,
    find_path,
    former_paths,
    gather,
    histories_of,
    point_to_originals,
    spellings,
)
from claudefs.recovery.replay import State, replay, versions_of
from claudefs.sessions.files import transcripts_of
from claudefs.sessions.narrowing import Narrowing
from claudefs.sessions.resolve import find_all_rereadable, find_session
from claudefs.sessions.scope import ProjectName
from claudefs.sessions.selection import originals_outside, select_all, select_around
from claudefs.transcript.access_log import Wanted
from claudefs.transcript.file_access import FileAccess

_ORDINARY_MODE, _PERMISSIONS = 0o666, 0o777


def list_changed_files(
    root: RootOrPath,
    session: SessionNames | None = None,
    *,
    all_sessions: bool = False,
    project: ProjectName = None,
    since: Time | None = None,
    until: Time | None = None,
    **narrowing: Any,
) -> list[ChangedFile]:
    """Each file that some sessions and their subagents changed, or any did; the latest first."""
    root, wanted = as_roots(root), Narrowing(ChangedFile, since=since, until=until, **narrowing)
    if all_sessions and session is not None:
        raise UsageError("name a session or ask for all, not both")
    with Index(root) as index:
        if all_sessions:
            selection = select_all(root, project)
            named = [session.main for session in selection.sessions]
        else:
            index.root, named = find_all_rereadable(root, session, project)
            selection = select_around(root, *named)
        agents = {(file.session_id, None if all_sessions else file.subagent) for file in named}
        files = transcripts_of(selection.sessions)
        index.report_damage(files)
        histories = histories_of(root, index.accesses(files + originals_outside(index, selection)))
    changed = []
    for history in histories.values():
        accesses = [
            access
            for access in history
            if {(access.session_id, None), (access.session_id, access.agent_id)} & agents
            and (access.timestamp or None) in wanted.period
        ]
        if any(access.is_change and not access.is_plan for access in accesses):
            changed.append(_summed_up(accesses))
    if len(named) == 1 and not (changed or all_sessions or named[0].subagent):
        point_to_originals(root, histories, named[0].session_id)
    changed.sort(key=lambda file: file.path)
    return wanted.of(sorted(changed, key=lambda file: file.modified or "", reverse=True))


def _summed_up(accesses: list[FileAccess]) -> ChangedFile:
    changes = [access for access in accesses if access.is_change]
    action: Action = "created" if changes[0].creates else "modified"
    return ChangedFile(
        path=changes[-1].path,
        action="deleted" if accesses[-1].is_absence or accesses[-1].deletes else action,
        edits=len(changes),
        lines_added=sum(access.lines_added for access in changes),
        lines_removed=sum(access.lines_removed for access in changes),
        modified=changes[-1].timestamp or None,
        session_id=changes[-1].session_id,
    )


def list_file_versions(root: RootOrPath, path: PathName, **narrowing: Any) -> list[FileVersion]:
    """Every known version of a file, the oldest first. If there is none, raise ImpossibleError.

    `path` is absolute, relative to the current directory, or a unique ending.
    """
    wanted = Narrowing(FileVersion, "timestamp", **narrowing)
    history = _History(as_roots(root), path)
    return wanted.of(map(history.record, range(1, len(history.versions) + 1)))


def show_file(
    root: RootOrPath,
    path: PathName,
    *,
    version: int | None = None,
    at: Time | None = None,
    before: SessionName | None = None,
    output: PathName | None = None,
    force: bool = False,
) -> FileContent:
    """One version of a file: the latest, or by number, time, or the session that then changed it.

    It is also written to `output`, which must not exist unless `force` is given. A version that
    cannot be recovered raises ImpossibleError.
    """
    root = as_roots(root)
    if sum(choice is not None for choice in (version, at, before)) > 1:
        raise UsageError("choose a version by only one of its number, a time and a session")
    target = None if output is None else _check_target(root, output, force=force)
    time = None if at is None else parse_time(at)
    author = None if before is None else Author.of(find_session(root, before))
    history = _History(root, path, author)
    if version is not None:
        state = history.numbered(version)
    elif time:
        state = history.at(time)
    elif author:
        state = history.before(author)
    else:
        state = history.latest()
    found = history.content(state)
    if target:
        _restore(target, found.data, history.states[: history.states.index(state) + 1], force=force)
    return found


class _History:
    """The states and versions of the file that a name means."""

    def __init__(self, root: Root, name: PathName, author: Author | None = None) -> None:
        self._root = root
        places = spellings(name)
        files = transcripts_of(select_all(root).sessions)
        histories: Histories = {}
        for base in dict.fromkeys(map(base_name, [*places, os.fspath(name)])):
            for path, accesses in gather(root, files, Wanted(base)).items() if base else ():
                if not all(access.kind == "excerpt" or access.is_absence for access in accesses):
                    histories[path] = accesses
        try:
            found = find_path(name, histories)
        except AmbiguousError:  # The session that was named may have accessed only one of them.
            own = [path for path in histories if author and any(map(author.made, histories[path]))]
            found = find_path(name, own) or find_path(name, histories)
        moved = former_paths(histories)
        found = found or moved.get(find_path(name, moved) or "")
        if found is None:
            raise ImpossibleError(
                f"no session edited {os.fspath(name)} or read all of it; "
                "not all that shell commands change is recorded"
            )
        self._path = histories[found][-1].path
        if found not in map(comparable, places):
            root.on_notice(f"the file is {self._path}")
        if is_credential_file(self._path):
            raise ImpossibleError(f"{self._path} is a credential file, and is not recovered")
        self.states = replay(histories[found], root.on_damage)
        self.versions = versions_of(self.states)
        if not self.versions:
            raise ImpossibleError(
                f"{self._path} cannot be recovered: no backup of it is left, and no record holds "
                "all of it; `claudefs cat --tool Edit` shows a session's edits"
            )

    def numbered(self, number: int) -> State:
        if not 1 <= number <= len(self.versions):
            raise UsageError(f"{self._path} has versions 1 to {len(self.versions)}, not {number}")
        return self.versions[number - 1].best

    def latest(self) -> State:
        if self.states[-1].is_absent:
            self._root.on_notice(f"{self._path} was deleted after this version")
        elif self.states[-1].is_lost:
            self._root.on_notice(f"{self._path} was changed after this version, and {LOST}")
        return self.versions[-1].best

    def at(self, time: str) -> State:
        earlier = [state for state in self.states if state.access.timestamp <= time]
        if not earlier:
            raise ImpossibleError(f"nothing is known of {self._path} as early as {time}")
        return self.versions[self._number_of(earlier[-1], f"at {time}") - 1].best

    def before(self, author: Author) -> State:
        whose = author.agent_id or author.session_id
        for state in self.states:
            if state.is_before_change and author.made(state.access):
                self._number_of(state, f"before {whose} changed it")  # raises if it has none
                return state
        raise ImpossibleError(f"{whose} did not change {self._path}")

    def record(self, number: int) -> FileVersion:
        version = self.versions[number - 1]
        first, best = version.states[0], version.best
        return FileVersion(
            path=self._path,
            version=number,
            timestamp=first.access.timestamp or None,
            session_id=first.access.session_id,
            agent_id=first.access.agent_id,
            source="backup" if best.source == "backup" else first.source,
            size=len(version.content.data),
            exact=not best.doubt,
            doubt=best.doubt,
        )

    def content(self, state: State) -> FileContent:
        """The record of a state's version, with that state's own bytes and doubt."""
        assert state.content
        data = state.content.data
        record = self.record(self._number_of(state, "then"))
        record.size, record.exact, record.doubt = len(data), not state.doubt, state.doubt
        return FileContent(**vars(record), content=data.decode(errors="surrogateescape"))

    def _number_of(self, state: State, when: str) -> int:
        for number, version in enumerate(self.versions, 1):
            if state in version.states:
                return number
        if state.is_absent:
            raise ImpossibleError(f"{self._path} did not exist {when}")
        raise ImpossibleError(f"{self._path} cannot be recovered {when}: {LOST}")


def _check_target(root: Root, output: PathName, *, force: bool) -> str:
    """Return the path to write to. Raise a UsageError unless it may be made or replaced."""
    path = os.path.expanduser(output)
    if not path or "\0" in path:
        raise UsageError("the output's name is empty or no path")
    check_output(root, path)
    if os.path.lexists(path) and not force:
        raise UsageError(f"{path} exists; --force replaces it")
    return path


def _restore(path: str, data: bytes, states: list[State], *, force: bool) -> None:
    """Write a file. A new one gets the mode of the last backup among the states that led to it."""
    if force and os.path.lexists(path):
        with replacing(path) as replacement:
            replacement.write(data)
        return
    backups = filter(None, (backup_file(state.access) for state in reversed(states)))
    mode = next((os.stat(backup).st_mode & _PERMISSIONS for backup in backups), _ORDINARY_MODE)
    with open(path, "xb", opener=partial(os.open, mode=mode)) as file:
        try:
            file.write(data)
            file.flush()
        except BaseException:
            with suppress(OSError):
                file.close()  # Windows deletes no file that is open
            os.unlink(path)  # half a file would pass for the whole
            raise
