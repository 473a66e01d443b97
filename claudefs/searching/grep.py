"""Searching transcripts for a pattern."""

import math
import sys
from collections import Counter, defaultdict, deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import cached_property, partial

from claudefs.base.disk.needles import Needles
from claudefs.base.errors import UsageError, ignore
from claudefs.base.root import Root, RootOrPath, as_roots, quietly
from claudefs.base.times import Period
from claudefs.index import recall
from claudefs.index.index import Index
from claudefs.index.parts import unpack_identities
from claudefs.index.workers import work_through
from claudefs.model.arguments import SessionName, as_names, as_session_names
from claudefs.model.sessions import MatchCount
from claudefs.redaction import Redactor
from claudefs.searching.query import Query
from claudefs.searching.worker import (
    UNTRIED,
    Hit,
    Search,
    any_saved_output_holds,
    chunks_of,
    search_chunk,
)
from claudefs.sessions.by_path import rereadable
from claudefs.sessions.events import Events
from claudefs.sessions.files import SessionFiles, transcripts_of
from claudefs.sessions.merging import interleaved
from claudefs.sessions.resolve import raising_for
from claudefs.sessions.scope import ProjectName
from claudefs.sessions.selection import Selection, select_all, select_named
from claudefs.sessions.titles import Titles, redacted_title, whole_summaries
from claudefs.transcript.file import Transcript, reporting
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.ownership import originals
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.reader import read_at, read_transcript
from claudefs.transcript.repeats import Repeats

_Hits = dict[Transcript, list[Hit]]


def grep(
    root: RootOrPath,
    pattern: str | Iterable[str],
    sessions: SessionName | Iterable[SessionName] = (),
    *,
    project: ProjectName = None,
    wanted: EventFilter | None = None,
    fixed: bool = False,
    ignore_case: bool = False,
    smart_case: bool = False,
    word: bool = False,
    max_count: int | None = None,
    before: int = 0,
    after: int = 0,
    redact: bool | Redactor = False,
    thorough: bool = False,
    limit: int | None = None,
    max_columns: int | None = None,
    only_matching: bool = False,
) -> "Matches":
    """The events whose text or tool input matches any pattern, the newest session first.

    Each session gives at most `max_count`, each with so many events `before` and `after` it.
    All together give at most `limit`. `max_columns` cuts each text to that length round its match,
    and `only_matching` makes an event of each match alone. A `thorough` search decodes every line,
    and so reports all damage.
    """
    root, patterns = as_roots(root), as_names(pattern)
    if not patterns:
        raise UsageError("there is no pattern to search for")
    query = Query(*patterns, fixed=fixed, ignore_case=ignore_case, smart_case=smart_case, word=word)
    wanted = (wanted or EventFilter()).with_default(subagents=True)
    if names := as_session_names(sessions):
        named = select_named(root, names, project, subagents=bool(wanted.subagents)).sessions
        selection = Selection([files._replace(main=rereadable(files.main)) for files in named], [])
        root = raising_for(root, (files.main for files in selection.sessions))
    else:
        selection = select_all(root, project, subagents=bool(wanted.subagents))
        selection = selection._replace(sessions=_with_orphans_joined(selection.sessions))
    needles = None if thorough else prefilter(root, query, wanted, is_narrow=bool(names or project))
    search = Search(root.path, query, wanted, needles)
    context = (0, 0) if only_matching else (before, after)
    matches = Matches(root, selection, search, max_count, context, redact, limit)
    # Texts are cut after they are redacted, since half of a secret would not be recognised.
    if only_matching:
        matches.transform(query.matches_alone, limit and min(limit, sys.maxsize))
    if max_columns is not None:
        matches.transform(lambda event: [query.cut(event, max_columns)], None)
    return matches


def _with_orphans_joined(sessions: list[SessionFiles]) -> list[SessionFiles]:
    """The sessions, with the subagents of each deleted session grouped as one."""
    joined: list[SessionFiles] = []
    orphans: dict[str, SessionFiles] = {}
    for files in sessions:
        first = orphans.setdefault(files.main.session_id, files) if files.main.agent_id else files
        if first is files:
            joined.append(files)
        else:
            first.agents.append(files.main)
    return joined


