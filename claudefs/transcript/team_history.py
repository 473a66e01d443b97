"""What transcripts remember of mail, tasks and todos after their own files are gone."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from claudefs.codec import Json, as_id, as_object, as_objects, as_text
from claudefs.disk.needles import Needles
from claudefs.errors import OnDamage
from claudefs.model.events import Event
from claudefs.transcript import markup
from claudefs.transcript.classify import content_text
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.reader import ParsedRecord, read_matching

MAIL = EventFilter(kinds=["message"], subagents=True)
_MAIL_NEEDLES = Needles((*(tag.encode() for tag in markup.MAIL_TAGS), b'"peer"', b'"channel"'))
_TASK_NEEDLES = Needles((b'"TaskCreate"', b'"TaskUpdate"', b'"TaskList"', b"ask #", b'"task'))
_TASK_CALLS = EventFilter(tools=["TaskCreate", "TaskUpdate", "TaskList"], subagents=True)
_TODO_CALLS = EventFilter(kinds=["tool_call"], tools=["TodoWrite"], subagents=True)


class Membership(NamedTuple):
    team: str | None
    agent: str | None


class TaskStep(NamedTuple):
    """What a successful call said of one task, in the fields of the tools' input."""

    timestamp: str
    team: str | None
    task_id: str
    fields: Json
    creates: bool
    record: Json


def membership(record: Json) -> Membership:
    return Membership(as_text(record.get("teamName")), as_text(record.get("agentName")))


def mail_records(file: Transcript, on_damage: OnDamage) -> Iterator[ParsedRecord]:
    return read_matching(file, MAIL, _MAIL_NEEDLES, on_damage)


def letters_in(parsed: ParsedRecord) -> Iterator[tuple[Event, markup.Letter]]:
    """Each piece of mail, with the summary and colour that its event leaves out."""
    events = [e for e in parsed.events if e.kind == "message" and e.subtype != "instructions"]
    if events:
        text = content_text(as_object(parsed.record.get("message")).get("content"))
        shown = {(letter.sender, letter.text): letter for letter in markup.letters(text)}
        for event in events:
            bare = markup.Letter(event.from_, event.text, None, None, event.subtype == "teammate")
            yield event, shown.get((event.from_, event.text), bare)


def task_steps(file: Transcript, on_damage: OnDamage) -> Iterator[TaskStep]:
    calls: dict[str | None, Json] = {}
    for events, _, record, _ in read_matching(file, _TASK_CALLS, _TASK_NEEDLES, on_damage):
        for event in events:
            if event.kind == "tool_call":
                calls[event.tool_use_id] = as_object(event.input)
            elif event.kind == "tool_result" and not event.is_error:
                team, creates = membership(record).team, event.tool == "TaskCreate"
                for named, fields in _outcome(event, calls.pop(event.tool_use_id, {}), record):
                    if task_id := as_id(named):
                        yield TaskStep(
                            event.timestamp or "", team, task_id, fields, creates, record
                        )


def _outcome(result: Event, inputs: Json, record: Json) -> list[tuple[Any, Json]]:
    outcome = as_object(record.get("toolUseResult"))
    if result.tool == "TaskList":
        return [(task.get("id"), task) for task in as_objects(outcome.get("tasks"))]
    if result.tool == "TaskCreate":
        said = re.match(r"Task #([0-9]+) created", result.text)
        return [(as_object(outcome.get("task")).get("id") or (said and said[1]), inputs)]
    updated = outcome.get("success", result.text.startswith("Updated")) is True
    return [(inputs.get("taskId"), inputs)] if updated else []


def todo_writes(file: Transcript, on_damage: OnDamage) -> Iterator[tuple[ParsedRecord, list[Json]]]:
    for parsed in read_matching(file, _TODO_CALLS, Needles((b'"TodoWrite"',)), on_damage):
        for event in parsed.events:
            if type(todos := as_object(event.input).get("todos")) is list:
                yield parsed, as_objects(todos)
