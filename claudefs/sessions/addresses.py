"""Which transcript an ADDRESS means, where it is given as a SESSION.

A team's folder is removed when its lead exits, so teammates are found by their own transcripts.
"""

from collections.abc import Callable
from typing import NamedTuple

from claudefs.base.errors import UsageError, ambiguous_name, unknown_name
from claudefs.base.layout import GENERATED_PREFIX
from claudefs.base.root import Root
from claudefs.index import recall
from claudefs.model.teams import SESSION_PREFIX
from claudefs.sessions.by_time import newest_first
from claudefs.sessions.files import group_by_session, project_folders
from claudefs.sessions.locating import session_file
from claudefs.sessions.roster import Roster, likeliest_to_run
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.sessions.teams import Teams
from claudefs.transcript.file import Transcript

FindSession = Callable[[str], Transcript]


class Addressee(NamedTuple):
    """The agent of a team that an ADDRESS names."""

    name: str
    team: Roster
    teams: Teams

    @property
    def is_lead(self) -> bool:
        return self.name == self.team.lead

    def wrote(self, file: Transcript) -> bool:
        """Whether a transcript is this teammate's."""
        is_namesake = self.teams.stated_by(file).agent == self.name  # the cheaper test
        return is_namesake and self.teams.name_in(self.team, file) is not None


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
    teams = Teams(root)
    if team_name and "@" not in team_name:
        team = teams.called(team_name) or _team_of_lead(team_name, teams, find)
        return Addressee(agent or team.lead, team, teams)
    having = [
        team
        for team in teams.rosters
        if team.has_config and address in team.members
        if _has_lead_within(root, team.lead_session_ids(teams.registered), project)
    ]
    having = likeliest_to_run(having, teams.registered)
    if len(having) > 1:
        raise ambiguous_name("agents", address, [f"{address}@{team.name}" for team in having])
    return Addressee(address, having[0], teams) if having else None


def _transcript_of(root: Root, member: Addressee) -> Transcript:
    """The transcript that a member of a team wrote last."""
    team, teams = member.team, member.teams
    if member.is_lead:
        for session_id in team.lead_session_ids(teams.registered):
            if file := session_file(root, session_id):
                return file
    sessions = group_by_session(project_folders(root))
    files = [file for session in sessions for file in (session.main, *session.agents)]
    others = []
    for file in newest_first(recall(root, files)):
        if name := teams.name_in(team, file):
            if member.is_lead and file.agent_id and not teams.stated_by(file.main).agent:
                return file.main
            if name == member.name:
                return file
            others.append(f"{name}@{team.name}")
    address = f"{member.name}@{team.name}"
    if member.name in team.members:
        raise UsageError(f"no transcript is known to be that of {address}")
    raise unknown_name("teammate", address, others, "`claudefs teams` lists the teams")


def _has_lead_within(root: Root, lead_ids: list[str], project: ProjectName) -> bool:
    files = filter(None, (session_file(root, session_id) for session_id in lead_ids))
    scope = Scope(project)
    return not scope or any(map(scope.holds_file, files))


def _team_of_lead(name: str, teams: Teams, find: FindSession) -> Roster:
    """The team that a SESSION leads. One that was removed gets a roster with only its names."""
    try:
        lead = find(name.removeprefix(GENERATED_PREFIX)).main
    except UsageError:
        return Roster(name, name)
    removed = Roster(name, teams.of(lead)[0], lead_session_id=lead.session_id)
    return next(iter(teams.led_by(lead.session_id, lead)), removed)
