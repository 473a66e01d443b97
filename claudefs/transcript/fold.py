"""Summarising a transcript in one pass that can stop at any line and resume there.

This loop sees every line of every transcript, so it counts the bulk (replies and tool
results) from outlines, and decodes and classifies only the rest.
"""

from functools import partial
from itertools import accumulate, compress, filterfalse
from operator import attrgetter
from typing import NamedTuple

from stringzilla import Str

from claudefs.codec import Json, as_text
from claudefs.disk import lines
from claudefs.errors import Damage
from claudefs.transcript.classify import RESULT, classify
from claudefs.transcript.hashes import pack_hashes, unpack_hashes
from claudefs.transcript.hooks import may_hold_blocked_prompt
from claudefs.transcript.outline import (
    Block,
    Outline,
    ToolOutcome,
    as_record,
    can_stand_for,
    outline_of,
    read_outlines,
)
from claudefs.transcript.parser import EventParser, opens_sidechain
from claudefs.transcript.plans import plan_name
from claudefs.transcript.queue import Queue, concerns_queue, empties_queue
from claudefs.transcript.records import (
    SYNTHETIC_MODEL,
    RecordFile,
    branch_name,
    leaf_summary,
    relocated_to,
)
from claudefs.transcript.remarks import may_hold_remark
from claudefs.transcript.repeats import Repeats
from claudefs.transcript.responses import ResponseLog
from claudefs.transcript.summary import Summary, note_fault

_BYTES_BETWEEN_MARKS = 2 << 20
_TIME = attrgetter("timestamp")
_JUST_TEXT = [Block("text")]
_TELLING = frozenset(
    {"queue-operation", "custom-title", "ai-title", "relocated", "summary", RESULT}
)


class _Batch(NamedTuple):
    """Lines that follow each other. They have `records` only if they had to be decoded in full."""

    file: RecordFile
    offsets: list[int]
    raws: list[Str]
    outlines: list[Outline]
    records: list[Json] | None

    def record(self, number: int) -> Json:
        if self.records:
            return self.records[number]
        line = bytes(self.raws[number])
        found = self.file.decode(self.offsets[number], line, self.file.on_damage)
        return found[0][2] if found else {"type": ""}

    def sketch(self, number: int) -> Json:
        """The record, or as much of it as its outline has."""
        return self.records[number] if self.records else as_record(self.outlines[number])

    def only(self, chosen: list[bool]) -> "_Batch":
        return _Batch(
            self.file,
            list(compress(self.offsets, chosen)),
            list(compress(self.raws, chosen)),
            list(compress(self.outlines, chosen)),
            self.records and list(compress(self.records, chosen)),
        )


