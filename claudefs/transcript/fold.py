"""Summarising a transcript in one pass that can stop at any line and resume there.

This loop sees every line of every transcript, so it counts the bulk (replies and tool
results) from outlines, and decodes and classifies only the rest.
"""

from collections.abc import Callable
from itertools import accumulate
from operator import attrgetter

from claudefs.codec import Json, as_text
from claudefs.disk import lines
from claudefs.errors import Damage
from claudefs.transcript.classify import RESULT, classify
from claudefs.transcript.outline import (
    Block,
    Outline,
    ToolOutcome,
    as_record,
    outline_of,
    read_outlines,
)
from claudefs.transcript.parser import EventParser, opens_sidechain
from claudefs.transcript.queue import Queue, concerns_queue, empties_queue
from claudefs.transcript.records import (
    SYNTHETIC_MODEL,
    RecordFile,
    branch_name,
    leaf_summary,
    relocated_to,
)
from claudefs.transcript.repeats import Repeats
from claudefs.transcript.responses import ResponseLog
from claudefs.transcript.summary import Summary, pack_hashes, unpack_hashes

_MOST_FAULTS = 20
_BYTES_BETWEEN_MARKS = 2 << 20
_JUST_TEXT = [Block("text")]
_Decoder = Callable[[int], tuple[int, Json]]  # from a record's number, its offset and all of it
_TELLING = frozenset(
    {"queue-operation", "custom-title", "ai-title", "relocated", "summary", RESULT}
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
        file.on_damage, self.summary.unfinished = self._note_damage, None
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

    def _read_batch(self, file: RecordFile, start: int, batch: list[bytes]) -> None:
        offsets = list(accumulate(map(len, batch), initial=start))

        def decoded(number: int) -> tuple[int, Json]:
            found = file.decode(offsets[number], batch[number], file.on_damage)
            return offsets[number], found[0][2] if found else {"type": ""}

        if outlines := read_outlines(batch):
            self._note_once(outlines, decoded, whole=False)
        elif len(batch) > 1:  # one odd line must not slow all the others
            for part in range(0, len(batch), step := (len(batch) + 7) // 8):
                self._read_batch(file, offsets[part], batch[part : part + step])
        else:
            found = [record for _, _, record in file.decode(start, batch[0], file.on_damage)]
            outlines = list(map(outline_of, found))
            self._note_once(outlines, lambda n: (start, found[n]), whole=True)

    def _note_once(self, outlines: list[Outline], decoded: _Decoder, whole: bool) -> None:
        """Take in records that are no repeats. They are compared only where a uuid recurs."""
        packed = pack_hashes(filter(None, map(attrgetter("uuid"), outlines)))
        hashes, known = unpack_hashes(packed), len(self._seen)
        self.uuids += packed
        self._seen.update(hashes)
        if len(self._seen) == known + len(hashes):
            self._note(outlines, decoded, whole)
            return
        self._repeats.search(0, decoded(0)[0])
        kept = [n for n in range(len(outlines)) if not self._repeats.is_repeat(*decoded(n))]
        self._note([outlines[n] for n in kept], lambda n: decoded(kept[n]), whole)
        for number in sorted(set(range(len(outlines))).difference(kept)):
            self.responses.note_repeat(outlines[number])

    def _note(self, outlines: list[Outline], decoded: _Decoder, whole: bool) -> None:
        """Take in some records. Unless they were decoded `whole`, doing so is a last resort."""
        summary = self.summary

        def record_of(number: int) -> Json:
            return decoded(number)[1] if whole else as_record(outlines[number])

        for number in range(len(outlines)):
            if summary.is_complete(of_agent=bool(self._agent_id)):
                break
            summary.feed(record_of(number))
        replies = []
        for number, line in enumerate(outlines):
            kind, body = line.type, line.message
            if body is None or (kind != "assistant" and kind != "user"):
                if kind in _TELLING or _is_input(line):
                    self._note_other(kind, decoded(number)[1])
                elif kind == "attachment" and line.attachment:
                    self._note_plan(line.attachment.plan_file_path)
            elif line.is_sidechain:
                agent_id = self._agent_id or self._note_inline(*decoded(number))
                if kind == "assistant":
                    self.responses.note(line, agent_id)
                else:
                    self.responses.note_user(agent_id)
            elif kind == "assistant":
                replies.append(line)
                self.responses.note(line, self._agent_id)
            elif type(blocks := body.content) is list and _has_result(blocks):
                self.responses.note_user(self._agent_id)
                outcome = line.tool_use_result
                has_answers = False
                if type(outcome) is ToolOutcome:
                    has_answers = bool(outcome.answers)
                    if outcome.plan:
                        self._note_plan(outcome.file_path)
                if has_answers or blocks[0].is_error or len(blocks) > 1:  # a person may speak
                    self._note_user(decoded(number)[1])
            else:
                self.responses.note_user(self._agent_id)
                self._note_user(record_of(number))
        self._note_replies(replies)
        self._note_envelopes(outlines)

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
        branches = (line.git_branch for line in reversed(outlines) if not line.is_sidechain)
        if branch := next(filter(None, branches), None):
            summary.branch = branch_name(branch)
        if times := list(filter(None, map(attrgetter("timestamp"), outlines))):
            summary.earliest = min(summary.earliest or times[0], min(times))
            summary.latest = max(summary.latest or "", max(times))
        dated = [line for line in outlines if line.timestamp and line.type in ("user", "assistant")]
        if dated and str((last := max(dated, key=attrgetter("timestamp"))).timestamp) > (
            summary.modified or ""
        ):
            summary.modified, summary.version = last.timestamp, last.version or summary.run_version

    def _note_unfinished(self, damage: Damage) -> None:
        self.summary.unfinished = damage.line, damage.reason, damage.kind

    def _note_damage(self, damage: Damage) -> None:
        # Each kind is counted by itself, so that harmless damage never crowds out a loss.
        if sum(1 for _, _, kind in self.summary.faults if kind == damage.kind) < _MOST_FAULTS:
            self.summary.faults.append((damage.line, damage.reason, damage.kind))

    def _note_plan(self, slug_or_path: str | None) -> None:
        if slug_or_path:
            name = slug_or_path.replace("\\", "/").rpartition("/")[2].removesuffix(".md")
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


def _is_input(line: Outline) -> bool:
    if line.type == "attachment":
        return line.attachment is not None and line.attachment.type == "queued_command"
    return line.type == "system" and line.subtype in (
        "local_command",
        "informational",
        "init",
        None,
    )


def _has_result(blocks: list[Block]) -> bool:
    if len(blocks) == 1:  # as nearly always; this spares the generator
        return blocks[0].type.endswith("tool_result")
    return any(block.type.endswith("tool_result") for block in blocks)
