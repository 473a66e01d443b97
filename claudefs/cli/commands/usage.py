"""`claudefs usage`."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from functools import partial
from typing import Any

import claudefs
from claudefs.base import human
from claudefs.base.codec import Json
from claudefs.base.times import in_zone, parse_zone
from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import Group, command
from claudefs.cli.output.printer import View
from claudefs.cli.output.table import Column, key, unless_empty
from claudefs.model import to_json
from claudefs.model.usage import COUNTS, TOOL_KEYS, USAGE_KEYS, ToolUsage, Usage

usage = Group(
    "usage",
    """Add up tokens, their cost, and the calls of tools.

    $ claudefs usage --since 2w  # each day of the last two weeks
    $ claudefs usage --by month,model
    $ claudefs usage --by branch -p .  # what did each branch cost?
    $ claudefs usage --by turn latest  # where did a session's money go?
    $ claudefs grep -l oauth | claudefs usage --by session -
    $ claudefs usage tools --sort failed  # which tools fail most?

    `usage` is short for `usage list`, whose help says what is counted.
    """,
)

USAGE = View(Usage, ("day", *COUNTS, "cost_usd"))
_TITLES = ("CALLS", "INPUT", "OUTPUT", "CACHE WR", "CACHE RD")
_SPARE = (4, 5, 0, 3, 2)
_BAR = 14
_PATHS = ("project", "root")
_WITHOUT = {"agent": "(main)", "branch": "(none)"}


def _total_row(rows: list[Json], by: Sequence[str]) -> Json:
    """Add up the rows, for the last line of a terminal's table."""
    total = {name: sum(row[name] for row in rows) for name in (*COUNTS, "known_cost_usd")}
    unpriced = any(row["unpriced_models"] for row in rows)
    labels = dict.fromkeys(rows[0], "") | {by[0]: "total"}
    return {**labels, **total, "unpriced_models": unpriced, "total": True}


def _view_by(
    by: Sequence[str], rows: list[Json], titles: dict[str, str], zone: tzinfo | None
) -> View:
    """Choose the columns for rows with these keys. `titles` are those of sessions, by their ids."""
    # Where nothing has a price, the bars compare output.
    measure = "known_cost_usd" if any(row["known_cost_usd"] for row in rows) else "output_tokens"
    largest = max((row[measure] for row in rows), default=0) or 1

    def bar(row: Json) -> str:
        return "" if "total" in row else "█" * round(row[measure] / largest * _BAR)

    def key_column(name: str) -> Column:
        if name == "block":
            return Column("BLOCK", partial(_block, zone), _block_style)
        if name == "turn":
            return Column("TURN", key("turn"), _style, right=True)
        show = partial(_label, name)
        if name in _PATHS:
            return Column(name.upper(), show, _style, least=24, keep_end=True)
        brief = human.short_model if name == "model" else None
        return Column(name.upper(), show, _style, least=18, brief=brief)

    def title(row: Json) -> str:
        return titles.get(row.get("session", ""), "")

    keys = [key_column(name) for name in by]
    if "turn" in by:
        if "session" not in by and len({row["session_id"] for row in rows}) > 1:
            keys.insert(0, key_column("session_id")._replace(title="SESSION"))
        keys.append(Column("PROMPT", key("prompt"), least=30, main=True))
        keys.append(Column("CONTEXT", unless_empty("context_tokens", human.number), right=True))
    else:
        keys.append(Column("TITLE", title, least=20, main=True))
    counts = [
        Column(title, key(name, human.number), _style, spare=spare, right=True)
        for title, name, spare in zip(_TITLES, COUNTS, _SPARE, strict=True)
    ]
    cost = Column("COST", _cost, _style, right=True)
    columns = (*keys, *counts, cost, Column("", bar, "blue", spare=6))
    of_turn = ("context_tokens", "session_id", "prompt") if "turn" in by else ()
    return View(Usage, (*by, *COUNTS, "cost_usd", *of_turn), columns)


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


def _style(row: Json) -> str:
    return "bold" if "total" in row else ""


def _block_style(row: Json) -> str:
    return _style(row) or ("green" if row["block_open"] else "")


def _label(name: str, row: Json) -> str:
    if row[name] is None:
        return _WITHOUT.get(name, "(unknown)")
    return human.path(row[name]) if name in _PATHS else human.short_id(row[name])


_sessions = options.together(
    options.sessions,
    options.project,
    options.repeatable("--session", of="session", help="Only this session, with its subagents."),
)
_zone = options.option(
    "--tz", metavar="ZONE", help="Count days in this time zone, such as UTC, Asia/Tokyo or +05:30."
)


