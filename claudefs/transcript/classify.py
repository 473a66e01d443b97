"""What one record says, taken alone. `parser` adds what needs the records around it.

An event's text is made of slices of the record's strings, joined by white space, and of
`IMAGE` and `SHELL_ESCAPE`. The search prefilter relies on that.
"""

from collections.abc import Callable
from typing import Any

from claudefs.codec import Json, as_list, as_object, as_text
from claudefs.model.events import Event, Kind
from claudefs.transcript import hooks
from claudefs.transcript.blocks import joined, other_event, result_event
from claudefs.transcript.records import SYNTHETIC_MODEL, blocks_of, is_result, is_sidechain
from claudefs.transcript.tools import call_summary
from claudefs.transcript.user_records import tagged, user_events

RESULT = "result"  # the type of the last line of a `claude -p` run, and its event's subtype

_CALL_BLOCKS = ("tool_use", "server_tool_use", "mcp_tool_use")
# What says most of a stream's `system` line, which has no content.
_STREAM_DETAILS = ("model", "hook_name", "description", "status")


def classify(record: Json) -> list[Event]:
    """The events of a record: always at least one."""
    reader = _READERS.get(record["type"])
    return (reader and reader(record)) or [Event(kind="meta", subtype=record["type"] or None)]


def _text_kind(record: Json, model: str | None) -> Kind:
    """The client writes errors and remarks of its own in the model's place."""
    if record.get("isApiErrorMessage") is True:
        return "error"
    return "system" if model == SYNTHETIC_MODEL else "reply"


def _assistant(record: Json) -> list[Event]:
    message, events = record["message"], []
    model = as_text(message.get("model"))
    for block in blocks_of(message.get("content")) or [{"type": "text"}]:
        block_type = block.get("type")
        if block_type in _CALL_BLOCKS:
            tool, arguments = as_text(block.get("name")), block.get("input")
            event = Event(
                kind="tool_call", text=call_summary(tool, arguments), tool=tool, input=arguments
            )
            event.tool_use_id = as_text(block.get("id"))
        elif block_type == "text":
            kind = _text_kind(record, model)
            event = Event(kind=kind, text=joined(block.get("text")), is_error=kind == "error")
        elif block_type in ("thinking", "redacted_thinking"):
            event = Event(kind="thinking", text=joined(block.get("thinking")))
        else:
            event = result_event(block) if is_result(block) else other_event(block)
        event.model = model
        events.append(event)
    return events


def _system(record: Json) -> list[Event]:
    subtype, text = as_text(record.get("subtype")), joined(record.get("content"))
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
    elif not text or record.get("isMeta") is True:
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


def _attachment(record: Json) -> list[Event]:
    attachment = as_object(record.get("attachment"))
    subtype = as_text(attachment.get("type")) or "attachment"
    if subtype.startswith("hook_"):
        return [hooks.of_attachment(attachment, subtype)]
    if subtype != "queued_command":
        return [Event(kind="meta", subtype=subtype)]
    mode = as_text(attachment.get("commandMode"))
    as_if_sent = {
        "message": {"content": attachment.get("prompt")},
        "origin": attachment.get("origin") or {"kind": None if mode == "prompt" else mode},
        "isMeta": attachment.get("isMeta"),
        "isSidechain": is_sidechain(record),
    }
    return user_events(as_if_sent)


def _progress(record: Json) -> list[Event]:
    data = as_object(record.get("data"))
    subtype = as_text(data.get("type")) or "progress"
    return [hooks.of_progress(data) or Event(kind="meta", subtype=subtype)]


def _run_result(record: Json) -> list[Event]:
    """How a `claude -p` run ended. A failure may have nothing to show but its name."""
    ending = as_text(record.get("subtype"))
    text = joined(record.get("result"), *as_list(record.get("errors")), separator="\n")
    if record.get("is_error") is True or (ending or "").startswith("error"):
        return [Event(kind="error", text=text or joined(ending), is_error=True, subtype=RESULT)]
    return [Event(kind="system", text=text, subtype=RESULT)]


def _labelled(field: str) -> Callable[[Json], list[Event]]:
    return lambda r: [Event(kind="meta", text=joined(r.get(field)), subtype=r["type"])]


_READERS: dict[str, Callable[[Json], list[Event]]] = {
    "assistant": _assistant,
    "user": user_events,
    "system": _system,
    "attachment": _attachment,
    "progress": _progress,
    RESULT: _run_result,
    "summary": _labelled("summary"),
    "custom-title": _labelled("customTitle"),
    "ai-title": _labelled("aiTitle"),
    "relocated": _labelled("relocatedCwd"),
}
