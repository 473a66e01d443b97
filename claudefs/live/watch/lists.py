"""Changes to task lists and todo lists."""

import os
import threading
from collections import defaultdict
from collections.abc import Hashable, Iterator
from copy import copy
from dataclasses import replace
from itertools import takewhile
from typing import Any

from claudefs.base.disk.files import files_in
from claudefs.base.disk.growth import COARSEST_TICK, stamp_of
from claudefs.base.errors import Damage, ignore
from claudefs.base.root import quietly
from claudefs.base.times import now, to_epoch
from claudefs.live.watch.snapshots import (
    FolderWatcher,
    Snapshot,
    Snapshots,
    TypedChange,
    numbered,
    old_values,
    snapshot_of,
)
from claudefs.model.work import Task, Todo
from claudefs.sessions.locating import session_file
from claudefs.sessions.running import running_session_ids
from claudefs.sessions.selection import files_of
from claudefs.teams.tasks.files import is_hidden, read_task, sort_and_mark_ready
from claudefs.teams.tasks.history import Outcomes, TaskState
from claudefs.teams.tasks.in_force import Places
from claudefs.teams.todos import (
    Owner,
    logged_checklists,
    logged_todos,
    owner_of,
    read_todos,
    todo_files,
)
from claudefs.transcript.file import Transcript
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.team_history import Checklist, checklist_of, checklists

_MEANWHILE_SECONDS = 1  # the client wipes a finished list after five


