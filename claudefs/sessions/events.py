"""The events of sessions, across their files."""

import heapq
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from io import BytesIO
from itertools import groupby
from operator import attrgetter

from claudefs import codec
from claudefs.disk.streams import Stream
from claudefs.errors import ClaudefsError, ignore
from claudefs.model.arguments import SessionName, as_session_names
from claudefs.model.events import Event
from claudefs.redaction import Redactor, as_redactor
from claudefs.root import Root, RootOrPath, as_roots
from claudefs.sessions.by_path import rereadable
from claudefs.sessions.files import SessionFiles
from claudefs.sessions.resolve import insisting_on
from claudefs.sessions.scope import ProjectName
from claudefs.sessions.selection import Selection, originals_outside, select_all, select_named
from claudefs.sessions.shortcuts import Shortcuts
from claudefs.sessions.spool import Spool
from claudefs.times import now
from claudefs.transcript.file import Transcript, reporting
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.ownership import UNDATED, Claims, rank_of
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.queue import concerns_queue
from claudefs.transcript.reader import EventReader, drop_first, keep_last, read_transcript

_SPARE = 50  # timestamps run out of order, and some files repeat others
_MOST_OPEN = 16  # a process may be allowed as few as 64 files
_Reader = Callable[[Transcript], Iterable[ParsedRecord]]


class Events(Iterator[Event]):
    """An iterator of events, which can give the transcripts' own lines instead."""

    def __init__(self, records: Iterable[ParsedRecord], redact: bool | Redactor = False) -> None:
        self._records, self._redactor = iter(records), as_redactor(redact)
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
        for (_, raw), same in groupby(with_events, lambda parsed: (parsed.offset, parsed.raw)):
            yield self._redactor.line(raw, next(same).events) if self._redactor else raw

    def close(self) -> None:
        """Stop reading, and release the files that are open."""
        self._events = iter(())
        if isinstance(self._records, Generator):
            self._records.close()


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
) -> Events:
    """The events of a session, or of several, in which what a fork copied comes once.

    With no session it reads all of them, or with `here` the newest of the current directory's
    project. `last` keeps so many from the end, `skip` drops so many from the start, and `active`
    leaves out what a rewind abandoned. A `thorough` reading decodes every line, and so reports all
    damage.
    """
    root, is_all = as_roots(root), session is None and not here
    wanted = (wanted or EventFilter()).with_default(subagents=is_all)
    subagents = bool(wanted.subagents)
    if is_all:
        selection = select_all(root, project, subagents=subagents)
    else:
        names = [None] if session is None else as_session_names(session)
        selection = select_named(root, names, project, subagents=subagents)
        root = insisting_on(root, (files.main for files in selection.sessions))
    records: Iterable[ParsedRecord]
    if last is not None and len(selection.sessions) == 1 and not (is_all or active):
        records = read_last(root, selection.sessions[0], wanted, last)
    else:
        records = _read_selection(root, selection, wanted, is_all, active, thorough)
        records = records if last is None else keep_last(last, records)
    for files in selection.sessions:
        if files.main.unwritten_reply == "" and last is not None and wanted.kinds == {"reply"}:
            raise ClaudefsError("neither the transcript nor the hook has this turn's last reply")
        if files.main.unwritten_reply:
            records = _with_unwritten_reply(records, files.main, wanted)
            records = records if last is None else keep_last(last, records)
    return Events(drop_first(skip, records) if skip else records, redact)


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


def _read_selection(
    root: Root,
    selection: Selection,
    wanted: EventFilter,
    oldest_first: bool,
    active: bool,
    thorough: bool,
) -> Iterator[ParsedRecord]:
    """The sessions one by one. A record that several hold comes from its original."""
    everything = selection.sessions + selection.others
    is_one_file = len(everything) == 1 and len(everything[0].transcripts) == 1
    claims = None if is_one_file else Claims(selection.ids)
    shortcuts = Shortcuts(root, everything, wanted, thorough=thorough or active)
    sessions, others = (list(filter(shortcuts.may_hold, each)) for each in selection)
    if oldest_first:
        sessions.sort(key=lambda files: rank_of(files.main))
    # An original that is printed later than its fork, or not at all, must claim its records first.
    originals = originals_outside(root, Selection(sessions, others))
    ranked = [files.main for files in (*sessions, *originals)] if claims else []
    unclaimed = dict.fromkeys(sorted(ranked, key=rank_of, reverse=True))
    shortcuts.sift_ahead(sessions)
    with closing(shortcuts):
        for files in sessions:
            while claims and files.main in unclaimed:
                if (lowest := unclaimed.popitem()[0]) is not files.main:
                    claims.claim_file(lowest)
            if active:
                yield from _merged(*_active_branches(root, files, wanted), claims)
            else:
                yield from _merged(files.transcripts, shortcuts.read, claims)


