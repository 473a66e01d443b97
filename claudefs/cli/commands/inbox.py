"""`claudefs inbox`."""

import io
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TextIO

import click

import claudefs
from claudefs.base import codec, human, system
from claudefs.base.codec import Json
from claudefs.base.disk.files import decode_text, open_any
from claudefs.base.errors import ClaudefsError, UsageError
from claudefs.base.screen_text import fit, safe, safe_line, width, wrap
from claudefs.cli import FAILED, options
from claudefs.cli.app import App
from claudefs.cli.command import Group, command
from claudefs.cli.output.console import Console
from claudefs.cli.output.printer import View
from claudefs.cli.output.table import Column, as_cell, key
from claudefs.model import to_json
from claudefs.model.teams import (
    MAX_MESSAGE,
    MEMBER_COLORS,
    PLAIN_TYPE,
    SESSION_PREFIX,
    Message,
    Receipt,
)
from claudefs.teams import payloads

_STATE_STYLES = {"failed": "red", "written": "", "taken": "green", "seen": "green"}
_INDENT = "    "

inbox = Group(
    "inbox",
    """Read the mail between agents, or send them a message.

    $ claudefs inbox team-lead@shop-crew --unread
    $ claudefs inbox send researcher 'Why is the build red?' --reply --timeout 10m

    An ADDRESS says whose mail it is. AGENT@TEAM is one member of a team, and AGENT alone is enough
    if only one team has that member. @TEAM is all members of a team, and session:SESSION is a
    running session.
    """,
)


def _message_line(message: Json) -> str:
    return payloads.describe(message["payload"]) if message["payload"] else str(message["text"])


def _recipient(row: Json) -> str:
    if row["team"] is None:
        return SESSION_PREFIX + human.short_id(row["session_id"])
    return f"{row['to'] or '?'}@{row['team']}"


def _message_style(message: Json) -> str:
    return "italic" if message["payload"] else ""


def own_color(row: Json) -> str:
    return row["color"] or ""


