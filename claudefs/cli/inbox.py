"""`claudefs inbox`.

The library is imported only when a command runs, which saves help and Tab over 5 ms.
"""

import io
import os
from typing import TextIO

import click

from claudefs import codec
from claudefs.cli import FAILED, options
from claudefs.cli.app import App
from claudefs.cli.command import Group, command
from claudefs.disk.files import decode_text, open_any
from claudefs.errors import ClaudefsError, UsageError
from claudefs.model.teams import MEMBER_COLORS, PLAIN_TYPE, Receipt
from claudefs.output.views.teams import MESSAGES, RECEIPTS, draw_whole_messages

inbox = Group(
    "inbox",
    """Read the mail between agents, or send them a message.

    $ claudefs inbox team-lead@shop-crew --unread
    $ claudefs inbox send researcher 'The build is red' --wait --timeout 30s

    An ADDRESS says whose mail it is. AGENT@TEAM is one member of a team, and AGENT alone is enough
    if only one team has that member. @TEAM is all members of a team, and session:SESSION is a
    running session.
    """,
)


def _parse_payload(text: str) -> codec.Json:
    try:
        payload = codec.loads_text(text)
    except codec.DecodeError as error:
        raise UsageError(f"it is not JSON: {error}") from None
    if type(payload) is not dict:
        raise UsageError("it is not a JSON object")
    return payload


@command(MESSAGES, "list", inbox)
@options.argument("address", completes="address", required=False)
@options.project
@options.flag("--unread", help="Only mail that its recipient has not picked up.")
@options.mail_filters
@options.period
@options.history
@click.option("-n", "--limit", type=options.COUNT, metavar="N", help="Only the newest N.")
@options.flag("--full", help="On a terminal, show each message whole.")
def list_(
    app: App,
    address: str | None,
    project: tuple[str, ...],
    unread: bool,
    senders: list[str],
    types: list[str],
    since: str | None,
    until: str | None,
    history: bool,
    limit: int | None,
    full: bool,
) -> None:
    """List agents' mail, the newest first. It marks nothing as read.

    $ claudefs inbox team-lead -n 3 --full  # read the lead's latest mail
    $ claudefs inbox list @shop-crew --history  # also what was delivered and removed
    $ claudefs inbox list team-lead --type idle_notification --json | jq '.[].payload'

    A message of plain text has the type `message`. On a terminal, a star marks unread mail.

    Claude Code removes mail once it is delivered, and --history rebuilds it from the transcripts.
    On a terminal that happens by itself, if the inboxes are empty.
    """
    from claudefs.mail.listing import list_messages

    found = list_messages(
        app.root,
        address,
        project=project,
        history=history,
        unread=unread,
        senders=senders,
        types=types,
        since=since,
        until=until,
        limit=limit,
        fall_back=app.out.is_terminal_view,
    )
    is_filtered = unread or senders or types or since or until
    if_empty = "no mail passes the filters" if is_filtered else "no mail"
    if not (history or is_filtered or address):
        if_empty += "; the client removes it on delivery, and --history has it"
    app.out.full = full
    if full and found and app.out.for_people:
        app.out.lines(draw_whole_messages(found, app.console))
    else:
        app.out.rows(found, MESSAGES, if_empty if limit != 0 else "")


