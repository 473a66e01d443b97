"""What `projects move` reports."""

from typing import Literal

from claudefs.model import record_class

Action = Literal["moved", "copied", "merged", "removed", "relocated", "updated", "kept", "failed"]


@record_class
class MoveStep:
    """What a move did with one file or folder. `path` and `to` are relative to the root."""

    action: Action
    path: str
    to: str | None = None
    session_id: str | None = None
    project: str | None = None
    count: int | None = None
    reason: str | None = None
