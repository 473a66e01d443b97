"""Waiting for mail."""

import os
from collections.abc import Iterable
from contextlib import closing

from claudefs.base import times
from claudefs.base.errors import ImpossibleError, unknown_name
from claudefs.base.root import Root, RootOrPath, as_root
from claudefs.live.wait.agents import check_team, reread_teams
from claudefs.live.wakeups import Wakeups
from claudefs.live.watch.changes import Watcher
from claudefs.live.watch.filter import WatchFilter
from claudefs.model.arguments import (
    Duration,
    Names,
    Patterns,
    SessionName,
    Time,
    as_names,
    optional_timestamp,
)
from claudefs.model.teams import DEFAULT_SENDER, PLAIN_TYPE, Message
from claudefs.sessions.roster import Roster, plain_name, teams_within
from claudefs.sessions.scope import ProjectName
from claudefs.sessions.teams import Teams
from claudefs.teams.mail.address import Address, parse_address
from claudefs.teams.mail.inbox import is_delivery_of, merge_mail, oldest_first
from claudefs.teams.mail.listing import MailFilter, MailHistory, resolve_address
from claudefs.teams.payloads import SHAPES
from claudefs.transcript.team_history import mail_sent_in

_DEBOUNCE_SECONDS = 0.5  # also lets a team's last message, or a call that waits, be logged


def wait_for_message(
    root: RootOrPath,
    address: SessionName | None = None,
    *,
    senders: Names = (),
    types: Names = (),
    match: Patterns | None = None,
    since: Time | None = None,
    timeout: Duration | None = None,
    unattended: bool = False,
    poll: bool = False,
    project: ProjectName = None,
) -> Message:
    """Return the first such message that was sent after `since`, or else that arrives from now on.

    With a receipt's time as `since`, the message of that receipt does not count. Raises
    TimedOutError, or ImpossibleError if the team is gone, or if `unattended` and a sender, or
    without `senders` any member, needs a person.
    """
    root = as_root(root)
    after = optional_timestamp(since) or times.now()
    wanted = MailFilter(senders=senders, types=types, match=match)
    recipient = Address() if address is None else parse_address(address)
    scope = WatchFilter(root, project=project if address is None else None)

    def is_awaited(message: Message, *, has_just_come: bool = False) -> bool:
        if not (recipient.matches(message) and wanted.matches(message) and scope.matches(message)):
            return False
        is_entry = message.source == "file"
        needs_no_date = has_just_come and since is None and (is_entry or not message.payload)
        if not (needs_no_date or (message.timestamp or "") > after):
            return False
        if is_entry:
            return True
        may_be_own = since is not None and not wanted.senders
        if may_be_own and message.from_ == DEFAULT_SENDER:
            return False
        # Only a receipt's time is given in the very form that we print.
        return _was_sent_after(root, message, after, may_be_own and since == after)

    wakeups = Wakeups(root, poll=poll, timeout=timeout)
    resources = ["message", "team", "process"]
    with closing(Watcher(root, resources, _DEBOUNCE_SECONDS, wakeups)) as watcher:
        # The watcher's own reading counts, since it will not report those entries' deliveries.
        entries = [each.record for each in watcher.start(True) if each.resource == "message"]
        teams = Teams(root)
        history = MailHistory(root, teams)
        present = merge_mail(entries, history.everywhere(since=after))
        if address is not None and os.path.isdir(root.path):
            recipient = resolve_address(root, recipient, project, present)
        awaited = _teams_of(teams, recipient, project)
        if since is not None:
            present = history.with_undelivered(present, awaited)
        if found := next(filter(is_awaited, oldest_first(present)), None):
            return found
        if recipient.team and not awaited and os.path.isdir(root.path):
            raise ImpossibleError(f"the team {recipient.team} was removed")
        members = [name for team in awaited for name in team.members]
        _warn_of(root, "sender", wanted.senders, [*members, *(m.from_ or "" for m in present)])
        _warn_of(root, "type", as_names(types), [PLAIN_TYPE, *SHAPES, *(m.type for m in present)])
        root.on_notice(f"waiting for a message{f' to {recipient}' if address else ''}")
        changes = watcher.changes()
        while True:
            for team in awaited:
                may_send = not wanted.senders or team.members.keys() & wanted.senders
                if address or (unattended and may_send):
                    check_team(root, team, wanted.senders, unattended, may_go=not address)
            while (change := next(changes)).resource == "message":
                if change.action == "created" and is_awaited(change.record, has_just_come=True):
                    message: Message = change.record
                    return message
            if (address and not awaited) or (unattended and not address):
                awaited = _teams_of(Teams(root), recipient, project)


def _teams_of(teams: Teams, recipient: Address, project: ProjectName) -> list[Roster]:
    """The teams on disk whose mail is meant."""
    if recipient.session:
        return teams.led_by(recipient.session)
    if recipient.team:
        return list(filter(None, [teams.called(recipient.team)]))
    known = teams_within(teams.rosters, project)
    return [team for team in known if recipient.agent in (None, *team.members)]


def _was_sent_after(root: Root, delivery: Message, after: str, may_be_own: bool) -> bool:
    """Judge mail in a transcript. That dates plain mail by its delivery, which may be far later.

    A member's own call tells when it was sent. An outsider's, if it `may_be_own`, does not count.
    """
    if delivery.team is None:  # a socket's line names no sender
        return not (may_be_own and delivery.from_ in (None, "unknown"))
    name = delivery.team
    teams = reread_teams(root, [Roster(name, name), Roster(name, plain_name(name))])
    if (team := teams.called(name)) is None:
        return True
    files = teams.transcripts(team).get(delivery.from_ or "", [])
    if may_be_own and not (files or team.agent_called(delivery.from_ or "", former=True)):
        return False
    calls = (sent for file in files for sent in mail_sent_in(file) if sent.to == delivery.to)
    same = [sent.timestamp for sent in calls if is_delivery_of(delivery, None, sent.text)]
    return not same or max(same) > after


def _warn_of(root: Root, what: str, names: Iterable[str], known: list[str]) -> None:
    for name in names:
        if known and name not in known:
            root.on_notice(f"warning: {unknown_name(what, name, filter(None, known))}")
