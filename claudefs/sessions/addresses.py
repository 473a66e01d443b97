"""Which transcript an ADDRESS means, where it is given as a SESSION.

A team's folder is removed when its lead exits, so teammates are found by their own transcripts.
"""

from collections.abc import Callable
from typing import NamedTuple

from claudefs.codec import as_id, as_object, as_objects, as_text
from claudefs.disk.files import read_object, subfolders
from claudefs.errors import UsageError, ambiguous_name, ignore, unknown_name
from claudefs.paths import dashed
from claudefs.root import Root
from claudefs.sessions.files import group_by_session, project_folders
from claudefs.sessions.locating import session_file
from claudefs.sessions.running import liveness, registrations
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.sessions.teammates import membership_of
from claudefs.transcript.file import Transcript
from claudefs.transcript.team_history import Membership

_LEAD = "team-lead"
_GENERATED_PREFIX = "session-"
_SESSION_PREFIX = "session:"
FindSession = Callable[[str], Transcript]


class Team(NamedTuple):
    """What is known of a team. Its `lead_ids` have the lead's present session first."""

    name: str
    lead_ids: tuple[str, ...] = ()
    lead: str = _LEAD
    members: tuple[str, ...] = ()
    is_running: bool = False
    other_name: str = ""  # what the client calls it, where `name` is a SESSION


class Member(NamedTuple):
    """An agent of a team."""

    name: str
    team: Team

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
    if address.startswith(_SESSION_PREFIX):
        return find(address.rpartition(_SESSION_PREFIX)[2])
    member = member_at(root, address, project, find)
    return _transcript_of(root, member) if member else None


def member_at(root: Root, address: str, project: ProjectName, find: FindSession) -> Member | None:
    """The member that `AGENT@TEAM`, `@TEAM` (its lead) or a bare `AGENT` names.

    A bare name that no team has gives None. TEAM may be a SESSION, which `find` looks up.
    """
    agent, _, team_name = address.partition("@")
    teams = _teams_on_disk(root)
    if team_name and "@" not in team_name:
        team = _team_called(team_name, teams, find)
        return Member(agent or team.lead, team)
    having = [team for team in teams if address in team.members and _is_within(root, team, project)]
    having = [team for team in having if team.is_running] or having
    if len(having) > 1:
        raise ambiguous_name("agents", address, [f"{address}@{team.name}" for team in having])
    return Member(address, having[0]) if having else None


def _transcript_of(root: Root, member: Member) -> Transcript:
    """The transcript that a member of a team wrote last."""
    team = member.team
    if member.is_lead:
        for session_id in team.lead_ids:
            if file := session_file(root, session_id):
                return file
    sessions = group_by_session(project_folders(root))
    files = [file for session in sessions for file in (session.main, *session.agents)]
    others = []
    for file in sorted(files, key=lambda file: file.mtime_ns, reverse=True):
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


def _is_of_team(file: Transcript, named: Membership, team: Team) -> bool:
    if named.team:
        return _is_same_name(named.team, team.name) or named.team == team.other_name
    return bool(file.agent_id) and file.session_id in team.lead_ids


def _is_same_name(one: str, other: str) -> bool:
    return dashed(one).lower() == dashed(other).lower()


def _is_within(root: Root, team: Team, project: ProjectName) -> bool:
    files = filter(None, (session_file(root, session_id) for session_id in team.lead_ids))
    return project is None or any(map(Scope(project).holds_file, files))


def _team_called(name: str, teams: list[Team], find: FindSession) -> Team:
    for team in teams:
        if _is_same_name(team.name, name):
            return team
    try:
        lead_id = find(name.removeprefix(_GENERATED_PREFIX)).session_id
    except UsageError:
        return Team(name)
    removed = Team(name, (lead_id,), other_name=_GENERATED_PREFIX + lead_id[:8])
    return next((team for team in teams if lead_id in team.lead_ids), removed)


def _teams_on_disk(root: Root) -> list[Team]:
    teams, registered = [], registrations(root)
    for folder in subfolders(root.layout.teams, ignore):
        config = read_object(root.layout.team_config(folder.name), ignore) or {}
        first_id, process = as_id(config.get("leadSessionId")), as_object(config.get("leadProcess"))
        facts = [process.get(key) for key in ("pid", "procStart", "pidSpace", "claimedAt")]
        pid = None if liveness(*facts) == "dead" else process["pid"]
        # After /clear the config names a session that has ended, but the process is the same.
        running = [
            found.session_id
            for found in registered
            if found.liveness != "dead" and (found.pid == pid or found.session_id == first_id)
        ]
        names = (as_id(member.get("name")) for member in as_objects(config.get("members")))
        teams.append(
            Team(
                name=as_id(config.get("name")) or folder.name,
                lead_ids=tuple(filter(None, (*running, first_id))),
                lead=(as_text(config.get("leadAgentId")) or _LEAD).partition("@")[0],
                members=tuple(filter(None, names)),
                is_running=bool(running),
            )
        )
    return teams
