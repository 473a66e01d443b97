"""`claudefs todos`."""

from functools import partial
from typing import Any

import claudefs
from claudefs.base import human
from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.cli.commands.tasks import show_grouped, task_style
from claudefs.cli.output.printer import View
from claudefs.cli.output.table import Column, key
from claudefs.model.work import TODO_STATUSES, Todo

TODOS = View(
    Todo,
    ("session_id", "agent_id", "status", "content"),
    (
        Column("SESSION", key("session_id", human.short_id), "yellow", least=8),
        Column("AGENT", key("agent_id", human.short_id), "dim", least=8, spare=1),
        Column("", key("status", human.icon), task_style),
        Column("TODO", key("content"), least=30, main=True),
    ),
)


@command(TODOS)
@options.sessions
@options.project
@options.several(
    "--status",
    "statuses",
    among=TODO_STATUSES,
    help=f"Only items with one of these statuses: {', '.join(TODO_STATUSES)}.",
)
@options.history
@options.flag("--running", help="Only the checklists of sessions that are running.")
@options.listing(Todo, limit_help="Only the first N items.")
@options.board
def todos(app: App, sessions: tuple[str, ...], follow: bool, **given: Any) -> None:
    """List each session's last checklist, the newest session first.

    $ claudefs todos latest
    $ claudefs todos -p . --status pending,in_progress  # what was left undone?
    $ claudefs todos --running -f  # a live board

    A checklist is a session's task list or its last TodoWrite list, whichever it kept last.
    --history adds the items that were replaced. On a terminal that happens by itself, if you name
    a SESSION whose last checklist is empty. For owners and dependencies, see `tasks`.
    """
    if_empty = "no todo passes the filters" if options.has_filter(given) else "no todos"
    given["fall_back"] = app.out.is_terminal_view
    read = partial(claudefs.list_todos, app.root, sessions or None, **given)
    show_grouped(app, read, TODOS, if_empty, follow, given["sort"])
