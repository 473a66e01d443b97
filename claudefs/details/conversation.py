"""What one session's own conversation shows: its counts, its last words, and its subagents."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import groupby
from operator import itemgetter

from claudefs.base.codec import Json, as_object, as_objects, as_text
from claudefs.base.errors import OnDamage, ignore
from claudefs.base.text import one_line
from claudefs.index.index import Index
from claudefs.model.sessions import Subagent
from claudefs.sessions.files import SessionFiles
from claudefs.transcript import tools
from claudefs.transcript.charges import context_size
from claudefs.transcript.classify import RESULT
from claudefs.transcript.facts import Fact
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EVERYTHING, EventFilter
from claudefs.transcript.ownership import originals
from claudefs.transcript.pairing import ParsedRecord, steps_of
from claudefs.transcript.reader import read_at
from claudefs.transcript.records import SYNTHETIC_MODEL, Record
from claudefs.transcript.remarks import is_refusal
from claudefs.transcript.summary import LONGEST_PROMPT, Summary
from claudefs.transcript.tally import Tally

_RECAP_ADVICE = " (disable recaps in /config)"
_NOTICES = EventFilter(kinds=["system", "error"])
_CALLS_AND_BRIEFS = EventFilter(kinds=["tool_call", "tool_result", "prompt", "message", "system"])
_Placed = tuple[Transcript, Fact]


class Conversation:
    """Each public method gives some keys of `SessionDetails`, and reads only the texts in them.

    `stored` is the index's tally of the leading file. `redact` is applied before a text is cut.
    """

    def __init__(
        self,
        index: Index,
        files: SessionFiles,
        summary: Summary,
        stored: Tally | None,
        redact: Callable[[str], str],
        on_damage: OnDamage,
    ) -> None:
        self.files, self.summary = files, summary
        self._index, self._stored, self._redact, self._on_damage = index, stored, redact, on_damage

    @cached_property
    def tally(self) -> Tally:
        if self._stored and self._is_one_file:
            return self._stored
        tally = Tally()
        for _, fact in self._facts(EVERYTHING):
            tally.note(fact)
        return tally

    def counts(self) -> Json:
        tally, summary = self.tally, self.summary
        return {
            "version": summary.version,
            "opening_plan": summary.plan_heading,
            "permission_mode": summary.permission_mode,
            "models": [model for model, _ in Counter(tally.models).most_common()],
            "tools": dict(Counter(tally.tools).most_common()),
            "errors": tally.errors,
            "compactions": max(tally.compactions.values(), default=0),
            "active_seconds": tally.active_seconds,
        }

    def failures(self) -> Json:
        errors = self._facts(EventFilter(errors=True)) if self.tally.errors else []
        failed = [each for each in errors if each[1].tool in tools.SHELL_TOOLS]
        commands = [
            self._call_line(event.tool, event.input)
            for parsed in _read(failed)
            for event in parsed.events
            if event.is_error and event.tool in tools.SHELL_TOOLS and not is_refusal(event)
        ]
        return {"failed_commands": commands}

    def last_reply(self) -> Json:
        records = _read_back(self._facts(EventFilter(kinds=["reply"])))
        said = (e.text for each in records for e in reversed(each.events) if e.kind == "reply")
        return {"last_reply": next(filter(str.strip, said), None)}

    def context(self) -> Json:
        sizes = (_prompt_size(parsed.record) for parsed in self._responses())
        return {"context_tokens": next(filter(None, sizes), None)}

    def ending(self) -> Json:
        """The client's last recap, and the result of the last headless run."""
        notices = self._facts(_NOTICES)
        recaps = _read_back([each for each in notices if each[1].subtype == "away_summary"])
        results = _read_back([each for each in notices if each[1].subtype == RESULT])
        recap = next((event.text for parsed in recaps for event in parsed.events), "")
        result = next((parsed.record.fields for parsed in results), {})
        outcome, cost = as_text(result.get("subtype")), result.get("total_cost_usd")
        if result and outcome in (None, "success"):  # an API error ends in a "success" too
            outcome = "error" if result.get("is_error") is True else "success"
        return {
            "recap": recap.removesuffix(_RECAP_ADVICE) or None,
            "run_outcome": outcome,
            "terminal_reason": as_text(result.get("terminal_reason")),
            "run_cost_usd": cost if type(cost) in (int, float) else None,
            "structured_output": as_object(result.get("structured_output")) or None,
            "permission_denials": [
                f"{tool} {self._call_line(tool, denied.get('tool_input'))}".strip()
                for denied in as_objects(result.get("permission_denials"))
                if (tool := as_text(denied.get("tool_name")))
            ],
        }

    def agents(self) -> Json:
        main = self.files.main
        path = None if main.stream_name else main.path
        agents = [Subagent(id=name, path=path) for name in self.summary.inline_agents]
        for file in self.files.agents:
            sidecar = file.sidecar(self._on_damage)
            agent = Subagent(id=file.agent_id or file.name, path=file.path, type=sidecar.type)
            agent.name, agent.description = sidecar.name, sidecar.description
            agents.append(agent)
        has_any = agents or not self.tally.tools.keys().isdisjoint(tools.SPAWNING_TOOLS)
        lost = self._match_with_calls(agents) if has_any else []
        return {"agents": agents, "subagents": len(agents), "lost_agents": lost}

    @property
    def _is_one_file(self) -> bool:
        """Whether the conversation is just that of the leading file."""
        main = self.files.main
        is_of_others = self.summary.is_sidechain and not main.agent_id
        return len(main.parts) == 1 and not (main.inline_agent or is_of_others)

    def _facts(self, wanted: EventFilter) -> list[_Placed]:
        """The facts of its own conversation, in order, and each once."""
        main = self.files.main
        held = dict(self._index.facts(main.parts, wanted))
        if len(held) > 1:
            placed = sorted(originals(held), key=lambda each: each[1].timestamp or "")
        else:  # records may share a line
            placed = [(file, fact) for file, facts in held.items() for fact in facts]
            placed.sort(key=lambda each: (each[1].offset, each[1].timestamp or ""))
        if self.summary.is_sidechain:
            return placed
        return [each for each in placed if each[1].agent_id == main.subagent]

    def _responses(self) -> Iterator[ParsedRecord]:
        """The model's records, the last first. That one is nearly always enough."""
        if last := self.tally.last_response:
            if self._is_one_file:
                yield from _read_back([(self.files.main, last)])
            facts = self._facts(EVERYTHING)
            yield from _read_back([f for f in facts if f[1].model not in (None, SYNTHETIC_MODEL)])

    def _call_line(self, tool: str | None, inputs: object) -> str:
        given = as_object(inputs).items()
        safe = {name: self._redact(each) if type(each) is str else each for name, each in given}
        return tools.call_summary(tool, safe)

    def _brief(self, text: str | None) -> str:
        return one_line(self._redact(text or ""), LONGEST_PROMPT)

    def _match_with_calls(self, agents: list[Subagent]) -> list[Subagent]:
        """Complete the agents from their calls or briefs, and return those that only calls name.

        Old clients keep no file on what a subagent is for.
        """
        by_agent: dict[str | None, Subagent] = {}
        by_brief: dict[str | None, Subagent] = {}
        briefs: dict[str | None, str] = {}
        for file, facts in self._index.facts(self.files.transcripts, _CALLS_AND_BRIEFS):
            told = {f.agent_id: f for f in reversed(facts) if f.subtype == "instructions"}
            chosen = [*told.values(), *(f for f in facts if f.tool in tools.SPAWNING_TOOLS)]
            for step in steps_of(_read([(file, fact) for fact in chosen])):
                event, inputs = step.event, as_object(step.event.input)
                if event.subtype == "instructions":
                    briefs.setdefault(event.agent_id, self._brief(event.text))
                elif event.kind == "tool_call" and event.tool in tools.SPAWNING_TOOLS:
                    name, prompt, agent_id = tools.spawn_request(event, step.result_record)
                    by_agent[agent_id] = by_brief[self._brief(prompt)] = Subagent(
                        id=agent_id or "",
                        type=as_text(inputs.get("subagent_type")),
                        name=name,
                        description=as_text(inputs.get("description")),
                    )
        for agent in agents:
            brief = briefs.get(agent.id)
            call = by_agent.pop(agent.id, None) or by_brief.get(brief) or Subagent(id="")
            agent.type, agent.name = agent.type or call.type, agent.name or call.name
            agent.description = agent.description or call.description or brief
        return [call for call in by_agent.values() if call.id]


def _read(facts: Iterable[_Placed]) -> Iterator[ParsedRecord]:
    for file, run in groupby(facts, itemgetter(0)):
        yield from read_at(file, EVERYTHING, [fact.offset for _, fact in run], ignore)


def _read_back(facts: list[_Placed]) -> Iterator[ParsedRecord]:
    """Their records from the last to the first, each read only when it is needed."""
    return (parsed for each in reversed(facts) for parsed in reversed(list(_read([each]))))


def _prompt_size(record: Record) -> int:
    return context_size(record.message.usage) if record.message and record.message.usage else 0
