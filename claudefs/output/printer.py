"""The one way out for records: a table, tab-separated lines, JSON or NDJSON."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from claudefs import codec
from claudefs.codec import Json
from claudefs.errors import UsageError
from claudefs.model import to_json
from claudefs.output.console import Console
from claudefs.output.table import Column, as_cell, card, table
from claudefs.output.text import escaped, safe, safe_json

_UUID_WIDTH = 36


class View(NamedTuple):
    """How a kind of record is shown.

    `piped` names the keys that a pipe gets, which stay the same between releases, and `columns`
    are for a terminal. `cell_values` simplifies the values of some keys wherever they are printed
    as cells and not as JSON.
    """

    record: type
    piped: tuple[str, ...]
    columns: tuple[Column, ...] = ()
    cell_values: Mapping[str, Callable[[Any], Any]] = {}

    def cell_value(self, name: str, row: Json) -> Any:
        simplify = self.cell_values.get(name)
        return simplify(row[name]) if simplify else row[name]


class Printer:
    """Prints records in the `form` table, json, ndjson or nul, narrowed to `fields` if given."""

    def __init__(self, console: Console, form: str, fields: list[str] | None) -> None:
        self.console, self.form, self.fields = console, form, fields

    @property
    def takes_drawings(self) -> bool:
        """Whether a command may print its own layout, as no format or fields were asked for."""
        return self.form == "table" and not self.fields

    @property
    def for_people(self) -> bool:
        """Whether a command's own layout would go to a terminal."""
        return self.takes_drawings and self.console.terminal

    def check_fields(self, keys: list[str]) -> None:
        for name in self.fields or ():
            if name not in keys:
                raise UsageError(f"there is no field {name!r}; choose from {', '.join(keys)}")

    def rows(self, records: Iterable[Any], view: View, empty: str = "") -> int:
        """Print a listing, and return its length. `empty` says why there may be nothing."""
        rows = map(_as_row, records)
        if self.form == "table" and self.console.terminal:
            listed = list(rows)
            count = len(listed)
            if listed:
                self.lines(table(self.console, listed, self._columns(view)))
        else:
            count = self._each(rows, view)
        if not count and empty:
            self.console.hint(empty)
        return count

    def one(self, record: Any, view: View) -> None:
        """Print a single record: a card on a terminal, and an object in JSON."""
        row = _as_row(record)
        if self.form == "json":
            self.json(codec.dumps(self._picked(row), indent=True) + b"\n")
        elif self.form == "table" and self.console.terminal:
            self.lines(card(self.console, row, self._columns(view)))
        else:
            self._each([row], view)

    def stream(
        self,
        records: Iterable[Any],
        view: View,
        draw: Callable[[Any], Iterable[str]],
        *,
        endless: bool = False,
    ) -> int:
        """Print records as they come; on a terminal, with `draw`. Return how many there were."""
        if self.for_people:
            count = 0
            for record in records:
                self.lines(draw(record))
                count += 1
            return count
        return self._each(map(_as_row, records), view, endless)

    def encoded(self, records: Iterable[bytes], *, endless: bool = False) -> int:
        """Print records that are already JSON, one a line; in an array if --json asks for one."""
        count = 0
        if self.form != "json" or endless:
            for record in records:
                self.json(record if record.endswith(b"\n") else record + b"\n")
                count += 1
            return count
        for count, record in enumerate(records, 1):
            self.json((b"[\n" if count == 1 else b",\n") + record.rstrip())
        self.json(b"\n]\n" if count else b"[]\n")
        return count

    def lines(self, lines: Iterable[str]) -> None:
        """Print lines that are already safe."""
        self.console.write("".join(f"{line}\n" for line in lines))

    def document(self, text: str) -> None:
        """Print stored text: as it is into a pipe, and made safe on a terminal."""
        self.console.write(safe(text) if self.console.terminal else text)

    def json(self, data: bytes) -> None:
        """Print encoded JSON, escaping on a terminal what that would obey or could not show."""
        if self.console.terminal:
            self.console.write(safe_json(data.decode(errors="replace"), self.console.has_unicode))
        else:
            self.console.write_bytes(data)

    def _columns(self, view: View) -> tuple[Column, ...]:
        if self.fields or not view.columns:
            return tuple(_plain_column(view, name) for name in self.fields or view.piped)
        return view.columns

    def _picked(self, row: Json) -> Json:
        return {name: row[name] for name in self.fields} if self.fields else row

    def _each(self, rows: Iterable[Json], view: View, endless: bool = False) -> int:
        if self.form in ("json", "ndjson"):
            return self.encoded((codec.dumps(self._picked(row)) for row in rows), endless=endless)
        names = self.fields or view.piped
        count = 0
        for row in rows:
            count += 1
            values = [view.cell_value(name, row) for name in names]
            if self.form == "nul":
                self.document("".join(as_cell(value).replace("\0", "") + "\0" for value in values))
            else:
                self.console.write("\t".join(map(_piped, values)) + "\n")
        return count


def _plain_column(view: View, name: str) -> Column:
    return Column(name.upper(), lambda row: as_cell(view.cell_value(name, row)), least=_UUID_WIDTH)


def _as_row(record: Any) -> Json:
    return record if type(record) is dict else to_json(record)


def _piped(value: Any) -> str:
    return "-" if value is None or value == [] else escaped(as_cell(value))
