"""Reading the mail that the inboxes hold."""

from claudefs import payloads
from claudefs.codec import as_id, as_text
from claudefs.disk.files import read_array
from claudefs.errors import Damage, OnDamage
from claudefs.model.teams import PLAIN_TYPE, Message
from claudefs.roster import Roster
from claudefs.times import as_timestamp


def mail_of(team: Roster, on_damage: OnDamage) -> list[Message]:
    """Return the entries of all of a team's inboxes."""
    messages: list[Message] = []
    for agent, path in team.inboxes:
        messages += read_inbox(team.name, agent, path, on_damage) or []
    return messages


def read_inbox(team: str, agent: str, path: str, on_damage: OnDamage) -> list[Message] | None:
    """Return the entries of one inbox, or None where the file is missing or does not parse."""
    entries = read_array(path, on_damage)
    if entries is None:
        return None
    messages = []
    for number, entry in enumerate(entries, 1):
        if type(entry) is not dict or type(entry.get("text")) is not str:
            on_damage(Damage(path, None, f"entry {number} is no message: it has no text"))
            continue
        message = make_message(team, agent, as_id(entry.get("from")), entry["text"])
        message.timestamp = as_timestamp(entry.get("timestamp"))
        message.read = entry.get("read") is True
        message.summary = as_text(entry.get("summary"))
        message.color = as_text(entry.get("color"))
        if message.timestamp is None and entry.get("timestamp"):
            on_damage(Damage(path, None, f"entry {number} has a timestamp that is not ISO 8601"))
        messages.append(message)
    return messages


def make_message(team: str | None, to: str | None, sender: str | None, text: str) -> Message:
    """Make an unread, undated message, whose type and payload are read from its text."""
    payload = payloads.parse(text)
    return Message(
        team=team,
        to=to,
        from_=sender,
        text=text,
        summary=None,
        type=payload["type"] if payload else PLAIN_TYPE,
        payload=payload,
        timestamp=None,
        read=False,
        color=None,
        session_id=None,
        source="file",
    )
