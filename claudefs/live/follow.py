"""Following one session: its file as it grows and moves, and its subagents as they start."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing

from claudefs.errors import UsageError, ignore
from claudefs.layout import SUBAGENTS, TRANSCRIPT_SUFFIX
from claudefs.live.cursor import Cursor
from claudefs.live.cursors import Cursors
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
    """Finds a session's transcript, wherever it moves, and its subagents' as they start."""

    def __init__(self, root: Root, session: Transcript, wanted: EventFilter) -> None:
        self._root, self._session, self._wanted = root, session, wanted
        self._cursors = Cursors(root, wanted)
        self._files = [session]

    def start(self, last: int | None) -> Iterable[ParsedRecord]:
        """Pass over all that is there, and give its last events. None passes over nothing."""
        if last is None:
            return ()
        main, *agents = files = self._find_files()
        ends = {}
        for file in files:
            cursor = self._cursors.add(file, skip=True)
            cursor.skip_to_end()
            ends[file.path] = cursor.offset
        return read_last(self._root, SessionFiles(main, [], agents), self._wanted, last, ends)

    def folders(self) -> set[str]:
        """The folders in which a change may mean news."""
        paths = {self._session.path, *(file.path for file in self._files)}
        found = {os.path.dirname(os.path.realpath(path)) for path in paths}
        home = own_folder(self._session)
        return found | ({home, os.path.join(home, SUBAGENTS)} if self._wanted.subagents else set())

    def read(self) -> Iterator[ParsedRecord]:
        cursors = filter(Cursor.has_news, map(self._cursors.add, self._find_files()))
        return (parsed for _, parsed in self._cursors.read(cursors) if parsed.events)

    def _find_files(self) -> list[Transcript]:
        if not os.path.exists(self._session.path) and (moved := current_place(self._session)):
            self._root.on_notice(f"the session moved to {moved.path}")
            self._session = moved
        agents = agents_of(self._session, ignore) if self._wanted.subagents else []
        self._files = [self._session, *agents]
        return self._files
