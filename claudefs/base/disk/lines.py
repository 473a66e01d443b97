"""Lines of bytes, forwards and backwards, in bounded memory.

Only LF ends a line: U+2028 and its kin occur raw inside records. Every read seeks first,
so several readers can share one file.
"""

import io
from collections.abc import Iterator

from stringzilla import count

MAX_LINE = 128 << 20
BLOCK = 1 << 18
_NEWLINE = ord("\n")
_FIRST_BLOCK = 1 << 14  # most readers of an end of a file want only a few lines

# Where a line starts and ends, and its bytes with the newline; None for a line past the limit.
Line = tuple[int, int, bytes | None]


def read_at(file: io.RawIOBase, start: int, size: int) -> bytes:
    file.seek(start)
    return file.read(size) or b""


def forward(file: io.RawIOBase, start: int = 0, end: int | None = None) -> Iterator[Line]:
    """The lines from `start` to `end`. The last may lack its newline."""
    held: list[bytes] = []  # the pieces of a line that began in an earlier block
    position, size, seekable = start, _FIRST_BLOCK, file.seekable()
    while end is None or position < end:
        size = size if end is None else min(size, end - position)
        block = read_at(file, position, size) if seekable else file.read(size)
        if not block:
            break
        for line in io.BytesIO(block):
            begin, position = position, position + len(line)
            if line[-1] != _NEWLINE:
                if position <= start + MAX_LINE:
                    held.append(line)
            elif start < begin:
                held.append(line)
                yield start, position, _joined(held, position - start)
                start = position
            else:
                yield start, position, line
                start = position
        size = min(size * 4, BLOCK)
    if start < position:
        yield start, position, _joined(held, position - start)


def _joined(pieces: list[bytes], length: int) -> bytes | None:
    """Empty `pieces` into one line, so that a long line is not held in memory twice."""
    line = b"".join(pieces) if length <= MAX_LINE else None
    pieces.clear()
    return line


def backward(file: io.RawIOBase, end: int) -> Iterator[Line]:
    """The lines before `end`, last first."""
    while end > 0:
        start = line_start(file, max(end - _FIRST_BLOCK, 0))
        yield from reversed(list(forward(file, start, end)))
        end = start


def line_start(file: io.RawIOBase, position: int) -> int:
    """Where the line that holds the byte at `position` begins."""
    return find_back(file, b"\n", position) + 1


def find_back(file: io.RawIOBase, needle: bytes, end: int, floor: int = 0) -> int:
    """The position of the last `needle` between `floor` and `end`, or -1."""
    size = _FIRST_BLOCK // 2 + len(needle)
    while end - floor >= len(needle):
        start = max(end - size, floor)
        found = read_at(file, start, end - start).rfind(needle)
        if found >= 0:
            return start + found
        end, size = start + len(needle) - 1, min(size * 4, BLOCK + len(needle))
    return -1


def count_newlines(file: io.RawIOBase, start: int, end: int) -> int:
    return sum(
        int(count(read_at(file, position, min(BLOCK, end - position)), b"\n"))
        for position in range(start, end, BLOCK)
    )
