"""Putting a message into inboxes, or handing it to a running session.

A session's Unix socket is documented, but the line that it takes is no published contract: it was
observed with client 2.1.358. No key or token is sent, and nothing is acknowledged.

What a plain send to an inbox does not need is imported late, since scripts and hooks send often.
"""

import os
import re
import uuid
from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

from claudefs.base import codec, system, times
from claudefs.base.codec import Json
from claudefs.base.disk.atomic import prepare
from claudefs.base.disk.documents import rewrite
from claudefs.base.disk.interrupts import uninterrupted
from claudefs.base.errors import ClaudefsError, UsageError, ignore, reason_of, unknown_name
from claudefs.base.layout import GENERATED_PREFIX
from claudefs.base.root import Root
from claudefs.model.teams import DEFAULT_SENDER, MAX_MESSAGE, MEMBER_COLORS, Attachment, Receipt
from claudefs.sessions.roster import Roster, file_name
from claudefs.sessions.running import registrations
from claudefs.sessions.scope import ProjectName
from claudefs.teams import payloads
from claudefs.teams.mail.address import Address, find_recipient, new_recipient

_STRICT_CLIENT = (2, 1, 358)  # the oldest that is known to trust only what its lead has signed
_SOCKET_LINE = b'{"type":"user","message":{"role":"user","content":%s}}\n'
_SOCKET_ROOM = (1 << 20) - len(_SOCKET_LINE % b'""')  # the client drops a longer line unread


class NoListener(StrEnum):
    """Why nobody will pick up a message. Each value is the wording for people."""

    LEAD_EXITED = "the lead's process is gone"
    LEAD_ALONE = "the lead has no teammate, and reads no mail until it has one"
    NO_MEMBER = "it is no member of the team"
    NO_TEAM = "there is no such team"
    INBOX_REMOVED = "the inbox was removed"
    EXITED = "it has exited"
    SESSION_ENDED = "the session has ended"


class Draft(NamedTuple):
    """A message to be sent: either a text, or a type with its payload."""

    text: str = ""
    sender: str = DEFAULT_SENDER
    summary: str | None = None
    type: str | None = None
    payload: Json | None = None
    color: str | None = None

    def text_for(self, team: Roster, agent: str, timestamp: str) -> str:
        """Return the text that goes into one agent's inbox."""
        if self.type is None:
            return self.text
        whole = payloads.compose(
            self.type, self.payload or {}, self.sender, agent, team.name, timestamp
        )
        return codec.dumps(whole).decode()


def finish_draft(root: Root, address: Address, draft: Draft, attach: list[Attachment]) -> Draft:
    """Check a draft, and return it with its final text, including the attached logs."""
    _check(draft, address, attach)
    text = draft.text
    if not text.isascii():  # a stray byte in an argument
        text = re.sub("[\ud800-\udfff]", "\ufffd", text)
    check_text(text)
    is_empty = draft.type is None and not text.strip()
    if address.session and draft.sender != DEFAULT_SENDER:  # a socket's line has no field for it
        text = f"{text}\n(from {draft.sender})".lstrip("\n")
    if attach:
        from claudefs.teams.mail.attachments import read_log, with_logs

        logs = [read_log(root, source) for source in attach]
        is_empty = is_empty and not any(log.text.strip() for log in logs)
        if address.session:
            text = with_logs(text, logs, _SOCKET_ROOM, _size_in_socket)
        else:
            text = with_logs(text, logs, MAX_MESSAGE, lambda part: len(part.encode()))
    if is_empty:
        raise UsageError("the message is empty")
    return draft._replace(text=text)


def send_draft(
    root: Root,
    address: Address,
    draft: Draft,
    project: ProjectName,
    create: bool,
    on_receipt: Callable[[Receipt], None],
) -> list[Receipt]:
    """Send a draft to everyone at an address. No signal comes between a write and `on_receipt`."""
    if address.session:
        return [send_to_session(root, address.session, draft.text, project, on_receipt)]
    try:
        team, agent = find_recipient(root, address, project)
    except UsageError:
        if not create:
            raise
        team, agent = new_recipient(root, address)
    recipients = [agent] if agent else _all_but_the_sender(root, team, draft.sender)
    _refuse_if_untrusted(root, team, draft)
    return [send_to_inbox(root, team, recipient, draft, on_receipt) for recipient in recipients]


def send_to_inbox(
    root: Root,
    team: Roster,
    agent: str,
    draft: Draft,
    on_receipt: Callable[[Receipt], None] = ignore,
) -> Receipt:
    """Append a message to one inbox. A failure to write is told in the receipt."""
    timestamp = times.now()
    entry = _make_entry(team, agent, draft, timestamp)
    session_id = team.lead_session_id if agent == team.lead else None
    receipt = Receipt(
        team=team.name, to=agent, session_id=session_id, timestamp=timestamp, state="failed"
    )

    def on_written() -> None:
        receipt.state = "written"
        on_receipt(receipt)

    path = inbox_path(root, team, agent)
    try:
        prepare(path, root.layout.teams)
        rewrite(path, list, lambda entries: entries.append(entry), on_written)
    except (ClaudefsError, OSError) as error:
        if receipt.state != "failed":  # the error is the callback's own
            raise
        receipt.error = reason_of(error)
        on_receipt(receipt)
    else:
        if reason := why_no_listener(root, team, agent):
            root.on_notice(f"warning: nobody is listening at {agent}@{team.name}: {reason}")
    return receipt


def inbox_path(root: Root, team: Roster, agent: str) -> str:
    return root.layout.inbox(team.mail_folder, file_name(agent))


