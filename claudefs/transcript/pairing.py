"""Which tool call a result answers.

It is the latest call before it with its `tool_use_id`. Some clients write a result just before its
call, so failing that it is one of the next few records.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TypeVar

from msgspec import Struct, field

from claudefs.model.events import Event
from claudefs.transcript import tools
from claudefs.transcript.classify import classify
from claudefs.transcript.content import content_text
from claudefs.transcript.jsonl import RecordFile
from claudefs.transcript.records import Record, result_content

_REMEMBERED = 2000
_LATE_CALL_RECORDS = 8  # how far after a result its call is looked for
_CALL_REACH = 64 << 20  # how far before a result its call is looked for
_RESULT_REACH = 8 << 20  # how far past a call its result is awaited, which bounds what is held
_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Step(Struct, gc=False):
    """An event with its record. A call has its result too; a result without a call is its own."""

    event: Event
    record: Record
    result: Event | None = None
    result_record: Record = field(default_factory=lambda: Record(loaded={}))

    @property
    def has_failed(self) -> bool:
        return (self.result or self.event).is_error

    @property
    def result_text(self) -> str:
        """The text of the result, also where the parser left that out."""
        return content_text(result_content(self.result_record, self.event.tool_use_id))


class ParsedRecord(Struct, gc=False):
    """A record with its events. `answered` has each of its results, joined to its call."""

    events: list[Event]
    record: Record
    answered: Sequence[Step] = ()

    @property
    def identity(self) -> int:
        return self.record.identity

    @property
    def forked_from(self) -> str | None:
        return self.record.forked_from


def remember(memory: dict[_Key, _Value], key: _Key, value: _Value) -> None:
    """Note something for a later event. Old entries are dropped, since a stream may never end."""
    memory[key] = value
    if len(memory) > 2 * _REMEMBERED:
        for old in list(islice(memory, _REMEMBERED)):
            del memory[old]


class Calls:
    """The open calls of a file. One that was skipped, or is long past, is looked up in the file."""

    def __init__(self, file: RecordFile) -> None:
        self._file, self._can_reread = file, file.file.seekable()
        self._open: dict[str, tuple[Event, Record]] = {}
        self.awaited: int | None = None  # the offset of a result whose call may yet be written
        self.nested_edits: set[str | None] = set()  # the ids of those that have no result yet

    def forget(self) -> None:
        """Say that records were skipped, among which may be a later call with the same id."""
        self._open.clear()

    def note(self, call: Event, record: Record) -> None:
        remember(self._open, call.tool_use_id or "", (call, record))

    def answer(self, result: Event, record: Record) -> Step:
        """Join a result to its call, and give it what only the call tells."""
        call_id = result.tool_use_id or ""
        if self._can_reread:
            found = self._open.pop(call_id, None) or self._look_up(call_id, record.offset)
        else:
            found = self._open.get(call_id)
        if found is None:
            return Step(result, record, result, record)
        call, call_record = found
        result.tool, result.call, result.cwd = call.tool, call.text or None, call.cwd
        result.exit_code = tools.exit_code_of(result, record)
        result.duration_ms = tools.duration_ms(call_record.timestamp, record.timestamp)
        if result.is_error:
            result.input = call.input
        return Step(call, call_record, result, record)

    def answer_nested(self, record: Record) -> Iterator[Step]:
        """Take in a subagent's record that a progress record repeats, and give the edits it ends.

        Such a call cannot be looked up later, since it is no event of this file.
        """
        edits = self.nested_edits
        edits.update(block.id for block in record.blocks if block.name in tools.EDITING_TOOLS)
        if edits and any((block.id or block.tool_use_id) in edits for block in record.blocks):
            for event in (each for each in classify(record) if each.tool_use_id in edits):
                if event.kind == "tool_call":
                    self.note(event, record)
                elif event.kind == "tool_result":
                    edits.discard(event.tool_use_id)
                    yield self.answer(event, record)

    def _look_up(self, call_id: str, offset: int) -> tuple[Event, Record] | None:
        later: list[Record] = []

        def next_few() -> Iterator[Record]:
            later.extend(islice(self._file.peek(offset), _LATE_CALL_RECORDS))
            yield from later

        for record in chain(
            self._file.mentioning(call_id.encode(), offset, _CALL_REACH), next_few()
        ):
            for event in reversed(classify(record)):
                if event.kind == "tool_call" and event.tool_use_id == call_id:
                    return event, record
        if len(later) < _LATE_CALL_RECORDS:
            self.awaited = offset
        return None

    def reading_ahead(self, records: Iterator[Record]) -> Iterator[Record]:
        """The records of a stream, in which a result is held back until its call has been seen."""
        held: deque[Record] = deque()
        for record in records:
            held.append(record)
            if len(held) > 1:
                for event in classify(record):
                    if event.kind == "tool_call" and event.tool_use_id not in self._open:
                        self.note(event, record)
            while held and (len(held) >= _LATE_CALL_RECORDS or self._knows_calls_of(held[0])):
                yield held.popleft()
        yield from held

    def _knows_calls_of(self, record: Record) -> bool:
        blocks = record.blocks if record.type == "user" else []
        return all(block.tool_use_id in self._open for block in blocks if block.is_result)


def steps_of(records: Iterable[ParsedRecord]) -> Iterator[Step]:
    """The events of one file in their order, with each result joined to its call."""
    held: deque[tuple[object, Step]] = deque()
    alone: dict[object, Step] = {}  # a call or a result, by the call's offset and id
    for parsed in records:
        record = parsed.record
        calls = {each.event.tool_use_id: each.record for each in parsed.answered}
        for event in parsed.events:
            step = Step(event, record)
            if event.kind == "tool_result":
                step.result, step.result_record = event, record
            key = calls.get(event.tool_use_id, record).offset, event.tool_use_id
            if event.kind not in ("tool_call", "tool_result") or not event.tool_use_id:
                held.append((None, step))
            elif (other := alone.pop(key, step)).event.kind == event.kind:
                held.append((key, step))
                alone[key] = step
            elif event.kind == "tool_result":
                other.result, other.result_record = event, record
            else:
                other.event, other.record = event, record
        while held:
            first_key, first = held[0]
            if alone.get(first_key) is first:
                if record.offset - first.record.offset < _RESULT_REACH:
                    break
                del alone[first_key]
            yield held.popleft()[1]
    yield from (step for _, step in held)
