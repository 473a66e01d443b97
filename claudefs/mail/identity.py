"""When two messages are the same message.

A message shows in up to two places. Its *entry* lies in an inbox, dated when it was sent. Its
*delivery* stands in the recipient's transcript, dated when it was read, or by its payload. No
id joins the two, so they are matched by what they say, to whom, and when.
"""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from claudefs.codec import as_id
from claudefs.model import Source
from claudefs.model.teams import DEFAULT_SENDER, Message


class _Fingerprint(NamedTuple):
    """As much of a message as matching needs, so that its text need not be kept."""

    content: Hashable
    recipient: str | None  # old clients' transcripts do not always say
    timestamp: str
    order_matters: bool


def entry_key(entry: Message) -> Hashable:
    """Return what tells an entry from the others of its inbox, each time that it is read."""
    return entry.from_, entry.timestamp, entry.text


def is_delivery_of(delivery: Message, sent: Message) -> bool:
    """Whether a message in a transcript is the one that was sent, to an inbox or to a socket."""
    if sent.team is None:  # What a socket gets is logged under another sender, and may be wrapped.
        return (
            delivery.session_id == sent.session_id
            and sent.text.strip() in delivery.text
            and (sent.timestamp or "") <= (delivery.timestamp or "")
        )
    return _are_one(_fingerprint(sent), _fingerprint(delivery))


def may_be_own_delivery(message: Message) -> bool:
    """Whether this may be the delivery of what claudefs sent, which is dated after its receipt."""
    return message.source == "transcript" and message.from_ == DEFAULT_SENDER


def merge_mail(entries: list[Message], deliveries: Iterable[Message]) -> list[Message]:
    """Return the entries, and the deliveries of those messages that no inbox holds any more."""
    deduplicator = Deduplicator()
    return [message for message in (*entries, *deliveries) if deduplicator.is_new(message)]


class Deduplicator:
    """Pairs each entry with at most one delivery, whichever of the two it is shown first.

    With a `limit`, it forgets the oldest messages that have found no partner.
    """

    def __init__(self, limit: int | None = None) -> None:
        self._limit = limit
        self._unpaired: dict[tuple[Source, Hashable], list[_Fingerprint]] = {}

    def is_new(self, message: Message) -> bool:
        """Take note of a message, and return False if it has shown in the other place before."""
        this = _fingerprint(message)
        is_entry = message.source == "file"
        candidates = self._unpaired.get(("transcript" if is_entry else "file", this.content), [])
        for place, other in enumerate(candidates):
            entry, delivery = (this, other) if is_entry else (other, this)
            if _are_one(entry, delivery):
                del candidates[place]
                return False
        self._remember(message.source, this)
        return True

    def _remember(self, source: Source, fingerprint: _Fingerprint) -> None:
        alike = self._unpaired.setdefault((source, fingerprint.content), [])
        alike.append(fingerprint)
        if self._limit is None:
            return
        if len(alike) > self._limit:
            del alike[0]
        if len(self._unpaired) > self._limit:
            oldest = next(iter(self._unpaired))
            del self._unpaired[oldest]


def _are_one(entry: _Fingerprint, delivery: _Fingerprint) -> bool:
    if entry.order_matters and entry.timestamp > delivery.timestamp:
        return False  # The same words were sent again.
    return entry.content == delivery.content and delivery.recipient in (None, entry.recipient)


def _fingerprint(message: Message) -> _Fingerprint:
    payload = message.payload or {}
    # The client edits a payload on delivery, so only its ids can be compared.
    ids = tuple(as_id(payload.get(name)) for name in ("timestamp", "taskId", "request_id"))
    words = ids if any(ids) else hash(_normalised(message.text))
    return _Fingerprint(
        content=(message.team, message.from_, message.type, words),
        recipient=message.to,
        timestamp=message.timestamp or "",
        # An entry that is marked read was delivered, and a payload's own time already names it.
        order_matters=not (message.read or payload.get("timestamp")),
    )


def _normalised(text: str) -> str:
    """Undo what delivery may do to a text: it escapes markup, and changes white space."""
    unescaped = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    return " ".join(unescaped.split())
