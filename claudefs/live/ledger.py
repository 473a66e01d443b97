"""Reporting a message once, though it shows first in an inbox and then in a transcript."""

from typing import Any

from claudefs.model.teams import Message
from claudefs.store.inbox import likeness

_REMEMBERED = 5000


class Ledger:
    def __init__(self) -> None:
        self._unmatched: dict[tuple[Any, ...], list[tuple[str, str | None, str]]] = {}

    def is_new(self, message: Message) -> bool:
        """Whether this is the first sight of it. Each sight is matched by at most one other."""
        key, when = likeness(message), message.timestamp or ""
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
