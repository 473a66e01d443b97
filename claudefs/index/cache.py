"""Where the parts of the index are kept between runs: one SQLite file in the user's cache.

Each part says what one state of one file holds, so runs may overlap or be killed at any point.
A cache that is corrupt, locked, read-only or of another version behaves as an empty one: the run
goes on with a temporary file that has no name.
"""

import math
import os
import sys
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, NamedTuple

from stringzilla import hash as hash_bytes

from claudefs.base import system
from claudefs.base.disk.files import files_in
from claudefs.base.disk.growth import Stamp
from claudefs.base.disk.owners import make_file, make_folders
from claudefs.base.errors import ignore
from claudefs.base.paths import user_folder
from claudefs.base.root import Root, lies_in_any
from claudefs.index.parts import PARTS, Packed, Part

with suppress(ImportError):  # Python can be built without it
    import sqlite3

WORDS_SUFFIX = ".index"  # of the files in which `search` keeps its words
_PATIENCE_SECONDS, _SWEEP_SECONDS = 0.5, 60
_MOST_LOOKUPS = 900  # in one query; SQLite before 3.32 takes no more than 999 values


class State(NamedTuple):
    """A transcript in one state. One outside the roots has no `root`, and is not stored."""

    root: bytes  # with its links resolved
    path: bytes  # under that, so the same whatever the root is called
    stamp: bytes


def cache_file() -> str:
    return os.path.join(user_folder("cache"), "cache.sqlite")


def checksum_of_code(*packages: str) -> int:
    """A checksum of the source of some of our packages."""
    checksum = zlib.crc32(sys.byteorder.encode())
    for package in packages:
        folder = os.path.join(os.path.dirname(os.path.dirname(__file__)), package)
        for path in files_in(folder, ".py", ignore):
            with open(path, "rb", buffering=0) as source:
                checksum = zlib.crc32(source.read(), checksum)
    return checksum


@cache
def version() -> int:
    """The cache is rebuilt when the code changes that decides what a part holds."""
    return checksum_of_code("base", "transcript", "index") >> 1


class Cache:
    """The rows of some roots. A root's rows serve whichever other roots it is read with."""

    def __init__(self, root: Root) -> None:
        paths = {layout.root for layout in root.layouts}
        self._roots = {path: os.fsencode(system.canonical_path(path)) for path in paths}
        self._memory: dict[bytes, tuple[State, Packed]] = {}  # by path
        self._db: sqlite3.Connection | None = None
        self._next_sweep, self.is_lasting = -math.inf, False
        if root.cache and "sqlite3" in sys.modules and not lies_in_any(root, cache_file()):
            for _ in range(2):  # the first try removes a corrupt file
                with self._forgiving():
                    self._db = self._db or _connect(private_file(cache_file()))
        self.is_lasting = self._db is not None  # whether what is stored outlasts this run

    def close(self) -> None:
        db, self._db, self.is_lasting = self._db, None, False
        if db:
            with suppress(sqlite3.Error):
                db.close()

    def state(self, root: str | None, path: str, stamp: Stamp) -> State:
        """The state of the transcript at `path`, which lies in `root`."""
        real = self._roots.get(root or "", b"")
        name = path[len(root or "") :] if real else path
        return State(real, real + os.fsencode(name), written(stamp))

    def load(self, part: Part, states: Sequence[State]) -> list[bytes | None]:
        """One part for each of these states, where that very state is kept."""
        ids = [_id_of(state.path) for state in states]
        rows = self._select(f"{_as_blobs('data')}, checksum", part, ids)
        found = [
            row[1] if row and row[2] == _checksum(state, row[1]) else None
            for state, row in zip(states, map(rows.get, ids), strict=True)
        ]
        for number, state in enumerate(states) if self._memory else ():
            if (held := self._memory.get(state.path)) and held[0] == state:
                found[number] = held[1][part]
        return found

    def last_states(self, paths: Sequence[bytes]) -> dict[bytes, State]:
        """By path, the state in which each of these files is kept, if it is."""
        rows = self._select(_as_blobs(*State._fields), "files", list(map(_id_of, paths)))
        held = (self._memory[path][0] for path in paths if path in self._memory)
        return {state.path: state for state in (*(State(*row[1:]) for row in rows.values()), *held)}

    def is_due_a_sweep(self) -> bool:
        """Say yes once, and in a run that goes on for long, again from time to time."""
        if is_due := time.monotonic() >= self._next_sweep:
            self._next_sweep = time.monotonic() + _SWEEP_SECONDS
        return is_due

    def stored(self) -> list[State]:
        """The files of these roots, and those of any root that is gone."""
        with self._forgiving():
            query = f"SELECT {_as_blobs(*State._fields)} FROM files"
            states = list(map(State._make, self._db.execute(query))) if self._db else []
            others = {state.root for state in states}.difference(self._roots.values())
            present = set(filter(os.path.isdir, others))
            return [state for state in states if state.root not in present]
        return []

    def store(self, entries: list[tuple[State, Packed]]) -> None:
        """Keep the parts of each file, in place of those of its earlier state."""
        kept = [(_id_of(state.path), state, parts) for state, parts in entries if state.root]
        writes: dict[str, Sequence[tuple[object, ...]]] = {
            "REPLACE INTO files VALUES (?, ?, ?, ?)": [(key, *state) for key, state, _ in kept]
        }
        for part in PARTS:
            rows = [(key, parts[part], _checksum(state, parts[part])) for key, state, parts in kept]
            writes[f"REPLACE INTO {part} VALUES (?, ?, ?)"] = rows
        is_stored = self._write(writes) or (self._turn_temporary() and self._write(writes))
        for state, parts in entries:
            if not (state.root and is_stored):
                self._memory[state.path] = state, parts

    def forget(self, paths: list[bytes]) -> bool:
        """Erase these files' rows, and say whether that worked."""
        ids = [(_id_of(path),) for path in paths]
        return self._write({f"DELETE FROM {name} WHERE id = ?": ids for name in ("files", *PARTS)})

    def _select(self, columns: str, table: str, ids: list[int]) -> dict[int, Any]:
        """Rows by their ids, which are their first values."""
        found: dict[int, Any] = {}
        for start in range(0, len(ids), _MOST_LOOKUPS):
            some = ids[start : start + _MOST_LOOKUPS]
            query = f"SELECT id, {columns} FROM {table} WHERE id IN ({','.join('?' * len(some))})"
            if self._db:
                with self._forgiving():
                    found |= {row[0]: row for row in self._db.execute(query, some)}
        return found

    def _write(self, writes: Mapping[str, Sequence[tuple[object, ...]]]) -> bool:
        """Run each statement on its rows in one transaction, and say whether that worked."""
        if not any(writes.values()):
            return True
        if self._db:
            with self._forgiving():
                with self._db:
                    for statement, rows in writes.items():
                        self._db.executemany(statement, rows)
                return True
        return False

    def _turn_temporary(self) -> bool:
        """Give up the user's cache, so that a run waits for its lock only once."""
        if (self._db and not self.is_lasting) or "sqlite3" not in sys.modules:
            return False
        self.close()
        with self._forgiving():
            self._db = _connect("")
        return self._db is not None

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        """Ignore a failure of the cache, and delete its file if that is corrupt."""
        try:
            yield
        except (sqlite3.Error, OSError, MemoryError) as error:
            if is_corruption(error):
                is_the_users = self.is_lasting or self._db is None
                self.close()
                if is_the_users:
                    delete_database(cache_file())


