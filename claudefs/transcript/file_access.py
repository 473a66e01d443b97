"""What records show of files: the calls that read or change one, and the entries for backups."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from claudefs.base.codec import Json, as_object, as_objects, as_text
from claudefs.base.line_diff import changes_between, count_changes
from claudefs.base.paths import base_name, comparable, joined_path
from claudefs.base.text import lines_of
from claudefs.base.times import as_timestamp
from claudefs.transcript.effects import Effect, ShellChange
from claudefs.transcript.jsonl import RecordFile
from claudefs.transcript.records import Record
from claudefs.transcript.tools import READ_TOOL, Hunk, applied_hunks

_CREATED = "File created successfully"
_NUMBERED_LINE = re.compile(r" *([0-9]{1,9})[\t→](.*)", re.DOTALL)
_REMINDER = "\n\n<system-reminder>"
_SAYS_CUT = re.compile("truncated|partial", re.IGNORECASE)
_READ_LIMIT = 2000  # of lines, and in older clients of the characters in one
BACKUP_MARK = b'"backupFileName"'
_HASH_LENGTH = 16


class Replacement(NamedTuple):
    """One search and replacement that an edit asked for."""

    old: str
    new: str
    everywhere: bool


class FileAccess(Struct, kw_only=True, array_like=True, eq=False):
    """A session's read, change or backup of a file.

    `text` is the whole file as it was read or written, and `original` as it was before a change.
    An `excerpt` is a read of part of a file, which is its `text`.
    `started` is the time of the call, and `timestamp` that of its result.
    """

    kind: Literal["read", "excerpt", "write", "edit", "backup"]
    path: str = ""
    former_paths: tuple[str, ...] = ()  # where the file lay before its project was moved
    identity: int = 0  # equal in its copies in other transcripts
    forked_from: str | None = None
    started: str = ""
    timestamp: str = ""
    session_id: str = ""
    agent_id: str | None = None
    client_version: tuple[int, ...] = ()
    is_damaged: bool = False
    is_plan: bool = False
    creates: bool = False
    deletes: bool = False
    by_shell: bool = False
    text: str | None = None
    original: str | None = None
    replacements: list[Replacement] = []
    hunks: list[Hunk] = []
    lines_added: int = 0  # the index has these two in place of the texts
    lines_removed: int = 0
    backup_name: str | None = None  # None in a backup that says that there was no file
    is_first_backup: bool = False
    is_relisted: bool = False  # an earlier backup, which the file was found to match again
    is_old_backup: bool = False  # by a client that may have copied it as UTF-8 text
    backup_folders: list[str] = []
    copied_by: tuple[str, ...] = ()  # the ids of the forks that hold a copy

    @property
    def is_change(self) -> bool:
        return self.kind in ("write", "edit")

    @property
    def is_only_named(self) -> bool:
        """Whether it is a shell command's change, of which no line was recorded."""
        return self.by_shell and not self.hunks and self.text is None and self.original is None

    @property
    def is_absence(self) -> bool:
        return self.kind == "backup" and self.backup_name is None


def access_of(tool: str, effect: Effect, said: str) -> FileAccess | None:
    """The access that a call made, or None if it shows nothing of a text file.

    `said` is the result that the model got.
    """
    inputs, outcome = effect
    if tool == READ_TOOL:
        return file_read(outcome) if outcome else _numbered_read(inputs, said)
    if tool == "NotebookEdit":
        before, after = as_text(outcome.get("original_file")), as_text(outcome.get("updated_file"))
        return FileAccess(kind="edit", original=before, text=after)
    original = _string(outcome.get("originalFile"), outcome.get("originalFileContents"))
    access = FileAccess(kind="edit", original=original, hunks=applied_hunks(outcome))
    if tool == "Write":
        access.kind, access.text = "write", _string(outcome.get("content"), inputs.get("content"))
        access.creates = outcome.get("type") == "create" or said.startswith(_CREATED)
        return access
    access.replacements = _replacements(inputs, outcome)
    # An edit with an empty old string creates the file. In others, "" means not recorded.
    if not original and access.replacements:
        access.creates, access.original = not access.replacements[0].old, None
    return access


