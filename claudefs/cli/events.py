"""How `tail`, `cat` and `grep` print what they read."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from claudefs.cli.app import App
from claudefs.errors import UsageError
from claudefs.model.events import Event
from claudefs.output.conversation import EVENTS

if TYPE_CHECKING:
    from claudefs.sessions.events import Events

NOTHING_PASSES = "no events pass the filters; `--kind all` shows bookkeeping too"


def print_events(
    app: App,
    events: "Events",
    draw: Callable[[Event], Iterable[str]],
    *,
    raw: bool,
    endless: bool = False,
) -> int:
    """Print the events, or with `raw` their lines, and return how many there were."""
    if not raw:
        return app.out.stream(events, EVENTS, draw, endless=endless)
    if app.out.fields or app.out.form == "nul":
        raise UsageError("--raw prints whole lines, so it goes with neither --fields nor -0")
    return app.out.encoded(events.lines(), endless=endless)
