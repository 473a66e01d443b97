"""The events of sessions, across their files."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import count

from claudefs.model.events import Event
from claudefs.root import Root
from claudefs.store import layout
from claudefs.store.naming import find_session
from claudefs.store.scope import ProjectName, Scope
from claudefs.transcript.copies import Claims
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.reader import EventReader, Reading, keep_last, read_transcript
from claudefs.transcript.source import Transcript, reporting

_SPARE = 50  # timestamps run out of order, and some files repeat others

# A session's own file, and then its subagents'.
Family = list[Transcript]


def read_events(
    root: Root,
    session: str | None = None,
    *,
    project: ProjectName = None,
    wanted: EventFilter | None = None,
    last: int | None = None,
) -> Iterator[Event]:
    """The events of one session, or the `last` so many; with no session, of all, each once."""
    wanted = wanted or EventFilter(subagents=session is None)
    readings: Iterable[Reading]
    if session is None:
        readings = read_all(root, project, wanted)
        readings = readings if last is None else keep_last(last, readings)
    else:
        family = family_of(root, find_session(root, session, project), wanted)
        readings = (
            read_named(root, [family], wanted)
            if last is None
            else read_last(root, family, wanted, last)
        )
    return (event for reading in readings for event in reading.events)


def family_of(root: Root, session: Transcript, wanted: EventFilter) -> Family:
    return [session, *(layout.agents_of(session, root.on_damage) if wanted.subagents else ())]


def families_within(root: Root, project: ProjectName, subagents: bool) -> list[Family]:
    scope = Scope(project)
    found = layout.families(layout.folders(root, nested=subagents))
    if not subagents:
        found = [family[:1] for family in found if not family[0].agent_id]
    return [family for family in found if scope.holds_file(family[0])]


def read_all(root: Root, project: ProjectName, wanted: EventFilter) -> Iterator[Reading]:
    """Every session, the oldest first, so that a record is met in its original."""
    found = families_within(root, project, wanted.subagents)
    if not wanted.subagents:
        found = [family for family in found if not family[0].head.sidechain]
    found.sort(key=lambda family: family[0].rank)
    claims = Claims({family[0].session_id for family in found})
    for family in found:
        yield from _merged(root, family, wanted, claims)


def read_named(root: Root, found: list[Family], wanted: EventFilter) -> Iterator[Reading]:
    """These sessions in the order given. A record that several hold goes to the original."""
    found = list({family[0].path: family for family in found}.values())
    claims = Claims({family[0].session_id for family in found} if len(found) > 1 else ())
    if len(found) > 1:
        for session in sorted((family[0] for family in found), key=lambda file: file.rank):
            claims.claim_file(session.path)
    for family in found:
        yield from _merged(root, family, wanted, claims if len(found) + len(family) > 2 else None)


def read_last(
    root: Root, family: Family, wanted: EventFilter, last: int, ends: dict[str, int] | None = None
) -> Iterable[Reading]:
    """The last events of a session, of each file up to its offset in `ends` if that is given."""
    claims, tails = Claims(()), []
    for file in family:
        with (
            reporting(file.path, root.on_damage),
            EventReader(file, wanted, root.on_damage) as reader,
        ):
            end = reader.file.size if ends is None else ends.get(file.path, 0)
            if len(family) == 1:
                return reader.last(last, end)
            tail = reader.last(last + _SPARE, end)
            tails.append(list(_timed(tail, file, claims)))
    merged = heapq.merge(*tails, key=lambda timed: timed[0])
    return keep_last(last, (reading for _, reading in merged))


def _merged(
    root: Root, family: Family, wanted: EventFilter, claims: Claims | None
) -> Iterator[Reading]:
    """Each file in its own order, interleaved by time. A file is opened when its time comes."""
    waiting = sorted(family[1:], key=lambda agent: agent.rank[1:], reverse=True)
    heap: list[tuple[str, int, Reading, Iterator[tuple[str, Reading]]]] = []
    tickets = count()

    def advance(stream: Iterator[tuple[str, Reading]]) -> None:
        if timed := next(stream, None):
            heapq.heappush(heap, (timed[0], next(tickets), timed[1], stream))

    def start(file: Transcript) -> None:
        advance(_timed(read_transcript(file, wanted, root.on_damage), file, claims))

    start(family[0])
    while heap or waiting:
        if waiting and (not heap or waiting[-1].rank[1] <= heap[0][0]):
            start(waiting.pop())
        else:
            _, _, reading, stream = heapq.heappop(heap)
            yield reading
            advance(stream)


def _timed(
    readings: Iterable[Reading], file: Transcript, claims: Claims | None
) -> Iterator[tuple[str, Reading]]:
    """The file's own readings that have events, each with the last time that was stated."""
    timestamp = ""
    for reading in readings:
        timestamp = reading.record.get("timestamp") or timestamp
        if not (claims and claims.is_copy(reading.record, file.path)) and reading.events:
            yield timestamp, reading
