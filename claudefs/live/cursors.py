"""Reading growing transcripts so that each new record comes once, even if a fork copies it."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from claudefs.base.disk import lines
from claudefs.base.disk.growth import Prefix, Stamp, stamp_of
from claudefs.base.errors import ignore, unreadable
from claudefs.base.root import Root
from claudefs.base.times import from_epoch, to_epoch
from claudefs.sessions.merging import interleaved
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.jsonl import RecordFile
from claudefs.transcript.ownership import Claims, rank_of
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.reader import EventReader
from claudefs.transcript.records import Record, relocated_to

_CHECKED_BYTES = 4096  # before the offset; an earlier edit cannot affect later records
_REMEMBERED = 500
_LOOK_BACK = 1 << 18
_LATE_CALL_SECONDS = 2  # how long a result waits for a call that is written after it
_SLACK_SECONDS = 60  # by which clocks may differ, and a file's timestamps run out of order
_MOST_MISSES = 2  # a file with so many old records in a row that no other holds is no fork
_MOST_SEARCHES = 10  # after so many, reading a file once is cheaper than searching it again
_LIKELIEST = 100
_LONGEST_NEEDLE = 100
# A new record, and the file that it came from.
News = tuple[Transcript, ParsedRecord]


class Cursor:
    """Reads what is appended to a transcript. It holds no file open, and waits for whole records.

    If the file is rewritten, it reads from the start again and skips the records that it has
    yielded. It knows the latest of those by their ids, and the rest by their last offset and time.
    If `wanted` is None, it only notes that the file has changed.
    """

    def __init__(self, root: Root, transcript: Transcript, wanted: EventFilter | None) -> None:
        self.transcript, self.offset = transcript, 0
        self._root, self._wanted = root, wanted
        self.stamp: Stamp | None = None  # of the file when it was last looked at
        self._read_part: Prefix | None = None
        self._passed: dict[int, tuple[int, str]] = {}  # by key, each record's end and time
        self._forgotten = (0, "")  # the end and time of those that were dropped from `_passed`
        self._opening: int | None = None  # the key of the first record
        self._replaying = False
        self._held: tuple[int, float] | None = None  # a waiting result's offset and deadline

    def skip_unread(self) -> None:
        """Start at the size that the file was listed with, without opening it."""
        self.stamp = stamp = self.transcript.stamp
        self.offset, self._forgotten = stamp.size, (stamp.size, from_epoch(stamp.mtime))

    def skip_to_end(self) -> None:
        """Start after the last whole record, and remember the last few as already read."""
        with suppress(OSError), RecordFile(self.transcript.path) as file:
            self._move_to(file, file.end_of_records(file.size))
            start = lines.line_start(file.file, max(self.offset - _LOOK_BACK, 0))
            self._opening = next(map(_key, file.peek()), None)
            self._forgotten = start, self.transcript.last_dated()
            for record in file.forward(start, self.offset):
                self._remember(record)

    def is_own_file(self, file: Transcript) -> bool:
        """Whether this is the cursor's own file, unchanged but perhaps renamed."""
        return self.stamp is not None and self.stamp[:3] == file.stamp[:3]

    def has_news(self) -> bool:
        is_holding = self._held is not None and self._held[0] == self.offset
        return is_holding or stamp_of(self.transcript.path) not in (None, self.stamp)

    def read(self) -> Iterator[ParsedRecord]:
        """The records that are new since last time, also those with no wanted event."""
        if not self.has_news():
            return
        before, self.stamp = self.stamp, stamp_of(self.transcript.path)
        may_have_grown = not (before and self.stamp) or self.stamp.may_have_grown_from(before)
        if self._wanted is None:
            return
        self.transcript.has_grown()
        try:
            with EventReader(self.transcript, self._wanted, self._root.on_damage) as reader:
                yield from self._read(reader, may_have_grown)
        except FileNotFoundError:
            self.stamp = None
        except OSError as error:
            self._root.on_damage(unreadable(self.transcript.path, error))

    def _read(self, reader: EventReader, may_have_grown: bool) -> Iterator[ParsedRecord]:
        file, size = reader.file, reader.file.size
        if self._read_part is None:  # the bytes before the offset were never read
            continues = (
                may_have_grown and file.end_of_records(min(self.offset, size)) == self.offset
            )
        else:
            continues = self._read_part.is_start_of(file.file)
        if self.offset and (size < self.offset or not continues):
            name = os.path.basename(file.path)
            self._root.on_notice(f"{name} was rewritten; following what is new in it")
            self.offset, self._replaying = 0, True
        start = self.offset
        self._move_to(file, max(file.end_of_records(size), start))
        # A record that is later than all so far needs no pass over the file for its original.
        passed = (self._forgotten, *self._passed.values())
        reader.parser.repeats.latest_before = max(timestamp for _, timestamp in passed)
        for parsed in reader.between(start, self.offset):
            record = parsed.record
            if reader.parser.calls.awaited == record.offset and self._awaits_call(record.offset):
                self._move_to(file, record.offset)
                return
            if project := relocated_to(record):
                reader.project = project
                self.transcript.forget_contents()
            if record.offset == 0:
                if self._opening not in (None, _key(record)):
                    self._forgotten = (0, "")  # another conversation altogether
                self._opening = _key(record)
            if not (self._replaying and self._was_passed(record)):
                self._remember(record)
                yield parsed

    def _move_to(self, file: RecordFile, offset: int) -> None:
        self.offset, self._read_part = offset, Prefix.of(file.file, offset, _CHECKED_BYTES)

    def _awaits_call(self, offset: int) -> bool:
        """Whether to leave a result unread, because the file may be about to get its call."""
        if self._held is None or self._held[0] != offset:
            written = self.stamp.mtime if self.stamp else 0
            self._held = offset, min(written, time.time()) + _LATE_CALL_SECONDS
        return time.time() < self._held[1]

    def _was_passed(self, record: Record) -> bool:
        end, timestamp = self._forgotten
        is_early = record.offset + len(record.raw) <= end and (record.timestamp or "") <= timestamp
        return is_early or _key(record) in self._passed

    def _remember(self, record: Record) -> None:
        self._passed[_key(record)] = record.offset + len(record.raw), record.timestamp or ""
        if len(self._passed) > _REMEMBERED:
            end, timestamp = self._passed.pop(next(iter(self._passed)))
            self._forgotten = max(end, self._forgotten[0]), max(timestamp, self._forgotten[1])


