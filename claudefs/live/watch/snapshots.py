"""Reading small files as they are rewritten, and turning their snapshots into changes."""

import math
import os
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from claudefs.base import times
from claudefs.base.codec import Json
from claudefs.base.disk.files import files_in
from claudefs.base.disk.growth import Stamp, stamp_of
from claudefs.base.errors import ignore
from claudefs.base.root import Root
from claudefs.live.wakeups import Recent, Rotation, entry_names
from claudefs.model import to_json
from claudefs.model.live import Action, Change, Resource

_LONGEST_HOLD = 4  # in debounce times, for a file that never comes to rest
_MOST_ACTIVE = 10


@dataclass
class TypedChange:
    """A `Change` whose record is still an object, such as a `Task`, and not yet JSON."""

    resource: Resource
    action: Action
    path: str | None
    record: Any
    previous: Json | None = None
    key: Any = None  # that tells the record from the others of its resource
    timestamp: str = field(default_factory=times.now)
    progress: tuple[int, int] = (0, 0)  # how many of its list are done, and of how many

    def as_change(self) -> Change:
        fields: dict[str, Any] = vars(self) | {"record": to_json(self.record)}
        del fields["key"], fields["progress"]
        return Change(**fields)


class Snapshot:
    """A record as it was seen at one time.

    Two snapshots differ only if their `state` does. The whole record may be costly to make, so
    that is put off until it is reported.
    """

    def __init__(self, path: str | None, state: object, make_record: Callable[[], object]) -> None:
        self.path = path
        self.state = state
        self._make_record = make_record

    @cached_property
    def record(self) -> Any:
        return self._make_record()


def snapshot_of(path: str | None, record: object) -> Snapshot:
    """Make the snapshot of a record in which every field counts."""
    return Snapshot(path, record, lambda: record)


def numbered(keys: Iterable[Hashable]) -> Iterator[Hashable]:
    """Make equal keys distinct, by pairing each with the count of its kind so far."""
    counts = Counter[Hashable]()
    for key in keys:
        counts[key] += 1
        yield key, counts[key]


class Timers:
    """One timer for each key, which is due once the key has not been touched for a while."""

    def __init__(self, debounce: float) -> None:
        self._debounce = debounce
        self._due: dict[Hashable, float] = {}
        self._latest: dict[Hashable, float] = {}

    def touch(self, key: Hashable) -> None:
        now = time.monotonic()
        latest = self._latest.setdefault(key, now + self._debounce * _LONGEST_HOLD)
        self._due[key] = min(now + self._debounce, latest)

    def take_due(self) -> list[Hashable]:
        """Return the keys whose timers are due, and forget those timers."""
        now = time.monotonic()
        keys = [key for key, due in self._due.items() if due <= now]
        for key in keys:
            del self._due[key], self._latest[key]
        return keys

    def seconds_left(self) -> float:
        return min(self._due.values(), default=math.inf) - time.monotonic()


class _Pending(NamedTuple):
    last: Snapshot
    is_gone: bool


class Debouncer:
    """Holds back the changes to one resource's records until each has come to rest."""

    def __init__(self, resource: Resource, debounce: float) -> None:
        self.resource = resource
        self.timers = Timers(debounce)
        self.reported: dict[Hashable, Snapshot] = {}
        self._pending: dict[Hashable, _Pending] = {}

    def see(self, key: Hashable, snapshot: Snapshot | None) -> None:
        """Take note of a record as it is now. None means that it is gone."""
        before = self._current(key)
        if snapshot is None:
            if before is not None:
                self._hold(key, _Pending(before, is_gone=True))
        elif before is None or before.state != snapshot.state:
            self._hold(key, _Pending(snapshot, is_gone=False))

    def initial(self) -> list[TypedChange]:
        """Return the present records, each as if it had just been created."""
        return [self._change("created", key) for key in self.reported]

    def due_changes(self) -> Iterator[TypedChange]:
        """Yield the changes that are due. A short-lived record is both created and deleted."""
        for key in self.timers.take_due():
            pending = self._pending.pop(key)
            old, new = self.reported.get(key), pending.last
            self.reported[key] = new
            if old is None:
                yield self._change("created", key)
            elif old.state != new.state and (previous := old_values(old.record, new.record)):
                yield self._change("updated", key, previous)
            if pending.is_gone:
                yield self._change("deleted", key)
                del self.reported[key]

    def _current(self, key: Hashable) -> Snapshot | None:
        if pending := self._pending.get(key):
            return None if pending.is_gone else pending.last
        return self.reported.get(key)

    def _hold(self, key: Hashable, pending: _Pending) -> None:
        self._pending[key] = pending
        self.timers.touch(key)

    def _change(self, action: Action, key: Hashable, previous: Json | None = None) -> TypedChange:
        seen = self.reported[key]
        return TypedChange(self.resource, action, seen.path, seen.record, previous, key)


