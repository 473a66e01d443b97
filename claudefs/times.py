"""Times and durations.

A timestamp is always text of one form, `2026-12-25T05:17:18.144Z`, so that comparing
two of them as strings compares them as times.
"""

import re
import time
from datetime import UTC, date, datetime, timedelta
from typing import Any

from claudefs.errors import UsageError

_SECONDS = {"ms": 0.001, "": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_DURATION = r"([0-9]{1,12}(?:\.[0-9]+)?|\.[0-9]+) ?(ms|[smhdw]?)"
_YEARS = range(1000, 9999)  # four digits, with room to change zones


def stamp(moment: datetime) -> str:
    """The timestamp of a datetime, which is local where it has no zone."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def from_epoch(seconds: float) -> str:
    return stamp(datetime.fromtimestamp(min(max(seconds, 0), 2.5e11), UTC))


def to_epoch(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


def now() -> str:
    return from_epoch(time.time())


def as_timestamp(value: Any) -> str | None:
    """Read a stored time: ISO 8601 (UTC without a zone), or epoch seconds or milliseconds."""
    try:
        if type(value) is str:
            if value[4:20:3] == "--T::." and value[23:] == "Z":  # as the client writes it
                return value if datetime.fromisoformat(value).year in _YEARS else None
            if not re.fullmatch(r"[0-9]{9,}(\.[0-9]+)?", value):
                moment = datetime.fromisoformat(value.strip().upper().removesuffix(" UTC"))
                moment = moment.replace(tzinfo=moment.tzinfo or UTC)
                return stamp(moment) if moment.year in _YEARS else None
            value = float(value)
        if type(value) in (int, float) and 0 < value < 2.5e14:
            return from_epoch(value / 1000 if value > 1e11 else value)
    except (ValueError, OverflowError):
        pass
    return None


def parse_duration(text: str) -> float:
    """Seconds in `500ms`, `30s`, `90m`, `2h`, `2d`, `3w` or a bare number."""
    if match := re.fullmatch(_DURATION, text.strip().lower()):
        return float(match[1]) * _SECONDS[match[2]]
    raise UsageError(f"{text!r} is no duration; try 500ms, 30s, 90m, 2h, 2d or 3w")


def parse_time(value: str | datetime) -> str:
    """The timestamp of a time that a person gave: see `claudefs --help`."""
    if isinstance(value, datetime):
        return stamp(value)
    text = value.strip().lower()
    days_back = {"today": 0, "yesterday": 1}.get(text)
    if days_back is not None:
        return stamp(datetime.combine(date.today() - timedelta(days_back), datetime.min.time()))
    if text == "now":
        return now()
    try:
        if re.fullmatch(r"[0-9]{1,2}:[0-9]{2}(:[0-9]{2})?", text):
            text = f"{date.today()}T{text.zfill(5 if text.count(':') == 1 else 8)}"
        moment = datetime.fromisoformat(text.upper())
        if moment.year in _YEARS:
            return stamp(moment)
    except (ValueError, OverflowError, OSError):
        pass
    try:
        return from_epoch(time.time() - parse_duration(text.removesuffix(" ago")))
    except UsageError:
        raise UsageError(
            f"{value!r} is no time; try 2026-12-01, 2026-12-01T09:30, today, yesterday or 2d"
        ) from None


class Period:
    """From `since`, inclusive, to `until`, exclusive. Either end may be open."""

    def __init__(self, since: str | datetime | None = None, until: str | datetime | None = None):
        self.since = None if since is None else parse_time(since)
        self.until = None if until is None else parse_time(until)

    def __contains__(self, timestamp: str | None) -> bool:
        if timestamp is None:
            return self.since is None and self.until is None
        if self.since is not None and timestamp < self.since:
            return False
        return self.until is None or timestamp < self.until
