"""Noticing that a conversation has left its session, and goes on in another."""

import os
from contextlib import suppress
from typing import NamedTuple

from claudefs.base.disk.growth import stamp_of
from claudefs.base.errors import ignore
from claudefs.model.events import Event
from claudefs.sessions.files import read_folder
from claudefs.sessions.running import Registration, read_registration
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.reader import read_transcript
from claudefs.transcript.records import Record, continued_in

_SPOKEN = EventFilter(kinds=["prompt", "command", "message", "reply"])
_NEWEST_EXAMINED = 5  # of the sessions that were there before the follower


class Successor(NamedTuple):
    """The session in which a conversation goes on. One that `may_be_old` has a past of its own."""

    session_id: str
    may_be_old: bool = False


class Succession:
    """Watches one session for the three signs of a successor.

    A conversation that is sent to the background says where it goes on. After /clear, /branch
    or /resume, the client's registration names another session. Where no client is registered,
    a new session in the same folder that opens with /clear is taken to follow the last one used.
    """

    def __init__(self, session: Transcript, process: str | None = None) -> None:
        self.process = process  # the path of its client's registration, while that is alive
        self._session_id = session.session_id
        self._had_process = process is not None
        self.continued_in = _continued_at_end(session)
        self._first_sessions: dict[str, str | None] = {}  # of each registration, by its path
        self._folder_signature: object = None
        self._known_paths: set[str] | None = None
        self._newcomers: list[Transcript] = []  # whose first words are yet to be written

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
        if ours and ours.session_id and ours.session_id != self._session_id:
            return Successor(ours.session_id, may_be_old=True)
        ours = ours or next((e for e in running if e.session_id == self._session_id), None)
        if ours:
            self.process, self._had_process = ours.path, True
        elif self.process and not _is_being_rewritten(self.process):
            self.process = None
        return None if self._had_process else self._cleared(session, running)

    def _cleared(self, session: Transcript, running: list[Registration]) -> Successor | None:
        self._find_newcomers(session)
        for file in list(self._newcomers):
            if first := _first_spoken(file):
                self._newcomers.remove(file)
                if _is_clear(first) and self._was_left_for(session, file, first, running):
                    return Successor(file.session_id)
            elif not os.path.exists(file.path):
                self._newcomers.remove(file)
        return None

    def _find_newcomers(self, session: Transcript) -> None:
        before, self._folder_signature = self._folder_signature, stamp_of(_folder_of(session))
        if before == self._folder_signature or not session.folder:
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
    """Whether a registration is empty, as it is for a moment when its client writes it, or back."""
    try:
        if os.path.getsize(registration) == 0:
            return True
    except OSError:
        return False
    found = read_registration(registration, ignore)
    return found is not None and found.liveness != "dead"


def _continued_at_end(session: Transcript) -> str | None:
    """Where the session says that it goes on, unless it has since been resumed."""
    with suppress(OSError), session.open() as file:
        for record in file.peek_back(file.size):
            if record.is_message or continued_in(record):
                return continued_in(record)
    return None
