"""Numbers, times and paths as people say them."""

import os
from datetime import datetime

from claudefs.times import epoch_now, to_epoch

_UNITS = ((86400, "d"), (3600, "h"), (60, "m"))


def span(seconds: float) -> str:
    size, unit = next(((s, u) for s, u in _UNITS if seconds >= s), (1, "s"))
    return f"{int(max(seconds, 0) // size)}{unit}"


def since(timestamp: str | None) -> str:
    return span(epoch_now() - to_epoch(timestamp)) if timestamp else ""


def ago(timestamp: str | None) -> str:
    if not timestamp:
        return ""
    seconds = epoch_now() - to_epoch(timestamp)
    if not -60 < seconds < 60 * 86400:
        return local(timestamp, "%Y-%m-%d")
    return "just now" if seconds < 10 else f"{span(seconds)} ago"


def local(timestamp: str, form: str = "%Y-%m-%d %H:%M") -> str:
    moment = datetime.fromisoformat(timestamp)
    try:
        return moment.astimezone().strftime(form)
    except (OSError, OverflowError):  # Windows knows no zones before 1970
        return moment.strftime(form)


def when(timestamp: str | None) -> str:
    if not timestamp:
        return ""
    relative = ago(timestamp)
    return local(timestamp) + ("" if "-" in relative else f" ({relative})")


def size(count: int) -> str:
    return _scaled(count, (" B", " kB", " MB", " GB", " TB"))


def number(count: int) -> str:
    return _scaled(count, ("", "k", "M", "B", "T"))


def dollars(amount: float | None) -> str:
    if amount is None:
        return "?"
    return "<$0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def path(full: str | None) -> str:
    home = os.path.expanduser("~")
    if full and len(home) > 1 and f"{full}{os.sep}".startswith(home + os.sep):
        return "~" + full[len(home) :]
    return full or ""


def short_id(name: str | None) -> str:
    """A prefix of a UUID is enough to name a session; other names stay whole."""
    return (name[:8] if len(name) == 36 and name[8] == "-" else name) if name else ""


def _scaled(count: int, units: tuple[str, ...]) -> str:
    value, power = float(count), 0
    while value >= 999.5 and power < len(units) - 1:
        value, power = value / 1000, power + 1
    return f"{value:.{int(power > 0 and value < 9.95)}f}{units[power]}"
