"""The events of sessions, across their files."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from itertools import count

from claudefs.errors import ignore
from claudefs.model.events import Event
from claudefs.root import Root
from claudefs.sessions.files import agents_of, group_by_session, project_folders
from claudefs.sessions.resolve import find_session, rereadable
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.transcript.file import Transcript, reporting
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.ownership import Claims
from claudefs.transcript.reader import EventReader, ParsedRecord, keep_last, read_transcript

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
    parsed_records: Iterable[ParsedRecord]
    if session is None:
        parsed_records = read_all(root, project, wanted)
        parsed_records = parsed_records if last is None else keep_last(last, parsed_records)
    else:
        family = family_of(root, find_session(root, session, project), wanted)
        parsed_records = (
            read_named(root, [family], wanted)
            if last is None
            else read_last(root, family, wanted, last)
        )
    return (event for parsed in parsed_records for event in parsed.events)


def family_of(root: Root, session: Transcript, wanted: EventFilter) -> Family:
    return [session, *(agents_of(session, root.on_damage) if wanted.subagents else ())]


def families_within(root: Root, project: ProjectName, subagents: bool) -> list[Family]:
    scope = Scope(project)
    found = group_by_session(project_folders(root, nested=subagents))
    if not subagents:
        found = [family[:1] for family in found if not family[0].agent_id]
    return [family for family in found if scope.holds_file(family[0])]


def read_all(
    root: Root, project: ProjectName, wanted: EventFilter, active: bool = False
) -> Iterator[ParsedRecord]:
    """Every session, the oldest first, so that a record is met in its original."""
    found = families_within(root, project, wanted.subagents)
    if not wanted.subagents:
        found = [family for family in found if not family[0].head.sidechain]
    found.sort(key=lambda family: family[0].rank)
    claims = Claims({family[0].session_id for family in found})
    for family in found:
        yield from _merged(root, family, wanted, claims, active)


def read_named(
    root: Root, found: list[Family], wanted: EventFilter, active: bool = False
) -> Iterator[ParsedRecord]:
    """These sessions in the order given. A record that several hold goes to the original."""
    found = list({family[0].path: family for family in found}.values())
    claims = Claims({family[0].session_id for family in found} if len(found) > 1 else ())
    if len(found) > 1:
        for session in sorted((family[0] for family in found), key=lambda file: file.rank):
            claims.claim_file(session.path)
    for family in found:
        yield from _merged(
            root, family, wanted, claims if len(found) + len(family) > 2 else None, active
        )


def read_last(
    root: Root, family: Family, wanted: EventFilter, last: int, ends: dict[str, int] | None = None
) -> Iterable[ParsedRecord]:
    """The last events of a session, of each file up to its offset in `ends` if that is given."""
    claims, spare = Claims(()), _SPARE if len(family) > 1 else 0

    def read_end(file: Transcript) -> Iterator[ParsedRecord]:
        with (
            reporting(file.path, root.on_damage),
            EventReader(file, wanted, root.on_damage) as reader,
        ):
            end = reader.file.size if ends is None else ends.get(file.path, 0)
            yield from (r for _, r in _numbered_own(reader.last(last + spare, end), file, claims))

    return keep_last(last, (parsed for _, parsed in interleaved(family, read_end)))


def _merged(
    root: Root, family: Family, wanted: EventFilter, claims: Claims | None, active: bool
) -> Iterator[ParsedRecord]:
    branches = {}
    if active:
        from claudefs.sessions.subagents import active_family

        branches = active_family(root, rereadable(family[0]), wanted)

    def read(file: Transcript) -> Iterator[ParsedRecord]:
        parsed_records = read_transcript(file, wanted, ignore if active else root.on_damage)
        own = (
            enumerate(parsed_records)
            if claims is None
            else _numbered_own(parsed_records, file, claims)
        )
        return (
            r for n, r in own if r.events and (not active or branches[file].thread.is_active(n))
        )

    return (parsed for _, parsed in interleaved([*branches] or family, read))


def interleaved(
    files: list[Transcript], read: Callable[[Transcript], Iterable[ParsedRecord]]
) -> Iterator[tuple[Transcript, ParsedRecord]]:
    """Each file in its own order, merged by time. A file is opened when its time comes."""
    waiting = sorted(files[1:], key=lambda agent: agent.rank[1:], reverse=True)
    heap: list[tuple[str, int, ParsedRecord, Transcript, Iterator[ParsedRecord]]] = []
    tickets = count()

    def advance(file: Transcript, stream: Iterator[ParsedRecord], time: str = "") -> None:
        if parsed := next(stream, None):
            time = parsed.record.get("timestamp") or time
            heapq.heappush(heap, (time, next(tickets), parsed, file, stream))

    for file in files[:1]:
        advance(file, iter(read(file)))
    while heap or waiting:
        if waiting and (not heap or waiting[-1].rank[1] <= heap[0][0]):
            file = waiting.pop()
            advance(file, iter(read(file)))
        else:
            time, _, parsed, file, stream = heapq.heappop(heap)
            yield file, parsed
            advance(file, stream, time)


def _numbered_own(
    parsed_records: Iterable[ParsedRecord], file: Transcript, claims: Claims
) -> Iterator[tuple[int, ParsedRecord]]:
    return ((n, r) for n, r in enumerate(parsed_records) if not claims.is_copy(r.record, file.path))
