"""Finding the touches in a transcript, without decoding the lines that concern no file."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

from claudefs import system
from claudefs.codec import Json, as_object, as_text
from claudefs.disk import lines
from claudefs.disk.needles import Needles, lines_holding, may_hold
from claudefs.errors import Damage, OnDamage
from claudefs.model.events import Event
from claudefs.paths import base_name, comparable, joined_path
from claudefs.text import folded
from claudefs.transcript.backups import BACKUP_MARK, BackupEntry, backup_entries, snapshot_time
from claudefs.transcript.blocks import content_text
from claudefs.transcript.file import Transcript, reporting
from claudefs.transcript.pairing import LATE_CALL_RECORDS
from claudefs.transcript.parser import EventParser
from claudefs.transcript.plans import is_plan_file
from claudefs.transcript.records import RecordFile, identity, result_blocks, version_numbers
from claudefs.transcript.steps import RESULT_REACH
from claudefs.transcript.tool_results import sole_outcome
from claudefs.transcript.tools import READ_TOOL, edited_path, named_path
from claudefs.transcript.touches import Touch, file_read, touch_of

_MARKS = (b'"file_path"', b'"notebook_path"', b'"filename"', BACKUP_MARK)
_PLAIN_RUN = re.compile(r"[A-Za-z0-9_. -]+")  # no writer of JSON escapes these
_LONGEST_NEEDLE = 100
_NEARBY_RECORDS = 4
_LAST_RECORDS = 10


class Wanted(NamedTuple):
    """Which touches to read: those of files with this base `name` if one is given."""

    name: str | None = None
    reads: bool = True

    def needles(self) -> Needles:
        """Every line that names a wanted file holds one of these."""
        name = self.name or ""
        needle = max(_PLAIN_RUN.findall(name), key=len, default="")[-_LONGEST_NEEDLE:]
        if not needle:
            return Needles(_MARKS)
        text = f'{needle}"' if name.endswith(needle) else needle
        return Needles((text.encode(),), folded=system.HAS_DRIVES)

    def has(self, path: str) -> bool:
        if self.name is None:
            return True
        if system.HAS_DRIVES:  # one file can be named in any case
            return folded(base_name(path)) == folded(self.name)
        return comparable(base_name(path)) == comparable(self.name)


def read_touches(wanted: Wanted, file: Transcript) -> tuple[list[Touch], list[Damage]]:
    """The touches in a transcript, and the damage that was met on their lines."""
    touches: list[Touch] = []
    damage: list[Damage] = []
    if may_hold(file.path, wanted.needles()):
        with reporting(file.path, damage.append), file.open() as opened:
            touches = _Reader(file, opened, wanted, damage.append).read()
    return touches, damage


class _Line(NamedTuple):
    """A record, with the place of its line."""

    record: Json
    start: int
    end: int
    is_damaged: bool


class _Listing(NamedTuple):
    """A record that lists a backup: its `snapshot_time` or "", and the end of its line."""

    time: str
    end: int


class _Reader:
    """One pass over one transcript."""

    def __init__(
        self, file: Transcript, opened: RecordFile, wanted: Wanted, on_damage: OnDamage
    ) -> None:
        self._file, self._opened, self._wanted, self._on_damage = file, opened, wanted, on_damage
        self._parser = EventParser(opened, file.session_id, file.agent_id, file.opening.cwd)

    def read(self) -> list[Touch]:
        touches: list[Touch] = []
        entries: dict[BackupEntry, list[_Listing]] = {}
        for found in lines_holding(self._opened.file, self._wanted.needles()):
            text = found[2]
            if text is None or any(mark in text for mark in _MARKS):
                for line in self._decoded(found):
                    listing = _Listing(snapshot_time(line.record) or "", line.end)
                    for entry in backup_entries(line.record):
                        entries.setdefault(entry, []).append(listing)
                    touches += chain(self._calls(line), self._attached(line))
        return [*self._backups(entries, touches), *touches]

    def _decoded(self, found: lines.Line) -> list[_Line]:
        start, end, text = found
        damage: list[Damage] = []
        entries = self._opened.decode(start, text, damage.append)
        for each in damage:
            self._on_damage(each)
        is_damaged = any(each.kind != "recovered" for each in damage)
        return [_Line(record, start, end, is_damaged) for _, _, record in entries]

    def _calls(self, line: _Line) -> Iterator[Touch]:
        if line.record["type"] != "assistant":
            return
        for call in self._parser.feed(line.start, line.record):
            is_read = call.tool == READ_TOOL and self._wanted.reads
            path = (named_path if is_read else edited_path)(call, line.record)
            if path and self._wanted.has(path) and (touch := self._answered(call, line)):
                touch.agent_id = call.agent_id
                yield self._placed(touch, path, line, call.tool_use_id or "")

    def _answered(self, call: Event, line: _Line) -> Touch | None:
        """What a call shows, if it succeeded. One without a result may never have run."""
        if not call.tool or not call.tool_use_id:
            return None
        for answer in self._mentions(call.tool_use_id, line):
            blocks = result_blocks(answer.record)
            block = next((b for b in blocks if b.get("tool_use_id") == call.tool_use_id), None)
            if block is None:
                continue
            if block.get("is_error") is True:
                return None
            outcome = sole_outcome(answer.record)
            said = content_text(block.get("content"))
            if touch := touch_of(call.tool, as_object(call.input), outcome, said):
                touch.timestamp = answer.record.get("timestamp") or ""
                touch.is_damaged = answer.is_damaged
            return touch
        return None

    def _mentions(self, call_id: str, call: _Line) -> Iterator[_Line]:
        """The records that name a call: those after it, and then the few just before it."""
        file, needle = self._opened.file, call_id.encode(errors="replace")
        for found in lines.forward(file, call.end):
            if needle in (found[2] or b""):
                yield from self._decoded(found)
            if found[1] - call.end > RESULT_REACH:
                break
        for found in islice(lines.backward(file, call.start), LATE_CALL_RECORDS):
            if needle in (found[2] or b""):
                yield from self._decoded(found)

    def _attached(self, line: _Line) -> Iterator[Touch]:
        """A file that the client read by itself, for an @ in a prompt or after a compaction."""
        attachment = as_object(line.record.get("attachment"))
        name = as_text(attachment.get("filename"))
        if not (name and self._wanted.reads and attachment.get("type") == "file"):
            return
        content, is_cut = as_object(attachment.get("content")), bool(attachment.get("truncated"))
        if self._wanted.has(name) and (touch := file_read(content, is_cut=is_cut)):
            touch.agent_id = self._file.agent_id
            path = joined_path(as_text(line.record.get("cwd")) or "", name)
            yield self._placed(touch, path, line, "")

    def _placed(self, touch: Touch, path: str, line: _Line, call_id: str) -> Touch:
        """Complete a touch with what its call's record says."""
        record = line.record
        touch.path, touch.session_id = path, self._file.session_id
        touch.key = identity(record) or f"{self._file.path} {line.start}", call_id
        touch.started = record.get("timestamp") or touch.timestamp
        touch.timestamp = touch.timestamp or touch.started
        touch.client_version = version_numbers(as_text(record.get("version")))
        touch.is_damaged |= line.is_damaged
        touch.is_plan = is_plan_file(path, [as_text(record.get("slug")) or self._last_slug])
        return touch

    @cached_property
    def _last_slug(self) -> str | None:
        """Some clients name the plan only in the records after the one that writes it."""
        last = islice(self._opened.peek_back(self._opened.size), _LAST_RECORDS)
        return next(filter(None, (as_text(record.get("slug")) for _, _, record in last)), None)

    def _backups(
        self, listings: dict[BackupEntry, list[_Listing]], calls: list[Touch]
    ) -> Iterator[Touch]:
        changed: dict[str, list[str]] = {}  # by comparable path, the times of its changes
        for touch in calls:
            if touch.is_change:
                changed.setdefault(comparable(touch.path), []).append(touch.timestamp)
        entries = sorted((each for each in listings if each.timestamp), key=lambda e: e.timestamp)
        # Where a name was used twice, the file of that name holds the later backup.
        last_uses = {entry.name: entry.timestamp for entry in entries}
        first_directories = {entry.tracked: entry.directory for entry in reversed(entries)}
        for entry in entries:
            is_overwritten = entry.name is not None and entry.timestamp < last_uses[entry.name]
            if is_overwritten or not self._wanted.has(entry.tracked):
                continue
            has_moved = first_directories[entry.tracked] not in (None, entry.directory)
            directories = self._directories(listings[entry][0].end)
            backup = Touch(
                kind="backup",
                path=entry.path(directories, changed, has_moved=has_moved),
                key=(entry.tracked, entry.name or "", entry.timestamp),
                timestamp=entry.timestamp,
                session_id=self._file.session_id,
                backup_name=entry.name,
                is_first_backup=entry.is_first,
                is_old_backup=entry.directory is None,
            )
            yield backup
            changes = sorted(changed.get(comparable(backup.path), ()))
            yield from self._relisted(backup, entry.tracked, listings[entry], changes)

    def _relisted(
        self, backup: Touch, tracked: str, listings: list[_Listing], changes: list[str]
    ) -> Iterator[Touch]:
        """The backup again, wherever a snapshot still lists it after the file was changed.

        The client makes no new backup of a file that was put back, as by /rewind or by git.
        """
        known = bisect_right(changes, backup.timestamp)
        for time, end in listings:
            made = bisect_right(changes, time)
            if made > known and self._is_at(backup.path, tracked, end):
                known = made
                yield replace(
                    backup,
                    key=(*backup.key, time),
                    timestamp=time,
                    is_first_backup=False,
                    is_relisted=True,
                    backup_folders=[],
                )

    def _is_at(self, path: str, tracked: str, offset: int) -> bool:
        """Whether a tracked path still means this file, and not its like in another directory."""
        first, *nearby = self._directories(offset)
        meant = (joined_path(directory, tracked) for directory in nearby or [first])
        return all(comparable(each) == comparable(path) for each in meant)

    def _directories(self, offset: int) -> Iterator[str]:
        """Where the session began, and then where it was at this point, if it was resumed there."""
        yield self._file.opening.cwd or ""
        nearby = islice(self._opened.peek(offset), _NEARBY_RECORDS)
        yield from filter(None, (as_text(record.get("cwd")) for _, _, record in nearby))
