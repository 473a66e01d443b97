"""The folders of small files that get rewritten: teams, inboxes, tasks, todos, plans, sessions/."""

import os
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from copy import copy
from functools import partial
from typing import Any, ClassVar, NamedTuple

from claudefs.disk.files import entries, files_in, read_bytes, signature
from claudefs.errors import Damage, ignore
from claudefs.live.rotation import Recent, Rotation
from claudefs.live.wakeups import entry_names
from claudefs.live.watch_debounce import Debouncer, Snapshot, snapshot_of
from claudefs.mail.history import MailHistory
from claudefs.mail.identity import entry_key
from claudefs.mail.inbox import read_inbox
from claudefs.model.live import Resource
from claudefs.model.teams import Message
from claudefs.model.work import Plan, Task, Todo
from claudefs.plans import owners_of, plan_owners, read_plan
from claudefs.processes import describe_process
from claudefs.root import Root, quietly
from claudefs.roster import rosters
from claudefs.sessions.running import Registration, read_registration
from claudefs.tasks.files import is_hidden, read_task, sort_and_mark_ready
from claudefs.teams import describe_team
from claudefs.todos import read_todos
from claudefs.transcript.file import reporting

_MOST_ACTIVE = 10
Snapshots = Iterable[tuple[Hashable, Snapshot]]


class _CachedFile(NamedTuple):
    version: object
    content: Any  # what it held when it last parsed, or None


class FolderWatcher:
    """Watches one folder of the root, and hands the records in it to a debouncer.

    The folder's files fall into *groups*, whose records are made together: a group is a task
    list's folder, or all of teams/, or else a single file. Each is named by its path.
    """

    resource: ClassVar[Resource]
    folder: ClassVar[str]  # the attribute of `Layout` that has its path
    suffix: ClassVar[str] = ""
    is_debounced: ClassVar[bool] = True

    def __init__(self, root: Root, debounce: float) -> None:
        self.root = root
        self.path: str = getattr(root.layout, self.folder)
        self.debouncer = Debouncer(self.resource, debounce if self.is_debounced else 0)
        self._files: dict[str, dict[str, _CachedFile]] = {}  # by group and path
        self._keys: dict[str, list[Hashable]] = {}  # of each group's records
        self._groups: set[str] = set()
        self._signature: object = None  # of the folder, when its groups were listed
        self._active = Recent[str](_MOST_ACTIVE)
        self._rotation = Rotation()

    def groups(self) -> list[str]:
        return files_in(self.path, self.suffix, ignore)

    def groups_at(self, paths: Iterable[str]) -> set[str]:
        """Return the groups that these notified paths belong to."""
        return {
            os.path.join(self.path, name)
            for name in entry_names(self.path, paths)
            if name.endswith(self.suffix) and not name.startswith(".")
        }

    def files(self, group: str) -> list[str]:
        return [group]

    def version(self, path: str) -> object:
        """Return something that changes when the file must be read again, or None if it is gone."""
        return signature(path)

    def before_reading(self) -> None:
        """Prepare for the reading of a group that has changed."""

    def read(self, path: str) -> Any:
        """Return a file's content, or None if it does not parse; its last content then stands."""
        raise NotImplementedError

    def snapshots(self, contents: dict[str, Any]) -> Snapshots:
        """Make one group's records, each with a lasting key, from its files' contents."""
        raise NotImplementedError

    def start(self) -> None:
        for group in sorted(self._list_groups()):
            self.debouncer.reported.update(self._reread(group) or {})

    def look(self, paths: Iterable[str] | None, thorough: bool) -> None:
        """Look at the groups that these paths belong to, or sweep."""
        groups = self._groups_to_sweep(thorough) if paths is None else self.groups_at(paths)
        for group in sorted(groups):
            keys_before = self._keys.get(group, [])
            snapshots = self._reread(group)
            if snapshots is None:
                continue
            self._active.add(group)
            for key in keys_before:
                if key not in snapshots:
                    self.debouncer.see(key, None)
            for key, snapshot in snapshots.items():
                self.debouncer.see(key, snapshot)

    def _groups_to_sweep(self, thorough: bool) -> set[str]:
        """The groups that changed last, those that came or went, and a few others in turn."""
        if thorough:
            return {*self._list_groups(), *self._files}
        groups = set(self._active)
        # Where times are coarse the signature can miss a change, so each round lists them too.
        if signature(self.path) != self._signature or self._rotation.is_round_over:
            before = self._groups
            groups |= before ^ self._list_groups()
            groups |= self._files.keys() - self._groups
        groups.update(self._rotation.take(self._groups, self._count_files))
        return groups

    def _list_groups(self) -> set[str]:
        self._signature = signature(self.path)
        self._groups = set(self.groups())
        return self._groups

    def _count_files(self, group: str) -> int:
        return len(self._files.get(group, ()))

    def _reread(self, group: str) -> dict[Hashable, Snapshot] | None:
        """Return a group's snapshots, or None if none of its files has changed."""
        cached = self._files.get(group, {})
        versions = {path: version for path in self.files(group) if (version := self.version(path))}
        if versions == {path: file.version for path, file in cached.items()}:
            return None
        self.before_reading()
        files = {}
        for path, version in versions.items():
            old = cached.get(path, _CachedFile(None, None))
            content = None if version == old.version else self.read(path)
            files[path] = _CachedFile(version, old.content if content is None else content)
        contents = {path: file.content for path, file in files.items() if file.content is not None}
        snapshots = dict(self.snapshots(contents))
        if files:
            self._files[group] = files
            self._keys[group] = list(snapshots)
        else:
            del self._files[group], self._keys[group]
        return snapshots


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

    def read(self, path: str) -> Snapshot | None:
        with reporting(path, ignore):
            content, plan = read_bytes(path), read_plan(path, self.root.on_damage)
            if content and plan:  # an empty file is one that is about to be written
                return Snapshot(path, hash(content), partial(self._with_sessions, plan))
        return None

    def snapshots(self, contents: dict[str, Snapshot]) -> Snapshots:
        return contents.items()

    def _with_sessions(self, plan: Plan) -> Plan:
        plan.session_ids = sorted(owners_of(plan.name, plan_owners(self.root)))
        return plan


class ProcessWatcher(FolderWatcher):
    resource = "process"
    folder = "registrations"
    suffix = ".json"

    def version(self, path: str) -> object:
        # A process can die and leave its file as it was, so the file's signature is not enough.
        found = read_registration(path, ignore)
        if found is None:
            return signature(path)
        return None if found.liveness == "dead" else found

    def read(self, path: str) -> Registration | None:
        return read_registration(path, self.root.on_damage)

    def snapshots(self, contents: dict[str, Registration]) -> Snapshots:
        for path, found in contents.items():
            state = found._replace(status_since=None)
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
        return signature(path) if is_config else "present"  # An inbox's content does not count.

    def read(self, path: str) -> None:
        """Do nothing: a team is made of several files, which `before_reading` has read."""

    def snapshots(self, contents: dict[str, Any]) -> Snapshots:
        mail_history = MailHistory(self.root, self.teams)
        for team in self.teams:
            config = self.root.layout.team_config(team.folder)
            if config not in self.damaged_paths:
                state = team.name, team.description, team.lead_session_id, team.members
                describe = partial(describe_team, self.root, team, mail_history)
                yield config, Snapshot(config if team.has_config else None, state, describe)
        for config in self.damaged_paths & self.debouncer.reported.keys():
            yield config, self.debouncer.reported[config]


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
