"""The search index, and bringing it up to date with the transcripts.

It holds every passage of every file, copies too, and a passage's id is made of its file's number
and its place there. So what it holds depends only on the files, and not on when they were read.
"""

import os
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

from claudefs import codec
from claudefs.disk import lines
from claudefs.errors import OnDamage, has_vanished, unreadable
from claudefs.root import Root
from claudefs.scan.stamps import UNSURE, has_grown_from, stamp_of, will_show_change
from claudefs.searching.stretches import Stretch, stretches_of
from claudefs.searching.words import TOKENIZER, to_indexed
from claudefs.transcript.file import Transcript, reporting
from claudefs.transcript.index import Index
from claudefs.transcript.summary import Summary, checksum_edges

if TYPE_CHECKING:
    from claudefs.searching.passages import Contents

FORMAT = 4  # raise this when a file's passages change; tests/test_search_index.py fails until it is
FIELDS = ("title", "prompt", "reply", "mail", "plan", "path")
TEXT = f"coalesce({', '.join(FIELDS)})"  # a passage has one field
PLACE_BITS = 40  # of an id. The place of a file's title is 0
SCHEMA = f"""
CREATE TABLE files (
    number INTEGER PRIMARY KEY, path BLOB UNIQUE, stamp TEXT, offset INT, edges INT, messages INT,
    custom_title TEXT, generated_title TEXT, opening TEXT, title TEXT
);
CREATE VIRTUAL TABLE passages USING fts5({", ".join(FIELDS)}, tokenize='{TOKENIZER}');
CREATE TABLE sources (
    id INTEGER PRIMARY KEY, identity INT, forked_from TEXT, describes TEXT, is_message INT
);
CREATE INDEX identities ON sources (identity) WHERE identity NOT NULL;
CREATE INDEX forks ON sources (forked_from) WHERE forked_from NOT NULL;
CREATE TABLE shared (identity INTEGER PRIMARY KEY); -- those that several passages have, or had
CREATE TABLE stretches (id INTEGER PRIMARY KEY, titles BLOB, opening TEXT, uuids BLOB)
"""
# It takes an id, a field's name and a text.
_INSERT = f"""
INSERT INTO passages (rowid, {", ".join(FIELDS)})
VALUES (?1, {", ".join(f"CASE ?2 WHEN '{field}' THEN ?3 END" for field in FIELDS)})
"""
_NOTE_SHARED = """
INSERT OR IGNORE INTO shared SELECT identity FROM sources WHERE id != ? AND identity = ? LIMIT 1
"""
_BATCH_SIZE = 3 << 20  # the most work that a kill loses
_Batch = list[tuple[Stretch, "Contents"]]


class Known(NamedTuple):
    """A file in the index, whose whole lines before `offset` were read when it had `stamp`."""

    number: int
    path: bytes
    stamp: str = ""
    offset: int = 0
    edges: int = 0
    messages: int = 0
    custom_title: str | None = None
    generated_title: str | None = None
    opening: str | None = None
    title: str = ""


def ids_of(number: int, start: int = 0) -> tuple[int, int]:
    """The first and the last id that a file's passages can have, from a place on."""
    return (number << PLACE_BITS) + start, ((number + 1) << PLACE_BITS) - 1


