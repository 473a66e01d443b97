"""`claudefs ps`."""

import claudefs
from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.cli.output.views.live import PROCESSES


@command(PROCESSES)
@options.project
@options.flag("-a", "--all", "exited", help="Also list sessions whose process has exited.")
@options.also
def ps(app: App, project: tuple[str, ...], exited: bool) -> None:
    """List running sessions, with those that wait for you first.

    $ claudefs ps
    $ claudefs ps --json | jq -r '.[] | select(.status == "waiting") | .title'

    A session is `waiting` for you, `busy` or `idle`. It is idle once its turn has ended, even if a
    command that it started is still running. The status is `unknown` for a process in another pid
    namespace, such as a container. --all adds sessions that have `exited`.

    A background job (`claude --bg`) is marked `(bg)`, and its JSON has the keys `background` and
    `job_id`. Versions of Claude Code as old as 2.1.49 do not record that they are running, so they
    are not listed.
    """
    found = claudefs.list_processes(app.root, project=project, include_exited=exited)
    app.out.rows(found, PROCESSES, "no session is running")
