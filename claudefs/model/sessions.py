"""Sessions, as they are listed."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from claudefs.model import Timestamp

TitleSource = Literal["custom", "generated", "summary", "plan", "prompt", "command", "id"]


@dataclass(kw_only=True)
class Session:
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


# What a function takes where a command takes a SESSION.
SessionName = str | Session


def name_of(session: SessionName) -> str:
    return session.id if isinstance(session, Session) else session


def as_session_names(sessions: SessionName | Iterable[SessionName]) -> list[SessionName]:
    return [sessions] if isinstance(sessions, str | Session) else list(sessions)
