"""What a turn is: something said to the model, and all that it does in answer."""

from collections.abc import Iterable

from claudefs.model.events import Event, is_remark
from claudefs.transcript.records import Record


def is_input(event: Event) -> bool:
    """Whether the event is something that the model is to answer, and no part of its own work."""
    return event.kind in ("prompt", "command", "message") and not is_remark(event)


def opens_turn(record: Record, events: Iterable[Event]) -> bool:
    """Whether a record with these events begins a turn. Input that was queued joins one."""
    return record.type == "user" and any(map(is_input, events))
