"""What a file holds twice, and must show once.

Input that was typed while the model was busy is stored when it is queued, and again when it is
taken. A resume or a second `/compact` can append old records again.

By version it is stored as queue rows, as a `queued_command` attachment, or as both, and
the row that removes it from the queue may or may not repeat its text. It shows at the
first record which proves that the model got it. A new turn drops what was queued before its
time, so an entry that a killed client left in the queue misleads nothing later.

A repeat has the uuid of an earlier record, and says the same. Its other fields may differ.
"""

import re
from bisect import bisect_left
from collections.abc import Container
from typing import Any

from claudefs.base.disk import lines
from claudefs.base.times import UNDATED
from claudefs.model.events import Event
from claudefs.transcript.classify import QUEUED, classify
from claudefs.transcript.jsonl import RecordFile
from claudefs.transcript.records import Record, id_hash
from claudefs.transcript.turns import opens_turn
from claudefs.transcript.user_records import queued_events

QUEUE_SUBTYPES = (QUEUED, "queue-operation")  # of the `meta` events of its records
REPEAT = "repeat"  # the subtype of the `meta` event that stands for one

_UUID = rb'"uuid": ?"([^"\\]+)"'
_ALWAYS_SEARCHED = 1 << 18


def concerns_queue(record: Record) -> bool:
    if record.type == "attachment":
        return record.attachment is not None and record.attachment.type == QUEUED
    return record.type == "queue-operation"


def empties_queue(record: Record, events: list[Event]) -> bool:
    """Whether the record sets the main conversation's model to work, as a notification does too."""
    is_notification = record.type == "user" and any(each.kind == "notification" for each in events)
    return (is_notification or opens_turn(record, events)) and not record.is_sidechain


class Queue:
    """The input that waits, and the texts that were shown from rows and from attachments."""

    def __init__(self) -> None:
        self.waiting: list[tuple[Any, str]] = []  # each with its time
        self._from_rows: list[str] = []
        self._from_attachments: list[str] = []

    def begin_turn(self, record: Record) -> None:
        """Keep only what was typed after this record's input, whose line may be written later."""
        began, sent = record.timestamp or "~", record.message and record.message.content
        self.waiting = [each for each in self.waiting if each[1] > began and each[0] != sent]
        self._from_rows, self._from_attachments = [], []

    def feed(self, record: Record) -> list[Event]:
        """The events of a record that `concerns_queue`."""
        if record.type == "attachment":
            return _once(classify(record), self._from_attachments, self._from_rows)
        operation, content = record.get("operation"), record.get("content")
        if operation == "enqueue":
            self.waiting.append((content, record.timestamp or ""))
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
        for number, (waiting, _) in enumerate(self.waiting):
            if not content or waiting == content:
                return self.waiting.pop(number)[0]
        return content


def _once(events: list[Event], shown: list[str], shown_the_other_way: list[str]) -> list[Event]:
    """The events, unless the same input was already shown from its other kind of record."""
    text = "\n".join(event.text for event in events if event.kind != "meta")
    if text in shown_the_other_way:
        shown_the_other_way.remove(text)
        return []
    shown.append(text)
    return events


class Repeats:
    """Tells whether a record repeats an earlier one of its file."""

    def __init__(self, file: RecordFile) -> None:
        self._file, self._can_reread = file, file.file.seekable()
        self._unread: dict[str, list[int]] = {}  # by uuid, lines that were not compared yet
        self._first: dict[int, int] = {}  # by fingerprint, the first line that has it
        self._searched: range | None = None
        self.latest_before = UNDATED  # of the records before the start, if the caller knows it
        self._times: list[tuple[str, int]] | None = None  # rising, of what is not searched yet
        self._skipped: tuple[int, Container[int]] | None = None

    def is_repeat(self, record: Record) -> bool:
        uuid, offset = record.uuid or "", record.offset
        self._search_back_to(record.timestamp or "")
        if self._skipped and id_hash(uuid) in self._skipped[1]:
            self._search(0, self._skipped[0])
        if uuid not in self._unread and self._can_reread:
            self._unread[uuid] = [offset]
            return False
        unread = self._unread.get(uuid, [])
        while unread:
            if (place := unread.pop()) != offset:
                for other in self._file.at(place):
                    self._note(other)
        return self._note(record) < offset

    def resume_at(self, start: int, uuids: Container[int]) -> None:
        """Prepare for records from `start` on, given the hashes of the uuids before it."""
        self._skipped = start, uuids

    def look_back_from(self, start: int) -> None:
        """Prepare for records from `start` on, without decoding all that lies before.

        A repeat keeps its old time, so its original lies no earlier than the first time as late.
        """
        self._search(lines.line_start(self._file.file, max(start - _ALWAYS_SEARCHED, 0)), start)

    def _search_back_to(self, timestamp: str) -> None:
        """Search as far back as any record can lie that is not older than this."""
        if self._times is None and self._searched and timestamp <= self.latest_before:
            self._times = list(self._file.rising_times(self._searched.start))
        if self._times and self._times[-1][0] >= timestamp:
            first = bisect_left(self._times, (timestamp, 0))
            start = lines.line_start(self._file.file, self._times[first][1])
            del self._times[first:]
            self._search(start, start)

    def _search(self, start: int, end: int) -> None:
        """Take in the uuids between two line starts, and between those and earlier searches."""
        searched = range(start, start) if self._searched is None else self._searched
        for first, last in ((start, searched.start), (searched.stop, end)):
            for offset, _, line in lines.forward(self._file.file, first, last):
                for uuid in re.findall(_UUID, line or b""):
                    self._unread.setdefault(uuid.decode(errors="replace"), []).append(offset)
        self._searched = range(min(start, searched.start), max(end, searched.stop))

    def _note(self, record: Record) -> int:
        """Return the offset of the first known record that is the same as this one."""
        if not (identity := record.identity):
            return record.offset
        said = [(event.kind, event.tool_use_id or event.text) for event in classify(record)]
        fingerprint = hash((record.uuid, identity, *said))
        self._first[fingerprint] = min(self._first.get(fingerprint, record.offset), record.offset)
        return self._first[fingerprint]
