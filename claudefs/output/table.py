"""Tables and cards that fit a terminal."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from claudefs import codec
from claudefs.codec import Json
from claudefs.output.console import Console
from claudefs.output.text import fit, safe, safe_line, width, wrap

_GAP = "  "
_LEAST_WORTH_CUTTING = 7  # a cut that saves fewer cells is not worth its ellipsis
_LONGEST_CELL = 2000


class Column:
    """A column of a table, or a line of a card. One that is empty in every row is left out.

    `show` gives a row's text, and `style` its colour. Where room is short, a column shrinks to
    its `least` width, or not at all if that is 0; `keep_end` cuts its start instead of its end.
    Then the columns with a `spare` rank are dropped, the highest first. `right` aligns it right.
    """

    def __init__(
        self,
        title: str,
        show: Callable[[Json], str],
        style: str | Callable[[Json], str] = "",
        *,
        least: int = 0,
        spare: int = 0,
        right: bool = False,
        keep_end: bool = False,
    ) -> None:
        self.title = title
        self.show = show
        self.style = style
        self.least = least
        self.spare = spare
        self.right = right
        self.keep_end = keep_end

    def style_of(self, row: Json) -> str:
        return self.style if isinstance(self.style, str) else self.style(row)


def as_cell(value: Any) -> str:
    """Turn a JSON value into text. Strings in a list are joined by commas; structures stay JSON."""
    if type(value) is str:
        return value
    if value is None:
        return ""
    if type(value) is list and all(type(item) is str for item in value):
        return ",".join(value)
    return codec.dumps(value).decode()


def key(name: str, form: Callable[[Any], str] = as_cell) -> Callable[[Json], str]:
    """Make a column's `show` that takes the value of one key, and formats it with `form`."""
    return lambda row: form(row[name])


def table(console: Console, rows: Sequence[Json], columns: Sequence[Column]) -> Iterator[str]:
    """Draw a heading and one line for each row."""
    cells = {
        column: [safe_line(column.show(row)[:_LONGEST_CELL]) for row in rows] for column in columns
    }
    shown = [column for column in columns if any(cells[column])] or [columns[0]]
    natural = {column: max(map(width, [column.title, *cells[column]])) for column in shown}
    widths = _share_width(natural, console.width)
    heading = (_cell(console, column, column.title, room, "") for column, room in widths.items())
    yield console.paint(_line(heading), "dim")
    for number, row in enumerate(rows):
        yield _line(
            _cell(console, column, cells[column][number], room, column.style_of(row))
            for column, room in widths.items()
        )


def card(console: Console, row: Json, lines: Sequence[Column]) -> Iterator[str]:
    """Draw one row as labelled lines."""
    shown = [(line, text) for line in lines if (text := safe(line.show(row)))]
    indent = max((len(line.title) for line, _ in shown), default=0) + len(_GAP)
    room = max(console.width - indent, 10)
    for line, text in shown:
        pieces = text.expandtabs(4).split("\n")
        if line.least:  # else the terminal folds it, so that it can be copied whole
            pieces = [folded for piece in pieces for folded in wrap(piece, room)]
        label = console.paint(line.title.ljust(indent), "dim")
        for piece in pieces:
            yield label + console.paint(piece, line.style_of(row))
            label = " " * indent


def _share_width(natural: dict[Column, int], room: int) -> dict[Column, int]:
    """Choose the columns that fit into `room`, and their widths, given the widths they want."""
    widths = {column: min(full, column.least or full) for column, full in natural.items()}

    def left_over() -> int:
        return room - sum(widths.values()) - len(_GAP) * (len(widths) - 1)

    # From the least widths: drop spare columns, and then squeeze the widest, until all fit.
    while left_over() < 0 and (spare := [column for column in widths if column.spare]):
        del widths[max(spare, key=lambda column: column.spare)]
    while left_over() < 0 and max(widths.values()) > 1:
        widths[max(widths, key=lambda column: widths[column])] -= 1
    # Then hand out the rest: first to columns that are nearly whole, and then in proportion.
    for column in widths:
        missing = natural[column] - widths[column]
        if missing < _LEAST_WORTH_CUTTING and missing <= left_over():
            widths[column] = natural[column]
    while left_over() > 0:
        cut = [column for column in widths if widths[column] < natural[column]]
        if not cut:
            break
        widths[min(cut, key=lambda column: widths[column] / (column.least or 1))] += 1
    return widths


def _cell(console: Console, column: Column, text: str, room: int, style: str) -> str:
    text = fit(text, room, keep_end=column.keep_end)
    padding = " " * (room - width(text))
    painted = console.paint(text, style)
    return padding + painted if column.right else painted + padding


def _line(cells: Iterable[str]) -> str:
    return _GAP.join(cells).rstrip()
