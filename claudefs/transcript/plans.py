"""What a transcript remembers of plans, whose own files may be elsewhere or gone."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from claudefs.base.codec import as_object, as_text
from claudefs.base.disk.needles import Needles
from claudefs.base.errors import OnDamage
from claudefs.transcript.access_log import Wanted, accesses_of
from claudefs.transcript.effects import effect_of, read_calls
from claudefs.transcript.file import Transcript
from claudefs.transcript.file_access import FileAccess
from claudefs.transcript.pairing import Step, steps_of
from claudefs.transcript.records import Record
from claudefs.transcript.tools import (
    EDITING_TOOLS,
    PLAN_TOOL,
    call_status,
    is_plan_file,
    plan_name,
    sole_outcome,
)

DraftKind = Literal["written", "edited", "proposed", "refused", "approved"]

_PLAN_KEYS = b'"plan'  # begins `plan`, `planContent` and `planFilePath`
_PLANS_FOLDER = (b"plans/", b"plans\\\\")
_NO_PATH = re.compile(rb'plans[/\\]++(?![^"/\\]+\.md")')  # as where a text only mentions the folder
_IN_PLANS = re.compile(r"[/\\]plans[/\\][^/\\]+\.md\Z")
_TOOLS = (PLAN_TOOL, *EDITING_TOOLS)


class Draft(NamedTuple):
    """A plan's text at one time, or the change that led to it.

    Its `name` and its file's `path` are None where unrecorded. Unless it `is_own`, the file only
    lies where plans do, and may be another session's plan or none at all.
    """

    kind: DraftKind
    name: str | None
    path: str | None
    text: str | FileAccess
    timestamp: str | None
    is_own: bool = True


def read_drafts(file: Transcript, on_damage: OnDamage) -> Iterator[Draft]:
    """The drafts in a transcript."""
    names: set[str] = set()
    with suppress(OSError), file.open() as opened:  # the second reading reports a failure
        for record in opened.holding(_PLAN_KEYS):
            own = list(_stated(record))
            announced = record.attachment and record.attachment.plan_file_path
            names.update(plan_name(path) for path in (announced, *(d.path for d in own)) if path)
            yield from own
    marks = {mark for name in names for mark in Wanted(f"{name}.md").needles().any_of}
    needles = Needles((f'"{PLAN_TOOL}"'.encode(), *_PLANS_FOLDER, *marks), decoy=_NO_PATH)
    for step in steps_of(read_calls(file, _TOOLS, needles, on_damage)):
        yield from _proposed(step) if step.event.tool == PLAN_TOOL else _changes(step, names)


def _stated(record: Record) -> Iterator[Draft]:
    """A plan that is approved, opens a fresh session, or is carried over a compaction."""
    result = sole_outcome(record)
    is_plans = "isAgent" in result or "filePath" in result  # other tools may have a `plan` too
    if is_plans and not any(block.is_error for block in record.blocks):
        yield from _draft("approved", record, result.get("plan"), result.get("filePath"))
    yield from _draft("approved", record, record.plan_content, None)
    attachment = as_object(record.get("attachment"))
    yield from _draft(
        "edited", record, attachment.get("planContent"), attachment.get("planFilePath")
    )


def _proposed(step: Step) -> Iterator[Draft]:
    """A plan that is put up for approval. Its result may lack the text."""
    kind: DraftKind = "proposed"
    if not (effect := effect_of(step)):
        if step.result and call_status(step.result) == "failed":
            return
        kind = "refused"
    elif effect.outcome.get("plan"):
        return
    elif step.result:
        kind = "approved"
    inputs = as_object(step.event.input)
    yield from _draft(kind, step.record, inputs.get("plan"), inputs.get("planFilePath"))


def _changes(step: Step, names: set[str]) -> Iterator[Draft]:
    for access in accesses_of(step, None):
        is_own = is_plan_file(access.path, {*names, step.record.slug})
        if access.is_change and (is_own or _IN_PLANS.search(access.path)):
            kind: DraftKind = "edited" if access.text is None else "written"
            name = plan_name(access.path)
            yield Draft(kind, name, access.path, access, access.timestamp or None, is_own)


def _draft(kind: DraftKind, record: Record, text: object, path: object) -> Iterator[Draft]:
    if text := as_text(text):
        path = as_text(path)
        yield Draft(kind, _name(record, path), path, text, record.timestamp)


def _name(record: Record, path: str | None) -> str | None:
    """The name of the plan's file, which the client makes of the slug and a subagent's id."""
    if path:
        return plan_name(path) or None
    slug, agent = record.slug or None, record.agent_id
    return f"{slug}-agent-{agent}" if slug and agent and record.is_sidechain else slug
