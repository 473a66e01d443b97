"""`claudefs ps` and `claudefs watch`."""

from functools import partial
from typing import Any

import claudefs
from claudefs.base import human
from claudefs.base.paths import base_name
from claudefs.cli import board, options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.cli.output.agents import doing, status_of, status_style
from claudefs.cli.output.printer import View
from claudefs.cli.output.table import Column, key
from claudefs.model.live import RESOURCES, Change, Process

PROCESSES = View(
    Process,
    ("pid", "session_id", "status", "status_since", "waiting_for", "cwd", "title", "tool_call"),
    (
        Column("PID", key("pid"), "dim", spare=3, right=True),
        Column("SESSION", key("session_id", human.short_id), "yellow"),
        Column("STATUS", status_of, status_style),
        Column("FOR", key("status_since", human.since), right=True),
        Column(
            "PROJECT",
            key("cwd", human.path),
            "blue",
            least=12,
            spare=1,
            keep_end=True,
            brief=base_name,
        ),
        Column("TITLE", key("title"), least=12, main=True),
        Column("ON", doing, status_style, least=36, main=True),
    ),
)
CHANGES = View(Change, ("timestamp", "resource", "action", "path", "record"))


@command(PROCESSES)
@options.project
@options.flag("-a", "--all", "include_exited", help="Also list sessions whose process has exited.")
@options.listing(Process)
@options.board
def ps(app: App, follow: bool, **given: Any) -> None:
    """List running sessions, with those that wait for you first.

    $ claudefs ps
    $ claudefs ps -f  # a live board
    $ claudefs ps --json | jq -r '.[] | select(.status == "waiting") | .title'

    A session is `waiting` for you, `busy` or `idle`. It is idle once its turn has ended, even if a
    command that it started is still running. The status is `unknown` for a process in another pid
    namespace, such as a container. --all adds sessions that have `exited`.

    A background job (`claude --bg`) is marked `(bg)`, and its JSON has the keys `background` and
    `job_id`. Versions of Claude Code as old as 2.1.49 do not record that they are running, so they
    are not listed.
    """
    read = partial(claudefs.list_processes, app.root, **given)
    draw = partial(app.out.rows, view=PROCESSES, empty="no session is running")
    board.show(app, read, draw, follow, "process")


@command(CHANGES, needs_root=False)
@options.several(
    "-r",
    "--resource",
    "resources",
    among=RESOURCES,
    help=f"Watch only some of these: {', '.join(RESOURCES)}.",
)
@options.project
@options.repeatable(
    "--team", of="team", help="Only this team: its mail, its tasks, its lead and its teammates."
)
@options.repeatable(
    "--session", of="session", help="Only this session, and the team that it leads."
)
@options.flag("--initial", help="First print the present state, except past events.")
@options.option(
    "--debounce",
    type=options.DURATION,
    default="500ms",
    help="Report a rewritten file once it has not changed for this long; 500ms by default.",
)
@options.poll
def watch(
    app: App, resources: list[str], initial: bool, debounce: float, poll: bool, **selection: Any
) -> None:
    """Print each change to sessions, tasks, mail and more, live.

    $ claudefs watch -p .
    $ claudefs watch -r task --ndjson | jq 'select(.record.status == "completed")'

    It runs until you stop it. In the JSON of a change, `action` is created, updated or deleted.
    `record` is the thing that changed, as a command such as `tasks` or `sessions` would print it.
    After an update, `previous` has the old values of the keys that changed.

    Once it has printed "ready" on standard error, it misses nothing. --debounce never delays mail,
    or the events of a conversation.
    """
    from claudefs.cli.output.changes import Changes
    from claudefs.live.labels import Labels
    from claudefs.live.watch.changes import typed_changes
    from claudefs.live.watch.filter import WatchFilter

    def say_ready() -> None:
        app.console.notice(f"ready, watching {human.path(app.root.path)}")

    app.prepare_to_wait(endless=True)
    watched, wanted = resources or RESOURCES, WatchFilter(app.root, **selection)
    changes = typed_changes(
        app.root, watched, wanted, say_ready, initial=initial, debounce=debounce, poll=poll
    )
    labels = Labels(app.root, of_teams=bool(selection["team"]))
    draw = Changes(app.console, app.root, labels, watched).draw
    records = changes if app.out.for_people else (change.as_change() for change in changes)
    app.out.stream(records, CHANGES, draw, endless=True)