def read_last(
    root: Root,
    files: SessionFiles,
    wanted: EventFilter,
    last: int,
    ends: dict[str, int] | None = None,
) -> Iterable[ParsedRecord]:
    """The last events of a session, of each file up to its offset in `ends` if that is given."""
    claims, spare = Claims(), _SPARE if files.agents else 0

    def read_end(file: Transcript) -> Iterator[ParsedRecord]:
        with (
            reporting(file.path, root.on_damage),
            EventReader(file, wanted, root.on_damage) as reader,
        ):
            end = reader.file.size if ends is None else ends.get(file.path, 0)
            yield from reader.last(last + spare, end)

    merged = interleaved(files.transcripts, read_end)
    return keep_last(last, (p for file, p in merged if not claims.is_copy(p.record, file.path)))


def _active_branches(
    root: Root, files: SessionFiles, wanted: EventFilter
) -> tuple[list[Transcript], _Reader]:
    """The files that a session's active branch takes in, and a reader of what is active there."""
    from claudefs.sessions.subagents import active_threads  # 6 ms

    main = rereadable(files.main)
    threads = active_threads(insisting_on(root, [main]), main, subagents=bool(wanted.subagents))
    return list(threads), lambda file: threads[file].active_records(wanted)


def _merged(
    files: list[Transcript], read: _Reader, claims: Claims | None
) -> Iterator[ParsedRecord]:
    """The records with wanted events in one session's files, without copies."""
    if claims is None and len(files) == 1:
        return filter(attrgetter("events"), read(files[0]))
    return _without_copies(files, read, claims)


def _without_copies(
    files: list[Transcript], read: _Reader, claims: Claims | None
) -> Iterator[ParsedRecord]:
    def with_events(file: Transcript) -> Iterator[ParsedRecord]:
        # Queued input can give its event at one record here, and at another in a fork.
        return (p for p in read(file) if p.events or concerns_queue(p.record))

    for file, parsed in interleaved(files, with_events):
        if not (claims and claims.is_copy(parsed.record, file.path)) and parsed.events:
            yield parsed


def interleaved(
    files: list[Transcript], read: _Reader
) -> Iterator[tuple[Transcript, ParsedRecord]]:
    """The records of a session's files, merged by time, and each file's in their own order.

    A file is opened when its time comes, and read at once if many are open. Of records with one
    time, an original's comes first.
    """
    if len(files) == 1:
        yield from ((files[0], parsed) for parsed in read(files[0]))
        return
    ranked = [*files[:1], *sorted(files[1:], key=rank_of)]
    starts = ["", *(file.opening.first_dated or UNDATED for file in ranked[1:])]
    # Each file has one entry: its next record, or None while it has not been opened.
    heap: list[tuple[str, int, ParsedRecord | None]] = [
        (start, number, None) for number, start in enumerate(starts[: len(ranked)])
    ]
    heapq.heapify(heap)
    streams: dict[int, Iterator[ParsedRecord]] = {}
    opened: set[int] = set()
    with closing(Spool()) as spool:
        while heap:
            time, number, parsed = heapq.heappop(heap)
            if parsed is not None:
                yield ranked[number], parsed
            elif len(opened) < _MOST_OPEN:
                streams[number] = iter(read(ranked[number]))
                opened.add(number)
            else:
                streams[number] = spool.hold(read(ranked[number]))
            if following := next(streams[number], None):
                heapq.heappush(heap, (following.record.get("timestamp") or time, number, following))
            else:
                del streams[number]
                opened.discard(number)
