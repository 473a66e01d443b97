"""Searching sessions, the newest first, without waiting for the oldest to be read."""

from bisect import insort
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from zlib import crc32

from claudefs.errors import ignore
from claudefs.model.events import Event
from claudefs.root import Root
from claudefs.scan.workers import work_through
from claudefs.search.query import Query
from claudefs.search.worker import Hit, Search, search_stretch
from claudefs.sessions.events import Family, families_within, family_of, interleaved
from claudefs.sessions.newest import TRUSTED_FROM, could_be_from
from claudefs.sessions.resolve import find_session, rereadable
from claudefs.sessions.scope import ProjectName
from claudefs.transcript.file import Rank, Transcript, reporting
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.reader import EventReader, ParsedRecord

_STRETCH = 8 << 20
_Hits = dict[tuple[int, int], Hit]  # by offset and digest, since a line can hold two records


def grep(
    root: Root,
    pattern: str,
    sessions: Iterable[str] = (),
    *,
    project: ProjectName = None,
    wanted: EventFilter | None = None,
    fixed: bool = False,
    ignore_case: bool = False,
    word: bool = False,
) -> Iterator[Event]:
    """The events whose text or tool input matches a regular expression, newest session first."""
    query = Query(pattern, fixed=fixed, ignore_case=ignore_case, word=word)
    wanted = wanted or EventFilter(subagents=True)
    names = [sessions] if isinstance(sessions, str) else list(sessions)
    found = search(root, families_to_search(root, names, project, wanted), query, wanted)
    return (
        event for session in found for parsed in session.parsed_records() for event in parsed.events
    )


def families_to_search(
    root: Root, names: list[str], project: ProjectName, wanted: EventFilter
) -> list[Family]:
    if not names:
        merged: dict[str, Family] = {}  # a session that was copied to another project is one
        for family in families_within(root, project, wanted.subagents):
            merged.setdefault(family[0].path if family[0].agent_id else family[0].name, []).extend(
                family
            )
        return list(merged.values())
    files = (rereadable(find_session(root, name, project)) for name in names)
    return list({file.path: family_of(root, file, wanted) for file in files}.values())


class Matches:
    """The hits in one session's files."""

    def __init__(self, family: Family, search: Search) -> None:
        self.family, self._search = family, search
        self.session = family[0]
        self.hits: dict[Transcript, _Hits] = {}

    @property
    def count(self) -> int:
        return sum(hit.events for hits in self.hits.values() for hit in hits.values())

    def parsed_records(
        self, most: int | None = None, context: tuple[int, int] = (0, 0)
    ) -> Iterator[ParsedRecord]:
        """The first `most` matching events, each with so many events before and after it."""
        files = self.family if any(context) else [file for file in self.family if file in self.hits]
        before: deque[ParsedRecord] = deque(maxlen=context[0])
        left, after = float("inf") if most is None else most, 0
        for file, parsed in interleaved(files, partial(self._reread, whole=any(context))):
            is_hit = (parsed.offset, crc32(parsed.raw)) in self.hits.get(file, ())
            for event in parsed.events:
                single = parsed._replace(events=[event])
                if left and is_hit and self._search.query.matches(event):
                    yield from (*before, single)
                    before.clear()
                    left, after = left - 1, context[1]
                elif after:
                    yield single
                    after -= 1
                else:
                    before.append(single)
            if not left and not after:
                return

    def _reread(self, file: Transcript, whole: bool) -> Iterator[ParsedRecord]:
        with reporting(file.path, ignore), EventReader(file, self._search.wanted, ignore) as reader:
            offsets = sorted({offset for offset, _ in self.hits.get(file, ())})
            yield from reader.between() if whole else reader.at(offsets)


def search(
    root: Root,
    families: list[Family],
    query: Query,
    wanted: EventFilter,
    prefilter: bool | None = None,
) -> Iterator[Matches]:
    """The sessions with hits of their own, the newest first.

    Files are searched from the last written. A session is given out once all files that are
    left were written before its first hit: none of them can be newer, or be its original.
    Little input is read whole, since only what is read can be found damaged.
    """
    families = sorted(families, key=lambda family: -max(file.mtime_ns for file in family))
    is_large = sum(file.size for family in families for file in family) >= TRUSTED_FROM
    plan = Search(query, wanted, is_large if prefilter is None else prefilter)
    places = {file.path: number for number, family in enumerate(families) for file in family}
    jobs = [
        ((file, start, min(start + _STRETCH, file.size)), min(_STRETCH, file.size - start))
        for family in families
        for file in family
        for start in range(0, file.size, _STRETCH)
    ]
    unfinished = Counter(places[job[0].path] for job, _ in jobs)
    held = _Held({family[0].owner or "" for family in families} if len(families) > 1 else set())
    found: dict[int, Matches] = {}
    frontier = 0
    with closing(
        work_through(partial(search_stretch, plan), jobs, root.jobs, root.on_progress)
    ) as results:
        for (file, _, _), (hits, damage) in results:
            for fault in damage:
                root.on_damage(fault)
            number = places[file.path]
            if hits:
                matches = found.setdefault(number, Matches(families[number], plan))
                matches.hits.setdefault(file, {}).update((hit[:2], hit) for hit in hits)
            unfinished[number] -= 1
            while frontier < len(families) and not unfinished[frontier]:
                if frontier in found:
                    held.add(found.pop(frontier))
                frontier += 1
                if is_large and held and frontier < len(families):
                    yield from held.release(max(families[frontier], key=lambda f: f.mtime_ns))
    yield from held.release(None)


class _Held:
    """Sessions with hits, whose turn has not come."""

    def __init__(self, sessions: set[str]) -> None:
        self._sessions = sessions
        self._waiting: list[tuple[str, str, str, Matches]] = []  # the newest last
        self._originals: dict[str, Rank] = {}
        self._times_hold = True

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, matches: Matches) -> None:
        session = matches.session
        modified = earliest = session.last_dated or ""
        self._times_hold &= could_be_from(session, modified)
        for file, hits in matches.hits.items():
            rank = file.rank
            for hit in hits.values():
                earliest = min(earliest, hit.timestamp or earliest)
                if hit.identity:
                    self._originals[hit.identity] = min(
                        self._originals.get(hit.identity, rank), rank
                    )
        insort(self._waiting, (modified, session.name, earliest, matches), key=lambda e: e[:2])

    def release(self, unread: Transcript | None) -> Iterator[Matches]:
        """Those that owe nothing to `unread`, the last written of the files that are left."""
        while self._waiting:
            if unread and (not self._times_hold or could_be_from(unread, self._waiting[-1][2])):
                return
            matches = self._waiting.pop()[-1]
            own = {file: self._own(file.rank, hits) for file, hits in matches.hits.items()}
            matches.hits = {file: hits for file, hits in own.items() if hits}
            if matches.hits:
                yield matches

    def _own(self, rank: Rank, hits: _Hits) -> _Hits:
        return {
            key: hit
            for key, hit in hits.items()
            if hit.events
            and hit.forked_from not in self._sessions
            and self._originals.get(hit.identity or "", rank) == rank
        }
