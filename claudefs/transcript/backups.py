"""The records that say which file each backup in file-history/ is a copy of."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from claudefs.base.codec import as_object, as_text
from claudefs.base.paths import base_name, comparable, joined_path
from claudefs.base.times import as_timestamp
from claudefs.transcript.jsonl import RecordFile
from claudefs.transcript.records import Record

BACKUP_MARK = b'"backupFileName"'
_HASH_LENGTH = 16


class BackupEntry(NamedTuple):
    """A backup's entry in a record. Without a `name`, it says that the file did not exist.

    `tracked` is the file's path, which is relative if it lay in the session's directory.
    """

    tracked: str
    name: str | None
    timestamp: str
    is_first: bool
    directory: str | None

    def path(self, directories: Iterable[str], edited: Collection[str], *, has_moved: bool) -> str:
        """The file's absolute path.

        `directories` are those in which the session may have been held, the likeliest first, and
        `edited` has the comparable paths that its calls named. A session that `has_moved`, as with
        /cd, takes the same relative path for a file in its new directory.
        """
        guesses = (joined_path(directory, self.tracked) for directory in directories)
        first = next(guesses)
        if self.directory:  # it has its links resolved, which a call's path has not
            real = joined_path(self.directory, base_name(self.tracked))
            named = [guess for guess in guesses if guess != first] if has_moved else [first]
            return next((path for path in (real, *named) if comparable(path) in edited), real)
        return next(filter(self._is_named_for, chain([first], guesses)), first)

    def _is_named_for(self, path: str) -> bool:
        """The clients that record no directory name a backup by the hash of its file's path."""
        from hashlib import sha256  # it loads OpenSSL, which a listing does without

        digest = sha256(path.encode(errors="replace")).hexdigest()
        return self.name is None or self.name.startswith(digest[:_HASH_LENGTH])


def backup_entries(record: Record) -> Iterator[BackupEntry]:
    """The backups that a snapshot lists, or the one that a delta adds."""
    if record.type == "file-history-snapshot":
        listed = as_object(as_object(record.get("snapshot")).get("trackedFileBackups"))
    elif record.type == "file-history-delta":
        listed = {as_text(record.get("trackingPath")) or "": record.get("backup")}
    else:
        return
    for tracked, value in listed.items():
        backup = as_object(value)
        name, timestamp = backup.get("backupFileName", ""), as_timestamp(backup.get("backupTime"))
        if tracked and (name is None or as_text(name)):
            directory = as_text(backup.get("realParentDir"))
            yield BackupEntry(tracked, name, timestamp or "", backup.get("version") == 1, directory)


def snapshot_time(record: Record) -> str | None:
    """When the client compared each file that a snapshot lists with its last backup.

    An update only repeats an earlier snapshot, and so does one that a fork has made up.
    """
    snapshot = as_object(record.get("snapshot"))
    is_made_up = (as_text(snapshot.get("messageId")) or "").startswith("after-")
    if record.get("isSnapshotUpdate") or is_made_up:
        return None
    return as_timestamp(snapshot.get("timestamp"))


def backed_up_files(file: RecordFile) -> set[tuple[str, str]]:
    """Each backup that a transcript names, with the path of its file as that is recorded."""
    return {
        (entry.name, entry.tracked)
        for record in file.holding(BACKUP_MARK)
        for entry in backup_entries(record)
        if entry.name
    }
