"""`claudefs plans`."""

from collections.abc import Iterator
from typing import Any

import claudefs
from claudefs.base import human
from claudefs.base.disk.files import read_bytes
from claudefs.base.screen_text import safe
from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import Group, command
from claudefs.cli.output.console import Console
from claudefs.cli.output.printer import View
from claudefs.cli.output.table import Column, key
from claudefs.model.work import Plan, PlanText

plans = Group(
    "plans",
    """List the plans that plan mode wrote, or read one.

    $ claudefs plans -p .
    $ claudefs plans show  # the newest

    `plans NAME` is short for `plans show NAME`.
    """,
    name_means_show=True,
)


def _short_ids(ids: list[str]) -> str:
    return " ".join(map(human.short_id, ids))


def _coloured_source(markdown: str, console: Console) -> Iterator[str]:
    """Give Markdown line for line, with its headings and its blocks of code in colour."""
    is_code = False
    for line in safe(markdown).removesuffix("\n").split("\n"):
        if line.lstrip().startswith("```"):
            is_code = not is_code
            yield console.paint(line, "dim")
        elif is_code:
            yield console.paint(line, "cyan")
        else:
            yield console.paint(line, "bold" if line.startswith("#") else "")


PLANS = View(
    Plan,
    ("name", "modified", "session_ids", "title"),
    (
        Column("NAME", key("name"), "yellow", least=28),
        Column("MODIFIED", key("modified", human.ago), "dim"),
        Column("PROJECT", key("project", human.path), "blue", least=14, spare=1, keep_end=True),
        Column("SESSIONS", key("session_ids", _short_ids), "dim", least=8, spare=2),
        Column("TITLE", key("title"), least=26, main=True),
    ),
)
PLAN = View(PlanText, ("content",))


@command(PLANS, "list", plans)
@options.project
@options.listing(Plan, limit_help="Only the newest N.")
def list_(app: App, **given: Any) -> None:
    """List plans, the newest first, with the sessions that they belong to.

    $ claudefs plans list -p . --fields name,title

    If a plan's file is gone, or the setting plansDirectory put it outside the root, you get the
    plan as the transcripts last recorded it. Its `source` is then `transcript`, and its file is
    never opened. A plan that was replaced by a later one of the same name is listed as NAME~1,
    NAME~2 and so on. A draft that was rejected and then rewritten is no plan of its own.
    """
    if_empty = "no plan passes the filters" if options.has_filter(given) else "no plans"
    app.out.rows(claudefs.list_plans(app.root, **given), PLANS, if_empty)


@command(PLAN, "show", plans, draws=True)
@options.argument("plan", completes="plan", metavar="[NAME]", required=False)
@options.project
@options.also
def show(app: App, plan: str | None, project: tuple[str, ...]) -> None:
    """Show a plan: rendered on a terminal, and as the file itself in a pipe.

    $ claudefs plans show vast-sparking > PLAN.md

    NAME is a plan's name or title, a unique part of either, or the SESSION that wrote the plan.
    The default is the newest plan.
    """
    found = claudefs.show_plan(app.root, plan, project=project)
    if app.out.for_people:
        from claudefs.cli.output.markdown_view import rendered

        app.console.write(rendered(found.content, app.console))
    elif not app.out.takes_drawings:
        app.out.one(found, PLAN)
    elif app.console.color:
        app.out.lines(_coloured_source(found.content, app.console))
    elif found.source == "file":
        app.console.write_bytes(read_bytes(found.path))
    else:
        app.console.write_bytes(found.content.encode(errors="replace"))
