"""Findings under projects/."""

import os
import time
from collections.abc import Iterator
from dataclasses import astuple
from math import ceil

from claudefs.archive.directory import MARKER
from claudefs.disk.files import read_object
from claudefs.doctor.findings import error, note
from claudefs.errors import ignore
from claudefs.layout import INDEX
from claudefs.model.upkeep import Finding
from claudefs.output.human import counted
from claudefs.root import Root
from claudefs.scan.workers import work_through
from claudefs.sessions.files import Folder
from claudefs.sessions.index import read_index
from claudefs.transcript.checkup import Checkup, check_transcript
from claudefs.transcript.file import Transcript
from claudefs.transcript.records import NEWEST_CLIENT

_DAY = 86400
_KEPT_DAYS, _WARNING_DAYS = 30, 7
_UPDATE = "claudefs reads on, and shows what it does not know as `meta`; look for a newer claudefs"


def check_transcripts(root: Root, files: list[Transcript]) -> Iterator[Finding]:
    """What is new to claudefs is told once, not for each file."""
    unknown: dict[str, tuple[str, int]] = {}
    newest: tuple[tuple[int, ...], str] = NEWEST_CLIENT, ""
    written = {file.path: file.mtime_ns / 1e9 for file in files}
    jobs = [(file.path, file.size) for file in files]
    for path, found in sorted(work_through(check_transcript, jobs, root.jobs, root.on_progress)):
        yield from _damaged_lines(found, written[path])
        yield from _broken_chains(path, found.dangling, "a parent that is not in the file")
        yield from _broken_chains(path, found.looping, "parents that form a loop")
        for kind, line in found.unknown_types.items():
            unknown.setdefault(kind, (path, line))
        newest = (found.newest_client, path) if found.newest_client > newest[0] else newest
    for kind, (path, line) in unknown.items():
        text = f"the record type {kind[:80]!r} is unknown"
        yield note(check="unknown-record", path=path, line=line, text=text, advice=_UPDATE)
    if newest[1]:
        text = f"client {_dotted(newest[0])} is newer than {_dotted(NEWEST_CLIENT)}, the last known"
        yield note(check="newer-client", path=newest[1], text=text, advice=_UPDATE)


def _damaged_lines(found: Checkup, written: float) -> Iterator[Finding]:
    advice = "claudefs reads round it; to mend it, quit the session and edit the line"
    for path, line, reason, kind in map(astuple, found.damage):
        if kind != "cut_short" or not _is_growing(path, written):
            yield error(check="damaged-line", path=path, line=line, text=reason, advice=advice)


def _broken_chains(path: str, lines: list[int], what: str) -> Iterator[Finding]:
    advice = "a resumed session may lack what came before; `claudefs cat` has it all"
    if lines:
        text = f"a record has {what}" + (f" (and {len(lines) - 1} more)" if lines[1:] else "")
        yield note(check="broken-chain", path=path, line=lines[0], text=text, advice=advice)


def check_index(root: Root, folder: Folder) -> Iterator[Finding]:
    listed = read_index(folder, root.on_damage).sessions.keys()
    present = {session.name for session in folder.sessions}
    if listed != present and read_object(os.path.join(folder.path, INDEX), ignore):
        yield note(
            check="stale-index",
            path=os.path.join(folder.path, INDEX),
            text=f"sessions not listed: {len(present - listed)}; gone: {len(listed - present)}",
            advice="nothing to do: clients no longer update it, and claudefs does without it",
        )


def check_expiry(root: Root, sessions: list[Transcript]) -> Iterator[Finding]:
    if os.path.exists(os.path.join(root.path, MARKER)):
        return
    days = (read_object(root.layout.settings, ignore) or {}).get("cleanupPeriodDays")
    days = days if type(days) is int and 0 < days < 10**6 else _KEPT_DAYS
    for session in sessions:
        left = days - (time.time() - session.mtime_ns / 1e9) / _DAY
        if left <= _WARNING_DAYS and session.size:
            when = f"within {counted(ceil(left), 'day')}" if left > 0 else "when it next runs"
            yield note(
                check="expiring",
                path=session.path,
                text=f"the client's clean-up will delete this session {when}",
                advice="keep it with `claudefs archive DIR`, or raise cleanupPeriodDays",
            )


def _is_growing(path: str, listed_at: float) -> bool:
    """A last line that is half there is no damage if its writer is just now at it."""
    time.sleep(0.1 if time.time() - listed_at < 2 else 0)
    return os.path.exists(path) and os.stat(path).st_mtime > listed_at + 1e-3


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
