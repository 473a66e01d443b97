"""Searching sessions, the newest first, without waiting for the oldest to be read."""

import sys
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from zlib import crc32

from claudefs.disk.needles import Needles
from claudefs.errors import UsageError, ignore
from claudefs.model.events import MatchCount
from claudefs.model.sessions import SessionName
from claudefs.redaction import Redactor
from claudefs.root import Root, RootOrPath, as_root
from claudefs.scan.workers import work_through
from claudefs.searching.query import Query
from claudefs.searching.spills import any_spill_holds
from claudefs.searching.worker import Hit, Search, search_stretch, stretches_of
from claudefs.sessions.events import Events, as_names, interleaved
from claudefs.sessions.files import SessionFiles
from claudefs.sessions.newest import NewestFirst, could_be_from, is_large
from claudefs.sessions.resolve import insisting_on, rereadable
from claudefs.sessions.scope import ProjectName
from claudefs.sessions.selection import Selection, originals_outside, select_all, select_named
from claudefs.transcript.file import Transcript, reporting
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.ownership import UNDATED, Rank, rank_of
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.reader import EventReader

_Hits = dict[tuple[int, int], Hit]  # by offset and checksum, since a line can hold two records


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
) -> "Matches":
    """The events whose text or tool input matches any pattern, the newest session first.

    Each session gives at most `max_count`, each with so many events `before` and `after` it.
    A `thorough` search decodes every line, and so reports all damage.
    """
    root, patterns = as_root(root), [pattern] if isinstance(pattern, str) else list(pattern)
    if not patterns:
        raise UsageError("there is no pattern to search for")
    query = Query(*patterns, fixed=fixed, ignore_case=ignore_case, smart_case=smart_case, word=word)
    wanted = (wanted or EventFilter()).with_default(subagents=True)
    if names := as_names(sessions):
        named = select_named(root, names, project, subagents=bool(wanted.subagents)).sessions
        selection = Selection([files._replace(main=rereadable(files.main)) for files in named], [])
        root = insisting_on(root, (files.main for files in named))
    else:
        selection = select_all(root, project, subagents=bool(wanted.subagents))
    files = (file for session in selection.sessions for file in session.transcripts)
    needles = None
    if not thorough and is_large(files):
        needles = prefilter(root, query, is_narrow=bool(names or project))
    search = Search(root.path, query, wanted, needles)
    found = search_sessions(root, selection, search) if max_count != 0 else iter(())
    return Matches(root, query, found, max_count, (before, after), redact)


def prefilter(root: Root, query: Query, *, is_narrow: bool) -> Needles | None:
    """The needles for a search.

    Finding the results that spilled costs one more pass over each transcript. A search of a whole
    root saves it where no spill holds a needle.
    """
    needles = query.needles()
    if needles and (is_narrow or any_spill_holds(root, needles)):
        return query.needles(or_spills=True)
    return needles


class Matches(Events):
    """What a search finds: an iterator of events, which can give `lines` or `counts` instead."""

    def __init__(
        self,
        root: Root,
        query: Query,
        found: Iterator["SessionHits"],
        max_count: int | None,
        context: tuple[int, int],
        redact: bool | Redactor,
    ) -> None:
        self.query = query
        self._root, self._found, self._max_count = root, found, max_count
        self._current: SessionHits | None = None
        records = (parsed for hits in self._each() for parsed in hits.records(max_count, *context))
        super().__init__(records, redact)

    def counts(self) -> Iterator[MatchCount]:
        """The number of matching events in each session that has any."""
        for hits in self._each():
            count = min(hits.count, self._max_count or hits.count)
            yield MatchCount(session_id=hits.files.main.session_id, count=count)

    def title(self) -> str:
        """The title of the session that the latest result came from."""
        from claudefs.sessions.titles import title_of  # 12 ms, and only a terminal asks

        title = self._current and title_of(self._root, self._current.files.main)
        text = title.text if title else ""
        return self._redactor.text(text) if self._redactor else text

    def _each(self) -> Iterator["SessionHits"]:
        for hits in self._found:
            self._current = hits
            yield hits
            self._root.on_idle()


