"""Reading what is new in one conversation, wherever its files move, or in many sessions."""

import os
import time
from collections.abc import Callable, Iterable, Iterator

from claudefs.base import times
from claudefs.base.errors import ignore
from claudefs.base.layout import SUBAGENTS
from claudefs.base.root import Root, only
from claudefs.index import recall
from claudefs.live.cursors import Cursor, Cursors
from claudefs.live.succession import RunningHere, Succession, Successor, opens_with_clear
from claudefs.live.transcripts import TranscriptWatcher
from claudefs.live.wakeups import Wakeups
from claudefs.sessions.by_time import newest_first
from claudefs.sessions.events import read_last
from claudefs.sessions.files import SessionFiles
from claudefs.sessions.locating import agents_of, current_place, own_folder, session_file
from claudefs.sessions.running import Registration, not_dead
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.ownership import rank_of
from claudefs.transcript.pairing import ParsedRecord

_SEARCH_SECONDS = 1  # under polling, between looks into every project for more of its files
_WRITING_LAG_SECONDS = 2  # by which a record's time may precede its arrival in the file
_FIRST_BATCH = 8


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


class RootFollower:
    """Follows the transcripts for which `is_covered` holds."""

    def __init__(
        self,
        root: Root,
        is_covered: Callable[[Transcript], bool],
        wanted: EventFilter,
        wakeups: Wakeups,
    ) -> None:
        self._root, self._is_covered, self._wanted = root, is_covered, wanted
        self._wakeups = wakeups
        self._cursors = Cursors(root, wanted, wakeups.note_change)
        self._watchers = [
            TranscriptWatcher(only(root, layout), wanted, wakeups, self._cursors)
            for layout in root.layouts
        ]
        self._trees = [
            tree for layout in root.layouts for tree in (layout.projects, layout.registrations)
        ]
        self._paths: set[str] | None = None  # that were notified; None asks for a sweep
        self._is_thorough = True

    def start(self, last: int | None) -> Iterable[ParsedRecord]:
        """Skip to the end of the files and return their `last` events. With None, skip nothing."""
        cursors = [each for watcher in self._watchers for each in watcher.start(last is not None)]
        self._wakeups.watch(self._trees, recursive=True)
        return self._read_last(cursors, last) if last else ()

    def covers(self, process: Registration) -> bool:
        cursor = self._cursors.of_session(process.session_id)
        return cursor is not None and self._is_covered(cursor.transcript)

    def read(self, running: list[Registration]) -> Iterator[ParsedRecord]:
        for watcher in self._watchers:
            news = watcher.look(self._paths, self._is_thorough)
            yield from (parsed for file, parsed in news if self._is_covered(file))

    def rest(self, at_most: float) -> None:
        self._paths, self._is_thorough = self._wakeups.wait_in_trees(self._trees, at_most)

    def _read_last(self, cursors: list[Cursor], last: int) -> list[ParsedRecord]:
        """Read the ends of the newest files, in growing batches, until the rest are too old."""
        ends = {cursor.transcript.path: cursor.offset for cursor in cursors}
        everything = newest_first(recall(self._root, (cursor.transcript for cursor in cursors)))
        files: list[Transcript] = []
        found: list[ParsedRecord] = []
        batch = _FIRST_BATCH
        for file in filter(self._is_covered, map(self._watchers[0].with_session, everything)):
            if len(files) == batch:
                found = self._last_of(files, last, ends)
                is_full = sum(len(parsed.events) for parsed in found) >= last
                if is_full and not file.is_active_since(found[0].record.timestamp):
                    return found
                batch *= 4
            files.append(file)
        return self._last_of(files, last, ends) if files else []

    def _last_of(
        self, files: list[Transcript], last: int, ends: dict[str, int]
    ) -> list[ParsedRecord]:
        first, *others = sorted(files, key=rank_of)
        return list(read_last(self._root, SessionFiles(first, others), self._wanted, last, ends))
