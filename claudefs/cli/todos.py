"""`claudefs todos`.

The library is imported only when a command runs, which saves help and Tab over 5 ms.
"""

import shlex

from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.model.work import TODO_STATUSES
from claudefs.output.views.work import TODOS


@command(TODOS)
@options.session
@options.project
@options.several(
    "--status", among=TODO_STATUSES, metavar="STATUS,...", help=f"Only {', '.join(TODO_STATUSES)}."
)
@options.history
def todos(
    app: App, session: str | None, project: str | None, status: list[str], history: bool
) -> None:
    """List the checklists that agents keep for themselves.

    $ claudefs todos latest
    $ claudefs todos -p . --history --status pending,in_progress  # what was left undone?

    Current clients write no todo files, so one SESSION falls back on its last TodoWrite call,
    and --history gives every item that any call ever listed. A terminal gets that history
    for a SESSION whose list is empty. Many sessions keep a task list instead: see `tasks`.
    """
    from claudefs.todos import list_todos

    found = list_todos(
        app.root,
        session,
        project=project,
        history=history,
        statuses=status,
        fall_back=app.out.is_terminal_view,
    )
    if_empty = "no todo passes the filter" if status else "no todos"
    if session is None and not history:
        if_empty += " in the files; name a session, or give --history"
    instead = shlex.join(["claudefs", "tasks", session] if session else ["claudefs", "tasks"])
    app.out.rows(found, TODOS, f"{if_empty}; for task lists, try `{instead}`")