def why_no_listener(root: Root, team: Roster, agent: str) -> NoListener | None:
    """Say why nobody reads an agent's inbox, or return None where somebody may."""
    member = team.members.get(agent)
    has_own_process = member is not None and member.in_pane
    if team.is_running(registrations(root)) is False and not has_own_process:
        return NoListener.LEAD_EXITED
    if member is None:
        return NoListener.NO_MEMBER if team.members else NoListener.NO_TEAM
    if team.has_config and list(team.members) == [team.lead]:
        return NoListener.LEAD_ALONE
    return None


def check_text(text: str) -> None:
    """Refuse a text that cannot be written as UTF-8, or is too long."""
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise UsageError("the text is not valid UTF-8") from None
    if size > MAX_MESSAGE:
        raise UsageError(f"the text is longer than {MAX_MESSAGE >> 20} MiB")


def check_sender(name: str) -> None:
    """Refuse a name that would break the tag into which the client puts it, unescaped."""
    if not name.strip() or not name.isprintable() or set(name) & set('"<>'):
        raise UsageError(f"{name!r} cannot be a sender's name")


def _check(draft: Draft, address: Address, attach: list[Attachment]) -> None:
    if draft.type is None and draft.payload is not None:
        raise UsageError("a payload needs a type")
    if draft.type is not None and (draft.text or attach):
        raise UsageError("a structured message has a payload, and no text or attachment")
    if address.session and (draft.type or draft.summary or draft.color):
        raise UsageError("a session takes only plain text, with no type, summary or colour")
    if attach.count("-") > 1:
        raise UsageError("standard input can be read only once")
    if draft.color is not None and draft.color not in MEMBER_COLORS:
        raise unknown_name("colour", draft.color, MEMBER_COLORS)
    check_sender(draft.sender)
    check_text(draft.summary or "")


def _refuse_if_untrusted(root: Root, team: Roster, draft: Draft) -> None:
    """Raise if the team's client would drop this structured message from an outsider."""
    kind = draft.type or (payloads.parse(draft.text) or {}).get("type")
    if kind not in payloads.NOT_FROM_OUTSIDE:
        return
    from claudefs.transcript.records import version_numbers

    lead = team.lead_registration(registrations(root))
    version = version_numbers(lead.version if lead else None)
    effect, instead = payloads.NOT_FROM_OUTSIDE[kind]
    if version >= _STRICT_CLIENT if version else team.lead_process:
        raise ClaudefsError(
            f"no {kind} was sent, because the client of {team.name} {effect}; {instead}"
        )
    if team.name.startswith(GENERATED_PREFIX):  # it is newer than those that are known to accept it
        root.on_notice(f"warning: this team's client may ignore a {kind}; if it does, {instead}")


def _all_but_the_sender(root: Root, team: Roster, sender: str) -> list[str]:
    config = root.layout.team_config(team.folder)
    if not team.has_config and os.path.lexists(config):
        raise ClaudefsError(
            f"{config} cannot be read, so the members are unknown; nothing was sent"
        )
    agents = [name for name in team.members if name != sender]
    if not agents:
        raise UsageError(f"{team.name} has nobody to send to")
    return agents


def _make_entry(team: Roster, agent: str, draft: Draft, timestamp: str) -> Json:
    text = draft.text_for(team, agent, timestamp)
    check_text(text)
    sender = team.members.get(draft.sender)
    entry = {
        "from": draft.sender,
        "text": text,
        "summary": draft.summary,
        "timestamp": timestamp,
        "color": draft.color or (sender.color if sender else None),
        "msgV": 1,
        "msg_id": str(uuid.uuid4()),
        "type": "message",
        "read": False,
    }
    # The client drops an entry in which any field is null.
    return {key: value for key, value in entry.items() if value is not None}


def _size_in_socket(text: str) -> int:
    """The room that a text takes in a socket's line: its UTF-16 units, once escaped as JSON."""
    return len(codec.dumps(text)[1:-1].decode().encode("utf-16-le")) // 2


def send_to_session(
    root: Root, session: str, text: str, project: ProjectName, on_receipt: Callable[[Receipt], None]
) -> Receipt:
    """Hand a text to a running session. A failure to reach it is told in the receipt."""
    from claudefs.sessions.resolve import session_id_of

    if (size := _size_in_socket(text)) > _SOCKET_ROOM:
        raise UsageError(
            f"the text is too long for a session's socket: {size:,} characters as JSON, "
            f"where the client takes {_SOCKET_ROOM:,}"
        )
    session_id = session_id_of(root, session, project)
    receipt = Receipt(
        team=None, to=None, session_id=session_id, timestamp=times.now(), state="written"
    )
    with uninterrupted():
        try:
            system.write_to_socket(_socket_of(root, session_id), _SOCKET_LINE % codec.dumps(text))
        except (ClaudefsError, OSError, ValueError) as error:
            is_system = isinstance(error, OSError)
            reason = f"its socket: {reason_of(error)}" if is_system else str(error)
            receipt.state = "failed"
            receipt.error = f"session {session_id[:8]}: {reason}"
        on_receipt(receipt)
    return receipt


def _socket_of(root: Root, session_id: str) -> str:
    found = [each for each in registrations(root, root.on_damage) if each.session_id == session_id]
    alive = [each for each in found if each.liveness == "alive"]
    if not alive:
        if any(each.liveness == "unknown" for each in found):
            raise ClaudefsError("it runs in another pid namespace")
        raise ClaudefsError("it is not running")
    if not alive[-1].socket:
        raise ClaudefsError("it has no socket; clients have one from 2.1.224 on")
    return alive[-1].socket
