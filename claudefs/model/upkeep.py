"""What `archive`, `doctor`, `projects move`, `sessions rename` and `sessions rm` report."""

from dataclasses import dataclass
from typing import Literal

Action = Literal["moved", "copied", "merged", "removed", "relocated", "updated", "kept", "failed"]


@dataclass(kw_only=True)
class Archived:
    """What a run did with one file. Both paths are relative to the archive."""

    action: Literal["added", "extended", "replaced", "moved", "failed"]
    path: str
    size: int
    earlier: str | None = None
    error: str | None = None


@dataclass(kw_only=True)
class Finding:
    """Something that is wrong, or worth knowing, and what to do about it."""

    severity: Literal["error", "note"]
    check: str
    path: str
    line: int | None = None
    text: str
    advice: str


@dataclass(kw_only=True)
class MoveStep:
    """What a move did with one file or folder. `path` and `to` are relative to the root."""

    action: Action
    path: str
    to: str | None = None
    session_id: str | None = None
    project: str | None = None
    count: int | None = None
    reason: str | None = None


@dataclass(kw_only=True)
class Renamed:
    """A session's new title, and the transcript that holds it."""

    session_id: str
    title: str
    path: str


@dataclass(kw_only=True)
class Removed:
    """What a removal did with one path, which is relative to the root. An index is `updated`."""

    action: Literal["trashed", "archived", "deleted", "updated", "kept"]
    session_id: str
    path: str
    size: int
    reason: str | None = None


def error(check: str, path: str, text: str, advice: str, line: int | None = None) -> Finding:
    return Finding(severity="error", check=check, path=path, line=line, text=text, advice=advice)


def note(check: str, path: str, text: str, advice: str, line: int | None = None) -> Finding:
    return Finding(severity="note", check=check, path=path, line=line, text=text, advice=advice)


def and_more(count: int) -> str:
    """The ending of a finding that names only the first of `count` cases."""
    return f" (and {count - 1} more)" if count > 1 else ""
