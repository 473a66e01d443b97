"""A short name and a colour for each session and agent, to tell them apart in one stream."""

import time
from typing import NamedTuple
from zlib import crc32

from claudefs.base.errors import ignore
from claudefs.base.paths import base_name
from claudefs.base.root import Root, quietly
from claudefs.redaction import Redactor
from claudefs.sessions.locating import agents_of, session_file
from claudefs.sessions.roster import Roster
from claudefs.sessions.running import registrations
from claudefs.sessions.teams import Teams
from claudefs.transcript.file import Transcript

_COLORS = ("cyan", "yellow", "green", "magenta", "blue", "orange", "pink")
_LEADS_STYLE = "bold"  # the client gives the colours to its teammates
_PLAIN_TYPE = "general-purpose"
_ID_LENGTH = 4
_FRESH_SECONDS = 1  # after which a label is made again, since a session may get another name


class Label(NamedTuple):
    """A name, the start of an id where the name alone is not enough, and a colour."""

    name: str
    suffix: str
    color: str


class Labels:
    """Labels a teammate by its name, a subagent by its type, and a session by title or project.

    A teammate has the colour that the client gave it. Any other is the same in every run.
    """

    def __init__(self, root: Root, redactor: Redactor | None = None) -> None:
        self._root, self._redactor = quietly(root), redactor
        self._labels: dict[tuple[str | None, str | None], Label] = {}
        self._stale_at: dict[tuple[str | None, str | None], float] = {}
        self._named: dict[str, Label] = {}  # by session, its last label from a team or a title
        self._bearers: dict[str, str] = {}  # by name, who had it first and so needs no id

    def of(self, session_id: str | None, agent_id: str | None = None) -> Label:
        now = time.monotonic()
        if now >= self._stale_at.get((session_id, agent_id), now):
            self._stale_at[session_id, agent_id] = now + _FRESH_SECONDS
            label = self._make(session_id or "", agent_id)
            if self._redactor:
                label = label._replace(name=self._redactor.text(label.name))
            self._labels[session_id, agent_id] = label
        return self._labels[session_id, agent_id]

    def _make(self, session_id: str, agent_id: str | None) -> Label:
        own_id, teams = agent_id or session_id, Teams(self._root)
        file = self._file(session_id, agent_id)
        team_name, name = teams.stated_by(file) if file else (None, None)
        if team_name and name:
            team = teams.called(team_name)
            return self._bare(name, f"{name}@{team_name}", own_id, _color_in(team, name))
        if agent_id:
            if name is None or name == _PLAIN_TYPE:
                name = "agent"
            return Label(name, own_id[:_ID_LENGTH], _color_of(own_id))
        # A name is kept when its team is removed, or its title is no longer near the file's end.
        if given := self._given(session_id, file, teams) or self._named.get(session_id):
            self._named[session_id] = given
            return given
        project = (file.project if file else None) or self._directory_of(session_id)
        return Label(base_name(project) or "session", own_id[:_ID_LENGTH], _color_of(own_id))

    def _given(self, session_id: str, file: Transcript | None, teams: Teams) -> Label | None:
        """Label a session as the lead of its team, or else by the title that it was given."""
        for team in teams.led_by(session_id, file):
            if len(team.members) > 1:  # Current clients give every session a team of one.
                return self._bare(team.lead, f"{team.lead}@{team.name}", session_id, _LEADS_STYLE)
        title = file.rough_summary().custom_title if file else None
        return self._bare(title, session_id, session_id) if title else None

    def _directory_of(self, session_id: str) -> str:
        """Say where a session runs that has written no transcript yet."""
        own = (each.cwd for each in registrations(self._root) if each.session_id == session_id)
        return next(own, None) or ""

    def _bare(self, name: str, bearer: str, own_id: str, color: str | None = None) -> Label:
        """Make a label that has an id only if another `bearer` had the name first."""
        is_first = self._bearers.setdefault(name, bearer) == bearer
        return Label(name, "" if is_first else own_id[:_ID_LENGTH], color or _color_of(bearer))

    def _file(self, session_id: str, agent_id: str | None) -> Transcript | None:
        session = session_file(self._root, session_id)
        if session and agent_id:
            return next((f for f in agents_of(session, ignore) if f.agent_id == agent_id), None)
        return session


def _color_in(team: Roster | None, name: str) -> str | None:
    member = team.members.get(name) if team else None
    return member.color if member else None


def _color_of(text: str) -> str:
    return _COLORS[crc32(text.encode(errors="replace")) % len(_COLORS)]
