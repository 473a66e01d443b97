"""teams/<folder>/: who is in a team, and where its inboxes lie."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from claudefs.base.disk.files import files_in
from claudefs.base.errors import UsageError, ambiguous_name, unknown_name
from claudefs.base.layout import generated_name
from claudefs.base.paths import dashed
from claudefs.base.root import Root
from claudefs.sessions.running import registrations
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.sessions.team_config import (
    MemberConfig,
    TeamConfig,
    plain_name,
    team_called,
    team_configs,
)


@dataclass
class Roster(TeamConfig):
    """A team as its files describe it.

    For a mixed-case name, old clients put the config in one folder and the inboxes in another.
    """

    inboxes: list[tuple[str, str]] = field(default_factory=list)  # each one's agent and path

    @property
    def mail_folder(self) -> str:
        """The folder under teams/ in which the client looks for mail."""
        if plain_name(self.name) == plain_name(self.folder):
            return file_name(self.name)
        return self.folder

    def is_within(self, scope: Scope) -> bool:
        """Whether a member works in, under or above the scope."""
        return not scope or any(
            member.cwd and scope.touches(member.cwd) for member in self.members.values()
        )

    def agent_called(self, name: str, *, former: bool = False) -> str | None:
        """Find a member by its name or its inbox's. A `former` member has only an inbox left."""
        known = list(self.members)
        if former:
            known += [agent for agent, _ in self.inboxes]
        if name in known:
            return name
        return next((agent for agent in known if file_name(agent) == name), None)


def file_name(name: str) -> str:
    """Spell the name of a team, an agent or a task list as the client does in a file's name."""
    return dashed(name, keep="_-")


def check_new_name(name: str) -> None:
    """Refuse a name that is blank or too long, or that could lead out of its folder."""
    if not name.strip(". ") or len(file_name(name)) > 200 or set(name) & set("/\\\0"):
        raise UsageError(f"{name!r} cannot be a name")


def rosters(root: Root, project: ProjectName = None) -> list[Roster]:
    """Read all teams, or those of a project. Inboxes with no config make a team of their own."""
    folders = [Roster(**vars(config)) for config in team_configs(root)]
    teams = [roster for roster in folders if roster.has_config]
    for roster in folders:
        team = roster
        if not roster.has_config:
            team = team_called(teams, roster.folder) or roster
        inboxes = root.layout.inboxes(roster.folder)
        agents = {file_name(name): name for name in team.members}
        for path in files_in(inboxes, ".json", root.on_damage):
            stem = os.path.basename(path).removesuffix(".json")
            team.inboxes.append((agents.get(stem, stem), path))
        if not team.has_config and os.path.isdir(inboxes):
            team.members = {agent: MemberConfig(agent) for agent, _ in team.inboxes}
            teams.append(team)
    return teams_within(teams, project)


def teams_within(teams: list[Roster], project: ProjectName) -> list[Roster]:
    scope = Scope(project)
    return [team for team in teams if team.is_within(scope)]


def find_team(root: Root, name: str, known: list[Roster], project: ProjectName = None) -> Roster:
    """Return the team with this name, or the one that this SESSION leads."""
    matches = _teams_named(name, known)
    if not matches:
        from claudefs.sessions.resolve import find_session_id  # deferred: it costs a send over 5 ms

        try:
            matches = led_by(root, find_session_id(root, name, project), known)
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


def led_by(root: Root, session_id: str, known: Iterable[Roster]) -> list[Roster]:
    """Return the teams that a session leads."""
    registered = [each for each in registrations(root) if each.session_id == session_id]
    return [
        team
        for team in known
        if team.lead_session_id == session_id
        or team.name == generated_name(session_id)
        or team.lead_registration(registered)
    ]
