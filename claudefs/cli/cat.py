"""`claudefs cat`."""

from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.cli.events import print_records
from claudefs.errors import UsageError
from claudefs.output.conversation import EVENTS, Conversation
from claudefs.transcript.filters import EventFilter


@command(EVENTS)
@options.argument("sessions", completes="session", nargs=-1, metavar="[SESSION]...")
@options.flag("-a", "--all", "everything", help="Every session, with its subagents.")
@options.flag("--active", help="Leave out what a rewind abandoned.")
@options.event_filters()
def cat(
    app: App,
    sessions: tuple[str, ...],
    everything: bool,
    active: bool,
    project: str | None,
    wanted: EventFilter,
    raw: bool,
    full: bool,
) -> None:
    """Print whole sessions.

    $ claudefs cat latest --kind prompt,reply  # just the conversation
    $ claudefs cat --all --tool Bash --kind tool_call --ndjson | jq -r .input.command
    $ claudefs cat --all --errors --since today

    Events come in file order. What a fork copied is printed once, for the original. --active keeps
    what came before compactions, and both of two parallel tool calls.
    """
    from claudefs.sessions.events import family_of, read_all, read_named
    from claudefs.sessions.resolve import find_session

    if everything and sessions:
        raise UsageError("name sessions or give --all, not both")
    if everything:
        parsed_records = read_all(app.root, project, wanted, active)
    else:
        files = [find_session(app.root, name, project) for name in sessions or (None,)]
        parsed_records = read_named(
            app.root, [family_of(app.root, f, wanted) for f in files], wanted, active
        )
    draw = Conversation(app.console, full=full, headings=everything or len(sessions) > 1).draw
    if not print_records(app, parsed_records, draw, raw=raw):
        app.console.hint("no events pass the filters; `--kind all` shows bookkeeping too")
