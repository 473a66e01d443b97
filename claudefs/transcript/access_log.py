"""Gathering what a transcript's records say of files, for the index and for recovery alike."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from claudefs.base import system
from claudefs.base.codec import as_object, as_text
from claudefs.base.disk.needles import Needles, lines_holding
from claudefs.base.errors import Damage
from claudefs.base.paths import base_name, comparable, joined_path
from claudefs.base.text import folded
from claudefs.transcript.effects import effect_of, nested_records, shell_changes
from claudefs.transcript.file import Transcript, reporting
from claudefs.transcript.file_access import (
    BACKUP_MARK,
    BackupEntry,
    FileAccess,
    access_of,
    backup_entries,
    file_read,
    lines_changed,
    shell_access,
    snapshot_time,
)
from claudefs.transcript.pairing import Step
from claudefs.transcript.parser import EventParser
from claudefs.transcript.records import Record, id_hash, version_numbers
from claudefs.transcript.tools import EDITING_TOOLS, READ_TOOL, SHELL_TOOLS, is_plan_file

_MARKS = (b'"file', b'path"', b'Files"', BACKUP_MARK)
_PATH_KEYS = ("filePath", "file_path", "notebook_path")
_FILE_TOOLS = (READ_TOOL, *EDITING_TOOLS)
_PLAIN_RUN = re.compile(r"[A-Za-z0-9_. -]+")  # no writer of JSON escapes these
_LONGEST_NEEDLE = 100
_NEARBY_RECORDS = 4


class Wanted(NamedTuple):
    """Which accesses to read: those of files with this base `name` if one is given."""

    name: str | None = None

    def needles(self) -> Needles:
        """Every line that names a wanted file holds one of these."""
        name = self.name or ""
        needle = max(_PLAIN_RUN.findall(name), key=len, default="")[-_LONGEST_NEEDLE:]
        if not needle:
            return Needles(_MARKS)
        text = f'{needle}"' if name.endswith(needle) else needle
        return Needles((text.encode(),), folded=system.HAS_DRIVES)

    def may_concern(self, step: Step) -> bool:
        """Whether a call's result is worth decoding."""
        named = as_text(as_object(step.event.input).get("file_path"))
        return named is None or self.has(named)

    def has(self, path: str) -> bool:
        if self.name is None:
            return True
        if system.HAS_DRIVES:  # one file can be named in any case
            return folded(base_name(path)) == folded(self.name)
        return comparable(base_name(path)) == comparable(self.name)


class _Listing(NamedTuple):
    """A record that lists a backup: its `snapshot_time` or "", and its offset."""

    time: str
    offset: int


class AccessLog(Struct, array_like=True):
    """A transcript's successful calls on files, and the backups that it lists.

    In the index it has only the changes, with their lines counted and without their texts.
    """

    calls: list[FileAccess] = []
    backups: dict[BackupEntry, list[_Listing]] = {}

    def note_changes(self, step: Step, agent_id: str | None) -> None:
        """Take in the result of an edit or a shell command, for the index."""
        for access in accesses_of(step, agent_id):
            added, removed = lines_changed(access)
            bare = replace(access, text=None, original=None, replacements=[], hunks=[])
            bare.lines_added, bare.lines_removed = added, removed
            self.calls.append(bare)

    def note_backups(self, record: Record) -> None:
        """Take in a record that may list backups. A listing matters first, and after a change."""
        changed = self.calls[-1].timestamp if self.calls else ""
        for entry in backup_entries(record):
            listings = self.backups.setdefault(entry, [])
            if not listings or listings[-1].time < changed:
                listings.append(_Listing(snapshot_time(record) or "", record.offset))

    def accesses(self, file: Transcript, plans: Collection[str]) -> list[FileAccess]:
        """The backups and the calls, as those of this file, whose session has these plans."""
        for number, access in enumerate(self.calls):
            access.session_id = file.session_id
            access.identity = access.identity or id_hash(f"{file.path!a} {number}")
            access.is_plan = is_plan_file(access.path, plans)
        return [*self._backups(file), *self.calls] if self.backups else self.calls

    def _backups(self, file: Transcript) -> Iterator[FileAccess]:
        changed: dict[str, list[str]] = {}  # by comparable path, the times of its changes
        for access in self.calls:
            if access.is_change:
                changed.setdefault(comparable(access.path), []).append(access.timestamp)
        listings = self.backups
        entries = sorted((each for each in listings if each.timestamp), key=lambda e: e.timestamp)
        # Where a name was used twice, the file of that name holds the later backup.
        last_uses = {entry.name: entry.timestamp for entry in entries}
        first_directories = {entry.tracked: entry.directory for entry in reversed(entries)}
        for entry in entries:
            if entry.name is not None and entry.timestamp < last_uses[entry.name]:
                continue
            has_moved = first_directories[entry.tracked] not in (None, entry.directory)
            directories = _directories(file, listings[entry][0].offset)
            backup = FileAccess(
                kind="backup",
                path=entry.path(directories, changed, has_moved=has_moved),
                identity=id_hash(f"{entry.tracked} {entry.name} {entry.timestamp}"),
                timestamp=entry.timestamp,
                session_id=file.session_id,
                backup_name=entry.name,
                is_first_backup=entry.is_first,
                is_old_backup=entry.directory is None,
            )
            yield backup
            changes = sorted(changed.get(comparable(backup.path), ()))
            yield from _relisted(file, backup, entry.tracked, listings[entry], changes)


