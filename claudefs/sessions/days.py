"""Whether a session has a message on a certain day."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta

from claudefs.disk.needles import Needles, lines_holding
from claudefs.errors import ignore
from claudefs.model.sessions import Session
from claudefs.times import Period, local_date, parse_time
from claudefs.transcript.records import RecordFile, is_message


class Day:
    """The local day in which a time lies."""

    def __init__(self, time: str | date) -> None:
        day = date.fromisoformat(local_date(parse_time(time), None))
        self._period = Period(day, day + timedelta(days=1))
        # A record's date is that of UTC, or of the zone in which it was written.
        dates = (day + timedelta(days=shift) for shift in (-1, 0, 1))
        self._needles = Needles(tuple(f'"{each}'.encode() for each in dates))

    def has_message_of(self, session: Session) -> bool:
        """Only a session that began before the day, and ended after it, is looked into."""
        first, last = session.created, session.modified
        if not (first and last):
            return False
        if first in self._period or last in self._period:
            return True
        if session.path and first < str(self._period.since) <= last:
            with suppress(OSError), RecordFile(session.path) as file:
                return any(time in self._period for time in self._times(file, first))
        return False

    def _times(self, file: RecordFile, first: str) -> Iterator[str | None]:
        """The times of the messages that may be of the day."""
        if any(lines_holding(file.file, Needles((f'"{first[:10]}'.encode(),)))):
            found = lines_holding(file.file, self._needles)
            entries = (each for at, _, line in found for each in file.decode(at, line, ignore))
        else:  # its times are written as numbers
            entries = (each for each in file.peek())
        return (record.get("timestamp") for _, _, record in entries if is_message(record))
