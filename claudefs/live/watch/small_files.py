"""The folders of small files that get rewritten: teams, inboxes, plans and sessions/."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import Any

from claudefs.base.disk.files import entries, files_in, read_bytes
from claudefs.base.disk.growth import Stamp, stamp_of
from claudefs.base.errors import Damage, ignore
from claudefs.base.root import quietly
from claudefs.live.transcripts import TranscriptWatcher
from claudefs.live.watch.snapshots import FolderWatcher, Snapshot, Snapshots, numbered, snapshot_of
from claudefs.model.teams import Message, Team
from claudefs.model.work import Plan
from claudefs.sessions.activity import Activities
from claudefs.sessions.files import read_folder
from claudefs.sessions.plans import Owners, note_owners, owners_of, read_plan, with_place
from claudefs.sessions.processes import describe_process
from claudefs.sessions.roster import Roster, rosters
from claudefs.sessions.running import Registration, read_registration
from claudefs.sessions.teams import Teams
from claudefs.teams.mail.inbox import entry_key, read_inbox
from claudefs.teams.overview import describe_team
from claudefs.transcript.file import Transcript, reporting


class PlanWatcher(FolderWatcher):
    resource = "plan"
    folder = "plans"
    suffix = ".md"
    transcripts: TranscriptWatcher

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._owners: Owners = {}
        self._stamps: dict[str, Stamp | None] = {}  # of the sessions, when they were last read

    def read(self, path: str) -> Snapshot | None:
        with reporting(path, ignore):
            content, plan = read_bytes(path), read_plan(path, self.root.on_damage)
            if content and plan:  # an empty file is one that is about to be written
                return Snapshot(path, hash(content), partial(self._with_sessions, plan))
        return None

    def _with_sessions(self, plan: Plan) -> Plan:
        """Fill in a plan's sessions, reading only the transcripts that have changed."""
        stamps = self.transcripts.session_stamps()
        changed = [path for path, stamp in stamps.items() if self._stamps.get(path) != stamp]
        if changed:
            files = [file for path in changed for file in _listed_again(path)]
            note_owners(self.root, files, self._owners)
        self._stamps = stamps
        sessions = owners_of(plan.name, self._owners)
        plan.session_ids = sorted(sessions)
        return with_place(plan, sessions)


class ProcessWatcher(FolderWatcher):
    resource = "process"
    folder = "registrations"
    suffix = ".json"

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._depends_on: dict[str, list[str]] = {}  # by a registration's path
        self._teams = cache(partial(Teams, self.root))  # for the length of one look

    def look(self, paths: Iterable[str] | None, thorough: bool) -> None:
        self._teams.cache_clear()
        super().look(paths, thorough)

    def version(self, path: str) -> object:
        # A process can die, or its team fall idle, and leave its file as it was.
        found = read_registration(path, ignore)
        if found is None:
            return stamp_of(path)
        stamps = [stamp_of(each) for each in self._depends_on.get(path, ())]
        return None if found.liveness == "dead" else (found, stamps)

    def read(self, path: str) -> Snapshot | None:
        if (found := read_registration(path, self.root.on_damage)) is None:
            return None
        teams = None if found.status == "idle" else self._teams()
        now = Activities(self.root, teams).of_process(found)
        self._depends_on[path] = list(self._sources(found, teams)) if teams else []
        # One prompt may follow another too fast for the status between them to be seen.
        shown = now if now.state == "waiting" else (now.state, now.failure)
        state = found._replace(status_since=None), shown
        return Snapshot(path, state, partial(describe_process, self.root, found, activity=now))

    def _sources(self, process: Registration, teams: Teams) -> Iterator[str]:
        """The other files that tell what a process is doing."""
        if files := teams.files_of(process.session_id or ""):
            yield from (file.path for file in files.transcripts)
            for team in teams.led_by(files.main.session_id, files.main):
                yield self.root.layout.team_config(team.folder)
                yield from (file.path for file in teams.all_transcripts(team))


class _TeamsFolderWatcher(FolderWatcher):
    """Treats all of teams/ as one group, since a team can span two folders."""

    folder = "teams"

    def groups(self) -> list[str]:
        return [self.path]

    def groups_at(self, paths: Iterable[str]) -> set[str]:
        return {self.path for path in paths if path.startswith(self.path)}

    def before_reading(self) -> None:
        damaged: list[Damage] = []
        self.teams = rosters(quietly(self.root, damaged.append))
        self.damaged_paths = {damage.path for damage in damaged}
        self.inbox_owners = {
            path: (team.name, agent) for team in self.teams for agent, path in team.inboxes
        }

    def inboxes(self) -> list[str]:
        folders = (self.root.layout.inboxes(entry.name) for entry in entries(self.path, ignore))
        return [path for folder in folders for path in files_in(folder, ".json", ignore)]


class TeamWatcher(_TeamsFolderWatcher):
    """Reports who is in a team. Statuses and unread counts show as changes of mail and tasks."""

    resource = "team"

    def files(self, group: str) -> list[str]:
        configs = (self.root.layout.team_config(entry.name) for entry in entries(group, ignore))
        return [*configs, *self.inboxes()]

    def version(self, path: str) -> object:
        is_config = os.path.dirname(os.path.dirname(path)) == self.path
        return stamp_of(path) if is_config else "present"  # An inbox's content does not count.

    def read(self, path: str) -> None:
        """Do nothing: a team is made of several files, which `before_reading` has read."""

    def snapshots(self, contents: dict[str, Any]) -> Snapshots:
        sessions = cache(partial(Teams, self.root, self.teams))  # looked up once, for all teams
        for team in self.teams:
            config = self.root.layout.team_config(team.folder)
            if config not in self.damaged_paths:
                state = team.name, team.description, team.lead_session_id, team.members
                describe = partial(self._describe, team, sessions)
                yield config, Snapshot(config if team.has_config else None, state, describe)
        for config in self.damaged_paths & self.debouncer.reported.keys():
            yield config, self.debouncer.reported[config]

    def _describe(self, team: Roster, sessions: Callable[[], Teams]) -> Team:
        return describe_team(self.root, team, sessions())


class InboxWatcher(_TeamsFolderWatcher):
    resource = "message"
    is_debounced = False

    def files(self, group: str) -> list[str]:
        return self.inboxes()

    def read(self, path: str) -> list[Message] | None:
        if path not in self.inbox_owners:
            return None
        team, agent = self.inbox_owners[path]
        return read_inbox(team, agent, path, self.root.on_damage)

    def snapshots(self, contents: dict[str, list[Message]]) -> Snapshots:
        for path, messages in contents.items():
            for key, message in zip(numbered(map(entry_key, messages)), messages, strict=True):
                yield (path, key), snapshot_of(path, message)


def _listed_again(path: str) -> list[Transcript]:
    """A session's own file as it is now, unless it is gone."""
    folder, name = os.path.split(path)
    return read_folder(folder, ignore, nested=False, names=[name]).sessions
