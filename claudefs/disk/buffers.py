"""Memory to read into, used again and again. Making it costs more than reading a small file."""

import mmap

SIZE = 4 << 20  # only the pages that are read into take room
_spare: list[mmap.mmap] = []


def take() -> mmap.mmap:
    """A private buffer that starts on a page boundary.

    A large bytearray starts 16 bytes past one, and on some processors the system then takes
    several times as long to copy a file's pages into it.
    """
    try:
        return _spare.pop()
    except IndexError:
        return mmap.mmap(-1, SIZE, access=mmap.ACCESS_COPY)


def give_back(buffer: mmap.mmap) -> None:
    """Offer a buffer to the next reader. One that is not given back is simply freed."""
    _spare.append(buffer)
