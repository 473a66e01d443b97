"""A short name and a colour for each session and agent, to tell them apart in one stream."""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple
from zlib import crc32

from claudefs.base.errors import ignore
from claudefs.base.layout import GENERATED_PREFIX
from claudefs.base.paths import base_name
from claudefs.base.root import Root, quietly
from claudefs.redaction import Redactor
from claudefs.sessions.files import is_uuid
from claudefs.sessions.locating import agents_of, session_file
from claudefs.sessions.roster import plain_name
from claudefs.sessions.running import registrations
from claudefs.sessions.teams import Teams
from claudefs.transcript.file import Transcript

_COLORS = ("cyan", "yellow", "green", "magenta", "blue", "orange", "pink")
_LEADS_STYLE = "bold"  # the client gives the colours to its teammates
_PLAIN_TYPE = "general-purpose"
_ID_LENGTH = 4
_FRESH_SECONDS = 1  # after which a label is made again, since a session may get another name
_FEW_TEAMS = 50  # that can be read again for each label


class Label(NamedTuple):
    """A name, the start of an id where the name alone is not enough, and a colour."""

    name: str
    suffix: str = ""
    color: str = ""

    def __str__(self) -> str:
        return f"{self.name}:{self.suffix}" if self.suffix else self.name


class Labels:
    """Labels a teammate by its name, a subagent by its type, and a session by title or project.

    A session that already has a label keeps it when it comes to lead a team. Where only teams are
    shown, `of_teams` gives each lead its name from the start. A teammate has the colour that the
    client gave it. Any other colour is the same in every run.
    """

    def __init__(
        self, root: Root, redactor: Redactor | None = None, *, of_teams: bool = False
    ) -> None:
        self._root, self._redactor, self._of_teams = quietly(root), redactor, of_teams
        self._labels: dict[tuple[str | None, ...], tuple[Label, float]] = {}  # and until when
        self._named: dict[str, Label] = {}  # by a member's address, or a titled session's id
        self._bearers: dict[str, str] = {}  # by name, who had it first and so needs no id
        self._teams: Teams | None = None
        self._teams_stale_at = 0.0

    def of(self, session_id: str | None, agent_id: str | None = None) -> Label:
        return self._cached((session_id, agent_id), partial(self._make, session_id or "", agent_id))

    def member(self, team: str | None, name: str) -> Label:
        """Label someone whom a team's mail or tasks name, who need not be a member."""
        return self._cached((team, "@", name), partial(self._make_member, team or "", name))

    def beside(self, session_id: str | None, name: str | None) -> Label:
        """Label a member of a session's team, or without a name the session itself."""
        if not (session_id and name):
            return Label(name) if name else self.of(session_id)

        def make(teams: Teams) -> Label:
            return self._make_member(teams.of_session(session_id)[0], name, teams)

        return self._cached((session_id, "@", name), make)

    def team(self, name: str) -> Label:
        """Label a team or a task list. One that is named after a session gets that id's start."""
        if is_uuid(name):
            return self.of(name)
        if name.startswith(GENERATED_PREFIX):
            return Label("team", _start_of(name), "dim")
        return Label(self.shown(name), "", "dim")

    def shown(self, text: str) -> str:
        return self._redactor.text(text) if self._redactor else text

    def _cached(self, key: tuple[str | None, ...], make: Callable[[Teams], Label]) -> Label:
        if key not in self._labels or time.monotonic() >= self._labels[key][1]:
            label = make(self._recent_teams())
            label = label._replace(name=self.shown(label.name))
            self._labels[key] = label, time.monotonic() + _FRESH_SECONDS
        return self._labels[key][0]

    def _recent_teams(self) -> Teams:
        """The teams as they are now, or in a crowded root as they were a moment ago."""
        is_few = self._teams is not None and len(self._teams.rosters) <= _FEW_TEAMS
        if self._teams is None or is_few or time.monotonic() >= self._teams_stale_at:
            self._teams = Teams(self._root)
            self._teams_stale_at = time.monotonic() + _FRESH_SECONDS
        return self._teams

    def _make(self, session_id: str, agent_id: str | None, teams: Teams) -> Label:
        own_id, file = agent_id or session_id, self._file(session_id, agent_id)
        team_name, name = teams.stated_by(file) if file else (None, None)
        if file and name and (team_name or file.teammate()):
            return self._as_member(teams, team_name or teams.of(file)[0], name, session_id)
        if agent_id:
            if name is None or name == _PLAIN_TYPE:
                name = "agent"
            return Label(name, _start_of(own_id), _color_of(own_id))
        for team in teams.led_by(session_id, file):
            if self._of_teams or team.teammates:  # Current clients give every session a team.
                if earlier := self._labels.get((session_id, None)):
                    self._named.setdefault(_address(team.name, team.lead), earlier[0])
                self._named[session_id] = self._as_member(teams, team.name, team.lead, session_id)
                return self._named[session_id]
        # A name is kept when its team is removed, or its title is no longer near the file's end.
        if title := file.rough_summary().custom_title if file else None:
            self._named[session_id] = self._by_name(title, session_id, session_id)
        if session_id in self._named:
            return self._named[session_id]
        project = (file.project if file else None) or self._directory_of(session_id)
        return Label(base_name(project) or "session", _start_of(own_id), _color_of(own_id))

    def _make_member(self, team_name: str, name: str, teams: Teams) -> Label:
        team = teams.called(team_name)
        if team and name == team.lead and (ids := team.lead_session_ids(teams.registered)):
            return self.of(ids[0])
        if team and name in team.members:
            return self._as_member(teams, team.name, name, team.name)
        return self._named.get(_address(team_name, name), Label(name))

    def _as_member(self, teams: Teams, team_name: str, name: str, own_id: str) -> Label:
        address, team = _address(team_name, name), teams.called(team_name)
        if address not in self._named:
            style = _LEADS_STYLE if team and name == team.lead else None
            self._named[address] = self._by_name(name, address, own_id, style)
        if team and name in team.members and (color := team.members[name].color):
            self._named[address] = self._named[address]._replace(color=color)
        return self._named[address]

    def _directory_of(self, session_id: str) -> str:
        """Say where a session runs that has written no transcript yet."""
        own = (each.cwd for each in registrations(self._root) if each.session_id == session_id)
        return next(own, None) or ""

    def _by_name(self, name: str, bearer: str, own_id: str, color: str | None = None) -> Label:
        """Make a label that has an id only if another `bearer` had the name first."""
        is_first = self._bearers.setdefault(name, bearer) == bearer
        return Label(name, "" if is_first else _start_of(own_id), color or _color_of(bearer))

    def _file(self, session_id: str, agent_id: str | None) -> Transcript | None:
        session = session_file(self._root, session_id)
        if session and agent_id:
            return next((f for f in agents_of(session, ignore) if f.agent_id == agent_id), None)
        return session


def _address(team: str, name: str) -> str:
    return f"{name}@{plain_name(team)}"


def _start_of(own_id: str) -> str:
    return own_id.removeprefix(GENERATED_PREFIX)[:_ID_LENGTH]


def _color_of(text: str) -> str:
    return _COLORS[crc32(text.encode(errors="replace")) % len(_COLORS)]
