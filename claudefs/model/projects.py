"""Projects, and the names of their folders."""

from claudefs.model import Timestamp, record_class


@record_class
class Project:
    """A directory in which sessions were held."""

    project: str | None
    folder: str
    sessions: int
    size: int
    modified: Timestamp | None
    gone: bool = False
    disk_size: int = 0


@record_class
class Encoding:
    """A path and the name of its folder under projects/."""

    path: str
    folder: str