class Fold:
    """Adds to a summary, to the rows of its responses, and to the uuids of its records."""

    def __init__(
        self, summary: Summary, responses: ResponseLog, agent_id: str | None, uuids: bytes = b""
    ) -> None:
        self.summary, self.responses = summary, responses
        self.uuids = bytearray(uuids)  # as `pack_hashes` gives them
        self._seen = set(unpack_hashes(uuids))
        self._agent_id = agent_id
        self._queue = Queue(summary.queue)

    def run(self, file: RecordFile, size: int) -> bool:
        """Read on to `size`. Say whether the result can be resumed when the file has grown."""
        file.on_damage, self.summary.unfinished = partial(note_fault, self.summary.faults), None
        self._parser = EventParser(file, None, self._agent_id, None)
        self._repeats = Repeats(file)
        end = lines.line_start(file.file, size)
        self._read(file, end)
        for _, _, line in lines.forward(file.file, end, size):
            if file.decode(end, line, self._note_unfinished):
                self.summary.unfinished = None
                self._read(file, size)
                return False
        return True

    def _read(self, file: RecordFile, end: int) -> None:
        for offset, batch in lines.batches(file.file, self.summary.offset, end):
            marks = self.summary.latest_before
            if offset >= (marks[-1][0] if marks else 0) + _BYTES_BETWEEN_MARKS:
                marks.append((offset, self.summary.latest or ""))
            if batch is None:
                file.decode(offset, None, file.on_damage)
            else:
                self._read_batch(file, offset, batch)
        queue = self._queue.state()
        self.summary.offset, self.summary.queue = end, queue if any(queue) else None

    def _read_batch(
        self, file: RecordFile, start: int, raws: list[Str], outlines: list[Outline] | None = None
    ) -> None:
        offsets = list(accumulate(map(len, raws), initial=start))
        outlines = outlines or read_outlines(raws)
        if outlines and can_stand_for(outlines, raws):
            self._note_once(_Batch(file, offsets, raws, outlines, None))
        elif len(raws) > 1:  # one odd line must not slow all the others
            step = (len(raws) + 7) // 8
            for first in range(0, len(raws), step):
                part = slice(first, first + step)
                self._read_batch(file, offsets[first], raws[part], outlines and outlines[part])
        else:
            for _, raw, record in file.decode(start, bytes(raws[0]), file.on_damage):
                self._note_once(_Batch(file, [start], [raw], [outline_of(record)], [record]))

    def _note_once(self, batch: _Batch) -> None:
        """Take in records that are no repeats. They are compared only where a uuid recurs."""
        packed = pack_hashes(filter(None, map(attrgetter("uuid"), batch.outlines)))
        hashes, known = unpack_hashes(packed), len(self._seen)
        self.uuids += packed
        self._seen.update(hashes)
        if len(self._seen) == known + len(hashes):
            self._note(batch)
            return
        self._repeats.search(0, batch.offsets[0])
        is_new = [
            not self._repeats.is_repeat(batch.offsets[number], batch.record(number))
            for number in range(len(batch.outlines))
        ]
        self._note(batch.only(is_new))
        for line, was_noted in zip(batch.outlines, is_new, strict=True):
            if not was_noted:
                self.responses.note_repeat(line)

    def _note(self, batch: _Batch) -> None:
        summary, responses, own_id = self.summary, self.responses, self._agent_id
        for number in range(len(batch.outlines)):
            if summary.is_complete(of_agent=bool(own_id)):
                break
            summary.feed(batch.sketch(number))
        replies = []
        for number, line in enumerate(batch.outlines):
            kind, body = line.type, line.message
            if body is None or (kind != "assistant" and kind != "user"):
                if kind in _TELLING or _is_input(line, batch.raws[number]):
                    self._note_other(kind, batch.record(number))
                elif kind == "attachment" and line.attachment:
                    self._note_plan(line.attachment.plan_file_path)
            elif line.is_sidechain:
                agent_id = own_id or self._note_inline(batch.offsets[number], batch.record(number))
                if kind == "assistant":
                    responses.note(line, agent_id)
                else:
                    responses.note_user(agent_id)
            elif kind == "assistant":
                replies.append(line)
                responses.note(line, own_id)
            else:
                responses.note_user(own_id)
                blocks = body.content
                if type(blocks) is not list or not _has_result(blocks):
                    self._note_user(batch.sketch(number))
                    continue
                outcome = line.tool_use_result
                if type(outcome) is ToolOutcome and outcome.plan:
                    self._note_plan(outcome.file_path)
                has_remark = may_hold_remark(batch.raws[number], blocks[0].is_error, outcome)
                if has_remark or len(blocks) > 1 or batch.records:
                    self._note_user(batch.record(number))
        self._note_replies(replies)
        self._note_envelopes(batch.outlines)

    def _note_replies(self, replies: list[Outline]) -> None:
        kinds = [
            block.type
            for line in replies
            if (body := line.message)
            and body.model != SYNTHETIC_MODEL
            and not line.is_api_error_message
            for block in (
                body.content if type(body.content) is list and body.content else _JUST_TEXT
            )
        ]
        self.summary.messages += kinds.count("text")

    def _note_envelopes(self, outlines: list[Outline]) -> None:
        summary = self.summary
        for slug in dict.fromkeys(map(attrgetter("slug"), outlines)):
            self._note_plan(slug)
        of_main = filterfalse(attrgetter("is_sidechain"), reversed(outlines))
        if branch := next(filter(None, map(attrgetter("git_branch"), of_main)), None):
            summary.branch = branch_name(branch)
        dated = sorted(filter(_TIME, outlines), key=_TIME)  # quicker than `min` and `max`
        if dated:
            summary.earliest = min(summary.earliest or _TIME(dated[0]), _TIME(dated[0]))
            summary.latest = max(summary.latest or "", _TIME(dated[-1]))
        last = next((line for line in reversed(dated) if line.type in ("user", "assistant")), None)
        if last and _TIME(last) >= (summary.modified or ""):
            summary.modified, summary.version = last.timestamp, last.version or summary.run_version

    def _note_unfinished(self, damage: Damage) -> None:
        self.summary.unfinished = damage.line, damage.reason, damage.kind

    def _note_plan(self, slug_or_path: str | None) -> None:
        if slug_or_path:
            name = plan_name(slug_or_path)
            if name not in self.summary.plans:
                self.summary.plans = sorted([*self.summary.plans, name])

    def _note_inline(self, offset: int, record: Json) -> str | None:
        event, agents = self._parser.feed(offset, record)[0], self.summary.inline_agents
        is_first = record.get("agentId") or opens_sidechain(record)
        if is_first and event.agent_id and event.agent_id not in agents:
            agents.append(event.agent_id)
        return event.agent_id

    def _note_user(self, record: Json) -> None:
        events = classify(record)
        if empties_queue(record, events):
            self._queue = Queue()
        self.summary.note_input(events)

    def _note_other(self, kind: str, record: Json) -> None:
        summary = self.summary
        if concerns_queue(record):
            summary.note_input(self._queue.feed(record))
        elif kind == "system" and record.get("subtype") == "init":
            summary.run_version = as_text(record.get("version"))
        elif kind == "system":
            summary.note_input(classify(record))
        elif kind in ("custom-title", "ai-title"):
            summary.note_title(record)
        elif kind == RESULT:
            self.responses.note_totals(record)
        elif kind == "relocated":
            summary.relocated = relocated_to(record) or summary.relocated
        elif described := leaf_summary(record):
            summary.leaf_summaries.update([described])


def _is_input(line: Outline, raw: Str) -> bool:
    if line.type == "attachment":
        return line.attachment is not None and line.attachment.type == "queued_command"
    if line.type != "system":
        return False
    return line.subtype in ("local_command", "init") or may_hold_blocked_prompt(raw)


def _has_result(blocks: list[Block]) -> bool:
    if len(blocks) == 1:  # as nearly always; this spares the generator
        return blocks[0].type.endswith("tool_result")
    return any(block.type.endswith("tool_result") for block in blocks)
