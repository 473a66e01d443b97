"""`claudefs usage`."""

from typing import Any

import click

import claudefs
from claudefs.base import human
from claudefs.base.root import quietly
from claudefs.base.times import parse_zone
from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.cli.output.views.usage import USAGE, total_row, view_by
from claudefs.model import to_json
from claudefs.model.usage import USAGE_KEYS, Usage


@command(USAGE, checks_fields=False)
@options.several(
    "--by",
    among=USAGE_KEYS,
    metavar="KEY,...",
    help=f"Add up by any of {', '.join(USAGE_KEYS)}. The default is day.",
)
@options.project
@options.repeatable("--session", of="session", help="Only this session, with its subagents.")
@options.option("--since", completes="time", metavar="TIME", help="From this time on.")
@options.option("--until", completes="time", metavar="TIME", help="Before this time.")
@click.option(
    "-n", "--limit", type=options.COUNT, metavar="N", help="Only the latest or the dearest N rows."
)
@click.option(
    "--tz", metavar="ZONE", help="Count days in this time zone, such as UTC, Asia/Tokyo or +05:30."
)
@options.option(
    "--prices",
    completes="file",
    metavar="FILE",
    help="A JSON file of prices that override the built-in ones.",
)
@options.also
def usage(app: App, by: list[str], **filters: Any) -> None:
    """Add up tokens, and estimate their cost.

    $ claudefs usage --since 2w
    $ claudefs usage --by month,model
    $ claudefs usage --by block --since today
    $ claudefs usage --by session -p . --json | jq 'max_by(.output_tokens)'

    Each response of the model counts once, for the session that made it. The totals are lower
    bounds: Claude Code does not log its side calls, such as those for titles, and older versions
    do not log every final count.

    To set your own prices, put a prices.json in claudefs's config folder. If a row includes a
    model whose price is unknown, its cost_usd is null. In a pipe, the keys that you give to --by
    take the place of the column `day`.

    A block is one of the five-hour windows in which a subscription counts your use. A new block
    opens with the first response, in any project, after the last block closed, and starts on that
    hour.
    """
    from claudefs.stats.prices import AS_OF, default_file

    by = by or ["day"]
    app.out.check_fields(Usage.of_group(dict.fromkeys(by)).json_keys())
    rows = list(map(to_json, claudefs.token_usage(app.root, by, **filters)))
    shown = [*rows, total_row(rows, by)] if rows and app.out.for_people else rows
    titles = {}
    if "session" in by and app.out.for_people:
        titles = {
            session.id: session.title
            for session in claudefs.list_sessions(quietly(app.root), measure=False)
        }
    view = view_by(by, rows, titles, parse_zone(filters["tz"] or "local"))
    app.out.rows(shown, view, "no responses were logged that pass the filters")
    if rows:
        app.console.hint(f"costs are estimates, at the list prices of {AS_OF}")
    if unpriced := sorted({model for row in rows for model in row["unpriced_models"]}):
        file = human.path(filters["prices"] or default_file())
        app.console.warn(f"no price for {', '.join(unpriced)}; see {file}")
