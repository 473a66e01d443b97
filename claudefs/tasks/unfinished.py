"""The marker that an edit of several steps keeps in its list until the last step is done.

It is named after what was asked for. So `doctor` finds an edit that was killed, and the same
request finds its own earlier attempt, and does not add its task twice.
"""

import os
from zlib import crc32

from claudefs import codec
from claudefs.codec import Json, as_id
from claudefs.disk.atomic import discard
from claudefs.disk.files import entries, read_object
from claudefs.errors import ignore

_PREFIX = ".claudefs-unfinished-"


class Marker:
    """The marker of one request to one list."""

    def __init__(self, folder: str, request: Json) -> None:
        self.path = os.path.join(folder, f"{_PREFIX}{crc32(codec.dumps(request)):08x}")

    @staticmethod
    def content(task_id: str) -> bytes:
        return codec.dumps({"id": task_id})

    def remove(self) -> None:
        discard(self.path)


def markers_in(folder: str) -> list[str]:
    """List the paths of a list's markers, without their locks and temporary files."""
    return [
        entry.path
        for entry in entries(folder, ignore)
        if entry.name.startswith(_PREFIX) and entry.name.removeprefix(_PREFIX).isalnum()
    ]


def task_marked_by(path: str) -> str | None:
    """Return the id of the task whose edit left this marker, or None if there is no marker."""
    return as_id((read_object(path, ignore) or {}).get("id"))
