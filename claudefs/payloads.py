"""Structured mail: JSON in a message's text, of the types that teammates exchange."""

from collections.abc import Callable
from typing import Any, NamedTuple

from claudefs import codec
from claudefs.codec import Json, as_id, as_object, as_text
from claudefs.errors import UsageError, unknown_name
from claudefs.times import to_epoch


class Shape(NamedTuple):
    """A type's fields: those that the sender must give, may give, and that are filled in."""

    required: str
    optional: str
    filled: str
    line: Callable[[Json], tuple[Any, ...]]


def is_approved(payload: Json) -> bool:
    return payload.get("approved", payload.get("approve")) is True


def _verdict(what: str, approved: bool) -> str:
    return f"{'approves' if approved else 'rejects'} {what}"


SHAPES = {
    "task_assignment": Shape(
        "taskId subject",
        "",
        "description assignedBy timestamp",
        lambda p: (f"assigns task #{as_id(p.get('taskId')) or '?'}", p.get("subject")),
    ),
    "idle_notification": Shape(
        "",
        "result summary agentName",
        "from timestamp idleReason",
        lambda p: ("is idle", p.get("result") or p.get("summary")),
    ),
    "shutdown_request": Shape(
        "", "reason", "requestId from timestamp", lambda p: ("asks for a shutdown", p.get("reason"))
    ),
    "shutdown_approved": Shape(
        "requestId", "paneId backendType", "from timestamp", lambda _: ("approves the shutdown",)
    ),
    "shutdown_rejected": Shape(
        "requestId reason",
        "",
        "from timestamp",
        lambda p: ("rejects the shutdown", p.get("reason")),
    ),
    "shutdown_response": Shape(
        "requestId approve",
        "reason",
        "",
        lambda p: (_verdict("the shutdown", is_approved(p)), p.get("reason")),
    ),
    "plan_approval_request": Shape(
        "",
        "planFilePath planContent",
        "requestId from timestamp",
        lambda p: ("asks for approval of a plan", p.get("planFilePath")),
    ),
    "plan_approval_response": Shape(
        "requestId approved",
        "feedback permissionMode planDigest",
        "timestamp",
        lambda p: (_verdict("the plan", is_approved(p)), p.get("feedback")),
    ),
    "permission_request": Shape(
        "tool_name tool_use_id input",
        "",
        "request_id agent_id description permission_suggestions",
        lambda p: (
            f"asks for permission to use {as_text(p.get('tool_name')) or 'a tool'}",
            as_object(p.get("input")).get("command") or p.get("description"),
        ),
    ),
    "permission_response": Shape(
        "request_id subtype",
        "response error tool_use_id approved_request",
        "",
        lambda p: (_verdict("the permission", p.get("subtype") == "success"), p.get("error")),
    ),
    "teammate_terminated": Shape(
        "message", "", "", lambda p: ("a teammate has left", p.get("message"))
    ),
}
ONLY_FROM_THE_LEAD = ("shutdown_request", "plan_approval_response", "permission_response")
_NOT_TEXT: dict[str, type] = {
    "approve": bool, "approved": bool, "input": dict, "response": dict, "approved_request": dict,
    "permission_suggestions": list,
}  # fmt: skip


def parse(text: str) -> Json | None:
    """The payload that a text opens with. In transcripts the client adds advice after it."""
    text = text.lstrip()
    try:
        payload = codec.decode_at(text)[0] if text.startswith("{") else None
    except codec.DecodeError:
        return None
    return payload if payload and as_text(payload.get("type")) else None


def describe(payload: Json) -> str:
    shape = SHAPES.get(payload["type"])
    others = (value for name, value in payload.items() if name not in ("type", "from", "timestamp"))
    parts = shape.line(payload) if shape else (payload["type"], next(filter(as_text, others), None))
    return ": ".join(filter(as_text, parts))


def readable(text: str) -> str:
    payload = parse(text)
    return describe(payload) if payload else text


def compose(kind: str, given: Json, sender: str, agent: str, team: str, timestamp: str) -> Json:
    """A whole payload from the fields that were given, or a UsageError that says what is off."""
    if kind not in SHAPES:
        raise unknown_name("message type", kind, SHAPES)
    shape = SHAPES[kind]
    if given.get("type", kind) != kind:
        raise UsageError(f"the payload's type is not {kind}")
    given = {name: value for name, value in given.items() if value is not None and name != "type"}
    if kind == "plan_approval_response" and "approve" in given:  # as older documents spell it
        given["approved"] = given.pop("approve")
    if "taskId" in given:
        given["taskId"] = as_id(given["taskId"])
    known = f"{shape.required} {shape.optional} {shape.filled}".split()
    for name, value in given.items():
        if name not in known:
            raise unknown_name(f"field of {kind}", name, known)
        if type(value) is not (expected := _NOT_TEXT.get(name, str)):
            raise UsageError(f"{name} must be {codec.TYPE_NAMES[expected]}")
    if missing := [name for name in shape.required.split() if name not in given]:
        raise UsageError(f"the payload of {kind} needs {' and '.join(missing)}")
    moment = round(to_epoch(timestamp) * 1000)
    is_plan = kind == "plan_approval_request"
    defaults = {
        "requestId": f"plan_approval-{moment}@{sender}@{team}"
        if is_plan
        else f"shutdown-{moment}@{agent}",
        "request_id": f"perm-{moment}",
        "timestamp": timestamp,
        "idleReason": "available",
        "description": "",
        "permission_suggestions": [],
    }
    filled = {name: defaults.get(name, sender) for name in shape.filled.split()}
    return {"type": kind, **given, **{name: filled[name] for name in filled if name not in given}}
