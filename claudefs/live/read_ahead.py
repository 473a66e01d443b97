"""Summarising transcripts into the cache a little at a time, so that events need not wait."""

from collections.abc import Iterator
from contextlib import suppress
from copy import copy

from claudefs.disk import lines
from claudefs.root import Root, quietly
from claudefs.scan.cache import Cache
from claudefs.scan.scanner import Scanner
from claudefs.transcript.file import Transcript

_STEP_BYTES = 16 << 20
_BYTES_PER_FILE = 64 << 10  # what the opening and storing of a file cost


def read_in_steps(root: Root, cache: Cache, files: list[Transcript]) -> Iterator[bool]:
    """Yield True after each step, until what is left of these files is less than a step."""
    root, files = quietly(root), list(map(copy, files))
    Scanner(root, cache).recall(files)
    batch, cost = [], 0
    for file in files:
        done = file.summary.offset if file.summary else 0
        while file.size - done > _STEP_BYTES:
            done += _STEP_BYTES
            Scanner(root, cache).summaries([_start_of(file, done)])
            yield True
        if done < file.size:
            batch.append(file)
            cost += file.size - done + _BYTES_PER_FILE
        if cost > _STEP_BYTES:
            Scanner(root, cache).summaries(batch)
            batch, cost = [], 0
            yield True


def _start_of(file: Transcript, size: int) -> Transcript:
    """The file as it was when it had only the whole lines within `size`."""
    start = copy(file)
    with suppress(OSError), file.open() as opened:
        start.size = lines.line_start(opened.file, size)
    return start
