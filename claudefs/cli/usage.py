"""`claudefs usage`."""

from typing import Any

import click

from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.model import to_json
from claudefs.model.usage import USAGE_KEYS, Usage
from claudefs.output import human
from claudefs.output.views.usage import USAGE, total_of, view_by
from claudefs.root import quietly
from claudefs.times import parse_zone


@command(USAGE, checks_fields=False)
@options.several(
    "--by",
    among=USAGE_KEYS,
    metavar="KEY,...",
    help=f"Any of {', '.join(USAGE_KEYS)}; day by default.",
)
@options.project
@options.option(
    "--session",
    completes="session",
    metavar="SESSION",
    help="Only this session, with its subagents.",
)
@options.option("--since", completes="time", metavar="TIME", help="From this time on.")
@options.option("--until", completes="time", metavar="TIME", help="Before this time.")
@click.option("--tz", metavar="ZONE", help="Days in this zone, such as UTC, Asia/Tokyo or +05:30.")
@options.option(
    "--prices", completes="file", metavar="FILE", help="Prices that override the built-in ones."
)
@options.also
def usage(app: App, by: list[str], **filters: Any) -> None:
    """Add up tokens, and estimate their cost.

    $ claudefs usage --since 2w
    $ claudefs usage --by month,model
    $ claudefs usage --by block --since today
    $ claudefs usage --by session -p . --json | jq 'max_by(.output_tokens)'

    Each response counts once, for the session that made it. Totals are lower bounds: clients log
    neither their side calls nor, in older versions, every final count. A row with a model of
    unknown price has a null cost_usd. Prices are read from prices.json in claudefs's config
    folder, where there is one. In a pipe, the --by keys take the place of `day`.

    A block is one of the five-hour windows that subscriptions count in. It opens at the hour of
    the first response, in any project, after the last one closed.
    """
    from claudefs.stats.prices import AS_OF, default_file
    from claudefs.stats.usage import token_usage

    by = by or ["day"]
    app.out.check_fields(Usage.of_group(dict.fromkeys(by)).json_keys())
    rows = list(map(to_json, token_usage(app.root, by, **filters)))
    shown = [*rows, total_of(rows, by)] if rows and app.out.for_people else rows
    titles = {}
    if "session" in by and app.out.for_people:
        from claudefs.sessions.listing import list_sessions

        titles = {
            session.id: session.title for session in list_sessions(quietly(app.root), measure=False)
        }
    view = view_by(by, rows, titles, parse_zone(filters["tz"] or "local"))
    app.out.rows(shown, view, "no responses were logged that pass the filters")
    if rows:
        app.console.hint(f"costs are estimates, at the list prices of {AS_OF}")
    if unpriced := sorted({model for row in rows for model in row["unpriced_models"]}):
        app.console.warn(f"no price for {', '.join(unpriced)}; see {human.path(default_file())}")
