"""Reading a transcript into all that the index keeps of it. Workers run this."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from claudefs.base.disk import lines
from claudefs.base.disk.growth import Prefix, Stamp
from claudefs.base.errors import Damage, has_vanished, unreadable
from claudefs.index.parts import PARTS, Contents, Packed
from claudefs.transcript import tools
from claudefs.transcript.classify import placeholder
from claudefs.transcript.effects import nested_records
from claudefs.transcript.facts import (
    Fact,
    add_outcome,
    linked_pull_request,
    links_made,
    nested_commits,
    turn_duration,
)
from claudefs.transcript.file import Transcript
from claudefs.transcript.jsonl import RecordFile
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.parser import EventParser, opens_sidechain
from claudefs.transcript.records import SHORTEST_UUID, Record, id_hash
from claudefs.transcript.repeats import REPEAT, concerns_queue
from claudefs.transcript.summary import Summary
from claudefs.transcript.turns import opens_turn


class Job(NamedTuple):
    """A file, what the index has of an earlier state of it, and how much more to read at most."""

    number: int
    path: str
    agent_id: str | None
    earlier: Packed | None
    most_bytes: int


class Outcome(NamedTuple):
    """What a job made of a file in the state `stamp`. An unfinished job has no stamp."""

    parts: Packed
    stamp: Stamp | None
    is_racy: bool
    was_rewritten: bool


def summarise(job: Job) -> Outcome | Damage | None:
    """Read on from where the index left a file, if it has only grown. One that is gone is None."""
    try:
        with RecordFile(job.path) as file:
            stamp = Stamp.of(job.path, os.fstat(file.file.fileno()))
            is_racy = stamp.is_racy
            contents = None
            if job.earlier and len(job.earlier) == len(PARTS):
                contents = Contents.unpack(job.earlier)
            if contents and not _can_go_on(contents, file, stamp.size):
                contents = None
            was_rewritten = job.earlier is not None and contents is None
            contents = contents or Contents()
            end = _end_of_step(file, contents.summary.read.size + job.most_bytes, stamp.size)
            _Summariser(file, job.agent_id, contents).read(end, is_last=end == stamp.size)
    except OSError as error:
        return None if has_vanished(job.path, error) else unreadable(job.path, error)
    return Outcome(contents.pack(), stamp if end == stamp.size else None, is_racy, was_rewritten)


def summary_as_listed(file: Transcript) -> Summary:
    """The summary of a file that has grown since, as it was. Of one that is gone it is bare."""
    contents = Contents(Summary(has_conversation=True))
    with suppress(OSError), file.open() as opened:
        contents = Contents()
        _Summariser(opened, file.agent_id, contents).read(min(file.size, opened.size), is_last=True)
    return contents.summary


def _can_go_on(contents: Contents, file: RecordFile, size: int) -> bool:
    read = contents.summary.read
    is_usable = contents.summary.can_resume or read.size == size
    return is_usable and read.size <= size and read.is_start_of(file.file)


def _end_of_step(file: RecordFile, position: int, size: int) -> int:
    """The end of the line at `position`, or of the file."""
    if position >= size:
        return size
    start = lines.line_start(file.file, position)
    return next((end for _, end, _ in lines.forward(file.file, start, size)), size)


class _Summariser:
    """Adds the records that follow to the contents of a file."""

    def __init__(self, file: RecordFile, agent_id: str | None, contents: Contents) -> None:
        self._file, self._agent_id, self._contents = file, agent_id, contents
        self._summary = contents.summary
        self._parser = EventParser(file, agent_id)
        self._parser.with_text = False
        if start := self._summary.read.size:
            self._parser.repeats.resume_at(start, set(contents.identities))

    def read(self, end: int, *, is_last: bool) -> None:
        file, summary = self._file, self._summary
        start, summary.unfinished = summary.read.size, None
        if is_last and start < end:
            end = self._end_of_last_record(end)
        # The hash comes first, so that an edit during the reading is noticed next time.
        summary.read = Prefix.of(file.file, end)
        summary.generation = summary.generation or summary.read.digest
        file.on_damage = summary.note_fault
        self._note_all(map(self._parser.parse, file.forward(start, end)))
        calls = self._parser.calls
        if calls.awaited is not None or calls.nested_edits or self._parser.superseded is not None:
            summary.can_resume = False  # a line that is yet to come may change what was read

    def _end_of_last_record(self, size: int) -> int:
        """A last line without its end is read only if it is whole, and then cannot be read on."""
        start, damage = lines.line_start(self._file.file, size), list[Damage]()
        for _, _, line in lines.forward(self._file.file, start, size):
            if self._file.decode(start, line, damage.append):
                self._summary.can_resume = False
                return size
        self._summary.unfinished = next(((d.line, d.reason, d.kind) for d in damage), None)
        return start

    def _note_all(self, records: Iterable[ParsedRecord]) -> None:
        contents, summary, own_id = self._contents, self._summary, self._agent_id
        responses, identities, accesses = contents.responses, contents.identities, contents.accesses
        is_opening = not summary.is_complete(of_agent=bool(own_id))
        for parsed in records:
            record, events = parsed.record, parsed.events
            if is_opening:
                summary.note_first(record)
                is_opening = not summary.is_complete(of_agent=bool(own_id))
            if events and events[0].subtype == REPEAT:
                responses.note_repeat(record)
                continue
            if identity := record.identity:
                identities.append(identity)
            if record.uuid and (record.fork or len(record.uuid) < SHORTEST_UUID):
                identities.append(id_hash(record.uuid))
            summary.note(record, events)
            agent_id = self._agent_of(record) if record.is_sidechain and not own_id else own_id
            if events or record.type in ("system", "attachment", "queue-operation", "summary"):
                self._note_events(parsed, identity, agent_id)
            if record.type == "progress":
                for each in nested_records(self._file, record):  # they make no events
                    responses.note(each, each.identity, each.agent_id, summary.turns)
                    contents.links += nested_commits(each)
                    for step in self._parser.calls.answer_nested(each):
                        accesses.note_changes(step, each.agent_id)
                    for block in each.blocks:
                        summary.note_call(block.name, block.input)
                continue
            responses.note(record, identity, agent_id, summary.turns)
            if not record.is_message:
                contents.links += linked_pull_request(record)
                accesses.note_backups(record)

    def _agent_of(self, record: Record) -> str | None:
        agent_id, known = self._parser.agent_of(record), self._summary.inline_agents
        is_first = record.is_message and (record.agent_id or opens_sidechain(record))
        if is_first and agent_id and agent_id not in known:
            known.append(agent_id)
        return agent_id

    def _note_events(self, parsed: ParsedRecord, identity: int, agent_id: str | None) -> None:
        """Of `meta` events it keeps those that time a turn, describe a session or queue input."""
        record, contents, summary = parsed.record, self._contents, self._summary
        is_users, duration = record.type == "user", turn_duration(record)
        is_new_turn = is_users and opens_turn(record, parsed.events)
        if is_new_turn and (self._agent_id or not record.is_sidechain):
            summary.turns += 1
        keeps_meta = is_users or duration is not None or concerns_queue(record)
        keeps_meta = keeps_meta or record.type == "summary"
        answers = iter(parsed.answered)
        for event in parsed.events or (
            [placeholder(record, with_text=False)] if keeps_meta else ()
        ):
            kind = event.kind
            if kind == "meta" and not keeps_meta:
                continue
            fact = Fact(
                record.offset, kind, record.timestamp, identity, summary.turns, is_users,
                event.model, event.tool, None, duration, agent_id, event.subtype, is_new_turn,
                event.is_error,
            )  # fmt: skip
            if record.fork:
                fact.forked_from = record.forked_from
            if kind == "tool_call":
                fact.name = tools.called_name(event)
            elif kind == "tool_result" and event.tool_use_id:
                step = next(answers)
                add_outcome(fact, step)
                if event.tool in tools.SHELL_TOOLS:
                    contents.links += links_made(step, summary.unnamed_commit)
                if event.tool in tools.EDITING_TOOLS or event.tool in tools.SHELL_TOOLS:
                    contents.accesses.note_changes(step, agent_id)
            contents.add_fact(fact)
            if agent_id == self._agent_id:
                contents.tally.note(fact)
