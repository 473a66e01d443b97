"""`claudefs wait`."""

from typing import Any

import claudefs
from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import Group, command
from claudefs.cli.commands.inbox import MESSAGE
from claudefs.cli.commands.live import PROCESSES
from claudefs.cli.commands.tasks import TASKS
from claudefs.model.live import AWAITABLE_STATUSES

wait = Group(
    "wait",
    """Wait for a session to stop, tasks to finish or mail to come.

    $ claudefs wait session --status waiting && notify-send 'Claude needs you'
    $ claudefs wait tasks shop-crew 3 4 --timeout 20m
    $ claudefs wait message team-lead --from builder --match 'built|failed'

    Each of these prints the session, tasks or message that ended the wait. The exit status is 0
    only if it happened. It is 1 if it can no longer happen, 124 if the time ran out, and 3 if the
    output's pipe was closed first. To ask an agent and get its answer, use `inbox send --reply`.
    """,
)

_waiting = options.together(
    options.option("--since", completes="time", help="Count only what happened after this time."),
    options.timeout,
    options.unattended,
    options.poll,
    options.project,
)


@command(PROCESSES, "session", wait, needs_root=False)
@options.session
@options.several(
    "--status",
    "statuses",
    among=AWAITABLE_STATUSES,
    help="Wait for any of idle, waiting, busy and exited. The default is all but busy.",
)
@_waiting
def session_(app: App, **given: Any) -> None:
    """Wait until a session is idle, waits for someone, or has exited.

    $ claudefs wait session --status idle --unattended --timeout 10m

    Without SESSION it is the one that runs in this project. If the session already has the status,
    the command returns at once, unless --since asks for a later change. A session is idle once its
    turn has ended, even if a background command is still running. A subagent, or a teammate in the
    lead's process, is refused: use `wait message`.
    """
    app.prepare_to_wait()
    process = claudefs.wait_for_session(app.root, **given)
    app.out.one(process, PROCESSES)


@command(TASKS, "tasks", wait, needs_root=False)
@options.argument("task_list", completes="task_list", metavar="LIST")
@options.argument("ids", completes="task", metavar="[ID]...", nargs=-1)
@_waiting
def tasks(app: App, ids: tuple[str, ...], **given: Any) -> None:
    """Wait until these tasks, or all of a list, are completed.

    $ claudefs wait tasks shop-crew 3 --timeout 20m

    Claude Code deletes a list once it is finished. So a task that is gone is judged by its last
    status that was seen, or else by the transcripts, and the exit status is 1 unless it was
    completed. It is also 1 once the list's team is gone. A timeout lists the open tasks.

    You can wait for a task that does not exist yet, if its id is higher than any so far, or if the
    list has never had a task.
    """
    app.prepare_to_wait()
    task_ids = [word for text in ids for word in options.words(text)]
    done = claudefs.wait_for_tasks(app.root, ids=task_ids, **given)
    app.out.rows(done, TASKS)


@command(MESSAGE, "message", wait, needs_root=False)
@options.argument("address", completes="address", required=False)
@options.mail_filters
@options.option("--match", multiple=True, type=options.REGEX, help="Only if its words match this.")
@_waiting
def message(app: App, **given: Any) -> None:
    """Wait until an agent gets a message.

    $ claudefs wait message team-lead --from builder --match 'built|failed' --since 5m

    Without --since, only a message that arrives from now on counts. If Claude Code removes the
    message before claudefs can read it, it is found in the recipient's transcript.
    """
    app.prepare_to_wait()
    found = claudefs.wait_for_message(app.root, **given)
    app.out.one(found, MESSAGE)
