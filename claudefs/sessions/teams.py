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

from collections import defaultdict
from collections.abc import Iterator

from claudefs.base.codec import as_id
from claudefs.base.disk.files import names_in
from claudefs.base.disk.growth import COARSEST_TICK
from claudefs.base.errors import ignore
from claudefs.base.layout import GENERATED_PREFIX, generated_name
from claudefs.base.paths import encode_path
from claudefs.base.root import Root, quietly
from claudefs.base.times import to_epoch
from claudefs.sessions.files import (
    SessionFiles,
    group_by_session,
    is_uuid,
    nested_agents,
    project_folders,
    read_folder,
)
from claudefs.sessions.locating import agents_of, own_folder, session_file
from claudefs.sessions.roster import LEAD, Roster, by_name, plain_name, rosters
from claudefs.sessions.running import Registration, registrations
from claudefs.transcript.file import Transcript
from claudefs.transcript.team_history import Membership, TeamChange, membership_of, team_changes

_NOTHING = Membership(None, None)
_LOOKUPS = 8  # after which it is cheaper to list all sessions than to look for each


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
        self._named = by_name(self.rosters)
        self._processes: dict[str | None, list[Registration]] = defaultdict(list)  # by id and pid
        for process in self.registered:
            self._processes[process.session_id].append(process)
            self._processes[str(process.pid)].append(process)
        self._configured: dict[str | None, list[Roster]] = defaultdict(list)  # by session
        for team in self.rosters:
            for session_id in team.lead_session_ids(self._lead_candidates(team)):
                self._configured[session_id].append(team)
        self._by_session: dict[str, list[str]] = {}
        self._changes: dict[str, list[TeamChange]] = {}  # by path
        self._last_stated: dict[str, str] = {}  # by session
        self._files: dict[str, SessionFiles | None] = {}  # by session
        self._has_listed = False
        self._named_lists: set[str] | None = None
        self._members: dict[str, dict[str, list[Transcript]]] = {}  # by team's folder
        self._unsorted: dict[str, list[Transcript]] = {}  # by folder, the oldest first
        self._sorted: dict[str, list[Transcript]] = defaultdict(list)  # by team

    def called(self, name: str) -> Roster | None:
        return self._named.get(plain_name(name))

    def is_named_list(self, name: str) -> bool:
        """Whether a task list is called after no team and no session."""
        return not (is_uuid(name) or name.startswith((GENERATED_PREFIX, ".")) or self.called(name))

    def named_lists(self) -> set[str]:
        if self._named_lists is None:
            names = names_in(self._root.layout.tasks, ignore)
            self._named_lists = set(filter(self.is_named_list, names))
        return self._named_lists

    def processes_of(self, session_id: str) -> list[Registration]:
        return self._processes.get(session_id, [])

    def lead_process(self, team: Roster) -> Registration | None:
        return team.lead_registration(self._lead_candidates(team))

    def is_running(self, team: Roster) -> bool | None:
        return team.is_running(self._lead_candidates(team))

    def files_of(self, session_id: str) -> SessionFiles | None:
        """Find a session's transcript, with those of its subagents."""
        if session_id not in self._files and not self._has_listed:
            if len(self._files) < _LOOKUPS:
                file = session_file(self._root, session_id)
                self._files[session_id] = (
                    SessionFiles(file, agents_of(file, ignore)) if file else None
                )
            else:
                found = group_by_session(project_folders(self._root))
                self._files |= {s.main.session_id: s for s in found if not s.main.agent_id}
                self._has_listed = True
        return self._files.get(session_id)

    def transcripts(self, team: Roster) -> dict[str, list[Transcript]]:
        """Find each member's: the sessions of the lead and of the panes, and the lead's agents."""
        if team.folder not in self._members:
            found = self._members[team.folder] = defaultdict(list)
            lead_ids = team.lead_session_ids(self._lead_candidates(team))
            leads = [files.main for files in map(self.files_of, lead_ids) if files]
            has_panes = any(member.in_pane for member in team.members.values())
            # After a second /clear, nothing names the session between.
            for file in self._sessions_in(team, leads) if has_panes or lead_ids[1:] else ():
                if file.session_id not in lead_ids and (name := self.name_in(team, file)):
                    (leads if name == team.lead else found[name]).append(file)
            found[team.lead] = leads
            sessions = filter(None, [self.files_of(lead.session_id) for lead in leads])
            agents = [agent for files in sessions for agent in files.agents]
            # A turn that outlasts /clear goes on under the same id, in a file with no sidecar.
            names = {f.agent_id: name for f in agents if (name := self.name_in(team, f))}
            for agent in agents:
                if agent.agent_id in names:
                    found[names[agent.agent_id]].append(agent)
        return self._members[team.folder]

    def all_transcripts(self, team: Roster) -> list[Transcript]:
        return [file for own in self.transcripts(team).values() for file in own]

    def transcript_of(self, team: Roster, name: str) -> Transcript | None:
        """Return the transcript that a member wrote to last."""
        files = self.transcripts(team).get(name, [])
        return max(files, key=Transcript.last_dated) if files[1:] else next(iter(files), None)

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
            file = file or self._main_file(session_id)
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
        file = file or self._main_file(session_id)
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
            parts = (part for part in session.parts if part.may_tell_of("teams"))
            found = (change for part in parts for change in team_changes(part))
            self._changes[session.path] = sorted(found, key=lambda change: change.timestamp)
        return self._changes[session.path]

    def _agent(self, file: Transcript, team: Roster | None) -> str | None:
        """The oldest clients keep no sidecar, so the name of a subagent may be unknown."""
        lead = team.lead if team else LEAD
        return self.stated_by(file).agent or (None if file.agent_id else lead)

    def _configured_for(self, session_id: str) -> list[Roster]:
        teams = self._configured.get(session_id, [])
        named = self.called(generated_name(session_id))
        return [*teams, named] if named and named not in teams else teams

    def _lead_candidates(self, team: Roster) -> list[Registration]:
        keys = as_id(team.lead_process.get("pid")), team.later_lead_id, team.lead_session_id
        return [process for key in keys if key for process in self._processes.get(key, ())]

    def _main_file(self, session_id: str) -> Transcript | None:
        files = self.files_of(session_id)
        return files.main if files else None

    def _sessions_in(self, team: Roster, leads: list[Transcript]) -> list[Transcript]:
        """Find a team's sessions in its members' projects. Each is sorted once, for all teams."""
        folders = {file.folder for file in leads}
        folders |= {encode_path(member.cwd) for member in team.members.values() if member.cwd}
        made = to_epoch(team.created) - COARSEST_TICK if team.created else 0
        for folder in sorted(folders):
            if folder not in self._unsorted:
                listing = read_folder(
                    self._root.layout.project_folder(folder), ignore, nested=False
                )
                self._unsorted[folder] = sorted(listing.sessions, key=lambda f: f.stamp.mtime_ns)
            files = self._unsorted[folder]
            while files and files[-1].stamp.mtime >= made:
                file = files.pop()
                for known in filter(None, map(self.called, dict.fromkeys(self.of(file)))):
                    self._sorted[known.folder].append(file)
        return [file for file in self._sorted[team.folder] if file.is_active_since(team.created)]


def _nested_agents(session: Transcript) -> Iterator[Transcript]:
    """The subagents in a session's own folders. Those of the older layout name no team."""
    if session.may_have_folder or session.homes:
        for home in session.homes or [own_folder(session)]:
            yield from nested_agents(home, session.session_id, session.folder, ignore)
