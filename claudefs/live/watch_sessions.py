"""Changes to the records that `sessions` lists."""

from collections.abc import Iterator
from dataclasses import replace

from claudefs.live.watch_debounce import Debouncer, Snapshot, Timers
from claudefs.live.watch_transcripts import Projects
from claudefs.model.live import Change
from claudefs.model.sessions import Session
from claudefs.root import Root, quietly
from claudefs.scan.cache import Cache
from claudefs.scan.scanner import Scanner
from claudefs.sessions.files import Folder, all_transcripts, distinct_sessions
from claudefs.sessions.listing import Catalogue, is_listed
from claudefs.sessions.resolve import session_file
from claudefs.sessions.running import running_session_ids

_READ_AHEAD = 96 << 20


class Sessions:
    """To be ready at once on a cold cache, it reads most folders only when they first change.

    Transcripts grow at the end, so what a folder held at the start can still be worked out
    then. Of a file that was deleted unread, only the name and the size are known.
    """

    def __init__(self, root: Root, projects: Projects, debounce: float) -> None:
        self._root, self._projects = root, projects
        self._cache = Cache(root.path, root.cache, or_in_memory=True)
        self.debouncer, self.timers = Debouncer("session", 0), Timers(debounce)
        self._unread: dict[str, Folder] = {}
        self._running: set[str | None] = set()

    def close(self) -> None:
        self._cache.close()

    def start(self, everything: bool) -> None:
        found, scanner = list(self._projects.folders.values()), Scanner(self._root, self._cache)
        cached = scanner.summaries(all_transcripts(found), cached_only=True)
        chosen, budget = [], _READ_AHEAD
        for folder in sorted(
            found, key=lambda f: -max((s.mtime_ns for s in f.sessions), default=0)
        ):
            cost = sum(file.size for file in folder.sessions if file.path not in cached)
            if everything or cost <= budget:
                chosen.append(folder)
                budget -= cost
            else:
                self._unread[folder.name] = folder
        self._running = running_session_ids(self._root)
        self.debouncer.shown.update(self._snapshots(scanner, chosen))

    def look(self, at_processes: bool) -> None:
        if at_processes and (running := running_session_ids(self._root)) != self._running:
            files = (session_file(self._root, name or "") for name in running ^ self._running)
            self._projects.touched.update(file.folder for file in files if file)
            self._running = running
        while self._projects.touched:
            self.timers.touch(self._projects.touched.pop())

    def settled(self) -> Iterator[Change]:
        names = set(map(str, self.timers.take_due()))
        if not names:
            return
        if unread := [self._unread.pop(name) for name in names & self._unread.keys()]:
            before = self._snapshots(Scanner(quietly(self._root), self._cache), unread, past=True)
            self.debouncer.shown.update(before)
        found = [self._projects.relisted(name) for name in names]
        seen = self._snapshots(Scanner(self._root, self._cache), found)
        for key, old in self.debouncer.shown.items():
            if key not in seen and isinstance(old.essence, Session) and old.essence.folder in names:
                moved = session_file(self._root, old.essence.id)
                if moved is None or moved.folder in names:
                    self.debouncer.see(key, None)
        for key, snapshot in seen.items():
            self.debouncer.see(key, snapshot)
        yield from self.debouncer.settled()

    def _snapshots(
        self, scanner: Scanner, found: list[Folder], past: bool = False
    ) -> dict[str, Snapshot]:
        catalogue, files = Catalogue(scanner, found), distinct_sessions(found)
        described = [(session, facts) for _, session, facts in catalogue.describe(files)]
        sessions = [s for s, facts in [*described, *catalogue.gone()] if is_listed(s, facts)]
        if past:
            read = {session.id for session, _ in described}
            sessions += [catalogue.bare(file) for file in files if file.name not in read]
        sessions.sort(key=lambda session: session.modified or "")
        return {session.id: _snapshot(session) for session in sessions}


def _snapshot(session: Session) -> Snapshot:
    """Bookkeeping rows change a file's size, and nothing that anyone waits for."""
    return Snapshot(session.path, replace(session, size=0), lambda: session)
