"""Finding the lines that hold certain bytes, at the speed of memory."""

import io
import mmap
import re
from collections.abc import Iterator
from typing import NamedTuple

from stringzilla import find, utf8_uncased_search

from claudefs.base.disk import lines
from claudefs.base.disk.files import open_regular

_BLOCK = 1 << 18  # small enough to stay in the processor's cache between passes
_OVERLAP = 256  # longer than any needle
_JSON_ESCAPE, _ESC = b"\\u", b"\x1b"
_spare_buffers: list[mmap.mmap] = []  # making one costs more than reading a small file does


class Needles(NamedTuple):
    """A line is wanted if it holds any of these, or an escape that may disguise one.

    With `folded`, case is ignored as Unicode defines it. `disguise` matches from a `\\u` or an
    ESC on. A needle does not count where `decoy` matches.
    """

    any_of: tuple[bytes, ...]
    folded: bool = False
    disguise: re.Pattern[bytes] | None = None
    decoy: re.Pattern[bytes] | None = None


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
    view = memoryview(buffer)[: _BLOCK + _OVERLAP]
    done = start  # the end of the last line that was yielded
    while end is None or start < end:
        file.seek(start)
        size = file.readinto(view if end is None else view[: end - start + _OVERLAP]) or 0
        stop = min(size, _BLOCK) if end is None else min(size, _BLOCK, end - start)
        for hit in sorted(_hits(buffer, view[:size], stop, needles)):
            if start + hit >= done:
                line = _line_around(file, buffer, start, size, hit)
                yield line
                _, done, _ = line
        if size == stop:
            break
        start = max(start + stop, done)
    _spare_buffers.append(buffer)


def bytes_after(
    file: io.RawIOBase, needle: bytes, length: int, end: int
) -> Iterator[tuple[int, bytes]]:
    """Each place before `end` at which the needle stands, with the `length` bytes that follow."""
    size = len(needle)
    for start in range(0, end, _BLOCK):
        block = lines.read_at(file, start, _BLOCK + size + length)
        place, stop = find(block, needle), min(_BLOCK, end - start)
        while 0 <= place < stop:
            yield start + place, block[place + size : place + size + length]
            place = find(block, needle, place + size)


def _new_buffer() -> mmap.mmap:
    """The system copies a file's pages soonest into memory that starts on a page boundary."""
    return mmap.mmap(-1, _BLOCK + _OVERLAP, access=mmap.ACCESS_COPY)


def _hits(buffer: mmap.mmap, block: memoryview, stop: int, needles: Needles) -> list[int]:
    """Places before `stop`: at least one in each line of the block that is wanted."""
    any_of, folded, disguise, decoy = needles
    hits, size = [], len(block)
    for needle in any_of:
        search = _find_folded if folded and len(needle) > 1 else find
        place = search(block, needle, 0)
        while 0 <= place < stop:
            if decoy and decoy.match(block, place):
                after = place + 1
            else:
                hits.append(place)
                after = buffer.find(b"\n", place, size) + 1 or size
            place = search(block, needle, after) if after < size else -1
    if disguise:
        place = find(block, _JSON_ESCAPE)
        while 0 <= place < stop:
            if disguise.match(block, place):
                hits.append(place)
            place = find(block, _JSON_ESCAPE, place + 1)
        place = buffer.find(_ESC, 0, stop)  # for one byte, the system's search is the quicker
        while place >= 0:
            if disguise.match(block, place):
                hits.append(place)
            place = buffer.find(_ESC, place + 1, stop)
    return hits


def _find_folded(block: memoryview, needle: bytes, start: int) -> int:
    place = utf8_uncased_search(block[start:], needle) if block else -1
    return place if place < 0 else start + int(place)


def _line_around(file: io.RawIOBase, block: mmap.mmap, at: int, size: int, hit: int) -> lines.Line:
    """Read the line around `block[hit]`. The block holds `size` bytes of the file from `at`."""
    first = block.rfind(b"\n", 0, hit) + 1  # 0 if the line began before the block
    last = block.find(b"\n", hit, size) + 1  # 0 if it ends after the block
    start = at + first if first or not at else lines.line_start(file, at)
    if last and at + last - start <= lines.MAX_LINE:
        line = block[first:last] if start >= at else lines.read_at(file, start, at + last - start)
        return start, at + last, line
    return next(lines.forward(file, start), (start, at + size, b""))
