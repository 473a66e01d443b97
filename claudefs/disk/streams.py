"""Input that can be read only once: standard input, and the pipes that a shell makes."""

import io
import sys
from typing import Any, BinaryIO

from claudefs.disk.files import open_any

STDIN = "-"


class Stream(io.RawIOBase):
    """An open stream whose reads return what has arrived, without waiting for a full block."""

    def __init__(self, source: BinaryIO) -> None:
        self._read = getattr(source, "read1", source.read)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def is_stream(path: str) -> bool:
    """Whether the path is standard input, or a pipe that the shell made with `<(...)`."""
    return path in (STDIN, "/dev/stdin") or path.startswith(("/dev/fd/", "/proc/self/fd/"))


def open_stream(path: str, stdin: BinaryIO | None) -> Stream:
    """Open a path for which `is_stream` holds."""
    return Stream((stdin or sys.stdin.buffer) if path == STDIN else open_any(path))
