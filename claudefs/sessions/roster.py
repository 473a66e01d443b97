"""teams/<folder>/: who is in a team, which session leads it, and where its inboxes lie."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from claudefs.base.codec import Json, as_id, as_object, as_objects, as_text
from claudefs.base.disk.files import files_in, read_object, subfolders
from claudefs.base.errors import UsageError
from claudefs.base.paths import dashed
from claudefs.base.root import Root
from claudefs.base.times import as_timestamp
from claudefs.sessions.running import Liveness, Registration, liveness, registrations
from claudefs.sessions.scope import ProjectName, Scope

LEAD = "team-lead"


class MemberConfig(NamedTuple):
    """A member as the config has it."""

    name: str
    agent_id: str | None = None
    type: str | None = None
    model: str | None = None
    cwd: str | None = None
    color: str | None = None
    joined: str | None = None
    in_pane: bool = False
    active: bool | None = None


@dataclass
class Roster:
    """A team as its files describe it. Without a config, its members are its inboxes' owners.

    For a mixed-case name, old clients put the config in one folder and the inboxes in another.
    """

    name: str
    folder: str
    has_config: bool = False
    description: str | None = None
    created: str | None = None
    lead: str = LEAD
    lead_session_id: str | None = None
    later_lead_id: str | None = None  # after /clear, where the config names no process
    lead_process: Json = field(default_factory=dict)
    members: dict[str, MemberConfig] = field(default_factory=dict)
    inboxes: list[tuple[str, str]] = field(default_factory=list)  # each one's agent and path

    @property
    def mail_folder(self) -> str:
        """The folder under teams/ in which the client looks for mail."""
        if plain_name(self.name) == plain_name(self.folder):
            return file_name(self.name)
        return self.folder

    @property
    def teammates(self) -> list[str]:
        return [name for name in self.members if name != self.lead]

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

    def is_called(self, name: str) -> bool:
        return plain_name(name) in (plain_name(self.name), plain_name(self.folder))

    def lead_registration(self, registered: list[Registration]) -> Registration | None:
        """Find the lead's registration, preferring one whose process is alive.

        The pid is tried first, since after /clear the config names a session that has ended.
        """
        matches = []
        if self._lead_liveness() != "dead":
            matches += [each for each in registered if each.pid == self.lead_process.get("pid")]
        for session_id in filter(None, (self.later_lead_id, self.lead_session_id)):
            matches += [each for each in registered if each.session_id == session_id]
        return alive_or_first(matches)

    def lead_session_ids(self, registered: list[Registration]) -> list[str]:
        """Return the id of the lead's present session, and of the one that made the team."""
        registration = self.lead_registration(registered)
        ids = (registration.session_id if registration else None, self.lead_session_id)
        return list(dict.fromkeys(filter(None, ids)))

    def is_running(self, registered: list[Registration]) -> bool | None:
        """Whether the lead's process is alive, or None if nothing tells, as with old clients."""
        registration = self.lead_registration(registered)
        verdicts = [self._lead_liveness(), registration.liveness if registration else None]
        if "alive" in verdicts:
            return True
        return False if "dead" in verdicts else None

    def _lead_liveness(self) -> Liveness | None:
        stored = self.lead_process
        if not stored:
            return None
        return liveness(
            stored.get("pid"),
            stored.get("procStart"),
            stored.get("pidSpace"),
            stored.get("claimedAt"),
        )


def alive_or_first(registered: list[Registration]) -> Registration | None:
    """Return the first registration whose process is alive, or else the first of all."""
    return min(registered, key=lambda each: each.liveness != "alive", default=None)


def plain_name(name: str) -> str:
    """Return what all the spellings of a team's name have in common."""
    return dashed(name).lower()


def by_name(teams: list[Roster]) -> dict[str, Roster]:
    """The first of these teams that has each plain name."""
    return {plain_name(name): team for team in reversed(teams) for name in (team.name, team.folder)}


def likeliest_to_run(teams: list[Roster], registered: list[Registration]) -> list[Roster]:
    """Return the running teams, or else those that may be running, or else all.

    Among those, one with teammates wins, since every session of a current client has a team.
    """
    ranks = [
        ((True, None, False).index(team.is_running(registered)), not team.teammates)
        for team in teams
    ]
    best = min(ranks, default=None)
    return [team for team, rank in zip(teams, ranks, strict=True) if rank == best]


