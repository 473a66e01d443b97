"""Stored text laid out in a column of a terminal, whole or cut short."""

from collections.abc import Iterator
from itertools import islice

from claudefs.base.human import counted
from claudefs.base.screen_text import fit, safe, wrap


def wrapped(text: str, room: int) -> Iterator[str]:
    for line in safe(text).expandtabs(4).split("\n"):
        yield from wrap(line, room)


def wrapped_to(line: str, room: int, most: int) -> list[str]:
    """One line on at most so many rows, with an ellipsis if it needs more."""
    rows = list(islice(wrapped(line[: room * (most + 1) * 4], room), most + 1))
    if len(rows) <= most:
        return rows
    # The padding makes the rest too wide in any case, so that it ends in an ellipsis.
    rest = " ".join(rows[most - 1 :]) + " " * room
    return [*rows[: most - 1], fit(rest, room)]


def cut(line: str, room: int) -> str:
    return fit(safe(line[: room * 8].rstrip()).expandtabs(4), room)


def ends_of(text: str, first: int, last: int = 0) -> tuple[list[str], str, list[str]]:
    """The first lines, a notice of how many are left out, and the last lines."""
    left_out = text.count("\n") + 1 - first - last
    if left_out <= 1:  # one more line is no longer than its notice
        return text.split("\n"), "", []
    return text.split("\n", first)[:first], more_lines(left_out), text.rsplit("\n", last)[1:]


def more_lines(count: int) -> str:
    return f"… {counted(count, 'more line')}"
