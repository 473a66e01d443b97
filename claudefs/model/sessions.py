"""Sessions and projects: as they are listed, found, and shown in full."""

from dataclasses import dataclass, field
from typing import Any

from claudefs.model import Timestamp, TitleSource
from claudefs.model.arguments import SessionHandle
from claudefs.model.work import Todo


@dataclass(kw_only=True)
class Session(SessionHandle):
    """One conversation."""

    id: str
    title: str
    title_source: TitleSource
    first_prompt: str | None
    project: str | None
    branch: str | None
    created: Timestamp | None
    modified: Timestamp | None
    messages: int
    subagents: int
    size: int
    running: bool
    path: str | None
    folder: str
    sidechain: bool
    gone: bool
    copy_of: str | None = None
    root: str | None = None
    disk_size: int | None = None
    session_id: str = ""
    resume: str | None = None


@dataclass(kw_only=True)
class Project:
    """A directory in which sessions were held."""

    project: str | None
    folder: str
    sessions: int
    size: int
    modified: Timestamp | None
    gone: bool = False
    disk_size: int = 0


@dataclass(kw_only=True)
class Encoding:
    """A path and the name of its folder under projects/."""

    path: str
    folder: str


@dataclass(kw_only=True)
class Subagent:
    """An agent that a session started."""

    id: str
    type: str | None = None
    name: str | None = None
    description: str | None = None
    path: str | None = None


@dataclass(kw_only=True)
class SessionDetails(Session):
    """One conversation, with what happened in it."""

    version: str | None = None
    models: list[str] = field(default_factory=list)
    tools: dict[str, int] = field(default_factory=dict)
    errors: int = 0
    compactions: int = 0
    files_changed: list[str] = field(default_factory=list)
    agents: list[Subagent] = field(default_factory=list)
    responses: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_creation_tokens: int = 0
    cache_read_tokens: int = 0
    cost_usd: float | None = None
    continues: str | None = None
    continued_by: list[str] = field(default_factory=list)
    context_tokens: int | None = None
    active_seconds: float = 0
    lines_added: int = 0
    lines_removed: int = 0
    last_reply: str | None = None
    failed_commands: list[str] = field(default_factory=list)
    lost_agents: list[Subagent] = field(default_factory=list)
    opening_plan: str | None = None
    links: dict[str, str] = field(default_factory=dict)
    open_tasks: list[Todo] = field(default_factory=list)
    plans: list[str] = field(default_factory=list)
    commits: list[str] = field(default_factory=list)
    pull_requests: list[str] = field(default_factory=list)
    permission_mode: str | None = None
    recap: str | None = None
    run_outcome: str | None = None
    terminal_reason: str | None = None
    run_cost_usd: float | None = None
    permission_denials: list[str] = field(default_factory=list)
    structured_output: dict[str, Any] | None = None


@dataclass(kw_only=True)
class TreeNode:
    """A landmark of a conversation: a prompt, plan, command, compaction, subagent or session."""

    id: str
    parent: str | None
    kind: str
    session_id: str
    timestamp: Timestamp | None
    text: str
    active: bool


@dataclass(kw_only=True)
class SearchResult(Session):
    """A session that `search` found. The higher its `score`, the better it fits the words."""

    score: float
    snippet: str


@dataclass(kw_only=True)
class MatchCount:
    """How many events of a session match. `grep -l` leaves the count out."""

    session_id: str
    count: int
