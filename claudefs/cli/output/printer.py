"""Printing records as a table, tab-separated lines, bare text, JSON or NDJSON."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from claudefs.base import codec, human
from claudefs.base.codec import Json
from claudefs.base.screen_text import escaped, safe, safe_json
from claudefs.cli.output.console import Console
from claudefs.cli.output.fields import check_field, column_of, value_at
from claudefs.cli.output.table import Column, as_cell, card, growing_table, table
from claudefs.model import keys_of, to_json

_ROWS_A_TABLE = 1000  # of a stream, which may be too long to hold


class View(NamedTuple):
    """How a kind of record is shown.

    `piped` names the keys that a pipe gets, which stay the same between releases, and `columns`
    are for a terminal. `cell_values` simplifies the values of some keys wherever they are printed
    as cells and not as JSON. `draw` lays out a whole listing, or a single record, in place of a
    table or a card.
    """

    record: type
    piped: tuple[str, ...]
    columns: tuple[Column, ...] = ()
    cell_values: Mapping[str, Callable[[Any], Any]] = {}
    draw: Callable[[Any, Console], Iterable[str]] | None = None

    def cell_value(self, name: str, row: Json) -> Any:
        value = row[name] if name in row else value_at(row, name)
        simplify = self.cell_values.get(name)
        return simplify(value) if simplify else value

    def column(self, name: str, time: Callable[[str], str] = human.ago) -> Column:
        """Make the column of one field. `time` formats its timestamps."""
        return column_of(self.record, name, partial(self.cell_value, name), time)


class Printer:
    """Prints records in the `form` table, text, json, ndjson or nul, narrowed to any `fields`.

    A command may set `full`, so that tables cut nothing short, and `matches`, which finds what to
    highlight in the `text` of a coloured pipe.
    """

    def __init__(self, console: Console, form: str, fields: list[str]) -> None:
        self.console, self.form, self.fields = console, form, fields
        self.full = False
        self.time: Callable[[str], str] = human.ago  # how the fields of a listing show a time
        self.was_empty = False  # whether the last listing had no records
        self.matches: Callable[[str], Iterable[re.Match[str]]] | None = None

    @property
    def takes_drawings(self) -> bool:
        """Whether a command may print its own layout, as no format or fields were asked for."""
        return self.form == "table" and not self.fields

    @property
    def is_terminal_view(self) -> bool:
        """Whether the output is laid out for a terminal, with or without `--fields`."""
        return self.form == "table" and self.console.terminal

    @property
    def for_people(self) -> bool:
        """Whether a command's own layout would go to a terminal."""
        return self.takes_drawings and self.console.terminal

    @property
    def keys(self) -> list[str]:
        """The keys of a record that `--fields` needs."""
        return [field.partition(".")[0] for field in self.fields]

    def check_fields(self, keys: list[str], record: type | None = None) -> None:
        for name in self.fields:
            check_field(name, keys, record)

    def rows(self, records: Sequence[Any], view: View, empty: str = "") -> None:
        """Print a listing. `empty` says why there may be nothing."""
        self.was_empty = not records
        if not self.is_terminal_view:
            self._each_record(map(_as_row, records), view)
        elif records and view.draw and self.for_people:
            self.lines(view.draw(records, self.console))
        elif records:
            self._table(list(map(_as_row, records)), self._columns(view, self.time))
        if not records and empty:
            self.console.hint(empty)

    def one(self, record: Any, view: View) -> None:
        """Print a single record: a card on a terminal, and an object in JSON."""
        row = _as_row(record)
        if self.form == "json":
            self.json(codec.dumps(self._picked(row), indent=True) + b"\n")
        elif view.draw and self.for_people:
            self.lines(view.draw(record, self.console))
        elif self.is_terminal_view:
            self.lines(card(self.console, row, self._card_lines(view)))
        else:
            self._each_record([row], view)

    def stream(
        self,
        records: Iterable[Any],
        view: View,
        draw: Callable[[Any], Iterable[str]],
        *,
        endless: bool = False,
    ) -> bool:
        """Print records as they come; on a terminal, with `draw`. Return whether there were any."""
        rest = iter(records)
        first = list(islice(rest, 1))
        records, self.was_empty = chain(first, rest), not first
        if self.for_people:
            for record in records:
                self.lines(draw(record))
        elif self.is_terminal_view:
            self._stream_fields(map(_as_row, records), view, endless)
        else:
            self._each_record(map(_as_row, records), view, endless)
        return not self.was_empty

    def encoded(self, records: Iterable[bytes], *, endless: bool = False) -> bool:
        """Print encoded records, one a line, or an array for --json. Say whether there were any."""
        is_array, has_any = self.form == "json" and not endless, False
        for record in records:
            if is_array:
                self.json((b",\n" if has_any else b"[\n") + record.rstrip())
            else:
                self.json(record if record.endswith(b"\n") else record + b"\n")
            has_any = True
        if is_array:
            self.json(b"\n]\n" if has_any else b"[]\n")
        return has_any

    def lines(self, lines: Iterable[str]) -> None:
        """Print lines that are already safe."""
        self.console.write("".join(f"{line}\n" for line in lines))

    def document(self, text: str) -> None:
        """Print stored text: as it is into a pipe, and made safe on a terminal."""
        self.console.write(safe(text) if self.console.terminal else text)

    def json(self, data: bytes) -> None:
        """Print encoded JSON, with escapes for what a terminal would execute or cannot show."""
        if self.console.terminal:
            self.console.write(safe_json(data.decode(errors="replace"), self.console.has_unicode))
        else:
            self.console.write_bytes(data)

    def _columns(self, view: View, time: Callable[[str], str]) -> tuple[Column, ...]:
        if view.columns and not self.fields:
            return view.columns
        return tuple(view.column(name, time) for name in self.fields or view.piped)

    def _card_lines(self, view: View) -> tuple[Column, ...]:
        lines = self._columns(view, human.when)
        if lines is view.columns:
            return lines
        return tuple(line if line.main else line._replace(least=0) for line in lines)  # wrap prose

    def _table(self, rows: list[Json], columns: tuple[Column, ...]) -> None:
        self.lines(table(self.console, rows, columns, keep_empty=bool(self.fields), full=self.full))

    def _stream_fields(self, rows: Iterator[Json], view: View, endless: bool) -> None:
        columns = self._columns(view, lambda time: human.local(time, "%Y-%m-%d %H:%M:%S"))
        if endless:
            for line in growing_table(self.console, rows, columns, full=self.full):
                self.lines([line])
        else:
            while some := list(islice(rows, _ROWS_A_TABLE)):
                self._table(some, columns)

    def _picked(self, row: Json) -> Json:
        return {name: value_at(row, name) for name in self.fields} if self.fields else row

    def _each_record(self, rows: Iterable[Json], view: View, endless: bool = False) -> None:
        if self.form in ("json", "ndjson"):
            picked = map(self._picked, rows) if self.fields else rows
            self.encoded(map(codec.dumps, picked), endless=endless)
            return
        names = self.fields or view.piped
        if self.form == "text" and not self.fields and "text" in keys_of(view.record):
            names = ["text"]
        columns = [view.column(name) for name in names if self.console.color]
        for row in rows:
            values = [view.cell_value(name, row) for name in names]
            if self.form == "nul":
                self.document("".join(as_cell(value).replace("\0", "") + "\0" for value in values))
            elif self.form == "text":
                self.document("\t".join(map(as_cell, values)) + "\n")
            elif columns:
                styles = (column.style_of(row) for column in columns)
                self.lines(["\t".join(map(self._coloured, names, values, styles))])
            else:
                self.console.write("\t".join(map(_piped, values)) + "\n")

    def _coloured(self, name: str, value: Any, style: str) -> str:
        """Make a pipe's cell, which is the same as without colour once the colour is removed."""
        paint = self.console.paint
        if name != "text" or not self.matches:
            return paint(_piped(value), style)
        shown, place = "", 0
        for match in self.matches(value):
            shown += escaped(value[place : match.start()]) + paint(escaped(match[0]), "bold red")
            place = match.end()
        return shown + escaped(value[place:])


def _as_row(record: Any) -> Json:
    return record if type(record) is dict else to_json(record)


def _piped(value: Any) -> str:
    return "-" if value is None or value == [] else escaped(as_cell(value))
