"""Finding the lines that hold certain bytes, at the speed of memory."""

import io
import mmap
import re
from collections.abc import Iterator
from typing import NamedTuple

from stringzilla import find, utf8_uncased_search

from claudefs.disk import lines
from claudefs.disk.files import open_regular

_BLOCK = 1 << 18  # small enough to stay in the processor's cache between passes
_OVERLAP = 256  # longer than any needle
_ESCAPES = (b"\\u", b"\x1b")  # JSON's, and a terminal's
_spare_buffers: list[mmap.mmap] = []  # making one costs more than searching a small file does


class Needles(NamedTuple):
    """A line is wanted if it holds any of these, or an escape that may disguise one.

    With `folded`, case is ignored as Unicode defines it. `disguise` is tried at each `\\u` and
    at each ESC.
    """

    any_of: tuple[bytes, ...]
    folded: bool = False
    disguise: re.Pattern[bytes] | None = None


def may_hold(path: str, needles: Needles) -> bool:
    """Whether a file is worth decoding. An unreadable one is, so that its reader reports it."""
    try:
        with open_regular(path) as file:
            return any(lines_holding(file, needles))
    except OSError:
        return True


def lines_holding(
    file: io.RawIOBase, needles: Needles, start: int = 0, end: int | None = None
) -> Iterator[lines.Line]:
    """Yield, in order and once each, the lines in which a needle begins in `start:end`."""
    buffer = _spare_buffers.pop() if _spare_buffers else _new_buffer()
    view = memoryview(buffer)
    done = start  # the end of the last line that was yielded
    wanted = (*needles.any_of, *_ESCAPES) if needles.disguise else needles.any_of
    while end is None or start < end:
        file.seek(start)
        size = file.readinto(view) or 0
        stop = min(size, _BLOCK) if end is None else min(size, _BLOCK, end - start)
        if not stop:
            break
        block = view[:size]
        found = {needle: _find(block, needle, needles, 0) for needle in wanted}
        while (hit := min(found.values())) < stop:
            line = _line_around(file, buffer, start, size, hit)
            yield line
            _, done, _ = line
            for needle, place in found.items():
                if place < done - start:
                    found[needle] = _find(block, needle, needles, done - start)
        if size == stop:
            break
        start = max(start + stop, done)
    _spare_buffers.append(buffer)


def _new_buffer() -> mmap.mmap:
    """Allocate a private buffer that starts on a page boundary.

    A large bytearray starts 16 bytes past one, and on some processors the system then takes
    several times as long to copy a file's pages into it.
    """
    return mmap.mmap(-1, _BLOCK + _OVERLAP, access=mmap.ACCESS_COPY)


def _find(block: memoryview, needle: bytes, needles: Needles, start: int) -> int:
    """Find the needle from `start` on. Return the block's length if it is not there."""
    disguise = needles.disguise if needle in _ESCAPES else None
    if needles.folded and not disguise and len(needle) > 1 and start < len(block):
        place = utf8_uncased_search(block[start:], needle)
        return len(block) if place < 0 else start + int(place)
    while start < len(block) and (place := find(block, needle, start)) >= 0:
        if not disguise or disguise.match(block, place):
            return int(place)
        start = place + 1
    return len(block)


def _line_around(file: io.RawIOBase, block: mmap.mmap, at: int, size: int, hit: int) -> lines.Line:
    """Read the line around `block[hit]`. The block holds `size` bytes of the file from `at`."""
    first = block.rfind(b"\n", 0, hit) + 1  # 0 if the line began before the block
    last = block.find(b"\n", hit, size) + 1  # 0 if it ends after the block
    start = at + first if first else lines.line_start(file, at)
    if last and at + last - start <= lines.MAX_LINE:
        return start, at + last, lines.read_at(file, start, at + last - start)
    return next(lines.forward(file, start), (start, at + size, b""))
