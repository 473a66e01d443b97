"""What transcripts remember of mail, tasks and todos after their own files are gone."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Literal, NamedTuple

from claudefs.base.codec import Json, as_id, as_list, as_object, as_objects, as_text, opening_object
from claudefs.base.disk.needles import Needles
from claudefs.base.errors import OnDamage, ignore
from claudefs.base.times import as_timestamp
from claudefs.model.events import FROM_CALLER, Event
from claudefs.transcript import content, tools
from claudefs.transcript.content import content_text
from claudefs.transcript.effects import Effect, effect_of, read_calls
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.jsonl import RecordFile
from claudefs.transcript.pairing import ParsedRecord, Step, steps_of
from claudefs.transcript.reader import read_matching
from claudefs.transcript.records import Record

TaskStepKind = Literal["created", "updated", "seen", "assigned"]

MAIL = EventFilter(kinds=["message"], subagents=True)
_MAIL_NEEDLES = Needles((*(tag.encode() for tag in content.MAIL_TAGS), b'"peer"', b'"channel"'))
_SENDING = EventFilter(kinds=["tool_result"], tools=[tools.MAIL_TOOL])
_SENDING_NEEDLES = Needles((b'"routing"',))
# The last two also find reminders, assignments, and a result that was written before its call.
_TASK_NEEDLES = Needles(
    (b'"Task', b"ask #", b'"task'),
    decoy=re.compile(rb'"Task(?:"|Output|Stop)|"task(?:-|_reminder","content":\[\])'),
)
_TASK_SAID = re.compile(r"(?:Updated t|T)ask #(\w+) ")
_TEAM_NEEDLES = Needles(tuple(f'"{tool}"'.encode() for tool in tools.TEAM_TOOLS))
_TODO_NEEDLES = Needles((f'"{tools.TODO_TOOL}"'.encode(),))


class Membership(NamedTuple):
    """A team's name, and an agent's name in it."""

    team: str | None
    agent: str | None


class SentMail(NamedTuple):
    """Plain mail to one teammate, as its sender's call records it."""

    call_id: str | None
    to: str
    text: str
    timestamp: str
    summary: str | None
    color: str | None


class TeamChange(NamedTuple):
    """A session's making or deleting of a team. Some clients then name it on each record."""

    timestamp: str
    team: str | None
    is_made: bool
    is_named_on_records: bool


class TaskStep(NamedTuple):
    """What a record says of one task, in the fields of the tools' input.

    `started` is the time of the call, and `timestamp` that of its result. A task that is `taken`
    was given to the agent whose transcript it is.
    """

    kind: TaskStepKind
    task_id: str
    fields: Json
    is_taken: bool
    started: str
    timestamp: str
    stated: Membership
    identity: int
    forked_from: str | None


class Checklist(NamedTuple):
    """An agent's todo list at one time."""

    agent_id: str | None
    items: list[Json]
    timestamp: str | None
    identity: int
    forked_from: str | None


def membership(record: Record) -> Membership:
    return Membership(record.team_name or None, record.agent_name or None)


def membership_of(file: Transcript) -> Membership | None:
    """The team and the agent that a transcript names, or None while too little is written.

    A teammate in a pane is a session, whose messages name both. One in the lead's process is a
    subagent. Older clients name no team for that, and give the teammate's name as its type.
    """
    if file.agent_id:
        sidecar = file.sidecar()
        name = sidecar.name or sidecar.type
        return Membership(sidecar.team, name) if name else None
    records = file.peek(RecordFile.peek)
    return next((membership(record) for record in records if record.is_message), None)


def mail_records(file: Transcript, on_damage: OnDamage) -> Iterator[ParsedRecord]:
    return read_matching(file, MAIL, _MAIL_NEEDLES, on_damage)


def messages_in_record(parsed: ParsedRecord) -> Iterator[tuple[Event, content.WrappedMessage]]:
    """Each piece of mail, with the summary and colour that its event leaves out."""
    events = [e for e in parsed.events if e.kind == "message" and e.subtype not in FROM_CALLER]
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


