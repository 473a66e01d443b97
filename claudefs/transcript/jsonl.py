"""An open transcript, read as records so that no whole one is lost."""

import io
import os
from collections.abc import Iterator
from itertools import islice
from typing import Self

from msgspec import MsgspecError

from claudefs.base import codec
from claudefs.base.codec import Json, as_text
from claudefs.base.disk import lines
from claudefs.base.disk.files import open_regular
from claudefs.base.disk.needles import Needles, bytes_after, lines_holding
from claudefs.base.disk.salvage import Fault, combined, salvage
from claudefs.base.errors import Damage, OnDamage, ignore
from claudefs.transcript.records import Record
from claudefs.transcript.shapes import decode_record, is_usual, reshaped

_TIME, _TIME_LENGTH = b'"timestamp":', len(' "2026-01-01T00:00:00.000Z')


class RecordFile:
    """A transcript's records, from any offset and in either direction."""

    def __init__(
        self, path: str, on_damage: OnDamage = ignore, stream: io.RawIOBase | None = None
    ) -> None:
        self.path = path
        self.on_damage = on_damage
        self.file = stream or open_regular(path)
        self._counted = (0, 1)  # an offset, and the number of the line there

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()

    @property
    def size(self) -> int:
        return os.fstat(self.file.fileno()).st_size if self.file.seekable() else 0

    def forward(self, start: int = 0, end: int | None = None) -> Iterator[Record]:
        """Yield the records between two offsets, and report damage."""
        is_stream = not self.file.seekable()
        for number, (offset, _, line) in enumerate(lines.forward(self.file, start, end), 1):
            if is_stream:
                self._counted = (offset, number)
            yield from self.decode(offset, line, self.on_damage)

    def peek(self, start: int = 0) -> Iterator[Record]:
        """Yield the records from `start` on, without reporting damage."""
        for offset, _, line in lines.forward(self.file, start):
            yield from self.decode(offset, line, ignore)

    def peek_back(self, end: int) -> Iterator[Record]:
        """Yield the records before `end`, last first, without reporting damage."""
        for offset, _, line in lines.backward(self.file, end):
            yield from reversed(self.decode(offset, line, ignore))

    def holding(self, needle: bytes, start: int = 0) -> Iterator[Record]:
        """Yield the records on lines that hold `needle`, without reporting damage."""
        for offset, _, line in lines_holding(self.file, Needles((needle,)), start):
            yield from self.decode(offset, line, ignore)

    def mentioning(self, needle: bytes, end: int, reach: int) -> Iterator[Record]:
        """Yield the records that hold `needle` within `reach` bytes before `end`, last first."""
        floor = max(end - reach, 0)
        while (found := lines.find_back(self.file, needle, end, floor)) >= 0:
            end = lines.line_start(self.file, found)
            yield from reversed(self.at(end))

    def rising_times(self, end: int) -> Iterator[tuple[str, int]]:
        """Each time before `end` that is later than all before it, with its place in the file.

        So no record before that place is as late. A time that a record only mentions counts too.
        """
        latest = b""
        for place, text in bytes_after(self.file, _TIME, _TIME_LENGTH, end):
            time = text.strip(b' "')
            if time[23:] != b"Z":  # it is not in the client's form
                records = self.at(lines.line_start(self.file, place))
                time = max((each.timestamp or "" for each in records), default="").encode()
            if time > latest:
                latest = time
                yield time.decode(errors="replace"), place

    def at(self, offset: int) -> list[Record]:
        """The records on the line that starts at `offset`, without reporting damage."""
        _, _, line = next(lines.forward(self.file, offset), (offset, offset, b""))
        return self.decode(offset, line, ignore)

    def decode(self, offset: int, line: bytes | None, on_damage: OnDamage) -> list[Record]:
        """Decode a line. Only a damaged line gives more or less than one record."""
        if line is None:
            reason = f"the line is longer than {lines.MAX_LINE >> 20} MiB"
            self._report(offset, Fault("too_large", reason), on_damage)
            return []
        try:
            record = decode_record(line)
            codec.check(line)
        except (MsgspecError, ValueError, RecursionError, MemoryError):
            return self._decode_odd(offset, line, on_damage)
        if not is_usual(record):
            return self._decode_odd(offset, line, on_damage)
        record.offset, record.raw, record.loaded = offset, line, None
        return [record]

    def end_of_records(self, size: int) -> int:
        """The end of the last whole line before `size`, or of a whole record without a newline."""
        start, damage = lines.line_start(self.file, size), list[Damage]()
        for _, _, line in lines.forward(self.file, start, size):
            if line and line.rstrip().endswith(b"}") and self.decode(start, line, damage.append):
                return start if any(each.kind == "cut_short" for each in damage) else size
        return start

    def check_start(self) -> None:
        """Report a file that is no plain JSON lines, in which a search for bytes finds nothing."""
        if lines.read_at(self.file, 0, 2) != b'{"':
            for offset, _, line in islice(lines.forward(self.file), 1):
                self.decode(offset, line, self.on_damage)

    def line_number(self, offset: int) -> int:
        """Number the line at `offset`, counting from the last one that was numbered."""
        known, number = self._counted
        if offset > known:
            number += lines.count_newlines(self.file, known, offset)
        elif offset < known:
            number -= lines.count_newlines(self.file, offset, known)
        self._counted = (offset, number)
        return number

    def _decode_odd(self, offset: int, line: bytes, on_damage: OnDamage) -> list[Record]:
        records = []
        try:
            found, fault = salvage(line, _is_record)
            faults = [fault]
            for raw, fields in found:
                record, fault = reshaped(fields)
                record.offset, record.raw = offset, raw
                records.append(record)
                faults.append(fault)
        except MemoryError:
            faults = [Fault("too_large", "the line is too large for the memory at hand")]
        if fault := combined([each for each in faults if each]):
            if fault.kind == "recovered" and not (records or offset):  # NULs in place of the start
                fault = fault._replace(kind="invalid")
            self._report(offset, fault, on_damage)
            for record in records:
                record.is_damaged = fault.kind != "recovered"
        return records

    def _report(self, offset: int, fault: Fault, on_damage: OnDamage) -> None:
        if on_damage is not ignore:  # numbering a line means counting all before it
            on_damage(Damage(self.path, self.line_number(offset), fault.reason, fault.kind))


def _is_record(value: Json) -> bool:
    """Whether an object on a damaged line is a record, and not a part of one."""
    names = ("uuid", "sessionId", "session_id", "leafUuid", "messageId")
    kind = as_text(value.get("type"))
    return kind is not None and (
        kind in ("user", "assistant") or any(name in value for name in names)
    )