class SessionHits:
    """The hits in one session's files."""

    def __init__(self, files: SessionFiles, search: Search) -> None:
        self.files, self._search = files, search
        self.by_file: dict[Transcript, _Hits] = {}

    @property
    def count(self) -> int:
        return sum(hit.events for hits in self.by_file.values() for hit in hits.values())

    def records(self, most: int | None, before: int, after: int) -> Iterator[ParsedRecord]:
        """The first `most` matching events, each with so many events around it, one to a record."""
        has_context = bool(before or after)
        files = [file for file in self.files.transcripts if has_context or file in self.by_file]
        leading: deque[ParsedRecord] = deque(maxlen=min(before, sys.maxsize))
        left, trailing = float("inf") if most is None else most, 0
        for file, parsed in interleaved(files, partial(self._reread, whole=has_context)):
            is_hit = (parsed.offset, crc32(parsed.raw)) in self.by_file.get(file, ())
            for event in parsed.events:
                match = self._search.matching(file, event, ignore) if left and is_hit else None
                single = parsed._replace(events=[match or event])
                if match:
                    yield from (*leading, single)
                    leading.clear()
                    left, trailing = left - 1, after
                elif trailing:
                    yield single
                    trailing -= 1
                else:
                    leading.append(single)
            if not left and not trailing:
                return

    def _reread(self, file: Transcript, whole: bool) -> Iterator[ParsedRecord]:
        with reporting(file.path, ignore), EventReader(file, self._search.wanted, ignore) as reader:
            offsets = sorted({offset for offset, _ in self.by_file.get(file, ())})
            yield from reader.between() if whole else reader.at(offsets)


def search_sessions(root: Root, selection: Selection, search: Search) -> Iterator[SessionHits]:
    """The selected sessions that have hits of their own, the newest first.

    Sessions are searched from the last written. One is given out once all files that are left
    were written before its first hit: none of them can be newer, or be its original.
    """
    sessions = selection.sessions + originals_outside(root, selection)
    sessions.sort(key=lambda files: _last_written(files).mtime_ns, reverse=True)
    numbers = {file: number for number, files in enumerate(sessions) for file in files.transcripts}
    stretches = [stretch for file in numbers for stretch in stretches_of(file)]
    unfinished = Counter(numbers[stretch.file] for stretch in stretches)
    pending = _Pending(root, selection, trusts_times=is_large(numbers))
    found: dict[int, SessionHits] = {}
    searched = 0  # all sessions before this one are done
    jobs = [(stretch, stretch.size) for stretch in stretches]
    results = work_through(partial(search_stretch, search), jobs, root.jobs, root.on_progress)
    with closing(results):
        for (file, _, _), (hits, damage) in results:
            for fault in damage:
                root.on_damage(fault)
            number = numbers[file]
            if hits:
                session = found.setdefault(number, SessionHits(sessions[number], search))
                in_file = session.by_file.setdefault(file, {})
                in_file.update(((hit.offset, hit.checksum), hit) for hit in hits)
            unfinished[number] -= 1
            while searched < len(sessions) and not unfinished[searched]:
                if searched in found:
                    pending.add(found.pop(searched))
                searched += 1
                if pending and searched < len(sessions):
                    yield from pending.release(_last_written(sessions[searched]))
    yield from pending.release(None)


def _last_written(files: SessionFiles) -> Transcript:
    return max(files.transcripts, key=lambda file: file.mtime_ns)


class _Pending:
    """Sessions with hits, until it is known that they come next and which hits are their own."""

    def __init__(self, root: Root, selection: Selection, *, trusts_times: bool) -> None:
        self._ids, self._selected = selection.ids, {files.main for files in selection.sessions}
        self._order = NewestFirst(root, trusts_times=trusts_times)
        self._waiting: dict[Transcript, tuple[SessionHits, str]] = {}  # with the first hit's time
        self._owners: dict[str, Rank] = {}  # of each record that was hit, by its identity

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, session: SessionHits) -> None:
        earliest = UNDATED
        for file, hits in session.by_file.items():
            rank = rank_of(file)
            for hit in hits.values():
                earliest = min(earliest, hit.timestamp or earliest)
                if hit.identity:
                    self._owners[hit.identity] = min(self._owners.get(hit.identity, rank), rank)
        if session.files.main in self._selected:
            self._order.add(session.files.main)
            self._waiting[session.files.main] = session, earliest

    def release(self, unread: Transcript | None) -> Iterator[SessionHits]:
        """The sessions that can be given out, if `unread` is the newest file yet to be searched."""
        while main := self._order.first(unread):
            session, earliest = self._waiting[main]
            if unread and could_be_from(unread, earliest):
                return
            self._order.pop()
            del self._waiting[main]
            own = {file: self._own(rank_of(file), hits) for file, hits in session.by_file.items()}
            session.by_file = {file: hits for file, hits in own.items() if hits}
            if session.by_file:
                yield session

    def _own(self, rank: Rank, hits: _Hits) -> _Hits:
        return {
            key: hit
            for key, hit in hits.items()
            if hit.events
            and hit.forked_from not in self._ids
            and self._owners.get(hit.identity or "", rank) == rank
        }
