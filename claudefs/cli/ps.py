"""`claudefs ps`.

The library is imported only when a command runs, which saves help and Tab over 5 ms.
"""

from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.output.views.live import PROCESSES


@command(PROCESSES)
@options.project
@options.flag("-a", "--all", "exited", help="Also records whose process is dead.")
@options.also
def ps(app: App, project: str | None, exited: bool) -> None:
    """List running sessions: first those that wait for you.

    $ claudefs ps
    $ claudefs ps --json | jq -r '.[] | select(.status == "waiting") | .title'

    A status is waiting, busy or idle; `unknown` for a process in another pid namespace, such as
    a container; or, with --all, `exited`. A session whose turn has ended is idle, even while a
    command that it started runs on. A background job (`claude --bg`) is marked `(bg)`, and has
    the keys `background` and `job_id`. Clients as old as 2.1.49 do not register themselves.
    """
    from claudefs.processes import list_processes

    found = list_processes(app.root, project=project, include_exited=exited)
    app.out.rows(found, PROCESSES, "no session is running")
