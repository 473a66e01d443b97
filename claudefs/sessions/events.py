"""The events of sessions, across their files."""

from array import array
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from heapq import nlargest
from io import BytesIO
from itertools import chain, groupby, islice
from operator import attrgetter, itemgetter

from claudefs.base import codec
from claudefs.base.disk.files import Stream
from claudefs.base.errors import ClaudefsError, UsageError, ignore
from claudefs.base.root import Root, RootOrPath, as_roots, quietly
from claudefs.base.times import now
from claudefs.index import open_index, recall
from claudefs.model.arguments import SessionName, as_session_names
from claudefs.model.events import Event
from claudefs.redaction import Redactor, as_redactor
from claudefs.sessions.by_path import rereadable
from claudefs.sessions.files import SessionFiles, is_uuid, transcripts_of
from claudefs.sessions.merging import Reader, interleaved, merged
from claudefs.sessions.resolve import raising_for
from claudefs.sessions.scope import ProjectName
from claudefs.sessions.selection import Selection, originals_outside, select_all, select_named
from claudefs.transcript.file import Transcript, reporting
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.ownership import Claims, rank_of
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.reader import (
    EventReader,
    drop_first,
    keep_first,
    keep_last,
    read_at,
    read_transcript,
)
from claudefs.transcript.repeats import QUEUE_SUBTYPES

_SPARE = 50  # timestamps run out of order, and some files repeat others


class Events(Iterator[Event]):
    """An iterator of events, which can give the transcripts' own lines instead."""

    def __init__(
        self,
        records: Iterable[ParsedRecord],
        redact: bool | Redactor = False,
        rewinds: Callable[[Event], bool] | None = None,
    ) -> None:
        self._source = self._records = iter(records)
        self._rewinds = rewinds
        self._redactor = as_redactor(redact)
        if self._redactor:
            self._records = _telling_of_calls(self._records, self._redactor)
        self._events: Iterator[Event] = (e for parsed in self._records for e in parsed.events)
        if self._redactor:
            self._events = map(self._redactor.event, self._events)

    def __iter__(self) -> Iterator[Event]:
        return self._events

    def __next__(self) -> Event:
        return next(self._events)

    def lines(self) -> Iterator[bytes]:
        """The line of JSON behind each event, once for all the events that it holds."""
        with_events = (parsed for parsed in self._records if parsed.events)
        for (_, raw), same in groupby(with_events, attrgetter("record.offset", "record.raw")):
            yield self._redactor.line(raw, next(same).events) if self._redactor else raw

    def transform(self, change: Callable[[Event], Iterable[Event]], most: int | None) -> None:
        """Give in place of each event what `change` makes of it, and at most so many in all."""
        self._events = islice(chain.from_iterable(map(change, self._events)), most)

    def is_rewound(self, event: Event) -> bool:
        """Whether a rewind has abandoned this event, which must be the latest that was given."""
        return bool(self._rewinds and self._rewinds(event))

    def close(self) -> None:
        """Stop reading, and release the files that are open."""
        self._events = iter(())
        if isinstance(self._source, Generator):
            self._source.close()


def _telling_of_calls(
    records: Iterator[ParsedRecord], redactor: Redactor
) -> Iterator[ParsedRecord]:
    """Show a redactor each result's call, also one that is not printed: it may name a secret."""
    for parsed in records:
        for step in parsed.answered if parsed.events else ():
            redactor.note_call(step.event)
        yield parsed