def prefilter(root: Root, query: Query, wanted: EventFilter, *, is_narrow: bool) -> Needles | None:
    """The needles for a search.

    Finding the results with saved output costs one more pass over each transcript. A search of a
    whole root skips that pass if no saved output holds a needle.
    """
    in_keys = "meta" in wanted.kinds
    needles = query.needles(in_keys=in_keys)
    if needles and (is_narrow or any_saved_output_holds(root, needles)):
        return query.needles(or_saved=True, in_keys=in_keys)
    return needles


class Matches(Events):
    """What a search finds: an iterator of events, which can give `lines` or `counts` instead."""

    def __init__(
        self,
        root: Root,
        selection: Selection,
        search: Search,
        max_count: int | None,
        context: tuple[int, int],
        redact: bool | Redactor,
        limit: int | None = None,
    ) -> None:
        self.query = search.query
        self._root, self._selection, self._search = root, selection, search
        self._max_count, self._left = max_count, math.inf if limit is None else limit
        self._found: Generator[tuple[SessionFiles, _Hits]] | None = None
        self._current: Transcript | None = None
        super().__init__(self._records_with(*context), redact)

    def counts(self) -> Iterator[MatchCount]:
        """The number of matching events in each session that has any.

        With a `max_count` of 1, it only tells which sessions have one, and is quicker. Here the
        `limit` counts sessions.
        """
        for files, hits in self._each():
            known = [hit for each in hits.values() for hit in each]
            count = sum(hit.events for hit in known if hit.events != UNTRIED)
            if count < (self._max_count or 0) and any(hit.events == UNTRIED for hit in known):
                count = sum(1 for _ in self._matches(files, hits, 0, 0, math.inf))
            if count:
                count, self._left = min(count, self._max_count or count), self._left - 1
                yield MatchCount(session_id=files.main.session_id, count=count)

    def title(self) -> str:
        """The title of the session that the latest result came from."""
        files = [self._current] if self._current else []
        for file, title in self._titles.of(whole_summaries(self._index, files)).items():
            hide = self._redactor and self._redactor.text
            return redacted_title(file, title, hide)[0] if hide else title.text
        return ""

    def close(self) -> None:
        """Stop searching, and end the workers."""
        super().close()
        if self._found:
            self._found.close()

    @cached_property
    def _index(self) -> Index:
        return Index(quietly(self._root))

    @cached_property
    def _titles(self) -> Titles:
        return Titles(self._index)

    def _each(self) -> Iterator[tuple[SessionFiles, _Hits]]:
        if self._max_count != 0 and self._left:
            self._found = self._found or self._sessions_with_hits()
            for files, hits in self._found:
                self._current = files.main
                yield files, hits
                self._root.on_idle()
                if not self._left:
                    break

    def _sessions_with_hits(self) -> Generator[tuple[SessionFiles, _Hits]]:
        """The sessions that may have matches of their own, the newest first."""
        sessions, others = self._selection
        last_dated: dict[Transcript, str] = {}
        try:
            found = self._scan(transcripts_of(sessions), self._max_count, last_dated)
            if found and others:
                found |= self._scan(self._may_share(transcripts_of(others), found), 0, {})
            own = _own_hits(found, self._selection.ids)
            sessions = [each for each in sessions if any(map(own.get, each.transcripts))]

            def age(files: SessionFiles) -> tuple[str, str]:
                times = (last_dated.get(part) or part.last_dated() for part in files.main.parts)
                return max(times), files.main.name

            for files in sorted(sessions, key=age, reverse=True):
                yield files, {file: own[file] for file in files.transcripts if file in own}
        finally:
            if "_index" in vars(self):
                self._index.cache.close()

    def _scan(
        self, files: list[Transcript], most: int | None, last_dated: dict[Transcript, str]
    ) -> _Hits:
        """The hits in each file that has any. It also notes when those files end."""
        root, hits = self._root, _Hits()
        if period := self._search.wanted.period:
            files = [file for file in recall(root, files) if _may_have(file, period)]
        jobs = [(chunk, chunk.end - chunk.start) for file in files for chunk in chunks_of(file)]
        search = partial(search_chunk, self._search, most)
        with closing(work_through(search, jobs, root.jobs, root.on_progress)) as results:
            for (file, _, _), found in results:
                if found and found.damage and most != 0:
                    root.on_damage(found.damage[0])
                if found and found.hits:
                    hits.setdefault(file, []).extend(found.hits)
                    if found.last_dated is not None:
                        last_dated[file] = found.last_dated
        return hits

    def _may_share(self, files: list[Transcript], found: _Hits) -> list[Transcript]:
        """The files, without those that the index knows to hold none of these hits."""
        sought = {hit.identity for hits in found.values() for hit in hits}
        known = self._index.fresh("identities", files)
        return [
            file
            for file in files
            if file not in known or not sought.isdisjoint(unpack_identities(known[file]))
        ]

    def _records_with(self, before: int, after: int) -> Iterator[ParsedRecord]:
        for files, hits in self._each():
            for parsed, is_match in self._matches(files, hits, before, after, self._left):
                self._left -= is_match
                yield parsed

    def _matches(
        self, files: SessionFiles, hits: _Hits, before: int, after: int, most: float
    ) -> Iterator[tuple[ParsedRecord, bool]]:
        """A session's first matching events, one to a record, and their neighbours in each file."""
        search, on_damage = self._search, self._root.on_damage
        places = {file: {(hit.offset, hit.identity) for hit in each} for file, each in hits.items()}

        def reread(file: Transcript) -> Iterator[ParsedRecord]:
            if before or after:
                return read_transcript(file, search.wanted.for_context(), ignore)
            return read_at(file, search.wanted, [hit.offset for hit in hits[file]], on_damage)

        leading: defaultdict[Transcript, deque[ParsedRecord]] = defaultdict(
            lambda: deque(maxlen=min(before, sys.maxsize))
        )
        left, trailing = min(most, self._max_count or most), Counter[Transcript]()
        for file, parsed in interleaved(list(hits), reread):
            is_hit = (parsed.record.offset, parsed.identity) in places[file]
            for event in parsed.events:
                may_match = left and is_hit and search.wanted(event)
                match = search.matching(file, event, ignore) if may_match else None
                single = ParsedRecord([match or event], parsed.record, parsed.answered)
                if match:
                    yield from ((each, False) for each in leading.pop(file, ()))
                    yield single, True
                    left, trailing[file] = left - 1, after
                elif trailing[file]:
                    yield single, False
                    trailing[file] -= 1
                elif before:
                    leading[file].append(single)
            if not left and not trailing.total():
                return


