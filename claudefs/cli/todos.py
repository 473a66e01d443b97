"""`claudefs todos`.

The library is imported only when a command runs, which saves help and Tab over 5 ms.
"""

from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.output.views.work import TODOS


@command(TODOS)
@options.session
@options.project
@options.history
def todos(app: App, session: str | None, project: str | None, history: bool) -> None:
    """List the checklists that agents keep for themselves.

    $ claudefs todos latest
    $ claudefs todos -p . --history --json | jq '.[] | select(.status != "completed")'

    Current clients write no todo files, so one SESSION falls back on its last TodoWrite call,
    and --history gives every item that any call ever listed.
    """
    from claudefs.todos import list_todos

    reads_transcripts = history or session is not None
    if_empty = (
        "no todos" if reads_transcripts else "no todo files; name a session, or give --history"
    )
    app.out.rows(list_todos(app.root, session, project=project, history=history), TODOS, if_empty)