def read_accesses(wanted: Wanted, file: Transcript) -> tuple[list[FileAccess], list[Damage]]:
    """The wanted accesses in a transcript with all their texts, and the damage that was met."""
    log, plans = AccessLog(), set[str]()
    damage: list[Damage] = []
    with reporting(file.path, damage.append), file.open(damage.append) as opened:
        if not any(lines_holding(opened.file, wanted.needles())):
            opened.check_start()
            return [], damage
        parser = EventParser(opened, file.agent_id)
        parser.with_text = False
        for parsed in map(parser.parse, opened.forward()):
            record = parsed.record
            plans.add(record.slug or "")
            found = [_attached(record)]
            for step in parsed.answered:
                if wanted.may_concern(step):
                    found += accesses_of(step, parser.agent_of(step.record))
            for nested in nested_records(opened, record):
                for step in filter(wanted.may_concern, parser.calls.answer_nested(nested)):
                    found += accesses_of(step, nested.agent_id)
            log.calls += (access for access in found if access and wanted.has(access.path))
            log.note_backups(record)
    return [access for access in log.accesses(file, plans) if wanted.has(access.path)], damage


def accesses_of(step: Step, agent_id: str | None) -> Iterator[FileAccess]:
    """What a call shows of files: of the one that it names, or of those that a shell changed."""
    call, answer = step.event, step.result_record
    found: list[tuple[FileAccess | None, str | None, str]] = []
    if call.tool in SHELL_TOOLS:
        found += ((shell_access(each), each.path, each.path) for each in shell_changes(answer))
    elif call.tool in _FILE_TOOLS and (effect := effect_of(step)):
        said = step.result_text if call.tool == "Write" or not effect.outcome else ""
        named = (each.get(key) for each in (effect.outcome, effect.inputs) for key in _PATH_KEYS)
        path = next(filter(None, map(as_text, named)), None)
        found.append((access_of(call.tool or "", effect, said), path, ""))
    for access, path, part in found:
        if access and path:
            access.timestamp, access.is_damaged = answer.timestamp or "", answer.is_damaged
            _complete(access, path, step.record, (call.tool_use_id or "") + part, agent_id)
            yield access


def _attached(record: Record) -> FileAccess | None:
    """A file that the client read by itself, for an @ in a prompt or after a compaction."""
    if not (record.attachment and record.attachment.type == "file"):
        return None
    attachment = as_object(record.get("attachment"))
    name, is_cut = as_text(attachment.get("filename")), bool(attachment.get("truncated"))
    access = file_read(as_object(attachment.get("content")), is_cut=is_cut) if name else None
    if access and name:
        _complete(access, name, record, "", record.agent_id)
    return access


def _complete(
    access: FileAccess, path: str, record: Record, call_id: str, agent_id: str | None
) -> None:
    """Add to an access what its call's record says."""
    access.path, access.agent_id = joined_path(record.cwd or "", path), agent_id
    access.identity = record.identity and record.identity ^ id_hash(call_id)
    access.started = record.timestamp or access.timestamp
    access.timestamp = access.timestamp or access.started
    access.client_version = version_numbers(record.version)
    access.is_damaged |= record.is_damaged


def _relisted(
    file: Transcript, backup: FileAccess, tracked: str, listings: list[_Listing], changes: list[str]
) -> Iterator[FileAccess]:
    """The backup again, wherever a snapshot still lists it after the file was changed.

    The client makes no new backup of a file that was put back, as by /rewind or by git.
    """
    known = bisect_right(changes, backup.timestamp)
    for time, offset in listings:
        made = bisect_right(changes, time)
        if made > known and _is_at(file, backup.path, tracked, offset):
            known = made
            yield replace(
                backup,
                identity=backup.identity ^ id_hash(time),
                timestamp=time,
                is_first_backup=False,
                is_relisted=True,
                backup_folders=[],
            )


def _is_at(file: Transcript, path: str, tracked: str, offset: int) -> bool:
    """Whether a tracked path still means this file, and not its like in another directory."""
    first, *nearby = _directories(file, offset)
    meant = (joined_path(directory, tracked) for directory in nearby or [first])
    return all(comparable(each) == comparable(path) for each in meant)


def _directories(file: Transcript, offset: int) -> Iterator[str]:
    """Where the session began, and then where it was after this record, if it was resumed there."""
    yield file.opening.cwd or ""
    nearby = islice(file.peek(lambda opened: opened.peek(offset)), 1, _NEARBY_RECORDS + 1)
    yield from filter(None, (record.cwd for record in nearby))