def is_corruption(error: Exception) -> bool:
    """Whether an error of SQLite's is the fault of the file, and not of its surroundings."""
    name: str = getattr(error, "sqlite_errorname", "")
    return name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR", "SQLITE_CONSTRAINT"))


def words_files() -> list[str]:
    return files_in(user_folder("cache"), WORDS_SUFFIX, ignore)


def delete_database(path: str) -> None:
    for suffix in ("-journal", ""):
        with suppress(OSError):
            os.unlink(path + suffix)


def private_file(path: str) -> str:
    """Make sure that a plain file is there, which only its owner can read if it is new."""
    make_folders(os.path.dirname(path), 0o700)
    make_file(path, 0o600)
    if not os.path.isfile(path):
        raise OSError(f"{path} is no file")
    return path


def _as_blobs(*columns: str) -> str:
    """SQL that gives bytes for these columns, whatever a damaged file holds in them."""
    return ", ".join(f"CAST(ifnull({column}, '') AS BLOB)" for column in columns)


def written(stamp: Stamp) -> bytes:
    return b"%d %d %d %d" % stamp


def _id_of(path: bytes) -> int:
    return int(hash_bytes(path) >> 1)  # SQLite's integers have a sign


def _checksum(state: State, data: bytes) -> int:
    """It holds for these bytes as a part of only this state, and of only this version."""
    return int(hash_bytes(data, hash_bytes(state.stamp + state.path, version())) >> 1)


def _connect(path: str) -> "sqlite3.Connection":
    db = sqlite3.connect(path, timeout=_PATIENCE_SECONDS, isolation_level="IMMEDIATE")
    try:
        # Checksums catch what a power cut tears; what was deleted must not linger in free pages.
        db.executescript("PRAGMA synchronous = OFF; PRAGMA secure_delete = ON")
        if _version_of(db) != version():
            with db:
                db.execute("BEGIN IMMEDIATE")
                if _version_of(db) != version():  # another run may have been first
                    _make_tables(db)
                    # Only the rows here tell when the words of a file must go.
                    for words in words_files() if path else ():
                        delete_database(words)
    except sqlite3.Error:
        db.close()
        raise
    return db


def _version_of(db: "sqlite3.Connection") -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _make_tables(db: "sqlite3.Connection") -> None:
    for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        db.execute(f'DROP TABLE "{name}"')
    db.execute("CREATE TABLE files (id INTEGER PRIMARY KEY, root, path, stamp)")
    for part in PARTS:
        db.execute(f"CREATE TABLE {part} (id INTEGER PRIMARY KEY, data, checksum)")
    db.execute(f"PRAGMA user_version = {version()}")
