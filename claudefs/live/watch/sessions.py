"""Changes to the records that `sessions` lists."""

import os
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

from claudefs.base.disk.growth import stamp_of
from claudefs.base.layout import SESSIONS_INDEX
from claudefs.base.root import Root
from claudefs.index.cache import Cache
from claudefs.index.index import Index
from claudefs.index.summarise import summary_as_listed
from claudefs.live.transcripts import TranscriptWatcher
from claudefs.live.wakeups import entry_names
from claudefs.live.watch.snapshots import Debouncer, Snapshot, Timers, TypedChange
from claudefs.model.sessions import Session
from claudefs.sessions.files import Folder, all_transcripts
from claudefs.sessions.listing import Listing
from claudefs.sessions.locating import session_file
from claudefs.sessions.running import running_session_ids

_READ_AT_START = 64 << 20


class SessionWatcher:
    """Reports the changes to session records, a project folder at a time.

    So as not to wait for a whole root to be indexed, it leaves some folders until they change.
    Transcripts grow at the end, so what they held at the start can still be read then.
    """

    def __init__(self, root: Root, transcripts: TranscriptWatcher, debounce: float) -> None:
        self._root = root
        self._transcripts = transcripts
        self._cache = Cache(root)
        # It is the folders that are debounced, so that one is not scanned for every append.
        self.timers = Timers(debounce)
        self.debouncer = Debouncer("session", 0)
        self._unread: dict[str, Folder] = {}  # as they were listed at the start
        self._versions: dict[str, dict[str, object]] = {}  # by folder
        self._running: set[str | None] = set()

    def close(self) -> None:
        self._cache.close()

    def start(self, everything: bool) -> None:
        """Take the first snapshots: of `everything`, or else of the newest folders."""
        folders, index = list(self._transcripts.folders.values()), Index(self._root, self._cache)
        index.recall(all_transcripts(folders))
        chosen, budget = [], _READ_AT_START
        for folder in sorted(folders, key=_last_written, reverse=True):
            cost = sum(file.size for file in folder.sessions if not file.summary)
            if everything or cost <= budget:
                chosen.append(folder)
                budget -= cost
            else:
                self._unread[folder.name] = folder
        self._running = running_session_ids(self._root)
        self._versions = self._versions_in(chosen)
        self.debouncer.reported.update(self._snapshots(index, chosen))

    def look(self, paths: set[str] | None) -> None:
        """Start the timers of the folders in which a file changed, or a session began or ended."""
        changed = self._transcripts.take_changed_folders()
        if paths is None or entry_names(self._root.layout.registrations, paths):
            running = running_session_ids(self._root)
            files = (session_file(self._root, name or "") for name in running ^ self._running)
            changed.update(file.folder for file in files if file)
            self._running = running
        for name in changed:
            self.timers.touch(name)

    def due_changes(self) -> Iterator[TypedChange]:
        """Reread the folders whose timers are due, and yield what changed in them."""
        names = {str(key) for key in self.timers.take_due()}
        if not names:
            return
        if unread := [self._unread.pop(name) for name in names & self._unread.keys()]:
            for file in all_transcripts(unread):
                if stamp_of(file.path) != file.stamp:
                    file.summary = summary_as_listed(file)
            self.debouncer.reported.update(self._snapshots(Index(self._root, self._cache), unread))
        folders = [self._transcripts.list_folder(name) for name in names]
        index = Index(self._root, self._cache)
        unchanged = self._unchanged(index, folders)
        present = self._snapshots(index, folders, leave_out=unchanged)
        for key, old in self.debouncer.reported.items():
            if key not in present and key not in unchanged and self._was_deleted(old.state, names):
                self.debouncer.see(key, None)
        for key, snapshot in present.items():
            self.debouncer.see(key, snapshot)
        yield from self.debouncer.due_changes()

    def _unchanged(self, index: Index, folders: list[Folder]) -> set[str]:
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
            has_titles = any(each.leaf_summaries for each in index.summaries(changed).values())
            if before.keys() <= now.keys() and not has_titles:
                unchanged |= now.keys() - {file.name for file in changed}
        return unchanged

    def _versions_in(self, folders: list[Folder]) -> dict[str, dict[str, object]]:
        """By folder and by session's id, all that a record depends on."""
        holders = [*folders, *self._parts_elsewhere(folders)]
        agents = Counter(agent.owner for folder in holders for agent in folder.agents)
        versions: dict[str, dict[str, object]] = {}
        for folder in folders:
            # The oldest subagents' files do not show whose they are, so they count for all.
            unowned = sum(1 for agent in folder.agents if not agent.owner)
            shared = stamp_of(os.path.join(folder.path, SESSIONS_INDEX)), unowned
            versions[folder.name] = {
                file.name: (
                    shared,
                    file.stamp,
                    tuple(map(stamp_of, file.title_files)),
                    agents[file.name],
                    file.name in self._running,
                )
                for file in folder.sessions
            }
        return versions

    def _was_deleted(self, session: object, folders: set[str]) -> bool:
        """Whether a session is gone from one of these folders, and did not move to another."""
        assert isinstance(session, Session)
        if session.folder not in folders:
            return False
        file = session_file(self._root, session.id)
        return file is None or file.folder in folders

    def _snapshots(
        self, index: Index, found: list[Folder], leave_out: Collection[str] = ()
    ) -> dict[str, Snapshot]:
        """Describe the sessions of these folders."""
        listing = Listing(index, [*found, *self._parts_elsewhere(found)])
        files = [file for file in listing.files if not file.agent_id and file.name not in leave_out]
        listed = (*listing.describe(files), *listing.gone())
        sessions = [each.session for each in listed if not each.is_hidden]
        sessions.sort(key=lambda session: session.modified or "")
        return {session.id: _snapshot(session) for session in sessions}

    def _parts_elsewhere(self, found: list[Folder]) -> Iterator[Folder]:
        """The other folders that hold files of these folders' sessions, with only those."""
        names = {folder.name for folder in found}
        ids = {file.owner for folder in found for file in folder.sessions}
        for name, folder in self._transcripts.folders.items():
            if name not in names and any(file.owner in ids for file in all_transcripts([folder])):
                now = self._transcripts.list_folder(name)
                sessions = [file for file in now.sessions if file.owner in ids]
                agents = [file for file in now.agents if file.owner in ids]
                yield Folder(name, now.path, sessions, agents, has_index=False)


def _last_written(folder: Folder) -> int:
    return max((file.stamp.mtime_ns for file in folder.sessions), default=0)


def _snapshot(session: Session) -> Snapshot:
    # The size does not count: bookkeeping records change it, and nobody waits for those.
    return Snapshot(session.path, replace(session, size=0), lambda: session)
