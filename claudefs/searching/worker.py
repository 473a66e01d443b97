"""Searching one stretch of one transcript. Workers run this."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from zlib import crc32

from claudefs.disk.lines import Line
from claudefs.disk.needles import Needles, lines_holding
from claudefs.errors import Damage, OnDamage
from claudefs.model.events import Event
from claudefs.searching.query import Query
from claudefs.searching.spills import with_whole_output
from claudefs.searching.stretches import Stretch
from claudefs.transcript.classify import classify
from claudefs.transcript.file import Transcript, reporting
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.glance import possible_identities, time_near_end
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.queue import concerns_queue
from claudefs.transcript.reader import EventReader
from claudefs.transcript.records import forked_from, identity


class Search(NamedTuple):
    """What is looked for. With `needles`, only the lines that hold one are decoded.

    If `one_is_enough` as well, those after a stretch's first hit are passed over.
    """

    root: str
    query: Query
    wanted: EventFilter
    needles: Needles | None
    one_is_enough: bool = False

    def matching(self, file: Transcript, event: Event, on_damage: OnDamage) -> Event | None:
        """The event if it matches. A result whose spilled output matches has that as its text."""
        if event.kind == "tool_result":
            whole = with_whole_output(self.root, file, event, self.needles, on_damage)
            if whole and self.query.matches(whole):
                return whole
        return event if self.query.matches(event) else None


class Hit(NamedTuple):
    """A record with matching events: enough to tell whose it is, and to find it again."""

    offset: int
    checksum: int
    identity: str | None
    forked_from: str | None
    timestamp: str | None
    events: int


@dataclass(slots=True)
class Found:
    """What a stretch holds. `passed_over` has the identities of records that may be hits too."""

    hits: list[Hit] = field(default_factory=list)
    passed_over: list[bytes] = field(default_factory=list)
    damage: list[Damage] = field(default_factory=list)
    last_dated: str | None = None  # the file is at least this new


def search_stretch(search: Search, stretch: Stretch) -> Found | None:
    """The hits in a stretch, and its first loss or else its first damage. Most have neither."""
    file, found = stretch.file, Found()
    on_damage = found.damage.append
    with (
        reporting(file.path, on_damage),
        EventReader(file, search.wanted, on_damage, bare=True) as reader,
    ):
        start, end = stretch.lines(reader.file.file)
        if search.needles:
            candidates = lines_holding(reader.file.file, search.needles, start, end)
            if search.one_is_enough:
                candidates = _up_to_first_hit(candidates, found)
            records = reader.on_lines(candidates)
        else:
            records = reader.between(start, end)
        for parsed in records:
            if hit := _hit(search, file, parsed, on_damage):
                found.hits.append(hit)
        if found.hits and not file.agent_id and stretch.end == file.size:
            found.last_dated = time_near_end(reader.file, file.size)
    losses = [damage for damage in found.damage if damage.kind != "recovered"]
    found.damage = (losses or found.damage)[:1]
    return found if found.hits or found.damage else None


def _hit(search: Search, file: Transcript, parsed: ParsedRecord, on_damage: OnDamage) -> Hit | None:
    events, raw, record, offset = parsed
    count = 0
    for event in events:
        if search.matching(file, event, on_damage):
            count += 1
    # A queued prompt can show at another record here than it does in a fork's copy.
    if count or (concerns_queue(record) and any(map(search.query.matches, classify(record)))):
        known = identity(record), forked_from(record), record.get("timestamp")
        return Hit(offset, crc32(raw), *known, count)
    return None


def _up_to_first_hit(candidates: Iterable[Line], found: Found) -> Iterator[Line]:
    """The lines to decode. After a hit, it only matters which records another file may share."""
    has_hit = False
    for offset, end, line in candidates:
        has_hit = has_hit or any(hit.events and not hit.forked_from for hit in found.hits[-1:])
        if has_hit and line and (identities := possible_identities(line)):
            found.passed_over += identities
        else:
            yield offset, end, line
