"""How `tail`, `cat` and `grep` choose events, and print them."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from claudefs.base.errors import UsageError
from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.output.conversation import EVENTS
from claudefs.model.events import KINDS, Event
from claudefs.transcript.filters import EventFilter

if TYPE_CHECKING:
    from claudefs.sessions.events import Events

NOTHING_PASSES = "no events pass the filters; `--kind all` shows bookkeeping too"


def event_filters(*, searching: bool = False) -> options.Decorator:
    """Declare the filters of `tail`, `cat` and `grep`, and pass them on as one `wanted`."""

    def gathering(function: options.Function) -> options.Function:
        @wraps(function)
        def gather(app: App, *, subagents: bool | None, kinds: list[str], **rest: Any) -> Any:
            if subagents is None:
                subagents = searching or bool(rest.get("everything") or rest.get("team"))
            if not kinds and rest["raw"] and not searching:
                kinds = ["all"]
            named = {name: rest.pop(name) for name in ("tools", "errors", "since", "until")}
            wanted = EventFilter(kinds=kinds, subagents=subagents, **named)
            if app.out.for_people and not (searching or rest["raw"] or rest["full"]):
                wanted = wanted.without_routine()
            app.out.full = rest["full"]
            return function(app, wanted=wanted, **rest)

        return gather

    kinds_help = (
        f"Only these kinds of event: {', '.join(KINDS)}, or all. The default is all but meta. A"
        " minus leaves one out, as in all,-hook."
    )
    return options.together(
        options.project,
        options.several(
            "-k",
            "--kind",
            "kinds",
            among=(*KINDS, "all"),
            excludes=True,
            metavar="KIND,...",
            help=kinds_help,
        ),
        options.several(
            "--tool",
            "tools",
            completes="tool",
            metavar="GLOB",
            help="Only the calls and results of these tools, such as Bash or 'mcp__*'.",
        ),
        options.flag("--errors", help="Only what failed."),
        options.period,
        click.option("--subagents/--no-subagents", default=None, help="Include subagents, or not."),
        options.flag("--raw", help="Print the transcript's own JSON lines instead of events."),
        options.flag("--full", help="On a terminal, cut nothing short."),
        options.redaction,
        gathering,
    )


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
