"""Which changes concern a project, a team or a session."""

import time

from claudefs.codec import Json
from claudefs.errors import UsageError
from claudefs.model.live import Change
from claudefs.root import Root, quietly
from claudefs.roster import find_team, generated_name, plain_name, rosters
from claudefs.sessions.files import is_uuid
from claudefs.sessions.resolve import session_file, session_id_of
from claudefs.sessions.running import registrations
from claudefs.sessions.scope import ProjectName, Scope, works_within

_FRESH_SECONDS = 0.1


class WatchFilter:
    """A team and its lead's sessions go together. What was once known stays so when files go."""

    def __init__(self, root: Root, project: ProjectName, team: str | None, session: str | None):
        self._root, self._scope = quietly(root), Scope(project)
        self._leads: dict[str, set[str]] = {}  # by the plain names of teams
        self._inside: set[str] = set()  # teams, lists and sessions in the scope
        self._team = self._session = None
        if team is not None:
            try:
                team = find_team(self._root, team, rosters(self._root), project).name
            except UsageError:
                if not team:
                    raise
                root.on_notice(f"there is no team {team} yet")
                team = generated_name(team) if is_uuid(team) else team
            self._team = plain_name(team)
        if session is not None:
            is_whole = is_uuid(session)
            self._session = session if is_whole else session_id_of(self._root, session, project)
        self._learn()

    def takes(self, change: Change) -> bool:
        if not (self._scope or self._team or self._session):
            return True
        row, resource = change.record, change.resource
        group = row.get({"team": "name", "task": "list"}.get(resource, "team"))
        team = plain_name(group) if group else None
        is_new_team = change.resource in ("team", "message") and team not in self._leads
        if change.resource != "event" and (is_new_team or time.monotonic() > self._stale_at):
            self._learn()
        named = [row["id"] if resource == "session" else row.get("session_id"), group]
        named += [*row.get("session_ids", ()), *self._leads.get(team or "", ())]
        ids = {str(name) for name in named if name}
        return (
            (not self._team or team == self._team or bool(ids & self._leads.get(self._team, set())))
            and (not self._session or bool(ids & {self._session, generated_name(self._session)}))
            and (not self._scope or self._is_inside(row, team, ids))
        )

    def _is_inside(self, row: Json, team: str | None, ids: set[str]) -> bool:
        if "project" in row or "cwd" in row:
            place = row.get("project") or row.get("cwd")
            if self._scope.holds(place, row.get("folder", "")) or works_within(self._scope, place):
                self._inside.update(ids)
                return True
            return False
        files = (session_file(self._root, name) for name in ids - self._inside)
        self._inside.update(file.name for file in files if file and self._scope.holds_file(file))
        return not self._inside.isdisjoint({team, *ids})

    def _learn(self) -> None:
        found, self._stale_at = registrations(self._root), time.monotonic() + _FRESH_SECONDS
        self._inside.update(r.session_id or "" for r in found if works_within(self._scope, r.cwd))
        for team in rosters(self._root):
            registered = team.lead_registration(found)
            ids = filter(None, (team.lead_session_id, registered and registered.session_id))
            self._leads.setdefault(plain_name(team.name), set()).update(ids)
            if team.is_within(self._scope):
                self._inside.add(plain_name(team.name))
