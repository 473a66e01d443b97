"""Finding the lines that hold certain bytes, at the speed of memory."""

import io
from collections.abc import Iterator
from typing import NamedTuple

from stringzilla import find, utf8_uncased_search

from claudefs.disk import lines
from claudefs.disk.files import open_regular

_BLOCK = 1 << 18  # small enough to stay in the processor's cache between passes
_OVERLAP = 256  # longer than any needle
_ESCAPE = b"\\u"
_spare: list[bytearray] = []  # a fresh buffer costs more than searching a small file does


class Needles(NamedTuple):
    """A line is wanted if it holds any of these, or `\\u` and the hex digits of an escape.

    With `folded`, case is ignored as Unicode defines it.
    """

    any_of: tuple[bytes, ...]
    folded: bool = False
    escapes: frozenset[bytes] = frozenset()


def may_hold(path: str, needles: Needles) -> bool:
    """The quickest way to pass over a file. Whoever reads it next reports why it cannot be."""
    try:
        with open_regular(path) as file:
            return any(lines_holding(file, needles))
    except OSError:
        return True


def lines_holding(
    file: io.RawIOBase, needles: Needles, start: int = 0, end: int | None = None
) -> Iterator[lines.Line]:
    """In order and each once, the lines in which a needle begins between `start` and `end`."""
    buffer = _spare.pop() if _spare else bytearray(_BLOCK + _OVERLAP)
    view, done = memoryview(buffer), start
    wanted = (*needles.any_of, _ESCAPE) if needles.escapes else needles.any_of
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
            done = line[1]
            for needle, place in found.items():
                if place < done - start:
                    found[needle] = _find(block, needle, needles, done - start)
        if size == stop:
            break
        start = max(start + stop, done)
    _spare.append(buffer)


def _find(block: memoryview, needle: bytes, needles: Needles, start: int) -> int:
    """Where the needle next stands; the block's length if nowhere."""
    if needles.folded and needle is not _ESCAPE and len(needle) > 1 and start < len(block):
        place = utf8_uncased_search(block[start:], needle)
        return len(block) if place < 0 else start + int(place)
    while start < len(block) and (place := find(block, needle, start)) >= 0:
        if needle is not _ESCAPE or bytes(block[place + 2 : place + 6]).lower() in needles.escapes:
            return int(place)
        start = place + 2
    return len(block)


def _line_around(file: io.RawIOBase, block: bytearray, at: int, size: int, hit: int) -> lines.Line:
    first, last = block.rfind(b"\n", 0, hit) + 1, block.find(b"\n", hit, size) + 1
    start = at + first if first else lines.line_start(file, at)
    if last and at + last - start <= lines.MAX_LINE:
        return start, at + last, lines.read_at(file, start, at + last - start)
    return next(lines.forward(file, start), (start, at + size, b""))