def file_name(name: str) -> str:
    """Spell the name of a team, an agent or a task list as the client does in a file's name."""
    return dashed(name, keep="_-")


def _is_folder_name(name: str) -> bool:
    return bool(name.strip(". ")) and set(name).isdisjoint("/\\\0")


def check_new_name(name: str) -> None:
    """Refuse a name that is blank or too long, or that could lead out of its folder."""
    if not _is_folder_name(name) or len(file_name(name)) > 200:
        raise UsageError(f"{name!r} cannot be a name")


def rosters(
    root: Root, project: ProjectName = None, *, folders: Iterable[str] | None = None
) -> list[Roster]:
    """Read all teams, or those of a project or in `folders`. Inboxes with no config make a team."""
    if folders is None:
        folders = (entry.name for entry in subfolders(root.layout.teams, root.on_damage))
    else:  # a team that is gone has any name that a transcript gave it
        folders = filter(_is_folder_name, folders)
    found = [_read(root, folder) for folder in folders]
    _find_later_leads(root, found)
    teams = [roster for roster in found if roster.has_config]
    named = by_name(teams)
    for roster in found:
        team = roster if roster.has_config else named.get(plain_name(roster.folder), roster)
        inboxes = root.layout.inboxes(roster.folder)
        agents = {file_name(name): name for name in team.members}
        for path in files_in(inboxes, ".json", root.on_damage):
            stem = os.path.basename(path).removesuffix(".json")
            team.inboxes.append((agents.get(stem, stem), path))
        if not team.has_config and os.path.isdir(inboxes):
            team.members = {agent: MemberConfig(agent) for agent, _ in team.inboxes}
            if team is roster:
                teams.append(named.setdefault(plain_name(team.name), team))
    return teams_within(teams, project)


def teams_within(teams: list[Roster], project: ProjectName) -> list[Roster]:
    scope = Scope(project)
    return [team for team in teams if team.is_within(scope)]


def _find_later_leads(root: Root, teams: list[Roster]) -> None:
    """Follow leads through /clear by their records, since older configs name no process."""
    unplaced = [team for team in teams if team.created and not team.lead_process]
    if not unplaced:
        return
    for process in registrations(root):
        if process.liveness != "alive" or not process.session_id:
            continue
        possible = [
            team
            for team in unplaced
            if team.lead_session_id != process.session_id
            and (process.started or "") <= (team.created or "")
        ]
        led = _team_led_in(root, process.session_id) if possible else None
        for team in possible:
            if led and team.is_called(led):
                team.later_lead_id = process.session_id


def _team_led_in(root: Root, session_id: str) -> str | None:
    # Imported late, so that `inbox send` and Tab need not load the transcript reader.
    from claudefs.sessions.locating import session_file
    from claudefs.transcript.team_history import membership_of

    file = session_file(root, session_id)
    named = membership_of(file) if file else None
    return named.team if named and not named.agent else None


def _read(root: Root, folder: str) -> Roster:
    config = read_object(root.layout.team_config(folder), root.on_damage)
    if config is None:
        return Roster(folder, folder)
    members = (_member_config(member) for member in as_objects(config.get("members")))
    return Roster(
        name=as_id(config.get("name")) or folder,
        folder=folder,
        has_config=True,
        description=as_text(config.get("description")),
        created=as_timestamp(config.get("createdAt")),
        lead=(as_text(config.get("leadAgentId")) or LEAD).partition("@")[0],
        lead_session_id=as_id(config.get("leadSessionId")),
        lead_process=as_object(config.get("leadProcess")),
        members={member.name: member for member in members if member.name},
    )


def _member_config(member: Json) -> MemberConfig:
    agent_id = as_text(member.get("agentId"))
    return MemberConfig(
        name=as_id(member.get("name")) or (agent_id or "").partition("@")[0],
        agent_id=agent_id,
        type=as_text(member.get("agentType")),
        model=as_text(member.get("model")),
        cwd=as_text(member.get("cwd")),
        color=as_text(member.get("color")),
        joined=as_timestamp(member.get("joinedAt")),
        in_pane=member.get("backendType") not in (None, "in-process"),
        active=member["isActive"] if type(member.get("isActive")) is bool else None,
    )
