"""Tokens and their cost, and the calls of tools."""

from dataclasses import dataclass, field, fields
from typing import Any

from claudefs.model import Timestamp

CALENDAR_KEYS = ("day", "week", "month")
USAGE_KEYS = (
    *CALENDAR_KEYS, "block", "project", "branch", "session", "turn", "agent", "model", "root"
)  # fmt: skip
SESSION_KEYS = frozenset({"session", "turn"})  # a row by one of these is of one session
TOOL_KEYS = ("name",)
# The keys that come with another.
_DETAILS = {
    "block": ("block_end", "block_open"),
    "turn": ("timestamp", "prompt", "context_tokens"),
}
OPTIONAL_KEYS = (*USAGE_KEYS, *_DETAILS["block"], *_DETAILS["turn"], "session_id")
COUNTS = (
    "responses", "input_tokens", "output_tokens", "cache_creation_tokens", "cache_read_tokens"
)  # fmt: skip


@dataclass(kw_only=True)
class Usage:
    """The tokens of a group of responses. Only the keys that it is grouped by are printed."""

    day: str | None = None
    week: str | None = None
    month: str | None = None
    project: str | None = None
    session: str | None = None
    agent: str | None = None
    model: str | None = None
    responses: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_creation_tokens: int = 0
    cache_read_tokens: int = 0
    cost_usd: float | None = 0.0
    known_cost_usd: float = 0.0
    unpriced_models: list[str] = field(default_factory=list)
    block: Timestamp | None = None  # when a five-hour window began
    block_end: Timestamp | None = None
    block_open: bool = False
    root: str | None = None
    branch: str | None = None
    session_id: str | None = None
    turn: int | None = None
    timestamp: Timestamp | None = None  # when the turn began
    prompt: str | None = None
    context_tokens: int | None = None

    def __post_init__(self) -> None:
        self._by: tuple[str, ...] = USAGE_KEYS

    @classmethod
    def of_group(cls, keys: dict[str, Any]) -> "Usage":
        """An empty row for the group with these keys and values."""
        usage = cls(**keys)
        usage._by = tuple(key for key in keys if key in USAGE_KEYS)
        return usage

    def json_keys(self) -> list[str]:
        """The keys that `to_json` gives: those that it is grouped by, and then the figures."""
        details = (detail for key in self._by for detail in _DETAILS.get(key, ()))
        figures = (f.name for f in fields(self) if f.name not in OPTIONAL_KEYS)
        session = ["session_id"] if SESSION_KEYS.intersection(self._by) else []
        return [*self._by, *details, *figures, *session]


@dataclass(kw_only=True)
class ToolUsage:
    """The calls of a tool. Their durations include any wait for permission."""

    tool: str
    name: str | None = None  # the program, the skill or the type of subagent
    calls: int = 0
    failed: int = 0
    refused: int = 0
    interrupted: int = 0
    total_ms: int | None = None
    median_ms: int | None = None
    max_ms: int | None = None
