"""Waiting for mail."""

import os
from contextlib import closing

from claudefs.base import times
from claudefs.base.errors import ImpossibleError
from claudefs.base.root import RootOrPath, as_root
from claudefs.live.wakeups import Wakeups
from claudefs.live.watch.changes import Watcher
from claudefs.live.watch.filter import WatchFilter
from claudefs.model.arguments import (
    Duration,
    Names,
    Patterns,
    SessionName,
    Time,
    optional_timestamp,
)
from claudefs.model.teams import Message
from claudefs.sessions.scope import ProjectName
from claudefs.teams.mail.address import Address, parse_address
from claudefs.teams.mail.inbox import may_be_own_delivery, merge_mail
from claudefs.teams.mail.listing import MailFilter, MailHistory, list_messages, resolve_address

_TEAM_DEBOUNCE_SECONDS = 0.5  # also lets a removed team's last message reach its transcript


def wait_for_message(
    root: RootOrPath,
    address: SessionName | None = None,
    *,
    senders: Names = (),
    types: Names = (),
    match: Patterns | None = None,
    since: Time | None = None,
    timeout: Duration | None = None,
    poll: bool = False,
    project: ProjectName = None,
) -> Message:
    """Return the first such message that is dated after `since`, or else that arrives from now on.

    With a receipt's time as `since`, the message of that receipt does not count. Raises
    TimedOutError, or ImpossibleError if the team is removed.
    """
    root, since = as_root(root), optional_timestamp(since)
    after = since or times.now()
    wanted = MailFilter(senders=senders, types=types, match=match)
    recipient = Address() if address is None else parse_address(address)
    scope = WatchFilter(root, project=project if address is None else None)
    skips_own_mail = since is not None and not wanted.senders

    def is_late_enough(message: Message) -> bool:
        return (message.timestamp or "") > after

    def is_awaited(message: Message) -> bool:
        if skips_own_mail and may_be_own_delivery(message):
            return False
        return recipient.matches(message) and wanted.matches(message) and scope.matches(message)

    wakeups = Wakeups(root, poll=poll, timeout=timeout)
    with closing(Watcher(root, ["message", "team"], _TEAM_DEBOUNCE_SECONDS, wakeups)) as watcher:
        watcher.start(initial=False)
        present = merge_mail(list_messages(root), MailHistory(root).everywhere(since=after))
        if address is not None and os.path.isdir(root.path):
            recipient = resolve_address(root, recipient, project, present)
        if found := [each for each in present if is_late_enough(each) and is_awaited(each)]:
            return min(found, key=lambda message: message.timestamp or "")
        root.on_notice(
            f"waiting for a message to {recipient}" if address else "waiting for a message"
        )
        changes = watcher.changes()
        while True:
            change = next(changes)
            if change.resource == "message" and change.action == "created":
                message: Message = change.record
                if (since is None or is_late_enough(message)) and is_awaited(message):
                    return message
            is_team_removal = change.resource == "team" and change.action == "deleted"
            if is_team_removal and change.record.name == recipient.team:
                raise ImpossibleError(f"the team {recipient.team} was removed")
