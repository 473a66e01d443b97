"""Searching a chunk of a transcript, or a tool's output that was saved beside it, in a worker."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from os.path import getsize
from typing import NamedTuple

from msgspec import Struct

from claudefs.base.disk import lines
from claudefs.base.disk.files import MAX_DOCUMENT
from claudefs.base.disk.needles import Needles, lines_holding, may_hold
from claudefs.base.errors import Damage, OnDamage, ignore
from claudefs.base.root import Root
from claudefs.index.workers import work_through
from claudefs.model.events import Event
from claudefs.searching.query import Query
from claudefs.sessions.assets import all_saved_outputs, find_saved_output, read_output
from claudefs.transcript.file import Transcript, reporting
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.jsonl import RecordFile
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.reader import EventReader
from claudefs.transcript.repeats import concerns_queue
from claudefs.transcript.tools import saved_output_of

UNTRIED = -1
_CHUNK = 8 << 20
_SMALL = 1 << 14  # decoding all of such a file costs little more than searching it


def with_whole_output(
    root: str, file: Transcript, result: Event, needles: Needles | None, on_damage: OnDamage
) -> Event | None:
    """A result with its saved output as its text; None if it has none that holds a needle."""
    saved = saved_output_of(result.text)
    if saved is None:
        return None
    try:
        path = find_saved_output(root, file, saved)
        if needles and not _may_hold(needles, path):
            return None
        return replace(result, text=read_output(path, MAX_DOCUMENT))
    except FileNotFoundError:  # the client deletes old output
        return None
    except OSError as error:
        on_damage(Damage(error.filename, None, f"only its preview is searched: {error.strerror}"))
        return None


def any_saved_output_holds(root: Root, needles: Needles) -> bool:
    """Whether any of the tool output that is saved under a root may hold a needle."""
    jobs = []
    for path in all_saved_outputs(root):
        with suppress(OSError):
            jobs.append((path, getsize(path)))
    with closing(work_through(partial(_may_hold, needles), jobs, root.jobs, ignore)) as done:
        return any(holds for _, holds in done)


def _may_hold(needles: Needles, saved: str) -> bool:
    return may_hold(saved, needles._replace(decoy=None))  # in plain text, a key is text too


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
