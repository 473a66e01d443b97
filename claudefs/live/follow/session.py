"""Following one conversation: its file as it grows and moves, its subagents, and its successors."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from claudefs.base import times
from claudefs.base.disk.growth import stamp_of
from claudefs.base.errors import ignore
from claudefs.base.layout import SUBAGENTS
from claudefs.base.paths import comparable, is_within
from claudefs.base.root import Root
from claudefs.live.cursors import Cursor, Cursors
from claudefs.live.wakeups import Wakeups
from claudefs.model.events import Event
from claudefs.sessions.events import read_last
from claudefs.sessions.files import SessionFiles, read_folder
from claudefs.sessions.locating import (
    agents_of,
    current_place,
    own_folder,
    session_file,
)
from claudefs.sessions.running import Registration, not_dead, read_registration
from claudefs.sessions.scope import ProjectName, Scope, works_within
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.reader import read_transcript
from claudefs.transcript.records import Record, continued_in

_SPOKEN = EventFilter(kinds=["prompt", "command", "message", "reply"])
_SEARCH_SECONDS = 1  # under polling, between looks into every project for more of its files
_NEWEST_EXAMINED = 5  # of the sessions that were there before the follower
_ELSEWHERE = -1
_WRITING_LAG_SECONDS = 2  # by which a record's time may precede its arrival in the file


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
                may_be_ours = not ours or _version_of(file) == (_version_of(session) or "unknown")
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


def _version_of(file: Transcript) -> str | None:
    return next((record.version for record in reversed(file.end_messages())), None)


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


class SessionFollower:
    """Follows a session. If it `moves_on`, it follows the conversation into the next one.

    With `here`, it also leaves a session that is not running for one that is.
    """

    def __init__(
        self,
        root: Root,
        session: Transcript,
        wanted: EventFilter,
        wakeups: Wakeups,
        moves_on: bool,
        here: RunningHere | None,
    ) -> None:
        self._root, self._wanted, self._wakeups, self._moves_on = root, wanted, wakeups, moves_on
        self._cursors = Cursors(root, wanted, wakeups.note_change)
        self._here = here
        self._is_running = True  # until a notice has said otherwise
        self._last_seen_running = times.now()
        if here:
            here.note_followed(session)
            running = not_dead(root)
            is_running = any(each.session_id == session.session_id for each in running)
            if other := here.instead(running, is_running):
                root.on_notice(_following_instead(other))
                session = other
        self._session = session
        self._place: Transcript | None = None  # its leading file, when that was last searched for
        self._next_search = 0.0
        self._agents: list[Transcript] = []
        self._copies: list[Transcript] = []  # its other files, of which any may be the one to grow
        self._earlier_agents: list[Transcript] = []  # which may outlive their session
        self._succession = Succession(session)
        self._announced: set[str] = set()
        self._left_idle: set[str] = set()  # sessions left since the last new record; avoids loops
        self._since = ""  # a resumed session's records from before this time are skipped

    def start(self, last: int | None) -> Iterable[ParsedRecord]:
        """Skip to the end of the files and return their `last` events. With None, skip nothing."""
        self._find_files()
        files, ends = SessionFiles(self._session, self._agents), {}
        known = {file.path for file in files.transcripts}
        for redundant in (copy for copy in self._copies if copy.path not in known):
            self._cursors.add(redundant).skip_to_end()
        if last is None:
            return ()
        for file in files.transcripts:
            cursor = self._cursors.add(file, skip=True)
            cursor.skip_to_end()
            ends[file.path] = cursor.offset
        return read_last(self._root, files, self._wanted, last, ends)

    def covers(self, process: Registration) -> bool:
        is_ours = process.path == self._succession.process
        return is_ours or process.session_id == self._session.session_id

    def read(self, running: list[Registration]) -> Iterator[ParsedRecord]:
        """Yield what is new. `running` was read first, so a session is left only at its end."""
        yield from self._read_files()
        if self._session.subagent:
            return
        while (successor := self._successor(running)) and self._move_to(successor):
            yield from self._read_files()
        is_running = self._has_client(running)
        if self._move_to_running(running, is_running):
            yield from self._read_files()
        else:
            self._note_running(is_running)

    def rest(self, at_most: float) -> None:
        self._wakeups.wait_in(self._folders(), at_most=at_most)

    def _read_files(self) -> Iterator[ParsedRecord]:
        self._find_files()
        cursors = map(self._cursors.add, self._files())
        for file, parsed in self._cursors.read(filter(Cursor.has_news, cursors)):
            if (parsed.record.timestamp or self._since) < self._since:
                continue
            self._left_idle.clear()
            if file.path == self._session.path:
                self._succession.note(parsed.record)
            if parsed.events:
                yield parsed

    def _find_files(self) -> None:
        is_there = os.path.exists(self._session.path)
        if not (is_there and self._wakeups.polling and time.monotonic() < self._next_search):
            self._next_search = time.monotonic() + _SEARCH_SECONDS
            self._place = None if self._session.inline_agent else current_place(self._session)
        now = self._place
        if now and not is_there:
            self._root.on_notice(f"the session moved to {now.path}")
            self._session = now
        if self._wanted.subagents:
            self._agents = agents_of(self._session, ignore)
        # A copy that was named by its path is followed alone.
        files = [now, *now.namesakes] if now and not self._session.is_namesake else []
        files += (copy for agent in self._agents for copy in agent.namesakes)
        self._copies = [file for file in files if file.path != self._session.path]

    def _files(self) -> list[Transcript]:
        return [self._session, *self._agents, *self._earlier_agents, *self._copies]

    def _folders(self) -> set[str]:
        """The folders in which a change may mean news."""
        found = {os.path.dirname(os.path.realpath(file.path)) for file in self._files()}
        if self._wanted.subagents:
            home = own_folder(self._session)
            found.update((home, os.path.join(home, SUBAGENTS)))
        return found | {layout.registrations for layout in self._root.layouts}

    def _successor(self, running: list[Registration]) -> Successor | None:
        successor = self._succession.successor(self._session, running)
        if successor and not self._moves_on and successor.session_id not in self._announced:
            self._announced.add(successor.session_id)
            self._root.on_notice(f"{self._goes_on(successor)}; `tail -F` moves on with it")
        return successor if self._moves_on else None

    def _move_to(self, successor: Successor) -> bool:
        """Go on in the successor's transcript, if that has begun."""
        file = session_file(self._root, successor.session_id)
        if file is None or not file.opening.first_dated or file.session_id in self._left_idle:
            return False
        is_resumed = successor.may_be_old and not opens_with_clear(file)
        self._root.on_notice(self._goes_on(successor))
        since = self._session.last_dated() if is_resumed else ""
        self._switch(file, since, successor)
        return True

    def _move_to_running(self, running: list[Registration], is_running: bool) -> bool:
        """Go on in another session that runs here, with what it wrote since this one ended."""
        if self._here is None:
            return False
        self._left_idle &= {each.session_id for each in running}
        passed = {self._session.session_id, *self._left_idle}
        others = (each for each in running if each.session_id not in passed)
        file = self._here.instead(others, is_running)
        if file is None:
            return False
        since = self._last_seen_running
        self._note_running(is_running)
        self._root.on_notice(_following_instead(file))
        self._switch(file, since, None)
        self._is_running = True
        return True

    def _switch(self, file: Transcript, since: str, came_by: Successor | None) -> None:
        self._since = since
        self._left_idle.add(self._session.session_id)
        self._earlier_agents += self._agents
        self._session, self._succession = file, Succession(file, came_by)
        self._next_search = 0

    def _has_client(self, running: list[Registration]) -> bool:
        """Whether a client runs the session, or the one in which its conversation goes on."""
        ids = self._session.session_id, self._succession.continued_in
        has_process = self._succession.process is not None
        return has_process or any(each.session_id and each.session_id in ids for each in running)

    def _note_running(self, is_running: bool) -> None:
        """Say when the session stops running, in a root whose clients register themselves."""
        has_stopped, self._is_running = self._is_running and not is_running, is_running
        if is_running:
            self._last_seen_running = times.from_epoch(times.epoch_now() - _WRITING_LAG_SECONDS)
        if has_stopped and self._session.folder and os.path.isdir(self._root.layout.registrations):
            self._root.on_notice(f"session {self._session.session_id[:8]} is not running")

    def _goes_on(self, successor: Successor) -> str:
        return f"session {self._session.session_id[:8]} goes on as {successor.session_id}"


def _following_instead(session: Transcript) -> str:
    return f"following session {session.session_id[:8]}, which is running in {session.project}"
