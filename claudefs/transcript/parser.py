"""Records into events.

A few things depend on other records: a result's tool, the queue, which inline subagent is
speaking, and whether something was already said. A parser that starts in mid-file or skips lines
looks them up in the file when it needs them, so it gives the same events as one that read
everything.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from claudefs.base.codec import as_list, as_text
from claudefs.model.events import SCHEDULED, Event
from claudefs.transcript.classify import classify
from claudefs.transcript.hooks import is_echo
from claudefs.transcript.jsonl import RecordFile
from claudefs.transcript.pairing import Calls, ParsedRecord, remember
from claudefs.transcript.records import Record
from claudefs.transcript.repeats import REPEAT, Queue, Repeats, concerns_queue, empties_queue
from claudefs.transcript.user_records import INJECTED

_REPLACING_FIELDS = ("supersedes", "retracted_message_uuids")
_HOOK_RECORDS = 50  # how far apart the records of one Stop can lie
_PARENT_REACH = 64 << 20  # how far before an inline subagent's record its parent is looked for


def opens_sidechain(record: Record) -> bool:
    """Whether this sidechain record is the first of an inline subagent."""
    if record.type != "user":
        return False
    return not record.parent_uuid or any(e.subtype == "instructions" for e in classify(record)[-1:])


class EventParser:
    """Turns the records of one file into events. `agent_id` is that of a subagent's own file.

    A caller may turn off what it has no use for: the `with_text` of `classify`, giving results
    their calls, and dropping repeats.
    """

    def __init__(self, file: RecordFile, agent_id: str | None) -> None:
        self.with_text = self.pairs_calls = self.drops_repeats = True
        self.calls, self.repeats = Calls(file), Repeats(file)
        self._file, self._agent_id, self._can_reread = file, agent_id, file.file.seekable()
        self.superseded: set[str | None] | None = None  # set once the file proves to be a stream
        self._queue: Queue | None = None
        self._latest: deque[Record] = deque(maxlen=_HOOK_RECORDS)  # of a stream
        self._inline_agents: dict[str, str] = {}

    @property
    def has_queued_input(self) -> bool:
        return bool(self._queue and self._queue.waiting)

    def jump(self) -> None:
        """Say that the next record does not follow the last."""
        self._queue = None
        self.calls.forget()

    def parse(self, record: Record) -> ParsedRecord:
        """The events of the next record. They are not yet marked with whose they are."""
        if self.drops_repeats and record.uuid and self.repeats.is_repeat(record):
            return ParsedRecord([Event(kind="meta", subtype=REPEAT)], record)
        if record.is_of_stream and self._is_superseded(record):
            return ParsedRecord([Event(kind="meta", subtype="superseded")], record)
        if concerns_queue(record):
            self._queue = self._queue or self._recall_queue(record.offset)
            parsed = ParsedRecord(self._queue.feed(record), record)
        else:
            parsed = ParsedRecord(classify(record, with_text=self.with_text), record)
        for event in parsed.events:
            if event.kind == "tool_call":
                self.calls.note(event, record)
            elif event.kind == "tool_result":
                if self.pairs_calls and event.tool_use_id:
                    parsed.answered = (*parsed.answered, self.calls.answer(event, record))
            elif event.kind == "hook":
                if event.is_error and is_echo(record, self._before(record.offset)):
                    parsed.events = [Event(kind="meta", subtype=event.subtype)]
            elif event.subtype == INJECTED:
                # Older clients mark a scheduled prompt only by the record before it.
                before = next(self._before(record.offset), [])
                if any(each.subtype == "scheduled_task_fire" for each in before):
                    event.kind, event.subtype = "prompt", SCHEDULED
            elif self._queue and record.type == "user" and empties_queue(record, [event]):
                self._queue.begin_turn(record)
        if not self._can_reread:
            self._latest.append(record)
        return parsed

    def agent_of(self, record: Record) -> str | None:
        """The subagent whose record it is. Ask it of every record of a stream."""
        if self._agent_id or not record.is_sidechain:
            return self._agent_id
        return record.agent_id or self._inline_agent(record)

    def _before(self, offset: int) -> Iterator[list[Event]]:
        """The events of the few records before this one, last first, back to the model's."""
        earlier: Iterable[Record] = reversed(self._latest)
        if self._can_reread:
            earlier = self._file.peek_back(offset)
        for record in islice(earlier, _HOOK_RECORDS):
            if record.type == "assistant":
                break
            yield classify(record)

    def _recall_queue(self, offset: int) -> Queue:
        """The queue as the last two turns leave it: input can be written before its turn is."""
        earlier, turns = [], 0
        for record in self._file.peek_back(offset if self._can_reread else 0):
            if record.type == "user" and empties_queue(record, classify(record, with_text=False)):
                if (turns := turns + 1) == 2:
                    break
                earlier.append(record)
            elif concerns_queue(record):
                earlier.append(record)
        queue = Queue()
        for record in reversed(earlier):
            if record.type == "user":
                queue.begin_turn(record)
            else:
                queue.feed(record)
        return queue

    def _is_superseded(self, record: Record) -> bool:
        """Whether a later line of a stream takes a message back. In a pipe, nobody knows yet."""
        if self.superseded is None:
            self.superseded = {
                as_text(uuid) or ""
                for name in (_REPLACING_FIELDS if self._can_reread else ())
                for later in self._file.holding(f'"{name}"'.encode())
                for uuid in as_list(later.get(name))
            }
        return record.uuid in self.superseded

    def _inline_agent(self, record: Record) -> str:
        """Inline subagents have no id, so each is named after its first record."""
        agent_id, first = None, record
        while not opens_sidechain(first) and (parent := first.parent_uuid):
            if agent_id := self._inline_agents.get(parent):
                break
            end = first.offset if self._can_reread else 0
            earlier = self._file.mentioning(parent.encode(), end, _PARENT_REACH)
            found = next((each for each in earlier if each.uuid == parent), None)
            if found is None or not found.is_sidechain:
                break
            first = found
        uuid = record.uuid or "sidechain"
        agent_id = agent_id or first.uuid or uuid
        remember(self._inline_agents, uuid, agent_id)
        return agent_id
