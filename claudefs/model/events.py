"""The event: what every transcript is read as."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

from claudefs.model import Timestamp

Kind = Literal[
    "prompt", "reply", "thinking", "tool_call", "tool_result", "command", "command_output",
    "message", "notification", "interrupt", "compaction", "hook", "error", "system", "meta",
]  # fmt: skip
KINDS: tuple[Kind, ...] = get_args(Kind)
FEEDBACK, ANSWER, SCHEDULED = "feedback", "answer", "scheduled"  # subtypes of `prompt`
INTERRUPTED, REFUSED = "interrupted", "refused"  # subtypes of `tool_result`
FROM_CALLER = ("instructions", "follow_up")  # the subtypes of a `message` that is no mail
REPORT = "report"  # the subtype of a `notification` that holds what a subagent handed back


@dataclass(kw_only=True)
class Event:
    """One content block, or one happening, of a transcript."""

    kind: Kind
    session_id: str | None = None
    agent_id: str | None = None
    project: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    timestamp: Timestamp | None = None
    text: str = ""
    from_: str | None = None
    tool: str | None = None
    tool_use_id: str | None = None
    input: Any = None
    is_error: bool = False
    model: str | None = None
    subtype: str | None = None
    call: str | None = None
    exit_code: int | None = None
    duration_ms: int | None = None
    cwd: str | None = None
    agent: str | None = None


def is_remark(event: Event) -> bool:
    """Whether a person said it in a dialog. Such a prompt opens no turn, and gives no title."""
    return event.kind == "prompt" and event.subtype in (FEEDBACK, ANSWER)
