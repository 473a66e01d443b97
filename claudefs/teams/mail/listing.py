"""Listing mail, from the inboxes and from the transcripts of those who received it."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from claudefs.base.codec import strings_in
from claudefs.base.root import Root, RootOrPath, as_roots, quietly
from claudefs.base.text import compile_pattern
from claudefs.base.times import Period, as_timestamp
from claudefs.index import recall
from claudefs.model.arguments import Names, Patterns, SessionName, Time, as_list, as_names
from claudefs.model.teams import Message
from claudefs.sessions.files import transcripts_of
from claudefs.sessions.locating import session_file
from claudefs.sessions.narrowing import Narrowing
from claudefs.sessions.resolve import session_id_of
from claudefs.sessions.roster import LEAD, MemberConfig, Roster, rosters, teams_within
from claudefs.sessions.scope import ProjectName
from claudefs.sessions.selection import files_or_history, select_all
from claudefs.sessions.teams import Teams
from claudefs.teams.mail.address import Address, find_recipient, parse_address
from claudefs.teams.mail.inbox import mail_of, make_message, merge_mail, not_among, oldest_first
from claudefs.transcript.file import Transcript
from claudefs.transcript.ownership import originals
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.team_history import (
    Membership,
    mail_records,
    mail_sent_in,
    membership,
    messages_in_record,
)


class MailHistory:
    """Reads the mail in transcripts, and works out to whom each message was addressed."""

    def __init__(self, root: Root, teams: Teams | None = None) -> None:
        self._root = root
        self._teams = teams or Teams(root)

    def everywhere(
        self, project: ProjectName = None, since: str | None = None
    ) -> Iterator[Message]:
        """Yield the mail of all sessions, but of those that are known to end before `since`."""
        files = transcripts_of(select_all(self._root, project).sessions)
        recall(self._root, files)
        period = Period(since)
        return self._read(f for f in files if f.summary is None or f.summary.overlaps(period))

    def of_team(self, team: Roster) -> Iterator[Message]:
        """Yield the mail that a team's members have read."""
        files = self._teams.all_transcripts(team)
        sessions = map(self._teams.files_of, sorted({file.session_id for file in files}))
        found = self._read(transcripts_of(filter(None, sessions)))
        return (message for message in found if message.team and team.is_called(message.team))

    def with_undelivered(self, known: list[Message], teams: Iterable[Roster]) -> list[Message]:
        """Add to the `known` mail what these teams' members have sent, and no one has yet read.

        A lead empties its inbox at once, but holds the mail while it works or shows a dialog.
        """
        sent = [message for team in teams for message in self._sent_in(team)]
        return [*known, *not_among(sent, known)] if sent else known

    def _sent_in(self, team: Roster) -> Iterator[Message]:
        for name, files in self._teams.transcripts(team).items():
            # Some clients start a new file for each turn, which repeats the earlier ones.
            calls = {(each.call_id, each.to): each for file in files for each in mail_sent_in(file)}
            for sent in calls.values():
                if sent.timestamp >= (team.created or ""):
                    message = make_message(team.name, sent.to, name, sent.text)
                    message.timestamp, message.source = sent.timestamp, "transcript"
                    message.summary, message.color = sent.summary, sent.color
                    yield message

    def messages_in(self, file: Transcript, parsed: ParsedRecord) -> Iterator[Message]:
        """Yield the messages that one record delivered."""
        for event, wrapped in messages_in_record(parsed):
            team, agent = self._recipient(file, parsed) if wrapped.from_teammate else (None, None)
            message = make_message(team, agent, wrapped.sender, wrapped.text)
            sent = as_timestamp((message.payload or {}).get("timestamp"))
            message.timestamp = sent or event.timestamp
            message.read = True
            message.summary = wrapped.summary
            message.color = wrapped.color
            message.session_id = event.session_id
            message.source = "transcript"
            yield message

    def _read(self, files: Iterable[Transcript]) -> Iterator[Message]:
        files = (file for file in files if file.may_tell_of("mail"))
        found = {file: list(mail_records(file, self._root.on_damage)) for file in files}
        for file, parsed in originals(found):
            yield from self.messages_in(file, parsed)

    def _recipient(self, file: Transcript, parsed: ParsedRecord) -> Membership:
        record = parsed.record
        return self._teams.membership(file, membership(record), record.timestamp or "")


