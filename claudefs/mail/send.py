"""Putting a message into inboxes."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from claudefs import codec, payloads, times
from claudefs.codec import Json
from claudefs.disk.atomic import prepare
from claudefs.disk.documents import rewrite
from claudefs.errors import ClaudefsError, UsageError
from claudefs.mail.address import find_recipient, new_recipient, parse_address
from claudefs.model.teams import Receipt
from claudefs.root import Root
from claudefs.roster import Roster, file_name
from claudefs.sessions.running import registrations
from claudefs.sessions.scope import ProjectName

DEFAULT_SENDER = "claudefs"
MAX_MESSAGE = 1 << 20
NO_TEAMMATE = "the lead has no teammate, and reads no mail until it has one"


class Draft(NamedTuple):
    text: str
    sender: str = DEFAULT_SENDER
    summary: str | None = None
    type: str | None = None
    payload: Json | None = None

    def text_for(self, team: Roster, agent: str, timestamp: str) -> str:
        if self.type is None:
            return self.text
        whole = payloads.compose(
            self.type, self.payload or {}, self.sender, agent, team.name, timestamp
        )
        return codec.dumps(whole).decode()


def send_message(
    root: Root,
    address: str,
    text: str = "",
    *,
    sender: str = DEFAULT_SENDER,
    summary: str | None = None,
    type: str | None = None,
    payload: Json | None = None,
    project: ProjectName = None,
    create: bool = False,
) -> list[Receipt]:
    """Send text, or a structured message of some `type`, and get a receipt for each recipient.

    A name that matches nothing raises, unless `create` allows it. A failure to write does
    not raise: that recipient's receipt has the state `failed`.
    """
    draft = Draft(text, sender, summary, type, payload)
    return list(deliver(root, address, draft, project, create))


def deliver(
    root: Root, address: str, draft: Draft, project: ProjectName, create: bool
) -> Iterator[Receipt]:
    """Each receipt as soon as its message is written."""
    parsed = parse_address(address)
    _check(draft)
    if parsed.session:
        from claudefs.mail.session_socket import send_to_session

        if draft.type or draft.summary:
            raise UsageError("a session takes only plain text, with no type or summary")
        yield send_to_session(root, parsed.session, draft.text, project)
        return
    try:
        team, agent = find_recipient(root, parsed, project)
    except UsageError:
        if not create:
            raise
        team, agent = new_recipient(root, parsed)
    config = root.layout.team_config(team.folder)
    if agent is None and not team.has_config and os.path.lexists(config):
        raise ClaudefsError(
            f"{config} cannot be read, so the members are unknown; nothing was sent"
        )
    agents = [agent] if agent else [name for name in team.members if name != draft.sender]
    if not agents:
        raise UsageError(f"{team.name} has nobody to send to")
    if draft.type in payloads.ONLY_FROM_THE_LEAD:
        root.on_notice(f"warning: current clients act on a {draft.type} only from their own lead")
    yield from (post(root, team, name, draft) for name in agents)


def post(root: Root, team: Roster, agent: str, draft: Draft) -> Receipt:
    timestamp = times.now()
    text = draft.text_for(team, agent, timestamp)
    check_text(text)
    member = team.members.get(draft.sender)
    entry = {
        "from": draft.sender,
        "text": text,
        "summary": draft.summary,
        "timestamp": timestamp,
        "color": member and member.color,
        "msgV": 1,
        "msg_id": _uuid4(),
        "type": "message",
        "read": False,
    }
    entry = {key: value for key, value in entry.items() if value is not None}  # a null voids it
    session_id = team.lead_session_id if agent == team.lead else None
    receipt = Receipt(
        team=team.name, to=agent, session_id=session_id, timestamp=timestamp, state="written"
    )
    path = inbox_path(root, team, agent)
    try:
        prepare(path, root.layout.teams)
        rewrite(path, list, lambda entries: entries.append(entry))
    except (ClaudefsError, OSError) as error:
        reason = f"{path}: {error.strerror}" if isinstance(error, OSError) else str(error)
        receipt.state, receipt.error = "failed", reason
    else:
        if why := why_unheard(root, team, agent):
            root.on_notice(f"warning: nobody is listening at {agent}@{team.name}: {why}")
    return receipt


def inbox_path(root: Root, team: Roster, agent: str) -> str:
    return root.layout.inbox(team.mail_folder, file_name(agent))


def why_unheard(root: Root, team: Roster, agent: str) -> str | None:
    member = team.members.get(agent)
    if team.is_running(registrations(root)) is False and not (member and member.in_pane):
        return "the lead's process is gone"
    if member is None:
        return "it is no member of the team" if team.members else "there is no such team"
    return NO_TEAMMATE if team.has_config and [*team.members] == [team.lead] else None


def check_text(text: str) -> None:
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise UsageError("the text is not valid UTF-8") from None
    if size > MAX_MESSAGE:
        raise UsageError(f"the text is longer than {MAX_MESSAGE >> 20} MiB")


def check_sender(name: str) -> None:
    """The client puts it, unescaped, into a tag's attribute."""
    if not name.strip() or not name.isprintable() or set(name) & set('"<>'):
        raise UsageError(f"{name!r} cannot be a sender's name")


def _check(draft: Draft) -> None:
    if draft.type is None and draft.payload is not None:
        raise UsageError("a payload needs a type")
    if draft.type is not None and draft.text:
        raise UsageError("a structured message has a payload, and no text")
    if draft.type is None and not draft.text.strip():
        raise UsageError("the message is empty")
    check_sender(draft.sender)
    check_text(draft.text)
    check_text(draft.summary or "")


def _uuid4() -> str:
    """The uuid module takes longer to import than a send does."""
    digits = os.urandom(16).hex()
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-a{digits[17:20]}-{digits[20:]}"
