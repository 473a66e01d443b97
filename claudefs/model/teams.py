"""Teams and their mail."""

from dataclasses import dataclass
from typing import Any, Literal

from claudefs.model import Source, Timestamp

MemberStatus = Literal["starting", "working", "idle", "shut_down"]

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


@dataclass(kw_only=True)
class Team:
    """A lead and its teammates."""

    name: str
    description: str | None
    created: Timestamp | None
    lead_session_id: str | None
    running: bool | None
    members: list[Member]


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
class Receipt:
    """How far a message got with one recipient."""

    team: str | None
    to: str | None
    session_id: str | None
    timestamp: Timestamp
    state: Literal["written", "taken", "seen", "failed"]
    error: str | None = None
