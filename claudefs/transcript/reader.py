"""Reading one transcript as events: all of it, some of its lines, or its end."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from claudefs.base.disk import lines
from claudefs.base.disk.needles import Needles, lines_holding
from claudefs.base.errors import OnDamage, ignore
from claudefs.transcript.classify import placeholder
from claudefs.transcript.file import Transcript, reporting
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.parser import EventParser
from claudefs.transcript.records import Record

_FIRST_WINDOW = 1 << 14
_LARGEST_WINDOW = 2 << 20
_NEAR = 1 << 13  # reading through fewer bytes is quicker than jumping over them


class EventReader:
    """An open transcript, which gives the wanted events, each marked with whose it is.

    With `bare=True` it skips the lookups for session, project and tool, unless the filter needs
    them, and leaves repeats for the caller to drop.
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
        self.session_id = None if bare else transcript.owner or transcript.opening.session_id
        self.project = None if bare else transcript.project

    @cached_property
    def parser(self) -> EventParser:
        """Made on first use, since most files of a search hold no hit."""
        parser = EventParser(self.file, self._transcript.agent_id)
        if self._bare:
            parser.pairs_calls, parser.drops_repeats = bool(self._wanted.tools), False
        return parser

    @cached_property
    def _teammate(self) -> str | None:
        return None if self._bare else self._transcript.teammate()

    def __enter__(self) -> "EventReader":
        return self

    def __exit__(self, *_: object) -> None:
        self.file.__exit__()

    def read(self, records: Iterable[Record]) -> Iterator[ParsedRecord]:
        """Each of these records, with those of its events that are wanted."""
        parser, wanted, file = self.parser, self._wanted, self._transcript
        speaker, is_wanted, has_meta = file.inline_agent, wanted.__call__, "meta" in wanted.kinds
        everyone = not speaker and (wanted.subagents or file.agent_id or file.opening.is_sidechain)
        for record in records:
            parsed, agent_id = parser.parse(record), parser.agent_of(record)
            self.session_id = self.session_id or record.session_id or None
            self.project = self.project or record.cwd or None
            if record.agent_name and record.team_name and not agent_id:  # a teammate in a pane
                self._teammate = record.agent_name
            events, parsed.events = parsed.events, []
            if everyone or agent_id == speaker:
                for event in events or ([placeholder(record)] if has_meta else ()):
                    event.session_id, event.agent_id = self.session_id, agent_id
                    event.project, event.timestamp = self.project, record.timestamp
                    event.uuid, event.parent_uuid = record.uuid or None, record.parent_uuid or None
                    if is_wanted(event):
                        event.agent = self._teammate if agent_id == file.agent_id else None
                        parsed.events.append(event)
            yield parsed

    def between(self, start: int = 0, end: int | None = None) -> Iterator[ParsedRecord]:
        self.parser.jump()
        records = self.file.forward(start, end)
        if not self.file.file.seekable():
            records = self.parser.calls.reading_ahead(records)
        elif start and self.parser.drops_repeats:
            self.parser.repeats.look_back_from(start)
        return self.read(records)

    def at(self, offsets: Iterable[int], near: int = _NEAR) -> Iterator[ParsedRecord]:
        """The records on the lines at these offsets, in order. A gap up to `near` is read too."""
        chosen, position = set(offsets), -near - 1
        following: Iterator[lines.Line] = iter(())
        for offset in sorted(chosen):
            if offset - position > near:
                self.parser.jump()
                following = lines.forward(self.file.file, offset)
            for start, position, line in following:
                records = self.read(self.file.decode(start, line, ignore))
                yield from (parsed for parsed in records if start in chosen)
                if position > offset:
                    break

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
        return keep_last(count, reversed(list(self.backward(count, end))))

    def backward(self, count: int, end: int) -> Iterator[ParsedRecord]:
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
    transcript: Transcript, wanted: EventFilter, on_damage: OnDamage
) -> Iterator[ParsedRecord]:
    """Every record of a file, also those with no wanted event."""
    with (
        reporting(transcript.path, on_damage),
        EventReader(transcript, wanted, on_damage) as reader,
    ):
        yield from reader.between()


def read_at(
    transcript: Transcript, wanted: EventFilter, offsets: Collection[int], on_damage: OnDamage
) -> Iterator[ParsedRecord]:
    """The records at these offsets, which the index or a search has found."""
    if offsets:
        with (
            reporting(transcript.path, on_damage),
            EventReader(transcript, wanted, ignore) as reader,
        ):
            yield from reader.at(offsets)


def read_matching(
    transcript: Transcript, wanted: EventFilter, needles: Needles, on_damage: OnDamage
) -> Iterator[ParsedRecord]:
    """The records with wanted events, among the lines that hold a needle."""
    with (
        reporting(transcript.path, on_damage),
        EventReader(transcript, wanted, on_damage) as reader,
    ):
        reader.file.check_start()
        records = reader.on_lines(lines_holding(reader.file.file, needles))
        yield from (parsed for parsed in records if parsed.events)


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


def keep_first(count: int, records: Iterable[ParsedRecord]) -> Iterator[ParsedRecord]:
    """The records that hold the first `count` events. It reads no further."""
    for parsed in records if count else ():
        del parsed.events[count:]
        yield parsed
        if not (count := count - len(parsed.events)):
            return


def drop_first(count: int, records: Iterable[ParsedRecord]) -> Iterator[ParsedRecord]:
    """The records without their first `count` events."""
    for parsed in records:
        dropped = min(count, len(parsed.events))
        del parsed.events[:dropped]
        count -= dropped
        if parsed.events:
            yield parsed
