"""The checks on transcripts and their indexes."""

import os
import time
from collections.abc import Iterator

from claudefs.disk.files import read_object
from claudefs.errors import ignore
from claudefs.index.workers import work_through
from claudefs.layout import INDEX
from claudefs.model.upkeep import Finding
from claudefs.root import Root
from claudefs.sessions.files import Folder
from claudefs.transcript.checkup import Checkup, check_transcript
from claudefs.transcript.file import Transcript
from claudefs.transcript.records import NEWEST_CLIENT
from claudefs.transcript.sessions_index import read_sessions_index

_UPDATE = "claudefs reads on, and shows what it does not know as `meta`; look for a newer claudefs"


def check_transcripts(root: Root, files: list[Transcript]) -> Iterator[Finding]:
    """Read each file whole. An unknown record type or client is reported once for all files."""
    first_unknown: dict[str, tuple[str, int]] = {}  # the path and line, by record type
    newest_client: tuple[int, ...] = NEWEST_CLIENT
    newest_path = None
    written = {file.path: file.stamp.mtime_ns / 1e9 for file in files}
    jobs = [(file.path, file.size) for file in files]
    for path, found in sorted(work_through(check_transcript, jobs, root.jobs, root.on_progress)):
        yield from _damaged_lines(found, written[path])
        yield from _broken_chains(path, found.dangling, "a parent that is not in the file")
        yield from _broken_chains(path, found.looping, "parents that form a loop")
        for kind, line in found.unknown_types.items():
            first_unknown.setdefault(kind, (path, line))
        if found.newest_client > newest_client:
            newest_client, newest_path = found.newest_client, path
    for kind, (path, line) in first_unknown.items():
        text = f"the record type {kind[:80]!r} is unknown"
        yield Finding(
            severity="note", check="unknown-record", path=path, line=line, text=text, advice=_UPDATE
        )
    if newest_path:
        seen, known = _dotted(newest_client), _dotted(NEWEST_CLIENT)
        text = f"client {seen} is newer than {known}, the last known"
        yield Finding(
            severity="note", check="newer-client", path=newest_path, text=text, advice=_UPDATE
        )


def _damaged_lines(found: Checkup, written: float) -> Iterator[Finding]:
    for damage in found.damage:
        if damage.kind == "cut_short" and _is_growing(damage.path, written):
            continue  # its writer is in the middle of the line
        yield Finding(
            severity="error",
            check="damaged-line",
            path=damage.path,
            line=damage.line,
            text=damage.reason,
            advice="claudefs reads round it; to mend it, quit the session, keep a copy, "
            "and edit the line",
        )


def _broken_chains(path: str, lines: list[int], what: str) -> Iterator[Finding]:
    if not lines:
        return
    more = f" (and {len(lines) - 1} more)" if len(lines) > 1 else ""
    yield Finding(
        severity="note",
        check="broken-chain",
        path=path,
        line=lines[0],
        text=f"a record has {what}{more}",
        advice="a resumed session may lack what came before; `claudefs cat` has it all",
    )


def check_index(root: Root, folder: Folder) -> Iterator[Finding]:
    """Report an index that lists other sessions than its folder holds."""
    listed = read_sessions_index(folder.path, root.on_damage).sessions.keys()
    present = {session.name for session in folder.sessions}
    if listed != present and read_object(os.path.join(folder.path, INDEX), ignore):
        yield Finding(
            severity="note",
            check="stale-index",
            path=os.path.join(folder.path, INDEX),
            text=f"sessions not listed: {len(present - listed)}; gone: {len(listed - present)}",
            advice="nothing to do: clients no longer update it, and claudefs does without it",
        )


def _is_growing(path: str, listed_at: float) -> bool:
    """Whether the file has been written since it was listed. A recent one gets a moment more."""
    if time.time() - listed_at < 2:
        time.sleep(0.1)
    try:
        return os.stat(path).st_mtime > listed_at + 1e-3
    except OSError:
        return False


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
