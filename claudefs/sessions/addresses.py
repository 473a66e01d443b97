"""Which transcript an ADDRESS means, where it is given as a SESSION.

A team's folder is removed when its lead exits, so teammates are found by their own transcripts.
"""

from collections.abc import Callable
from typing import NamedTuple

from claudefs.base.errors import UsageError, ambiguous_name, unknown_name
from claudefs.base.layout import GENERATED_PREFIX, generated_name
from claudefs.base.root import Root, quietly
from claudefs.index import recall
from claudefs.model.teams import SESSION_PREFIX
from claudefs.sessions.by_time import newest_first
from claudefs.sessions.files import group_by_session, project_folders
from claudefs.sessions.locating import session_file
from claudefs.sessions.running import registrations
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.sessions.sidecar import membership_of
from claudefs.sessions.team_config import LEAD, plain_name, team_configs
from claudefs.transcript.file import Transcript
from claudefs.transcript.team_history import Membership

FindSession = Callable[[str], Transcript]


class KnownTeam(NamedTuple):
    """What is known of a team. Its `lead_ids` have the lead's present session first."""

    name: str
    lead_ids: tuple[str, ...] = ()
    lead: str = LEAD
    members: tuple[str, ...] = ()
    is_running: bool = False
    other_name: str = ""  # what the client calls it, where `name` is a SESSION


class Addressee(NamedTuple):
    """The agent of a team that an ADDRESS names."""

    name: str
    team: KnownTeam

    @property
    def is_lead(self) -> bool:
        return self.name == self.team.lead

    def wrote(self, file: Transcript, named: Membership) -> bool:
        """Whether a transcript that names this membership is this teammate's."""
        return named.agent == self.name and _is_of_team(file, named, self.team)


def find_addressed(
    root: Root, address: str, project: ProjectName, find: FindSession
) -> Transcript | None:
    """The transcript that an ADDRESS means, or None if the text is no address."""
    if address.startswith(SESSION_PREFIX):
        return find(address.rpartition(SESSION_PREFIX)[2])
    member = member_at(root, address, project, find)
    return _transcript_of(root, member) if member else None


def member_at(
    root: Root, address: str, project: ProjectName, find: FindSession
) -> Addressee | None:
    """The member that `AGENT@TEAM`, `@TEAM` (its lead) or a bare `AGENT` names.

    A bare name that no team has gives None. TEAM may be a SESSION, which `find` looks up.
    """
    agent, _, team_name = address.partition("@")
    teams = _teams_on_disk(root)
    if team_name and "@" not in team_name:
        team = _team_called(team_name, teams, find)
        return Addressee(agent or team.lead, team)
    having = [team for team in teams if address in team.members and _is_within(root, team, project)]
    having = [team for team in having if team.is_running] or having
    if len(having) > 1:
        raise ambiguous_name("agents", address, [f"{address}@{team.name}" for team in having])
    return Addressee(address, having[0]) if having else None


def _transcript_of(root: Root, member: Addressee) -> Transcript:
    """The transcript that a member of a team wrote last."""
    team = member.team
    if member.is_lead:
        for session_id in team.lead_ids:
            if file := session_file(root, session_id):
                return file
    sessions = group_by_session(project_folders(root))
    files = [file for session in sessions for file in (session.main, *session.agents)]
    others = []
    for file in newest_first(recall(root, files)):
        named = membership_of(file)
        if named and _is_of_team(file, named, team):
            if member.is_lead and (file.agent_id or not named.agent):
                return file.main
            if member.wrote(file, named):
                return file
            others.append(f"{named.agent or team.lead}@{team.name}")
    address = f"{member.name}@{team.name}"
    if member.name in team.members:
        raise UsageError(f"no transcript is known to be that of {address}")
    raise unknown_name("teammate", address, others, "`claudefs teams` lists the teams")


def _is_of_team(file: Transcript, named: Membership, team: KnownTeam) -> bool:
    if named.team:
        return plain_name(named.team) == plain_name(team.name) or named.team == team.other_name
    return bool(file.agent_id) and file.session_id in team.lead_ids


def _is_within(root: Root, team: KnownTeam, project: ProjectName) -> bool:
    files = filter(None, (session_file(root, session_id) for session_id in team.lead_ids))
    scope = Scope(project)
    return not scope or any(map(scope.holds_file, files))


def _team_called(name: str, teams: list[KnownTeam], find: FindSession) -> KnownTeam:
    for team in teams:
        if plain_name(team.name) == plain_name(name):
            return team
    try:
        lead_id = find(name.removeprefix(GENERATED_PREFIX)).session_id
    except UsageError:
        return KnownTeam(name)
    removed = KnownTeam(name, (lead_id,), other_name=generated_name(lead_id))
    return next((team for team in teams if lead_id in team.lead_ids), removed)


def _teams_on_disk(root: Root) -> list[KnownTeam]:
    teams, running = [], [each for each in registrations(root) if each.liveness != "dead"]
    for config in team_configs(quietly(root)):
        lead = config.lead_registration(running)
        lead_ids = (lead.session_id if lead else None, config.lead_session_id)
        teams.append(
            KnownTeam(
                name=config.name,
                lead_ids=tuple(filter(None, lead_ids)),
                lead=config.lead,
                members=tuple(config.members),
                is_running=lead is not None,
            )
        )
    return teams
