"""A branch in reading order: each result with its call, and each subagent in its place."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from claudefs.codec import Json
from claudefs.model.events import Event
from claudefs.sessions.subagents import AgentThread
from claudefs.transcript.filters import EventFilter

_RESULT_REACH = 8 << 20  # how far past a call its result is awaited, which bounds what is held


@dataclass(slots=True)
class Step:
    """An event with its record. A call has its result too; a stray result is its own."""

    event: Event
    record: Json
    offset: int
    result: Event | None = None
    result_record: Json = field(default_factory=dict)


def steps_of(
    branch: AgentThread, wanted: EventFilter, *, paired: bool
) -> Iterator[Step | AgentThread]:
    children = deque(sorted(branch.active_children(), key=lambda child: child.node))
    held: deque[Step | AgentThread] = deque()
    unanswered: dict[str, Step] = {}
    for number, (events, _, record, offset) in branch.parsed_records(wanted):
        while children and children[0].node < number:
            held.append(children.popleft())
        for event in events:
            step, call_id = Step(event, record, offset), event.tool_use_id or ""
            if event.kind == "tool_result":
                call = unanswered.pop(call_id, step)
                call.result, call.result_record = event, record
                if call is not step:
                    continue
            elif event.kind == "tool_call" and call_id and paired:
                unanswered[call_id] = step
            held.append(step)
        while held:
            first = held[0]
            if isinstance(first, Step) and unanswered.get(first.event.tool_use_id or "") is first:
                if offset - first.offset < _RESULT_REACH:
                    break
                del unanswered[first.event.tool_use_id or ""]
            yield held.popleft()
    yield from held
    yield from children
