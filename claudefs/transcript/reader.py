"""Reading one transcript as events: all of it, or its end."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property

from claudefs.disk import lines
from claudefs.disk.jsonl import Entry
from claudefs.disk.needles import Needles, lines_holding
from claudefs.errors import OnDamage, ignore
from claudefs.transcript.file import Transcript, reporting
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.parser import EventParser

_FIRST_WINDOW = 1 << 14
_LARGEST_WINDOW = 2 << 20


class EventReader:
    """An open transcript, and a parser that knows whose it is.

    A `bare` one is for counting, and looks up no more than the filter needs. Its
    events may lack their session, project and tool, and repeats are left for the caller to drop.
    """

    def __init__(
        self,
        transcript: Transcript,
        wanted: EventFilter,
        on_damage: OnDamage,
        *,
        bare: bool = False,
    ) -> None:
        self.file = transcript.open(on_damage)
        self._transcript, self._wanted, self._bare = transcript, wanted, bare

    @cached_property
    def parser(self) -> EventParser:
        """Made on first use, since most files of a search hold no hit."""
        file = self._transcript
        if self._bare:
            parser = EventParser(self.file, None, file.agent_id, None)
            parser.pairs_calls, parser.drops_repeats = bool(self._wanted.tools), False
            return parser
        session_id = file.owner or file.opening.session_id
        return EventParser(self.file, session_id, file.agent_id, file.project)

    def __enter__(self) -> "EventReader":
        return self

    def __exit__(self, *_: object) -> None:
        self.file.__exit__()

    def read(self, entries: Iterable[Entry]) -> Iterator[ParsedRecord]:
        """Each of these records, with those of its events that are wanted."""
        feed, wanted, file = self.parser.feed, self._wanted, self._transcript
        speaker, is_wanted = file.inline_agent, wanted.__call__  # a method is quicker to call
        everyone = not speaker and (wanted.subagents or file.agent_id or file.opening.is_sidechain)
        for offset, raw, record in entries:
            events = []
            for event in feed(offset, record):
                if (everyone or event.agent_id == speaker) and is_wanted(event):
                    events.append(event)
            yield ParsedRecord(events, raw, record, offset)

    def between(self, start: int = 0, end: int | None = None) -> Iterator[ParsedRecord]:
        self.parser.jump()
        entries = self.file.forward(start, end)
        if not self.file.file.seekable():
            entries = self.parser.calls.reading_ahead(entries)
        elif start and not self._bare:
            self.parser.repeats.look_back_from(start)
        return self.read(entries)

    def at(self, offsets: Iterable[int]) -> Iterator[ParsedRecord]:
        for offset in offsets:
            self.parser.jump()
            yield from self.read(self.file.decode(offset, self.file.line_at(offset), ignore))

    def holding(
        self, needles: Needles, start: int = 0, end: int | None = None
    ) -> Iterator[ParsedRecord]:
        """The records whose lines hold a needle, and those that give out queued input."""
        return self.on_lines(lines_holding(self.file.file, needles, start, end))

    def on_lines(self, chosen: Iterable[lines.Line]) -> Iterator[ParsedRecord]:
        """The records on some of the file's lines, and those that give out queued input.

        Queued text is stored on one line, and becomes an event on a later one.
        """
        file, position = self.file, -1
        for start, end, line in chosen:
            if start < position:
                continue
            if start > position:
                self.parser.jump()
            position = end
            yield from self.read(file.decode(start, line, file.on_damage))
            if self.parser.has_queued_input:
                for offset, stop, following in lines.forward(file.file, end):
                    position = stop
                    yield from self.read(file.decode(offset, following, file.on_damage))
                    if not self.parser.has_queued_input:
                        break

    def last(self, count: int, end: int) -> Iterable[ParsedRecord]:
        """The records that hold the last `count` wanted events before `end`."""
        if not self.file.file.seekable():
            return keep_last(count, self.between())
        return keep_last(count, reversed(list(self._backward(count, end))))

    def _backward(self, count: int, end: int) -> Iterator[ParsedRecord]:
        """The records with wanted events before `end`, last first, until they hold `count`."""
        window = _FIRST_WINDOW
        while count > 0 and end > 0:
            start = lines.line_start(self.file.file, max(end - window, 0))
            found = [parsed for parsed in self.between(start, end) if parsed.events]
            while found and count > 0:
                count -= len(found[-1].events)
                yield found.pop()
            end, window = start, min(window * 2, _LARGEST_WINDOW)


def read_transcript(
    transcript: Transcript, wanted: EventFilter, on_damage: OnDamage, start: int = 0
) -> Iterator[ParsedRecord]:
    """Every record of a file from `start` on, also those with no wanted event."""
    with (
        reporting(transcript.path, on_damage),
        EventReader(transcript, wanted, on_damage) as reader,
    ):
        yield from reader.between(start)


def read_spans(
    transcript: Transcript, wanted: EventFilter, spans: list[tuple[int, int]], on_damage: OnDamage
) -> Iterator[ParsedRecord]:
    """The records between these pairs of offsets, where the others cannot matter to them."""
    if not spans:
        return
    with (
        reporting(transcript.path, on_damage),
        EventReader(transcript, wanted, on_damage) as reader,
    ):
        yield from reader.read(entry for span in spans for entry in reader.file.forward(*span))


def read_matching(
    transcript: Transcript, wanted: EventFilter, needles: Needles, on_damage: OnDamage
) -> Iterator[ParsedRecord]:
    """The records with wanted events, among the lines that hold a needle."""
    with (
        reporting(transcript.path, on_damage),
        EventReader(transcript, wanted, on_damage) as reader,
    ):
        yield from (parsed for parsed in reader.holding(needles) if parsed.events)


def keep_last(count: int, records: Iterable[ParsedRecord]) -> deque[ParsedRecord]:
    """The records that hold the last `count` events."""
    kept: deque[ParsedRecord] = deque()
    surplus = -count
    for parsed in records:
        if parsed.events:
            kept.append(parsed)
            surplus += len(parsed.events)
            while kept and surplus >= len(kept[0].events):
                surplus -= len(kept.popleft().events)
    if surplus > 0:
        del kept[0].events[:surplus]
    return kept


def drop_first(count: int, records: Iterable[ParsedRecord]) -> Iterator[ParsedRecord]:
    """The records without their first `count` events."""
    for parsed in records:
        dropped = min(count, len(parsed.events))
        del parsed.events[:dropped]
        count -= dropped
        if parsed.events:
            yield parsed
