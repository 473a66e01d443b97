"""Finding the lines that hold certain bytes, at the speed of memory."""

import io
from collections.abc import Iterator
from typing import NamedTuple

from stringzilla import find, translate

from claudefs.disk import lines

_BLOCK = 1 << 18  # small enough to stay in the processor's cache between passes
_LOWER = bytes(range(256)).lower()


class Needles(NamedTuple):
    """A line is wanted if it holds any of these. With `lowered`, ASCII case is ignored."""

    any_of: tuple[bytes, ...]
    lowered: bool = False


def lines_holding(
    file: io.RawIOBase, needles: Needles, start: int = 0, end: int | None = None
) -> Iterator[lines.Line]:
    """In order and each once, the lines in which a needle begins between `start` and `end`."""
    overlap = max(map(len, needles.any_of)) - 1
    buffer = bytearray(_BLOCK + overlap)
    view, done = memoryview(buffer), start
    while end is None or start < end:
        file.seek(start)
        size = file.readinto(view) or 0
        block = view[:size]
        if needles.lowered and size:
            translate(block, _LOWER, True)
        stop = min(size, _BLOCK) if end is None else min(size, _BLOCK, end - start)
        found = {needle: find(block, needle) for needle in needles.any_of} if size else {}
        while hits := [place for place in found.values() if 0 <= place < stop]:
            line = _line_around(file, buffer, start, size, min(hits))
            yield line
            done = line[1]
            for needle, place in found.items():
                if 0 <= place < done - start:
                    found[needle] = find(block, needle, done - start) if done < start + size else -1
        if size < len(buffer) and stop == size:
            return
        start = max(start + stop, done)


def _line_around(file: io.RawIOBase, block: bytearray, at: int, size: int, hit: int) -> lines.Line:
    first, last = block.rfind(b"\n", 0, hit) + 1, block.find(b"\n", hit, size) + 1
    start = at + first if first else lines.line_start(file, at)
    if last and at + last - start <= lines.MAX_LINE:
        return start, at + last, lines.read_at(file, start, at + last - start)
    return next(lines.forward(file, start), (start, at + size, b""))
