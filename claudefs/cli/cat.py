"""`claudefs cat`."""

from typing import Any

import claudefs
from claudefs.base.errors import UsageError
from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.cli.events import NOTHING_PASSES, event_filters, print_events
from claudefs.cli.output.conversation import EVENTS, Conversation


@command(EVENTS)
@options.argument("sessions", completes="session", nargs=-1, metavar="[SESSION]...")
@options.flag("-a", "--all", "everything", help="Print every session, with its subagents.")
@options.flag("--active", help="Leave out what a rewind abandoned.")
@event_filters()
@options.also
def cat(
    app: App, sessions: tuple[str, ...], everything: bool, raw: bool, full: bool, **given: Any
) -> None:
    """Print whole sessions.

    $ claudefs cat latest --kind prompt,reply  # just the conversation
    $ claudefs cat --all --tool Bash --kind tool_call --ndjson | jq -r .input.command
    $ claudefs cat --all --errors --since today

    It prints events in the order of the transcript. An event is one thing that happened, such as a
    prompt, a reply or a tool call. A forked session begins with a copy of its original's events,
    and these are printed once, under the original.

    --active leaves out what you abandoned with a rewind. It keeps what came before a compaction,
    and both of two parallel tool calls.
    """
    if everything and sessions:
        raise UsageError("name sessions or give --all, not both")
    events = claudefs.read_events(
        app.root,
        sessions or None,
        here=not everything,
        redact=app.redactor or False,
        thorough=app.strict,
        **given,
    )
    draw = Conversation(app.console, full=full, headings=everything or len(sessions) > 1).draw
    if not print_events(app, events, draw, raw=raw):
        app.console.hint(NOTHING_PASSES)
