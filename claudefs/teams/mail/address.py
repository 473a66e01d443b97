"""What an ADDRESS or a TEAM means."""

from collections.abc import Sequence
from typing import NamedTuple

from claudefs.base.errors import AmbiguousError, UsageError, ambiguous_name, unknown_name
from claudefs.base.root import Root
from claudefs.model.arguments import SessionName
from claudefs.model.teams import SESSION_PREFIX, Message
from claudefs.sessions.roster import Roster, check_new_name, file_name, likeliest_to_run, rosters
from claudefs.sessions.running import registrations
from claudefs.sessions.scope import ProjectName


class Address(NamedTuple):
    """The parts of an address. A part that was left out is None."""

    agent: str | None = None
    team: str | None = None
    session: str | None = None

    def __str__(self) -> str:
        if self.session:
            return SESSION_PREFIX + self.session
        return f"{self.agent or ''}@{self.team}" if self.team else self.agent or ""

    def matches(self, message: Message) -> bool:
        """Whether the message went to this address, which `resolve_address` has completed."""
        if self.session and message.team is None:  # it came through the session's socket
            return self.session == message.session_id
        return (
            self.agent in (None, message.to)
            and self.team in (None, message.team)
            and self.session in (None, message.session_id)
        )


def parse_address(text: SessionName) -> Address:
    """Split an ADDRESS into its parts. A `Session` stands for `session:` and its id."""
    if not isinstance(text, str):
        return Address(session=text.id)
    if text.startswith(SESSION_PREFIX):
        address = Address(session=text.removeprefix(SESSION_PREFIX) or None)
        is_valid = address.session is not None
    else:
        agent, at_sign, team = text.partition("@")
        address = Address(agent or None, team or None)
        is_valid = bool(team if at_sign else agent)
    if not is_valid or not text.isprintable():
        raise UsageError(f"{text!r} is no address; try AGENT@TEAM, @TEAM or session:SESSION")
    return address


def find_recipient(
    root: Root,
    address: Address,
    project: ProjectName = None,
    *,
    for_reading: bool = False,
    removed: Sequence[Roster] = (),
) -> tuple[Roster, str | None]:
    """Return the team that an address names, and its agent, or None where all are meant.

    An address `for_reading` may also name a former member, or be a team's bare name. The
    `removed` teams are searched along with those on disk.
    """
    known = [*rosters(root, None if address.team else project), *removed]
    if address.team:
        team = find_team(root, address.team, known, project)
        if address.agent is None:
            return team, None
        return team, _find_member(team, address.agent, former=for_reading)
    name = address.agent
    assert name
    teams = [team for team in known if team.agent_called(name, former=for_reading)]
    if len(teams) > 1:
        teams = likeliest_to_run(teams, registrations(root))
    if len(teams) > 1:
        raise ambiguous_name("agents", name, [f"{name}@{team.name}" for team in teams])
    if teams:
        return teams[0], teams[0].agent_called(name, former=for_reading)
    if for_reading and any(team.is_called(name) for team in known):
        return find_team(root, name, known), None
    agents = [agent for team in known for agent in team.members]
    raise unknown_name("agent", name, agents + [f"@{team.name}" for team in known])


def new_recipient(root: Root, address: Address) -> tuple[Roster, str]:
    """Return the team and the agent that an address names, although neither need exist."""
    if not (address.agent and address.team):
        raise UsageError("--create needs a whole address: AGENT@TEAM")
    check_new_name(address.agent)
    check_new_name(address.team)
    try:
        return find_team(root, address.team, rosters(root)), address.agent
    except AmbiguousError:
        raise
    except UsageError:
        return Roster(address.team, file_name(address.team)), address.agent


def find_team(root: Root, name: str, known: list[Roster], project: ProjectName = None) -> Roster:
    """Return the team with this name, or the one that this SESSION leads."""
    matches = _teams_named(name, known)
    if not matches:
        # Imported late, so that `inbox send` need not load the transcript reader.
        from claudefs.sessions.resolve import find_session_id
        from claudefs.sessions.teams import Teams

        try:
            matches = Teams(root, known).led_by(find_session_id(root, name, project))
        except UsageError:
            raise unknown_name("team", name, (team.name for team in known)) from None
        if not matches:
            raise UsageError(f"the session {name} leads no team")
    if len(matches) > 1:
        raise ambiguous_name("teams", name, [team.folder for team in matches])
    return matches[0]


def _teams_named(name: str, known: list[Roster]) -> list[Roster]:
    """Match a name exactly, or else in another spelling, or else as a prefix of the lead's id."""
    if not name:
        return []
    return (
        [team for team in known if name in (team.name, team.folder)]
        or [team for team in known if team.is_called(name)]
        or [team for team in known if (team.lead_session_id or "").startswith(name)]
    )


def _find_member(team: Roster, name: str, former: bool) -> str:
    if found := team.agent_called(name, former=former):
        return found
    if team.agent_called(name, former=True):
        raise UsageError(f"{name} is no longer a member of {team.name} (--create writes anyway)")
    raise unknown_name(f"member of {team.name}", name, team.members)
