"""Searching one chunk of one transcript. Workers run this."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from claudefs.disk import lines
from claudefs.disk.needles import Needles, lines_holding
from claudefs.errors import Damage, OnDamage
from claudefs.model.events import Event
from claudefs.searching.query import Query
from claudefs.searching.spills import with_whole_output
from claudefs.transcript.file import Transcript, reporting
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.jsonl import RecordFile
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.queue import concerns_queue
from claudefs.transcript.reader import EventReader

UNTRIED = -1
_CHUNK = 8 << 20
_SMALL = 1 << 14  # decoding all of such a file costs little more than searching it


class Chunk(NamedTuple):
    """The lines of a file that end after `start`, up to `end`. So workers can share a large one."""

    file: Transcript
    start: int
    end: int


def chunks_of(file: Transcript) -> list[Chunk]:
    starts = range(0, file.size, _CHUNK)
    return [Chunk(file, start, min(start + _CHUNK, file.size)) for start in starts]


class Search(NamedTuple):
    """What is looked for. With `needles`, only the lines that hold one are decoded."""

    root: str
    query: Query
    wanted: EventFilter
    needles: Needles | None

    def matching(self, file: Transcript, event: Event, on_damage: OnDamage) -> Event | None:
        """The event if it matches. A result whose saved output matches has that as its text."""
        if event.kind == "tool_result":
            whole = with_whole_output(self.root, file, event, self.needles, on_damage)
            if whole and self.query.matches(whole):
                return whole
        return event if self.query.matches(event) else None


class Hit(Struct, array_like=True, gc=False):
    """A record that may match: where it lies, whose it is, and how many of its events do match."""

    offset: int
    identity: int
    forked_from: str | None
    events: int


class Found(NamedTuple):
    """A chunk's hits, its first loss or else its first damage, and the time at the file's end."""

    hits: list[Hit]
    damage: list[Damage]
    last_dated: str | None


def search_chunk(search: Search, most: int | None, chunk: Chunk) -> Found | None:
    """What a chunk holds, if anything. Past `most` hits, the rest are only noted as `UNTRIED`."""
    file, hits, damage = chunk.file, list[Hit](), list[Damage]()
    with (
        reporting(file.path, damage.append),
        EventReader(file, search.wanted, damage.append, bare=True) as reader,
    ):
        start, end = _whole_lines(reader.file, chunk)
        if search.needles is None or file.size <= _SMALL:
            candidates = lines.forward(reader.file.file, start, end)
        else:
            candidates = lines_holding(reader.file.file, search.needles, start, end)
            if not start:
                reader.file.check_start()
        for parsed in reader.on_lines(_until(candidates, hits, most)):
            hits += _hit(search, file, parsed, damage.append)
        for offset, _, line in candidates:
            for record in reader.file.decode(offset, line, damage.append):
                hits.append(Hit(offset, record.identity, record.forked_from, UNTRIED))
    losses = [each for each in damage if each.kind != "recovered"]
    is_last = hits and chunk.end == file.size and not file.agent_id
    found = Found(hits, (losses or damage)[:1], file.last_dated() if is_last else None)
    return found if hits or damage else None


def _whole_lines(opened: RecordFile, chunk: Chunk) -> tuple[int, int]:
    """Where a chunk's first line starts, and where its last one ends."""
    end = chunk.end
    if end < chunk.file.size:
        end = lines.find_back(opened.file, b"\n", end, chunk.start) + 1
    return (lines.line_start(opened.file, chunk.start) if end and chunk.start else 0), end


def _until(
    candidates: Iterator[lines.Line], hits: list[Hit], most: int | None
) -> Iterator[lines.Line]:
    while (most is None or len(hits) < most) and (line := next(candidates, None)):
        yield line


def _hit(search: Search, file: Transcript, parsed: ParsedRecord, on_damage: OnDamage) -> list[Hit]:
    record = parsed.record
    count = sum(1 for event in parsed.events if search.matching(file, event, on_damage))
    # A queued prompt can show at another record here than it does in a fork's copy.
    if count or concerns_queue(record):
        return [Hit(record.offset, record.identity, record.forked_from, count)]
    return []
