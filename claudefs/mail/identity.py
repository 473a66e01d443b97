"""Reporting a message once, though it shows first in an inbox and then in a transcript."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from claudefs.codec import as_id
from claudefs.model.teams import Message

_REMEMBERED = 5000


class Ledger:
    def __init__(self) -> None:
        self._unmatched: dict[tuple[Any, ...], list[tuple[str, str | None, str]]] = {}

    def is_new(self, message: Message) -> bool:
        """Whether this is the first sight of it. Each sight is matched by at most one other."""
        key, when = message_key(message), message.timestamp or ""
        waiting = self._unmatched.setdefault(key, [])
        for other in waiting:
            source, to, other_when = other
            # An inbox entry that is later than a delivery is another message with the same words.
            in_order = source == "file" or message.payload or when <= other_when
            if (
                source != message.source
                and in_order
                and (None in (to, message.to) or to == message.to)
            ):
                waiting.remove(other)
                return False
        waiting.append((message.source, message.to, when))
        del waiting[:-_REMEMBERED]
        if len(self._unmatched) > _REMEMBERED:
            del self._unmatched[next(iter(self._unmatched))]
        return True


def message_key(message: Message) -> tuple[Any, ...]:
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
            waiting.setdefault(message_key(message), Counter())[message.to] += 1
    for message in remembered:
        recipients = +waiting.get(message_key(message), Counter())
        recipient = message.to or next(iter(recipients), None)
        if recipient in recipients:
            waiting[message_key(message)][recipient] -= 1
        else:
            yield message
