"""Times and durations.

A timestamp is always text of one form, `2026-12-25T05:17:18.144Z`, so that comparing
two of them as strings compares them as times.
"""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from claudefs.errors import UsageError

_SECONDS = {"ms": 0.001, "": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_DURATION = r"([0-9]{1,12}(?:\.[0-9]+)?|\.[0-9]+) ?(ms|[smhdw]?)"
_YEARS = range(1000, 9999)  # four digits, with room to change zones
_clock: ContextVar[Callable[[], float]] = ContextVar("clock", default=time.time)


@contextmanager
def using_clock(clock: Callable[[], float]) -> Iterator[None]:
    """Tell the time by `clock`. The ages of files and locks still go by the system's own."""
    token = _clock.set(clock)
    try:
        yield
    finally:
        _clock.reset(token)


def epoch_now() -> float:
    return _clock.get()()


def stamp(moment: datetime) -> str:
    """The timestamp of a datetime, which is local where it has no zone."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def from_epoch(seconds: float) -> str:
    return stamp(datetime.fromtimestamp(min(max(seconds, 0), 2.5e11), UTC))


def to_epoch(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


def now() -> str:
    return from_epoch(epoch_now())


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


def are_timestamps(texts: list[str]) -> bool:
    """Whether `as_timestamp` would leave each as it is; for many at once, and much faster."""
    digits = bytes.maketrans(b"123456789", b"0" * 9)
    try:
        form = "\n".join([*texts, ""]).encode().translate(digits)
        years = {moment.year for moment in map(datetime.fromisoformat, texts)}
    except ValueError:
        return False
    return form == b"0000-00-00T00:00:00.000Z\n" * len(texts) and all(y in _YEARS for y in years)


def parse_duration(text: str) -> float:
    """Seconds in `500ms`, `30s`, `90m`, `2h`, `2d`, `3w` or a bare number."""
    if match := re.fullmatch(_DURATION, text.strip().lower()):
        return float(match[1]) * _SECONDS[match[2]]
    raise UsageError(f"{text!r} is no duration; try 500ms, 30s, 90m, 2h, 2d or 3w")


def parse_time(value: str | datetime, zone: tzinfo | None = None) -> str:
    """The timestamp of a time that a person gave. Without a zone of its own it is in `zone`."""
    try:
        moment = value if isinstance(value, datetime) else _moment(value.strip().lower(), zone)
        if moment.year in _YEARS:
            return stamp(moment.replace(tzinfo=moment.tzinfo or zone))
    except (ValueError, OverflowError, OSError):
        pass
    try:
        return from_epoch(epoch_now() - parse_duration(str(value).removesuffix(" ago")))
    except UsageError:
        raise UsageError(
            f"{value!r} is no time; try 2026-12-01, 2026-12-01T09:30, today, yesterday or 2d"
        ) from None


def _moment(text: str, zone: tzinfo | None) -> datetime:
    if text == "now":
        return datetime.fromtimestamp(epoch_now(), UTC)
    today = datetime.fromtimestamp(epoch_now(), zone).date()
    if text in ("today", "yesterday"):
        text = str(today - timedelta(days=text == "yesterday"))
    elif re.fullmatch(r"[0-9]{4}-[0-9]{2}", text):
        text += "-01"
    elif re.fullmatch(r"[0-9]{1,2}:[0-9]{2}(:[0-9]{2})?", text):
        text = f"{today}T{text.zfill(5 if text.count(':') == 1 else 8)}"
    return datetime.fromisoformat(text.upper())


def parse_zone(name: str) -> tzinfo | None:
    """A zone by its IANA name or its offset. None is the local one."""
    try:
        if name.upper() in ("LOCAL", "UTC", "Z"):
            return None if name.upper() == "LOCAL" else UTC
        if name.startswith(("+", "-")):
            return datetime.fromisoformat(f"2000-01-01T00:00{name}").tzinfo
        from zoneinfo import ZoneInfo

        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise UsageError(f"{name!r} is no time zone; try UTC, Europe/Paris or +05:30") from None


def local_date(timestamp: str, zone: tzinfo | None) -> str:
    try:
        return str(datetime.fromisoformat(timestamp).astimezone(zone).date())
    except (OSError, OverflowError):  # Windows knows no zones before 1970
        return timestamp[:10]


class Period:
    """From `since`, inclusive, to `until`, exclusive. Either end may be open."""

    def __init__(
        self,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
        zone: tzinfo | None = None,
    ) -> None:
        self.since = None if since is None else parse_time(since, zone)
        self.until = None if until is None else parse_time(until, zone)

    def __contains__(self, timestamp: str | None) -> bool:
        if timestamp is None:
            return self.since is None and self.until is None
        if self.since is not None and timestamp < self.since:
            return False
        return self.until is None or timestamp < self.until
