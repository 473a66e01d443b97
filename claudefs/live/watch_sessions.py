"""Changes to the records that `sessions` lists."""

import os
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

from claudefs.disk.files import signature
from claudefs.layout import INDEX
from claudefs.live.read_ahead import read_in_steps
from claudefs.live.watch_debounce import Debouncer, Snapshot, Timers
from claudefs.live.watch_transcripts import TranscriptWatcher
from claudefs.model.live import Change
from claudefs.model.sessions import Session
from claudefs.root import Root, quietly
from claudefs.scan.cache import Cache
from claudefs.scan.scanner import Scanner
from claudefs.sessions.files import Folder, all_transcripts
from claudefs.sessions.listing import Listing
from claudefs.sessions.locating import session_file
from claudefs.sessions.running import running_session_ids

_READ_AHEAD_BYTES = 96 << 20


class SessionWatcher:
    """Reports the changes to session records, a project folder at a time.

    To be ready at once on a cold cache, it reads most folders only when they first change.
    Transcripts grow at the end, so what a folder held at the start can still be worked out
    then. Of a file that was deleted unread, only the name and the size are known.
    """

    def __init__(self, root: Root, transcripts: TranscriptWatcher, debounce: float) -> None:
        self._root = root
        self._transcripts = transcripts
        self._cache = Cache(root, or_in_memory=True)
        # It is the folders that are debounced, so that one is not scanned for every append.
        self._timers = Timers(debounce)
        self.debouncer = Debouncer("session", 0)
        self._unread: dict[str, Folder] = {}  # as they were listed at the start
        self._reading: dict[str, Iterator[bool]] = {}  # the steps left of each that has changed
        self._versions: dict[str, dict[str, object]] = {}  # by folder
        self._running: set[str | None] = set()

    def close(self) -> None:
        self._cache.close()

    def start(self, everything: bool) -> None:
        """Read `everything`, or else the newest folders and those that are cached."""
        folders = list(self._transcripts.folders.values())
        scanner = Scanner(self._root, self._cache)
        cached = scanner.summaries(all_transcripts(folders), cached_only=True)
        chosen = []
        budget = _READ_AHEAD_BYTES
        for folder in sorted(folders, key=_last_written, reverse=True):
            cost = sum(file.size for file in folder.sessions if file.path not in cached)
            if everything or cost <= budget:
                chosen.append(folder)
                budget -= cost
            else:
                self._unread[folder.name] = folder
        self._running = running_session_ids(self._root)
        self._versions = self._versions_in(chosen)
        self.debouncer.reported.update(self._snapshots(scanner, chosen))

    def look(self, at_processes: bool) -> None:
        """Start the timers of the folders in which a file changed, or a session began or ended."""
        changed = self._transcripts.take_changed_folders()
        if at_processes:
            running = running_session_ids(self._root)
            files = (session_file(self._root, name or "") for name in running ^ self._running)
            changed.update(file.folder for file in files if file)
            self._running = running
        for name in changed:
            self._timers.touch(name)

    def due_changes(self) -> Iterator[Change]:
        """Read again the folders that have rested, and yield what changed in them."""
        names = self._ready_folders()
        if not names:
            return
        if unread := [self._unread.pop(name) for name in names & self._unread.keys()]:
            before = self._snapshots(Scanner(quietly(self._root), self._cache), unread, past=True)
            self.debouncer.reported.update(before)
        folders = [self._transcripts.list_folder(name) for name in names]
        scanner = Scanner(self._root, self._cache)
        unchanged = self._unchanged(scanner, folders)
        present = self._snapshots(scanner, folders, leave_out=unchanged)
        for key, old in self.debouncer.reported.items():
            if key not in present and key not in unchanged and self._was_deleted(old.state, names):
                self.debouncer.see(key, None)
        for key, snapshot in present.items():
            self.debouncer.see(key, snapshot)
        yield from self.debouncer.due_changes()

    def seconds_left(self) -> float:
        """How long until `due_changes` has something to do."""
        return 0 if self._reading else self._timers.seconds_left()

    def _ready_folders(self) -> set[str]:
        """The folders that have rested. Of those that were never read, it reads one more step."""
        due = {str(key) for key in self._timers.take_due()}
        for name in (due & self._unread.keys()) - self._reading.keys():
            self._reading[name] = read_in_steps(
                self._root, self._cache, self._unread[name].sessions
            )
        ready = due - self._reading.keys()
        for name, steps in list(self._reading.items()):
            if next(steps, False):
                return ready
            del self._reading[name]
            ready.add(name)
        return ready

    def _unchanged(self, scanner: Scanner, folders: list[Folder]) -> set[str]:
        """The ids of the sessions whose records are as they were.

        Making all those of a crowded folder anew would hold up the events.
        """
        unchanged: set[str] = set()
        versions = self._versions_in(folders)
        for folder in folders:
            before, now = self._versions.get(folder.name, {}), versions[folder.name]
            self._versions[folder.name] = now
            changed = [file for file in folder.sessions if before.get(file.name) != now[file.name]]
            # An old client's title of a session may lie in any file of its folder.
            has_titles = any(each.leaf_summaries for each in scanner.summaries(changed).values())
            if before.keys() <= now.keys() and not has_titles:
                unchanged |= now.keys() - {file.name for file in changed}
        return unchanged

    def _versions_in(self, folders: list[Folder]) -> dict[str, dict[str, object]]:
        """By folder and by session's id, all that a record depends on."""
        holders = [*folders, *self._subagents_elsewhere(folders)]
        agents = Counter(agent.owner for folder in holders for agent in folder.agents)
        versions: dict[str, dict[str, object]] = {}
        for folder in folders:
            # The oldest subagents' files do not show whose they are, so they count for all.
            unowned = sum(1 for agent in folder.agents if not agent.owner)
            shared = signature(os.path.join(folder.path, INDEX)), unowned
            versions[folder.name] = {
                file.name: (
                    shared,
                    file.size,
                    file.ctime_ns,
                    tuple(map(signature, file.title_files)),
                    agents[file.name],
                    file.name in self._running,
                )
                for file in folder.sessions
            }
        return versions

    def _was_deleted(self, session: object, folders: set[str]) -> bool:
        """Whether a session that these folders do not list was in one, and has not just moved."""
        assert isinstance(session, Session)
        if session.folder not in folders:
            return False
        file = session_file(self._root, session.id)
        return file is None or file.folder in folders

    def _snapshots(
        self,
        scanner: Scanner,
        found: list[Folder],
        past: bool = False,
        leave_out: Collection[str] = (),
    ) -> dict[str, Snapshot]:
        """Describe the sessions of these folders. A `past` listing may name deleted files."""
        listing = Listing(scanner, [*found, *self._subagents_elsewhere(found)])
        files = [file for file in listing.files if not file.agent_id and file.name not in leave_out]
        described = dict(listing.describe(files))
        sessions = [
            each.session for each in (*described.values(), *listing.gone()) if not each.is_hidden
        ]
        if past:
            sessions += [listing.unread(file) for file in files if file not in described]
        sessions.sort(key=lambda session: session.modified or "")
        return {session.id: _snapshot(session) for session in sessions}

    def _subagents_elsewhere(self, found: list[Folder]) -> Iterator[Folder]:
        """The other folders that hold subagents of these folders' sessions, with only those."""
        names = {folder.name for folder in found}
        ids = {file.owner for folder in found for file in folder.sessions}
        for name, folder in self._transcripts.folders.items():
            if name not in names and (agents := [a for a in folder.agents if a.owner in ids]):
                yield Folder(name, folder.path, [], agents, has_index=False)


def _last_written(folder: Folder) -> int:
    return max((file.mtime_ns for file in folder.sessions), default=0)


def _snapshot(session: Session) -> Snapshot:
    # The size does not count: bookkeeping records change it, and nobody waits for those.
    return Snapshot(session.path, replace(session, size=0), lambda: session)
