"""What `search` and `grep -c` find."""

from dataclasses import dataclass

from claudefs.model.sessions import Session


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
