"""The words that `search` has indexed: a file for each set of roots, held by one run at a time.

It has every passage of every transcript, copies too, and a passage's id is made of its file's
number and its place there. So it depends only on the files, and not on when they were read.
Nothing here can make a search fail: a file that is corrupt or of another version is made anew, and
one that cannot be written, or stays locked, yields to a temporary one.
"""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple, TypeVar
from unicodedata import unidata_version
from zlib import crc32

from claudefs.base.errors import ClaudefsError
from claudefs.base.paths import user_folder
from claudefs.base.root import Root
from claudefs.index.cache import (
    WORDS_SUFFIX,
    checksum_of_code,
    delete_database,
    is_corruption,
    private_file,
    words_files,
)
from claudefs.index.folding import TOKENIZER, Folded

OLDEST_SQLITE = (3, 24)  # the oldest on which the tests have passed
FIELDS = ("title", "prompt", "reply", "mail", "plan", "path")
PLACE_BITS = 40  # of an id. The place of a file's title is 0

_SCHEMA = f"""
CREATE TABLE files (
    number INTEGER PRIMARY KEY, path BLOB UNIQUE, generation INT, offset INT, messages INT,
    title TEXT
);
CREATE TABLE passages (id INTEGER PRIMARY KEY, field TEXT, text TEXT);
CREATE VIRTUAL TABLE words USING fts5({", ".join(FIELDS)}, content='', tokenize='{TOKENIZER}');
INSERT INTO words (words, rank) VALUES ('automerge', 16); -- fewer merges than by default
CREATE TABLE sources (
    id INTEGER PRIMARY KEY, identity INT, forked_from TEXT, describes TEXT, is_message INT
);
CREATE INDEX identities ON sources (identity) WHERE identity NOT NULL;
CREATE INDEX forks ON sources (forked_from) WHERE forked_from NOT NULL;
CREATE TABLE shared (identity INTEGER PRIMARY KEY); -- those that several passages have, or had
"""
_WRITE = f"INSERT INTO words (words, rowid, {', '.join(FIELDS)}) VALUES (?, ?{', ?' * len(FIELDS)})"
_NOTE_SHARED = """
INSERT OR IGNORE INTO shared SELECT identity FROM sources WHERE id != ? AND identity = ? LIMIT 1
"""
_TRY_SECONDS, _TRIES = 0.1, 100  # for a lock; Ctrl-C is seen only between tries
_NONSENSE = (KeyError, TypeError, ValueError)  # what damage does that SQLite cannot see
_Result = TypeVar("_Result")


class Passage(NamedTuple):
    """One message, plan, path or title."""

    id: int
    field: str
    text: str
    folded: str
    identity: int | None = None  # what it has in common with its copies
    forked_from: str | None = None
    describes: str | None = None  # the uuid of a record, in the session that it is a title of


class Known(NamedTuple):
    """A transcript whose lines before `offset` are indexed, as of its summary's `generation`."""

    number: int
    path: bytes
    generation: int = 0
    offset: int = 0
    messages: int = 0
    title: str = ""


def ids_of(number: int, start: int = 0) -> tuple[int, int]:
    """The first and the last id that a file's passages can have, from a place on."""
    return (number << PLACE_BITS) + start, ((number + 1) << PLACE_BITS) - 1


