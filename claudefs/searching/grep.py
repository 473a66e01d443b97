"""Searching sessions, the newest first, without waiting for the oldest to be read."""

from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from operator import attrgetter

from claudefs.disk.needles import Needles
from claudefs.errors import UsageError
from claudefs.model.arguments import SessionName, as_names, as_session_names
from claudefs.model.search import MatchCount
from claudefs.redaction import Redactor
from claudefs.root import Root, RootOrPath, as_roots
from claudefs.scan.workers import work_through
from claudefs.searching.hits import Owners, SessionHits
from claudefs.searching.query import Query
from claudefs.searching.spills import any_spill_holds
from claudefs.searching.stretches import stretches_of
from claudefs.searching.worker import Search, search_stretch
from claudefs.sessions.by_path import rereadable
from claudefs.sessions.events import Events
from claudefs.sessions.files import SessionFiles, transcripts_of
from claudefs.sessions.newest import NewestFirst, could_be_from, is_large
from claudefs.sessions.resolve import insisting_on
from claudefs.sessions.scope import ProjectName
from claudefs.sessions.selection import Selection, originals_outside, select_all, select_named
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter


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
    root, patterns = as_roots(root), as_names(pattern)
    if not patterns:
        raise UsageError("there is no pattern to search for")
    query = Query(*patterns, fixed=fixed, ignore_case=ignore_case, smart_case=smart_case, word=word)
    wanted = (wanted or EventFilter()).with_default(subagents=True)
    if names := as_session_names(sessions):
        named = select_named(root, names, project, subagents=bool(wanted.subagents)).sessions
        selection = Selection([files._replace(main=rereadable(files.main)) for files in named], [])
        root = insisting_on(root, (files.main for files in selection.sessions))
    else:
        selection = select_all(root, project, subagents=bool(wanted.subagents))
        selection = selection._replace(sessions=_with_orphans_joined(selection.sessions))
    needles = None
    if not thorough and is_large(transcripts_of(selection.sessions)):
        needles = prefilter(root, query, is_narrow=bool(names or project))
    search = Search(root.path, query, wanted, needles)
    return Matches(root, selection, search, max_count, (before, after), redact)


def _with_orphans_joined(sessions: list[SessionFiles]) -> list[SessionFiles]:
    """The subagents that are left of one session are searched, counted and named as one."""
    joined: list[SessionFiles] = []
    orphans: dict[str, SessionFiles] = {}
    for files in sessions:
        first = orphans.setdefault(files.main.session_id, files) if files.main.agent_id else files
        if first is files:
            joined.append(files)
        else:
            first.agents.append(files.main)
            first.copies.extend(files.copies)
    return joined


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
        selection: Selection,
        search: Search,
        max_count: int | None,
        context: tuple[int, int],
        redact: bool | Redactor,
    ) -> None:
        self.query = search.query
        self._root, self._selection, self._search = root, selection, search
        self._max_count = max_count
        self._found: Generator[SessionHits] | None = None
        self._current: SessionHits | None = None
        records = (parsed for hits in self._each() for parsed in hits.records(max_count, *context))
        super().__init__(records, redact)

    def counts(self) -> Iterator[MatchCount]:
        """The number of matching events in each session that has any.

        With a `max_count` of 1, it only tells which sessions have one, and is quicker.
        """
        for hits in self._each(one_is_enough=self._max_count == 1):
            count = min(hits.count, self._max_count or hits.count)
            yield MatchCount(session_id=hits.files.main.session_id, count=count)

    def title(self) -> str:
        """The title of the session that the latest result came from."""
        from claudefs.sessions.titles import redacted_title, title_of  # only a terminal asks

        file = self._current and self._current.files.main
        if not file or not (title := title_of(self._root, file)):
            return ""
        return redacted_title(file, title, self._redactor.text)[0] if self._redactor else title.text

    def close(self) -> None:
        """Stop searching, and end the workers."""
        super().close()
        if self._found:
            self._found.close()

    def _each(self, *, one_is_enough: bool = False) -> Iterator[SessionHits]:
        if self._max_count == 0:
            return
        search = self._search._replace(one_is_enough=one_is_enough)
        self._found = self._found or search_sessions(self._root, self._selection, search)
        for hits in self._found:
            self._current = hits
            yield hits
            self._root.on_idle()


def search_sessions(root: Root, selection: Selection, search: Search) -> Generator[SessionHits]:
    """The selected sessions that have hits of their own, the newest first.

    Sessions are searched from the last written. One is given out once all files that are left
    were written before its first hit: none of them can be newer, or be its original.
    """
    sessions = selection.sessions + originals_outside(root, selection)
    sessions.sort(key=lambda files: _last_written(files).written_ns, reverse=True)
    numbers = {file: number for number, files in enumerate(sessions) for file in files.transcripts}
    since = search.wanted.period.since if search.needles and search.wanted.period else None
    stretches = [
        part for file in numbers if could_be_from(file, since) for part in stretches_of(file)
    ]
    unfinished = Counter(numbers[stretch.file] for stretch in stretches)
    owners = Owners(search, selection.ids)
    pending = _Pending(root, selection, owners, trusts_times=is_large(numbers))
    with_hits: dict[int, SessionHits] = {}
    searched = 0  # all sessions before this one are done
    jobs = [(stretch, stretch.size) for stretch in stretches]
    results = work_through(partial(search_stretch, search), jobs, root.jobs, root.on_progress)
    with closing(results):
        for (file, _, _), found in results:
            number = numbers[file]
            if found and found.damage:
                root.on_damage(found.damage[0])
            if found and found.hits:
                owners.add(file, found)
                if number not in with_hits:
                    with_hits[number] = SessionHits(sessions[number], search, root.on_damage)
                with_hits[number].add(file, found)
            unfinished[number] -= 1
            while searched < len(sessions) and not unfinished[searched]:
                if searched in with_hits:
                    pending.add(with_hits.pop(searched))
                searched += 1
                if pending and searched < len(sessions):
                    yield from pending.release(_last_written(sessions[searched]))
    yield from pending.release(None)


def _last_written(files: SessionFiles) -> Transcript:
    if not (files.agents or files.copies):
        return files.main
    return max(files.transcripts, key=attrgetter("written_ns"))


class _Pending:
    """Sessions with hits, until it is known that they come next and which hits are their own."""

    def __init__(
        self, root: Root, selection: Selection, owners: Owners, *, trusts_times: bool
    ) -> None:
        self._owners, self._selected = owners, {files.main for files in selection.sessions}
        self._order = NewestFirst(root, trusts_times=trusts_times)
        self._waiting: dict[Transcript, SessionHits] = {}

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, session: SessionHits) -> None:
        if session.files.main in self._selected:
            self._order.add(session.files.main, session.last_dated)
            self._waiting[session.files.main] = session

    def release(self, unread: Transcript | None) -> Iterator[SessionHits]:
        """The sessions that can be given out, if `unread` is the newest file yet to be searched."""
        while main := self._order.first(unread):
            session = self._waiting[main]
            if unread and could_be_from(unread, session.earliest):
                return
            self._owners.keep_own(session)
            if not session.by_file and session.cut_short:
                self._owners.complete(session)
                continue
            self._order.pop()
            del self._waiting[main]
            if session.by_file:
                yield session
