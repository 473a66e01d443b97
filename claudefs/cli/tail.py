"""`claudefs tail`."""

import re
from collections.abc import Iterable

import click

from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.cli.events import print_records
from claudefs.errors import UsageError
from claudefs.output.conversation import EVENTS, Conversation
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.reader import ParsedRecord, drop_first


def _parse_count(text: str) -> tuple[int | None, int]:
    """How many events to keep from the end (None for all), and how many to skip from the start."""
    if not re.fullmatch(r"[+-]?[0-9]{1,18}", text):
        raise UsageError(f"{text!r} is neither N nor +N")
    return (None, max(int(text) - 1, 0)) if text[0] == "+" else (abs(int(text)), 0)


@command(EVENTS)
@options.session
@click.option(
    "-n",
    "--lines",
    "count",
    type=options.Parsed("N|+N", _parse_count),
    default="10",
    help="The last N events (10 by default), or with +N all from the Nth on.",
)
@options.flag("-f", "--follow", help="Go on, printing each new event as it is written.")
@options.poll
@options.event_filters()
def tail(
    app: App,
    session: str | None,
    project: str | None,
    count: tuple[int | None, int],
    follow: bool,
    poll: bool,
    wanted: EventFilter,
    raw: bool,
    full: bool,
) -> None:
    """Print the end of a session, and follow it.

    $ claudefs tail -f  # follow this project's newest session
    $ claudefs tail 5161f5b3 -n 5 --kind prompt,reply
    $ claudefs tail -f --subagents --kind tool_call --ndjson | jq -r .text

    Following survives a file that is cut, rewritten or moved to another project. Given a path
    or a whole id, it waits for a file that is not there yet.
    """
    from claudefs.sessions.events import family_of, read_last, read_named
    from claudefs.sessions.resolve import find_session

    last, skipped = count
    parsed_records: Iterable[ParsedRecord]
    app.console.never_page()
    if follow:
        from claudefs.live.follow import follow as follow_session

        parsed_records = follow_session(app.root, session, project, wanted, last, app.wakeups(poll))
    else:
        family = family_of(app.root, find_session(app.root, session, project), wanted)
        if last is None:
            parsed_records = read_named(app.root, [family], wanted)
        else:
            parsed_records = read_last(app.root, family, wanted, last)
    draw = Conversation(app.console, full=full).draw
    if not print_records(app, drop_first(skipped, parsed_records), draw, raw=raw, endless=follow):
        app.console.hint("no events pass the filters; `--kind all` shows bookkeeping too")
