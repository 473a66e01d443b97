"""Keeping up with projects/: which transcripts there are, and what is appended to them."""

import os
import time
from collections.abc import Iterable, Iterator

from claudefs.base.disk.files import subfolders, walk_files
from claudefs.base.disk.growth import COARSEST_TICK, Stamp, stamp_of
from claudefs.base.errors import ignore
from claudefs.base.layout import SESSIONS_INDEX, SUBAGENTS
from claudefs.base.root import Root
from claudefs.live.cursors import Cursor, Cursors, News
from claudefs.live.wakeups import Recent, Rotation, Wakeups, entry_names
from claudefs.sessions.files import Folder, is_agent_file, read_folder
from claudefs.sessions.running import running_session_ids
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter

_LIVE_SECONDS = 600
_MOST_ACTIVE = 50
_LEAST_REST_PER_CPU_SECOND = 4  # keeps the surveys of a huge root to a fifth of a core


class TranscriptWatcher:
    """Keeps a cursor in every transcript under a root, and reads what is appended.

    Each sweep looks at the *active* transcripts, which were written last or whose client runs,
    and lists a few folders in turn. Some sweeps add a *survey*: of each folder's and each
    session's own file, and of the subagents of the active sessions.
    """

    def __init__(
        self,
        root: Root,
        wanted: EventFilter | None,
        wakeups: Wakeups,
        cursors: Cursors | None = None,
    ) -> None:
        self._root, self._wanted, self._wakeups = root, wanted, wakeups
        self.path = root.layout.projects
        self.folders: dict[str, Folder] = {}
        self.cursors = cursors or Cursors(root, wanted, wakeups.note_change)  # roots may share them
        self._changed_folders: set[str] = set()
        self._folder_stamps: dict[str, object] = {}  # of each folder itself
        self._file_signatures: dict[str, int] = {}  # for each folder, one hash of its files'
        self._active = Recent[Cursor](maxlen=_MOST_ACTIVE)
        self._rotation = Rotation()
        self._started = time.time()
        self._surveyed = self._survey_cost = 0.0

    def start(self, skip: bool = True) -> list[Cursor]:
        """Put a cursor at the end of each transcript, and return them, the last written last.

        Only the files that are in use are opened. Without `skip`, all that they hold is news.
        """
        cursors = [
            self.cursors.add(file, skip=skip)
            for entry in subfolders(self.path, self._root.on_damage)
            for file in self._refresh_folder(entry.name)
        ]
        self._changed_folders.clear()
        cursors.sort(key=lambda cursor: cursor.transcript.stamp.mtime_ns)
        for cursor in cursors[-_MOST_ACTIVE:]:
            self._active.add(cursor)
            is_live = cursor.transcript.stamp.mtime > time.time() - _LIVE_SECONDS
            if skip and is_live and self._wanted:
                cursor.skip_to_end()
        return cursors

    def look(self, paths: set[str] | None, thorough: bool) -> Iterator[News]:
        """Yield the new records at these paths, or in a sweep, which may be `thorough`."""
        if paths is None:
            cursors, folders = self._sweep(thorough)
        else:
            files = {path for path in paths if self.cursors.at(path) and os.path.exists(path)}
            cursors, folders = self._cursors_at(files), entry_names(self.path, paths - files)
        for name in folders:
            cursors.update(map(self._cursor_of, self._refresh_folder(name)))
        changed = [cursor for cursor in cursors if cursor.has_news()]
        for cursor in changed:
            self._note_change(cursor)
        for file, parsed in self.cursors.read(changed):
            if parsed.events and not parsed.forked_from:
                yield file, parsed

    def take_changed_folders(self) -> set[str]:
        """Return the names of the folders in which anything has changed since the last call."""
        changed, self._changed_folders = self._changed_folders, set()
        return changed

    def with_session(self, file: Transcript) -> Transcript:
        """Link a subagent's transcript to its session's present file, and return the former."""
        if file.agent_id and (session := self.cursors.of_session(file.session_id)):
            file.belongs_to(session.transcript)
        return file

    def session_stamps(self) -> dict[str, Stamp | None]:
        """By its path, the state in which each session's own file was last seen."""
        files = (file for folder in self.folders.values() for file in folder.sessions)
        cursors = filter(None, (self.cursors.at(file.path) for file in files))
        return {cursor.transcript.path: cursor.stamp for cursor in cursors}

    def list_folder(self, name: str) -> Folder:
        return read_folder(self._root.layout.project_folder(name), ignore)

    def _sweep(self, thorough: bool) -> tuple[set[Cursor], set[str]]:
        """Choose the cursors to look at, and the folders to list."""
        if thorough:
            return set(), {*self.folders, *self._altered_folders()}
        running = map(self.cursors.of_session, running_session_ids(self._root))
        cursors = {*self._active, *filter(None, running)}
        folders = set(self._rotation.take(self.folders, self._count_files))
        cost = self._survey_cost
        rest = max(self._wakeups.rest_after(cost), cost * _LEAST_REST_PER_CPU_SECOND)
        if time.monotonic() >= self._surveyed + rest:
            began = time.process_time()
            self._survey(cursors, folders)
            self._surveyed, self._survey_cost = time.monotonic(), time.process_time() - began
        return cursors, folders

    def _survey(self, cursors: set[Cursor], folders: set[str]) -> None:
        """Add the cursors that have news, and the folders that have a new transcript."""
        folders.update(self._altered_folders())
        paths = [file.path for folder in self.folders.values() for file in folder.sessions]
        for name, owner in {(each.transcript.folder, each.transcript.owner) for each in cursors}:
            agents = self._agent_paths(name, owner) if owner else []
            paths += agents
            if not all(map(self.cursors.at, agents)):
                folders.add(name)
        cursors.update(cursor for cursor in self._cursors_at(paths) if cursor.has_news())

    def _agent_paths(self, folder: str, session_id: str) -> list[str]:
        home = os.path.join(self._root.layout.project_folder(folder), session_id, SUBAGENTS)
        return [entry.path for entry in walk_files(home, ignore) if is_agent_file(entry.name)]

    def _altered_folders(self) -> set[str]:
        """The names of the folders that have come or gone, or have gained or lost an entry."""
        present = {entry.name: entry.path for entry in subfolders(self.path, ignore)}
        names = self.folders.keys() - present.keys()
        for name, path in present.items():
            if stamp_of(path) != self._folder_stamps.get(name):
                names.add(name)
        return names

    def _count_files(self, name: str) -> int:
        return len(self.folders[name].sessions) + len(self.folders[name].agents)

    def _cursors_at(self, paths: Iterable[str]) -> set[Cursor]:
        return set(filter(None, map(self.cursors.at, paths)))

    def _cursor_of(self, file: Transcript) -> Cursor:
        # A file that turns up, but was last written before we started, was only moved here.
        is_old = file.stamp.mtime < self._started - COARSEST_TICK
        return self.cursors.add(file, skip=is_old)

    def _refresh_folder(self, name: str) -> list[Transcript]:
        """List a folder again, note whether it has changed, and return its transcripts."""
        path = self._root.layout.project_folder(name)
        self._folder_stamps[name] = stamp_of(path)
        folder = self.folders[name] = self.list_folder(name)
        files = folder.sessions + folder.agents
        index = stamp_of(os.path.join(path, SESSIONS_INDEX)) if folder.has_index else None
        titles = tuple(stamp_of(title) for file in folder.sessions for title in file.title_files)
        combined = hash(
            (index, titles, *((file.path, file.size, file.stamp.ctime_ns) for file in files))
        )
        if self._file_signatures.get(name) != combined:
            self._file_signatures[name] = combined
            self._changed_folders.add(name)
        if self._folder_stamps[name] is None:  # The folder is gone.
            del self.folders[name], self._folder_stamps[name], self._file_signatures[name]
        return files

    def _note_change(self, cursor: Cursor) -> None:
        self._changed_folders.add(self.with_session(cursor.transcript).folder)
        self._active.add(cursor)
