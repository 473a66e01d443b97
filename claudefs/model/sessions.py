"""Sessions, as they are listed."""

from claudefs.model import Timestamp, TitleSource, record_class
from claudefs.model.arguments import SessionHandle


@record_class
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
