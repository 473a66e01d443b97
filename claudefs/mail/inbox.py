"""Reading mail: what the inboxes hold, and what only transcripts still remember."""

from claudefs import payloads
from claudefs.codec import as_id, as_text
from claudefs.disk.files import read_array
from claudefs.errors import Damage, OnDamage
from claudefs.model.teams import Message
from claudefs.roster import Roster
from claudefs.times import as_timestamp

PLAIN = "message"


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
