"""A transcript's records as a graph, and which of them a rewind abandoned.

A walk from the last message to the root is not the conversation: parallel calls, progress
and local commands hang beside it. So a record is abandoned only under a prompt that the
walk passes by. A parent that is missing, or later in the file, is replaced by the record
before; that loses nothing, and leaves no cycles.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from claudefs.codec import as_object, as_text
from claudefs.errors import OnDamage
from claudefs.model.events import Event
from claudefs.text import one_line
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.reader import ParsedRecord, read_transcript
from claudefs.transcript.records import identity, is_message
from claudefs.transcript.summary import LONGEST_PROMPT

SPAWNING_TOOLS = ("Agent", "Task")
_EVERYTHING = EventFilter(kinds=["all"], subagents=True)
_LANDMARKS = ("prompt", "command", "compaction")


@dataclass(slots=True)
class Node:
    """A record. Nodes are numbered in file order, and a parent's number is the lower."""

    parent: int | None
    uuid: str | None = None
    timestamp: str | None = None
    landmark: tuple[str, str] | None = None  # the kind and text of a prompt, command or compaction
    opens_turn: bool = False
    is_reply: bool = False
    active: bool = True


@dataclass
class Spawn:
    """A call that started a subagent, with all that can tell which."""

    node: int
    call_id: str | None
    name: str | None
    prompt: str | None
    description: str
    agent_id: str | None = None


class Thread:
    def __init__(self, parsed_records: Iterable[ParsedRecord], speaker: str | None = None) -> None:
        """`readings` are all the file's records. Other speakers' share their neighbours' fate."""
        self.nodes: list[Node] = []
        self.spawns: dict[str | None, Spawn] = {}
        self.inline_agents: dict[str, tuple[int, str]] = {}  # where each began, and its brief
        self._numbers: dict[str, int] = {}
        self._awaited: dict[str, list[int]] = {}  # by parents not yet met, their children
        self._late_parents: dict[int, int] = {}
        self._repeats: list[int] = []
        self._last: int | None = None
        self._leaf: int | None = None
        self._is_linked = False
        for parsed in parsed_records:
            self._add(parsed, speaker)
        self._mark_abandoned()

    def is_active(self, number: int) -> bool:
        """Of a record's place in the file. One that was appended since is."""
        return number >= len(self.nodes) or self.nodes[number].active

    def _add(self, parsed: ParsedRecord, speaker: str | None) -> None:
        events, _, record, _ = parsed
        number, first = len(self.nodes), events[0]
        node = Node(self._last, first.uuid, first.timestamp)
        self.nodes.append(node)
        if first.agent_id not in (None, speaker):
            brief = next((e.text for e in events if e.subtype == "instructions"), "")
            self.inline_agents.setdefault(str(first.agent_id), (number, brief))
            return
        self._note_events(number, parsed)
        if node.uuid is None or identity(record) is None:
            return
        if self._numbers.setdefault(node.uuid, number) != number:
            self._repeats += [number] if len(node.uuid) >= 32 else []
            return
        node.is_reply = record["type"] == "assistant"
        node.opens_turn = record["type"] == "user" and any(
            event.kind in ("prompt", "command", "message") for event in events
        )
        named = first.parent_uuid or as_text(record.get("logicalParentUuid"))
        if named in self._numbers and named != node.uuid:
            node.parent, self._is_linked = self._numbers[str(named)], True
        elif named and self._last is not None:
            self._awaited.setdefault(named, []).append(number)
        elif self._is_linked and "parentUuid" in record and first.kind == "prompt":
            node.parent = None  # a rewind to before the first prompt
        self._late_parents.update((child, number) for child in self._awaited.pop(node.uuid, ()))
        self._last = number
        if is_message(record) and any(event.kind != "meta" for event in events):
            self._leaf = number

    def _note_events(self, number: int, parsed: ParsedRecord) -> None:
        for event in parsed.events:
            if event.kind in _LANDMARKS:
                self.nodes[number].landmark = event.kind, _caption(event)
            elif event.kind == "tool_call" and event.tool in SPAWNING_TOOLS:
                inputs = as_object(event.input)
                name, prompt = as_text(inputs.get("name")), as_text(inputs.get("prompt"))
                spawn = Spawn(number, event.tool_use_id, name, prompt, event.text)
                self.spawns[event.tool_use_id] = spawn
            elif event.kind == "tool_result" and event.tool_use_id in self.spawns:
                outcome = as_object(parsed.record.get("toolUseResult"))
                self.spawns[event.tool_use_id].agent_id = as_text(outcome.get("agentId"))

    def _mark_abandoned(self) -> None:
        nodes, spine, pending = self.nodes, set[int](), [self._leaf]
        while pending:
            if (number := pending.pop()) is not None and number not in spine:
                spine.add(number)
                pending += [nodes[number].parent, self._late_parents.get(number)]
        answered = {number for number, node in enumerate(nodes) if node.is_reply}
        for number in reversed(range(len(nodes))):
            if number in answered and (parent := nodes[number].parent) is not None:
                answered.add(parent)
        for number, node in enumerate(nodes):
            if number not in spine:
                is_prompt = node.landmark is not None and node.landmark[0] == "prompt"
                is_passed_by = node.opens_turn and (is_prompt or number in answered)
                node.active = not is_passed_by and (
                    node.parent is None or nodes[node.parent].active
                )
        for number in self._repeats:
            nodes[number].active, nodes[number].landmark = False, None


def read_thread(file: Transcript, on_damage: OnDamage) -> Thread:
    """An inline subagent's is empty, so that all its records count as active."""
    parsed_records = read_transcript(file, _EVERYTHING, on_damage)
    return Thread(() if file.inline_agent else parsed_records, file.agent_id)


def _caption(event: Event) -> str:
    return "compacted" if event.kind == "compaction" else one_line(event.text, LONGEST_PROMPT)
