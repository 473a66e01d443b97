"""Telling whether a file has changed, and whether it has only grown."""

import io
import os
import time
from typing import NamedTuple

from stringzilla import hash as hash_bytes

from claudefs.base import system
from claudefs.base.disk import lines

# A file can change again within one tick of the clock that stamps it, and keep its times.
COARSEST_TICK = 2  # the seconds by which a file system may round a file's time
_TICK_NS, _COARSE_TICK_NS = 20_000_000, COARSEST_TICK * 10**9


class Stamp(NamedTuple):
    """What the system says of a file. It differs after any change, unless it `is_racy`."""

    inode: int
    size: int
    mtime_ns: int
    ctime_ns: int

    @classmethod
    def of(cls, path: str, status: os.stat_result) -> "Stamp":
        changed = system.change_time_ns(path, status)
        return cls(status.st_ino, status.st_size, status.st_mtime_ns, changed)

    @property
    def mtime(self) -> float:
        """When the file was last written, in seconds of the epoch."""
        return self.mtime_ns / 1e9

    @property
    def is_racy(self) -> bool:
        """Whether the file's next change may leave it the same. Ask before reading the file."""
        tick = _TICK_NS if self.ctime_ns % 10**9 else _COARSE_TICK_NS
        return abs(time.time_ns() - self.ctime_ns) <= tick

    def may_have_grown_from(self, before: "Stamp") -> bool:
        """Whether it is the same file, and no shorter. For a file of which no `Prefix` is known."""
        return self.inode == before.inode and self.size >= before.size


def stamp_of(path: str) -> Stamp | None:
    """The stamp of the file at this path, or None if there is none."""
    try:
        return Stamp.of(path, os.stat(path))
    except OSError:
        return None


class Prefix(NamedTuple):
    """The first `size` bytes of a file, known by a hash of those from `start` on.

    Where an edit in the middle would make no difference, a late `start` spares the reading.
    """

    size: int
    digest: int
    start: int = 0

    @classmethod
    def of(cls, file: io.RawIOBase, size: int, reach: int | None = None) -> "Prefix":
        """Hash the first `size` bytes of a file, or only the last `reach` of them."""
        start, digest = 0 if reach is None else max(size - reach, 0), 0
        for position in range(start, size, lines.BLOCK):
            block = lines.read_at(file, position, min(lines.BLOCK, size - position))
            digest = hash_bytes(block, digest)
        return cls(size, digest, start)

    def is_start_of(self, file: io.RawIOBase) -> bool:
        """Whether the file begins with these bytes, and so is the same or has only grown."""
        return self == Prefix.of(file, self.size, self.size - self.start)
