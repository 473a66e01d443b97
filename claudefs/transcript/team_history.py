"""What transcripts remember of mail, tasks and todos after their own files are gone."""

from collections.abc import Iterator
from typing import NamedTuple

from claudefs.base.codec import Json, as_objects, as_text
from claudefs.base.disk.needles import Needles
from claudefs.base.errors import OnDamage
from claudefs.model.events import Event
from claudefs.transcript import content, tools
from claudefs.transcript.content import content_text
from claudefs.transcript.effects import effect_of, read_calls
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.pairing import ParsedRecord, steps_of
from claudefs.transcript.reader import read_matching
from claudefs.transcript.records import Record

MAIL = EventFilter(kinds=["message"], subagents=True)
_MAIL_NEEDLES = Needles((*(tag.encode() for tag in content.MAIL_TAGS), b'"peer"', b'"channel"'))
# A result names no tool, so it is found by its words or by its `task` or `tasks` field.
_TASK_NEEDLES = Needles((*(f'"{tool}"'.encode() for tool in tools.TASK_TOOLS), b"ask #", b'"task'))
_TASK_CALLS = EventFilter(tools=tools.TASK_TOOLS, subagents=True)
_TODO_NEEDLES = Needles((f'"{tools.TODO_TOOL}"'.encode(),))


class Membership(NamedTuple):
    """A team's name, and an agent's name in it."""

    team: str | None
    agent: str | None


class TaskStep(NamedTuple):
    """What a successful call said of one task, in the fields of the tools' input."""

    timestamp: str
    team: str | None
    task_id: str
    fields: Json
    creates: bool
    identity: int
    forked_from: str | None


class Checklist(NamedTuple):
    """An agent's todo list at one time."""

    agent_id: str | None
    items: list[Json]
    identity: int
    forked_from: str | None


def membership(record: Record) -> Membership:
    return Membership(as_text(record.get("teamName")), as_text(record.get("agentName")))


def mail_records(file: Transcript, on_damage: OnDamage) -> Iterator[ParsedRecord]:
    return read_matching(file, MAIL, _MAIL_NEEDLES, on_damage)


def messages_in_record(parsed: ParsedRecord) -> Iterator[tuple[Event, content.WrappedMessage]]:
    """Each piece of mail, with the summary and colour that its event leaves out."""
    events = [e for e in parsed.events if e.kind == "message" and e.subtype != "instructions"]
    if events:
        text = content_text(parsed.record.plain_blocks)
        shown = {
            (wrapped.sender, wrapped.text): wrapped for wrapped in content.wrapped_messages(text)
        }
        for event in events:
            bare = content.WrappedMessage(
                event.from_, event.text, None, None, event.subtype == "teammate"
            )
            yield event, shown.get((event.from_, event.text), bare)


def task_steps(file: Transcript, on_damage: OnDamage) -> Iterator[TaskStep]:
    records = read_matching(file, _TASK_CALLS, _TASK_NEEDLES, on_damage)
    for step in (step for parsed in records for step in parsed.answered):
        result, record = step.result, step.result_record
        if result and not result.is_error and result.tool in tools.TASK_TOOLS:
            team, creates = membership(record).team, result.tool == "TaskCreate"
            for task_id, fields in tools.task_changes(step.event.input, result, record):
                yield TaskStep(
                    result.timestamp or "",
                    team,
                    task_id,
                    fields,
                    creates,
                    record.identity,
                    record.forked_from,
                )


def checklists(file: Transcript, on_damage: OnDamage) -> Iterator[Checklist]:
    """Each list that a call of TodoWrite put in force."""
    for step in steps_of(read_calls(file, [tools.TODO_TOOL], _TODO_NEEDLES, on_damage)):
        if step.event.tool == tools.TODO_TOOL and (effect := effect_of(step)):
            # When all is done, some clients record an empty list as the new one.
            items = effect.outcome.get("newTodos") or effect.inputs.get("todos")
            if type(items) is list:
                record = step.record
                yield Checklist(
                    step.event.agent_id, as_objects(items), record.identity, record.forked_from
                )
