"""Each tool call together with its result, for readers that need both at once."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from claudefs.codec import Json
from claudefs.model.events import Event
from claudefs.transcript.pairing import ParsedRecord

RESULT_REACH = 8 << 20  # how far past a call its result is awaited, which bounds what is held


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
                if offset - first.offset < RESULT_REACH:
                    break
                del unpaired[first.event.tool_use_id]
            yield held.popleft()
    yield from held
