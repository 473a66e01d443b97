"""Following any number of transcripts at once, so that each record comes once and in its turn."""

import os
from collections.abc import Iterable, Iterator

from claudefs.live.copies import Copies
from claudefs.live.cursor import Cursor
from claudefs.root import Root
from claudefs.sessions.merging import interleaved
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.ownership import rank_of
from claudefs.transcript.pairing import ParsedRecord

# A new record, and the file that it came from.
News = tuple[Transcript, ParsedRecord]


class Cursors:
    """A cursor for each transcript that it is shown.

    A cursor outlives its file, which may come back, or turn up in another place or under
    another name.
    """

    def __init__(self, root: Root, wanted: EventFilter | None) -> None:
        self._root, self._wanted = root, wanted
        self._copies = Copies()
        self._by_path: dict[str, Cursor] = {}
        self._by_name: dict[tuple[str | None, str], Cursor] = {}
        self._by_inode: dict[int, Cursor] = {}

    def at(self, path: str) -> Cursor | None:
        return self._by_path.get(path)

    def of_session(self, session_id: str | None) -> Cursor | None:
        return self._by_name.get((session_id, session_id or ""))

    def add(self, file: Transcript, *, skip: bool = False) -> Cursor:
        """Return the file's cursor. A new one is at its start, or with `skip` at its end."""
        if cursor := self._by_path.get(file.path):
            return cursor
        if cursor := self._left_behind_by(file):
            del self._by_path[cursor.transcript.path]
            cursor.transcript = file
        else:
            cursor = Cursor(self._root, file, self._wanted)
            if skip:
                cursor.skip_unread()
                self._copies.note_skipped(cursor)
        self._by_path[file.path] = self._by_name[file.owner, file.name] = cursor
        self._by_inode[file.stamp.inode] = cursor
        return cursor

    def read(self, cursors: Iterable[Cursor]) -> Iterator[News]:
        """Yield what is new at these cursors, merged by time, also records with no wanted event."""
        by_file = {cursor.transcript: cursor for cursor in cursors}
        files = list(by_file)
        if len(files) > 1 and self._wanted:
            files.sort(key=rank_of)
        for file, parsed in interleaved(files, lambda file: by_file[file].read()):
            if not self._copies.is_copy(file, parsed.record):
                yield file, parsed

    def _left_behind_by(self, file: Transcript) -> Cursor | None:
        """The cursor that this file had before it was moved or renamed."""
        namesake = self._by_name.get((file.owner, file.name))
        if namesake and not os.path.exists(namesake.transcript.path):
            return namesake
        twin = self._by_inode.get(file.stamp.inode)
        if twin and twin.has_seen(file) and not os.path.exists(twin.transcript.path):
            return twin
        return None