def _key(record: Record) -> int:
    return record.identity or hash(record.raw.rstrip())


class Copies:
    """Tells which new records are copies, by feeding `Claims` with the files that may own them.

    A follower skips what the files held when it started. A copied record keeps its id and its time,
    so one from before the start is looked for in the skipped files that were in use at that time.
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
        # A fork opens with its copies, so a session that had already begun is seldom one.
        had_begun = copier.opening.first_uuid not in (None, record.uuid)
        return found[:_LIKELIEST] if had_begun and copier.path in self._under_way else found

    def _find(self, record: Record, suspects: list[Cursor]) -> bool:
        """Search these files for a record, and claim all records of the one that holds it."""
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
    """When a file was last written. Any program may have set its mtime to an earlier time."""
    return max(file.stamp.mtime_ns, file.stamp.ctime_ns) / 1e9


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
    """One cursor for each transcript that is added.

    A cursor outlives its file, which may come back, or turn up in another place or under
    another name.
    """

    def __init__(
        self, root: Root, wanted: EventFilter | None, on_change: Callable[[str], None] = ignore
    ) -> None:
        self._root, self._wanted, self._on_change = root, wanted, on_change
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
        if cursor := self._before_move(file):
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
        for file, cursor in by_file.items():
            if cursor.stamp and stamp_of(file.path) != cursor.stamp:
                self._on_change(file.path)
        files = list(by_file)
        if len(files) > 1 and self._wanted:
            files.sort(key=rank_of)
        for file, parsed in interleaved(files, lambda file: by_file[file].read()):
            if not self._copies.is_copy(file, parsed.record):
                yield file, parsed

    def _before_move(self, file: Transcript) -> Cursor | None:
        """The cursor that this file had before it was moved or renamed."""
        namesake = self._by_name.get((file.owner, file.name))
        if namesake and not os.path.exists(namesake.transcript.path):
            return namesake
        twin = self._by_inode.get(file.stamp.inode)
        if twin and twin.is_own_file(file) and not os.path.exists(twin.transcript.path):
            return twin
        return None
