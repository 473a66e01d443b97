"""`claudefs wait`.

The library is imported only when a command runs, which saves help and Tab over 5 ms.
"""

import re

import click

from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import Group, command
from claudefs.model.live import AWAITABLE_STATUSES
from claudefs.output.views.live import PROCESSES
from claudefs.output.views.teams import MESSAGES
from claudefs.output.views.work import TASKS

wait = Group(
    "wait",
    """Block until a session, a task or a message is where you want it.

    $ claudefs wait session --status waiting && notify-send 'Claude needs you'
    $ claudefs wait tasks shop-crew 3 4 --timeout 20m
    $ claudefs wait message team-lead --from builder --type idle_notification

    Each prints the record that ended the wait. Exit 1 means that it can no longer happen, and
    124 that the time ran out.
    """,
)

_waiting = options.together(
    options.option(
        "--since",
        completes="time",
        type=options.TIME,
        help="It must have happened after this time.",
    ),
    options.timeout,
    options.poll,
    options.project,
)


@command(PROCESSES, "session", wait, needs_root=False)
@options.session
@options.several(
    "--status",
    "statuses",
    among=AWAITABLE_STATUSES,
    metavar="STATUS,...",
    help="Any of idle, waiting, busy and exited. The default is all but busy.",
)
@_waiting
def session_(
    app: App,
    session: str | None,
    statuses: list[str],
    since: str | None,
    timeout: float | None,
    poll: bool,
    project: str | None,
) -> None:
    """Wait until a session is idle, waits for someone, or has exited.

    $ sent=$(claudefs inbox send session:latest 'Run the tests' --fields timestamp)
    $ claudefs wait session latest --status idle --since "$sent" --timeout 10m

    A status that already holds returns at once, unless --since asks for a later one. A session
    is idle once its turn has ended, even while a background command runs on. One that no process
    has registered counts as exited.
    """
    from claudefs.live.wait_session import wait_for_session

    app.prepare_to_wait()
    process = wait_for_session(
        app.root,
        session,
        statuses=statuses,
        since=since,
        timeout=timeout,
        poll=poll,
        project=project,
    )
    app.out.one(process, PROCESSES)


@command(TASKS, "tasks", wait, needs_root=False)
@options.argument("task_list", completes="task_list", metavar="LIST")
@options.argument("ids", completes="task", metavar="[ID]...", nargs=-1)
@_waiting
def tasks(
    app: App,
    task_list: str,
    ids: tuple[str, ...],
    since: str | None,
    timeout: float | None,
    poll: bool,
    project: str | None,
) -> None:
    """Wait until these tasks, or all of a list, are completed.

    $ claudefs wait tasks shop-crew 3 --timeout 20m

    The client wipes a finished list, so a task that is gone is judged by what was last seen of
    it, or else by the transcripts: exit 1 unless it was completed. An id that is higher than any
    so far, or a list that never had a task, is waited for.
    """
    from claudefs.live.wait_tasks import wait_for_tasks

    app.prepare_to_wait()
    task_ids = [word for text in ids for word in options.words(text)]
    done = wait_for_tasks(
        app.root, task_list, task_ids, since=since, timeout=timeout, poll=poll, project=project
    )
    app.out.rows(done, TASKS)


@command(MESSAGES, "message", wait, needs_root=False)
@options.argument("address", completes="address", required=False)
@options.mail_filters
@click.option("--match", type=options.REGEX, help="Only if its text matches this.")
@_waiting
def message(
    app: App,
    address: str | None,
    senders: list[str],
    types: list[str],
    match: re.Pattern[str] | None,
    since: str | None,
    timeout: float | None,
    poll: bool,
    project: str | None,
) -> None:
    """Wait for a message.

    $ sent=$(claudefs inbox send builder 'Build it' --fields timestamp)
    $ claudefs wait message team-lead --from builder --match 'built|failed' --since "$sent"

    Without --since, only a message that arrives from now on counts. One that the client removes
    before it can be read is found in the recipient's transcript.
    """
    from claudefs.live.wait_message import wait_for_message

    app.prepare_to_wait()
    found = wait_for_message(
        app.root,
        address,
        senders=senders,
        types=types,
        match=match,
        since=since,
        timeout=timeout,
        poll=poll,
        project=project,
    )
    app.out.one(found, MESSAGES)