def _draw_whole_messages(messages: list[Message], console: Console) -> Iterator[str]:
    """Draw each message as a heading, and under it its summary and all of its text."""
    paint = console.paint
    for number, message in enumerate(messages):
        if number:
            yield ""
        row = to_json(message)
        sent = human.when(message.timestamp) + ("" if message.read else "  unread")
        room = max(console.width - len(sent) - len(" →   "), 20)
        sender = fit(safe_line(message.from_ or "?"), room // 2)
        to = fit(safe_line(_recipient(row)), room - width(sender))
        sender = paint(sender, f"bold {own_color(row)}")
        yield f"{sender} → {paint(to, 'yellow')}  {paint(sent, 'dim')}"
        parts = [(message.summary or "", "bold"), (_message_line(row), _message_style(row))]
        if message.payload:
            parts += [(detail, "dim") for detail in _details(message.payload)]
        for text, style in parts:
            for line in safe(text).expandtabs(4).splitlines():
                for piece in wrap(line, console.width - len(_INDENT)):
                    yield (_INDENT + paint(piece, style)).rstrip()


def _details(payload: Json) -> Iterator[str]:
    """Give the fields of a payload that neither the heading nor its description shows."""
    description = payloads.describe(payload)
    for name, value in payload.items():
        text = as_cell(value)
        if name not in payloads.ENVELOPE and text and not description.endswith(text):
            yield f"{name}: {text}"


_UNREAD = Column("", lambda message: "" if message["read"] else "*", "bold yellow")
_SENT = Column("SENT", key("timestamp", human.ago), "dim", spare=1)
_FROM = Column("FROM", key("from"), own_color, least=10)
_MESSAGE = Column("MESSAGE", _message_line, _message_style, least=30, main=True)
_ADDRESS = Column("TO", _recipient, "yellow", least=12, brief=lambda text: text.partition("@")[0])
LATEST_MAIL = (_UNREAD, _SENT, _FROM, Column("TO", key("to"), least=10), _MESSAGE)
MESSAGES = View(
    Message,
    ("timestamp", "team", "to", "from", "type", "read", "text"),
    (_UNREAD, _SENT, _FROM, _ADDRESS, _MESSAGE),
)
MESSAGE = MESSAGES._replace(
    columns=(
        Column("From", key("from"), own_color),
        Column("To", _recipient, "yellow"),
        Column("Sent", key("timestamp", human.when)),
        Column("Summary", key("summary"), least=1),
        Column("Message", _message_line, _message_style, least=1),
    ),
)
RECEIPTS = View(
    Receipt,
    ("team", "to", "session_id", "timestamp", "state", "error"),
    (
        Column("TO", _recipient, "yellow", least=20),
        Column("STATE", key("state"), lambda receipt: _STATE_STYLES[receipt["state"]]),
        Column("TIMESTAMP", key("timestamp"), "dim"),
    ),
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
@options.history
@options.listing(Message, limit_help="Only the newest N.")
@options.flag("--full", help="On a terminal, show each message whole.")
def list_(app: App, full: bool, **given: Any) -> None:
    """List agents' mail, the newest first. It marks nothing as read.

    $ claudefs inbox team-lead -n 3 --full  # read the lead's latest mail
    $ claudefs inbox list @shop-crew --history  # also what was delivered and removed
    $ claudefs inbox list team-lead --type idle_notification --json | jq '.[].payload'

    A message of plain text has the type `message`. On a terminal, a star marks unread mail.

    Claude Code removes mail once it is delivered, and --history rebuilds it from the transcripts.
    On a terminal that happens by itself, if the inboxes are empty.
    """
    found = claudefs.list_messages(app.root, fall_back=app.out.is_terminal_view, **given)
    filters = ("unread", "senders", "types", "since", "until", "on")
    if_empty = "no mail passes the filters" if any(map(given.get, filters)) else "no mail"
    app.out.full = full
    view = MESSAGES._replace(draw=_draw_whole_messages) if full else MESSAGES
    app.out.rows(found, view, if_empty if given["limit"] != 0 else "")


@command(RECEIPTS, "send", inbox, pages=False)
@options.argument("address", completes="address")
@click.argument("text", required=False)
@options.option("--file", completes="file", help="Take the text from this file.")
@options.option(
    "--attach",
    completes="file",
    multiple=True,
    help="Put this log after the text; - is standard input. It can be repeated.",
)
@options.sender
@options.option("--summary", help="A few words that Claude Code shows as a preview.")
@options.choice(
    "--member-color",
    among=MEMBER_COLORS,
    metavar="COLOR",
    help=f"The colour in which Claude Code shows the sender: {', '.join(MEMBER_COLORS)}.",
)
@options.option(
    "--type", completes="message_type", help="Send a structured message, such as task_assignment."
)
@options.option(
    "--payload",
    type=options.Parsed("json", _parse_payload),
    help="The fields of that structured message.",
)
@options.flag("--create", help="Send it even if the team or the agent does not exist.")
@options.flag("--wait", help="Return once the message has been picked up.")
@options.flag("--reply", help="Wait for the agent's answer, and print it.")
@options.timeout
@options.unattended
@options.poll
@options.project
def send(app: App, text: str | None, file: str | None, **given: Any) -> int:
    """Send a message to an agent, a team or a running session.

    $ claudefs inbox send researcher@shop-crew 'Please check the tax rounding'
    $ answer=$(claudefs inbox send builder 'Why is the build red?' --reply --timeout 10m)
    $ make 2>&1 | claudefs inbox send builder 'The build is red' --attach -
    $ claudefs inbox send session:latest 'CI passed' --from ci --wait --timeout 1m

    ADDRESS is AGENT@TEAM, AGENT alone if only one team has that member, @TEAM for all its members,
    or session:SESSION. Without TEXT or --file, the text is read from standard input.

    An attached log loses its colour codes and overwritten progress lines. If the message would pass
    1 MiB, the log keeps its end, after a line that says so.

    It prints a receipt for each recipient. The state is `written` (it was sent), `taken` (it is
    gone from the inbox), `seen` (it is in the recipient's transcript) or `failed`. If the receipts
    cannot be printed, standard error says to whom the message was written.

    With --reply it prints only the last reply of the turn that answers the message. For @TEAM, and
    in JSON, each receipt has its `reply`.

    With --wait or --reply, exit status 124 means that the time ran out after the message was
    written, so do not send it again. Status 1 means that nobody is listening, or that the turn
    failed or was interrupted.

    Current versions of Claude Code take no approval, shutdown or permission answer from outside, so
    one is refused with status 3.
    """
    if text is not None and file is not None:
        raise UsageError("give TEXT or --file, not both")
    attach, is_terminal = given["attach"], app.stdin.isatty()
    is_structured = given["type"] not in (None, PLAIN_TYPE) or given["payload"] is not None
    needs_no_text = is_structured or "-" in attach or (attach and is_terminal)
    if text == "-" or (text is None and file is None and not needs_no_text):
        file = "-"
    if file == "-" and "-" in attach:
        raise UsageError("standard input can be read only once")
    if is_terminal and "-" in (file, *attach):
        raise UsageError("standard input is a terminal; pipe something in, or give TEXT or a file")
    if file is not None:
        text = _read_text(file, app.stdin)
    if given["wait"] or given["reply"]:
        app.prepare_to_wait()
    receipts: list[Receipt] = []  # They are printed even after a signal or a timeout.
    try:
        claudefs.send_message(app.root, text=text or "", on_receipt=receipts.append, **given)
    except (ClaudefsError, BrokenPipeError) as error:
        failures = _failures(receipts)
        if not failures:
            raise
        if not any(failure in str(error) for failure in failures):  # which are reported below
            app.console.error(str(error))
    finally:
        if receipts:
            _print_receipts(app, receipts, given["reply"], given["address"].startswith("@"))
    return FAILED if _failures(receipts) else 0


def _failures(receipts: list[Receipt]) -> list[str]:
    return [receipt.error or "" for receipt in receipts if receipt.state == "failed"]


def _print_receipts(app: App, receipts: list[Receipt], replies: bool, to_team: bool) -> None:
    written = [e.to or f"session {e.session_id}" for e in receipts if e.state != "failed"]
    outcome = f"the message was written to {', '.join(written)}" if written else "the send failed"
    with app.reporting(outcome):
        for failure in _failures(receipts):
            app.console.error(failure)
        with suppress(OSError, ValueError):  # it may be closed, or no file at all
            if not app.stdin.isatty() and system.has_unread_input(app.stdin.fileno()):
                app.console.warn("the pipe on standard input was not read; `--attach -` sends it")
        is_bare = app.out.form in ("table", "text") and not app.out.fields
        if replies and (app.out.for_people if to_team else is_bare):
            for receipt in (each for each in receipts if each.reply):
                if to_team:
                    app.out.lines([app.console.paint(safe_line(receipt.to or ""), "bold yellow")])
                app.out.document(f"{receipt.reply}\n")
        else:
            piped = (*RECEIPTS.piped, "reply") if replies else RECEIPTS.piped
            app.out.rows(receipts, RECEIPTS._replace(piped=piped))


def _read_text(name: str, stdin: TextIO) -> str:
    """Read a message's text from a file, or from standard input for `-`."""
    most_bytes = 2 * MAX_MESSAGE + 4  # a file in UTF-16 takes twice the room
    try:
        if name == "-":
            data = stdin.buffer.read(most_bytes + 1)
        else:
            with io.BufferedReader(open_any(os.path.expanduser(name))) as source:
                data = source.read(most_bytes + 1)
    except OSError as error:
        raise UsageError(f"{name}: {error.strerror}") from None
    text = data.decode("utf-8-sig", "replace") if name == "-" else decode_text(data)
    text = text.rstrip("\r\n")
    if len(data) > most_bytes or len(text.encode()) > MAX_MESSAGE:
        raise UsageError(
            f"the text is longer than {MAX_MESSAGE >> 20} MiB; `--attach {name}` sends its end"
        )
    return text
