"""Reading the mail that the inboxes hold, and telling when two messages are the same one.

A message shows in up to two places. Its *entry* lies in an inbox, dated when it was sent. Its
*delivery* stands in the recipient's transcript, dated when it was read, or by its payload. No
id joins the two, so they are matched by what they say, to whom, and when.
"""

import math
from bisect import bisect_left, insort
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import NamedTuple

from claudefs.base.codec import as_id, as_text
from claudefs.base.disk.files import read_array
from claudefs.base.errors import Damage, OnDamage
from claudefs.base.times import as_timestamp
from claudefs.model import Source
from claudefs.model.teams import PLAIN_TYPE, Message
from claudefs.sessions.roster import Roster
from claudefs.teams import payloads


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


def oldest_first(messages: Iterable[Message]) -> list[Message]:
    return sorted(messages, key=lambda message: message.timestamp or "")


class _Fingerprint(NamedTuple):
    """The parts of a message that are compared, so that its text need not be kept."""

    content: Hashable
    recipient: str | None  # old clients' transcripts do not always say
    timestamp: str  # empty for an entry that a delivery of any time may answer


def entry_key(entry: Message) -> Hashable:
    """Return what tells an entry from the others of its inbox, each time that it is read."""
    return entry.from_, entry.timestamp, entry.text


def is_delivery_of(sent: Message, sender: str | None, text: str) -> bool:
    """Whether words in a transcript are those that were sent. A socket's get another sender."""
    if sent.team and sender not in (None, sent.from_):
        return False
    delivered = make_message(sent.team, sent.to, sent.from_, text)
    return _fingerprint(delivered).content == _fingerprint(sent).content


def merge_mail(entries: list[Message], deliveries: Iterable[Message]) -> list[Message]:
    """Return the entries, and the deliveries of those messages that no inbox holds any more."""
    deduplicator = Deduplicator()
    for entry in entries:
        deduplicator.is_new(entry)
    return [*entries, *(each for each in deliveries if not deduplicator.take_partner(each))]


def not_among(sent: list[Message], known: list[Message]) -> list[Message]:
    """Return the senders' copies that are neither in an inbox nor delivered.

    A sender's copy is dated before both, so it stands to them as an entry does to its delivery.
    """
    deduplicator = Deduplicator()
    for message in known:
        deduplicator.is_new(replace(message, source="transcript"))
    in_order = oldest_first(sent)
    return [m for m in in_order if not deduplicator.take_partner(replace(m, source="file"))]


class Deduplicator:
    """Pairs each entry with at most one delivery, whichever of the two it is shown first.

    A delivery that is dated before an entry is not that entry's: the same words were sent again.
    With a `limit`, it forgets the oldest messages that have found no partner.
    """

    def __init__(self, limit: float = math.inf) -> None:
        self._limit = limit
        # By source and content, and then by recipient, the messages' times in order.
        self._unpaired: dict[tuple[Source, Hashable], dict[str | None, list[str]]] = {}

    def is_new(self, message: Message) -> bool:
        """Remember a message, or return False if its entry or delivery has been seen before."""
        if self.take_partner(message):
            return False
        this = _fingerprint(message)
        alike = self._unpaired.setdefault((message.source, this.content), {})
        times = alike.setdefault(this.recipient, [])
        if len(times) >= self._limit:
            del times[0]
        insort(times, this.timestamp)
        if len(self._unpaired) > self._limit:
            del self._unpaired[next(iter(self._unpaired))]
        return True

    def take_partner(self, message: Message) -> bool:
        """Pair a message with the earliest unpaired match, and return whether there was one."""
        this = _fingerprint(message)
        return self._take_delivery(this) if message.source == "file" else self._take_entry(this)

    def _take_entry(self, delivery: _Fingerprint) -> bool:
        alike = self._unpaired.get(("file", delivery.content), {})
        possible = alike.values() if delivery.recipient is None else [alike.get(delivery.recipient)]
        times = min(filter(None, possible), key=lambda each: each[0], default=None)
        if times is None or times[0] > delivery.timestamp:
            return False
        del times[0]
        return True

    def _take_delivery(self, entry: _Fingerprint) -> bool:
        alike = self._unpaired.get(("transcript", entry.content), {})
        for recipient in (entry.recipient, None):
            times = alike.get(recipient, [])
            place = bisect_left(times, entry.timestamp)
            if place < len(times):
                del times[place]
                return True
        return False


def _fingerprint(message: Message) -> _Fingerprint:
    payload = message.payload or {}
    # The client edits a payload on delivery, so only its ids can be compared.
    ids = tuple(as_id(payload.get(name)) for name in ("timestamp", "taskId", "request_id"))
    words = ids if any(ids) else hash(_normalised(message.text))
    # An entry that is marked read was delivered, and a payload's own time already names it.
    is_timeless = message.read or payload.get("timestamp")
    return _Fingerprint(
        content=(message.team, message.from_, message.type, words),
        recipient=message.to,
        timestamp="" if message.source == "file" and is_timeless else message.timestamp or "",
    )


def _normalised(text: str) -> str:
    """Undo what delivery may do to a text: it escapes markup, and changes white space."""
    unescaped = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    return " ".join(unescaped.replace("<\\", "<").split())
