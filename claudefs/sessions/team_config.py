"""teams/<folder>/config.json: who is in a team, and which session leads it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from claudefs.base.codec import Json, as_id, as_object, as_objects, as_text
from claudefs.base.disk.files import read_object, subfolders
from claudefs.base.paths import dashed
from claudefs.base.root import Root
from claudefs.base.times import as_timestamp
from claudefs.sessions.running import Liveness, Registration, liveness, registrations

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
class TeamConfig:
    """A team as its config describes it. A folder without one gives only a name."""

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

    def lead_session_ids(self, registered: list[Registration]) -> set[str]:
        """Return the id of the session that made the team, and of the lead's present one."""
        registration = self.lead_registration(registered)
        ids = (self.lead_session_id, registration.session_id if registration else None)
        return {session_id for session_id in ids if session_id}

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


_Team = TypeVar("_Team", bound=TeamConfig)


def team_called(teams: Iterable[_Team], name: str) -> _Team | None:
    """The first of these teams that has this name."""
    return next((team for team in teams if team.is_called(name)), None)


def team_configs(root: Root) -> list[TeamConfig]:
    """Read the config of each folder under teams/."""
    teams = [_read(root, entry.name) for entry in subfolders(root.layout.teams, root.on_damage)]
    _find_later_leads(root, teams)
    return teams


def _find_later_leads(root: Root, teams: list[TeamConfig]) -> None:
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
    # Deferred: they cost a send over 5 ms.
    from claudefs.sessions.locating import session_file
    from claudefs.sessions.sidecar import membership_of

    file = session_file(root, session_id)
    named = membership_of(file) if file else None
    return named.team if named and not named.agent else None


def _read(root: Root, folder: str) -> TeamConfig:
    config = read_object(root.layout.team_config(folder), root.on_damage)
    if config is None:
        return TeamConfig(folder, folder)
    members = (_member_config(member) for member in as_objects(config.get("members")))
    return TeamConfig(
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
