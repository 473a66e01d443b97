"""Watching a folder of small files that get rewritten, and reading only those that changed."""

import os
from collections.abc import Hashable, Iterable
from typing import Any, ClassVar, NamedTuple

from claudefs.disk.files import files_in
from claudefs.disk.growth import stamp_of
from claudefs.errors import ignore
from claudefs.live.rotation import Recent, Rotation
from claudefs.live.wakeups import entry_names
from claudefs.live.watch_debounce import Debouncer, Snapshot
from claudefs.model.live import Resource
from claudefs.root import Root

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
        return stamp_of(path)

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
        if stamp_of(self.path) != self._signature or self._rotation.is_round_over:
            before = self._groups
            groups |= before ^ self._list_groups()
            groups |= self._files.keys() - self._groups
        groups.update(self._rotation.take(self._groups, self._count_files))
        return groups

    def _list_groups(self) -> set[str]:
        self._signature = stamp_of(self.path)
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
