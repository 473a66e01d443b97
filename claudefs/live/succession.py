"""Which session to follow: the one in which a conversation goes on, or one that runs here."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from claudefs.base.disk.growth import stamp_of
from claudefs.base.errors import ignore
from claudefs.base.paths import comparable, is_within
from claudefs.base.root import Root
from claudefs.model.events import Event
from claudefs.sessions.files import read_folder
from claudefs.sessions.locating import session_file
from claudefs.sessions.running import Registration, read_registration
from claudefs.sessions.scope import ProjectName, Scope, works_within
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.reader import read_transcript
from claudefs.transcript.records import Record, continued_in

_SPOKEN = EventFilter(kinds=["prompt", "command", "message", "reply"])
_NEWEST_EXAMINED = 5  # of the sessions that were there before the follower
_ELSEWHERE = -1


class Successor(NamedTuple):
    """The session in which a conversation goes on. It `may_be_old` if it may have been resumed."""

    session_id: str
    may_be_old: bool = False
    process: str | None = None  # the path of the registration of the client that went there
    stale_id: str | None = None  # the earlier session that this registration still names


class Succession:
    """Watches one session for the three signs of a successor.

    A conversation that is sent to the background says where it goes on. After /clear, /branch
    or /resume, the client's registration names another session. Some clients have none, or
    do not update it. A new session in the same folder that opens with /clear is then taken to
    follow the last one used.
    """

    def __init__(self, session: Transcript, came_by: Successor | None = None) -> None:
        self.process = came_by.process if came_by else None  # while that is alive
        self._stale_id = came_by.stale_id if came_by else None
        self._session_id = session.session_id
        self._had_process = self.process is not None
        self.continued_in = _continued_at_end(session)
        self._first_sessions: dict[str, str | None] = {}  # of each registration, by its path
        self._folder_stamp: object = None
        self._known_paths: set[str] | None = None
        self._newcomers: list[Transcript] = []  # new sessions that have no prompt or command yet

    def note(self, record: Record) -> None:
        """Take in a new record of the session's own transcript."""
        if successor := continued_in(record):
            self.continued_in = successor

    def successor(self, session: Transcript, running: list[Registration]) -> Successor | None:
        """Where the conversation now is, if it has left the session."""
        if self.continued_in not in (None, self._session_id):
            return Successor(str(self.continued_in))
        for each in running:
            self._first_sessions.setdefault(each.path, each.session_id)
        ours = next((each for each in running if each.path == self.process), None)
        if ours and ours.session_id == self._session_id:
            self._stale_id = None
        elif ours and ours.session_id and ours.session_id != self._stale_id:
            return Successor(ours.session_id, may_be_old=True, process=ours.path)
        ours = ours or next((e for e in running if e.session_id == self._session_id), None)
        if ours:
            self.process, self._had_process = ours.path, True
        elif self.process and not _is_being_rewritten(self.process):
            self.process = None
        if self._had_process and not ours:
            return None
        return self._cleared(session, running, ours)

    def _cleared(
        self, session: Transcript, running: list[Registration], ours: Registration | None
    ) -> Successor | None:
        self._find_newcomers(session)
        if ours and any(each.cwd == ours.cwd for each in running if each is not ours):
            self._newcomers.clear()  # they may be the other client's
        for file in list(self._newcomers):
            if first := _first_spoken(file):
                self._newcomers.remove(file)
                # A client that is not registered beside one that is must be of another version.
                may_be_ours = not ours or file.last_version() == (
                    session.last_version() or "unknown"
                )
                if (
                    _is_clear(first)
                    and may_be_ours
                    and self._was_left_for(session, file, first, running)
                ):
                    return Successor(file.session_id, False, self.process, ours and ours.session_id)
            elif not os.path.exists(file.path):
                self._newcomers.remove(file)
        return None

    def _find_newcomers(self, session: Transcript) -> None:
        before, self._folder_stamp = self._folder_stamp, stamp_of(_folder_of(session))
        if before == self._folder_stamp or not session.folder:
            return
        files = sorted(_neighbours(session), key=lambda file: file.stamp.mtime_ns)
        if self._known_paths is None:
            self._known_paths = {file.path for file in files[:-_NEWEST_EXAMINED]}
        self._newcomers += [file for file in files if file.path not in self._known_paths]
        self._known_paths.update(file.path for file in files)

    def _was_left_for(
        self, session: Transcript, later: Transcript, clear: Event, running: list[Registration]
    ) -> bool:
        """Whether it was in this session, and in no other client, that /clear was typed."""
        for each in running:
            if each.session_id == later.session_id:
                has_come_from_another = self._first_sessions[each.path] != later.session_id
                if has_come_from_another or not session.is_active_since(each.started):
                    return False
        left, cleared = session.last_dated(), clear.timestamp or ""
        elsewhere = {later.session_id, *(each.session_id for each in running)}
        rivals = (file for file in _neighbours(session) if file.session_id not in elsewhere)
        return left <= cleared and not any(left < f.last_dated() <= cleared for f in rivals)


