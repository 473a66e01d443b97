"""What `search` and `grep -c` find."""

from claudefs.model import record_class
from claudefs.model.sessions import Session


@record_class
class SearchResult(Session):
    """A session that `search` found. The higher its `score`, the better it fits the words."""

    score: float
    snippet: str


@record_class
class MatchCount:
    """How many events of a session match. `grep -l` leaves the count out."""

    session_id: str
    count: int
