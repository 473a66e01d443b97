"""Arguments that the public functions take in more than one form."""

import re
from collections.abc import Collection, Iterable
from datetime import date, timedelta
from typing import Any

from claudefs.base.errors import UsageError, unknown_name
from claudefs.base.times import parse_duration, parse_time


class SessionHandle:
    """The base of `Session`, so that a function can accept one without importing its module."""

    id: str
    path: str | None


# What a function takes where a command takes a SESSION.
SessionName = str | SessionHandle
# One name, or several.
Names = str | Iterable[str]
SessionNames = SessionName | Iterable[SessionName]
Patterns = str | re.Pattern[str] | Iterable[str | re.Pattern[str]]
# A datetime or a date, epoch seconds, or the command line's words, such as `yesterday`.
Time = str | float | date
# Seconds, a timedelta, or the command line's words, such as `30s`.
Duration = float | str | timedelta


def as_list(values: object) -> list[Any]:
    """Return an argument that takes no value, one or several as a list."""
    if values is None:
        return []
    return [values] if isinstance(values, str) or not isinstance(values, Iterable) else list(values)


def as_names(names: Names | None) -> list[str]:
    return as_list(names)


def name_of(session: SessionName) -> str:
    return session.id if isinstance(session, SessionHandle) else session


def as_session_names(sessions: SessionNames | None) -> list[SessionName]:
    return as_list(sessions)


def as_choices(what: str, names: Names, allowed: Collection[str]) -> list[str]:
    """Return the names as a list. Raise UsageError for one that is not allowed."""
    chosen = as_names(names)
    for name in chosen:
        if name not in allowed:
            raise unknown_name(what, name, allowed)
    return chosen


def optional_timestamp(time: Time | None) -> str | None:
    return None if time is None else parse_time(time)


def as_seconds(duration: Duration) -> float:
    if isinstance(duration, str):
        return parse_duration(duration)
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
    if not seconds >= 0:  # written so as to refuse NaN too
        raise UsageError(f"{duration!r} is no duration; it must be zero or more")
    return seconds
