"""Waiting for mail."""

import os
from collections.abc import Callable
from contextlib import closing

from claudefs import times
from claudefs.errors import ImpossibleError
from claudefs.live.wakeups import Wakeups
from claudefs.live.watch import Watcher
from claudefs.live.watch_debounce import make_change
from claudefs.live.watch_filter import WatchFilter
from claudefs.mail.address import Address, parse_address
from claudefs.mail.history import MailHistory
from claudefs.mail.identity import not_among
from claudefs.mail.listing import list_messages, resolve_address
from claudefs.model import from_json, to_json
from claudefs.model.teams import Message
from claudefs.root import Root
from claudefs.sessions.scope import ProjectName

_TEAM_SETTLES_SECONDS = 0.5  # also lets a last message reach its transcript


def wait_for_message(
    root: Root,
    address: str | None,
    project: ProjectName,
    is_wanted: Callable[[Message], bool],
    since: str | None,
    wakeups: Wakeups,
) -> Message:
    """The first wanted message that is dated after `since`, or else that arrives from now on.

    One that is dated `since` exactly does not count: given a receipt's time, it is our own.
    """
    after, to = since or times.now(), Address() if address is None else parse_address(address)
    watch_filter = WatchFilter(root, None if address else project, None, None)

    def counts(message: Message, is_fresh: bool) -> bool:
        is_late = (is_fresh and since is None) or (message.timestamp or "") > after
        change = make_change("message", "created", None, to_json(message))
        return is_late and to.takes(message) and is_wanted(message) and watch_filter.takes(change)

    with closing(Watcher(root, ["message", "team"], _TEAM_SETTLES_SECONDS, wakeups)) as watcher:
        watcher.start(initial=False)
        earlier = list_messages(root)
        earlier += not_among(earlier, MailHistory(root).everywhere(since=after))
        if address is not None and os.path.isdir(root.path):
            to = resolve_address(root, to, project, earlier)
        if found := [message for message in earlier if counts(message, is_fresh=False)]:
            return min(found, key=lambda message: message.timestamp or "")
        root.on_notice(f"waiting for a message{f' to {address}' if address else ''}")
        changes = watcher.changes()
        while True:
            change = next(changes)
            happening, row = (change.resource, change.action), change.record
            if happening == ("team", "deleted") and row["name"] == to.team:
                raise ImpossibleError(f"the team {to.team} was removed")
            if happening == ("message", "created") and counts(from_json(Message, row), True):
                return from_json(Message, row)
