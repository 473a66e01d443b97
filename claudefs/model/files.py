"""The files that sessions changed, and their versions."""

from dataclasses import dataclass
from typing import Literal

from claudefs.model import Timestamp

Action = Literal["created", "modified", "deleted"]
VersionSource = Literal["backup", "write", "edit", "original", "read"]


@dataclass(kw_only=True)
class ChangedFile:
    """A file that sessions changed. The lines are summed over its edits."""

    path: str
    action: Action
    edits: int
    lines_added: int
    lines_removed: int
    modified: Timestamp | None
    session_id: str


@dataclass(kw_only=True)
class FileVersion:
    """What a file held for a time. Unless its bytes are `exact`, `doubt` says why not."""

    path: str
    version: int
    timestamp: Timestamp | None
    session_id: str
    agent_id: str | None
    source: VersionSource
    size: int
    exact: bool
    doubt: str | None


@dataclass(kw_only=True)
class FileContent(FileVersion):
    """A version of a file, with its content."""

    content: str

    @property
    def data(self) -> bytes:
        """The file's bytes, also where they are not UTF-8."""
        return self.content.encode(errors="surrogateescape")


@dataclass(kw_only=True)
class FileDiff:
    """A session's edits of a file, as a unified diff. That is null if they cannot be recovered.

    If the diff must not be applied, `obstacle` says why.
    """

    path: str
    action: Action
    exact: bool
    doubt: str | None
    diff: str | None
    obstacle: str | None = None
