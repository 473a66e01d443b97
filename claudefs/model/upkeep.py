"""What `archive` and `doctor` report."""

from typing import Literal

from claudefs.model import record_class


@record_class
class Archived:
    """What a run did with one file. Both paths are relative to the archive."""

    action: Literal["added", "extended", "replaced", "moved", "failed"]
    path: str
    size: int
    earlier: str | None = None
    error: str | None = None


@record_class
class Finding:
    """Something that is wrong, or worth knowing, and what to do about it."""

    severity: Literal["error", "note"]
    check: str
    path: str
    line: int | None = None
    text: str
    advice: str
