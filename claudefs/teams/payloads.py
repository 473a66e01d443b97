"""Structured mail: JSON in a message's text, of the types that teammates exchange."""

from collections.abc import Callable
from typing import Any, NamedTuple

from claudefs.base import codec
from claudefs.base.codec import Json, as_id, as_object, as_text
from claudefs.base.errors import UsageError, unknown_name
from claudefs.base.times import to_epoch
from claudefs.model.teams import is_approved


class Shape(NamedTuple):
    """One type of payload: how to describe it, and which fields it has."""

    # The parts of a one-line description. Those that are not text are left out.
    describe: Callable[[Json], tuple[Any, ...]]
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    defaulted: tuple[str, ...] = ()  # filled in where the sender does not give them


def _verdict(what: str, approved: bool) -> str:
    return f"{'approves' if approved else 'rejects'} {what}"


SHAPES = {
    "task_assignment": Shape(
        required=("taskId", "subject"),
        defaulted=("description", "assignedBy", "timestamp"),
        describe=lambda p: (f"assigns task #{as_id(p.get('taskId')) or '?'}", p.get("subject")),
    ),
    "idle_notification": Shape(
        optional=("result", "summary", "agentName", "failureReason"),
        defaulted=("from", "timestamp", "idleReason"),
        describe=lambda p: (
            "has failed" if p.get("idleReason") == "failed" else "is idle",
            p.get("failureReason") or p.get("result") or p.get("summary"),
        ),
    ),
    "shutdown_request": Shape(
        optional=("reason",),
        defaulted=("requestId", "from", "timestamp"),
        describe=lambda p: ("asks for a shutdown", p.get("reason")),
    ),
    "shutdown_approved": Shape(
        required=("requestId",),
        optional=("paneId", "backendType"),
        defaulted=("from", "timestamp"),
        describe=lambda _: ("approves the shutdown",),
    ),
    "shutdown_rejected": Shape(
        required=("requestId", "reason"),
        defaulted=("from", "timestamp"),
        describe=lambda p: ("rejects the shutdown", p.get("reason")),
    ),
    "shutdown_response": Shape(
        required=("requestId", "approve"),
        optional=("reason",),
        describe=lambda p: (_verdict("the shutdown", is_approved(p)), p.get("reason")),
    ),
    "plan_approval_request": Shape(
        optional=("planFilePath", "planContent"),
        defaulted=("requestId", "from", "timestamp"),
        describe=lambda p: ("asks for approval of a plan", p.get("planFilePath")),
    ),
    "plan_approval_response": Shape(
        required=("requestId", "approved"),
        optional=("feedback", "permissionMode", "planDigest"),
        defaulted=("timestamp",),
        describe=lambda p: (_verdict("the plan", is_approved(p)), p.get("feedback")),
    ),
    "permission_request": Shape(
        required=("tool_name", "tool_use_id", "input"),
        defaulted=("request_id", "agent_id", "description", "permission_suggestions"),
        describe=lambda p: (
            f"asks for permission to use {as_text(p.get('tool_name')) or 'a tool'}",
            as_object(p.get("input")).get("command") or p.get("description"),
        ),
    ),
    "permission_response": Shape(
        required=("request_id", "subtype"),
        optional=("response", "error", "tool_use_id", "approved_request"),
        describe=lambda p: (
            _verdict("the permission", p.get("subtype") == "success"),
            p.get("error"),
        ),
    ),
    "teammate_terminated": Shape(
        required=("message",),
        describe=lambda p: ("a teammate has left", p.get("message")),
    ),
}
ENVELOPE = ("type", "from", "timestamp")  # fields that say only what the message itself does
_ASK_THE_LEAD = "ask the lead in plain text to shut the teammate down"
# What a current client does with these when a script sends them, and what works instead.
NOT_FROM_OUTSIDE = {
    "shutdown_request": ("shuts a teammate down only at its own lead's request", _ASK_THE_LEAD),
    "shutdown_response": ("drops it", _ASK_THE_LEAD),
    "plan_approval_response": (
        "approves plans by itself, and ignores any other answer",
        "send the teammate your remarks in plain text",
    ),
    "permission_response": (
        "ignores an answer that its lead has not signed, or cancels the pending call",
        "answer the lead's dialog, or use a PermissionRequest hook for an in-process teammate",
    ),
}
# Every other field is a string.
_FIELD_TYPES: dict[str, type] = {
    "approve": bool,
    "approved": bool,
    "input": dict,
    "response": dict,
    "approved_request": dict,
    "permission_suggestions": list,
}


def parse(text: str) -> Json | None:
    """Return the payload that a text opens with. In transcripts the client adds advice after it."""
    payload = codec.opening_object(text)
    return payload if as_text(payload.get("type")) else None


def describe(payload: Json) -> str:
    """Say in one line what a payload means. One of an unknown type shows its first text."""
    if shape := SHAPES.get(payload["type"]):
        return ": ".join(part for part in shape.describe(payload) if as_text(part))
    for name, value in payload.items():
        if name not in ENVELOPE and as_text(value):
            return f"{payload['type']}: {value}"
    return str(payload["type"])


def readable(text: str) -> str:
    """Return a message's text, or, if that is a payload, its description."""
    payload = parse(text)
    return describe(payload) if payload else text


def compose(kind: str, given: Json, sender: str, agent: str, team: str, timestamp: str) -> Json:
    """Make a whole payload from the given fields, or raise a UsageError that says what is wrong."""
    if kind not in SHAPES:
        raise unknown_name("message type", kind, SHAPES)
    payload = {"type": kind, **_checked_fields(kind, given)}
    milliseconds = round(to_epoch(timestamp) * 1000)
    if kind == "plan_approval_request":
        request_id = f"plan_approval-{milliseconds}@{sender}@{team}"
    else:
        request_id = f"shutdown-{milliseconds}@{agent}"
    defaults = {
        "requestId": request_id,
        "request_id": f"perm-{milliseconds}",
        "from": sender,
        "assignedBy": sender,
        "agent_id": sender,
        "timestamp": timestamp,
        "idleReason": "available",
        "description": "",
        "permission_suggestions": [],
    }
    for name in SHAPES[kind].defaulted:
        payload.setdefault(name, defaults[name])
    return payload


def _checked_fields(kind: str, given: Json) -> Json:
    """Return the given fields as the client spells them, without nulls and without the type."""
    shape = SHAPES[kind]
    if given.get("type", kind) != kind:
        raise UsageError(f"the payload's type is not {kind}")
    fields = {name: value for name, value in given.items() if value is not None and name != "type"}
    if kind == "plan_approval_response" and "approve" in fields:  # as older documents spell it
        fields["approved"] = fields.pop("approve")
    if "taskId" in fields:
        fields["taskId"] = as_id(fields["taskId"])
    known = (*shape.required, *shape.optional, *shape.defaulted)
    for name, value in fields.items():
        if name not in known:
            raise unknown_name(f"field of {kind}", name, known)
        expected = _FIELD_TYPES.get(name, str)
        if type(value) is not expected:
            raise UsageError(f"{name} must be {codec.TYPE_NAMES[expected]}")
    if missing := [name for name in shape.required if name not in fields]:
        raise UsageError(f"the payload of {kind} needs {' and '.join(missing)}")
    return fields
