"""Keeping up with projects/: which transcripts there are, and what is appended to them."""

import os
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress

from claudefs.disk.files import signature, subfolders
from claudefs.disk.needles import Needles, lines_holding
from claudefs.errors import ignore
from claudefs.layout import INDEX
from claudefs.live.cursor import Cursor
from claudefs.live.wakeups import entry_names
from claudefs.root import Root
from claudefs.sessions.files import Folder, all_transcripts, join_its_session, read_folder
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.ownership import Claims
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.records import RecordFile, forked_from, identity

_FILES_PER_SWEEP = 150
_LIVE_SECONDS = 600
_MOST_ACTIVE = 50
_LIKELY_ORIGINALS = 10


class TranscriptWatcher:
    """Keeps a cursor in every transcript, and reads what is appended.

    A sweep does not look at every file. It looks at the *active* ones, which were written last,
    at the folders that have gained or lost an entry, and at a few other folders in turn.
    """

    def __init__(self, root: Root, wanted: EventFilter | None) -> None:
        self._root = root
        self._wanted = wanted
        self.path = root.layout.projects
        self.folders: dict[str, Folder] = {}
        self._changed_folders: set[str] = set()
        self._folder_signatures: dict[str, object] = {}  # of each folder itself
        self._file_signatures: dict[str, int] = {}  # for each folder, one hash of its files'
        self._cursors: dict[str, Cursor] = {}
        self._claims: dict[str, Claims | None] = {}  # for new files, until they turn to new records
        self._active: dict[str, None] = {}  # an ordered set of paths, the last written last
        self._rotation: deque[str] = deque()  # the folders whose turn is still to come

    def start(self) -> None:
        """Put a cursor at the end of each transcript, opening only those that are in use."""
        for entry in subfolders(self.path, self._root.on_damage):
            for file in self._refresh_folder(entry.name):
                cursor = Cursor(self._root, file, self._wanted)
                cursor.skip_unread()
                self._cursors[file.path] = cursor
        self._changed_folders.clear()
        recent = sorted(self._cursors.values(), key=lambda cursor: cursor.transcript.mtime_ns)
        for cursor in recent[-_MOST_ACTIVE:]:
            self._mark_active(cursor.transcript.path)
            if self._wanted and cursor.transcript.mtime_ns / 1e9 > time.time() - _LIVE_SECONDS:
                cursor.skip_to_end()

    def look(
        self, paths: set[str] | None, thorough: bool
    ) -> Iterator[tuple[Transcript, ParsedRecord]]:
        """Yield the new records at these paths, or in a sweep, which may be `thorough`."""
        if paths is None:
            files = set(self._active)
            folders = self._folders_to_sweep()
            if thorough:
                folders.update(self.folders)
        else:
            files = {path for path in paths if path in self._cursors and os.path.exists(path)}
            folders = entry_names(self.path, paths - files)
        cursors = {self._cursors[path] for path in files if path in self._cursors}
        cursors.update(self._update_cursors(folders))
        for cursor in sorted(cursors, key=lambda cursor: cursor.transcript.path):
            if cursor.has_news():
                yield from self._read(cursor)

    def take_changed_folders(self) -> set[str]:
        """Return the names of the folders in which anything has changed since the last call."""
        changed, self._changed_folders = self._changed_folders, set()
        return changed

    def list_folder(self, name: str) -> Folder:
        return read_folder(self._root.layout.project_folder(name), ignore)

    def _folders_to_sweep(self) -> set[str]:
        present = {entry.name: entry.path for entry in subfolders(self.path, ignore)}
        names = self.folders.keys() - present.keys()
        for name, path in present.items():
            if signature(path) != self._folder_signatures.get(name):
                names.add(name)
        if not self._rotation:
            self._rotation.extend(self.folders)
        budget = _FILES_PER_SWEEP
        while self._rotation and budget > 0:
            if folder := self.folders.get(self._rotation.popleft()):
                names.add(folder.name)
                budget -= len(folder.sessions) + len(folder.agents) + 1
        return names

    def _refresh_folder(self, name: str) -> list[Transcript]:
        """List a folder again, note whether it has changed, and return its transcripts."""
        path = self._root.layout.project_folder(name)
        self._folder_signatures[name] = signature(path)
        folder = self.folders[name] = self.list_folder(name)
        files = folder.sessions + folder.agents
        index = signature(os.path.join(path, INDEX)) if folder.has_index else None
        combined = hash((index, *((file.path, file.size, file.ctime_ns) for file in files)))
        if self._file_signatures.get(name) != combined:
            self._file_signatures[name] = combined
            self._changed_folders.add(name)
        if self._folder_signatures[name] is None:  # The folder is gone.
            del self.folders[name], self._folder_signatures[name], self._file_signatures[name]
        return files

    def _update_cursors(self, names: set[str]) -> list[Cursor]:
        """Give the transcripts of these folders a cursor each, and return those cursors."""
        before = all_transcripts([self.folders[name] for name in names if name in self.folders])
        files = {file.path: file for name in names for file in self._refresh_folder(name)}
        new = [file for path, file in files.items() if path not in self._cursors]
        if new:
            self._follow_moves(new)
        for file in new:
            if file.path not in self._cursors:
                self._cursors[file.path] = Cursor(self._root, file, self._wanted)
                self._claims[file.path] = None
        for file in before:
            if file.path not in files and not self._has_moved(file):
                self._cursors.pop(file.path, None)
                self._claims.pop(file.path, None)
        return [self._cursors[path] for path in files]

    def _follow_moves(self, new: list[Transcript]) -> None:
        """Hand a vanished file's cursor to a new file of the same name, in whatever folder."""
        by_name = {(file.owner, file.name): file for file in new}
        for path, cursor in list(self._cursors.items()):
            moved = by_name.get((cursor.transcript.owner, cursor.transcript.name))
            if moved and moved.path not in self._cursors and not os.path.exists(path):
                self._changed_folders.add(cursor.transcript.folder)
                cursor.transcript = moved
                self._cursors[moved.path] = self._cursors.pop(path)

    def _has_moved(self, file: Transcript) -> bool:
        within = file.path.removeprefix(self._root.layout.project_folder(file.folder))
        return any(os.path.exists(entry.path + within) for entry in subfolders(self.path, ignore))

    def _mark_active(self, path: str) -> None:
        self._active.pop(path, None)
        self._active[path] = None
        if len(self._active) > _MOST_ACTIVE:
            del self._active[next(iter(self._active))]

    def _read(self, cursor: Cursor) -> Iterator[tuple[Transcript, ParsedRecord]]:
        file = cursor.transcript
        if file.agent_id and file.main is file:
            join_its_session(file)
        self._changed_folders.add(file.folder)
        self._mark_active(file.path)
        for parsed in cursor.read():
            if not self._is_copy(file, parsed) and parsed.events:
                yield file, parsed

    def _is_copy(self, file: Transcript, parsed: ParsedRecord) -> bool:
        """Whether a record is one of those that a fork copied from its original as it began."""
        if forked_from(parsed.record):
            return True
        name = identity(parsed.record)
        if name is None or file.path not in self._claims:
            return False
        claims = self._claims[file.path] or self._claims_of(self._neighbours(file), name)
        self._claims[file.path] = claims
        is_copy = claims.is_copy(parsed.record, file.path)
        if not is_copy and parsed.events:
            del self._claims[file.path]
        return is_copy

    def _neighbours(self, file: Transcript) -> list[Transcript]:
        folder = self.folders.get(file.folder)
        kin = (folder.agents if file.agent_id else folder.sessions) if folder else []
        older = [other for other in kin if other.path not in self._claims]
        return sorted(older, key=lambda other: -other.mtime_ns)[:_LIKELY_ORIGINALS]

    def _claims_of(self, neighbours: Iterable[Transcript], first: str) -> Claims:
        claims, needles = Claims(), Needles((first.encode()[:100],))
        for other in neighbours:
            with suppress(OSError), RecordFile(other.path) as opened:
                if next(lines_holding(opened.file, needles), None):
                    claims.claim_file(other)
                    break
        return claims