def read_events(
    root: RootOrPath,
    session: SessionName | Iterable[SessionName] | None = None,
    *,
    project: ProjectName = None,
    wanted: EventFilter | None = None,
    last: int | None = None,
    skip: int = 0,
    active: bool = False,
    here: bool = False,
    redact: bool | Redactor = False,
    thorough: bool = False,
    limit: int | None = None,
    turn: int | str | None = None,
    per_session: bool = False,
) -> Events:
    """The events of a session, or of several, in which what a fork copied comes once.

    With no session it reads all of them, or with `here` the newest of the current directory's
    project. `last` keeps so many from the end: the latest of all sessions, or of each with
    `per_session`. `skip` drops so many from the start, and `limit` keeps so many of the rest.
    `turn` is a turn's number, a range such as `3..5`, or the uuid of one of its events. `active`
    leaves out what a rewind abandoned. A `thorough` reading decodes every line, and so reports all
    damage.
    """
    root, is_all = as_roots(root), session is None and not here
    if session is None and is_uuid(str(turn)):
        from claudefs.sessions.turns import holder_of

        session, is_all = holder_of(root, project, str(turn)), False
    wanted = (wanted or EventFilter()).with_default(subagents=is_all)
    subagents = bool(wanted.subagents)
    if is_all:
        selection = select_all(root, project, subagents=subagents)
    else:
        names = [None] if session is None else as_session_names(session)
        selection = select_named(root, names, project, subagents=subagents)
        root = raising_for(root, (files.main for files in selection.sessions))
    records: Iterable[ParsedRecord]
    rewinds = None if active else _Rewinds(root, selection.sessions, subagents)
    by_index = is_all and not (active or thorough)
    if turn is not None:
        if is_all or active:
            raise UsageError("a turn is read neither from all sessions nor from an active branch")
        from claudefs.sessions.turns import read_turns  # a plain `tail` does without it

        records = read_turns(root, selection.sessions, wanted, str(turn))
    elif (
        last is not None
        and (per_session or len(selection.sessions) == 1)
        and not (is_all or active)
    ):
        records = chain.from_iterable(read_last(root, s, wanted, last) for s in selection.sessions)
    elif last is not None and by_index:
        records = _read_latest(root, selection, wanted, last)
    elif by_index and wanted.is_narrow:
        records = _read_by_index(root, selection, wanted)
    else:
        records = _read_whole(root, selection, wanted, oldest_first=is_all, active=active)
    if last is not None and not per_session:
        records = keep_last(last, records)
    for files in selection.sessions:
        if files.main.unwritten_reply == "" and last is not None and wanted.kinds == {"reply"}:
            raise ClaudefsError("neither the transcript nor the hook has this turn's last reply")
        if files.main.unwritten_reply:
            records = _with_unwritten_reply(records, files.main, wanted)
            records = records if last is None else keep_last(last, records)
    records = drop_first(skip, records) if skip else records
    return Events(records if limit is None else keep_first(limit, records), redact, rewinds)


class _Rewinds:
    """Finds out what rewinds have abandoned, for one session at a time."""

    def __init__(self, root: Root, sessions: list[SessionFiles], subagents: bool) -> None:
        self._root, self._sessions, self._subagents = quietly(root), sessions, subagents
        self._session_id: str | None = None
        self._abandoned: set[tuple[str | None, str | None]] = set()

    def __call__(self, event: Event) -> bool:
        if event.session_id != self._session_id:
            self._session_id, self._abandoned = event.session_id, set()
            mains = (files.main for files in self._sessions)
            main = next((each for each in mains if each.session_id == event.session_id), None)
            if main and main.may_rewind_since(event.timestamp):
                from claudefs.sessions.subagents import abandoned_in  # most sessions have no need

                self._abandoned = abandoned_in(self._root, main, self._subagents)
        return (event.uuid, event.timestamp) in self._abandoned


def _with_unwritten_reply(
    records: Iterable[ParsedRecord], file: Transcript, wanted: EventFilter
) -> Iterator[ParsedRecord]:
    """The records, and then the reply that a Stop hook was told of, unless that is their last."""
    is_written = False
    for parsed in records:
        for event in parsed.events:
            if event.kind == "reply" and event.agent_id == file.agent_id:
                is_written = event.text == file.unwritten_reply
        yield parsed
    if not is_written:
        message = {"role": "assistant", "content": [{"type": "text", "text": file.unwritten_reply}]}
        record = {"type": "assistant", "timestamp": now(), "cwd": file.project, "message": message}
        told = Transcript(file.path, file.session_id, stream=Stream(BytesIO(codec.dumps(record))))
        yield from read_transcript(told, wanted, ignore)


def _read_by_index(root: Root, selection: Selection, wanted: EventFilter) -> Iterator[ParsedRecord]:
    """The oldest session first, and of each only the lines at which the index has a wanted fact."""
    claims, offsets = Claims(selection.ids), {}
    # Queued input can give its event at one record here, and at another in a fork.
    sought = wanted.with_meta()
    with open_index(root) as index:
        selected, others = map(transcripts_of, selection)
        files = list(index.summaries(selected + others))
        index.report_damage(selected)
        for file, facts in index.facts(sorted(files, key=rank_of), sought):
            facts = [f for f in facts if f.kind != "meta" or f.subtype in QUEUE_SUBTYPES]
            if own := [f.offset for f in claims.own(facts, file) if f.kind != "meta"]:
                offsets[file] = array("Q", own)

    def read(file: Transcript) -> Iterator[ParsedRecord]:
        return filter(attrgetter("events"), read_at(file, wanted, offsets[file], root.on_damage))

    sessions = [each for each in selection.sessions if any(map(offsets.get, each.transcripts))]
    for session in sorted(sessions, key=lambda files: rank_of(files.main)):
        files = [file for file in session.transcripts if file in offsets]
        yield from map(itemgetter(1), interleaved(files, read))


