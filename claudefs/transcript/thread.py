"""A transcript's records as a graph, and which of them a rewind abandoned.

A walk from the last message to the root is not the conversation: parallel calls, progress
and local commands hang beside it. So a record is abandoned only under a prompt that the
walk passes by. A parent that is missing, or later in the file, is replaced by the record
before; that loses nothing, and leaves no cycles.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from claudefs.base.codec import as_text
from claudefs.base.text import one_line
from claudefs.model.events import Event, is_remark
from claudefs.transcript.pairing import ParsedRecord, steps_of
from claudefs.transcript.summary import LONGEST_PROMPT
from claudefs.transcript.tools import SPAWNING_TOOLS, SpawnRequest, spawn_request
from claudefs.transcript.turns import opens_turn, plan_heading

_LANDMARKS = ("prompt", "command", "compaction")


@dataclass(slots=True)
class Node:
    """A record. Nodes are numbered in file order, and a parent's number is the lower."""

    parent: int | None
    offset: int
    uuid: str | None = None
    timestamp: str | None = None
    landmark: tuple[str, str] | None = None  # the kind and text of what `sessions tree` draws
    opens_turn: bool = False
    is_reply: bool = False
    active: bool = True


class Spawn(NamedTuple):
    """A call that started a subagent."""

    node: int
    call_id: str | None
    description: str
    request: SpawnRequest


class Thread:
    """The graph of one speaker's records: the session's own, or those of the subagent `speaker`.

    Records of inline subagents are nodes too, and are active if the record before them is.
    """

    def __init__(self, records: Iterable[ParsedRecord], speaker: str | None = None) -> None:
        self.nodes: list[Node] = []
        self.spawns: list[Spawn] = []
        self.inline_agents: dict[str, tuple[int, str]] = {}  # where each began, and its brief
        self._numbers: dict[str, int] = {}
        self._awaited: dict[str, list[int]] = {}  # by parents not yet met, their children
        self._late_parents: dict[int, int] = {}
        # The uuids that were written again since a turn last began, and the record before them.
        self._repeated: dict[str, int | None] = {}
        self._last: int | None = None
        self.leaf: int | None = None  # the last message
        self._is_linked = False
        for step in steps_of(self._add_each(records, speaker)):
            if (call := step.event).kind == "tool_call":
                node = bisect_left(self.nodes, step.record.offset, key=attrgetter("offset"))
                request = spawn_request(call, step.result_record)
                self.spawns.append(Spawn(node, call.tool_use_id, call.text, request))
        self._mark_abandoned()

    def is_active(self, number: int) -> bool:
        """Whether the record with this number counts. One appended after the reading does."""
        return number >= len(self.nodes) or self.nodes[number].active

    def _add_each(
        self, records: Iterable[ParsedRecord], speaker: str | None
    ) -> Iterator[ParsedRecord]:
        """Add the records, and pass on their calls and results of the spawning tools."""
        for parsed in records:
            first, number = parsed.events[0], len(self.nodes)
            self.nodes.append(Node(self._last, parsed.record.offset, first.uuid, first.timestamp))
            if first.agent_id is None or first.agent_id == speaker:
                self._link(number, parsed)
                if spawning := [event for event in parsed.events if event.tool in SPAWNING_TOOLS]:
                    yield ParsedRecord(spawning, parsed.record, parsed.answered)
            else:
                brief = next((e.text for e in parsed.events if e.subtype == "instructions"), "")
                self.inline_agents.setdefault(first.agent_id, (number, brief))

    def _link(self, number: int, parsed: ParsedRecord) -> None:
        events, record = parsed.events, parsed.record
        node, first = self.nodes[number], events[0]
        for event in events:
            if event.kind in _LANDMARKS and not is_remark(event):
                node.landmark = event.kind, _caption(event)
            elif event.kind == "system" and event.subtype == "plan":
                node.landmark = "plan", plan_heading(event) or _caption(event)
        if node.uuid is None or not record.identity:
            return
        if self._numbers.setdefault(node.uuid, number) != number:
            self._repeated[node.uuid] = self._last
            return
        node.is_reply, node.opens_turn = record.type == "assistant", opens_turn(record, events)
        named = first.parent_uuid or as_text(record.get("logicalParentUuid"))
        if named and (before_repeat := self._repeated.get(named)) is not None:
            self._numbers[named] = before_repeat  # the chain goes on from the copy: no rewind
        if node.opens_turn:
            self._repeated.clear()
        if named in self._numbers and named != node.uuid:
            node.parent, self._is_linked = self._numbers[str(named)], True
        elif named and self._last is not None:
            self._awaited.setdefault(named, []).append(number)
        elif self._is_linked and first.kind == "prompt" and "parentUuid" in record.fields:
            node.parent = None  # a rewind to before the first prompt
        self._late_parents.update((child, number) for child in self._awaited.pop(node.uuid, ()))
        self._last = number
        if record.is_message and any(event.kind != "meta" for event in events):
            self.leaf = number

    def _mark_abandoned(self) -> None:
        nodes, main_line, pending = self.nodes, set[int](), [self.leaf]
        while pending:
            if (number := pending.pop()) is not None and number not in main_line:
                main_line.add(number)
                pending += [nodes[number].parent, self._late_parents.get(number)]
        answered = {number for number, node in enumerate(nodes) if node.is_reply}
        for number in reversed(range(len(nodes))):
            if number in answered and (parent := nodes[number].parent) is not None:
                answered.add(parent)
        for number, node in enumerate(nodes):
            if number not in main_line:
                is_prompt = node.landmark is not None and node.landmark[0] == "prompt"
                is_passed_by = node.opens_turn and (is_prompt or number in answered)
                node.active = not is_passed_by and (
                    node.parent is None or nodes[node.parent].active
                )


def _caption(event: Event) -> str:
    return "compacted" if event.kind == "compaction" else one_line(event.text, LONGEST_PROMPT)
