"""teams/<folder>/: who is in a team, and where its inboxes lie."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from claudefs.codec import Json, as_id, as_object, as_objects, as_text
from claudefs.disk.files import files_in, read_object, subfolders
from claudefs.errors import UsageError, ambiguous_name, unknown_name
from claudefs.paths import dashed
from claudefs.root import Root
from claudefs.sessions.running import Registration, liveness, registrations
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.times import as_timestamp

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
    """A team. Old clients put the config and the inboxes of a mixed-case name in two folders."""

    name: str
    folder: str
    has_config: bool = False
    description: str | None = None
    created: str | None = None
    lead: str = LEAD
    lead_session_id: str | None = None
    lead_process: Json = field(default_factory=dict)
    members: dict[str, MemberConfig] = field(default_factory=dict)
    inboxes: list[tuple[str, str]] = field(default_factory=list)  # each one's agent and path

    @property
    def mail_folder(self) -> str:
        """The folder under teams/ in which the client looks for mail."""
        return (
            file_name(self.name)
            if plain_name(self.name) == plain_name(self.folder)
            else self.folder
        )

    def is_called(self, name: str) -> bool:
        return plain_name(name) in (plain_name(self.name), plain_name(self.folder))

    def is_within(self, scope: Scope) -> bool:
        return not scope or any(
            member.cwd and scope.touches(member.cwd) for member in self.members.values()
        )

    def agent_called(self, name: str, *, former: bool = False) -> str | None:
        known = [*self.members, *(agent for agent, _ in self.inboxes if former)]
        return next((n for n in known if n == name), None) or next(
            (n for n in known if file_name(n) == name), None
        )

    def lead_registration(self, found: list[Registration]) -> Registration | None:
        """By process first: after /clear the lead's session is another than the config says."""
        pid = self.lead_process.get("pid")
        same = [r for r in found if r.pid == pid] if self._lead_liveness() != "dead" else []
        same += [r for r in found if r.session_id and r.session_id == self.lead_session_id]
        return min(same, key=lambda r: r.liveness != "alive", default=None)

    def is_running(self, found: list[Registration]) -> bool | None:
        """None where nothing tells: old clients record no process."""
        registered = self.lead_registration(found)
        verdicts = self._lead_liveness(), registered and registered.liveness
        return True if "alive" in verdicts else False if "dead" in verdicts else None

    def _lead_liveness(self) -> str | None:
        fields = (
            self.lead_process.get(key) for key in ("pid", "procStart", "pidSpace", "claimedAt")
        )
        return liveness(*fields) if self.lead_process else None


def file_name(name: str) -> str:
    """How the client spells a team, an agent or a task list as a file's name."""
    return dashed(name, keep="_-")


def check_new_name(name: str) -> None:
    if not name.strip(". ") or len(file_name(name)) > 200 or set(name) & set("/\\\0"):
        raise UsageError(f"{name!r} cannot be a name")


def plain_name(name: str) -> str:
    """What all the spellings of a team's name have in common."""
    return dashed(name).lower()


def rosters(root: Root, project: ProjectName = None) -> list[Roster]:
    found = [_read(root, entry.name) for entry in subfolders(root.layout.teams, root.on_damage)]
    teams = [roster for roster in found if roster.has_config]
    for bare in found:
        team = (
            bare if bare.has_config else next((t for t in teams if t.is_called(bare.folder)), bare)
        )
        inboxes = root.layout.inboxes(bare.folder)
        agents = {file_name(name): name for name in team.members}
        for path in files_in(inboxes, ".json", root.on_damage):
            stem = os.path.basename(path).removesuffix(".json")
            team.inboxes.append((agents.get(stem, stem), path))
        if not team.has_config and os.path.isdir(inboxes):
            team.members = {agent: MemberConfig(agent) for agent, _ in team.inboxes}
            teams.append(team)
    scope = Scope(project)
    return [team for team in teams if team.is_within(scope)]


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


def find_team(root: Root, name: str, known: list[Roster], project: ProjectName = None) -> Roster:
    """The team with this name, or the one that this SESSION leads."""
    matches = [team for team in known if name in (team.name, team.folder)]
    matches = matches or [team for team in known if name and team.is_called(name)]
    matches = matches or [t for t in known if name and (t.lead_session_id or "").startswith(name)]
    if not matches:
        from claudefs.sessions.resolve import find_session

        try:
            matches = led_by(root, find_session(root, name, project).session_id, known)
        except UsageError:
            raise unknown_name("team", name, (team.name for team in known)) from None
        if not matches:
            raise UsageError(f"the session {name} leads no team")
    if len(matches) > 1:
        raise ambiguous_name("teams", name, [team.folder for team in matches])
    return matches[0]


def led_by(root: Root, session_id: str, known: Iterable[Roster]) -> list[Roster]:
    found = [r for r in registrations(root) if r.session_id == session_id]
    return [
        team
        for team in known
        if team.lead_session_id == session_id
        or team.name == generated_name(session_id)
        or team.lead_registration(found)
    ]


def generated_name(session_id: str) -> str:
    """What current clients call the team, and the task list, that a session leads."""
    return f"session-{session_id[:8]}"
