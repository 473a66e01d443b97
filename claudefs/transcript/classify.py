"""What one record says, taken alone. `parser` adds what needs the records around it.

An event's text is made of slices of the record's values, joined by white space, and of `IMAGE`,
`SHELL_ESCAPE` and the characters of `frames.ESCAPES`. A `meta` event may also name the record's
keys. The search prefilter relies on that.
"""

from collections.abc import Callable

from claudefs.base import codec
from claudefs.base.codec import as_id, as_list, as_object, as_text
from claudefs.model.events import Event, Kind
from claudefs.transcript import hooks
from claudefs.transcript.content import joined, other_event, result_event
from claudefs.transcript.gist import said_by
from claudefs.transcript.records import SYNTHETIC_MODEL, Block, Record
from claudefs.transcript.shapes import SPEC_TYPES
from claudefs.transcript.tools import call_summary, reply_input
from claudefs.transcript.user_records import as_if_sent, tagged, user_events

RESULT = "result"  # the type of the last line of a `claude -p` run, and its event's subtype
QUEUED = "queued_command"  # the attachment with input that was typed while the model was busy

_CALL_BLOCKS = ("tool_use", "server_tool_use", "mcp_tool_use")
# A `system` record is shown if it has words for a person, and is an error if it names one.
_NOTICE_FIELDS = ("content", "text", "message")
_ERROR_FIELDS = ("error", "cause", "error_code", "compact_error")
_ERROR_PARTS = ("formatted", "message", "error", "cause", "code", "type", "name")
# These only copy what other records say, so they are given no text.
_COPIES = frozenset({"agent_progress", "bash_progress", "stream_event", "queue-operation", QUEUED})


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


def placeholder(record: Record, *, with_text: bool = True) -> Event:
    """The `meta` event that stands for a record which has no other."""
    subtype, part = record.type or None, None
    if subtype == "attachment" and record.attachment:
        subtype, part = record.attachment.type or subtype, "attachment"
    elif subtype == "progress" and record.progress:
        subtype, part = record.progress.type or subtype, "data"
    event = Event(kind="meta", subtype=subtype)
    if with_text and subtype not in _COPIES and not record.is_message:
        event.text = said_by(as_object(record.get(part)) if part else record.fields)
    return event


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
            event.tool_use_id, event.cwd = block.id or None, record.cwd or None
            if with_text:
                event.text = call_summary(event.tool, block.input)
            if (name := reply_input(event.tool)) and (words := as_object(block.input).get(name)):
                events.append(Event(kind="reply", text=joined(words), model=model))
        elif block.type == "text":
            kind = _text_kind(record, model)
            event = Event(kind=kind, text=block.text or "", is_error=kind == "error")
            if event.is_error and not event.text:
                event.text = _error_text(record)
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
    subtype = record.subtype or None
    text = next(filter(None, map(as_text, map(record.get, _NOTICE_FIELDS))), "")
    if subtype in ("local_command", "local_command_output"):
        is_command = subtype == "local_command" and text.startswith("/")
        return tagged(record, text) or [
            Event(kind="command" if is_command else "command_output", text=text)
        ]
    if from_hook := hooks.of_system_record(record, subtype, text):
        return from_hook
    event = Event(kind="system", text=text, subtype=subtype)
    event.tool, event.tool_use_id = map(as_text, map(record.get, ("tool_name", "tool_use_id")))
    if subtype == "compact_boundary":
        event.kind = "compaction"
    elif subtype == "task_notification":
        event.kind, event.is_error = "notification", record.get("status") == "failed"
        event.text = text or joined(record.get("summary") or record.get("status"))
    elif _is_failure(record):
        event.kind, event.is_error = "error", True
        event.text = text or _error_text(record) or joined(subtype)
    elif not text or record.is_meta:
        event.kind, event.text = "meta", text or said_by(record.fields)
    return [event]


def _is_failure(record: Record) -> bool:
    if record.subtype in ("api_error", "api_retry", "error") or record.get("level") == "error":
        return True
    return any(map(record.get, _ERROR_FIELDS))


def _error_text(record: Record) -> str:
    """An error's status, and its message or its cause, which clients nest to different depths."""
    errors = [error for name in _ERROR_FIELDS if (error := record.get(name))]
    statuses = [record.get("error_status"), record.get("apiErrorStatus")]
    pending, said = errors[::-1], ""
    while pending and not said:
        if type(error := pending.pop()) is dict:
            statuses.append(error.get("status"))
            pending += filter(None, map(error.get, reversed(_ERROR_PARTS)))
        else:
            said = as_id(error) or ""
    status = next(filter(None, map(as_id, statuses)), "")
    return joined(None if status in said else status, said, *as_list(record.get("lost")))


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
    ending, output = record.subtype or "", record.get("structured_output")
    text = joined(record.get("result"), *as_list(record.get("errors")), separator="\n")
    if record.get("is_error") is True or ending.startswith("error"):
        return [Event(kind="error", text=text or ending, is_error=True, subtype=RESULT)]
    if output is not None:
        text = text or codec.dumps(output).decode()
    text = text or joined(record.get("terminal_reason")) or said_by(record.fields)
    return [Event(kind="system", text=text, input=output, subtype=RESULT)]


_READERS: dict[str, Callable[[Record], list[Event]]] = {
    "system": _system,
    "attachment": _attachment,
    "progress": hooks.of_progress,
    RESULT: _run_result,
}
# The types that `doctor` does not report as new: those with a reader, and mere bookkeeping.
KNOWN_TYPES = SPEC_TYPES.union(_READERS, {
    "user", "assistant", "queue-operation", "file-history-snapshot", "file-history-delta",
    "last-prompt", "agent-name", "agent-setting", "permission-mode", "mode", "cost-state",
    "tools-used", "call-started", "declined-call", "atis-latch", "api-request",
    "api-request-blob", "api-request-shape", "api-request-route", "worktree-state", "pr-link",
    "frame-link", "bridge-session", "tag", "content-replacement", "continued-in", "agent-color",
    "fork-context-ref", "isolation-latch", "ended-by-model", "memory-mode", "attribution-snapshot",
    "summary", "custom-title", "ai-title", "relocated", "session-owner",
})  # fmt: skip
