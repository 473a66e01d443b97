"""Reading several files of a session as one."""

import heapq
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from operator import attrgetter
from typing import IO

from claudefs.base.times import UNDATED
from claudefs.transcript.file import Transcript
from claudefs.transcript.ownership import Claims, rank_of
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.repeats import concerns_queue

Reader = Callable[[Transcript], Iterable[ParsedRecord]]

_MOST_OPEN = 16  # a process may be allowed as few as 64 files
_IN_MEMORY = 16 << 20


def merged(files: list[Transcript], read: Reader, claims: Claims | None) -> Iterator[ParsedRecord]:
    """The records with wanted events in one session's files, without those that `claims` has."""
    if claims is None and len(files) == 1:
        yield from filter(attrgetter("events"), read(files[0]))
        return

    def with_events(file: Transcript) -> Iterator[ParsedRecord]:
        # Queued input can give its event at one record here, and at another in a fork.
        return (parsed for parsed in read(file) if parsed.events or concerns_queue(parsed.record))

    for file, parsed in interleaved(files, with_events):
        if not (claims and claims.is_copy(parsed.record, file.path)) and parsed.events:
            yield parsed


def interleaved(files: list[Transcript], read: Reader) -> Iterator[tuple[Transcript, ParsedRecord]]:
    """The records of a session's files, merged by time, and each file's in their own order.

    A file is opened when its time comes, and read at once if many are open. Of records with one
    time, an original's comes first.
    """
    if len(files) == 1:
        yield from ((files[0], parsed) for parsed in read(files[0]))
        return
    ranked = [*files[:1], *sorted(files[1:], key=rank_of)]
    starts = ["", *(file.opening.first_dated or UNDATED for file in ranked[1:])]
    # Each file has one entry: its next record, or None while it has not been opened.
    heap: list[tuple[str, int, ParsedRecord | None]] = [
        (start, number, None) for number, start in enumerate(starts[: len(ranked)])
    ]
    heapq.heapify(heap)
    streams: dict[int, Iterator[ParsedRecord]] = {}
    opened: set[int] = set()
    with closing(_Spool()) as spool:
        while heap:
            time, number, parsed = heapq.heappop(heap)
            if parsed is not None:
                yield ranked[number], parsed
            elif len(opened) < _MOST_OPEN:
                streams[number] = iter(read(ranked[number]))
                opened.add(number)
            else:
                streams[number] = spool.hold(read(ranked[number]))
            if following := next(streams[number], None):
                heapq.heappush(heap, (following.record.timestamp or time, number, following))
            else:
                del streams[number]
                opened.discard(number)


class _Spool:
    """Holds the records of files that were read early, so that those files could be closed.

    Beyond a few megabytes they go to one nameless temporary file.
    """

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None

    def close(self) -> None:
        if self._file:
            self._file.close()

    def hold(self, records: Iterable[ParsedRecord]) -> Iterator[ParsedRecord]:
        """Read all these records now, and return an iterator that gives them again."""
        import pickle
        import tempfile

        file = self._file = self._file or tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        file.seek(0, os.SEEK_END)
        places = []
        for parsed in records:
            places.append(file.tell())
            pickle.dump(parsed, file)

        def read_at(place: int) -> ParsedRecord:
            file.seek(place)
            parsed: ParsedRecord = pickle.load(file)
            return parsed

        return map(read_at, places)
