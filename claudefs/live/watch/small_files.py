"""The folders of small files that get rewritten: teams, inboxes, tasks, todos, plans, sessions/."""

import os
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from copy import copy
from functools import partial
from typing import Any

from claudefs.base.disk.files import entries, files_in, read_bytes
from claudefs.base.disk.growth import Stamp, stamp_of
from claudefs.base.errors import Damage, ignore
from claudefs.base.root import Root, quietly
from claudefs.live.transcripts import TranscriptWatcher
from claudefs.live.watch.snapshots import FolderWatcher, Snapshot, Snapshots, snapshot_of
from claudefs.model.teams import Message, Team
from claudefs.model.work import Plan, Task, Todo
from claudefs.sessions.files import read_folder
from claudefs.sessions.plans import Owners, note_owners, owners_of, read_plan
from claudefs.sessions.processes import describe_process
from claudefs.sessions.roster import Roster, rosters
from claudefs.sessions.running import Registration, read_registration
from claudefs.sessions.teams import Teams
from claudefs.teams.mail.inbox import entry_key, read_inbox
from claudefs.teams.overview import describe_team
from claudefs.teams.tasks.files import is_hidden, read_task, sort_and_mark_ready
from claudefs.teams.todos import read_todos
from claudefs.transcript.file import Transcript, reporting


class TaskWatcher(FolderWatcher):
    resource = "task"
    folder = "tasks"

    def files(self, group: str) -> list[str]:
        return files_in(group, ".json", ignore)

    def read(self, path: str) -> Task | None:
        return read_task(os.path.basename(os.path.dirname(path)), path, self.root.on_damage)

    def snapshots(self, contents: dict[str, Task]) -> Snapshots:
        paths = {task.id: path for path, task in contents.items()}
        # `ready` is set on copies, or the snapshots that were already taken would change too.
        for task in sort_and_mark_ready(copy(task) for task in contents.values()):
            if not is_hidden(task):
                yield (task.list, task.id), snapshot_of(paths[task.id], task)


class TodoWatcher(FolderWatcher):
    resource = "todo"
    folder = "todos"
    suffix = ".json"

    def read(self, path: str) -> list[Todo] | None:
        return read_todos(path, self.root.on_damage)

    def snapshots(self, contents: dict[str, list[Todo]]) -> Snapshots:
        for path, todos in contents.items():
            for key, todo in zip(_numbered(todo.content for todo in todos), todos, strict=True):
                yield (path, key), snapshot_of(path, todo)


class PlanWatcher(FolderWatcher):
    resource = "plan"
    folder = "plans"
    suffix = ".md"
    transcripts: TranscriptWatcher

    def __init__(self, root: Root, debounce: float) -> None:
        super().__init__(root, debounce)
        self._owners: Owners = {}
        self._stamps: dict[str, Stamp | None] = {}  # of the sessions, when they were last read

    def read(self, path: str) -> Snapshot | None:
        with reporting(path, ignore):
            content, plan = read_bytes(path), read_plan(path, self.root.on_damage)
            if content and plan:  # an empty file is one that is about to be written
                return Snapshot(path, hash(content), partial(self._with_sessions, plan))
        return None

    def snapshots(self, contents: dict[str, Snapshot]) -> Snapshots:
        return contents.items()

    def _with_sessions(self, plan: Plan) -> Plan:
        """Fill in a plan's sessions, reading only the transcripts that have changed."""
        stamps = self.transcripts.session_stamps()
        changed = [path for path, stamp in stamps.items() if self._stamps.get(path) != stamp]
        if changed:
            files = [file for path in changed for file in _listed_again(path)]
            note_owners(self.root, files, self._owners)
        self._stamps = stamps
        plan.session_ids = sorted(owners_of(plan.name, self._owners))
        return plan


class ProcessWatcher(FolderWatcher):
    resource = "process"
    folder = "registrations"
    suffix = ".json"

    def version(self, path: str) -> object:
        # A process can die and leave its file as it was, so the file's stamp is not enough.
        found = read_registration(path, ignore)
        if found is None:
            return stamp_of(path)
        return None if found.liveness == "dead" else found

    def read(self, path: str) -> Registration | None:
        return read_registration(path, self.root.on_damage)

    def snapshots(self, contents: dict[str, Registration]) -> Snapshots:
        for path, found in contents.items():
            # One prompt may follow another too fast for the status between them to be seen.
            state = found if found.status == "waiting" else found._replace(status_since=None)
            yield path, Snapshot(path, state, partial(describe_process, self.root, found))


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
        for team in self.teams:
            config = self.root.layout.team_config(team.folder)
            if config not in self.damaged_paths:
                state = team.name, team.description, team.lead_session_id, team.members
                describe = partial(self._describe, team, self.teams)
                yield config, Snapshot(config if team.has_config else None, state, describe)
        for config in self.damaged_paths & self.debouncer.reported.keys():
            yield config, self.debouncer.reported[config]

    def _describe(self, team: Roster, known: list[Roster]) -> Team:
        return describe_team(self.root, team, Teams(self.root, known))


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
            for key, message in zip(_numbered(map(entry_key, messages)), messages, strict=True):
                yield (path, key), snapshot_of(path, message)


def _listed_again(path: str) -> list[Transcript]:
    """A session's own file as it is now, unless it is gone."""
    folder, name = os.path.split(path)
    return read_folder(folder, ignore, nested=False, names=[name]).sessions


def _numbered(keys: Iterable[Hashable]) -> Iterator[Hashable]:
    """Make equal keys distinct, by pairing each with the count of its kind so far."""
    counts = Counter[Hashable]()
    for key in keys:
        counts[key] += 1
        yield key, counts[key]


FOLDER_WATCHERS: tuple[type[FolderWatcher], ...] = (
    TeamWatcher,
    InboxWatcher,
    TaskWatcher,
    TodoWatcher,
    PlanWatcher,
    ProcessWatcher,
)
