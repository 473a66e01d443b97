"""The file of a search index: private, of one version, and used by one process at a time.

Nothing here can make a search fail. An index that is corrupt or of another version is made anew,
and one that cannot be written, or stays locked, yields to a temporary one.
"""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TypeVar
from zlib import crc32

from claudefs.disk.files import files_in
from claudefs.errors import ClaudefsError, ignore
from claudefs.paths import user_folder
from claudefs.root import Root, lies_in_any
from claudefs.scan.cache import VERSION as CACHE_VERSION
from claudefs.scan.cache import private_file
from claudefs.searching.index import FORMAT, SCHEMA

_Result = TypeVar("_Result")
_VERSION = crc32(f"{FORMAT} {SCHEMA} {sqlite3.sqlite_version}".encode(), CACHE_VERSION) >> 1
_SUFFIX = ".index"
_TRY_SECONDS, _TRIES = 0.1, 100  # for a lock; Ctrl-C is seen only between tries
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR", "SQLITE_CONSTRAINT")
_NONSENSE = (KeyError, TypeError, ValueError)  # what damage does that SQLite cannot see


def index_file(root: Root) -> str:
    """Each set of roots has its own, since BM25 weighs a word by everything in the index.

    A glob keeps its index when it comes to match more.
    """
    others = sorted(set(root.also_named)) if root.also else []
    names = os.fsencode("\0".join([root.path, *others]))
    return os.path.join(user_folder("cache"), f"{crc32(names):08x}{_SUFFIX}")


def with_index(root: Root, work: Callable[[sqlite3.Connection], _Result]) -> _Result:
    """Do some work with the root's index, and do it again with a new one if that fails."""
    path = index_file(root)
    if root.cache and not lies_in_any(root, path):
        _forget_lost_roots(path)
        for _ in range(2):
            try:
                with closing(_connect(private_file(path), root)) as db:
                    return work(db)
            except (sqlite3.Error, OSError, *_NONSENSE) as error:
                if not _is_damage(error):
                    break
                _delete(path)
    try:
        with closing(_connect("", root)) as db:  # SQLite keeps it in a file without a name
            return work(db)
    except sqlite3.Error as error:
        raise ClaudefsError(f"cannot make a search index: {error}") from None


def _is_damage(error: Exception) -> bool:
    """Whether the file is at fault. Nonsense in a sound page gives an error without a name."""
    name: str = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
    return not isinstance(error, OSError) and name.startswith(_DAMAGED)


def _connect(path: str, root: Root) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=_TRY_SECONDS)
    try:
        _lock(db)
        db.execute("PRAGMA secure_delete = ON")  # what was deleted must not linger in free pages
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version not in (0, _VERSION):
            raise sqlite3.DatabaseError("the index is of another version")
        if version == 0:
            folder = os.fsencode(root.path).hex()
            db.executescript(
                f"BEGIN; {SCHEMA}; CREATE TABLE root AS SELECT x'{folder}' AS path;"
                f"PRAGMA user_version = {_VERSION}; COMMIT"
            )
        if root.also:
            _note_roots(db, root)
    except sqlite3.Error:
        db.close()
        raise
    return db


def _note_roots(db: sqlite3.Connection, root: Root) -> None:
    """Say whose words the index holds, so that it is deleted when one of them is."""
    rows = [(os.fsencode(path),) for path in (root.path, *root.also)]
    if db.execute("SELECT path FROM root").fetchall() != rows:
        with db:
            db.execute("DELETE FROM root")
            db.executemany("INSERT INTO root VALUES (?)", rows)


def _lock(db: sqlite3.Connection) -> None:
    """Take the file until it is closed, so that no other run changes it between two commits."""
    for tries_left in reversed(range(_TRIES)):
        try:
            db.executescript("BEGIN EXCLUSIVE; PRAGMA locking_mode = EXCLUSIVE; COMMIT")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_BUSY" or not tries_left:
                raise
        else:
            return


def _forget_lost_roots(own: str) -> None:
    for path in files_in(os.path.dirname(own), _SUFFIX, ignore):
        if path != own and os.path.isfile(path):
            with suppress(sqlite3.Error), closing(sqlite3.connect(path, timeout=0)) as db:
                roots = db.execute("SELECT CAST(path AS BLOB) FROM root").fetchall()
                db.close()
                if not all(folder and os.path.isdir(folder) for (folder,) in roots):
                    _delete(path)


def _delete(path: str) -> None:
    for suffix in ("-journal", ""):
        with suppress(OSError):
            os.unlink(path + suffix)
