"""Pairing each tool call with its result, by their `tool_use_id`.

`CallMemory` tells a result which call it answers, as events stream by. `steps_of` brings the two
together, for readers that need both at once.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from claudefs.codec import Json
from claudefs.model.events import Event
from claudefs.transcript.classify import classify
from claudefs.transcript.records import RecordFile

_REMEMBERED = 2000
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
            for record in self._file.mentioning(call_id.encode(), offset, _CALL_REACH):
                for event in classify(record):
                    if event.kind == "tool_call" and event.tool_use_id == call_id:
                        return event.tool, event.input
        return None, None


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
    unanswered: dict[str | None, Step] = {}
    for events, _, record, offset in records:
        for event in events:
            step = Step(event, record, offset)
            if event.kind == "tool_result":
                call = unanswered.pop(event.tool_use_id, step)
                call.result, call.result_record = event, record
                if call is not step:
                    continue
            elif event.kind == "tool_call" and event.tool_use_id:
                unanswered[event.tool_use_id] = step
            held.append(step)
        while held:
            first = held[0]
            if unanswered.get(first.event.tool_use_id) is first:
                if offset - first.offset < _RESULT_REACH:
                    break
                del unanswered[first.event.tool_use_id]
            yield held.popleft()
    yield from held
