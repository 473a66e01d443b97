"""Records into events.

A few things depend on other records: a result's tool, the queue, which inline subagent is
speaking, and whether something was already said. A parser that starts in mid-file or skips lines
looks them up in the file when it needs them, so it gives the same events as one that read
everything.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from claudefs.codec import Json, as_text
from claudefs.model.events import Event
from claudefs.transcript.classify import classify
from claudefs.transcript.hooks import is_echo
from claudefs.transcript.pairing import REMEMBERED, CallMemory, remember
from claudefs.transcript.queue import Queue, concerns_queue, empties_queue
from claudefs.transcript.records import RecordFile, is_sidechain
from claudefs.transcript.repeats import REPEAT, Repeats

_HOOK_RECORDS = 50  # how far apart the records of one Stop can lie


def opens_sidechain(record: Json) -> bool:
    """Whether this sidechain record is the first of an inline subagent."""
    if record["type"] != "user":
        return False
    return not record.get("parentUuid") or classify(record)[-1].subtype == "instructions"


class EventParser:
    """Turns the records of one file into events, each marked with whose it is."""

    def __init__(
        self, file: RecordFile, session_id: str | None, agent_id: str | None, project: str | None
    ) -> None:
        self.session_id, self.agent_id, self.project = session_id, agent_id, project
        self.pairs_calls = self.drops_repeats = True
        self._file = file
        self._queue: Queue | None = None
        self.calls, self.repeats = CallMemory(file), Repeats(file)
        self._latest: deque[Json] = deque(maxlen=0 if file.file.seekable() else _HOOK_RECORDS)
        self._inline_agents: dict[str, str] = {}

    @property
    def has_queued_input(self) -> bool:
        return bool(self._queue and self._queue.waiting)

    def jump(self) -> None:
        """Say that the next record does not follow the last."""
        self._queue = None

    def feed(self, offset: int, record: Json) -> list[Event]:
        """The events of the record whose line starts at `offset`."""
        events, timestamp = self._events(offset, record), record.get("timestamp")
        self.session_id = self.session_id or as_text(record.get("sessionId"))
        self.project = self.project or as_text(record.get("cwd"))
        agent_id = self.agent_id
        if agent_id is None and is_sidechain(record):
            agent_id = as_text(record.get("agentId")) or self._inline_agent(offset, record)
        uuid, parent = as_text(record.get("uuid")), as_text(record.get("parentUuid"))
        for event in events:
            event.session_id, event.agent_id = self.session_id, agent_id
            event.project, event.timestamp = self.project, timestamp
            event.uuid, event.parent_uuid = uuid, parent
            if event.tool_use_id is not None and self.pairs_calls:
                self.calls.note(offset, event, event.tool_use_id)
        return events

    def _events(self, offset: int, record: Json) -> list[Event]:
        if self.drops_repeats and self.repeats.is_repeat(offset, record):
            return [Event(kind="meta", subtype=REPEAT)]
        if concerns_queue(record):
            self._queue = self._queue or self._recall_queue(offset)
            events = self._queue.feed(record)
        else:
            events = classify(record)
            if empties_queue(record, events):
                self._queue = Queue()
        last = events[-1]
        if last.kind == "hook" and last.is_error and is_echo(record, self._before(offset)):
            events = [Event(kind="meta", subtype=last.subtype)]
        self._latest.append(record)
        return events

    def _before(self, offset: int) -> Iterator[list[Event]]:
        """The events of the few records before this one, last first, back to the model's."""
        earlier: Iterable[Json] = reversed(self._latest)
        if self._file.file.seekable():
            earlier = (record for _, _, record in self._file.peek_back(offset))
        for record in islice(earlier, _HOOK_RECORDS):
            if record["type"] == "assistant":
                break
            yield classify(record)

    def _recall_queue(self, offset: int) -> Queue:
        earlier = []
        for _, _, record in self._file.peek_back(offset if self._file.file.seekable() else 0):
            if record["type"] == "user" and empties_queue(record, classify(record)):
                break
            if concerns_queue(record):
                earlier.append(record)
        queue = Queue()
        for record in reversed(earlier):
            queue.feed(record)
        return queue

    def _inline_agent(self, offset: int, record: Json) -> str:
        """Inline subagents have no id, so each is named after its first record."""
        uuid = as_text(record.get("uuid")) or "sidechain"
        earlier = self._file.peek_back(offset if self._file.file.seekable() else 0)
        agent_id, first = None, record
        while not opens_sidechain(first) and (parent := as_text(first.get("parentUuid"))):
            if agent_id := self._inline_agents.get(parent):
                break
            nearby = islice(earlier, REMEMBERED)
            found = next((r for _, _, r in nearby if r.get("uuid") == parent), None)
            if found is None or not is_sidechain(found):
                break
            first = found
        agent_id = agent_id or as_text(first.get("uuid")) or uuid
        remember(self._inline_agents, uuid, agent_id)
        return agent_id
