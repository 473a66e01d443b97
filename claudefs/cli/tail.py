"""`claudefs tail`."""

import re
from typing import Any

import click

from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.cli.events import NOTHING_PASSES, print_events
from claudefs.errors import UsageError
from claudefs.output.conversation import EVENTS, Conversation
from claudefs.transcript.filters import EventFilter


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
    last, skip = count
    shared: dict[str, Any] = {
        "project": project,
        "wanted": wanted,
        "last": last,
        "skip": skip,
        "redact": app.redactor or False,
    }
    app.console.never_page()
    if follow:
        from claudefs.live.follow import follow_events

        app.prepare_to_wait()
        events = follow_events(app.root, session, poll=poll, **shared)
    else:
        from claudefs.sessions.events import read_events

        events = read_events(app.root, session, here=True, **shared)
    draw = Conversation(app.console, full=full).draw
    if not print_events(app, events, draw, raw=raw, endless=follow):
        app.console.hint(NOTHING_PASSES)
