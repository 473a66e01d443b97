"""Which changes concern a project, a team or a session."""

import time
from collections import defaultdict

from claudefs.base.errors import AmbiguousError, UsageError
from claudefs.base.layout import generated_name
from claudefs.base.root import Root, quietly
from claudefs.model.arguments import SessionNames, as_session_names, name_of
from claudefs.model.events import Event
from claudefs.model.live import Process
from claudefs.model.sessions import Session
from claudefs.model.teams import Message, Team
from claudefs.model.work import Plan, Task, Todo
from claudefs.sessions.files import is_uuid
from claudefs.sessions.locating import session_file
from claudefs.sessions.resolve import session_id_of
from claudefs.sessions.roster import plain_name, rosters
from claudefs.sessions.scope import ProjectName, Scope, works_within
from claudefs.sessions.teams import Teams
from claudefs.teams.mail.address import find_team
from claudefs.teams.tasks.in_force import list_of_team
from claudefs.transcript.file import Transcript

_REFRESH_SECONDS = 0.1


class WatchFilter:
    """Selects the changes of a project, a team or a session.

    A team and its lead's sessions count as one, and a team takes in its teammates in panes. The
    filter remembers each team's leads and project, so that it still matches the team's removal.
    """

    def __init__(
        self,
        root: Root,
        *,
        project: ProjectName = None,
        team: SessionNames | None = None,
        session: SessionNames | None = None,
    ) -> None:
        self._root = quietly(root)
        self._scope = Scope(project)
        self._known = Teams(root)
        teams = map(name_of, as_session_names(team))
        self._teams = {_plain_team_name(root, self._known, name, project) for name in teams}
        self._sessions: set[str] = set()  # their ids, and the names that their teams have or get
        for name in map(name_of, as_session_names(session)):
            # A whole id may be of a session to come.
            session_id = name if is_uuid(name) else session_id_of(self._root, name, project)
            led = (team.name for team in self._known.led_by(session_id))
            self._sessions |= {session_id, generated_name(session_id), *led}
        self._lead_ids: dict[str, set[str]] = {}  # by the plain names of teams
        self._in_scope: set[str] = set()  # the names of teams and lists, and the ids of sessions
        self._files: dict[str, Transcript] = {}  # of the sessions that were asked about, by id
        self._users: dict[str, set[str]] = defaultdict(set)  # by list
        self._refresh_at = 0.0
        self._refresh()

    def matches(self, record: object) -> bool:
        """Whether the record of a change, such as a `Task` or an `Event`, is selected."""
        if not (self._scope or self._teams or self._sessions):
            return True
        if self._matches_as_of(record, _team_or_list_of(record)):
            return True
        users = self._users_of(record.list) if isinstance(record, Task) else ()
        return any(self._matches_as_of(record, team) for team in users)

    def _users_of(self, name: str) -> set[str]:
        """The teams that are known to have used a list which is named after none of them."""
        users, known = self._users[name], self._known
        for team in known.rosters if name in known.named_lists() else ():
            may_use = plain_name(team.name) in self._teams or known.is_running(team)
            if may_use and team.name not in users and list_of_team(self._root, known, team) == name:
                users.add(team.name)
        return users

    def _matches_as_of(self, record: object, team_or_list: str | None) -> bool:
        ids = _session_ids_of(record)
        team = plain_name(team_or_list) if team_or_list else None
        is_new_team = isinstance(record, Team | Message) and team not in self._lead_ids
        if not isinstance(record, Event) and (is_new_team or time.monotonic() > self._refresh_at):
            self._refresh()
        if team_or_list and team:
            ids.add(team_or_list)  # a list may be named after its session
            ids |= self._lead_ids.get(team, set())
        if self._teams and team not in self._teams and not self._is_any_of_team(ids):
            return False
        if self._sessions and ids.isdisjoint(self._sessions):
            return False
        return not self._scope or self._is_in_scope(record, team, ids)

    def is_of_team(self, file: Transcript) -> bool:
        """Whether a transcript is of one of the teams, or is a subagent's of one that is."""
        if not self._teams:
            return True
        if file.session_id not in self._files or time.monotonic() > self._refresh_at:
            self._files[file.session_id] = file.main
            self._refresh()  # After /clear, the lead is a new session.
        names = (*self._known.of(file), *self._known.of(file.main))
        return self._has_lead({file.session_id}) or any(plain_name(n) in self._teams for n in names)

    def teams_at_work(self) -> set[str]:
        """Name those of the teams that exist, and whose lead is not known to have exited."""
        self._refresh()
        teams = filter(None, map(self._known.called, self._teams))
        return {t.name for t in teams if t.has_config and self._known.is_running(t) is not False}

    def _is_any_of_team(self, ids: set[str]) -> bool:
        files = (self._files.get(name) or session_file(self._root, name) for name in ids)
        return self._has_lead(ids) or any(map(self.is_of_team, filter(None, files)))

    def _has_lead(self, ids: set[str]) -> bool:
        return any(ids.intersection(self._lead_ids.get(team, ())) for team in self._teams)

    def _is_in_scope(self, record: object, team: str | None, ids: set[str]) -> bool:
        """Test a record's own directory if it has one, else its team's or its sessions'."""
        if isinstance(record, Session | Event | Process):
            directory = record.cwd if isinstance(record, Process) else record.project
            folder = record.folder if isinstance(record, Session) else ""
            if self._scope.holds(directory, folder) or works_within(self._scope, directory):
                self._in_scope.update(ids)
                return True
            return False
        files = (session_file(self._root, name) for name in ids - self._in_scope)
        self._in_scope.update(file.name for file in files if file and self._scope.holds_file(file))
        return not self._in_scope.isdisjoint({team, *ids})

    def _refresh(self) -> None:
        """Learn who leads each team, and which teams and running sessions are in the scope."""
        self._refresh_at = time.monotonic() + _REFRESH_SECONDS
        self._known.refresh()
        for each in self._known.registered:
            if each.session_id and works_within(self._scope, each.cwd):
                self._in_scope.add(each.session_id)
        for team in self._known.rosters:
            lead_ids = self._lead_ids.setdefault(plain_name(team.name), set())
            lead_ids.update(team.lead_session_ids(self._known.registered))
            if team.is_within(self._scope):
                self._in_scope.add(plain_name(team.name))


def _plain_team_name(root: Root, known: Teams, name: str, project: ProjectName) -> str:
    """Return the plain name of the team that a TEAM names, although it need not exist yet."""
    try:
        return plain_name(find_team(quietly(root), name, known.rosters, project).name)
    except UsageError as error:
        if name == "latest":  # A client makes its team at once, and its transcript only later.
            running = [team for team in rosters(root, project) if known.is_running(team)]
            if running:
                return plain_name(max(running, key=lambda team: team.created or "").name)
        if name in ("", "latest", "self") or isinstance(error, AmbiguousError):
            raise
        root.on_notice(f"there is no team {name} yet")
        return plain_name(generated_name(name) if is_uuid(name) else name)


def _team_or_list_of(record: object) -> str | None:
    match record:
        case Team(name=name) | Task(list=name):
            return name
        case Message():
            return record.team
    return None


def _session_ids_of(record: object) -> set[str]:
    match record:
        case Session():
            return {record.id}
        case Plan():
            return set(record.session_ids)
        case Event() | Message() | Todo() | Process() if record.session_id:
            return {record.session_id}
    return set()
