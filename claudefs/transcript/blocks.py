"""The five-hour windows in which a subscription counts its use."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta

from claudefs.base.codec import as_object
from claudefs.base.errors import UsageError
from claudefs.base.times import UNDATED, as_timestamp, in_zone, parse_zone, stamp
from claudefs.transcript.records import Record

_LENGTH = timedelta(hours=5)
# A weekly limit, or that of one model, has another word before "limit".
_NOTICE = (
    r"(?:(?:^L|(?:your|[Ss]ession|5-hour|usage) l)imit|extra usage)(?: reached)?"
    r"(?:\|([0-9]+)|.*? resets? (?:at )?([0-9]{1,2})(?::([0-9]{2}))?([ap]m) \((.+?)\))"
)


def recorded_end(record: Record) -> str | None:
    """When the window ends, if this notice of a limit says so, in a field or in its words."""
    limit = as_object(record.get("quotaLimits") or record.get("rate_limit_info"))
    if kind := limit.get("rateLimitType"):
        return as_timestamp(limit.get("resetsAt")) if kind == "five_hour" else None
    found = re.search(_NOTICE, "".join(block.text or "" for block in record.blocks)[:200])
    if not (found and (now := record.timestamp)):
        return None
    epoch, hour, minute, half, zone = found.groups("0")
    end = as_timestamp(epoch)
    with suppress(UsageError, ValueError):
        clock = in_zone(datetime.fromisoformat(now), parse_zone(zone))
        hours = int(hour) % 12 + (12 if half == "pm" else 0)
        today = clock.replace(hour=hours, minute=int(minute), second=0, microsecond=0)
        end = stamp(today if today > clock else today + timedelta(days=1))
    return end if end and now < end <= _shifted(now, _LENGTH) else None


class Blocks:
    """The windows that responses at these times opened, given the ends that the client recorded.

    Any other opens at the hour of its first response, and is cut where it would overlap.
    """

    def __init__(self, timestamps: Iterable[str | None], recorded_ends: Iterable[str]) -> None:
        self.ends: dict[str, str] = {}  # by start
        recorded, end = sorted(recorded_ends, reverse=True), ""
        for time in sorted(filter(None, timestamps)):
            if time < end:
                continue
            while recorded and recorded[-1] <= time:
                end = max(end, recorded.pop())
            next_start = _shifted(recorded[-1], -_LENGTH) if recorded else UNDATED
            if next_start <= time:
                start, end = max(next_start, end), recorded[-1]
            else:
                start = max(f"{time[:13]}:00:00.000Z", end)
                end = min(_shifted(start, _LENGTH), next_start)
            self.ends[start] = end
        self._starts = list(self.ends)

    def start_of(self, timestamp: str | None) -> str | None:
        """When the window began that holds one of those times."""
        place = bisect_right(self._starts, timestamp or "")
        return self._starts[place - 1] if place else None


def _shifted(timestamp: str, by: timedelta) -> str:
    return stamp(datetime.fromisoformat(timestamp) + by)
