"""Reading more transcripts side by side than a process may have open."""

import os
from collections.abc import Iterable, Iterator
from typing import IO

from claudefs.transcript.pairing import ParsedRecord

_IN_MEMORY = 16 << 20


class Spool:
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
        import pickle  # with tempfile, 9 ms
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