def opens_with_clear(file: Transcript) -> bool:
    first = _first_spoken(file)
    return first is not None and _is_clear(first)


def _is_clear(event: Event) -> bool:
    return event.kind == "command" and event.text.partition(" ")[0] == "/clear"


def _first_spoken(file: Transcript) -> Event | None:
    records = read_transcript(file, _SPOKEN, ignore)
    return next((event for parsed in records for event in parsed.events), None)


def _folder_of(session: Transcript) -> str:
    return os.path.dirname(session.path)


def _neighbours(session: Transcript) -> list[Transcript]:
    files = read_folder(_folder_of(session), ignore, nested=False).sessions
    return [file for file in files if file.path != session.path]


def _is_being_rewritten(registration: str) -> bool:
    """Whether a registration that was missed is empty, as during a rewrite, or is there again."""
    try:
        if os.path.getsize(registration) == 0:
            return True
    except OSError:
        return False
    found = read_registration(registration, ignore)
    return found is not None and found.liveness != "dead"


def _continued_at_end(session: Transcript) -> str | None:
    """The id of the successor that the transcript names, unless a message comes after that."""
    with suppress(OSError), session.open() as file:
        for record in file.peek_back(file.size):
            if record.is_message or continued_in(record):
                return continued_in(record)
    return None


class RunningHere:
    """Chooses among the sessions that run in a project, or in or above the current directory.

    As for a command that is given no session, the innermost project counts.
    """

    def __init__(self, root: Root, project: ProjectName) -> None:
        self._root, self._scope = root, Scope(project)
        self._here = ""
        with suppress(OSError):  # it has been deleted
            self._here = os.getcwd()
        self._followed_depth = _ELSEWHERE

    def nearest(self, running: list[Registration]) -> list[Registration]:
        """Return those that run in the innermost project."""
        depth = max([0, *(self._depth(each.cwd) for each in running)])
        return [each for each in running if self._depth(each.cwd) == depth]

    def note_followed(self, session: Transcript) -> None:
        self._followed_depth = self._depth(session.project)

    def instead(self, running: Iterable[Registration], is_running: bool) -> Transcript | None:
        """Return a session to switch to. If the present one `is_running`, it must be nearer."""
        least = max(self._followed_depth + 1 if is_running else self._followed_depth, 0)
        found = [
            (depth, file)
            for each in running
            if (depth := self._depth(each.cwd)) >= least
            and (file := session_file(self._root, each.session_id or ""))
            and file.opening.first_dated
        ]
        if not found:
            return None
        self._followed_depth, file = max(found, key=lambda pair: (pair[0], pair[1].last_active()))
        return file

    def _depth(self, directory: str | None) -> int:
        if self._scope:
            return 0 if works_within(self._scope, directory) else _ELSEWHERE
        if directory and self._here and is_within(self._here, directory):
            return len(comparable(directory))
        return _ELSEWHERE
