"""What hooks say, in each of the kinds of record that the client stores it in."""

import re
from collections.abc import Iterable
from contextlib import suppress

from claudefs.base import codec
from claudefs.base.codec import Json, as_list, as_object, as_objects, as_text
from claudefs.base.text import without_colour
from claudefs.model.events import Event
from claudefs.transcript.content import content_text, joined
from claudefs.transcript.records import Record
from claudefs.transcript.tools import call_summary

UPDATED_INPUT = "hook_updated_input"

_NAME = r"\b(?:Pre|Post)(?:ToolUse|Compact)|\bSession(?:Start|End)\b|UserPromptSubmit|Stop\b"
_BLOCKED = r"Operation stopped by hook|[A-Z][A-Za-z]+ hook feedback:\n"
_REMINDER = (
    r"[A-Z][a-z]+[A-Z]?[A-Za-z]*(?::\S+)? hook (?:additional context|success|(blocking error))"
)
_BLOCKED_PROMPT = "UserPromptSubmit operation blocked by hook"
_BEFORE_PROMPT = "\nOriginal prompt: "


def in_users_place(record: Record, text: str) -> Event | None:
    """The event of a `user` record's text, if a hook wrote it."""
    has_blocked = "hook" in text[:40] and re.match(_BLOCKED, text) is not None
    if has_blocked or record.hook_text:
        return Event(kind="hook", text=text, is_error=has_blocked)
    return None


def in_reminder(text: str) -> Event | None:
    """The event of a system reminder's text, if it passes on what a hook said."""
    found = re.match(_REMINDER, text) if " hook " in text[:200] else None
    return Event(kind="hook", text=text, is_error=bool(found[1])) if found else None


def of_attachment(attachment: Json, subtype: str) -> Event:
    name, printed = as_text(attachment.get("hookName")), _printed_object(attachment)
    specific = as_object(printed.get("hookSpecificOutput"))
    if changed := as_object(specific.get("updatedInput")):
        text = joined(name, call_summary(name and name.partition(":")[2], changed))
        return Event(kind="hook", text=text, input=changed, subtype=UPDATED_INPUT)
    if printed.get("systemMessage") or specific.get("additionalContext"):
        return Event(kind="meta", subtype=subtype)  # each follows as an attachment of its own
    text = joined(name, _output(attachment))
    return Event(kind="hook", text=text, is_error="error" in subtype, subtype=subtype)


def _output(attachment: Json) -> str:
    blocking = attachment.get("blockingError")
    return (
        content_text(attachment.get("content"))
        or joined(as_object(blocking).get("blockingError"), blocking, attachment.get("message"))
        or joined(attachment.get("stderr"), attachment.get("stdout"), separator="\n")
    ).strip()


def _printed_object(attachment: Json) -> Json:
    """The JSON with which a hook that went well told the client what to do."""
    printed = as_text(attachment.get("stdout")) or ""
    if attachment.get("type") == "hook_success" and printed.lstrip().startswith("{"):
        with suppress(codec.DecodeError):
            return as_object(codec.loads(printed.encode(errors="replace")))
    return {}


def of_system_record(record: Record, subtype: str | None, text: str) -> list[Event]:
    """The events of a `system` record, if it is about a hook."""
    if subtype == "stop_hook_summary":
        commands = (hook.get("command") for hook in as_objects(record.get("hookInfos")))
        errors = as_list(record.get("hookErrors"))
        text = joined(*commands, *errors, record.get("stopReason"), separator="\n")
        return [Event(kind="hook", text=text, is_error=bool(errors), subtype=subtype)]
    if subtype == "hook_response":
        text = joined(record.get("hook_name"), joined(record.get("output")).strip())
        has_failed = record.get("outcome") == "error"
        return [Event(kind="hook", text=text, is_error=has_failed, subtype=subtype)]
    if text.startswith(_BLOCKED_PROMPT):
        reason, _, typed = text.partition(_BEFORE_PROMPT)
        blocked = Event(kind="hook", text=reason.strip(), is_error=True, subtype=subtype)
        return (
            [Event(kind="prompt", text=typed, subtype="blocked"), blocked] if typed else [blocked]
        )
    if subtype is None and re.search(_NAME, without_colour(text[:200])):
        return [Event(kind="hook", text=text, is_error=record.get("level") == "error")]
    return []


def of_progress(record: Record) -> list[Event]:
    data = record.progress
    # A "callback" is the client's own bookkeeping, not a hook that someone set up.
    if data is None or data.type != "hook_progress" or data.command == "callback":
        return []
    return [Event(kind="hook", text=joined(data.hook_name, data.command), subtype=data.type)]


def is_echo(record: Record, before: Iterable[list[Event]]) -> bool:
    """Whether a record only repeats the words of Stop hooks that failed or blocked.

    The client writes them up to three times: for the model, as an attachment, and in a summary.
    """
    attachment = as_object(record.get("attachment"))
    if attachment.get("hookEvent") in ("Stop", "SubagentStop"):
        errors = [_output(attachment)]
    else:
        errors = [joined(error).strip() for error in as_list(record.get("hookErrors"))]
    if not errors:
        return False
    said = [e.text for events in before for e in events if e.kind == "hook" and e.is_error]
    return all(any(error in text for text in said) for error in errors)
