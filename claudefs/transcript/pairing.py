"""Telling each result which tool call it answers, by their `tool_use_id`, as events stream by.

Some clients write a result just before its call.
"""

from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

from claudefs.codec import Json, as_text
from claudefs.disk.jsonl import Entry
from claudefs.model.events import Event
from claudefs.transcript.classify import classify
from claudefs.transcript.records import RecordFile, result_blocks

REMEMBERED = 2000
LATE_CALL_RECORDS = 8  # how far after a result its call is looked for
_CALL_REACH = 64 << 20  # how far before a result its call is looked for
_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


def remember(memory: dict[_Key, _Value], key: _Key, value: _Value) -> None:
    """Note something for a later event. Old entries are dropped, since a stream may never end."""
    memory[key] = value
    if len(memory) > 2 * REMEMBERED:
        for old in list(islice(memory, REMEMBERED)):
            del memory[old]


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
            remember(self._calls, call_id, (event.tool, event.input))
        elif event.kind == "tool_result":
            event.tool, arguments = self._calls.get(call_id) or self._look_up(offset, call_id)
            if event.is_error:
                event.input = arguments
            else:
                remember(self._calls, call_id, (event.tool, None))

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
                        remember(self._calls, event.tool_use_id, (event.tool, event.input))
            while held and (len(held) >= LATE_CALL_RECORDS or self._knows_calls_of(held[0][2])):
                yield held.popleft()
        yield from held

    def _knows_calls_of(self, record: Json) -> bool:
        results = result_blocks(record) if record["type"] == "user" else []
        return all(as_text(block.get("tool_use_id")) in self._calls for block in results)
