"""Input typed while the model was busy, which must show once.

By version it is stored as queue rows, as a `queued_command` attachment, or as both, and
the row that removes it from the queue may or may not repeat its text. It shows at the
first record which proves that the model got it. The state lasts for one turn, so an entry
that a killed client left in the queue misleads nothing later.
"""

from typing import Any

from claudefs.model.events import Event
from claudefs.transcript.classify import QUEUED, classify
from claudefs.transcript.records import Record
from claudefs.transcript.turns import opens_turn
from claudefs.transcript.user_records import queued_events

QUEUE_SUBTYPES = (QUEUED, "queue-operation")  # of the `meta` events of its records


def concerns_queue(record: Record) -> bool:
    if record.type == "attachment":
        return record.attachment is not None and record.attachment.type == QUEUED
    return record.type == "queue-operation"


def empties_queue(record: Record, events: list[Event]) -> bool:
    """Whether the queue starts afresh here, as it does with each turn of the main conversation."""
    return opens_turn(record, events) and not record.is_sidechain


class Queue:
    """The input that waits, and the texts that were shown from rows and from attachments."""

    def __init__(self) -> None:
        self.waiting: list[Any] = []
        self._from_rows: list[str] = []
        self._from_attachments: list[str] = []

    def feed(self, record: Record) -> list[Event]:
        """The events of a record that `concerns_queue`."""
        if record.type == "attachment":
            return _once(classify(record), self._from_attachments, self._from_rows)
        operation, content = record.get("operation"), record.get("content")
        if operation == "enqueue":
            self.waiting.append(content)
        elif operation in ("dequeue", "remove"):
            content = self._take(content)
            is_absorbed = record.get("reason") in (None, "absorbed_mid_turn")
            # A row that names a delivery has an attachment, and only that says who sent the input.
            if operation == "remove" and is_absorbed and not record.get("deliveryId"):
                return _once(queued_events(content), self._from_rows, self._from_attachments)
        elif operation == "popAll":
            self.waiting.clear()
        return []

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
