"""Input that can be read only once: standard input, and the pipes that a shell makes."""

import io
from typing import Any, BinaryIO

STDIN = "-"


class Stream(io.RawIOBase):
    """An open stream whose reads return what has arrived, without waiting for a full block.

    `start` is what was already taken from the source, and comes first.
    """

    def __init__(self, source: BinaryIO, start: bytes = b"") -> None:
        self._start = io.BytesIO(start)
        self._read = getattr(source, "read1", source.read)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._start.read(len(buffer)) or self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def is_stream(path: str) -> bool:
    """Whether the path is standard input, or a pipe that the shell made with `<(...)`."""
    return path in (STDIN, "/dev/stdin") or path.startswith(("/dev/fd/", "/proc/self/fd/"))
