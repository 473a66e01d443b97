"""The turns of a session, and the turn that each of its responses counts for."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from claudefs.base.codec import as_text
from claudefs.base.errors import ignore
from claudefs.base.times import UNDATED
from claudefs.index.index import Index
from claudefs.sessions.files import SessionFiles
from claudefs.sessions.subagents import SpawningCalls
from claudefs.transcript import tools
from claudefs.transcript.facts import Fact
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EVERYTHING, EventFilter
from claudefs.transcript.ownership import rank_of
from claudefs.transcript.pairing import steps_of
from claudefs.transcript.reader import read_at
from claudefs.transcript.responses import Response
from claudefs.transcript.tally import CALL_KINDS
from claudefs.transcript.thread import Spawn
from claudefs.transcript.turns import is_input, plan_heading

_INPUTS = EventFilter(kinds=["prompt", "command", "message", "system"], subagents=True)
_CALLS = EventFilter(kinds=CALL_KINDS)
_STARTING_TOOLS = frozenset({*tools.SPAWNING_TOOLS, "Skill", "Workflow"})


class Turn(NamedTuple):
    """A turn. What came before the first input is turn 0, which an approved plan may open."""

    number: int = 0
    timestamp: str | None = None
    prompt: str | None = None


class Turns:
    """The turns of one conversation. A subagent belongs to the turn that started it."""

    def __init__(self, index: Index, files: SessionFiles) -> None:
        self._own_id = files.main.agent_id
        self._turns = [Turn()]
        self._numbers: dict[tuple[Transcript, int], int] = {}  # by a file's own count of turns
        self._started: dict[str | None, int] = {}  # by subagent
        self._calls = SpawningCalls[None]()
        self._add_inputs(index, files.main.parts)
        for part, facts in index.facts(files.main.parts, _CALLS):
            self._calls.add(None, self._spawns(part, facts))
        for agent, facts in index.facts(sorted(files.agents, key=rank_of), _CALLS):
            self._started[agent.agent_id] = self._start_of(agent)
            self._calls.add(None, self._spawns(agent, facts))

    def of(self, file: Transcript, response: Response) -> Turn:
        """The turn of a response. Ask in the order of its file."""
        agent, number = response.main.agent_id, self._numbers.get((file, response.turn), 0)
        if agent and agent != self._own_id and agent not in self._started:  # it has no file
            spawn = self._calls.take_for_inline(agent, "", None, number + 1)
            self._started[agent] = spawn.node if spawn else number
        return self._turns[self._started.get(agent, number)]

    def _add_inputs(self, index: Index, parts: list[Transcript]) -> None:
        """Number the turns. One that several files of the conversation hold counts once."""
        inputs = []
        for part, facts in index.facts(parts, _INPUTS):
            plans = {f.turn: f for f in facts if f.subtype == "plan" and not f.turn}
            opening = plans | {f.turn: f for f in reversed(facts) if f.opens_turn and f.turn}
            texts = {
                parsed.record.offset: event.text
                for parsed in read_at(part, _INPUTS, [f.offset for f in opening.values()], ignore)
                for event in reversed(parsed.events)
                if is_input(event) or plan_heading(event)
            }
            inputs += [(part, fact, texts.get(fact.offset)) for _, fact in sorted(opening.items())]
        if parts[1:]:
            inputs.sort(key=lambda each: each[1].timestamp or "")
        numbers: dict[object, int] = {}
        for part, fact, text in inputs:
            key = (parts[1:] and fact.identity) or (part, fact.turn)
            if not fact.turn:
                self._turns[0] = Turn(0, fact.timestamp, text)
            elif key not in numbers:
                numbers[key] = len(self._turns)
                self._turns.append(Turn(len(self._turns), fact.timestamp, text))
            self._numbers[part, fact.turn] = numbers.get(key, 0)

    def _spawns(self, file: Transcript, facts: list[Fact]) -> Iterator[Spawn]:
        """A file's calls that may have started subagents, each with its turn as its node."""
        turns = {fact.offset: fact.turn for fact in facts if fact.tool in _STARTING_TOOLS}
        for step in steps_of(read_at(file, EVERYTHING, turns, ignore)):
            if step.event.kind == "tool_call" and step.event.tool in _STARTING_TOOLS:
                request = tools.spawn_request(step.event, step.result_record)
                run = as_text(tools.sole_outcome(step.result_record).get("runId"))
                number = self._numbers.get((file, turns.get(step.record.offset, 0)), 0)
                yield Spawn(
                    node=self._started.get(file.agent_id, number),
                    call_id=step.event.tool_use_id,
                    description="",
                    request=request._replace(agent_id=request.agent_id or run),
                )

    def _start_of(self, agent: Transcript) -> int:
        """The turn of a subagent's call, or of its workflow's, or else the turn at its start."""
        if call := self._calls.take_for_file(agent):
            return call[1].node
        run = os.path.basename(os.path.dirname(agent.path))
        if spawn := self._calls.take_for_inline(run, "", None, len(self._turns)):
            return spawn.node
        began = agent.opening.first_dated or UNDATED
        earlier = (t.number for t in reversed(self._turns) if (t.timestamp or UNDATED) <= began)
        return next(earlier, 0)