def shell_access(change: ShellChange) -> FileAccess:
    """A shell command's change. The hunk of a file that it made or deleted is the whole file."""
    access = FileAccess(kind="edit", by_shell=True, hunks=change.hunks or [])
    access.creates, access.deletes = change.creates, change.deletes
    if change.hunks is not None:
        text = "".join(line for hunk in change.hunks for _, line in marked_lines(hunk))
        access.text = text if change.creates else None
        access.original = text if change.deletes else None
    return access


def marked_lines(hunk: Hunk) -> list[tuple[str, str]]:
    """Each line's mark (+, - or a space) and text, with any `No newline` note applied."""
    marked: list[tuple[str, str]] = []
    for line in hunk.lines:
        if line[0] != "\\":
            marked.append((line[0], f"{line[1:]}\n"))
        elif marked:
            mark, text = marked.pop()
            marked.append((mark, text.removesuffix("\n")))
    return marked


def file_read(outcome: Json, *, is_cut: bool = False) -> FileAccess | None:
    """Read the structured result of a Read, or a file that was attached to a prompt."""
    file = as_object(outcome.get("file"))
    text = _string(file.get("content"))
    if text is None or outcome.get("type") != "text" or file.get("notText"):
        return None
    lines = text.split("\n")
    is_whole = file.get("startLine") == 1 and file.get("totalLines") == len(lines)
    return _read(lines, is_whole and not (is_cut or file.get("truncatedByTokenCap")))


def _numbered_read(inputs: Json, said: str) -> FileAccess | None:
    numbered, _, reminder = said.partition(_REMINDER)
    if inputs.get("offset") or inputs.get("limit") or _SAYS_CUT.search(reminder):
        return None
    lines = []
    for number, line in enumerate(numbered.split("\n"), 1):
        found = _NUMBERED_LINE.fullmatch(line)
        if not found or int(found[1]) != number:
            return None
        lines.append(found[2])
    return _read(lines, len(lines) < _READ_LIMIT)


def _read(lines: list[str], is_whole: bool) -> FileAccess:
    may_be_cut = not is_whole or _READ_LIMIT in map(len, lines)
    return FileAccess(kind="excerpt" if may_be_cut else "read", text="\n".join(lines))


def _replacements(inputs: Json, outcome: Json) -> list[Replacement]:
    """The replacements that an edit made; none at all if one of them is malformed."""
    edits = as_objects(outcome.get("edits") or inputs.get("edits")) or [inputs]
    found = [(e.get("old_string"), e.get("new_string"), e.get("replace_all")) for e in edits]
    if "newString" in outcome:
        everywhere = outcome.get("replaceAll", inputs.get("replace_all"))
        found = [(outcome.get("oldString"), outcome["newString"], everywhere)]
    replacements = [
        Replacement(old, new, everywhere in (True, "true"))
        for old, new, everywhere in found
        if type(old) is str and type(new) is str
    ]
    return replacements if len(replacements) == len(found) else []


def _string(*values: Any) -> str | None:
    """The first value that is a string, even an empty one."""
    return next((value for value in values if type(value) is str), None)


def lines_changed(access: FileAccess) -> tuple[int, int]:
    """The lines that an access adds and removes: by the client's patch, or else by its texts."""
    if diff := [line for hunk in access.hunks for line in hunk.lines]:
        return count_changes(diff)
    texts = [(old, new) for old, new, _ in access.replacements]
    if access.text is not None:
        texts = [(access.original or "", access.text)]
    found = [each for old, new in texts for each in changes_between(lines_of(old), lines_of(new))]
    return sum(len(each.lines) for each in found), sum(each.end - each.start for each in found)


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
        """Whether the backup is named by this path's hash, as older clients name them."""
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
