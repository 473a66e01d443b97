"""The folders of small files that get rewritten: teams, inboxes, tasks, todos, plans, sessions/."""

import os
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from copy import copy
from functools import partial
from typing import Any, ClassVar

from claudefs.disk.files import entries, files_in, read_bytes, signature
from claudefs.errors import Damage, ignore
from claudefs.live.watch_debounce import Debouncer, Snapshot, snapshot_of
from claudefs.mail.history import MailHistory
from claudefs.mail.inbox import read_inbox
from claudefs.model.live import Resource
from claudefs.model.work import Plan, Task
from claudefs.plans import owners_of, plan_owners, read_plan
from claudefs.processes import describe_process
from claudefs.root import Root, quietly
from claudefs.roster import rosters
from claudefs.sessions.running import read_registration
from claudefs.tasks.files import is_hidden, read_task, settled
from claudefs.teams import describe_team
from claudefs.todos import read_todos
from claudefs.transcript.file import reporting

Snapshots = Iterable[tuple[Hashable, Snapshot]]


class FolderWatcher:
    """One folder of the root. Each entry in it is a unit, which is read again when it changes."""

    resource: ClassVar[Resource]
    folder: ClassVar[str]
    suffix: ClassVar[str] = ""
    settles: ClassVar[bool] = True

    def __init__(self, root: Root, debounce: float) -> None:
        self.root, self.path = root, getattr(root.layout, self.folder)
        self.debouncer = Debouncer(self.resource, debounce if self.settles else 0)
        self._files: dict[str, dict[str, tuple[object, Any]]] = {}  # a signature, and what was read
        self._keys: dict[str, list[Hashable]] = {}

    def files(self, unit: str) -> list[str]:
        return [unit]

    def state(self, path: str) -> object:
        return signature(path)

    def read(self, path: str) -> Any:
        """None for a file that does not parse: what it last held then stands."""
        raise NotImplementedError

    def snapshots(self, contents: dict[str, Any]) -> Snapshots:
        raise NotImplementedError

    def before_reading(self) -> None:
        """Called once when a unit has changed."""

    def units(self) -> list[str]:
        return files_in(self.path, self.suffix, ignore)

    def start(self) -> None:
        for unit in self.units():
            self.debouncer.shown.update(self._reread(unit) or {})

    def look(self, paths: Iterable[str] | None) -> None:
        """Look at the units that these paths lie in, or at all."""
        for unit in sorted(
            {*self.units(), *self._files} if paths is None else self._units_of(paths)
        ):
            before = self._keys.get(unit, [])
            if (found := self._reread(unit)) is not None:
                for key in [*(key for key in before if key not in found), *found]:
                    self.debouncer.see(key, found.get(key))

    def _units_of(self, paths: Iterable[str]) -> set[str]:
        prefix = self.path + os.sep
        names = {
            path[len(prefix) :].partition(os.sep)[0] for path in paths if path.startswith(prefix)
        }
        return {prefix + n for n in names if n.endswith(self.suffix) and not n.startswith(".")}

    def _reread(self, unit: str) -> dict[Hashable, Snapshot] | None:
        known = self._files.get(unit, {})
        states = {path: state for path in self.files(unit) if (state := self.state(path))}
        if states == {path: state for path, (state, _) in known.items()}:
            return None
        self.before_reading()
        files = {}
        for path, state in states.items():
            old_state, content = known.get(path, (None, None))
            fresh = self.read(path) if state != old_state else None
            files[path] = state, content if fresh is None else fresh
        found = dict(self.snapshots({p: c for p, (_, c) in files.items() if c is not None}))
        self._files[unit], self._keys[unit] = files, list(found)
        if not files:
            del self._files[unit], self._keys[unit]
        return found


class Tasks(FolderWatcher):
    resource, folder = "task", "tasks"

    def files(self, unit: str) -> list[str]:
        return files_in(unit, ".json", ignore)

    def read(self, path: str) -> Task | None:
        return read_task(os.path.basename(os.path.dirname(path)), path, self.root.on_damage)

    def snapshots(self, contents: dict[str, Task]) -> Snapshots:
        paths = {task.id: path for path, task in contents.items()}
        for task in settled(map(copy, contents.values())):
            if not is_hidden(task):
                yield (task.list, task.id), snapshot_of(paths[task.id], task)