def _may_have(file: Transcript, period: Period) -> bool:
    """Whether a file may have a record of this period, or damage to report."""
    known = file.summary
    return known is None or known.overlaps(period) or bool(known.damage(file.path))


def _own_hits(found: _Hits, sessions_at_hand: set[str]) -> _Hits:
    """The hits without copies and repeats. Only the files that share one need to be ranked."""
    holders = Counter(hit.identity for hits in found.values() for hit in hits)
    own: _Hits = {}
    shared: _Hits = {}
    for file, hits in found.items():
        if any(hit.forked_from or (hit.identity and holders[hit.identity] > 1) for hit in hits):
            shared[file] = _without_repeats(file, hits)
        else:
            own[file] = hits
    for file, hit in originals(shared, sessions_at_hand):
        own.setdefault(file, []).append(hit)
    return {file: kept for file, hits in own.items() if (kept := [h for h in hits if h.events])}


def _without_repeats(file: Transcript, hits: list[Hit]) -> list[Hit]:
    identities = Counter(hit.identity for hit in hits if hit.identity)
    offsets = sorted({hit.offset for hit in hits if identities[hit.identity] > 1})
    repeated = set()
    if offsets:
        with reporting(file.path, ignore), file.open() as opened:
            records, repeats = (each for at in offsets for each in opened.at(at)), Repeats(opened)
            repeated = {(r.offset, r.identity) for r in records if r.uuid and repeats.is_repeat(r)}
    unique = {(hit.offset, hit.identity, hit.events): hit for hit in hits}.values()
    return [hit for hit in unique if (hit.offset, hit.identity) not in repeated]
