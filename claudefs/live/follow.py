"""Following one session: its file as it grows and moves, and its subagents as they start."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing

from claudefs.errors import UsageError, ignore
from claudefs.layout import TRANSCRIPT_SUFFIX
from claudefs.live.cursor import Cursor
from claudefs.live.wakeups import Wakeups
from claudefs.model.events import Event
from claudefs.root import Root
from claudefs.sessions.events import read_last, read_named
from claudefs.sessions.files import agents_of, is_uuid
from claudefs.sessions.resolve import find_session, session_file
from claudefs.sessions.scope import ProjectName
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.ownership import Claims
from claudefs.transcript.reader import ParsedRecord


def follow_events(
    root: Root,
    session: str,
    *,
    wanted: EventFilter | None = None,
    last: int | None = 0,
    poll: bool = False,
) -> Iterator[Event]:
    """The `last` so many events of a session (all, for None), then each new one, without end."""
    for parsed in follow(root, session, None, wanted or EventFilter(), last, Wakeups(poll=poll)):
        yield from parsed.events


def follow(
    root: Root,
    session: str | None,
    project: ProjectName,
    wanted: EventFilter,
    last: int | None,
    wakeups: Wakeups,
) -> Iterator[ParsedRecord]:
    with closing(wakeups):
        if session is not None and _is_to_come(root, session):
            root.on_notice(f"waiting for {session} to appear")
            while _is_to_come(root, session):
                wakeups.wait()
            last = None
        file = find_session(root, session, project)
        if file.stream:  # its reads block by themselves
            yield from read_named(root, [[file]], wanted)
            return
        follower = SessionFollower(root, file, wanted)
        yield from follower.start(last)
        while True:
            wakeups.watch(follower.folders())
            yield from follower.read()
            wakeups.wait()


def _is_to_come(root: Root, session: str) -> bool:
    """Only a path or a whole id can name what is not there yet."""
    if session.endswith(TRANSCRIPT_SUFFIX):
        if "\0" in session:
            raise UsageError("a path cannot hold a NUL")
        return not os.path.lexists(os.path.expanduser(session))
    return is_uuid(session) and session_file(root, session.lower()) is None


class SessionFollower:
    def __init__(self, root: Root, session: Transcript, wanted: EventFilter) -> None:
        self._root, self._wanted = root, wanted
        self._main = Cursor(root, session, wanted)
        self._agents: dict[str, Cursor] = {}
        self._claims = Claims(())  # some teammates' files repeat their earlier ones

    def start(self, last: int | None) -> Iterable[ParsedRecord]:
        """Pass over all that is there, and give its last events. None passes over nothing."""
        if last is None:
            return ()
        cursors = self._cursors()
        for cursor in cursors:
            cursor.skip_to_end()
        family = [cursor.transcript for cursor in cursors]
        ends = {cursor.transcript.path: cursor.offset for cursor in cursors}
        return read_last(self._root, family, self._wanted, last, ends)

    def folders(self) -> set[str]:
        cursors = [self._main, *self._agents.values()]
        found = {os.path.dirname(os.path.realpath(c.transcript.path)) for c in cursors}
        home = self._main.transcript.path.removesuffix(TRANSCRIPT_SUFFIX)
        return found | (
            {home, os.path.join(home, "subagents")} if self._wanted.subagents else set()
        )

    def read(self) -> Iterator[ParsedRecord]:
        self._keep_up_with_moves()
        streams = [self._own(cursor) for cursor in self._cursors() if cursor.has_news()]
        if len(streams) > 1:
            import heapq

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
        if os.path.exists(file.path) or not file.folder or not file.owner:
            return
        # The file may have been named by its path, in another root than ours.
        above = file.path.rpartition(f"{os.sep}projects{os.sep}{file.folder}{os.sep}")[0]
        moved = session_file(Root(above), file.owner)
        if moved and file.agent_id:
            moved = next((a for a in agents_of(moved, ignore) if a.name == file.name), None)
        if moved:
            self._root.on_notice(f"the session moved to {moved.path}")
            self._main.transcript = moved