class MailFilter:
    """Selects messages by their fields. A condition that is left out lets every message pass."""

    def __init__(
        self,
        *,
        senders: Names = (),
        types: Names = (),
        match: Patterns | None = None,
        unread: bool = False,
    ) -> None:
        self.senders = as_names(senders)
        self._types = as_names(types)
        self._patterns = [compile_pattern(p) if isinstance(p, str) else p for p in as_list(match)]
        self._unread_only = unread

    def matches(self, message: Message) -> bool:
        if self.senders and message.from_ not in self.senders:
            return False
        if self._types and message.type not in self._types:
            return False
        if self._patterns and not any(p.search(t) for t in _words(message) for p in self._patterns):
            return False
        return not (self._unread_only and message.read)


def _words(message: Message) -> tuple[str, ...]:
    """A message's text, and the texts in its payload without their JSON escapes."""
    return message.text, *strings_in(message.payload)


def list_messages(
    root: RootOrPath,
    address: SessionName | None = None,
    *,
    project: ProjectName = None,
    history: bool = False,
    unread: bool = False,
    senders: Names = (),
    types: Names = (),
    since: Time | None = None,
    until: Time | None = None,
    limit: int | None = None,
    fall_back: bool = False,
    **narrowing: Any,
) -> list[Message]:
    """List the mail to one address or to all, the newest first, and at most `limit` messages.

    With `history`, mail that was delivered and then removed is read from the transcripts. With
    `fall_back` it is read, with a notice, only if the inboxes hold nothing for the address, or
    without one, if there are teams and none has mail.
    """
    root, passes = as_roots(root), MailFilter(senders=senders, types=types, unread=unread).matches
    wanted = Narrowing(Message, "timestamp", since=since, until=until, limit=limit, **narrowing)
    recipient = None if address is None else parse_address(address)
    read = partial(_mail_to, root, recipient, project)
    if recipient and recipient.session:  # only its transcript tells which mail is a session's
        messages = read(True)
    elif fall_back and not (history or unread) and (recipient or rosters(quietly(root), project)):
        whose = f" for {recipient}" if recipient else ""
        messages = files_or_history(read, root, f"the inboxes hold no mail{whose}")
    else:
        messages = read(history)
        may_have_missed = not (messages or history or unread)
        if may_have_missed and _mail_to(quietly(root), recipient, project, history=True):
            root.on_notice("the inboxes hold no mail; --history has what was delivered")
    # Of two messages with the same time, the one written later comes first.
    return wanted.of(oldest_first(filter(passes, messages))[::-1])


def _mail_to(
    root: Root, recipient: Address | None, project: ProjectName, history: bool
) -> list[Message]:
    scope = None if recipient else project  # With an address, the project only helps to resolve it.
    known = rosters(root)
    teams = teams_within(known, scope)
    messages = [entry for team in teams for entry in mail_of(team, root.on_damage)]
    if history:
        past = MailHistory(root, Teams(root, known))
        messages = past.with_undelivered(merge_mail(messages, past.everywhere(scope)), teams)
    if recipient is None:
        return messages
    return list(filter(resolve_address(root, recipient, project, messages).matches, messages))


def resolve_address(
    root: Root, address: Address, project: ProjectName, mail: list[Message]
) -> Address:
    """Return the address with its names in full. A team that is gone is known from its `mail`."""
    if address.session:
        session_id = session_id_of(root, address.session, project)
        return Address(_name_in_team(root, session_id), session=session_id)
    removed = _removed_teams(root, mail)
    team, agent = find_recipient(root, address, project, for_reading=True, removed=removed)
    return Address(agent, team.name)


def _name_in_team(root: Root, session_id: str) -> str:
    """Return the name under which a session gets mail. Teammates in its process have their own."""
    teams = Teams(root)
    if file := session_file(root, session_id):
        return teams.membership(file).agent or LEAD
    return next((team.lead for team in teams.led_by(session_id)), LEAD)


def _removed_teams(root: Root, mail: list[Message]) -> list[Roster]:
    """Rebuild the rosters of the teams that only their mail still names."""
    present = {team.name for team in rosters(root)}
    removed: dict[str, Roster] = {}
    for message in mail:
        if message.team and message.team not in present:
            team = removed.setdefault(message.team, Roster(message.team, message.team))
            team.lead_session_id = team.lead_session_id or message.session_id
            if message.to:
                team.members[message.to] = MemberConfig(message.to)
    return list(removed.values())
