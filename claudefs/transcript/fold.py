"""Summarising a transcript in one pass that can stop at any line and resume there.

This loop sees every line of every transcript, so it counts the bulk (replies and tool
results) directly, and leaves the rest to the classifier.
"""

from typing import Any

from claudefs.codec import Json, as_object, as_text
from claudefs.disk import lines
from claudefs.errors import Damage
from claudefs.model.events import Event
from claudefs.transcript.classify import classify, is_result, reply_kind
from claudefs.transcript.gist import one_line
from claudefs.transcript.parser import EventParser, opens_sidechain
from claudefs.transcript.queue import Queue, concerns_queue, opens_turn
from claudefs.transcript.records import RecordFile, blocks_of, forked_from
from claudefs.transcript.responses import Row, note_response
from claudefs.transcript.summary import LONGEST_PROMPT, Summary

_MOST_FAULTS = 20


class Fold:
    """Adds to a summary, to the rows of its responses, and to the uuids of its records."""

    def __init__(self, summary: Summary, responses: dict[str, Row], agent_id: str | None) -> None:
        self.summary, self.responses, self.uuids = summary, responses, list[str]()
        self._agent_id = agent_id
        self._queue = Queue(summary.queue)

    def run(self, file: RecordFile, size: int) -> bool:
        """Read on to `size`. Say whether the result can be resumed when the file has grown."""
        file.on_damage, self.summary.unfinished = self._note_damage, None
        end = lines.line_start(file.file, size)
        self._read(file, end)
        for _, _, line in lines.forward(file.file, end, size):
            if file.decode(end, line, self._note_unfinished):
                self.summary.unfinished = None
                self._read(file, size)
                return False
        return True

    def _read(self, file: RecordFile, end: int) -> None:
        summary, uuids = self.summary, self.uuids
        parser = EventParser(file, None, self._agent_id, None)
        branch: Any = None
        slug: Any = None
        for offset, _, record in file.forward(summary.offset, end):
            kind, timestamp, uuid = record["type"], record.get("timestamp"), record.get("uuid")
            if summary.created is None or summary.cwd is None:
                self._note_opening(record)
            if type(uuid) is str:
                uuids.append(uuid)
            if record.get("slug", slug) != slug:
                self._note_plan(slug := record["slug"])
            aside = record.get("isSidechain") is True
            if not aside and record.get("gitBranch", branch) != branch:
                self._note_branch(branch := record["gitBranch"])
            if kind != "assistant" and kind != "user":
                self._note_other(kind, record)
                continue
            if timestamp and (summary.modified is None or timestamp > summary.modified):
                summary.modified, summary.version = timestamp, as_text(record.get("version"))
            agent_id = self._agent_id
            if aside:
                summary.has_sidechain = True
                agent_id = agent_id or self._note_inline(record, parser.feed(offset, record)[0])
            elif kind == "assistant":
                self._note_reply(record)
            else:
                self._note_user(record)
            if kind == "assistant":
                fallback_id = uuid if type(uuid) is str else f"{timestamp} {offset}"
                note_response(self.responses, record, fallback_id, agent_id)
        queue = self._queue.state()
        summary.offset, summary.queue = end, queue if any(queue) else None

    def _note_unfinished(self, damage: Damage) -> None:
        self.summary.unfinished = damage.line, damage.reason

    def _note_damage(self, damage: Damage) -> None:
        if len(self.summary.faults) < _MOST_FAULTS:
            self.summary.faults.append((damage.line, damage.reason))

    def _note_opening(self, record: Json) -> None:
        summary = self.summary
        summary.cwd = summary.cwd or as_text(record.get("cwd"))
        summary.session_id = summary.session_id or as_text(record.get("sessionId"))
        summary.first_dated = summary.first_dated or record.get("timestamp")
        summary.forked_from = summary.forked_from or forked_from(record)
        if record["type"] in ("user", "assistant"):
            summary.created = summary.created or record.get("timestamp")

    def _note_branch(self, branch: Any) -> None:
        if as_text(branch):
            self.summary.branch = None if branch == "HEAD" else branch

    def _note_plan(self, slug_or_path: Any) -> None:
        if as_text(slug_or_path):
            name = slug_or_path.replace("\\", "/").rpartition("/")[2].removesuffix(".md")
            if name not in self.summary.plans:
                self.summary.plans.append(name)

    def _note_inline(self, record: Json, event: Event) -> str | None:
        agents = self.summary.inline_agents
        is_first = record.get("agentId") or opens_sidechain(record)
        if is_first and event.agent_id and event.agent_id not in agents:
            agents.append(event.agent_id)
        return event.agent_id

    def _note_reply(self, record: Json) -> None:
        self.summary.has_conversation = True
        content = record["message"].get("content")
        if type(content) is list and len(content) == 1 and type(content[0]) is dict:
            texts = int(content[0].get("type") == "text")
        else:
            blocks = blocks_of(content)
            texts = sum(block.get("type") == "text" for block in blocks) if blocks else 1
        if texts and reply_kind(record) == "reply":
            self.summary.messages += texts

    def _note_user(self, record: Json) -> None:
        content = record["message"].get("content")
        first = content[0] if type(content) is list and content else None
        if type(first) is dict and (first.get("type") == "tool_result" or is_result(first)):
            self.summary.has_conversation = True
            result = record.get("toolUseResult")
            if type(result) is dict and "plan" in result:
                self._note_plan(result.get("filePath"))
            return
        if opens_turn(record):
            self._queue = Queue()
        events = classify(record)
        self.summary.has_conversation |= any(event.kind != "meta" for event in events)
        self._note_input(events)

    def _note_input(self, events: list[Event]) -> None:
        summary = self.summary
        for event in events:
            if event.kind == "prompt":
                summary.messages += 1
                summary.has_conversation = True
                summary.first_prompt = summary.first_prompt or one_line(event.text, LONGEST_PROMPT)
            elif event.kind == "command":
                summary.first_command = summary.first_command or one_line(
                    event.text, LONGEST_PROMPT
                )

    def _note_other(self, kind: str, record: Json) -> None:
        summary = self.summary
        if concerns_queue(record):
            self._note_input(self._queue.feed(record))
        elif kind == "attachment":
            self._note_plan(as_object(record.get("attachment")).get("planFilePath"))
        elif kind == "system" and record.get("subtype") == "local_command":
            self._note_input(classify(record))
        elif kind == "custom-title":
            summary.custom_title = as_text(record.get("customTitle"))
        elif kind == "ai-title":
            summary.generated_title = as_text(record.get("aiTitle")) or summary.generated_title
        elif kind == "relocated":
            summary.relocated = as_text(record.get("relocatedCwd")) or summary.relocated
        elif kind == "summary" and (text := as_text(record.get("summary"))):
            summary.leaf_summaries[as_text(record.get("leafUuid")) or ""] = text
