"""Following one session: its file as it grows and moves, and its subagents as they start."""

import heapq
import os
from collections.abc import Iterable, Iterator
from contextlib import closing

from claudefs.errors import UsageError, ignore
from claudefs.layout import SUBAGENTS, TRANSCRIPT_SUFFIX
from claudefs.live.cursor import Cursor
from claudefs.live.wakeups import Wakeups
from claudefs.model.sessions import SessionName
from claudefs.redaction import Redactor
from claudefs.root import Root, RootOrPath, as_root
from claudefs.scan.recall import recall
from claudefs.sessions.events import Events, read_last
from claudefs.sessions.files import (
    SessionFiles,
    agents_of,
    current_place,
    is_uuid,
    own_folder,
    session_file,
)
from claudefs.sessions.resolve import find_session
from claudefs.sessions.scope import ProjectName
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.ownership import Claims
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.reader import drop_first, read_transcript


def follow_events(
    root: RootOrPath,
    session: SessionName | None = None,
    *,
    project: ProjectName = None,
    wanted: EventFilter | None = None,
    last: int | None = 0,
    skip: int = 0,
    poll: bool = False,
    redact: bool | Redactor = False,
) -> Events:
    """The `last` so many events of a session (all, for None), then each new one, without end.

    With no session it follows the newest of the current directory's project.
    """
    root, wanted = as_root(root), (wanted or EventFilter()).with_default(subagents=False)
    records = _follow(
        root, session, project, wanted, last, Wakeups(poll=poll, on_idle=root.on_idle)
    )
    return Events(drop_first(skip, records), redact)


def _follow(
    root: Root,
    session: SessionName | None,
    project: ProjectName,
    wanted: EventFilter,
    last: int | None,
    wakeups: Wakeups,
) -> Iterator[ParsedRecord]:
    with closing(wakeups):
        if isinstance(session, str) and _is_to_come(root, session):
            root.on_notice(f"waiting for {session} to appear")
            while _is_to_come(root, session):
                wakeups.wait()
            last = None
        file = find_session(root, session, project)
        if file.stream:  # its reads block by themselves
            yield from read_transcript(file, wanted, root.on_damage)
            return
        recall(root, [file.main])
        follower = SessionFollower(root, file, wanted)
        yield from follower.start(last)
        while True:
            wakeups.watch(follower.folders())
            yield from follower.read()
            wakeups.wait()


def _is_to_come(root: Root, session: str) -> bool:
    """Whether this is a path or a whole id that is not there yet. No other name can be awaited."""
    if session.endswith(TRANSCRIPT_SUFFIX):
        if "\0" in session:
            raise UsageError("a path cannot hold a NUL")
        return not os.path.lexists(os.path.expanduser(session))
    return is_uuid(session) and session_file(root, session.lower()) is None


class SessionFollower:
    """A cursor in a session's transcript, and one in each of its subagents'."""

    def __init__(self, root: Root, session: Transcript, wanted: EventFilter) -> None:
        self._root, self._wanted = root, wanted
        self._main = Cursor(root, session, wanted)
        self._agents: dict[str, Cursor] = {}
        self._claims = Claims()  # some teammates' files repeat their earlier ones

    def start(self, last: int | None) -> Iterable[ParsedRecord]:
        """Pass over all that is there, and give its last events. None passes over nothing."""
        if last is None:
            return ()
        cursors = self._cursors()
        for cursor in cursors:
            cursor.skip_to_end()
        main, *agents = (cursor.transcript for cursor in cursors)
        ends = {cursor.transcript.path: cursor.offset for cursor in cursors}
        return read_last(self._root, SessionFiles(main, [], agents), self._wanted, last, ends)

    def folders(self) -> set[str]:
        """The folders in which a change may mean news."""
        cursors = [self._main, *self._agents.values()]
        found = {os.path.dirname(os.path.realpath(c.transcript.path)) for c in cursors}
        home = own_folder(self._main.transcript)
        return found | ({home, os.path.join(home, SUBAGENTS)} if self._wanted.subagents else set())

    def read(self) -> Iterator[ParsedRecord]:
        self._keep_up_with_moves()
        streams = [self._own(cursor) for cursor in self._cursors() if cursor.has_news()]
        if len(streams) > 1:
            return heapq.merge(*streams, key=lambda parsed: parsed.record.get("timestamp") or "")
        return streams[0] if streams else iter(())

    def _own(self, cursor: Cursor) -> Iterator[ParsedRecord]:
        for parsed in cursor.read():
            name = cursor.transcript.name
            is_copy = cursor is not self._main and self._claims.is_copy(parsed.record, name)
            if parsed.events and not is_copy:
                yield parsed

    def _cursors(self) -> list[Cursor]:
        if self._wanted.subagents:
            known = {cursor.transcript.path for cursor in self._agents.values()}
            for agent in agents_of(self._main.transcript, ignore):
                if agent.path not in known:
                    fresh = Cursor(self._root, agent, self._wanted)
                    self._agents.setdefault(agent.name, fresh).transcript = agent
        return [self._main, *self._agents.values()]

    def _keep_up_with_moves(self) -> None:
        file = self._main.transcript
        if not os.path.exists(file.path) and (moved := current_place(file)):
            self._root.on_notice(f"the session moved to {moved.path}")
            self._main.transcript = moved
