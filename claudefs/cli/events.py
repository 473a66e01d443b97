"""How `tail`, `cat` and `grep` print what they read."""

from collections.abc import Callable, Iterable
from itertools import groupby

from claudefs.cli.app import App
from claudefs.errors import UsageError
from claudefs.model.events import Event
from claudefs.output.conversation import EVENTS
from claudefs.output.redacted import redact_event, redact_line
from claudefs.transcript.reader import ParsedRecord


def print_records(
    app: App,
    parsed_records: Iterable[ParsedRecord],
    draw: Callable[[Event], Iterable[str]],
    *,
    raw: bool,
    endless: bool = False,
) -> int:
    """Return how many events or lines were printed."""
    if not raw:
        events = (event for parsed in parsed_records for event in parsed.events)
        if app.redactor:
            events = (redact_event(event, app.redactor) for event in events)
        return app.out.stream(events, EVENTS, draw, endless=endless)
    if app.out.fields or app.out.form == "nul":
        raise UsageError("--raw prints whole lines, so it goes with neither --fields nor -0")
    # A search gives each event of a line apart.
    by_line = groupby(
        (r for r in parsed_records if r.events), lambda parsed: (parsed.offset, parsed.raw)
    )
    lines = (line for (_, line), _ in by_line)
    if app.redactor:
        lines = (redact_line(line, app.redactor) for line in lines)
    return app.out.encoded(lines, endless=endless)
