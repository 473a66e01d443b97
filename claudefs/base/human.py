"""Numbers, times and paths as people say them."""

from datetime import datetime

from claudefs.base.paths import with_tilde
from claudefs.base.times import DAY, epoch_now, in_zone, to_epoch

_UNITS = ((DAY, "d"), (3600, "h"), (60, "m"))
_HALF_A_YEAR = 182 * DAY


def span(seconds: float) -> str:
    """Give a length of time in its largest whole unit, such as "3h"."""
    for length, unit in _UNITS:
        if seconds >= length:
            return f"{int(seconds // length)}{unit}"
    return f"{int(max(seconds, 0))}s"


def duration(seconds: float) -> str:
    """Give a length of time in its two largest units, such as "3m 20s"."""
    whole = int(max(seconds, 0))
    length = next((length for length, _ in _UNITS if whole >= length), 1)
    rest = span(whole % length)
    return span(whole) if rest == "0s" else f"{span(whole)} {rest}"


def since(timestamp: str | None) -> str:
    return span(epoch_now() - to_epoch(timestamp)) if timestamp else ""


def ago(timestamp: str | None) -> str:
    """Give a recent time as "3h ago", and any other as its date."""
    if not timestamp:
        return ""
    if not _is_recent(timestamp):
        return local(timestamp, "%Y-%m-%d")
    seconds = epoch_now() - to_epoch(timestamp)
    return "just now" if seconds < 10 else f"{span(seconds)} ago"


def local(timestamp: str, form: str = "%Y-%m-%d %H:%M") -> str:
    return in_zone(datetime.fromisoformat(timestamp)).strftime(form)


def day_and_time(timestamp: str | None) -> str:
    """Give the day and the time; or, as `ls` does for an old file, the day and the year."""
    if not timestamp:
        return ""
    is_old = abs(epoch_now() - to_epoch(timestamp)) > _HALF_A_YEAR
    return local(timestamp, "%b %d  %Y" if is_old else "%b %d %H:%M")


def when(timestamp: str | None) -> str:
    """Give the local date and time, and how long ago that is if it is recent."""
    if not timestamp:
        return ""
    if _is_recent(timestamp):
        return f"{local(timestamp)} ({ago(timestamp)})"
    return local(timestamp)


def size(count: int) -> str:
    return _scaled(count, (" B", " kB", " MB", " GB", " TB"))


def number(count: int) -> str:
    return _scaled(count, ("", "k", "M", "B", "T"))


def dollars(amount: float | None) -> str:
    if amount is None:
        return "?"
    return "<$0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def more_lines(count: int) -> str:
    """The notice that stands for lines that are left out."""
    return f"… {counted(count, 'more line')}"


def path(full: str | None) -> str:
    """Shorten the home directory to `~`."""
    return with_tilde(full or "")


def short_id(name: str | None) -> str:
    """Cut a UUID to a prefix that is enough to name a session. Other names stay whole."""
    if name and len(name) == 36 and name[8:24:5] == "----":
        return name[:8]
    return name or ""


def short_model(name: str) -> str:
    """Leave out what most models' names have: `claude-` before, and a date after."""
    name = name.removeprefix("claude-")
    start, _, end = name.rpartition("-")
    return start if start and len(end) == len("20260101") and end.isdecimal() else name


def doing(waiting_for: str | None, tool: str | None, tool_call: str | None) -> str:
    """Say what a session waits for, and which call it is at, as far as each is known."""
    call = " ".join(filter(None, (tool, tool_call)))
    return ": ".join(filter(None, (waiting_for, call)))


def _is_recent(timestamp: str) -> bool:
    """Whether it lies in the last 60 days. Another machine's clock may be a minute ahead."""
    return -60 < epoch_now() - to_epoch(timestamp) < 60 * DAY


def _scaled(count: int, units: tuple[str, ...]) -> str:
    value, power = float(count), 0
    while value >= 999.5 and power < len(units) - 1:
        value, power = value / 1000, power + 1
    decimals = 1 if power > 0 and value < 9.95 else 0
    return f"{value:.{decimals}f}{units[power]}"


def icon(status: str) -> str:
    """The box that shows a task's or a todo's status."""
    return {"in_progress": "[=]", "completed": "[X]", "deleted": "[-]"}.get(status, "[ ]")
