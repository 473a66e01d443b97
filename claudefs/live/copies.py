"""Telling news from the records that a fork, or a teammate's next file, has copied."""

import time
from collections import Counter
from contextlib import suppress

from claudefs.codec import Json
from claudefs.disk.needles import Needles, lines_holding
from claudefs.errors import ignore
from claudefs.live.cursor import Cursor
from claudefs.times import from_epoch, to_epoch
from claudefs.transcript.file import Transcript
from claudefs.transcript.ownership import Claims
from claudefs.transcript.records import identity

_SLACK_SECONDS = 60  # by which clocks may differ, and a file's timestamps run out of order
_MOST_MISSES = 2  # a file with so many old records in a row that no other holds is no fork
_MOST_SEARCHES = 10  # after so many, reading a file once is cheaper than searching it again
_LONGEST_NEEDLE = 100


class Copies:
    """Knows the records that a follower has read, and where to look for those that it skipped.

    A fork bears no mark, but its records keep their ids and times. So a record that is dated
    before the follower started is looked for in the files that were in use at its time.
    """

    def __init__(self) -> None:
        self._claims = Claims()
        self._skipped: dict[Cursor, int] = {}  # with the number of searches in each
        self._last_written = 0.0  # of those files
        self._misses = Counter[str]()

    def note_skipped(self, cursor: Cursor) -> None:
        """Say that this cursor has passed over the start of its file."""
        self._skipped[cursor] = 0
        self._last_written = max(self._last_written, _written(cursor.transcript))

    def is_copy(self, file: Transcript, record: Json) -> bool:
        """Whether another file held this record first."""
        if self._claims.is_copy(record, file.path):
            return True
        name = identity(record)
        if name is None or self._misses[file.path] >= _MOST_MISSES:
            return False
        suspects = self._written_since(record.get("timestamp"), file)
        if not suspects:
            return False
        is_found = self._find(name, record.get("timestamp"), suspects)
        self._misses[file.path] = 0 if is_found else self._misses[file.path] + 1
        return is_found

    def _written_since(self, timestamp: str | None, copier: Transcript) -> list[Cursor]:
        """The skipped files that may hold a record of this time, the likeliest first."""
        earliest = to_epoch(timestamp) - _SLACK_SECONDS if timestamp else 0
        if earliest > time.time():  # Its clock was wrong, so its time says nothing.
            earliest = 0
        if earliest > self._last_written:
            return []
        found = [
            cursor
            for cursor in self._skipped
            if _written(cursor.transcript) >= earliest and cursor.transcript.path != copier.path
        ]
        return sorted(found, key=lambda cursor: _distance(cursor.transcript, copier))

    def _find(self, name: str, timestamp: str | None, suspects: list[Cursor]) -> bool:
        """Look for a record, and get to know the whole of the file that holds it."""
        for cursor in suspects:
            file = cursor.transcript
            if timestamp and _began_after(file, timestamp):
                continue
            is_found = _holds(file, name)
            self._skipped[cursor] += 1
            if is_found or self._skipped[cursor] >= _MOST_SEARCHES:
                self._claims.claim_file(file)
                del self._skipped[cursor]
            if is_found:
                return True
        return False


def _written(file: Transcript) -> float:
    return max(file.mtime_ns, file.ctime_ns) / 1e9  # Programs set the first of these at will.


def _distance(file: Transcript, copier: Transcript) -> tuple[bool, bool, int]:
    is_other_kind = bool(file.agent_id) != bool(copier.agent_id)
    return is_other_kind, file.folder != copier.folder, -file.mtime_ns


def _began_after(file: Transcript, timestamp: str) -> bool:
    began = min(filter(None, (file.opening.first_dated, file.opening.created)), default=None)
    return began is not None and from_epoch(to_epoch(began) - _SLACK_SECONDS) > timestamp


def _holds(file: Transcript, name: str) -> bool:
    uuid = name.partition(" ")[0].encode(errors="replace")[:_LONGEST_NEEDLE]
    with suppress(OSError), file.open() as opened:
        for offset, _, line in lines_holding(opened.file, Needles((uuid,)), end=file.size):
            if any(identity(entry[2]) == name for entry in opened.decode(offset, line, ignore)):
                return True
    return False
