"""Following every transcript of some kind under the roots, also those that are yet to start."""

from collections.abc import Callable, Iterable, Iterator

from claudefs.base.root import Root, only
from claudefs.index import recall
from claudefs.live.cursor import Cursor
from claudefs.live.cursors import Cursors
from claudefs.live.wakeups import Wakeups
from claudefs.live.watch.transcripts import TranscriptWatcher
from claudefs.sessions.by_time import newest_first
from claudefs.sessions.events import read_last
from claudefs.sessions.files import SessionFiles
from claudefs.sessions.running import Registration
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.ownership import rank_of
from claudefs.transcript.pairing import ParsedRecord

_FIRST_BATCH = 8


class RootFollower:
    """Follows the transcripts for which `is_covered` holds."""

    def __init__(
        self,
        root: Root,
        is_covered: Callable[[Transcript], bool],
        wanted: EventFilter,
        wakeups: Wakeups,
    ) -> None:
        self._root, self._is_covered, self._wanted = root, is_covered, wanted
        self._wakeups = wakeups
        self._cursors = Cursors(root, wanted)
        self._watchers = [
            TranscriptWatcher(only(root, layout), wanted, wakeups, self._cursors)
            for layout in root.layouts
        ]
        self._trees = [
            tree for layout in root.layouts for tree in (layout.projects, layout.registrations)
        ]
        self._paths: set[str] | None = None  # that were notified; None asks for a sweep
        self._is_thorough = True

    def start(self, last: int | None) -> Iterable[ParsedRecord]:
        """Pass over all that is there, and give its last events. None passes over nothing."""
        cursors = [each for watcher in self._watchers for each in watcher.start(last is not None)]
        self._wakeups.watch(self._trees, recursive=True)
        return self._read_last(cursors, last) if last else ()

    def covers(self, process: Registration) -> bool:
        cursor = self._cursors.of_session(process.session_id)
        return cursor is not None and self._is_covered(cursor.transcript)

    def read(self, running: list[Registration]) -> Iterator[ParsedRecord]:
        for watcher in self._watchers:
            news = watcher.look(self._paths, self._is_thorough)
            yield from (parsed for file, parsed in news if self._is_covered(file))

    def rest(self, at_most: float) -> None:
        paths = self._wakeups.wait(at_most)
        self._is_thorough = self._wakeups.needs_thorough_sweep(self._trees, paths)
        self._paths = None if self._is_thorough else paths

    def _read_last(self, cursors: list[Cursor], last: int) -> list[ParsedRecord]:
        """Read the ends of ever more files, until the next one ends before all that is found."""
        ends = {cursor.transcript.path: cursor.offset for cursor in cursors}
        everything = newest_first(recall(self._root, (cursor.transcript for cursor in cursors)))
        files: list[Transcript] = []
        found: list[ParsedRecord] = []
        batch = _FIRST_BATCH
        for file in filter(self._is_covered, map(self._watchers[0].with_session, everything)):
            if len(files) == batch:
                found = self._last_of(files, last, ends)
                is_full = sum(len(parsed.events) for parsed in found) >= last
                if is_full and not file.is_active_since(found[0].record.timestamp):
                    return found
                batch *= 4
            files.append(file)
        return self._last_of(files, last, ends) if files else []

    def _last_of(
        self, files: list[Transcript], last: int, ends: dict[str, int]
    ) -> list[ParsedRecord]:
        first, *others = sorted(files, key=rank_of)
        return list(read_last(self._root, SessionFiles(first, others), self._wanted, last, ends))