def mail_sent_in(file: Transcript) -> Iterator[SentMail]:
    """The plain mail that a transcript's calls are known to have sent."""
    for parsed in read_matching(file, _SENDING, _SENDING_NEEDLES, ignore):
        for step in parsed.answered:
            inputs, outcome = effect_of(step) or ({}, {})
            routing = as_object(outcome.get("routing"))
            text = tools.sent_mail(step.event)
            summary, color = as_text(inputs.get("summary")), as_text(routing.get("senderColor"))
            for to in map(as_text, as_list(outcome.get("recipients")) or [routing.get("target")]):
                if to and text:
                    call_id, time = step.event.tool_use_id, step.record.timestamp or ""
                    yield SentMail(call_id, to.removeprefix("@"), text, time, summary, color)


def team_changes(file: Transcript) -> Iterator[TeamChange]:
    for step in steps_of(read_calls(file, tools.TEAM_TOOLS, _TEAM_NEEDLES, ignore)):
        if step.event.tool in tools.TEAM_TOOLS and step.result and (effect := effect_of(step)):
            record = step.result_record
            yield TeamChange(
                record.timestamp or "",
                as_text((effect.inputs | effect.outcome).get("team_name")),
                is_made=step.event.tool == "TeamCreate",
                is_named_on_records=bool(membership(record).team),
            )


def task_steps(file: Transcript, on_damage: OnDamage) -> Iterator[TaskStep]:
    """All that a transcript says of tasks: in calls, in the client's reminders, and in mail."""
    for parsed in read_calls(file, tools.TASK_TOOLS, _TASK_NEEDLES, on_damage):
        record = parsed.record
        for step in parsed.answered:
            if step.event.tool in tools.TASK_TOOLS and (effect := effect_of(step)):
                yield from _task_call(step, effect)
        if record.attachment and record.attachment.type == "task_reminder":
            for task in as_objects(as_object(record.get("attachment")).get("content")):
                yield from _task_step("seen", task.get("id"), task, record)
        for event in parsed.events:
            payload = opening_object(event.text) if event.kind == "message" else {}
            if payload.get("type") == "task_assignment":
                fields = {name: payload.get(name) for name in ("subject", "description")}
                sent = as_timestamp(payload.get("timestamp"))
                yield from _task_step("assigned", payload.get("taskId"), fields, record, sent, True)


def _task_call(step: Step, effect: Effect) -> Iterator[TaskStep]:
    inputs, outcome = effect
    make = partial(_task_step, record=step.result_record, started=step.record.timestamp)
    saved = as_object(outcome.get("task"))
    said = _TASK_SAID.match(step.result_text)  # all that the subagents of older clients have
    if step.event.tool == "TaskCreate":
        yield from make("created", saved.get("id") or (said and said[1]), inputs | saved)
    elif step.event.tool != "TaskUpdate":
        for task in as_objects(outcome.get("tasks")) or [saved]:
            yield from make("seen", task.get("id"), task)
    elif outcome.get("success") or said:
        status = as_object(outcome.get("statusChange")).get("to") or inputs.get("status")
        # A teammate that starts a task without an owner becomes its owner.
        changed = as_list(outcome.get("updatedFields")) or re.findall(r"\w+", step.result_text)
        is_taken = "owner" in changed and "owner" not in inputs
        task_id = outcome.get("taskId") or (said and said[1]) or inputs.get("taskId")
        yield from make("updated", task_id, inputs | {"status": status}, is_taken=is_taken)


def _task_step(
    kind: TaskStepKind,
    named: object,
    fields: Json,
    record: Record,
    started: str | None = None,
    is_taken: bool = False,
) -> Iterator[TaskStep]:
    if task_id := as_id(named):
        timestamp = record.timestamp or ""
        yield TaskStep(
            kind, task_id, fields, is_taken, started or timestamp, timestamp,
            membership(record), record.identity, record.forked_from,
        )  # fmt: skip


def checklists(file: Transcript, on_damage: OnDamage) -> Iterator[Checklist]:
    """Each list that a call of TodoWrite put in force."""
    for step in steps_of(read_calls(file, [tools.TODO_TOOL], _TODO_NEEDLES, on_damage)):
        if checklist := checklist_of(step):
            yield checklist


def checklist_of(step: Step) -> Checklist | None:
    if step.event.tool == tools.TODO_TOOL and (effect := effect_of(step)):
        # When all is done, some clients record an empty list as the new one.
        items, record = effect.outcome.get("newTodos") or effect.inputs.get("todos"), step.record
        if type(items) is list:
            agent_id = step.event.agent_id
            return Checklist(
                agent_id, as_objects(items), record.timestamp, record.identity, record.forked_from
            )
    return None