class _ListWatcher(FolderWatcher):
    """Gives each change the progress of its list. A record's key is its list's, and its own."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._is_done: dict[Hashable, dict[Hashable, bool]] = defaultdict(dict)  # as reported
        self._times: dict[Hashable, str] = {}  # of the lists that no file dates

    def put(self, group: str, snapshots: dict[Any, Snapshot], *, is_old: bool = False) -> None:
        super().put(group, snapshots, is_old=is_old)
        for (whole, item), snapshot in snapshots.items() if is_old else ():
            self._is_done[whole][item] = snapshot.record.status == "completed"

    def initial(self) -> list[TypedChange]:
        return self._placed(super().initial())

    def changes(self) -> list[TypedChange]:
        changes = self.with_missed(super().changes())
        for change in changes:
            whole, item = change.key
            is_done = self._is_done[whole]
            is_done[item] = change.record.status == "completed"
            change.progress = sum(is_done.values()), len(is_done)
            if change.action == "deleted":
                del is_done[item]
        return self._placed(changes)

    def with_missed(self, changes: list[TypedChange]) -> list[TypedChange]:
        """Add to the changes that were seen those that are known to have come between two looks."""
        return changes

    def _placed(self, changes: list[TypedChange]) -> list[TypedChange]:
        """Only records that are reported get their session and time, which are no change."""
        if changes:
            places = Places(self.root)
            for change in changes:
                change.record = places.fill(copy(change.record), change.path)
                time = self._times.get(change.key[0], change.timestamp)
                change.record.modified = change.record.modified or time
        return changes


class TaskWatcher(_ListWatcher):
    resource = "task"
    folder = "tasks"

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._read_at: dict[Hashable, str] = {}  # by a task's key

    def files(self, group: str) -> list[str]:
        return files_in(group, ".json", ignore)

    def read(self, path: str) -> Task | None:
        if task := read_task(os.path.basename(os.path.dirname(path)), path, self.root.on_damage):
            self._read_at[task.list, task.id] = now()
        return task

    def snapshots(self, contents: dict[str, Task]) -> Snapshots:
        paths = {task.id: path for path, task in contents.items()}
        # `ready` is set on copies, or the snapshots that were already taken would change too.
        for task in sort_and_mark_ready(copy(task) for task in contents.values()):
            if not is_hidden(task):
                yield (task.list, task.id), snapshot_of(paths[task.id], task)

    def with_missed(self, changes: list[TypedChange]) -> list[TypedChange]:
        """Add the completions of the tasks that were last seen open, and have been wiped since."""
        outcomes = Outcomes(quietly(self.root))
        deletions = [change for change in changes if change.action == "deleted"]
        others = [change for change in changes if change.action != "deleted"]
        for deletion in deletions:
            seen = TaskState(deletion.record, self._read_at.pop(deletion.key, deletion.timestamp))
            if not seen.is_completed and (done := outcomes.completion_of(seen)):
                deletion.record, previous = done.task, old_values(seen.task, done.task)
                others.append(replace(deletion, action="updated", previous=previous))
        return others + deletions  # A list is wiped only after its last task was completed.

    def looking_meanwhile(self, changes: Iterator[TypedChange]) -> Iterator[TypedChange]:
        """Pass on the changes, and go on looking at the tasks while the reader dwells on one.

        Otherwise a completion that no transcript logs could be wiped before the next look.
        """
        turn, has_ended = threading.Lock(), threading.Event()
        damaged: list[Damage] = []  # held back, since callbacks belong in the reader's thread
        root = self.root

        def look_meanwhile() -> None:
            while not has_ended.wait(_MEANWHILE_SECONDS):
                if turn.acquire(blocking=False):
                    self.root = quietly(root, damaged.append)
                    try:
                        self.look(None, thorough=True)
                    finally:
                        self.root = root
                        turn.release()

        threading.Thread(target=look_meanwhile, daemon=True).start()
        try:
            while True:
                with turn:
                    while damaged:
                        root.on_damage(damaged.pop(0))
                    change = next(changes)
                yield change
        finally:
            has_ended.set()


class TodoWatcher(_ListWatcher):
    """Old clients keep each list in a file. Of current ones there are only the TodoWrite calls."""

    resource = "todo"
    folder = "todos"
    suffix = ".json"

    def read(self, path: str) -> list[Todo] | None:
        return read_todos(path, self.root.on_damage)

    def snapshots(self, contents: dict[str, list[Todo]]) -> Snapshots:
        for path, todos in contents.items():
            yield from _snapshots(path, path, todos).items()

    def add_running(self) -> None:
        """Add the running sessions' present lists to what the files held at the start."""
        root = quietly(self.root)
        with_files = {owner_of(path).session_id for path in todo_files(root)}
        for session_id in running_session_ids(root) - with_files:
            if file := session_file(root, session_id or ""):
                files = files_of(root, file).transcripts
                for owner, lists in logged_checklists(root, files).items():
                    self._put_logged(owner, file.path, lists[-1], is_old=True)

    def note_calls(self, file: Transcript, parsed: ParsedRecord) -> None:
        """Take in the lists that a new record has put in force."""
        owner = Owner(file.session_id, parsed.events[0].agent_id)
        for step in parsed.answered:
            new = checklist_of(step)
            if new and not self._has_file(owner, step.record.timestamp):
                if _name_of(owner) not in self._is_done:
                    self._put_logged(owner, file.path, _list_before(new, file), is_old=True)
                self._put_logged(owner, file.path, logged_todos(file, new))

    def _put_logged(
        self, owner: Owner, path: str | None, todos: list[Todo], *, is_old: bool = False
    ) -> None:
        name = _name_of(owner)
        self._is_done.setdefault(name, {})
        self._times[name] = next((todo.modified for todo in todos), None) or now()
        self.put(name, _snapshots(name, path, todos), is_old=is_old)

    def _has_file(self, owner: Owner, called: str | None) -> bool:
        """Whether the client wrote the list to a file as well, when it was called to."""
        stamp = stamp_of(os.path.join(self.path, _name_of(owner) + self.suffix))
        since = to_epoch(called) - COARSEST_TICK if called else 0
        return stamp is not None and stamp.mtime >= since


def _list_before(new: Checklist, file: Transcript) -> list[Todo]:
    earlier = takewhile(lambda each: each.identity != new.identity, checklists(file, ignore))
    lists = [each for each in earlier if each.agent_id == new.agent_id]
    return logged_todos(file, lists[-1]) if lists else []


def _name_of(owner: Owner) -> str:
    return f"{owner.session_id}-agent-{owner.agent_id or owner.session_id}"


def _snapshots(name: str, path: str | None, todos: list[Todo]) -> dict[Hashable, Snapshot]:
    keys = numbered(todo.content for todo in todos)
    return {
        (name, key): snapshot_of(path, replace(todo, project=None, modified=None))
        for key, todo in zip(keys, todos, strict=True)
    }
