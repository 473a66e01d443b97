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
from claudefs.root import Root
from claudefs.sessions.files import Folder, all_transcripts, read_folder
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.ownership import Claims
from claudefs.transcript.reader import ParsedRecord
from claudefs.transcript.records import RecordFile, forked_from, identity

_FILES_PER_SWEEP = 150
_LIVE_SECONDS = 600
_MOST_ACTIVE = 50
_LIKELY_ORIGINALS = 10


class Projects:
    """A sweep looks at the active files, at folders with new entries, and at a few others in turn.

    `touched` gathers the names of the folders in which anything changed.
    """

    def __init__(self, root: Root, wanted: EventFilter | None) -> None:
        self._root, self._wanted, self.path = root, wanted, root.layout.projects
        self.folders: dict[str, Folder] = {}
        self.touched: set[str] = set()
        self._entries: dict[str, object] = {}  # the signature of each folder itself
        self._contents: dict[str, int] = {}  # a hash of the signatures of its files
        self._cursors: dict[str, Cursor] = {}
        self._claims: dict[str, Claims | None] = {}  # for new files, until they turn to new records
        self._active: dict[str, None] = {}
        self._turns: deque[str] = deque()

    def start(self) -> None:
        for entry in subfolders(self.path, self._root.on_damage):
            for file in self._list(entry.name):
                self._cursors[file.path] = cursor = Cursor(self._root, file, self._wanted)
                cursor.skip_unread()
        self.touched.clear()
        recent = sorted(self._cursors.values(), key=lambda cursor: cursor.transcript.mtime_ns)
        for cursor in recent[-_MOST_ACTIVE:]:
            self._active[cursor.transcript.path] = None
            if self._wanted and cursor.transcript.mtime_ns / 1e9 > time.time() - _LIVE_SECONDS:
                cursor.skip_to_end()

    def look(
        self, paths: set[str] | None, thorough: bool
    ) -> Iterator[tuple[Transcript, ParsedRecord]]:
        prefix = self.path + os.sep
        if paths is None:
            names, known = self._sweep() | {*(self.folders if thorough else ())}, list(self._active)
        else:
            known = [path for path in paths if path in self._cursors and os.path.exists(path)]
            others = (path for path in paths.difference(known) if path.startswith(prefix))
            names = {path[len(prefix) :].partition(os.sep)[0] for path in others}
        cursors = [self._cursors[path] for path in known if path in self._cursors]
        for cursor in sorted({*cursors, *self._relist(names)}, key=lambda c: c.transcript.path):
            if cursor.has_news():
                yield from self._read(cursor)

    def relisted(self, name: str) -> Folder:
        return read_folder(os.path.join(self.path, name), ignore)

    def _sweep(self) -> set[str]:
        present = {entry.name: entry.path for entry in subfolders(self.path, ignore)}
        names = {
            name for name, path in present.items() if signature(path) != self._entries.get(name)
        }
        names |= self.folders.keys() - present.keys()
        self._turns = self._turns or deque(self.folders)
        budget = _FILES_PER_SWEEP
        while self._turns and budget > 0:
            if folder := self.folders.get(self._turns.popleft()):
                names.add(folder.name)
                budget -= len(folder.sessions) + len(folder.agents) + 1
        return names

    def _list(self, name: str) -> list[Transcript]:
        path = os.path.join(self.path, name)
        self._entries[name] = signature(path)
        folder = self.folders[name] = self.relisted(name)
        files = folder.sessions + folder.agents
        index = folder.has_index and signature(os.path.join(path, INDEX))
        state = hash((index, *((file.path, file.size, file.ctime_ns) for file in files)))
        if self._contents.get(name) != state:
            self._contents[name] = state
            self.touched.add(name)
        if self._entries[name] is None:
            del self.folders[name], self._entries[name], self._contents[name]
        return files

    def _relist(self, names: set[str]) -> list[Cursor]:
        before = all_transcripts([self.folders[n] for n in names if n in self.folders])
        files = {file.path: file for name in names for file in self._list(name)}
        new = [file for path, file in files.items() if path not in self._cursors]
        # A session that moved is new in one folder, and gone from one that we may not have listed.
        namesakes = {(file.owner, file.name): file for file in new}
        for path, cursor in list(self._cursors.items()) if new else ():
            moved = namesakes.get((cursor.transcript.owner, cursor.transcript.name))
            if moved and moved.path not in self._cursors and not os.path.exists(path):
                self.touched.add(cursor.transcript.folder)
                cursor.transcript, self._cursors[moved.path] = moved, self._cursors.pop(path)
        for file in new:
            if file.path not in self._cursors:
                self._cursors[file.path] = Cursor(self._root, file, self._wanted)
                self._claims[file.path] = None
        for file in before:
            if file.path not in files and not self._has_moved(file):
                self._cursors.pop(file.path, None)
                self._claims.pop(file.path, None)
        return [self._cursors[path] for path in files]

    def _has_moved(self, file: Transcript) -> bool:
        within = file.path[len(os.path.join(self.path, file.folder)) :]
        return any(os.path.exists(entry.path + within) for entry in subfolders(self.path, ignore))

    def _read(self, cursor: Cursor) -> Iterator[tuple[Transcript, ParsedRecord]]:
        file = cursor.transcript
        self.touched.add(file.folder)
        self._active.pop(file.path, None)
        self._active[file.path] = None
        if len(self._active) > _MOST_ACTIVE:
            del self._active[next(iter(self._active))]
        for parsed in cursor.read():
            if not self._is_copy(file, parsed) and parsed.events:
                yield file, parsed

    def _is_copy(self, file: Transcript, parsed: ParsedRecord) -> bool:
        """A fork's file opens with its original's records, which did not happen again."""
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
        claims, needles = Claims(()), Needles((first.encode()[:100],))
        for other in neighbours:
            with suppress(OSError), RecordFile(other.path) as opened:
                if next(lines_holding(opened.file, needles), None):
                    claims.claim_file(other.path)
                    break
        return claims
