"""What a transcript remembers of plans, whose own files may be elsewhere or gone."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from claudefs.base.codec import Json, as_object, as_text
from claudefs.base.errors import Damage, has_vanished, unreadable
from claudefs.base.paths import base_name
from claudefs.transcript.jsonl import RecordFile
from claudefs.transcript.records import Record
from claudefs.transcript.tools import PLAN_TOOL

_PLAN_KEYS = b'"plan'  # begins `plan`, `planContent` and `planFilePath`


class Draft(NamedTuple):
    """A plan's text at one time. Its `name` and its file's `path` are None where unrecorded."""

    name: str | None
    path: str | None
    text: str
    timestamp: str | None
    is_approved: bool


def read_drafts(path: str) -> list[Draft] | Damage:
    """The drafts in the transcript at `path`, each plan's last one last.

    A plan that was never put up for approval is given as it was last written whole.
    """
    drafts: list[Draft] = []
    announced, damage = set(), list[Damage]()
    try:
        with RecordFile(path, damage.append) as file:
            file.check_start()
            for record in file.holding(_PLAN_KEYS):
                drafts += _submitted(record)
                announced.add((record.attachment and record.attachment.plan_file_path) or None)
            if unsubmitted := announced - {None, *(draft.path for draft in drafts)}:
                names = {draft.name for draft in drafts}
                for record in file.holding(b'"Write"'):
                    drafts += (
                        draft
                        for draft in _written(record)
                        if draft.path in unsubmitted and draft.name not in names
                    )
    except OSError as error:
        return [] if has_vanished(path, error) else unreadable(path, error)
    return drafts or next(iter(damage), drafts)


def is_plan_file(path: str, names: Collection[str | None]) -> bool:
    """Whether this is the file of one of these plans, or of a subagent's plan within one."""
    return path.endswith(".md") and plan_name(path).partition("-agent-")[0] in names


def plan_name(path: str) -> str:
    return base_name(path).removesuffix(".md")


def _submitted(record: Record) -> Iterator[Draft]:
    """A plan that is put up, approved, carried over a compaction, or opens a fresh session."""
    for call in _inputs_to(PLAN_TOOL, record):
        yield from _draft(record, call.get("plan"), call.get("planFilePath"))
    result = as_object(record.get("toolUseResult"))
    if "isAgent" in result or "filePath" in result:  # other tools may have a `plan` too
        yield from _draft(record, result.get("plan"), result.get("filePath"), is_approved=True)
    yield from _draft(record, record.plan_content, None, is_approved=True)
    attachment = as_object(record.get("attachment"))
    yield from _draft(record, attachment.get("planContent"), attachment.get("planFilePath"))


def _written(record: Record) -> Iterator[Draft]:
    for call in _inputs_to("Write", record):
        yield from _draft(record, call.get("content"), call.get("file_path"))


def _inputs_to(tool: str, record: Record) -> Iterator[Json]:
    if record.type == "assistant":
        yield from (as_object(block.input) for block in record.blocks if block.name == tool)


def _draft(
    record: Record, text: object, path: object, is_approved: bool = False
) -> Iterator[Draft]:
    if text := as_text(text):
        path = as_text(path)
        yield Draft(_name(record, path), path, text, record.timestamp, is_approved)


def _name(record: Record, path: str | None) -> str | None:
    """The name of the plan's file, which the client makes of the slug and a subagent's id."""
    if path:
        return plan_name(path) or None
    slug, agent = record.slug or None, record.agent_id
    return f"{slug}-agent-{agent}" if slug and agent and record.is_sidechain else slug
