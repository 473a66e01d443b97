"""Times and durations.

A timestamp is always text of one form, `2026-12-25T05:17:18.144Z`, so that comparing
two of them as strings compares them as times.
"""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any

from claudefs.base.errors import AmbiguousError, UsageError

UNDATED = "~"  # sorts after every timestamp
DAY = 86400
_UNITS = {
    0.001: ("ms", "msec", "millisecond"),
    1: ("s", "sec", "second"),
    60: ("m", "min", "minute"),
    3600: ("h", "hr", "hour"),
    DAY: ("d", "day"),
    7 * DAY: ("w", "wk", "week"),
    30 * DAY: ("mo", "month"),
    365 * DAY: ("y", "yr", "year"),
}
_SECONDS_IN = {name: seconds for seconds, names in _UNITS.items() for name in names}
_SECONDS_IN |= {f"{name}s": seconds for name, seconds in _SECONDS_IN.items() if len(name) > 1}
_NUMBER = r"[0-9]{1,12}(?:\.[0-9]+)?|\.[0-9]+"
_AMOUNT = rf"({_NUMBER}|an?(?= )) ?([a-z]+) ?"
_EPOCH = r"@[0-9]+(\.[0-9]+)?|[1-9][0-9]{9,}(\.[0-9]+)?"
_MONTH = "[0-9]{4}[-/][0-9]{1,2}"
_LIKE_A_DATE = "(19|20)[0-9]{2}((0[1-9]|1[0-2])([0-9]{2})?)?|0[0-9]{3}"
_LAST_SECOND = 2.5e11  # in the year 9892
# From these sizes on, a number counts milliseconds. A person may mean seconds up to the year 9999.
_STORED_MILLISECONDS_FROM = 1e11
_TYPED_MILLISECONDS_FROM = 1e12
_TIME_OF_DAY = r"(?:^| (?:at )?)([0-9]{1,2})(?=:| ?[ap]m)((?::[0-9]{2}){0,2}) ?([ap]m)?$"
_DAYS_BACK = {"": 0, "today": 0, "yesterday": 1, "tomorrow": -1}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MOST_DAYS = {"day": 1, "week": 7, "month": 31, "year": 366}
_YEARS = range(1000, 9999)  # four digits, with room to change zones
_START = datetime(1970, 1, 1, tzinfo=UTC)
# The calendar repeats itself, so any year has its like in the cycle after this year.
_CYCLE_START, _CYCLE_YEARS, _CYCLE = 2000, 400, timedelta(days=146_097)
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
    return in_zone(moment, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def in_zone(moment: datetime, zone: tzinfo | None = None) -> datetime:
    """The same moment in a zone. No zone, here or in `moment`, means the local one."""
    try:
        return moment.astimezone(zone)
    except OSError:  # Windows knows the local zone only from 1970 to 3000
        cycles = (_CYCLE_START - moment.year) // _CYCLE_YEARS + 1
        shift = cycles * _CYCLE
        return (moment + shift).astimezone(zone) - shift


def from_epoch(seconds: float) -> str:
    return stamp(_START + timedelta(seconds=min(max(seconds, 0), _LAST_SECOND)))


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
        if type(value) in (int, float) and 0 < value < _LAST_SECOND * 1000:
            return from_epoch(value / 1000 if value > _STORED_MILLISECONDS_FROM else value)
    except (ValueError, OverflowError):
        pass
    return None


def parse_duration(text: str) -> float:
    """Seconds in a bare number, or in amounts such as `500ms`, `1h30m`, `1mo` and `2 days`."""
    words = " ".join(text.lower().split())
    if re.fullmatch(_NUMBER, words):
        return float(words)
    amounts = re.findall(_AMOUNT, words)
    is_all_amounts = amounts and not re.sub(_AMOUNT, "", words)
    if not is_all_amounts or any(unit not in _SECONDS_IN for _, unit in amounts):
        raise UsageError(f"{text!r} is no duration; try 500ms, 30s, 90m, 2h, 2d, 3w, 1mo or 1y")
    units = [unit for _, unit in amounts]
    if "m" in units and _may_mean_months(text, [_SECONDS_IN[unit] for unit in units]):
        raise AmbiguousError(f"{text!r} could mean minutes or months; write min or mo")
    return sum(
        (1.0 if count in ("a", "an") else float(count)) * _SECONDS_IN[unit]
        for count, unit in amounts
    )


def _may_mean_months(text: str, units: list[float]) -> bool:
    """Whether an `m` may mean months, as in `6M`, `1y6m` and `6m2d`, but not in `1H30M`."""
    if 3600 in units or 1 in units:
        return False
    is_capital = re.search("(?<![A-Za-z])M(?![A-Za-z])", text)
    return bool(is_capital) or 365 * DAY in units or units[-1] >= DAY


def parse_time(value: str | float | date, zone: tzinfo | None = None) -> str:
    """The timestamp of a time that a person gave. Without a zone of its own it is in `zone`."""
    typed = f"@{value:f}" if isinstance(value, int | float) else " ".join(str(value).split())
    words = typed.lower()
    with suppress(ValueError, OverflowError, OSError):
        moment = value if isinstance(value, datetime) else _moment(words, zone)
        if moment.year in _YEARS:
            return stamp(moment.replace(tzinfo=moment.tzinfo or zone))
    if re.fullmatch(_LIKE_A_DATE, words):
        raise AmbiguousError(
            f"{value!r} could be a date, a time of day or seconds ago; "
            f"write it like 2026-01-01, 2026-11, 9:30 or {words}s"
        )
    if not re.fullmatch(_EPOCH, words):
        try:
            duration = re.sub("(?i) ago$", "", re.sub("(?i)^last ", "1 ", typed))
            return from_epoch(epoch_now() - parse_duration(duration))
        except AmbiguousError:
            raise
        except UsageError:
            pass
    raise UsageError(
        f"{value!r} is no time; try 2026-12-01, 2026-12-01T09:30, 2026-12, today, monday, 2d, "
        "'3 weeks ago' or @1796083200"
    )


def _span(time: str | float | date, zone: tzinfo | None) -> tuple[str, str]:
    """The start and the end of a day, a week, a month or a year, or of `A..B` with both ends."""
    first, dots, last = time.partition("..") if isinstance(time, str) else (time, "", "")
    if not dots:
        return _whole(time, zone)

    def bounds(end: Any) -> tuple[str, str]:
        is_exact = re.search("(?i):|[0-9] ?[ap]m|now", end)
        return (parse_time(end, zone),) * 2 if is_exact else _whole(end, zone)

    span = bounds(first)[0] if first else "", bounds(last)[1] if last else UNDATED
    if span[0] >= span[1] or not (first or last):
        raise UsageError(f"{time!r} holds no time; write the earlier end first, as in 2d..today")
    return span


def _whole(time: str | float | date, zone: tzinfo | None) -> tuple[str, str]:
    """The start and the end of the week, month or year that is named, or else of a time's day."""
    words = " ".join(str(time).lower().split())
    which, _, unit = words.partition(" ")
    if which not in ("this", "last") or unit not in ("week", "month", "year"):
        is_year = isinstance(time, str) and re.fullmatch("(19|20)[0-9]{2}", words)
        unit = "year" if is_year else "month" if re.fullmatch(_MONTH, words) else "day"
        moment = parse_time(f"{words}-01" if is_year else time, zone)
    else:
        moment = now()
    day = date.fromisoformat(local_date(moment, zone))
    start = _start_of(day, unit)
    if which == "last" and unit != "day":
        start = _start_of(start - timedelta(days=1), unit)
    end = _start_of(start + timedelta(days=_MOST_DAYS[unit]), unit)
    return parse_time(start, zone), parse_time(end, zone)


def _start_of(day: date, unit: str) -> date:
    if unit == "week":
        return day - timedelta(days=day.weekday())
    return day if unit == "day" else day.replace(month=1 if unit == "year" else day.month, day=1)


def _moment(words: str, zone: tzinfo | None) -> datetime:
    """Read a time that is not a duration ago. Raise ValueError if it is none."""
    if not words:
        raise ValueError(words)
    if words == "now":
        return datetime.fromtimestamp(epoch_now(), UTC)
    if re.fullmatch(_EPOCH, words):
        number = float(words.removeprefix("@"))
        seconds = number if number < _TYPED_MILLISECONDS_FROM else number / 1000
        return _START + timedelta(seconds=seconds)
    today = datetime.fromtimestamp(epoch_now(), zone).date()
    if clock := re.search(_TIME_OF_DAY, words):
        hour = int(clock[1])
        if clock[3] and hour > 12:
            raise ValueError(words)
        if clock[3]:
            hour = hour % 12 + (12 if clock[3] == "pm" else 0)
        return datetime.fromisoformat(f"{_day(words[: clock.start()], today)}T{hour:02}{clock[2]}")
    return datetime.fromisoformat(_day(words, today))


def _day(words: str, today: date) -> str:
    """The ISO form of a day's name, a month or a loosely written date. Other words stay."""
    if words in _DAYS_BACK:
        return str(today - timedelta(days=_DAYS_BACK[words]))
    name = words.removeprefix("last ")
    for number, weekday in enumerate(_WEEKDAYS):
        if len(name) >= len("mon") and weekday.startswith(name):
            back = (today.weekday() - number) % 7
            if back == 0 and name != words:  # "last friday", said on a Friday
                back = 7
            return str(today - timedelta(days=back))
    if parts := re.fullmatch("([0-9]{4})[-/]([0-9]{1,2})(?:[-/]([0-9]{1,2}))?", words):
        return str(date(int(parts[1]), int(parts[2]), int(parts[3] or 1)))
    return words.upper()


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
    return str(in_zone(datetime.fromisoformat(timestamp), zone).date())


class Period:
    """From `since`, inclusive, to `until`, exclusive, and within that `on` some days.

    Either end may be open. One that is open at both ends and names no days is false.
    """

    def __init__(
        self,
        since: str | float | date | None = None,
        until: str | float | date | None = None,
        zone: tzinfo | None = None,
        *,
        on: Iterable[str | float | date] = (),
    ) -> None:
        self.since = None if since is None else parse_time(since, zone)
        self.until = None if until is None else parse_time(until, zone)
        self.spans = [_span(time, zone) for time in on]

    def __bool__(self) -> bool:
        return bool(self.since or self.until or self.spans)

    def __contains__(self, timestamp: str | None) -> bool:
        return self.holds_span(timestamp, timestamp)

    def holds_span(self, first: str | None, last: str | None) -> bool:
        """Whether something ended within the period, and went on during one of its days."""
        if first is None or last is None:
            return not self
        if (self.since and last < self.since) or (self.until and last >= self.until):
            return False
        return self._meets_days(first, last)

    def splits(self, first: str, last: str) -> bool:
        """Whether it, or one of its spans, begins or ends between these two times."""
        edges = self.since, self.until, *(edge for span in self.spans for edge in span)
        return any(edge and first < edge <= last for edge in edges)

    def days_alone(self) -> "Period":
        """Its days, without its two ends."""
        days = Period()
        days.spans = self.spans
        return days

    def overlaps(self, first: str, last: str) -> bool:
        """Whether any time between these two can be within the period."""
        first, last = max(first, self.since or ""), min(last, self.until or UNDATED)
        if first > last or first == self.until:
            return False
        return self._meets_days(first, last)

    def _meets_days(self, first: str, last: str) -> bool:
        return not self.spans or any(first < end and start <= last for start, end in self.spans)
