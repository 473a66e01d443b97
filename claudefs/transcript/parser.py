"""Records into events.

Three things depend on earlier records: a result's tool, the queue, and which inline
subagent is speaking. A parser that starts in mid-file or skips lines looks them up in the
file when it needs them, so it gives the same events as one that read everything.
"""

from itertools import islice
from typing import Any, TypeVar

from claudefs.codec import Json, as_text
from claudefs.model.events import Event
from claudefs.transcript.classify import classify
from claudefs.transcript.queue import Queue, concerns_queue, opens_turn
from claudefs.transcript.records import RecordFile, is_sidechain

_REMEMBERED = 2000
_CALL_REACH = 64 << 20  # how far before a result its call is looked for
_Value = TypeVar("_Value")


def opens_sidechain(record: Json) -> bool:
    """Whether this sidechain record is the first of an inline subagent."""
    if record["type"] != "user":
        return False
    return not record.get("parentUuid") or classify(record)[-1].subtype == "instructions"


class EventParser:
    def __init__(
        self, file: RecordFile, session_id: str | None, agent_id: str | None, project: str | None
    ) -> None:
        self.session_id, self.agent_id, self.project = session_id, agent_id, project
        self._file = file
        self._queue: Queue | None = None
        self._calls: dict[str, tuple[str | None, Any]] = {}
        self._inline_agents: dict[str, str] = {}

    @property
    def has_queued_input(self) -> bool:
        return bool(self._queue and self._queue.waiting)

    def jump(self) -> None:
        """Say that the next record does not follow the last."""
        self._queue = None

    def feed(self, offset: int, record: Json) -> list[Event]:
        if concerns_queue(record):
            self._queue = self._queue or self._recall_queue(offset)
            events = self._queue.feed(record)
        else:
            events = classify(record)
            if opens_turn(record):
                self._queue = Queue()
        self.session_id = self.session_id or as_text(record.get("sessionId"))
        self.project = self.project or as_text(record.get("cwd"))
        agent_id = self.agent_id
        if agent_id is None and is_sidechain(record):
            agent_id = as_text(record.get("agentId")) or self._inline_agent(offset, record)
        uuid, parent = as_text(record.get("uuid")), as_text(record.get("parentUuid"))
        for event in events:
            event.session_id, event.agent_id = self.session_id, agent_id
            event.project, event.timestamp = self.project, record.get("timestamp")
            event.uuid, event.parent_uuid = uuid, parent
            if event.tool_use_id is not None:
                self._pair(offset, event, event.tool_use_id)
        return events

    def _pair(self, offset: int, event: Event, call_id: str) -> None:
        if event.kind == "tool_call":
            _remember(self._calls, call_id, (event.tool, event.input))
        elif event.kind == "tool_result":
            event.tool, arguments = self._calls.get(call_id) or self._recall_call(offset, call_id)
            if event.is_error:
                event.input = arguments
            else:
                _remember(self._calls, call_id, (event.tool, None))

    def _recall_call(self, offset: int, call_id: str) -> tuple[str | None, Any]:
        if self._file.file.seekable():
            for record in self._file.mentioning(call_id.encode(), offset, _CALL_REACH):
                for event in classify(record):
                    if event.kind == "tool_call" and event.tool_use_id == call_id:
                        return event.tool, event.input
        return None, None

    def _recall_queue(self, offset: int) -> Queue:
        earlier = []
        for _, _, record in self._file.peek_back(offset if self._file.file.seekable() else 0):
            if opens_turn(record):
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
            nearby = islice(earlier, _REMEMBERED)
            found = next((r for _, _, r in nearby if r.get("uuid") == parent), None)
            if found is None or not is_sidechain(found):
                break
            first = found
        agent_id = agent_id or as_text(first.get("uuid")) or uuid
        _remember(self._inline_agents, uuid, agent_id)
        return agent_id


def _remember(memory: dict[str, _Value], key: str, value: _Value) -> None:
    memory[key] = value
    if len(memory) > 2 * _REMEMBERED:
        for old in list(islice(memory, _REMEMBERED)):
            del memory[old]
