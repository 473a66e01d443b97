"""Tokens and their cost."""

from dataclasses import dataclass, field, fields
from typing import Any

from claudefs.model import Timestamp

CALENDAR_KEYS = ("day", "week", "month")
USAGE_KEYS = (*CALENDAR_KEYS, "block", "project", "session", "agent", "model", "root")
_BLOCK_DETAILS = ("block_end", "block_open")
OPTIONAL_KEYS = (*USAGE_KEYS, *_BLOCK_DETAILS)
COUNTS = (
    "responses",
    "input_tokens",
    "output_tokens",
    "cache_creation_tokens",
    "cache_read_tokens",
)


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

    def __post_init__(self) -> None:
        self._by: tuple[str, ...] = USAGE_KEYS

    @classmethod
    def of_group(cls, keys: dict[str, Any]) -> "Usage":
        """An empty row for the group with these keys and values."""
        usage = cls(**keys)
        usage._by = tuple(keys)
        return usage

    def json_keys(self) -> list[str]:
        """The keys that `to_json` gives: those that it is grouped by, and then the figures."""
        details = _BLOCK_DETAILS if "block" in self._by else ()
        figures = (f.name for f in fields(self) if f.name not in OPTIONAL_KEYS)
        return [*self._by, *details, *figures]
