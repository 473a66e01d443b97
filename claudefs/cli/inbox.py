"""`claudefs inbox`."""

from contextlib import nullcontext
from typing import Any, TextIO

import click

from claudefs import codec
from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import Group, command
from claudefs.errors import ClaudefsError, UsageError
from claudefs.model.teams import Receipt
from claudefs.output.views.teams import MESSAGES, RECEIPTS

inbox = Group(
    "inbox",
    """Read agents' mail, or send some.

    $ claudefs inbox team-lead@shop-crew --unread
    $ claudefs inbox send researcher 'The build is red' --wait --timeout 30s

    ADDRESS is AGENT@TEAM; AGENT, where only one team has that member; @TEAM for all its
    members; or session:SESSION for a running session.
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
@click.argument("address", required=False)
@options.project
@options.flag("--unread", help="Only what has not been picked up.")
@options.mail_filters
@options.period
@options.history
def list_(
    app: App,
    address: str | None,
    project: str | None,
    unread: bool,
    senders: list[str],
    types: list[str],
    since: str | None,
    until: str | None,
    history: bool,
) -> None:
    """List mail, the newest first. Reading changes nothing.

    $ claudefs inbox list @shop-crew --history  # also what was delivered and removed
    $ claudefs inbox list team-lead --type idle_notification --json | jq '.[].payload'

    Plain text has the type `message`. On a terminal, a star marks unread mail.
    """
    from claudefs.mail.listing import MailFilter, list_messages

    found = list_messages(app.root, address, project=project, history=history)
    wanted = MailFilter(senders, types, since, until)
    shown = [message for message in found if wanted(message) and not (unread and message.read)]
    why = (
        "no mail" if history else "no mail; the client removes it on delivery, and --history has it"
    )
    app.out.rows(shown, MESSAGES, "no mail passes the filters" if found else why)


@command(RECEIPTS, "send", inbox)
@click.argument("address")
@click.argument("text", required=False)
@click.option("--file", metavar="FILE", help="Take the text from this file.")
@options.sender
@click.option("--summary", metavar="TEXT", help="A few words that the client shows as a preview.")
@click.option("--type", metavar="TYPE", help="Send a structured message, such as task_assignment.")
@click.option("--payload", type=options.Parsed("json", _parse_payload), help="Its fields.")
@options.flag("--create", help="Write even to a team or an agent that is not there.")
@options.flag("--wait", help="Return once the message has been picked up.")
@options.timeout
@options.poll
@options.project
def send(
    app: App,
    address: str,
    text: str | None,
    file: str | None,
    create: bool,
    wait: bool,
    timeout: float | None,
    poll: bool,
    project: str | None,
    **parts: Any,
) -> int:
    """Send a message to an agent, a team or a running session, and print the receipts.

    $ claudefs inbox send researcher@shop-crew 'Please check the tax rounding'
    $ make test 2>&1 | tail -40 | claudefs inbox send builder --from ci --wait --timeout 1m
    $ claudefs inbox send session:latest 'CI passed'

    Without TEXT or --file the text is read from standard input. A receipt's state is `written`,
    `taken` (gone from the inbox), `seen` (in the recipient's transcript) or `failed`. With --wait,
    exit 124 means "written, do not resend", and exit 1 that nobody is listening.

    Current clients take approvals and shutdowns only from their own lead. Their agents cannot
    answer a sender who is no member, so wait on a task or on the lead's mail instead.
    """
    from claudefs.mail.send import Draft, deliver

    if timeout is not None and not wait:
        raise UsageError("--timeout goes with --wait")
    if text is not None and file is not None:
        raise UsageError("give TEXT or --file, not both")
    if parts["type"] == "message":
        parts["type"] = None
    if text == "-" or file or (text is None and not (parts["type"] or parts["payload"])):
        text = _read_text(file or "-", app.stdin)
    app.console.never_page()
    draft, receipts = Draft(text or "", **parts), list[Receipt]()
    try:
        receipts += deliver(
            app.root, address, draft, project, create
        )  # keeps those before a signal
        if wait:
            from claudefs.live.wait_delivery import await_pickup

            await_pickup(app.root, receipts, draft, app.wakeups(poll, timeout))
    except ClaudefsError:
        if not any(receipt.error for receipt in receipts):
            raise
    finally:
        if receipts:
            app.out.rows(receipts, RECEIPTS)
    errors = [receipt.error for receipt in receipts if receipt.error]
    for error in errors:
        app.console.error(error)
    return 3 if errors else 0


def _read_text(name: str, stdin: TextIO) -> str:
    from claudefs.disk.files import decode_text, is_secret
    from claudefs.mail.send import MAX_MESSAGE

    most = 2 * MAX_MESSAGE + 4  # UTF-16 takes twice the room
    if name == "-" and stdin.isatty():
        raise UsageError("give the text as an argument, with --file, or on standard input")
    if is_secret(name):
        raise UsageError(f"{name} is a credential file")
    try:
        with nullcontext(stdin.buffer) if name == "-" else open(name, "rb") as source:
            data = source.read(most + 1)
        if len(data) > most:
            raise UsageError(f"the text is longer than {MAX_MESSAGE >> 20} MiB")
        return decode_text(data, "strict").rstrip("\r\n")
    except OSError as error:
        raise UsageError(f"{name}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError("the text is not valid UTF-8") from None
