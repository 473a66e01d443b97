"""Tasks, todos and plans."""

import builtins
from dataclasses import dataclass, field
from typing import Any

from claudefs.model import Source, Timestamp

STATUSES = ("pending", "in_progress", "completed", "deleted")
TODO_STATUSES = ("pending", "in_progress", "completed")
CLOSED_STATUSES = ("completed", "deleted")


@dataclass(kw_only=True)
class Task:
    """An item of a task list."""

    list: str
    id: str
    subject: str = ""
    description: str | None = None
    active_form: str | None = None
    status: str = "pending"
    owner: str | None = None
    blocks: builtins.list[str] = field(default_factory=builtins.list)
    blocked_by: builtins.list[str] = field(default_factory=builtins.list)
    ready: bool = False
    metadata: dict[str, Any] | None = None
    source: Source = "file"
    session_id: str | None = None
    project: str | None = None
    modified: Timestamp | None = None


@dataclass(kw_only=True)
class Todo:
    """An item of an agent's own checklist."""

    session_id: str
    agent_id: str | None
    content: str
    status: str
    active_form: str | None
    source: Source
    project: str | None = None
    modified: Timestamp | None = None


@dataclass(kw_only=True)
class Plan:
    """A Markdown document that plan mode wrote."""

    name: str
    title: str
    modified: Timestamp
    path: str
    session_ids: list[str]
    source: Source = "file"
    session_id: str | None = None
    project: str | None = None


@dataclass(kw_only=True)
class PlanText(Plan):
    """A plan, with its text."""

    content: str
