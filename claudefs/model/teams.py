"""Teams and their mail."""

import os
from dataclasses import dataclass, field
from typing import Any, BinaryIO, Literal

from claudefs.model import Source, Timestamp
from claudefs.model.work import Task

MemberStatus = Literal["starting", "working", "waiting", "idle", "shut_down"]

MEMBER_COLORS = ("red", "blue", "green", "yellow", "purple", "orange", "pink", "cyan")
SESSION_PREFIX = "session:"  # of an ADDRESS that names a session
MAX_MESSAGE = 1 << 20  # in bytes
# A log to send: a path, `-` for standard input, or a binary stream.
Attachment = str | os.PathLike[str] | BinaryIO
DEFAULT_SENDER = "claudefs"
PLAIN_TYPE = "message"  # the type of a message that has no payload


@dataclass(kw_only=True)
class Member:
    """An agent that is, or was, in a team."""

    name: str
    agent_id: str
    type: str | None
    model: str | None
    cwd: str | None
    color: str | None
    status: MemberStatus
    unread: int
    is_lead: bool = False
    waiting_for: str | None = None
    session_id: str | None = None
    last_active: Timestamp | None = None
    task_id: str | None = None
    task_subject: str | None = None
    task_status: str | None = None
    status_since: Timestamp | None = None
    tool: str | None = None
    tool_call: str | None = None
    failure: str | None = None


@dataclass(kw_only=True)
class Team:
    """A lead and its teammates."""

    name: str
    description: str | None
    created: Timestamp | None
    lead_session_id: str | None
    running: bool | None
    members: list[Member]
    task_counts: dict[str, int] = field(default_factory=dict)

    @property
    def last_active(self) -> str | None:
        times = [self.created, *(member.last_active for member in self.members)]
        return max(filter(None, times), default=None)


@dataclass(kw_only=True)
class Message:
    """Mail to an agent."""

    team: str | None
    to: str | None
    from_: str | None
    text: str
    summary: str | None
    type: str
    payload: dict[str, Any] | None
    timestamp: Timestamp | None
    read: bool
    color: str | None
    session_id: str | None
    source: Source


@dataclass(kw_only=True)
class TeamDetails(Team):
    """A team, with the latest mail to its members and its unfinished tasks."""

    latest_mail: list[Message] = field(default_factory=list)
    open_tasks: list[Task] = field(default_factory=list)


@dataclass(kw_only=True)
class Receipt:
    """How far a message got with one recipient."""

    team: str | None
    to: str | None
    session_id: str | None
    timestamp: Timestamp
    state: Literal["written", "taken", "seen", "failed"]
    error: str | None = None
    reply: str | None = None


def is_approved(payload: dict[str, Any]) -> bool:
    """Whether a response to a request says yes, in either spelling."""
    return payload.get("approved", payload.get("approve")) is True
