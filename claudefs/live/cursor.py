"""A place in a growing transcript, from which each new record is read once."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from zlib import crc32

from claudefs.codec import Json
from claudefs.disk import lines
from claudefs.disk.files import signature
from claudefs.errors import unreadable
from claudefs.root import Root
from claudefs.times import from_epoch
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.reader import EventReader
from claudefs.transcript.records import RecordFile, identity, relocated_to

_CHECKED_BYTES = 4096
_REMEMBERED = 500
_LOOK_BACK = 1 << 18
_LATE_CALL_SECONDS = 2  # how long a result waits for a call that is written after it


class Cursor:
    """Reads what is appended to a transcript. It holds no file open, and waits for whole lines.

    After a rewrite it starts again and skips what it has passed. It remembers the latest
    records themselves; of earlier ones, only where and when they ended. With nothing
    `wanted`, it only notes that the file has changed.
    """

    def __init__(self, root: Root, transcript: Transcript, wanted: EventFilter | None) -> None:
        self.transcript, self.offset = transcript, 0
        self._root, self._wanted = root, wanted
        self._signature: tuple[int, int, int, int] | None = None
        self._checksum: int | None = None
        self._passed: dict[int, tuple[int, str]] = {}
        self._forgotten = (0, "")
        self._opening: int | None = None
        self._replaying = False
        self._held: tuple[int, float] | None = None  # the offset of such a result, and until when

    def skip_unread(self) -> None:
        """Start at the size that the file was listed with, without opening it."""
        file = self.transcript
        self._signature = file.inode, file.size, file.mtime_ns, file.ctime_ns
        self.offset, self._forgotten = file.size, (file.size, from_epoch(file.mtime_ns / 1e9))

    def skip_to_end(self) -> None:
        """Start after the last whole line, and get to know the records before it."""
        with suppress(OSError), RecordFile(self.transcript.path) as file:
            self.offset = lines.line_start(file.file, file.size)
            self._checksum = self._checksum_of(file)
            start = lines.line_start(file.file, max(self.offset - _LOOK_BACK, 0))
            self._opening = next((_key(raw, record) for _, raw, record in file.peek()), None)
            self._forgotten = start, self.transcript.last_dated() or ""
            for offset, raw, record in file.peek(start):
                if offset < self.offset:
                    self._remember(offset, raw, record)

    def has_seen(self, file: Transcript) -> bool:
        """Whether this is the file as it last was, under whatever name."""
        seen = self._signature[:3] if self._signature else None
        return seen == (file.inode, file.size, file.mtime_ns)

    def has_news(self) -> bool:
        is_holding = self._held is not None and self._held[0] == self.offset
        return is_holding or signature(self.transcript.path) not in (None, self._signature)

    def read(self) -> Iterator[ParsedRecord]:
        """The records that are new since last time, also those with no wanted event."""
        if not self.has_news():
            return
        before, self._signature = self._signature, signature(self.transcript.path)
        is_replaced = bool(before and self._signature and before[0] != self._signature[0])
        if self._wanted is None:
            return
        if not self.transcript.opening.has_conversation:
            self.transcript.forget_contents()  # it was read when there was too little to go by
        try:
            with EventReader(self.transcript, self._wanted, self._root.on_damage) as reader:
                yield from self._read(reader, is_replaced)
        except FileNotFoundError:
            self._signature = None
        except OSError as error:
            self._root.on_damage(unreadable(self.transcript.path, error))

    def _read(self, reader: EventReader, is_replaced: bool) -> Iterator[ParsedRecord]:
        file, size = reader.file, reader.file.size
        if self._checksum is None:  # the bytes before the offset were never read
            continues = (
                not is_replaced
                and lines.line_start(file.file, min(self.offset, size)) == self.offset
            )
        else:
            continues = self._checksum == self._checksum_of(file)
        if self.offset and (size < self.offset or not continues):
            name = os.path.basename(file.path)
            self._root.on_notice(f"{name} was rewritten; following what is new in it")
            self.offset, self._replaying = 0, True
        start, self.offset = self.offset, max(lines.line_start(file.file, size), self.offset)
        self._checksum = self._checksum_of(file)
        for parsed in reader.between(start, self.offset):
            _, raw, record, offset = parsed
            if reader.parser.calls.last_unpaired == offset and self._awaits_call(offset):
                self.offset = offset
                self._checksum = self._checksum_of(file)
                return
            if project := relocated_to(record):
                reader.parser.project = project
                self.transcript.forget_contents()
            if offset == 0:
                if self._opening not in (None, _key(raw, record)):
                    self._forgotten = (0, "")  # another conversation altogether
                self._opening = _key(raw, record)
            if not (self._replaying and self._was_passed(offset, raw, record)):
                self._remember(offset, raw, record)
                yield parsed

    def _awaits_call(self, offset: int) -> bool:
        """Whether to leave a result unread, because the file may be about to get its call."""
        if self._held is None or self._held[0] != offset:
            written = self._signature[2] / 1e9 if self._signature else 0
            self._held = offset, min(written, time.time()) + _LATE_CALL_SECONDS
        return time.time() < self._held[1]

    def _was_passed(self, offset: int, raw: bytes, record: Json) -> bool:
        end, timestamp = self._forgotten
        is_early = offset + len(raw) <= end and (record.get("timestamp") or "") <= timestamp
        return is_early or _key(raw, record) in self._passed

    def _remember(self, offset: int, raw: bytes, record: Json) -> None:
        self._passed[_key(raw, record)] = offset + len(raw), record.get("timestamp") or ""
        if len(self._passed) > _REMEMBERED:
            end, timestamp = self._passed.pop(next(iter(self._passed)))
            self._forgotten = max(end, self._forgotten[0]), max(timestamp, self._forgotten[1])

    def _checksum_of(self, file: RecordFile) -> int:
        """A checksum of the bytes just before the offset, which a rewrite would change."""
        size = min(self.offset, _CHECKED_BYTES)
        return crc32(lines.read_at(file.file, self.offset - size, size))


def _key(raw: bytes, record: Json) -> int:
    return hash(identity(record) or raw)
