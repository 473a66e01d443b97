"""`claudefs todos`."""

from typing import Any

import click

import claudefs
from claudefs.base import system
from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.cli.output.views.work import TODOS
from claudefs.model.work import TODO_STATUSES


@command(TODOS)
@options.session
@options.project
@options.several(
    "--status",
    "statuses",
    among=TODO_STATUSES,
    metavar="STATUS,...",
    help=f"Only items with one of these statuses: {', '.join(TODO_STATUSES)}.",
)
@options.history
@click.option("-n", "--limit", type=options.COUNT, metavar="N", help="Only the first N items.")
def todos(app: App, session: str | None, **given: Any) -> None:
    """List the checklists that agents keep for themselves.

    $ claudefs todos latest
    $ claudefs todos -p . --history --status pending,in_progress  # what was left undone?

    Current versions of Claude Code write no todo files. So for a session that is running, or
    that you name, you get the checklist of its last TodoWrite call.

    --history gives every item that any such call ever listed. On a terminal that happens by
    itself, if you name a SESSION whose checklist is empty. Many sessions keep a task list instead:
    see `tasks`.
    """
    found = claudefs.list_todos(app.root, session, fall_back=app.out.is_terminal_view, **given)
    if_empty = "no todo passes the filter" if given["statuses"] else "no todos"
    if session is None and not given["history"]:
        if_empty += " in the files or a running session; name a session, or give --history"
    instead = system.shell_line("claudefs", "tasks", session) if session else "claudefs tasks"
    app.out.rows(found, TODOS, f"{if_empty}; for task lists, try `{instead}`")
