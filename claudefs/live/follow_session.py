"""Following one conversation: its file as it grows and moves, its subagents, and its successors."""

import os
from collections.abc import Iterable, Iterator

from claudefs.errors import ignore
from claudefs.layout import SUBAGENTS
from claudefs.live.cursor import Cursor
from claudefs.live.cursors import Cursors
from claudefs.live.successors import Succession, Successor, opens_with_clear
from claudefs.live.wakeups import Wakeups
from claudefs.root import Root
from claudefs.sessions.copies import diverged_copies
from claudefs.sessions.events import read_last
from claudefs.sessions.files import SessionFiles
from claudefs.sessions.locating import (
    agents_of,
    current_place,
    other_copies,
    own_folder,
    session_file,
)
from claudefs.sessions.running import Registration
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.pairing import ParsedRecord


class SessionFollower:
    """Follows a session. If it `moves_on`, it follows the conversation into the next one."""

    def __init__(
        self, root: Root, session: Transcript, wanted: EventFilter, wakeups: Wakeups, moves_on: bool
    ) -> None:
        self._root, self._wanted, self._wakeups, self._moves_on = root, wanted, wakeups, moves_on
        self._cursors = Cursors(root, wanted)
        self._session = session
        self._agents: list[Transcript] = []
        self._copies: list[Transcript] = []  # in other roots, of which any may be the one to grow
        self._earlier_agents: list[Transcript] = []  # which may outlive their session
        self._succession = Succession(session)
        self._announced: set[str] = set()
        self._left_quiet: set[str] = set()  # the sessions left since the last new record
        self._since = ""  # what a resumed session holds from before this time is no news

    def start(self, last: int | None) -> Iterable[ParsedRecord]:
        """Pass over all that is there, and give its last events. None passes over nothing."""
        self._find_files()
        files, ends = SessionFiles(self._session, [], self._agents), {}
        for file in files.transcripts:
            files.copies.extend(diverged_copies(file))
        known = {file.path for file in files.copies}
        for repeat in (copy for copy in self._copies if copy.path not in known):
            self._cursors.add(repeat).skip_to_end()
        if last is None:
            return ()
        for file in files.transcripts:
            cursor = self._cursors.add(file, skip=True)
            cursor.skip_to_end()
            ends[file.path] = cursor.offset
        return read_last(self._root, files, self._wanted, last, ends)

    def covers(self, process: Registration) -> bool:
        return process.session_id == self._session.session_id

    def read(self, running: list[Registration]) -> Iterator[ParsedRecord]:
        """Yield what is new. `running` was read first, so a session is left only at its end."""
        yield from self._read_files()
        while (successor := self._successor(running)) and self._move_to(successor):
            yield from self._read_files()

    def rest(self, at_most: float) -> None:
        self._wakeups.watch(self._folders())
        self._wakeups.wait(at_most)

    def _read_files(self) -> Iterator[ParsedRecord]:
        self._find_files()
        cursors = map(self._cursors.add, self._files())
        for file, parsed in self._cursors.read(filter(Cursor.has_news, cursors)):
            if (parsed.record.get("timestamp") or self._since) < self._since:
                continue
            self._left_quiet.clear()
            if file.path == self._session.path:
                self._succession.note(parsed.record)
            if parsed.events:
                yield parsed

    def _find_files(self) -> None:
        if not os.path.exists(self._session.path) and (moved := current_place(self._session)):
            self._root.on_notice(f"the session moved to {moved.path}")
            self._session = moved
        if self._wanted.subagents:
            self._agents = agents_of(self._session, ignore)
        self._copies = other_copies(self._session)
        self._copies += [copy for agent in self._agents for copy in agent.lesser_copies]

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
        if self._session.agent_id or self._session.inline_agent:
            return None
        successor = self._succession.successor(self._session, running)
        if successor and not self._moves_on and successor.session_id not in self._announced:
            self._announced.add(successor.session_id)
            self._root.on_notice(f"{self._goes_on(successor)}; `tail -F` moves on with it")
        return successor if self._moves_on else None

    def _move_to(self, successor: Successor) -> bool:
        """Go on in the successor's transcript, if that has begun."""
        file = session_file(self._root, successor.session_id)
        if file is None or not file.opening.first_dated or file.session_id in self._left_quiet:
            return False
        is_resumed = successor.may_be_old and not opens_with_clear(file)
        self._root.on_notice(self._goes_on(successor))
        self._since = (self._session.last_dated() or "") if is_resumed else ""
        self._left_quiet.add(self._session.session_id)
        self._earlier_agents += self._agents
        process = self._succession.process if successor.may_be_old else None
        self._session, self._succession = file, Succession(file, process)
        return True

    def _goes_on(self, successor: Successor) -> str:
        return f"session {self._session.session_id[:8]} goes on as {successor.session_id}"
