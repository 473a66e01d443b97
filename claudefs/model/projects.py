"""Projects, and the names of their folders."""

from dataclasses import dataclass

from claudefs.model import Timestamp


@dataclass(kw_only=True)
class Project:
    """A directory in which sessions were held."""

    project: str | None
    folder: str
    sessions: int
    size: int
    modified: Timestamp | None
    gone: bool = False
    disk_size: int = 0


@dataclass(kw_only=True)
class Encoding:
    """A path and the name of its folder under projects/."""

    path: str
    folder: str
