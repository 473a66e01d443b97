"""Parts of transcripts, so that workers can share a large one."""

import io
from typing import NamedTuple

from claudefs.disk import lines
from claudefs.transcript.file import Transcript

_STRETCH = 8 << 20


class Stretch(NamedTuple):
    """The lines of a file that end after `start`, up to `end`."""

    file: Transcript
    start: int
    end: int

    @property
    def size(self) -> int:
        return self.end - self.start

    def lines(self, opened: io.RawIOBase) -> tuple[int, int]:
        """Where its first line starts and its last one ends."""
        end = self.end
        if end < self.file.size:
            end = lines.find_back(opened, b"\n", end, self.start) + 1
        return (lines.line_start(opened, self.start) if end and self.start else 0), end


def stretches_of(file: Transcript, start: int = 0) -> list[Stretch]:
    """A file from an offset on."""
    starts = range(start, file.size, _STRETCH)
    return [Stretch(file, first, min(first + _STRETCH, file.size)) for first in starts]