class Words:
    """An open file of words. `known` has its transcripts, by their paths in the index."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self.known = {row.path: row for row in map(Known._make, db.execute("SELECT * FROM files"))}
        self._has_removed = False

    def text(self, passage: int) -> str:
        found = self.db.execute("SELECT text FROM passages WHERE id = ?", (passage,))
        return str(found.fetchone()[0])

    def add(self, passages: list[Passage]) -> None:
        """FTS5 is quickest with rising ids, and with no other writes between them."""
        passages.sort()
        self.db.executemany(_WRITE, (_row(None, p.id, p.field, p.folded) for p in passages))
        self.db.executemany("INSERT INTO passages VALUES (?, ?, ?)", (p[:3] for p in passages))
        sources = [(p.id, *p[4:], p.field not in ("title", "path")) for p in passages]
        self.db.executemany("INSERT INTO sources VALUES (?, ?, ?, ?, ?)", sources)
        self.db.executemany(_NOTE_SHARED, (row[:2] for row in sources if row[1]))

    def remove(self, ids: tuple[int, int]) -> None:
        """Remove the passages in a range of ids. FTS5 must be told which words they had."""
        if self.db.execute("DELETE FROM sources WHERE id BETWEEN ? AND ?", ids).rowcount:
            found = self.db.execute("SELECT * FROM passages WHERE id BETWEEN ? AND ?", ids)
            rows = (_row("delete", key, field, Folded(text).indexed) for key, field, text in found)
            self.db.executemany(_WRITE, rows)
            self.db.execute("DELETE FROM passages WHERE id BETWEEN ? AND ?", ids)
            self._has_removed = True

    def store(self, known: Known) -> None:
        self.known[known.path] = known
        self.db.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)", known)

    def forget(self, path: bytes) -> None:
        if known := self.known.pop(path, None):
            self.db.execute("DELETE FROM files WHERE number = ?", (known.number,))
            self.remove(ids_of(known.number))

    def commit(self) -> None:
        if self._has_removed:  # until then, FTS5 only notes that the words are gone
            self.db.execute("INSERT INTO words (words) VALUES ('optimize')")
        self.db.commit()
        self._has_removed = False


def _row(command: str | None, passage: int, field: str, folded: str) -> tuple[object, ...]:
    return command, passage, *[folded if name == field else None for name in FIELDS]


def words_file(root: Root) -> str:
    """Each set of roots has its own, since BM25 weighs a word by everything in the file.

    A glob keeps its file when it comes to match more.
    """
    others = sorted(set(root.also_named)) if root.also else []
    names = os.fsencode("\0".join([root.path, *others]))
    return os.path.join(user_folder("cache"), f"{crc32(names):08x}{WORDS_SUFFIX}")


def with_words(path: str | None, work: Callable[[Words], _Result]) -> _Result:
    """Do some work with the file at `path`, and do it again with a new one if that fails."""
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        needed = ".".join(map(str, OLDEST_SQLITE))
        raise ClaudefsError(
            f"search needs SQLite {needed} or later, and this Python has {sqlite3.sqlite_version}; "
            "`grep` works without it"
        )
    for _ in range(2 if path else 0):
        try:
            with closing(_connect(private_file(path or ""), _TRIES)) as db:
                return work(Words(db))
        except (sqlite3.Error, OSError, *_NONSENSE) as error:
            is_nameless = not (isinstance(error, OSError) or hasattr(error, "sqlite_errorname"))
            if not (is_nameless or is_corruption(error)):
                break
            delete_database(path or "")
    try:
        with closing(_connect("", 1)) as db:  # SQLite keeps it in a file without a name
            return work(Words(db))
    except sqlite3.Error as error:
        raise ClaudefsError(f"cannot make a search index: {error}") from None


def forget_words(paths: list[bytes]) -> None:
    """Erase these transcripts from every file of words. One that cannot be changed is deleted."""
    for file in filter(os.path.isfile, words_files()):
        try:
            with closing(_connect(file, _TRIES // 20 + 1)) as db:
                words = Words(db)
                for path in paths:
                    words.forget(path)
                words.commit()
        except (sqlite3.Error, *_NONSENSE):
            delete_database(file)


def _connect(path: str, tries: int) -> sqlite3.Connection:
    versions = f"{sqlite3.sqlite_version} {unidata_version}"
    expected = crc32(versions.encode(), checksum_of_code("searching")) >> 1
    db = sqlite3.connect(path, timeout=_TRY_SECONDS)
    try:
        _lock(db, tries)
        db.execute("PRAGMA secure_delete = ON")  # what was deleted must not linger in free pages
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version not in (0, expected):
            raise sqlite3.DatabaseError("the file is of another version")
        if version == 0:
            db.executescript(f"BEGIN; {_SCHEMA} PRAGMA user_version = {expected}; COMMIT")
    except sqlite3.Error:
        db.close()
        raise
    return db


def _lock(db: sqlite3.Connection, tries: int) -> None:
    """Take the file until it is closed, so that no other run changes it between two commits."""
    for tries_left in reversed(range(tries)):
        try:
            db.executescript("BEGIN EXCLUSIVE; PRAGMA locking_mode = EXCLUSIVE; COMMIT")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_BUSY" or not tries_left:
                raise
        else:
            return
