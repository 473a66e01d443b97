"""What one record says, taken alone. `parser` adds what needs the records around it.

An event's text is made of slices of the record's strings, joined by white space, and of
`IMAGE` and `SHELL_ESCAPE`. The search prefilter relies on that.
"""

from collections.abc import Callable
from typing import Any

from claudefs.base.codec import as_list, as_object, as_text
from claudefs.model.events import Event, Kind
from claudefs.transcript import hooks
from claudefs.transcript.content import joined, other_event, result_event
from claudefs.transcript.records import SYNTHETIC_MODEL, Block, Record
from claudefs.transcript.shapes import SPEC_TYPES
from claudefs.transcript.tools import call_summary
from claudefs.transcript.user_records import as_if_sent, tagged, user_events

RESULT = "result"  # the type of the last line of a `claude -p` run, and its event's subtype
QUEUED = "queued_command"  # the attachment with input that was typed while the model was busy

_CALL_BLOCKS = ("tool_use", "server_tool_use", "mcp_tool_use")
# What says most of a stream's `system` line, which has no content.
_STREAM_DETAILS = ("model", "hook_name", "description", "status")


def classify(record: Record, *, with_text: bool = True) -> list[Event]:
    """The events of a record. Mere bookkeeping has none.

    Without `with_text`, calls and successful results may lack their text. Nothing else changes.
    """
    if record.type == "assistant":
        return _assistant(record, with_text)
    if record.type == "user":
        return user_events(record, with_text=with_text)
    reader = _READERS.get(record.type)
    return reader(record) if reader else []


def placeholder(record: Record) -> Event:
    """The `meta` event that stands for a record which has no other."""
    subtype = record.type or None
    if subtype == "attachment" and record.attachment:
        subtype = record.attachment.type or subtype
    elif subtype == "progress" and record.progress:
        subtype = record.progress.type or subtype
    return Event(kind="meta", subtype=subtype)


def _text_kind(record: Record, model: str | None) -> Kind:
    """The client writes errors and remarks of its own in the model's place."""
    if record.is_api_error_message:
        return "error"
    return "system" if model == SYNTHETIC_MODEL else "reply"


def _assistant(record: Record, with_text: bool) -> list[Event]:
    model, events = (record.message and record.message.model) or None, []
    for number, block in enumerate(record.blocks or [Block("text")]):
        if block.type in _CALL_BLOCKS:
            event = Event(kind="tool_call", tool=block.name or None, input=block.input)
            event.tool_use_id = block.id or None
            if with_text:
                event.text = call_summary(event.tool, block.input)
        elif block.type == "text":
            kind = _text_kind(record, model)
            event = Event(kind=kind, text=block.text or "", is_error=kind == "error")
        elif block.type in ("thinking", "redacted_thinking"):
            event = Event(kind="thinking", text=block.thinking or "")
        elif block.is_result:
            event = result_event(block)
        else:
            event = other_event(record.plain_blocks[number])
        event.model = model
        events.append(event)
    return events


def _system(record: Record) -> list[Event]:
    subtype, text = record.subtype or None, joined(record.get("content"))
    if subtype == "local_command":
        kind: Kind = "command" if text.startswith("/") else "command_output"
        return tagged(record, text) or [Event(kind=kind, text=text)]
    if from_hook := hooks.of_system_record(record, subtype, text):
        return from_hook
    event = Event(kind="system", text=text, subtype=subtype)
    if subtype == "compact_boundary":
        event.kind = "compaction"
    elif subtype == "task_notification":
        event.kind, event.is_error = "notification", record.get("status") == "failed"
        event.text = text or joined(record.get("summary"))
        event.tool_use_id = as_text(record.get("tool_use_id"))
    elif subtype in ("api_error", "api_retry", "error") or record.get("level") == "error":
        event.kind, event.is_error = "error", True
        event.text = text or _error_text(record.get("error") or record.get("cause"))
    elif not text or record.is_meta:
        event.kind, event.text = "meta", text or joined(*map(record.get, _STREAM_DETAILS))
    return [event]


def _error_text(error: Any) -> str:
    """The message of an API error, which clients nest to different depths."""
    while type(error) is dict:
        error = (
            error.get("formatted")
            or error.get("message")
            or error.get("error")
            or error.get("code")
        )
    return joined(error)


def _attachment(record: Record) -> list[Event]:
    subtype = (record.attachment and record.attachment.type) or ""
    if subtype.startswith("hook_"):
        return [hooks.of_attachment(record.get("attachment"), subtype)]
    if subtype != QUEUED:
        return []
    attachment = as_object(record.get("attachment"))
    mode = as_text(attachment.get("commandMode"))
    return as_if_sent(
        attachment.get("prompt"),
        origin=attachment.get("origin") or {"kind": None if mode == "prompt" else mode},
        isMeta=attachment.get("isMeta"),
        isSidechain=record.is_sidechain,
    )


def _run_result(record: Record) -> list[Event]:
    """How a `claude -p` run ended. A failure may have nothing to show but its name."""
    ending = record.subtype
    text = joined(record.get("result"), *as_list(record.get("errors")), separator="\n")
    if record.get("is_error") is True or (ending or "").startswith("error"):
        return [Event(kind="error", text=text or joined(ending), is_error=True, subtype=RESULT)]
    return [Event(kind="system", text=text, subtype=RESULT)]


def _labelled(field: str) -> Callable[[Record], list[Event]]:
    return lambda record: [Event(kind="meta", text=joined(record.get(field)), subtype=record.type)]


_READERS: dict[str, Callable[[Record], list[Event]]] = {
    "system": _system,
    "attachment": _attachment,
    "progress": hooks.of_progress,
    RESULT: _run_result,
    "summary": _labelled("summary"),
    "custom-title": _labelled("customTitle"),
    "ai-title": _labelled("aiTitle"),
    "relocated": _labelled("relocatedCwd"),
}
# The types that `doctor` does not report as new: those with a reader, and mere bookkeeping.
KNOWN_TYPES = SPEC_TYPES.union(_READERS, {
    "user", "assistant", "queue-operation", "file-history-snapshot", "file-history-delta",
    "last-prompt", "agent-name", "agent-setting", "permission-mode", "mode", "cost-state",
    "tools-used", "call-started", "declined-call", "atis-latch", "api-request",
    "api-request-blob", "api-request-shape", "api-request-route", "worktree-state", "pr-link",
    "frame-link", "bridge-session", "tag", "content-replacement", "continued-in", "agent-color",
    "fork-context-ref", "isolation-latch", "ended-by-model", "memory-mode", "attribution-snapshot",
})  # fmt: skip
