"""Tables and cards that fit a terminal."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from claudefs.base import codec
from claudefs.base.codec import Json
from claudefs.base.screen_text import fit, safe, safe_line, width, wrap
from claudefs.cli.output.console import Console

_GAP = "  "
_LEAST_WORTH_CUTTING = 7  # a cut that saves fewer cells is not worth its ellipsis
_LONGEST_CELL = 2000
_MAIN_SHARE = 0.45  # of the width, which spare columns make way for
_WORKTREES = r"(?<=[/\\])(?:\.claude[/\\]|\.)?worktrees(?=[/\\])"
_NARROWEST = 4
_SEPARATORS = "/\\"
_LONGEST_OWN_NAME = 32  # up to this width, a column of paths has room for their last parts


class Column(NamedTuple):
    """A column of a table, or a line of a card. One that is empty in every row is left out.

    `show` gives a row's text, `style` its colour, and `right` aligns it right. Where room is
    short, a column takes its `brief` form and shrinks to its `least` width, or not at all if that
    is 0; `keep_end` cuts its start instead of its end. Then the columns with a `spare` rank are
    dropped, the highest first.

    A `main` column holds prose, such as a title. Spare columns of rank 2 or more are also dropped
    to widen it. Any other column holds names, and two different names never look the same.
    """

    title: str
    show: Callable[[Json], str]
    style: str | Callable[[Json], str] = ""
    least: int = 0
    spare: int = 0
    right: bool = False
    keep_end: bool = False
    main: bool = False
    brief: Callable[[str], str] | None = None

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


def unless_empty(name: str, form: Callable[[Any], str] = as_cell) -> Callable[[Json], str]:
    """Like `key`, but leave the cell blank where the value is null, zero or empty."""
    return lambda row: form(row[name]) if row[name] else ""


def table(
    console: Console,
    rows: Sequence[Json],
    columns: Sequence[Column],
    *,
    keep_empty: bool = False,
    full: bool = False,
) -> Iterator[str]:
    """Draw a heading and one line for each row. With `full`, nothing is cut or dropped."""
    everything = [_Cells(column, rows, None if full else _LONGEST_CELL) for column in columns]
    shown = [cells for cells in everything if keep_empty or any(cells.texts)] or everything[:1]
    if full:
        widths = {cells: cells.natural for cells in shown}
    else:
        widths = _share_width(shown, console.width)
    fitted = [(cells.column, room, cells.fitted(room)) for cells, room in widths.items()]
    heading = (
        _cell(console, column, fit(safe_line(column.title), room), room, "")
        for column, room, _ in fitted
    )
    yield console.paint(_line(heading), "dim")
    for number, row in enumerate(rows):
        yield _line(
            _cell(console, column, texts[number], room, column.style_of(row))
            for column, room, texts in fitted
        )


def growing_table(
    console: Console, rows: Iterable[Json], columns: Sequence[Column], *, full: bool = False
) -> Iterator[str]:
    """Draw each row as it comes, with no heading. A column widens when a value needs it."""
    widths = dict.fromkeys(columns, 0)
    for row in rows:
        left, line = console.width, []
        for column in columns:
            text = safe_line(column.show(row))
            if not full:
                text = column.brief(text) if column.brief else text
                room = left if column is columns[-1] else min(left, console.width // 3)
                text = fit(text, room, keep_end=column.keep_end) if room > 0 else ""
            widths[column] = max(widths[column], width(text))
            room = widths[column] if full else min(widths[column], left)
            line.append(_cell(console, column, text, room, column.style_of(row)))
            left -= room + len(_GAP)
        yield _line(line)


def card(console: Console, row: Json, lines: Sequence[Column]) -> Iterator[str]:
    """Draw one row as labelled lines."""
    shown = [(line, text) for line in lines if (text := safe(line.show(row)))]
    indent = max((len(line.title) for line, _ in shown), default=0) + len(_GAP)
    room = max(console.width - indent, 10)
    for line, text in shown:
        pieces = text.expandtabs(4).split("\n")
        if line.least:  # else the terminal folds it, so that it can be copied whole
            pieces = [folded for piece in pieces for folded in wrap(piece, room)]
        label = console.paint(safe_line(line.title).ljust(indent), "dim")
        for piece in pieces:
            yield label + console.paint(piece, line.style_of(row))
            label = " " * indent


class _Cells:
    """The texts of one column, with its `natural`, `brief` and least widths."""

    def __init__(self, column: Column, rows: Sequence[Json], longest: int | None) -> None:
        self.column = column
        self.texts = [safe_line(column.show(row)[:longest]) for row in rows]
        different = set(self.texts)
        self.natural = max(map(width, [column.title, *different]))
        self._briefs = {text: text for text in different}
        if column.brief:
            briefs = {text: column.brief(text) for text in different}
            uses = Counter(briefs.values())
            self._briefs.update({text: each for text, each in briefs.items() if uses[each] == 1})
        self.brief = max(map(width, [column.title, *self._briefs.values()]))

    def least(self) -> int:
        column = self.column
        least = min(self.brief, column.least or self.brief)
        if column.main:
            return least
        if column.keep_end:
            own_names = (width("…" + _last_part(text)) for text in self._briefs.values())
            least = min(self.brief, max(least, min(max(own_names, default=0), _LONGEST_OWN_NAME)))
        most = min(self.brief, least + least // 2)
        return _room_to_differ(self._briefs.values(), least, most, keep_end=column.keep_end)

    def fitted(self, room: int) -> list[str]:
        if room >= self.natural:
            return self.texts
        if self.column.main:
            return [fit(text, room) for text in self.texts]
        cuts = shortened(self._briefs.values(), room, keep_end=self.column.keep_end)
        return [cuts[self._briefs[text]] for text in self.texts]


def _share_width(columns: list[_Cells], room: int) -> dict[_Cells, int]:
    """Choose the columns that fit into `room`, and their widths."""
    widths = {cells: cells.least() for cells in columns}
    mains = [cells for cells in columns if cells.column.main]
    share = int(room * _MAIN_SHARE / max(len(mains), 1))
    owed = {cells: max(min(cells.natural, share) - widths[cells], 0) for cells in mains}

    def left_over() -> int:
        return room - sum(widths.values()) - len(_GAP) * (len(widths) - 1)

    spare = [cells for cells in columns if cells.column.spare]
    for cells in sorted(spare, key=lambda cells: cells.column.spare, reverse=True):
        if left_over() < (sum(owed.values()) if cells.column.spare > 1 else 0):
            del widths[cells]
    owed = {cells: missing for cells, missing in owed.items() if cells in widths}
    while left_over() < 0 and max(widths.values()) > 1:
        may_shrink = [each for each in widths if each.column.least and widths[each] > _NARROWEST]
        widths[max(may_shrink or widths, key=lambda cells: widths[cells])] -= 1

    # Hand out the rest: to the main columns, to those that are nearly whole, and in proportion.
    for cells, missing in owed.items():
        widths[cells] += max(min(missing, left_over()), 0)
    for cells in widths:
        missing = cells.brief - widths[cells]
        if missing < _LEAST_WORTH_CUTTING and missing <= left_over():
            widths[cells] = cells.brief
    start = dict(widths)
    while left_over() > 0 and (cut := [cells for cells in widths if widths[cells] < cells.brief]):
        widths[min(cut, key=lambda cells: widths[cells] / start[cells])] += 1
    for cells in widths:
        if cells.natural - widths[cells] <= left_over():
            widths[cells] = cells.natural
    return widths


def _cell(console: Console, column: Column, text: str, room: int, style: str) -> str:
    padding = " " * (room - width(text))
    painted = console.paint(text, style)
    return padding + painted if column.right else painted + padding


def _line(cells: Iterable[str]) -> str:
    return _GAP.join(cells).rstrip()


def shortened(names: Iterable[str], room: int, *, keep_end: bool) -> dict[str, str]:
    """Cut each name. Those that would look the same get a number, as in `…/api~2`."""
    cuts = _cuts(names, room, keep_end)
    taken = set(cuts.values())
    for alike in _alike(cuts):
        number = 0
        for name in alike:
            while cuts[name] in taken:
                number += 1
                mark = f"~{number}"
                cuts[name] = _cut(name, max(room - len(mark), 1), keep_end) + mark
            taken.add(cuts[name])
    return cuts


def _room_to_differ(names: Iterable[str], least: int, most: int, *, keep_end: bool) -> int:
    """Find the least width at which the cut names all differ, or else return `most`."""
    different = set(names)
    rooms = range(least, most)
    return next((room for room in rooms if not _alike(_cuts(different, room, keep_end))), most)


def _cuts(names: Iterable[str], room: int, keep_end: bool) -> dict[str, str]:
    cuts = {name: _cut(name, room, keep_end) for name in names}
    for alike in _alike(cuts):
        cut_around = _cut_around_folder if keep_end else _cut_around_difference
        cuts.update({name: cut_around(name, alike, room) for name in alike if width(name) > room})
    return cuts


def _alike(cuts: dict[str, str]) -> list[list[str]]:
    """Group the names that were cut to the same text."""
    groups = defaultdict(list)
    for name, cut in cuts.items():
        groups[cut].append(name)
    return [sorted(group) for group in groups.values() if len(group) > 1]


def _cut(name: str, room: int, keep_end: bool) -> str:
    """Cut a name's end, or a path's start, where possible between two of its folders."""
    if keep_end and width(name) > room:
        name = re.sub(_WORKTREES, "…", name)  # the repository's name tells more
    cut = fit(name, room, keep_end=keep_end)
    if keep_end and cut != name:
        start = _first_separator(cut)
        if start < len(cut) // 2:
            return "…" + cut[start:]
    return cut


def _cut_around_difference(name: str, alike: list[str], room: int) -> str:
    """Keep a name's start, and go on where it first differs from the others."""
    shared = len(_shared_start(alike))
    start = fit(name, max(room // 2, 1))
    left = max(room - width(start), 1)
    if width(name[shared:]) < left:
        return start + fit(name, left + 1, keep_end=True).removeprefix("…")
    return start + fit(name[shared:], left)


def _cut_around_folder(path: str, alike: list[str], room: int) -> str:
    """Keep a path's last part, and before it the folder in which it differs from the others."""
    shared = _shared_start([each[::-1] for each in alike])[::-1]
    end_of_folder = len(path) - len(shared)
    if _first_separator(shared) < min(len(shared), room // 4):
        end_of_folder += _first_separator(shared)
    end = "…" + _last_part(path)
    if room - width(end) < _NARROWEST:
        return _cut(path, room, keep_end=True)
    return _cut(path[:end_of_folder], room - width(end), keep_end=True) + end


def _last_part(path: str) -> str:
    return path[-_first_separator(path[::-1]) - 1 :]


def _shared_start(texts: list[str]) -> str:
    return os.path.commonprefix(texts)  # noqa: RUF071 (it is meant to compare characters)


def _first_separator(text: str) -> int:
    """Return the place of the first slash or backslash, or the text's length if it has none."""
    return next((place for place, each in enumerate(text) if each in _SEPARATORS), len(text))
