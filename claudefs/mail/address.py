"""What an ADDRESS means."""

from typing import NamedTuple

from claudefs.errors import AmbiguousError, UsageError, ambiguous_name, unknown_name
from claudefs.model.teams import Message
from claudefs.root import Root
from claudefs.roster import Roster, check_new_name, file_name, find_team, rosters
from claudefs.sessions.running import registrations
from claudefs.sessions.scope import ProjectName

SESSION_PREFIX = "session:"


class Address(NamedTuple):
    """As it was written. A part that was left out is None."""

    agent: str | None = None
    team: str | None = None
    session: str | None = None

    def takes(self, message: Message) -> bool:
        """For an address whose parts are spelt out in full."""
        ours = zip(self, (message.to, message.team, message.session_id), strict=True)
        return all(part in (None, theirs) for part, theirs in ours)


def parse_address(text: str) -> Address:
    if text.startswith(SESSION_PREFIX):
        address = Address(session=text.removeprefix(SESSION_PREFIX) or None)
    else:
        agent, at, team = text.partition("@")
        address = Address(agent or None, team or None) if team or not at else Address()
    if not any(address) or not text.isprintable():
        raise UsageError(f"{text!r} is no address; try AGENT@TEAM, @TEAM or session:SESSION")
    return address


def find_recipient(
    root: Root,
    address: Address,
    project: ProjectName = None,
    *,
    former: bool = False,
    removed: list[Roster] | None = None,
) -> tuple[Roster, str | None]:
    """The team, and the agent unless all are meant.

    For reading, `former` members count too, as do `bygone` teams and a team's bare name.
    """
    name = address.agent
    known = rosters(root, None if address.team else project) + (removed or [])
    if address.team:
        team = find_team(root, address.team, known, project)
        return team, name and _member(team, name, former)
    assert name
    teams = [team for team in known if team.agent_called(name, former=former)]
    if len(teams) > 1:
        found = registrations(root)
        for verdict in (True, None, False):
            if alike := [team for team in teams if team.is_running(found) is verdict]:
                teams = alike
                break
    if len(teams) > 1:
        raise ambiguous_name("agents", name, [f"{name}@{team.name}" for team in teams])
    if teams:
        return teams[0], teams[0].agent_called(name, former=former)
    if former and any(team.is_called(name) for team in known):
        return find_team(root, name, known), None
    names = [agent for team in known for agent in team.members] + [f"@{t.name}" for t in known]
    raise unknown_name("agent", name, names)


def new_recipient(root: Root, address: Address) -> tuple[Roster, str]:
    """An agent, and perhaps a team, that need not exist."""
    if not (address.agent and address.team):
        raise UsageError("--create needs a whole address: AGENT@TEAM")
    for name in (address.agent, address.team):
        check_new_name(name)
    try:
        return find_team(root, address.team, rosters(root)), address.agent
    except AmbiguousError:
        raise
    except UsageError:
        return Roster(address.team, file_name(address.team)), address.agent


def _member(team: Roster, name: str, former: bool) -> str:
    if found := team.agent_called(name, former=former):
        return found
    if team.agent_called(name, former=True):
        raise UsageError(f"{name} is no longer a member of {team.name} (--create writes anyway)")
    raise unknown_name(f"member of {team.name}", name, team.members)
