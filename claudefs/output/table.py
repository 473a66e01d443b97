"""Tables and cards that fit a terminal."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from claudefs import codec
from claudefs.codec import Json
from claudefs.output.console import Console
from claudefs.output.text import fit, safe, safe_line, width, wrap

_GAP = "  "
_NEARLY = 6
_LONGEST_CELL = 2000


class Column(NamedTuple):
    """A column of a table, or a line of a card.

    Where room is short, columns shrink to their `least` width (0 means: never), and then
    those that are `spare` go, the highest first. A column that is empty throughout is left out.
    """

    title: str
    show: Callable[[Json], str]
    style: str | Callable[[Json], str] = ""
    least: int = 0
    spare: int = 0
    right: bool = False
    keep_end: bool = False

    def style_of(self, row: Json) -> str:
        return self.style if isinstance(self.style, str) else self.style(row)


def as_cell(value: Any) -> str:
    """Any JSON value as text: words, or members, joined by commas; other structures as JSON."""
    if type(value) is str:
        return value
    if value is None:
        return ""
    if type(value) is list and all(type(item) is str for item in value):
        return ",".join(value)
    if type(value) is list and all(type(item) is dict and "agent_id" in item for item in value):
        return ",".join(str(member.get("name")) for member in value)
    return codec.dumps(value).decode()


def key(name: str, form: Callable[[Any], str] = as_cell) -> Callable[[Json], str]:
    return lambda row: form(row[name])


def table(console: Console, rows: Sequence[Json], columns: Sequence[Column]) -> Iterator[str]:
    cells = {c: [safe_line(c.show(row)[:_LONGEST_CELL]) for row in rows] for c in columns}
    natural = {c: max(len(c.title), *map(width, texts)) for c, texts in cells.items() if any(texts)}
    widths = _allot(natural or {columns[0]: len(columns[0].title)}, console.width)
    yield console.paint(_line(console, ((c, w, c.title, "") for c, w in widths.items())), "dim")
    for number, row in enumerate(rows):
        yield _line(console, ((c, w, cells[c][number], c.style_of(row)) for c, w in widths.items()))


def card(console: Console, row: Json, lines: Sequence[Column]) -> Iterator[str]:
    shown = [(line, text) for line in lines if (text := safe(line.show(row)))]
    indent = max((len(line.title) for line, _ in shown), default=0) + len(_GAP)
    for line, text in shown:
        # What cannot shrink is left for the terminal to fold, so that it can be copied whole.
        room = max(console.width - indent, 10) if line.least else len(text) * 2
        pieces = (piece for part in text.expandtabs(4).split("\n") for piece in wrap(part, room))
        for number, piece in enumerate(pieces):
            label = console.paint(line.title.ljust(indent), "dim") if number == 0 else " " * indent
            yield label + console.paint(piece, line.style_of(row))


def _allot(natural: dict[Column, int], room: int) -> dict[Column, int]:
    widths = {c: min(full, c.least or full) for c, full in natural.items()}

    def left() -> int:
        return room - sum(widths.values()) - len(_GAP) * (len(widths) - 1)

    while left() < 0 and (spare := [c for c in widths if c.spare]):
        del widths[max(spare, key=lambda column: column.spare)]
    while left() < 0 and max(widths.values()) > 1:
        widths[max(widths, key=widths.__getitem__)] -= 1
    for column in widths:  # a cut that saves so little is not worth its ellipsis
        if natural[column] - widths[column] <= min(left(), _NEARLY):
            widths[column] = natural[column]
    while left() > 0 and (short := [c for c in widths if widths[c] < natural[c]]):
        widths[min(short, key=lambda column: widths[column] / (column.least or 1))] += 1
    return widths


def _line(console: Console, cells: Iterable[tuple[Column, int, str, str]]) -> str:
    parts = []
    for column, room, text, style in cells:
        text = fit(text, room, keep_end=column.keep_end)
        padding, text = " " * (room - width(text)), console.paint(text, style)
        parts.append(padding + text if column.right else text + padding)
    return _GAP.join(parts).rstrip()