class SearchIndex:
    """An open index. After `update`, `files` has the transcripts by number, and `known` by path."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        rows = map(Known._make, db.execute("SELECT * FROM files"))
        self.known = {os.fsdecode(row.path): row for row in rows}
        self.files: dict[int, Transcript] = {}
        self._has_forgotten = False

    def update(self, root: Root, files: list[Transcript]) -> None:
        """Make it hold these files as they are now, and no others."""
        last_number = max((known.number for known in self.known.values()), default=0)
        files = [file for file in files if file.size]
        for path in self.known.keys() - {file.path for file in files}:
            number = self.known.pop(path).number
            self.db.execute("DELETE FROM files WHERE number = ?", (number,))
            self._has_forgotten |= self._remove(ids_of(number))
        for file in files:
            if file.path not in self.known:
                last_number += 1
                self.known[file.path] = Known(last_number, os.fsencode(file.path))
        self.files = {self.known[file.path].number: file for file in files}
        if stale := [file for file in files if self.known[file.path].stamp != stamp_of(file)]:
            self._read(root, stale)
        self._update_titles(files)
        if self._has_forgotten:  # until then, FTS5 only notes that the words are gone
            self.db.execute("INSERT INTO passages (passages) VALUES ('optimize')")
        self.db.commit()

    def _read(self, root: Root, stale: list[Transcript]) -> None:
        # These take 30 ms to import, which a search of an index that is up to date saves.
        from claudefs.scan.workers import work_through
        from claudefs.searching.passages import read_stretch

        ends = {file: end for file in stale if (end := self._prepare(root, file))}
        parts = [part for file in ends for part in stretches_of(file, self.known[file.path].offset)]
        unread = Counter(part.file for part in parts)
        jobs = [(part, part.size) for part in parts]
        with closing(work_through(read_stretch, jobs, root.jobs, root.on_progress)) as results:
            for batch in _in_batches(results, root.on_damage):
                self._add(batch)
                for (file, _, _), _ in batch:
                    unread[file] -= 1
                    if not unread[file]:
                        self._finish(ends[file])
                self.db.commit()

    def _prepare(self, root: Root, file: Transcript) -> Known | None:
        """Drop what must be read again. Return what will be known of the file once it is read."""
        known, end, is_append = self.known[file.path], None, False
        stamp = stamp_of(file) + ("" if will_show_change(file.ctime_ns) else UNSURE)
        with reporting(file.path, root.on_damage), file.open() as opened:
            offset = lines.line_start(opened.file, file.size)
            end = known._replace(stamp=stamp, offset=offset, edges=checksum_edges(opened, offset))
            if has_grown_from(file, known.stamp):
                is_append = checksum_edges(opened, known.offset) == known.edges
        if is_append:
            self._remove(ids_of(known.number, known.offset + 1))
        else:
            self._has_forgotten |= self._remove(ids_of(known.number, 1))
            self._store(Known(known.number, known.path, title=known.title))
        return end

    def _add(self, batch: _Batch) -> None:
        """FTS5 is quickest with rising ids, and with no other writes between them."""
        texts, sources, stretches = [], [], []
        for (file, start, _), (passages, titles, opening, uuids) in batch:
            first, _ = ids_of(self.known[file.path].number)
            stretches.append((first + start + 1, codec.dumps(titles), opening, uuids))
            for place, field, text, identity, forked_from, describes in passages:
                texts.append((first + place, field, text))
                is_message = field not in ("title", "path")
                sources.append((first + place, identity, forked_from, describes, is_message))
        self.db.executemany(_INSERT, sorted(texts))
        self.db.executemany("INSERT INTO sources VALUES (?, ?, ?, ?, ?)", sources)
        self.db.executemany("REPLACE INTO stretches VALUES (?, ?, ?, ?)", stretches)
        self.db.executemany(_NOTE_SHARED, (row[:2] for row in sources))

    def _finish(self, known: Known) -> None:
        """Note that a file was read to its end, with what its stretches add up to."""
        ids, summary = ids_of(known.number), Summary()
        query = "SELECT titles, opening FROM stretches WHERE id BETWEEN ? AND ? ORDER BY id"
        for titles, opening in self.db.execute(query, ids):
            summary.first_prompt = summary.first_prompt or opening
            for record in codec.loads(titles):
                summary.note_title(record)
        query = "SELECT count(*) FROM sources WHERE id BETWEEN ? AND ? AND is_message"
        self._store(
            known._replace(
                messages=self.db.execute(query, ids).fetchone()[0],
                custom_title=summary.custom_title,
                generated_title=summary.generated_title,
                opening=summary.first_prompt,
            )
        )

    def _update_titles(self, files: list[Transcript]) -> None:
        """Index each session's title, which can change without its transcript."""
        folders: dict[str, Index] = {}
        summary = Summary()
        for file in files:
            known, title = self.known[file.path], ""
            if file.main is file and not file.agent_id:
                if file.folder not in folders:
                    folders[file.folder] = file.index
                entry = folders[file.folder].sessions.get(file.name)
                summary.custom_title = known.custom_title
                summary.generated_title = known.generated_title
                summary.first_prompt = known.opening
                source, text = file.title(summary, entry.description if entry else None)
                title = "" if source == "id" else text
            if title != known.title:
                first, _ = ids_of(known.number)
                self._remove((first, first))
                if title:
                    self.db.execute(_INSERT, (first, "title", to_indexed(title)))
                self._store(known._replace(title=title))

    def _store(self, known: Known) -> None:
        self.known[os.fsdecode(known.path)] = known
        self.db.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", known)

    def _remove(self, ids: tuple[int, int]) -> bool:
        """Remove all that lies in a range of ids, and say whether that had any passages."""
        self.db.execute("DELETE FROM sources WHERE id BETWEEN ? AND ?", ids)
        self.db.execute("DELETE FROM stretches WHERE id BETWEEN ? AND ?", ids)
        return self.db.execute("DELETE FROM passages WHERE rowid BETWEEN ? AND ?", ids).rowcount > 0


def _in_batches(
    results: Iterable[tuple[Stretch, "Contents | OSError"]], on_damage: OnDamage
) -> Iterator[_Batch]:
    """The stretches that could be read, a few megabytes of text at a time."""
    batch: _Batch = []
    size = 0
    for stretch, contents in results:
        if isinstance(contents, OSError):
            if not has_vanished(stretch.file.path, contents):
                on_damage(unreadable(stretch.file.path, contents))
            continue
        batch.append((stretch, contents))
        size += len(contents.uuids) + sum(len(passage.text) for passage in contents.passages)
        if size > _BATCH_SIZE:
            yield batch
            batch, size = [], 0
    yield batch
