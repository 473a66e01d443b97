"""A place in a growing transcript, from which each new record is read once."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress

from claudefs.base.disk import lines
from claudefs.base.disk.growth import Prefix, Stamp, stamp_of
from claudefs.base.errors import unreadable
from claudefs.base.root import Root
from claudefs.base.times import from_epoch
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.jsonl import RecordFile
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.reader import EventReader
from claudefs.transcript.records import Record, relocated_to

_CHECKED_BYTES = 4096  # an edit before them changes nothing that is still to come
_REMEMBERED = 500
_LOOK_BACK = 1 << 18
_LATE_CALL_SECONDS = 2  # how long a result waits for a call that is written after it


class Cursor:
    """Reads what is appended to a transcript. It holds no file open, and waits for whole records.

    After a rewrite it starts again and skips what it has passed. It remembers the latest
    records themselves; of earlier ones, only where and when they ended. With nothing
    `wanted`, it only notes that the file has changed.
    """

    def __init__(self, root: Root, transcript: Transcript, wanted: EventFilter | None) -> None:
        self.transcript, self.offset = transcript, 0
        self._root, self._wanted = root, wanted
        self.stamp: Stamp | None = None  # of the file when it was last looked at
        self._read_part: Prefix | None = None
        self._passed: dict[int, tuple[int, str]] = {}
        self._forgotten = (0, "")
        self._opening: int | None = None
        self._replaying = False
        self._held: tuple[int, float] | None = None  # the offset of such a result, and until when

    def skip_unread(self) -> None:
        """Start at the size that the file was listed with, without opening it."""
        self.stamp = stamp = self.transcript.stamp
        self.offset, self._forgotten = stamp.size, (stamp.size, from_epoch(stamp.mtime_ns / 1e9))

    def skip_to_end(self) -> None:
        """Start after the last whole record, and get to know those before it."""
        with suppress(OSError), RecordFile(self.transcript.path) as file:
            self._move_to(file, file.end_of_records(file.size))
            start = lines.line_start(file.file, max(self.offset - _LOOK_BACK, 0))
            self._opening = next(map(_key, file.peek()), None)
            self._forgotten = start, self.transcript.last_dated()
            for record in file.forward(start, self.offset):
                self._remember(record)

    def has_seen(self, file: Transcript) -> bool:
        """Whether this is the file as it last was, under whatever name."""
        return self.stamp is not None and self.stamp[:3] == file.stamp[:3]

    def has_news(self) -> bool:
        is_holding = self._held is not None and self._held[0] == self.offset
        return is_holding or stamp_of(self.transcript.path) not in (None, self.stamp)

    def read(self) -> Iterator[ParsedRecord]:
        """The records that are new since last time, also those with no wanted event."""
        if not self.has_news():
            return
        before, self.stamp = self.stamp, stamp_of(self.transcript.path)
        is_replaced = bool(before and self.stamp and before.inode != self.stamp.inode)
        if self._wanted is None:
            return
        self.transcript.has_grown()
        try:
            with EventReader(self.transcript, self._wanted, self._root.on_damage) as reader:
                yield from self._read(reader, is_replaced)
        except FileNotFoundError:
            self.stamp = None
        except OSError as error:
            self._root.on_damage(unreadable(self.transcript.path, error))

    def _read(self, reader: EventReader, is_replaced: bool) -> Iterator[ParsedRecord]:
        file, size = reader.file, reader.file.size
        if self._read_part is None:  # the bytes before the offset were never read
            continues = (
                not is_replaced and file.end_of_records(min(self.offset, size)) == self.offset
            )
        else:
            continues = self._read_part.is_start_of(file.file)
        if self.offset and (size < self.offset or not continues):
            name = os.path.basename(file.path)
            self._root.on_notice(f"{name} was rewritten; following what is new in it")
            self.offset, self._replaying = 0, True
        start = self.offset
        self._move_to(file, max(file.end_of_records(size), start))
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
            written = self.stamp.mtime_ns / 1e9 if self.stamp else 0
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
