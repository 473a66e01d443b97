"""Following many transcripts at once, so that each record comes once, though a fork copies it."""

import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator

from claudefs.base.root import Root
from claudefs.base.times import from_epoch, to_epoch
from claudefs.live.cursor import Cursor
from claudefs.sessions.merging import interleaved
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.ownership import Claims, rank_of
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.records import Record

_SLACK_SECONDS = 60  # by which clocks may differ, and a file's timestamps run out of order
_MOST_MISSES = 2  # a file with so many old records in a row that no other holds is no fork
_MOST_SEARCHES = 10  # after so many, reading a file once is cheaper than searching it again
_LIKELIEST = 100
_LONGEST_NEEDLE = 100
# A new record, and the file that it came from.
News = tuple[Transcript, ParsedRecord]


class Copies:
    """Knows the records that a follower has read, and where to look for those that it skipped.

    A fork bears no mark, but its records keep their ids and times. So a record that is dated
    before the follower started is looked for in the files that were in use at its time.
    """

    def __init__(self) -> None:
        self._claims = Claims()
        self._skipped: dict[Cursor, int] = {}  # with the number of searches in each
        self._skipped_at = 0.0
        self._under_way: set[str] = set()  # the skipped files, until one proves to be a fork
        self._misses = Counter[str]()

    def note_skipped(self, cursor: Cursor) -> None:
        """Say that this cursor has passed over the start of its file."""
        self._skipped[cursor] = 0
        self._skipped_at = time.time()
        self._under_way.add(cursor.transcript.path)

    def is_copy(self, file: Transcript, record: Record) -> bool:
        """Whether another file held this record first."""
        if self._claims.is_copy(record, file.path):
            return True
        timestamp = record.timestamp
        if not record.identity or self._misses[file.path] >= _MOST_MISSES:
            return False
        written = to_epoch(timestamp) if timestamp else 0
        if written > time.time() + _SLACK_SECONDS:  # Its clock was wrong, so its time says nothing.
            written = 0
        if written > self._skipped_at:
            return False
        if self._find(record, self._suspects(file, record, written)):
            self._misses[file.path] = 0
            self._under_way.discard(file.path)
            return True
        self._misses[file.path] += 1
        return False

    def _suspects(self, copier: Transcript, record: Record, written: float) -> list[Cursor]:
        """The skipped files that may hold a record of that time, the likeliest first."""
        found = [
            cursor
            for cursor in self._skipped
            if _written(cursor.transcript) >= written - _SLACK_SECONDS
            if cursor.transcript.path != copier.path
        ]
        found.sort(key=lambda cursor: _distance(cursor.transcript, copier))
        # Copies come first, so a session that was under way is seldom a fork, half written.
        had_begun = copier.opening.first_uuid not in (None, record.uuid)
        return found[:_LIKELIEST] if had_begun and copier.path in self._under_way else found

    def _find(self, record: Record, suspects: list[Cursor]) -> bool:
        """Look for a record, and get to know the whole of the file that holds it."""
        for cursor in suspects:
            file = cursor.transcript
            if record.timestamp and _began_after(file, record.timestamp):
                continue
            is_found = _holds(file, record)
            self._skipped[cursor] += 1
            if is_found or self._skipped[cursor] >= _MOST_SEARCHES:
                self._claims.claim_file(file)
                del self._skipped[cursor]
            if is_found:
                return True
        return False


def _written(file: Transcript) -> float:
    return (
        max(file.stamp.mtime_ns, file.stamp.ctime_ns) / 1e9
    )  # Programs set the first of these at will.


def _distance(file: Transcript, copier: Transcript) -> tuple[bool, bool, int]:
    is_other_kind = bool(file.agent_id) != bool(copier.agent_id)
    return is_other_kind, file.folder != copier.folder, -file.stamp.mtime_ns


def _began_after(file: Transcript, timestamp: str) -> bool:
    began = min(filter(None, (file.opening.first_dated, file.opening.created)), default=None)
    return began is not None and from_epoch(to_epoch(began) - _SLACK_SECONDS) > timestamp


def _holds(file: Transcript, record: Record) -> bool:
    name = (record.fork and record.fork.message_uuid) or record.uuid or record.timestamp or ""
    found = file.peek(lambda opened: opened.holding(name.encode()[:_LONGEST_NEEDLE]))
    return any(each.identity == record.identity and each.offset < file.size for each in found)


class Cursors:
    """A cursor for each transcript that it is shown.

    A cursor outlives its file, which may come back, or turn up in another place or under
    another name.
    """

    def __init__(self, root: Root, wanted: EventFilter | None) -> None:
        self._root, self._wanted = root, wanted
        self._copies = Copies()
        self._by_path: dict[str, Cursor] = {}
        self._by_name: dict[tuple[str | None, str], Cursor] = {}
        self._by_inode: dict[int, Cursor] = {}

    def at(self, path: str) -> Cursor | None:
        return self._by_path.get(path)

    def of_session(self, session_id: str | None) -> Cursor | None:
        return self._by_name.get((session_id, session_id or ""))

    def add(self, file: Transcript, *, skip: bool = False) -> Cursor:
        """Return the file's cursor. A new one is at its start, or with `skip` at its end."""
        if cursor := self._by_path.get(file.path):
            return cursor
        if cursor := self._left_behind_by(file):
            del self._by_path[cursor.transcript.path]
            cursor.transcript = file
        else:
            cursor = Cursor(self._root, file, self._wanted)
            if skip:
                cursor.skip_unread()
                self._copies.note_skipped(cursor)
        self._by_path[file.path] = self._by_name[file.owner, file.name] = cursor
        self._by_inode[file.stamp.inode] = cursor
        return cursor

    def read(self, cursors: Iterable[Cursor]) -> Iterator[News]:
        """Yield what is new at these cursors, merged by time, also records with no wanted event."""
        by_file = {cursor.transcript: cursor for cursor in cursors}
        files = list(by_file)
        if len(files) > 1 and self._wanted:
            files.sort(key=rank_of)
        for file, parsed in interleaved(files, lambda file: by_file[file].read()):
            if not self._copies.is_copy(file, parsed.record):
                yield file, parsed

    def _left_behind_by(self, file: Transcript) -> Cursor | None:
        """The cursor that this file had before it was moved or renamed."""
        namesake = self._by_name.get((file.owner, file.name))
        if namesake and not os.path.exists(namesake.transcript.path):
            return namesake
        twin = self._by_inode.get(file.stamp.inode)
        if twin and twin.has_seen(file) and not os.path.exists(twin.transcript.path):
            return twin
        return None
