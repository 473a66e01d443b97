"""The search index, and bringing it up to date with the transcripts.

It holds every passage of every file, copies too, and a passage's id is made of its file's number
and its place there. So what it holds depends only on the files, and not on when they were read.
"""

import os
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING, NamedTuple

from claudefs.disk import lines
from claudefs.root import Root
from claudefs.scan.stamps import UNSURE, has_grown_from, stamp_of, will_show_change
from claudefs.searching.words import TOKENIZER, to_indexed
from claudefs.transcript.file import Transcript
from claudefs.transcript.summary import checksum_edges

if TYPE_CHECKING:
    from claudefs.searching.passages import Passage

FORMAT = 1  # raise this when a file's passages change; tests/test_search_index.py fails until it is
FIELDS = ("title", "prompt", "reply", "mail", "plan", "path")
PLACE_BITS = 40  # of a passage's id. A title has the place 0
SCHEMA = f"""
CREATE TABLE files (
    number INTEGER PRIMARY KEY, path BLOB UNIQUE, stamp TEXT DEFAULT '', offset INT DEFAULT 0,
    edges INT DEFAULT 0, title TEXT DEFAULT '', passages INT DEFAULT 0
);
CREATE VIRTUAL TABLE passages USING fts5({", ".join(FIELDS)}, tokenize='{TOKENIZER}');
CREATE TABLE records (passage INTEGER PRIMARY KEY, identity INT, forked_from TEXT);
CREATE INDEX identities ON records (identity) WHERE identity IS NOT NULL;
CREATE INDEX forks ON records (forked_from) WHERE forked_from IS NOT NULL
"""
_COMMIT_EVERY = 64 << 20  # of transcripts; the most work that a kill loses


class _Known(NamedTuple):
    """A file in the index, whose whole lines before `offset` were read when it had `stamp`."""

    number: int
    stamp: str = ""
    offset: int = 0
    edges: int = 0
    title: str = ""


def ids_of(number: int, start: int = 0) -> tuple[int, int]:
    """The first and the last id that a file's passages can have, from a place on."""
    return (number << PLACE_BITS) + start, ((number + 1) << PLACE_BITS) - 1


class Index:
    """An open index."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        rows = db.execute(
            "SELECT CAST(path AS BLOB), number, stamp || '', offset + 0, edges, title FROM files"
        )
        self._files = {os.fsdecode(row[0] or b""): _Known(*row[1:]) for row in rows}
        self._has_forgotten = False

    def update(
        self, root: Root, files: list[Transcript], titles: dict[str, str]
    ) -> dict[int, Transcript]:
        """Make it hold these files, with their titles by path, and no others. Number them."""
        for path in self._files.keys() - {file.path for file in files}:
            number = self._files.pop(path).number
            self._db.execute("DELETE FROM files WHERE number = ?", (number,))
            self._has_forgotten |= self._remove(ids_of(number))
        stale = []
        for file in files:
            known = self._files.get(file.path) or self._add_file(file)
            if known.stamp != stamp_of(file):
                stale.append(file)
        if stale:
            self._read(root, stale)
        for file in files:
            self._set_title(self._files[file.path], titles.get(file.path, ""))
        if self._has_forgotten:  # until then, FTS5 only notes that the words are gone
            self._db.execute("INSERT INTO passages (passages) VALUES ('optimize')")
        self._db.commit()
        return {self._files[file.path].number: file for file in files}

    def _add_file(self, file: Transcript) -> _Known:
        row = (os.fsencode(file.path),)
        added = self._db.execute("INSERT INTO files (path) VALUES (?)", row)
        self._files[file.path] = known = _Known(added.lastrowid or 0)
        return known

    def _set_title(self, known: _Known, title: str) -> None:
        if title != known.title:
            first, _ = ids_of(known.number)
            self._remove((first, first))
            if title:
                self._insert("title", first, to_indexed(title))
            self._db.execute("UPDATE files SET title = ? WHERE number = ?", (title, known.number))

    def _read(self, root: Root, stale: list[Transcript]) -> None:
        # These take 30 ms to import, which a search of an index that is up to date saves.
        from claudefs.scan.workers import work_through
        from claudefs.searching.passages import read_passages
        from claudefs.searching.worker import stretches_of

        ends = dict(self._prepare(stale))
        stretches = [
            stretch
            for file in ends
            for stretch in stretches_of(file, self._files[file.path].offset)
        ]
        unread = Counter(stretch.file for stretch in stretches)
        jobs = [(stretch, stretch.size) for stretch in stretches]
        uncommitted = 0
        with closing(work_through(read_passages, jobs, root.jobs, root.on_progress)) as results:
            for stretch, passages in results:
                if passages is not None:
                    self._add(self._files[stretch.file.path].number, passages)
                    unread[stretch.file] -= 1
                if not unread[stretch.file]:
                    self._store(ends[stretch.file])
                uncommitted += stretch.size
                if uncommitted > _COMMIT_EVERY:
                    self._db.commit()
                    uncommitted = 0

    def _prepare(self, stale: list[Transcript]) -> Iterator[tuple[Transcript, _Known]]:
        """Drop what must be read again. Yield each file with what will be known once it is read."""
        for file in stale:
            known, end = self._files[file.path], None
            is_append = False
            stamp = stamp_of(file) + ("" if will_show_change(file.ctime_ns) else UNSURE)
            with suppress(OSError), file.open() as opened:
                is_append = has_grown_from(file, known.stamp)
                is_append = is_append and checksum_edges(opened, known.offset) == known.edges
                offset = lines.line_start(opened.file, file.size)
                edges = checksum_edges(opened, offset)
                end = known._replace(stamp=stamp, offset=offset, edges=edges)
            if is_append and end:
                self._remove(ids_of(known.number, known.offset + 1))
            else:
                self._has_forgotten |= self._remove(ids_of(known.number, 1))
                self._files[file.path] = known = _Known(known.number, title=known.title)
                self._store(known)
            if end and file.size:
                yield file, end
            elif end:
                self._store(end)

    def _store(self, known: _Known) -> None:
        self._db.execute(
            """UPDATE files SET stamp = ?, offset = ?, edges = ?,
            passages = (SELECT count(*) FROM records WHERE passage BETWEEN ? AND ?)
            WHERE number = ?""",
            (known.stamp, known.offset, known.edges, *ids_of(known.number), known.number),
        )

    def _add(self, number: int, passages: list["Passage"]) -> None:
        first, _ = ids_of(number)
        for passage in passages:
            self._insert(passage.field, first + passage.place, passage.text)
        rows = ((first + each.place, each.identity, each.forked_from) for each in passages)
        self._db.executemany("INSERT INTO records VALUES (?, ?, ?)", rows)

    def _insert(self, field: str, id: int, text: str) -> None:
        self._db.execute(f"INSERT INTO passages (rowid, {field}) VALUES (?, ?)", (id, text))

    def _remove(self, ids: tuple[int, int]) -> bool:
        """Remove a range of passages, and say whether there were any."""
        self._db.execute("DELETE FROM records WHERE passage BETWEEN ? AND ?", ids)
        return (
            self._db.execute("DELETE FROM passages WHERE rowid BETWEEN ? AND ?", ids).rowcount > 0
        )