@command(RECEIPTS, "send", inbox)
@options.argument("address", completes="address")
@click.argument("text", required=False)
@options.option("--file", completes="file", metavar="FILE", help="Take the text from this file.")
@options.sender
@click.option("--summary", metavar="TEXT", help="A few words that Claude Code shows as a preview.")
@click.option(
    "--member-color",
    type=click.Choice(MEMBER_COLORS),
    metavar="COLOR",
    help=f"The colour in which Claude Code shows the sender: {', '.join(MEMBER_COLORS)}.",
)
@options.option(
    "--type",
    completes="message_type",
    metavar="TYPE",
    help="Send a structured message, such as task_assignment.",
)
@click.option(
    "--payload",
    type=options.Parsed("json", _parse_payload),
    help="The fields of that structured message.",
)
@options.flag("--create", help="Send it even if the team or the agent does not exist.")
@options.flag("--wait", help="Return once the message has been picked up.")
@options.timeout
@options.poll
@options.project
def send(
    app: App,
    address: str,
    text: str | None,
    file: str | None,
    sender: str,
    summary: str | None,
    member_color: str | None,
    type: str | None,
    payload: codec.Json | None,
    create: bool,
    wait: bool,
    timeout: float | None,
    poll: bool,
    project: tuple[str, ...],
) -> int:
    """Send a message to an agent, a team or a running session.

    $ claudefs inbox send researcher@shop-crew 'Please check the tax rounding'
    $ make test 2>&1 | tail -40 | claudefs inbox send builder --from ci --wait --timeout 1m
    $ claudefs inbox send session:latest 'CI passed'

    ADDRESS is AGENT@TEAM, AGENT alone if only one team has that member, @TEAM for all its members,
    or session:SESSION. Without TEXT or --file, the text is read from standard input.

    It prints a receipt for each recipient. The state is `written` (it was sent), `taken` (it is
    gone from the inbox), `seen` (it is in the recipient's transcript) or `failed`. If the receipts
    cannot be printed, standard error says to whom the message was written.

    With --wait, exit status 124 means that the message was written but not picked up in time, so
    do not send it again. Status 1 means that nobody is listening.

    In current versions of Claude Code, agents accept approvals and shutdowns only from their own
    lead. They also cannot answer a sender who is not in the team. To get an answer, use `wait
    tasks`, or `wait message` on the lead's mail.
    """
    from claudefs.live.send import send_message

    if text is not None and file is not None:
        raise UsageError("give TEXT or --file, not both")
    is_structured = type not in (None, PLAIN_TYPE) or payload is not None
    if file is not None:
        text = _read_text(file, app.stdin)
    elif text == "-" or (text is None and not is_structured):
        text = _read_text("-", app.stdin)
    if wait:
        app.prepare_to_wait()
    else:
        app.console.never_page()
    receipts: list[Receipt] = []  # They are printed even after a signal or a timeout.
    try:
        send_message(
            app.root,
            address,
            text or "",
            sender=sender,
            summary=summary,
            member_color=member_color,
            type=type,
            payload=payload,
            project=project,
            create=create,
            wait=wait,
            timeout=timeout,
            poll=poll,
            on_receipt=receipts.append,
        )
    except (ClaudefsError, BrokenPipeError):
        if not any(receipt.error for receipt in receipts):  # A failed write outranks the wait.
            raise
    finally:
        if receipts:
            _print_receipts(app, receipts)
    return FAILED if any(receipt.error for receipt in receipts) else 0


def _print_receipts(app: App, receipts: list[Receipt]) -> None:
    written = [each.to or f"session {each.session_id}" for each in receipts if not each.error]
    outcome = f"the message was written to {', '.join(written)}" if written else "the send failed"
    with app.reporting(outcome):
        for receipt in receipts:
            if receipt.error:
                app.console.error(receipt.error)
        app.out.rows(receipts, RECEIPTS)


def _read_text(name: str, stdin: TextIO) -> str:
    """Read a message's text from a file, or from standard input for `-`."""
    from claudefs.mail.send import MAX_MESSAGE  # deferred: it costs over 5 ms

    most_bytes = 2 * MAX_MESSAGE + 4  # UTF-16 takes twice the room
    if name == "-" and stdin.isatty():
        raise UsageError("give the text as an argument, with --file, or on standard input")
    try:
        if name == "-":
            data = stdin.buffer.read(most_bytes + 1)
        else:
            with io.BufferedReader(open_any(os.path.expanduser(name))) as source:
                data = source.read(most_bytes + 1)
        if len(data) > most_bytes:
            raise UsageError(f"the text is longer than {MAX_MESSAGE >> 20} MiB")
        return decode_text(data, "strict").rstrip("\r\n")
    except OSError as error:
        raise UsageError(f"{name}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError("the text is not valid UTF-8") from None
