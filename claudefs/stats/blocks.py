"""The five-hour windows in which a subscription's use is counted."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from claudefs.times import stamp

_LENGTH = timedelta(hours=5)


class Blocks:
    """The windows that responses at these times opened.

    One opens at the hour of the first response after the last one closed.
    """

    def __init__(self, timestamps: Iterable[str | None]) -> None:
        self._starts: dict[str, str] = {}  # by hour
        start = end = ""
        for hour in sorted({timestamp[:13] for timestamp in timestamps if timestamp}):
            if (moment := f"{hour}:00:00.000Z") >= end:
                start, end = moment, end_of(moment)
            self._starts[hour] = start

    def start_of(self, timestamp: str | None) -> str | None:
        """When the window began that holds one of those times."""
        return self._starts.get(timestamp[:13]) if timestamp else None


def end_of(start: str) -> str:
    return stamp(datetime.fromisoformat(start) + _LENGTH)
