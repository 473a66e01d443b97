"""Blobs about files, kept between runs in SQLite.

Nothing here can fail or mislead: a cache that is corrupt, locked, read-only or of another
version behaves as an empty one, and every blob is checked against its checksum.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Literal, get_args
from zlib import crc32

from claudefs import __version__
from claudefs.disk.owners import make_file, make_folders
from claudefs.paths import user_folder
from claudefs.root import Root, layout_holding, lies_in_any

try:
    import sqlite3
except ImportError:  # Python can be built without it
    _HAS_SQLITE = False
    _FAILURES: tuple[type[Exception], ...] = ()
else:
    _HAS_SQLITE = True
    _FAILURES = (sqlite3.Error, OSError, MemoryError)

# One table each, so that a listing does not page through the bulky ones.
Part = Literal[
    "summary", "uuids", "totals", "responses", "described", "activity", "checkpoint", "strangers"
]
PARTS: tuple[Part, ...] = ("summary", "uuids", "totals", "responses")  # the fold makes these
_TABLES: tuple[Part, ...] = get_args(Part)

FORMAT = 11  # raise this when what a part holds changes; tests/test_fold.py fails until it is
VERSION = crc32(f"{__version__} {FORMAT} {sys.byteorder}".encode()) >> 1
_FILE_NAMES = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()
_PATIENCE_SECONDS = 0.5
_PAGE_BYTES = 1 << 14  # SQLite reads a page at a time
_MOST_LOOKUPS = 200  # beyond this, reading a root's whole table is quicker


def cache_file() -> str:
    return os.path.join(user_folder("cache"), "cache.sqlite")


class Cache:
    """The blobs of some roots. Each has a stamp, which says what state of its file it describes.

    A blob is kept under the root of its file, and so serves whichever roots that is read with.
    """

    def __init__(self, root: Root, *, or_in_memory: bool = False) -> None:
        self._root = root
        self._roots = [os.fsencode(layout.path) for layout in root.layouts]
        self._db: sqlite3.Connection | None = None
        self._writable = True
        if not _HAS_SQLITE:
            return
        if root.cache and not lies_in_any(root, cache_file()):
            for _ in range(2):  # the first try removes a corrupt file
                with self._forgiving():
                    self._db = self._db or _connect(private_file(cache_file()))
        if or_in_memory:
            self._db = self._db or _connect(":memory:")

    def close(self) -> None:
        db, self._db = self._db, None
        if db:
            with suppress(sqlite3.Error):
                db.close()

    def load(self, part: Part, paths: Collection[str]) -> dict[str, tuple[str, bytes]]:
        """The stamp and blob of those paths that have one, and perhaps of others."""
        found = {}
        query = f"SELECT {_as_blobs('path', 'stamp', 'data')}, checksum FROM {part}"
        keys = [os.fsencode(path) for path in paths] if len(paths) <= _MOST_LOOKUPS else []
        if not keys:
            query += " NOT INDEXED"  # which reads the table in the order in which it lies
        query += f" WHERE root IN ({','.join('?' * len(self._roots))})"
        if keys:
            query += f" AND path IN ({','.join('?' * len(keys))})"
        with self._forgiving():
            rows = self._db.execute(query, [*self._roots, *keys]) if self._db and paths else ()
            for path, stamp, data, checksum in rows:
                if _checksum(path, stamp, data) == checksum:
                    found[path.decode(*_FILE_NAMES)] = stamp.decode(), data
        return found

    def store(self, entries: list[tuple[str, str, dict[Part, bytes]]]) -> None:
        """Keep the parts of each path under a stamp."""
        if not entries:
            return
        with self._writing() as db:
            if not db:
                return
            layouts = (layout_holding(self._root, path) for path, _, _ in entries)
            roots = [os.fsencode((layout or self._root.layout).path) for layout in layouts]
            for part in _TABLES:
                keyed = (
                    (root, (os.fsencode(path), stamp.encode(), parts[part]))
                    for root, (path, stamp, parts) in zip(roots, entries, strict=True)
                    if part in parts
                )
                rows = ((root, *row, _checksum(*row)) for root, row in keyed)
                db.executemany(f"REPLACE INTO {part} VALUES (?, ?, ?, ?, ?)", rows)

    def forget_deleted(self, present: Collection[str]) -> None:
        """Drop these roots' other files, and roots that are gone."""
        with self._forgiving():
            if not self._db:
                return
            known = self._db.execute(f"SELECT {_as_blobs('root', 'path')} FROM summary").fetchall()
            lost = {root for root in {root for root, _ in known} if not os.path.isdir(root)}
            gone = [
                (root, path)
                for root, path in known
                if root in lost
                or (root in self._roots and path.decode(*_FILE_NAMES) not in present)
            ]
            with self._writing() as db:
                if db and gone:
                    for part in _TABLES:
                        db.executemany(f"DELETE FROM {part} WHERE root = ? AND path = ?", gone)

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection | None]:
        if not (self._db and self._writable):
            yield None
            return
        self._writable = False  # stays so if this fails, so that we wait for a lock only once
        with self._forgiving(), self._db:
            yield self._db
            self._db.commit()
            self._writable = True

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        """Ignore a failure of the cache, and delete its file if that is corrupt."""
        try:
            yield
        except _FAILURES as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
                self.close()
                for suffix in ("", "-journal"):
                    with suppress(OSError):
                        os.unlink(cache_file() + suffix)


def _as_blobs(*columns: str) -> str:
    """SQL that gives bytes for these columns, whatever a damaged file holds in them."""
    return ", ".join(f"CAST(ifnull({column}, '') AS BLOB)" for column in columns)


def _checksum(path: bytes, stamp: bytes, data: bytes) -> int:
    return crc32(data, crc32(stamp + path, VERSION))


def private_file(path: str) -> str:
    """Make sure that a plain file is there, which only its owner can read if it is new."""
    make_folders(os.path.dirname(path), 0o700)
    make_file(path, 0o600)
    if not os.path.isfile(path):
        raise OSError(f"{path} is no file")
    return path


def _connect(path: str) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=_PATIENCE_SECONDS, isolation_level="IMMEDIATE")
    try:
        # Checksums catch what a power cut tears; what was deleted must not linger in free pages.
        db.executescript("PRAGMA synchronous = OFF; PRAGMA secure_delete = ON")
        db.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
        if db.execute("PRAGMA user_version").fetchone()[0] != VERSION:
            tables = "".join(
                f"DROP TABLE IF EXISTS {part};"
                f"CREATE TABLE {part} (root, path, stamp, data, checksum, UNIQUE (root, path));"
                for part in _TABLES
            )
            db.executescript(f"BEGIN IMMEDIATE; {tables} PRAGMA user_version = {VERSION}; COMMIT")
    except sqlite3.Error:
        db.close()
        raise
    return db
