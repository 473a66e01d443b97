"""Running sessions, and changes as they happen."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

from claudefs.model import Timestamp

Resource = Literal["session", "event", "team", "message", "task", "todo", "plan", "process"]
RESOURCES: tuple[Resource, ...] = get_args(Resource)
Action = Literal["created", "updated", "deleted"]
AWAITABLE_STATUSES = ("idle", "waiting", "busy", "exited")
PLAN_APPROVAL = "plan approval"  # what a teammate waits for once it has handed in a plan


@dataclass(kw_only=True)
class Process:
    """A client that registered itself as running."""

    pid: int | None
    session_id: str | None
    name: str | None
    title: str | None = None
    cwd: str | None
    status: str
    status_since: Timestamp | None
    waiting_for: str | None
    tool: str | None = None
    tool_call: str | None = None
    started: Timestamp | None
    background: bool = False
    job_id: str | None = None
    agent: str | None = None
    failure: str | None = None


@dataclass(kw_only=True)
class Change:
    """One thing that happened under the root."""

    resource: Resource
    action: Action
    timestamp: Timestamp
    path: str | None
    record: dict[str, Any]
    previous: dict[str, Any] | None = None
