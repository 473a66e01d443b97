"""Searching one stretch of one transcript. Workers run this."""

import io
from typing import NamedTuple
from zlib import crc32

from claudefs.disk import lines
from claudefs.disk.needles import Needles, may_hold
from claudefs.errors import Damage, OnDamage
from claudefs.model.events import Event
from claudefs.searching.query import Query
from claudefs.searching.spills import with_whole_output
from claudefs.transcript.classify import classify
from claudefs.transcript.file import Transcript, reporting
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.queue import concerns_queue
from claudefs.transcript.reader import EventReader
from claudefs.transcript.records import forked_from, identity

_STRETCH = 8 << 20


class Search(NamedTuple):
    """What is looked for. With `needles`, only the lines that hold one are decoded."""

    root: str
    query: Query
    wanted: EventFilter
    needles: Needles | None

    def matching(self, file: Transcript, event: Event, on_damage: OnDamage) -> Event | None:
        """The event if it matches. A result whose spilled output matches has that as its text."""
        if event.kind == "tool_result":
            whole = with_whole_output(self.root, file, event, self.needles, on_damage)
            if whole and self.query.matches(whole):
                return whole
        return event if self.query.matches(event) else None


class Stretch(NamedTuple):
    """The lines of a file that end after `start`, up to `end`."""

    file: Transcript
    start: int
    end: int

    @property
    def size(self) -> int:
        return self.end - self.start

    def lines(self, opened: io.RawIOBase) -> tuple[int, int]:
        """Where its first line starts and its last one ends."""
        end = self.end
        if end < self.file.size:
            end = lines.find_back(opened, b"\n", end, self.start) + 1
        return (lines.line_start(opened, self.start) if end else 0), end


def stretches_of(file: Transcript, start: int = 0) -> list[Stretch]:
    """A file from an offset on, in parts that workers can share."""
    starts = range(start, file.size, _STRETCH)
    return [Stretch(file, first, min(first + _STRETCH, file.size)) for first in starts]


class Hit(NamedTuple):
    """A record with matching events: enough to tell whose it is, and to find it again."""

    offset: int
    checksum: int
    identity: str | None
    forked_from: str | None
    timestamp: str | None
    events: int


def search_stretch(search: Search, stretch: Stretch) -> tuple[list[Hit], list[Damage]]:
    """The hits in a stretch, and the first loss that was met there, or else the first damage."""
    (file, start, end), (_, query, wanted, needles) = stretch, search
    if needles and file.size == end - start and not may_hold(file.path, needles):
        return [], []
    hits: list[Hit] = []
    damage: list[Damage] = []
    with reporting(file.path, damage.append), EventReader(file, wanted, damage.append) as reader:
        start, end = stretch.lines(reader.file.file)
        for found in reader.holding(needles, start, end) if needles else reader.between(start, end):
            count = sum(1 for event in found.events if search.matching(file, event, damage.append))
            record = found.record
            # A queued prompt can show at another record here than it does in a fork's copy.
            if count or (concerns_queue(record) and any(map(query.matches, classify(record)))):
                known = identity(record), forked_from(record), record.get("timestamp")
                hits.append(Hit(found.offset, crc32(found.raw), *known, count))
    losses = [found for found in damage if found.kind != "recovered"]
    return hits, (losses or damage)[:1]
