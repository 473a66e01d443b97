"""A file of JSON objects, one a line, read so that no whole object is lost."""

import io
import os
from collections.abc import Iterator
from typing import Self

from claudefs import codec
from claudefs.codec import Json
from claudefs.disk import lines
from claudefs.disk.files import open_regular
from claudefs.disk.needles import Needles, lines_holding
from claudefs.disk.salvage import Fault, combined, salvage
from claudefs.errors import Damage, OnDamage, ignore

# Where an object's line starts, the object's own bytes, and the object.
Entry = tuple[int, bytes, Json]


class JsonLines:
    """An open file. Subclasses say what a record looks like, and tidy each one."""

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

    def is_record(self, value: Json) -> bool:
        """Whether an object on a damaged line is a record, and not a part of one."""
        raise NotImplementedError

    def tidy(self, record: Json) -> Fault | None:
        """Put a record into the form that readers expect; say what was wrong with it."""
        raise NotImplementedError

    def forward(self, start: int = 0, end: int | None = None) -> Iterator[Entry]:
        """Yield the records between two offsets, and report damage."""
        if self.file.seekable():
            for offset, _, line in lines.forward(self.file, start, end):
                yield from self.decode(offset, line, self.on_damage)
        else:
            for number, (offset, _, line) in enumerate(lines.forward(self.file), 1):
                self._counted = (offset, number)
                yield from self.decode(offset, line, self.on_damage)

    def peek(self, start: int = 0) -> Iterator[Entry]:
        """Yield the records from `start` on, without reporting damage."""
        for offset, _, line in lines.forward(self.file, start):
            yield from self.decode(offset, line, ignore)

    def peek_back(self, end: int) -> Iterator[Entry]:
        """Yield the records before `end`, last first, without reporting damage."""
        for offset, _, line in lines.backward(self.file, end):
            yield from reversed(self.decode(offset, line, ignore))

    def holding(self, needle: bytes, start: int = 0) -> Iterator[Entry]:
        """Yield the records on lines that hold `needle`, without reporting damage."""
        for offset, _, line in lines_holding(self.file, Needles((needle,)), start):
            yield from self.decode(offset, line, ignore)

    def mentioning(self, needle: bytes, end: int, reach: int | None = None) -> Iterator[Json]:
        """Yield the records that hold `needle` within `reach` bytes before `end`, last first."""
        floor = 0 if reach is None else max(end - reach, 0)
        while (found := lines.find_back(self.file, needle, end, floor)) >= 0:
            end = lines.line_start(self.file, found)
            for _, _, record in reversed(self.decode(end, self.line_at(end), ignore)):
                yield record

    def line_at(self, offset: int) -> bytes | None:
        """Read the line that starts at `offset`. It is None if it is too long."""
        _, _, line = next(lines.forward(self.file, offset), (offset, offset, b""))
        return line

    def decode(self, offset: int, line: bytes | None, on_damage: OnDamage) -> list[Entry]:
        """Decode a line. Only a damaged line gives more or less than one record."""
        if line is None:
            reason = f"the line is longer than {lines.MAX_LINE >> 20} MiB"
            self._report(offset, Fault("too_large", reason), on_damage)
            return []
        try:
            record = codec.loads(line)
        except (codec.DecodeError, MemoryError):
            record = None
        if type(record) is not dict:
            return self._salvage(offset, line, on_damage)
        if fault := self.tidy(record):
            self._report(offset, fault, on_damage)
        return [(offset, line, record)]

    def line_number(self, offset: int) -> int:
        """Number the line at `offset`, counting from the last one that was numbered."""
        known, number = self._counted
        if offset > known:
            number += lines.count_newlines(self.file, known, offset)
        elif offset < known:
            number -= lines.count_newlines(self.file, offset, known)
        self._counted = (offset, number)
        return number

    def _salvage(self, offset: int, line: bytes, on_damage: OnDamage) -> list[Entry]:
        try:
            found, fault = salvage(line, self.is_record)
        except MemoryError:
            found, fault = [], Fault("too_large", "the line is too large for the memory at hand")
        faults = [fault, *(self.tidy(record) for _, record in found)]
        if fault := combined([each for each in faults if each]):
            self._report(offset, fault, on_damage)
        return [(offset, raw, record) for raw, record in found]

    def _report(self, offset: int, fault: Fault, on_damage: OnDamage) -> None:
        if on_damage is not ignore:  # numbering a line means counting all before it
            on_damage(Damage(self.path, self.line_number(offset), fault.reason, fault.kind))