def old_values(old: object, new: object) -> Json:
    """By JSON key, the old values of the fields in which two records differ."""
    now = to_json(new)
    return {key: value for key, value in to_json(old).items() if now[key] != value}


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

    def __init__(
        self, root: Root, debounce: float, on_change: Callable[[str], None] = ignore
    ) -> None:
        self.root, self._on_change = root, on_change
        self.path: str = getattr(root.layout, self.folder)
        self.debouncer = Debouncer(self.resource, debounce if self.is_debounced else 0)
        self._files: dict[str, dict[str, _CachedFile]] = {}  # by group and path
        self._keys: dict[str, list[Hashable]] = {}  # of each group's records
        self._groups: set[str] = set()
        self._stamp: object = None  # of the folder, when its groups were listed
        self._active = Recent[str](maxlen=_MOST_ACTIVE)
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
        return stamp_of(path)

    def before_reading(self) -> None:
        """Prepare for the reading of a group that has changed."""

    def read(self, path: str) -> Any:
        """Return a file's content, or None if it does not parse; its last content then stands."""
        raise NotImplementedError

    def snapshots(self, contents: dict[str, Any]) -> Snapshots:
        """Make one group's records, each with a lasting key, from its files' contents."""
        return contents.items()

    def start(self) -> None:
        for group in sorted(self._list_groups()):
            self.put(group, self._reread(group) or {}, is_old=True)

    def look(self, paths: Iterable[str] | None, thorough: bool) -> None:
        """Look at the groups that these paths belong to, or sweep."""
        groups = self._groups_to_sweep(thorough) if paths is None else self.groups_at(paths)
        for group in sorted(groups):
            if (snapshots := self._reread(group)) is not None:
                self._active.add(group)
                self.put(group, snapshots)

    def put(self, group: str, snapshots: dict[Hashable, Snapshot], *, is_old: bool = False) -> None:
        """Say which records a group now has. What `is_old` is the state to count changes from."""
        gone = [key for key in self._keys.pop(group, ()) if key not in snapshots]
        if snapshots:
            self._keys[group] = list(snapshots)
        if is_old:
            self.debouncer.reported.update(snapshots)
        else:
            for key in (*gone, *snapshots):
                self.debouncer.see(key, snapshots.get(key))

    def initial(self) -> list[TypedChange]:
        return self.debouncer.initial()

    def changes(self) -> list[TypedChange]:
        """Return the changes that are due."""
        return list(self.debouncer.due_changes())

    def _groups_to_sweep(self, thorough: bool) -> set[str]:
        """The groups that changed last, those that came or went, and a few others in turn."""
        if thorough:
            return {*self._list_groups(), *self._files}
        groups = set(self._active)
        # Where times are coarse the stamp can miss a change, so each round lists them too.
        if stamp_of(self.path) != self._stamp or self._rotation.is_round_over:
            before = self._groups
            groups |= before ^ self._list_groups()
            groups |= self._files.keys() - self._groups
        groups.update(self._rotation.take(self._groups, self._count_files))
        return groups

    def _list_groups(self) -> set[str]:
        self._stamp = stamp_of(self.path)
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
            if isinstance(old.version, Stamp) and version != old.version:
                self._on_change(path)
            content = None if version == old.version else self.read(path)
            files[path] = _CachedFile(version, old.content if content is None else content)
        contents = {path: file.content for path, file in files.items() if file.content is not None}
        if files:
            self._files[group] = files
        else:
            del self._files[group]
        return dict(self.snapshots(contents))
