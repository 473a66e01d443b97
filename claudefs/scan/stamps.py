"""Stamps, which say what state of a file the cache or the search index describes."""

import time

from claudefs.transcript.file import Transcript

UNSURE = " unsure"  # ends a stamp that must match nothing, though the file may grow from it
# A file can change again within one tick of the clock that stamps it, and keep its times.
_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000


def stamp_of(file: Transcript) -> str:
    return f"{file.inode} {file.size} {file.mtime_ns} {file.ctime_ns}"


def has_grown_from(file: Transcript, stamp: str) -> bool:
    if not stamp:
        return False
    inode, size = map(int, stamp.split()[:2])
    return inode == file.inode and size < file.size


def size_in(stamp: str) -> int:
    return int(stamp.split()[1])


def will_show_change(ctime_ns: int) -> bool:
    """Whether a file's times are sure to show its next change. Ask before reading it."""
    tick = _TICK_NS if ctime_ns % 10**9 else _COARSE_TICK_NS
    return abs(time.time_ns() - ctime_ns) > tick
