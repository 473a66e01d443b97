"""Reading mail: what the inboxes hold, and what only transcripts still remember."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from claudefs import payloads
from claudefs.codec import as_id, as_text
from claudefs.disk.files import read_array
from claudefs.errors import Damage, OnDamage
from claudefs.model.teams import Message
from claudefs.root import Root
from claudefs.store.address import Address, find_recipient, parse_address
from claudefs.store.roster import Roster, Seat, rosters
from claudefs.store.scope import ProjectName
from claudefs.times import Period, as_timestamp

PLAIN = "message"


class MailFilter:
    """An empty list of senders or types lets all pass."""

    def __init__(
        self, senders: list[str], types: list[str], since: str | None, until: str | None = None
    ) -> None:
        self._senders, self._types, self._period = senders, types, Period(since, until)

    def __call__(self, message: Message) -> bool:
        return (
            (not self._senders or message.from_ in self._senders)
            and (not self._types or message.type in self._types)
            and message.timestamp in self._period
        )


def list_messages(
    root: Root, address: str | None = None, *, project: ProjectName = None, history: bool = False
) -> list[Message]:
    """Mail, the newest first. With `history`, also what was delivered and then removed."""
    parsed = None if address is None else parse_address(address)
    teams = rosters(root, None if parsed else project)
    messages = [message for team in teams for message in mail_of(team, root.on_damage)]
    if history or (parsed and parsed.session):
        from claudefs.store.mail_history import Mailroom

        messages += not_among(messages, Mailroom(root).everywhere(None if parsed else project))
    if parsed:
        whole = spelt_out(root, parsed, project, messages)
        messages = [message for message in messages if whole.takes(message)]
    return sorted(messages, key=lambda message: message.timestamp or "")[::-1]


def spelt_out(root: Root, address: Address, project: ProjectName, seen: list[Message]) -> Address:
    """The address with whole names. Teams that are gone are known from the mail `seen`."""
    if address.session:
        from claudefs.store.processes import session_id_of

        return Address(session=session_id_of(root, address.session, project))
    present, bygone = {team.name for team in rosters(root)}, dict[str, Roster]()
    for message in seen:
        if message.team and message.team not in present:
            team = bygone.setdefault(message.team, Roster(message.team, message.team))
            team.lead_session_id = team.lead_session_id or message.session_id
            team.seats.update({message.to: Seat(message.to)} if message.to else {})
    team, agent = find_recipient(root, address, project, former=True, bygone=[*bygone.values()])
    return Address(agent, team.name)


def mail_of(team: Roster, on_damage: OnDamage) -> list[Message]:
    inboxes = (read_inbox(team.name, agent, path, on_damage) for agent, path in team.inboxes)
    return [message for inbox in inboxes for message in inbox or ()]


def read_inbox(team: str, agent: str, path: str, on_damage: OnDamage) -> list[Message] | None:
    """None where the file is missing or does not parse."""
    entries = read_array(path, on_damage)
    if entries is None:
        return None
    messages = []
    for number, entry in enumerate(entries, 1):
        if type(entry) is not dict or type(entry.get("text")) is not str:
            on_damage(Damage(path, None, f"entry {number} is no message: it has no text"))
            continue
        message = make_message(team, agent, as_id(entry.get("from")), entry["text"])
        message.timestamp, message.read = (
            as_timestamp(entry.get("timestamp")),
            entry.get("read") is True,
        )
        message.summary, message.color = as_text(entry.get("summary")), as_text(entry.get("color"))
        if message.timestamp is None and entry.get("timestamp"):
            on_damage(Damage(path, None, f"entry {number} has a timestamp that is not ISO 8601"))
        messages.append(message)
    return messages


def make_message(team: str | None, to: str | None, sender: str | None, text: str) -> Message:
    payload = payloads.parse(text)
    return Message(
        team=team,
        to=to,
        from_=sender,
        text=text,
        summary=None,
        type=payload["type"] if payload else PLAIN,
        payload=payload,
        timestamp=None,
        read=False,
        color=None,
        session_id=None,
        source="file",
    )


def likeness(message: Message) -> tuple[Any, ...]:
    """What a message in an inbox shares with itself in a transcript, recipient aside.

    On delivery the client edits payloads, and may drop or escape markup.
    """
    payload = message.payload or {}
    ids = [as_id(payload.get(name)) for name in ("timestamp", "taskId", "request_id")]
    if any(ids):
        return message.team, message.from_, message.type, *ids
    words = message.text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    return message.team, message.from_, hash(" ".join(words.split())), message.type


def not_among(held: list[Message], remembered: Iterable[Message]) -> Iterator[Message]:
    """Those of the remembered messages that the inboxes do not hold."""
    waiting: dict[tuple[Any, ...], Counter[str | None]] = {}
    for message in held:
        # An unread one that is later than a delivery is another message with the same words.
        if message.read or message.payload:
            waiting.setdefault(likeness(message), Counter())[message.to] += 1
    for message in remembered:
        recipients = +waiting.get(likeness(message), Counter())
        recipient = message.to or next(iter(recipients), None)
        if recipient in recipients:
            waiting[likeness(message)][recipient] -= 1
        else:
            yield message