@command(USAGE, "list", usage, checks_fields=False)
@options.several(
    "--by",
    among=USAGE_KEYS,
    metavar="KEY,...",
    help=f"Add up by any of {', '.join(USAGE_KEYS)}. The default is day.",
)
@_sessions
@_zone
@options.option(
    "--prices", completes="file", help="A JSON file of prices that override the built-in ones."
)
@options.listing(
    Usage, limit_help="Only the latest or the dearest N rows; with --sort, the first N."
)
def list_(app: App, by: list[str], sessions: tuple[str, ...], **filters: Any) -> None:
    """Add up tokens, and estimate their cost.

    $ claudefs usage --by block --since today
    $ claudefs usage --by project --on 'last month' -n 5  # the five dearest
    $ claudefs usage --by turn latest --sort cost_usd -n 3  # its three dearest turns
    $ claudefs usage --by session -p . --json | jq 'max_by(.output_tokens)'

    Each response of the model counts once, for the session that made it. The totals are lower
    bounds: Claude Code does not log its side calls, such as those for titles, and older versions
    do not log every final count.

    To set your own prices, put a prices.json in claudefs's config folder. If a row includes a
    model whose price is unknown, its cost_usd is null. In a pipe, the keys that you give to --by
    take the place of the column `day`, and a turn adds context_tokens, session_id and prompt.

    A turn is a prompt and all that answers it. Its row has the start of the prompt, and the size of
    the context at its last response. A subagent counts for the turn that started it.

    A block is one of the five-hour windows in which a subscription counts your use. A new block
    opens with the first response, in any project, after the last block closed, and starts on that
    hour. If Claude Code recorded when a limit resets, the block ends then.
    """
    from claudefs.stats.prices import AS_OF, default_file

    by, filters["session"] = by or ["day"], sessions + filters["session"] or None
    app.out.check_fields(Usage.of_group(dict.fromkeys(by)).json_keys())
    rows = list(map(to_json, claudefs.token_usage(app.root, by, **filters)))
    shown = [*rows, _total_row(rows, by)] if rows and app.out.for_people else rows
    titles = {}
    if "session" in by and "turn" not in by and app.out.for_people:
        from claudefs.sessions.titles import titles_by_id

        titles = titles_by_id(app.root, {row["session"] for row in rows}, app.redactor)
    view = _view_by(by, rows, titles, parse_zone(filters["tz"] or "local"))
    app.out.rows(shown, view, "no responses were logged that pass the filters")
    if rows:
        app.console.hint(f"costs are estimates, at the list prices of {AS_OF}")
    if unpriced := sorted({model for row in rows for model in row["unpriced_models"]}):
        file = human.path(filters["prices"] or default_file())
        app.console.warn(f"no price for {', '.join(unpriced)}; see {file}")


def _elapsed(milliseconds: int | None) -> str:
    if milliseconds is None:
        return ""
    if milliseconds < 1000:
        return f"{milliseconds}ms"
    seconds = milliseconds / 1000
    return f"{seconds:.1f}s" if seconds < 10 else human.duration(seconds)


def _tools_view(by: Sequence[str]) -> View:
    counts, times = ("calls", "failed", "refused"), ("total", "median", "max")
    columns = (
        Column("TOOL", key("tool"), "cyan", least=18),
        Column("NAME", key("name"), "yellow", least=18),
        *(Column(name.upper(), key(name, "{:,}".format), right=True) for name in counts),
        *(Column(name.upper(), key(f"{name}_ms", _elapsed), right=True) for name in times),
    )
    return View(ToolUsage, ("tool", *by, *counts, *(f"{name}_ms" for name in times)), columns)


@command(_tools_view([]), "tools", usage)
@options.several(
    "--by",
    among=TOOL_KEYS,
    metavar="name",
    help="Split each tool by its program, skill or type of subagent.",
)
@options.tools
@_sessions
@_zone
@options.listing(ToolUsage)
def tools(app: App, by: list[str], sessions: tuple[str, ...], **filters: Any) -> None:
    """Count the calls of each tool, with their failures and durations.

    $ claudefs usage tools --sort median_ms  # which are slow?
    $ claudefs usage tools --by name --tool Bash -n 10  # the ten most used programs
    $ claudefs usage tools --by name --tool Skill,Agent,Task --since 1mo

    A duration runs from a call to its result, so it includes any wait for permission. A call that
    a person refused or interrupted has not failed. Subagents' calls count, and a fork's copies do
    not.

    A command counts for its first program, leaving aside those that only prepare for another, such
    as cd, echo and sudo. In a pipe, --by name adds the column `name` after `tool`.
    """
    filters["session"] = sessions + filters["session"] or None
    rows = claudefs.tool_usage(app.root, by, **filters)
    app.out.rows(rows, _tools_view(by), "no calls were logged that pass the filters")
    if rows:
        app.console.hint("durations include any wait for permission")
