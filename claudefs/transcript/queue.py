"""Input typed while the model was busy, which must show once.

By version it is stored as queue rows, as a `queued_command` attachment, or as both, and
the row that removes it from the queue may or may not repeat its text. It shows at the
first record which proves that the model got it. The state lasts for one turn, so an entry
that a killed client left in the queue misleads nothing later.
"""

from typing import Any

from claudefs.codec import Json, as_object
from claudefs.model.events import Event
from claudefs.transcript.classify import classify
from claudefs.transcript.records import is_sidechain
from claudefs.transcript.turns import opens_turn
from claudefs.transcript.user_records import queued_events


def concerns_queue(record: Json) -> bool:
    kind = record["type"]
    return kind == "queue-operation" or (
        kind == "attachment" and as_object(record.get("attachment")).get("type") == "queued_command"
    )


def empties_queue(record: Json, events: list[Event]) -> bool:
    """Whether the queue starts afresh here, as it does with each turn of the main conversation."""
    return opens_turn(record, events) and not is_sidechain(record)


class Queue:
    """The input that waits, and the texts that were shown from rows and from attachments."""

    def __init__(self, state: list[list[Any]] | None = None) -> None:
        state = state or [[], [], []]
        self.waiting, self._from_rows, self._from_attachments = state

    def state(self) -> list[list[Any]]:
        return [self.waiting, self._from_rows, self._from_attachments]

    def feed(self, record: Json) -> list[Event]:
        """The events of a record that `concerns_queue`."""
        if record["type"] == "attachment":
            events = _once(classify(record), self._from_attachments, self._from_rows)
            return events or [Event(kind="meta", subtype="queued_command")]
        events = []
        operation, content = record.get("operation"), record.get("content")
        if operation == "enqueue":
            self.waiting.append(content)
        elif operation in ("dequeue", "remove"):
            content = self._take(content)
            is_absorbed = record.get("reason") in (None, "absorbed_mid_turn")
            # A row that names a delivery has an attachment, and only that says who sent the input.
            if operation == "remove" and is_absorbed and not record.get("deliveryId"):
                events = _once(queued_events(content), self._from_rows, self._from_attachments)
        elif operation == "popAll":
            self.waiting.clear()
        return events or [Event(kind="meta", subtype="queue-operation")]

    def _take(self, content: Any) -> Any:
        if not content:
            return self.waiting.pop(0) if self.waiting else None
        if content in self.waiting:
            self.waiting.remove(content)
        return content


def _once(events: list[Event], shown: list[str], shown_the_other_way: list[str]) -> list[Event]:
    """The events, unless the same input was already shown from its other kind of record."""
    text = "\n".join(event.text for event in events if event.kind != "meta")
    if text in shown_the_other_way:
        shown_the_other_way.remove(text)
        return []
    shown.append(text)
    return events
