"""Usage rows, with a total and a bar on a terminal."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from functools import partial

from claudefs.base import human
from claudefs.base.codec import Json
from claudefs.base.times import in_zone
from claudefs.cli.output.printer import View
from claudefs.cli.output.table import Column, key
from claudefs.model.usage import COUNTS, Usage

USAGE = View(Usage, ("day", *COUNTS, "cost_usd"))
_TITLES = ("CALLS", "INPUT", "OUTPUT", "CACHE WR", "CACHE RD")
_SPARE = (4, 5, 0, 3, 2)
_BAR = 14
_PATHS = ("project", "root")


def total_row(rows: list[Json], by: Sequence[str]) -> Json:
    """The last row of a terminal's table, which adds up the others."""
    total = {name: sum(row[name] for row in rows) for name in (*COUNTS, "known_cost_usd")}
    unpriced = any(row["unpriced_models"] for row in rows)
    return {
        **dict.fromkeys(by, ""),
        by[0]: "total",
        **total,
        "unpriced_models": unpriced,
        "total": True,
    }


def view_by(
    by: Sequence[str], rows: list[Json], titles: dict[str, str], zone: tzinfo | None
) -> View:
    """The columns for rows with these keys. `titles` are those of sessions, by their ids."""

    def style(row: Json) -> str:
        return "bold" if "total" in row else ""

    # Where nothing has a price, the bars compare output.
    measure = "known_cost_usd" if any(row["known_cost_usd"] for row in rows) else "output_tokens"
    largest = max((row[measure] for row in rows), default=0) or 1

    def bar(row: Json) -> str:
        return "" if "total" in row else "█" * round(row[measure] / largest * _BAR)

    def key_column(name: str) -> Column:
        if name == "block":
            return Column("BLOCK", partial(_block, zone), _block_style)
        show = partial(_label, name)
        if name in _PATHS:
            return Column(name.upper(), show, style, least=24, keep_end=True)
        brief = human.short_model if name == "model" else None
        return Column(name.upper(), show, style, least=18, brief=brief)

    def title(row: Json) -> str:
        return titles.get(row.get("session", ""), "")

    keys = [key_column(name) for name in by]
    keys.append(Column("TITLE", title, least=20, main=True))
    counts = [
        Column(title, key(name, human.number), style, spare=spare, right=True)
        for title, name, spare in zip(_TITLES, COUNTS, _SPARE, strict=True)
    ]
    columns = (
        *keys,
        *counts,
        Column("COST", _cost, style, right=True),
        Column("", bar, "blue", spare=6),
    )
    return View(Usage, (*by, *COUNTS, "cost_usd"), columns)


def _cost(row: Json) -> str:
    known = human.dollars(row["known_cost_usd"])
    if not row["unpriced_models"]:
        return known
    return f"{known}+?" if row["known_cost_usd"] else "?"


def _block(zone: tzinfo | None, row: Json) -> str:
    if not row.get("block_end"):
        return _label("block", row)
    start, end = datetime.fromisoformat(row["block"]), datetime.fromisoformat(row["block_end"])
    start, end = in_zone(start, zone), in_zone(end, zone)
    window = f"{start:%Y-%m-%d %H:%M}–{end:%H:%M}"
    return f"{window} open" if row["block_open"] else window


def _block_style(row: Json) -> str:
    if "total" in row:
        return "bold"
    return "green" if row["block_open"] else ""


def _label(name: str, row: Json) -> str:
    if row[name] is None:
        return "(main)" if name == "agent" else "(unknown)"
    return human.path(row[name]) if name in _PATHS else human.short_id(row[name])