def _read_latest(
    root: Root, selection: Selection, wanted: EventFilter, count: int
) -> list[ParsedRecord]:
    """At least so many of the latest events of all sessions, if there are, in order of time."""
    reach = count or 1
    while True:
        since = _time_of_latest(root, transcripts_of(selection.sessions), wanted, reach)
        recent = wanted.starting_at(since)
        if recent.is_narrow:
            found = list(_read_by_index(root, selection, recent))
        else:
            found = list(_read_whole(root, selection, recent, oldest_first=True, active=False))
        if since is None or sum(len(parsed.events) for parsed in found) >= count:
            return sorted(found, key=lambda parsed: parsed.record.timestamp or "")
        reach *= 4  # some were copies, or are not shown


def _time_of_latest(
    root: Root, files: list[Transcript], wanted: EventFilter, count: int
) -> str | None:
    """The time from which the index has so many wanted facts; None if it has fewer."""
    times: list[str] = []
    with open_index(root) as index:
        ends = {file: summary.latest or "" for file, summary in index.summaries(files).items()}
        for file, facts in index.facts(sorted(ends, key=ends.__getitem__, reverse=True), wanted):
            if len(times) == count and ends[file] < times[-1]:
                break
            times = nlargest(count, times + [fact.timestamp for fact in facts if fact.timestamp])
    return times[-1] if len(times) == count else None


def _read_whole(
    root: Root, selection: Selection, wanted: EventFilter, *, oldest_first: bool, active: bool
) -> Iterator[ParsedRecord]:
    """Every line of each session in turn. A record that several hold comes from its original."""
    sessions, outside = selection.sessions, []
    is_one_file = len(transcripts_of(sessions + selection.others)) == 1
    claims = None if is_one_file else Claims(selection.ids)
    if selection.others:
        with open_index(quietly(root)) as index:
            outside = originals_outside(index, selection)
    if oldest_first:
        recall(root, transcripts_of(sessions))
        sessions = sorted(sessions, key=lambda files: rank_of(files.main))
    # An original that is printed later than its fork, or not at all, must claim its records first.
    ranked = [*(files.main for files in sessions), *outside] if claims else []
    unclaimed = dict.fromkeys(sorted(ranked, key=rank_of, reverse=True))
    for files in sessions:
        while claims and files.main in unclaimed:
            if (lowest := unclaimed.popitem()[0]) is not files.main:
                for part in lowest.parts:
                    claims.claim_file(part)
        if active:
            yield from merged(*_active_branches(root, files, wanted), claims)
        else:
            read = partial(read_transcript, wanted=wanted, on_damage=root.on_damage)
            yield from merged(files.transcripts, read, claims)


def read_last(
    root: Root,
    files: SessionFiles,
    wanted: EventFilter,
    last: int,
    ends: dict[str, int] | None = None,
) -> Iterable[ParsedRecord]:
    """The last events of a session, of each file up to its offset in `ends` if that is given."""
    spare = _SPARE if files.transcripts[1:] else 0

    def read_end(file: Transcript) -> Iterator[ParsedRecord]:
        with (
            reporting(file.path, root.on_damage),
            EventReader(file, wanted, root.on_damage) as reader,
        ):
            end = reader.file.size if ends is None else ends.get(file.path, 0)
            yield from reader.last(last + spare, end)

    return keep_last(last, merged(files.transcripts, read_end, Claims()))


def _active_branches(
    root: Root, files: SessionFiles, wanted: EventFilter
) -> tuple[list[Transcript], Reader]:
    """The files that a session's active branch takes in, and a reader of what is active there."""
    from claudefs.sessions.subagents import active_threads  # a plain `tail` does without it

    main = rereadable(files.main)
    threads = active_threads(raising_for(root, [main]), main, subagents=bool(wanted.subagents))
    return list(threads), lambda file: threads[file].active_records(wanted)
