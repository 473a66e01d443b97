"""Which team a session or a subagent is in, and under which name.

No single file says so. The signs are these, and where they differ the earlier one counts:

1. A teammate's transcript, or its sidecar, names both its team and itself.
2. A team's config names the session as its lead, or names the process that now runs it.
3. The session's first message names a team. Older clients write that for a lead.
4. The sidecars of its subagents name a team. After /clear, this may be the only sign left.
5. Current clients give every session a team that is named after its id.

A subagent that names no team is in its session's. Older clients make and delete teams by calls,
and then those say which team was in force at a given time.
"""

from collections.abc import Iterator

from claudefs.base.errors import ignore
from claudefs.base.layout import generated_name
from claudefs.base.root import Root, quietly
from claudefs.sessions.files import nested_agents
from claudefs.sessions.locating import own_folder, session_file
from claudefs.sessions.roster import LEAD, Roster, rosters, team_called
from claudefs.sessions.running import registrations
from claudefs.sessions.sidecar import membership_of
from claudefs.transcript.file import Transcript
from claudefs.transcript.team_history import Membership, TeamChange, team_changes

_NOTHING = Membership(None, None)


class Teams:
    """The teams of a root, and the sessions in them, as they were at the last `refresh`."""

    def __init__(self, root: Root, known: list[Roster] | None = None) -> None:
        self._root = quietly(root)
        self._stated: dict[str, Membership] = {}  # by path; once written, it never changes
        self.refresh(known)

    def refresh(self, known: list[Roster] | None = None) -> None:
        """Read the registrations again, and the rosters too unless they are `known`."""
        self.rosters = rosters(self._root) if known is None else known
        self.registered = registrations(self._root)
        self._by_session: dict[str, list[str]] = {}
        self._changes: dict[str, list[TeamChange]] = {}  # by path
        self._last_stated: dict[str, str] = {}  # by session

    def called(self, name: str) -> Roster | None:
        return team_called(self.rosters, name)

    def of(self, file: Transcript) -> list[str]:
        """Name the teams that a transcript is or was in, the surest first. There is always one."""
        if file.agent_id and (team := self.stated_by(file).team):
            return [team]
        return self.of_session(file.session_id, None if file.main.agent_id else file.main)

    def of_session(self, session_id: str, file: Transcript | None = None) -> list[str]:
        """Like `of`, for a session that need not have a transcript."""
        return [*self.recorded_for(session_id, file), generated_name(session_id)]

    def recorded_for(self, session_id: str, file: Transcript | None = None) -> list[str]:
        """Name those of a session's teams for which some file speaks."""
        if session_id not in self._by_session:
            file = file or session_file(self._root, session_id)
            team, agent = self.stated_by(file) if file else _NOTHING
            names = [
                team if agent else None,
                *(roster.name for roster in self._configured_for(session_id)),
                team,
                *(self.stated_by(each).team for each in (_nested_agents(file) if file else ())),
            ]
            self._by_session[session_id] = list(dict.fromkeys(filter(None, names)))
        return self._by_session[session_id]

    def led_by(self, session_id: str, file: Transcript | None = None) -> list[Roster]:
        """Return the teams on disk that a session leads, or led before /clear."""
        if configured := self._configured_for(session_id):
            return configured
        file = file or session_file(self._root, session_id)
        if not self.rosters or file is None or self.stated_by(file).agent:
            return []
        return list(filter(None, map(self.called, self.recorded_for(session_id, file))))

    def name_in(self, team: Roster, file: Transcript) -> str | None:
        """Return the name under which a transcript was written in this team, if it is in it."""
        return self._agent(file, team) if any(map(team.is_called, self.of(file))) else None

    def in_force(self, file: Transcript, stated: str | None, timestamp: str) -> str | None:
        """Return the team that a transcript was in at a record, which may have `stated` one.

        Records are stamped with the team when they are flushed, so those that lie just before
        TeamCreate may name the team, and those just before TeamDelete may not.
        """
        if file.agent_id and (team := self.stated_by(file).team):
            return team
        changes = self._changes_of(file.main)
        if not changes:
            if stated:  # subagents' records do not repeat it, so it holds from here on
                self._last_stated[file.session_id] = stated
            last = self._last_stated.get(file.session_id)
            return last or next(iter(self.of(file)[:-1]), None)
        before = next((each for each in reversed(changes) if each.timestamp <= timestamp), None)
        after = next((each for each in changes if each.timestamp > timestamp), None)
        if after and after.team and not after.is_made:
            return after.team
        if stated and not (after and after.team == stated):
            return stated
        # A lead whose records no longer name its team was resumed without it.
        if before and before.is_made and (file.agent_id or not before.is_named_on_records):
            return before.team
        return None

    def membership(
        self, file: Transcript, stated: Membership = _NOTHING, timestamp: str = ""
    ) -> Membership:
        """Return a transcript's team at a record, and its name there.

        Mail can arrive late, so between teams it is the one before.
        """
        name = self.in_force(file, stated.team, timestamp)
        if name is None:
            changes = [each for each in self._changes_of(file.main) if each.team]
            nearest = [each for each in changes if each.timestamp <= timestamp] or changes[:1]
            name = (nearest[-1].team if nearest else None) or self.of(file)[0]
        team = self.called(name)
        return Membership(team.name if team else name, stated.agent or self._agent(file, team))

    def stated_by(self, file: Transcript) -> Membership:
        """Return what a transcript, or its sidecar, itself says of its team and its name."""
        if file.path not in self._stated and (found := membership_of(file)):
            self._stated[file.path] = found
        return self._stated.get(file.path, _NOTHING)

    def _changes_of(self, session: Transcript) -> list[TeamChange]:
        if session.path not in self._changes:
            found = (change for part in session.parts for change in team_changes(part))
            self._changes[session.path] = sorted(found, key=lambda change: change.timestamp)
        return self._changes[session.path]

    def _agent(self, file: Transcript, team: Roster | None) -> str | None:
        """The oldest clients keep no sidecar, so the name of a subagent may be unknown."""
        lead = team.lead if team else LEAD
        return self.stated_by(file).agent or (None if file.agent_id else lead)

    def _configured_for(self, session_id: str) -> list[Roster]:
        own = [each for each in self.registered if each.session_id == session_id]
        return [
            team
            for team in self.rosters
            if session_id in team.lead_session_ids(own) or team.name == generated_name(session_id)
        ]


def _nested_agents(session: Transcript) -> Iterator[Transcript]:
    """The subagents in a session's own folders. Those of the older layout name no team."""
    if session.may_have_folder or session.homes:
        for home in session.homes or [own_folder(session)]:
            yield from nested_agents(home, session.session_id, session.folder, ignore)
