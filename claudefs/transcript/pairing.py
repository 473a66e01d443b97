"""Pairing each tool call with its result, by their `tool_use_id`.

`CallMemory` tells a result which call it answers, as events stream by. `steps_of` brings the two
together, for readers that need both at once. Some clients write a result just before its call.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, NamedTuple

from claudefs.codec import Json, as_text
from claudefs.disk.jsonl import Entry
from claudefs.model.events import Event
from claudefs.transcript.classify import classify
from claudefs.transcript.records import RecordFile, result_blocks

_REMEMBERED = 2000
LATE_CALL_RECORDS = 8  # how far after a result its call is looked for
_CALL_REACH = 64 << 20  # how far before a result its call is looked for
_RESULT_REACH = 8 << 20  # how far past a call its result is awaited, which bounds what is held


class ParsedRecord(NamedTuple):
    """A record and its events, with the bytes and the offset of its line."""

    events: list[Event]
    raw: bytes
    record: Json
    offset: int


class CallMemory:
    """The latest calls of a file. An older one, or one that was skipped, is looked up in it."""

    def __init__(self, file: RecordFile) -> None:
        self._file = file
        self._calls: dict[str, tuple[str | None, Any]] = {}
        self.last_unpaired: int | None = None  # the offset of a result whose call was not found

    def note(self, offset: int, event: Event, call_id: str) -> None:
        """Remember a call; or give a result its tool and, if it failed, the call's input."""
        if event.kind == "tool_call":
            self._remember(call_id, event.tool, event.input)
        elif event.kind == "tool_result":
            event.tool, arguments = self._calls.get(call_id) or self._look_up(offset, call_id)
            if event.is_error:
                event.input = arguments
            else:
                self._remember(call_id, event.tool, None)

    def _remember(self, call_id: str, tool: str | None, arguments: Any) -> None:
        self._calls[call_id] = tool, arguments
        if len(self._calls) > 2 * _REMEMBERED:
            self._calls = dict(islice(self._calls.items(), _REMEMBERED, None))

    def _look_up(self, offset: int, call_id: str) -> tuple[str | None, Any]:
        if self._file.file.seekable():
            earlier = self._file.mentioning(call_id.encode(), offset, _CALL_REACH)
            later = (record for _, _, record in islice(self._file.peek(offset), LATE_CALL_RECORDS))
            for record in chain(earlier, later):
                for event in classify(record):
                    if event.kind == "tool_call" and event.tool_use_id == call_id:
                        return event.tool, event.input
        self.last_unpaired = offset
        return None, None

    def reading_ahead(self, entries: Iterator[Entry]) -> Iterator[Entry]:
        """The entries of a stream, in which a result is held back until its call has been seen."""
        held: deque[Entry] = deque()
        for entry in entries:
            held.append(entry)
            if len(held) > 1:
                for event in classify(entry[2]):
                    if event.kind == "tool_call" and event.tool_use_id:
                        self._remember(event.tool_use_id, event.tool, event.input)
            while held and (len(held) >= LATE_CALL_RECORDS or self._knows_calls_of(held[0][2])):
                yield held.popleft()
        yield from held

    def _knows_calls_of(self, record: Json) -> bool:
        results = result_blocks(record) if record["type"] == "user" else []
        return all(as_text(block.get("tool_use_id")) in self._calls for block in results)


@dataclass(slots=True)
class Step:
    """An event with its record. A call has its result too; a result without a call is its own."""

    event: Event
    record: Json
    offset: int
    result: Event | None = None
    result_record: Json = field(default_factory=dict)

    @property
    def has_failed(self) -> bool:
        return (self.result or self.event).is_error


def steps_of(records: Iterable[ParsedRecord]) -> Iterator[Step]:
    """The events of one file in their order, with each result joined to its call."""
    held: deque[Step] = deque()
    unpaired: dict[str | None, Step] = {}
    for events, _, record, offset in records:
        for event in events:
            step = Step(event, record, offset)
            if event.kind == "tool_result":
                step.result, step.result_record = event, record
            if event.kind not in ("tool_call", "tool_result") or not event.tool_use_id:
                held.append(step)
            elif (other := unpaired.pop(event.tool_use_id, step)).event.kind == event.kind:
                held.append(step)
                unpaired[event.tool_use_id] = step
            elif event.kind == "tool_result":
                other.result, other.result_record = event, record
            else:
                other.event, other.record, other.offset = event, record, offset
        while held:
            first = held[0]
            if unpaired.get(first.event.tool_use_id) is first:
                if offset - first.offset < _RESULT_REACH:
                    break
                del unpaired[first.event.tool_use_id]
            yield held.popleft()
    yield from held
