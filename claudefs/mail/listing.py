"""Listing mail, from the inboxes and from the transcripts."""

from claudefs.mail.address import Address, find_recipient, parse_address
from claudefs.mail.identity import not_among
from claudefs.mail.inbox import mail_of
from claudefs.model.teams import Message
from claudefs.root import Root
from claudefs.roster import MemberConfig, Roster, rosters
from claudefs.sessions.scope import ProjectName
from claudefs.times import Period


class MailFilter:
    """An empty list of senders or types lets all pass."""

    def __init__(
        self, senders: list[str], types: list[str], since: str | None, until: str | None = None
    ) -> None:
        self._senders, self._types, self._period = senders, types, Period(since, until)

    def __call__(self, message: Message) -> bool:
        return (
            (not self._senders or message.from_ in self._senders)
            and (not self._types or message.type in self._types)
            and message.timestamp in self._period
        )


def list_messages(
    root: Root, address: str | None = None, *, project: ProjectName = None, history: bool = False
) -> list[Message]:
    """Mail, the newest first. With `history`, also what was delivered and then removed."""
    parsed = None if address is None else parse_address(address)
    teams = rosters(root, None if parsed else project)
    messages = [message for team in teams for message in mail_of(team, root.on_damage)]
    if history or (parsed and parsed.session):
        from claudefs.mail.history import MailHistory

        messages += not_among(messages, MailHistory(root).everywhere(None if parsed else project))
    if parsed:
        whole = resolve_address(root, parsed, project, messages)
        messages = [message for message in messages if whole.takes(message)]
    return sorted(messages, key=lambda message: message.timestamp or "")[::-1]


def resolve_address(
    root: Root, address: Address, project: ProjectName, seen: list[Message]
) -> Address:
    """The address with whole names. Teams that are gone are known from the mail `seen`."""
    if address.session:
        from claudefs.sessions.resolve import session_id_of

        return Address(session=session_id_of(root, address.session, project))
    present, removed = {team.name for team in rosters(root)}, dict[str, Roster]()
    for message in seen:
        if message.team and message.team not in present:
            team = removed.setdefault(message.team, Roster(message.team, message.team))
            team.lead_session_id = team.lead_session_id or message.session_id
            team.members.update({message.to: MemberConfig(message.to)} if message.to else {})
    team, agent = find_recipient(root, address, project, former=True, removed=[*removed.values()])
    return Address(agent, team.name)
