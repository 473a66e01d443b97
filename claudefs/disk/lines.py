"""Lines of bytes, forwards and backwards, in bounded memory.

Only LF ends a line: U+2028 and its kin occur raw inside records. Every read seeks first,
so several readers can share one file.
"""

import io
import mmap
from collections.abc import Iterator

from stringzilla import Str, count

MAX_LINE = 128 << 20
BLOCK = 1 << 18
_BATCH = 1 << 19  # so that each pass over its lines finds them in the processor's cache
_BUFFER = 4 << 20  # only the pages that are read into take room
_spare_buffers: list[mmap.mmap] = []  # making one costs more than reading a small file does
_FIRST_BLOCK = 1 << 14  # most readers of an end of a file want only a few lines

# Where a line starts and ends, and its bytes with the newline; None for a line past the limit.
Line = tuple[int, int, bytes | None]


def read_at(file: io.RawIOBase, start: int, size: int) -> bytes:
    file.seek(start)
    return file.read(size) or b""


def take_buffer() -> mmap.mmap:
    """A private buffer to read into, which starts on a page boundary.

    A large bytearray starts 16 bytes past one, and on some processors the system then takes
    several times as long to copy a file's pages into it.
    """
    try:
        return _spare_buffers.pop()
    except IndexError:
        return mmap.mmap(-1, _BUFFER, access=mmap.ACCESS_COPY)


def give_back(buffer: mmap.mmap) -> None:
    """Offer a buffer to the next reader. One that is not given back is simply freed."""
    _spare_buffers.append(buffer)


def forward(file: io.RawIOBase, start: int = 0, end: int | None = None) -> Iterator[Line]:
    """The lines from `start` to `end`. The last may lack its newline."""
    held: list[bytes] = []  # the pieces of a line that began in an earlier block
    position, size, seekable = start, _FIRST_BLOCK, file.seekable()
    while end is None or position < end:
        size = size if end is None else min(size, end - position)
        block = read_at(file, position, size) if seekable else file.read(size)
        if not block:
            break
        begin = 0
        while stop := block.find(b"\n", begin) + 1:
            line_end = position + stop
            if start < position:
                held.append(block[:stop])
                yield start, line_end, _joined(held, line_end - start)
            else:
                yield start, line_end, block[begin:stop]
            start, begin = line_end, stop
        position, size = position + len(block), min(size * 4, BLOCK)
        if start < position <= start + MAX_LINE:
            held.append(block[begin:])
    if start < position:
        yield start, position, _joined(held, position - start)


def batches(file: io.RawIOBase, start: int, end: int) -> Iterator[tuple[int, list[Str] | None]]:
    """Yield the same lines as `forward`, many at a time, with the offset of the first.

    They are views into a buffer, so copy any that must outlast its batch. None stands for one
    line that is too long.
    """
    buffer = take_buffer()
    view = memoryview(buffer)
    while start < end:
        file.seek(start)
        room, size, whole = view[: end - start], 0, 0
        while not whole and (more := file.readinto(room[size : size + _BATCH])):
            whole = buffer.rfind(b"\n", size, size + more) + 1
            size += more
        if whole:
            found = Str(view[:whole]).split_iter(b"\n", keepseparator=True, skip_empty=True)
            yield start, list(found)
            start += whole
        else:  # the next line is longer than the buffer, or has no newline
            _, stop, line = next(forward(file, start, end), (start, end, b""))
            yield start, None if line is None else [Str(line)]
            start = stop
    give_back(buffer)


def _joined(pieces: list[bytes], length: int) -> bytes | None:
    """Empty `pieces` into one line, so that a long line is not held in memory twice."""
    line = b"".join(pieces) if length <= MAX_LINE else None
    pieces.clear()
    return line


def backward(file: io.RawIOBase, end: int) -> Iterator[Line]:
    """The lines before `end`, last first."""
    while end > 0:
        start = line_start(file, max(end - _FIRST_BLOCK * 4, 0))
        yield from reversed(list(forward(file, start, end)))
        end = start


def line_start(file: io.RawIOBase, position: int) -> int:
    """Where the line that holds the byte at `position` begins."""
    return find_back(file, b"\n", position) + 1


def find_back(file: io.RawIOBase, needle: bytes, end: int, floor: int = 0) -> int:
    """The position of the last `needle` between `floor` and `end`, or -1."""
    size = _FIRST_BLOCK + len(needle)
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