class Todos(FolderWatcher):
    resource, folder, suffix = "todo", "todos", ".json"

    def read(self, path: str) -> Any:
        return read_todos(path, self.root.on_damage)

    def snapshots(self, contents: dict[str, Any]) -> Snapshots:
        for path, todos in contents.items():
            for key, todo in zip(_numbered(todo.content for todo in todos), todos, strict=True):
                yield (path, key), snapshot_of(path, todo)


class Plans(FolderWatcher):
    resource, folder, suffix = "plan", "plans", ".md"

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


class Processes(FolderWatcher):
    resource, folder, suffix = "process", "registrations", ".json"

    def state(self, path: str) -> object:
        """A process can die and leave its file as it was."""
        found = read_registration(path, ignore)
        return (found or signature(path)) if not found or found.liveness != "dead" else None

    def read(self, path: str) -> Any:
        return read_registration(path, self.root.on_damage)

    def snapshots(self, contents: dict[str, Any]) -> Snapshots:
        for path, found in contents.items():
            essence = found._replace(status_since=None)
            yield path, Snapshot(path, essence, partial(describe_process, self.root, found))


class _TeamsWatcher(FolderWatcher):
    """A team can span two folders, so all of teams/ is one unit."""

    folder = "teams"

    def before_reading(self) -> None:
        damage: list[Damage] = []
        self.teams = rosters(quietly(self.root, damage.append))
        self.broken = {found.path for found in damage}
        self.owners = {path: (t.name, agent) for t in self.teams for agent, path in t.inboxes}

    def units(self) -> list[str]:
        return [self.path]

    def _units_of(self, paths: Iterable[str]) -> set[str]:
        return {self.path for path in paths if path.startswith(self.path)}

    def inboxes(self) -> list[str]:
        folders = (self.root.layout.inboxes(entry.name) for entry in entries(self.path, ignore))
        return [path for folder in folders for path in files_in(folder, ".json", ignore)]


class Teams(_TeamsWatcher):
    """Statuses and unread counts follow from mail and tasks, which have their own changes."""

    resource = "team"

    def files(self, unit: str) -> list[str]:
        configs = (self.root.layout.team_config(entry.name) for entry in entries(unit, ignore))
        return [*configs, *self.inboxes()]

    def state(self, path: str) -> object:
        return signature(path) if os.path.dirname(os.path.dirname(path)) == self.path else True

    def read(self, path: str) -> None:
        """A team is made of several files, which `before_reading` has put together."""

    def snapshots(self, contents: dict[str, Any]) -> Snapshots:
        mail_history, shown = MailHistory(self.root, self.teams), self.debouncer.shown
        for team in self.teams:
            config = self.root.layout.team_config(team.folder)
            if config not in self.broken:
                essence = team.name, team.description, team.lead_session_id, team.members
                describe = partial(describe_team, self.root, team, mail_history)
                yield config, Snapshot(config if team.has_config else None, essence, describe)
        yield from ((path, shown[path]) for path in self.broken & shown.keys())


class Inboxes(_TeamsWatcher):
    resource, settles = "message", False

    def files(self, unit: str) -> list[str]:
        return self.inboxes()

    def read(self, path: str) -> Any:
        owner = self.owners.get(path)
        return owner and read_inbox(*owner, path, self.root.on_damage)

    def snapshots(self, contents: dict[str, Any]) -> Snapshots:
        for path, messages in contents.items():
            keys = _numbered((m.from_, m.timestamp, m.text) for m in messages)
            for key, message in zip(keys, messages, strict=True):
                yield (path, key), snapshot_of(path, message)


def _numbered(keys: Iterable[Hashable]) -> Iterator[Hashable]:
    """Make equal keys distinct."""
    counts = Counter[Hashable]()
    for key in keys:
        counts[key] += 1
        yield key, counts[key]


FOLDER_WATCHERS: tuple[type[FolderWatcher], ...] = (Teams, Inboxes, Tasks, Todos, Plans, Processes)
