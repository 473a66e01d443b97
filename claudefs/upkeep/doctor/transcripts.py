"""The checks on projects/: damage, broken chains, unknown records, indexes and renamed folders."""

import ntpath
import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from claudefs.base import human
from claudefs.base.disk.files import read_object
from claudefs.base.errors import Damage, ignore
from claudefs.base.layout import SESSIONS_INDEX
from claudefs.base.paths import dashed, encode_path, folder_names, is_gone, is_within
from claudefs.base.root import Root, command_on
from claudefs.index.workers import work_through
from claudefs.model.upkeep import Finding, and_more, error, note
from claudefs.sessions.files import Folder, SessionFiles
from claudefs.sessions.scope import Scope
from claudefs.transcript.classify import KNOWN_TYPES
from claudefs.transcript.file import Transcript, reporting
from claudefs.transcript.jsonl import RecordFile
from claudefs.transcript.records import NEWEST_CLIENT, version_numbers
from claudefs.transcript.sessions_index import read_sessions_index
from claudefs.upkeep.moving.places import directories_of, may_lie_within, prompts_in

_MOST_DAMAGE = 100  # of each kind
_EXPECTED = KNOWN_TYPES | {""}  # a record without a type is not of a new one
_UPDATE = "claudefs reads on, and shows what it does not know as `meta`; look for a newer claudefs"


class Checkup(NamedTuple):
    """What reading one transcript found."""

    damage: list[Damage]
    dangling: list[int]  # the lines of records whose parent is not in the file
    looping: list[int]  # a line of each loop of parents
    unknown_types: dict[str, int]  # the first line of each
    newest_client: tuple[int, ...]


def check_transcript(path: str) -> Checkup:
    """Read a whole transcript, and note all that `doctor` reports of it."""
    damage: list[Damage] = []
    counts: Counter[str] = Counter()
    links: dict[str, tuple[str | None, int]] = {}
    unknown: dict[str, int] = {}
    versions: set[str | None] = set()

    def on_damage(found: Damage) -> None:
        counts[found.kind] += 1
        if counts[found.kind] <= _MOST_DAMAGE:
            damage.append(found)

    with reporting(path, on_damage), RecordFile(path, on_damage) as file:
        for record in file.forward():
            versions.add(record.version)
            if record.type not in _EXPECTED and record.type not in unknown:
                unknown[record.type] = file.line_number(record.offset)
            if record.uuid:
                links.setdefault(record.uuid, (record.parent_uuid, record.offset))
        # The first record of a fork or a subagent rightly has its parent elsewhere.
        dangling = [at for parent, at in [*links.values()][1:] if parent and parent not in links]
        lines = [list(map(file.line_number, offsets)) for offsets in (dangling, _loops(links))]
        newest = max(map(version_numbers, versions), default=())
        return Checkup(damage, lines[0], lines[1], unknown, newest)
    return Checkup(damage, [], [], {}, ())


def _loops(links: dict[str, tuple[str | None, int]]) -> list[int]:
    """The offset of one record in each loop of parents."""
    walk_of: dict[str, str] = {}
    found = []
    for start in links:
        uuid: str | None = start
        while uuid is not None and uuid in links and uuid not in walk_of:
            walk_of[uuid], uuid = start, links[uuid][0]
        if uuid is not None and walk_of.get(uuid) == start:
            found.append(links[uuid][1])
    return found


def check_transcripts(root: Root, files: list[Transcript]) -> Iterator[Finding]:
    """Read each file whole. An unknown record type or client is reported once for all files."""
    first_unknown: dict[str, tuple[str, int]] = {}  # the path and line, by record type
    newest_client: tuple[int, ...] = NEWEST_CLIENT
    newest_path = None
    written = {file.path: file.stamp.mtime for file in files}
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
        yield note("unknown-record", path, text, _UPDATE, line)
    if newest_path:
        seen, known = (".".join(map(str, each)) for each in (newest_client, NEWEST_CLIENT))
        text = f"client {seen} is newer than {known}, the last known"
        yield note("newer-client", newest_path, text, _UPDATE)


def _damaged_lines(found: Checkup, written: float) -> Iterator[Finding]:
    advice = "claudefs reads round it; to mend it, quit the session, keep a copy, and edit the line"
    for damage in found.damage:
        if damage.kind == "cut_short" and _is_growing(damage.path, written):
            continue  # its writer is in the middle of the line
        yield error("damaged-line", damage.path, damage.reason, advice, damage.line)


def _broken_chains(path: str, lines: list[int], what: str) -> Iterator[Finding]:
    if lines:
        text = f"a record has {what}{and_more(len(lines))}"
        advice = "a resumed session may lack what came before; `claudefs cat` has it all"
        yield note("broken-chain", path, text, advice, lines[0])


def check_index(root: Root, folder: Folder) -> Iterator[Finding]:
    """Report a sessions-index.json that lists other sessions than its folder holds."""
    listed = read_sessions_index(folder.path, root.on_damage).sessions.keys()
    present = {session.name for session in folder.sessions}
    path = os.path.join(folder.path, SESSIONS_INDEX)
    if listed != present and read_object(path, ignore):
        text = f"sessions not listed: {len(present - listed)}; gone: {len(listed - present)}"
        advice = "nothing to do: clients no longer update it, and claudefs does without it"
        yield note("stale-index", path, text, advice)


def _is_growing(path: str, listed_at: float) -> bool:
    """Whether the file has been written since it was listed. Wait briefly if it is very recent."""
    if time.time() - listed_at < 2:
        time.sleep(0.1)
    try:
        return os.stat(path).st_mtime > listed_at + 1e-3
    except OSError:
        return False


def check_renames(root: Root, sessions: list[SessionFiles]) -> Iterator[Finding]:
    """Report the sessions that lie in another directory's folder than their records name.

    Folders are also named oddly by those who collect transcripts, so that alone is not enough:
    the directory must have moved, or the history must show that the session ran in this root.
    """
    mains = [session.main for session in sessions if not session.main.agent_id]
    placed = {(main.folder, main.project, main.session_id) for main in mains if main.project}
    strays = {(folder, path, name) for folder, path, name in placed if not _fits(folder, path)}
    prompts: set[tuple[str, str | None]] = set()
    if strays:
        with suppress(OSError):
            prompts.update(prompts_in(root.layout.history, ignore))
    ran_here = {(folder, path) for folder, path, name in strays if (path, name) in prompts}
    for (folder, old), count in Counter((folder, path) for folder, path, _ in strays).items():
        named = sorted({path for at, path, _ in placed if at == folder and _fits(folder, path)})
        places = directories_of(folder) or named
        if any(is_within(new, old) or Scope(new).holds(old) for new in places):
            continue  # a session can begin in a subdirectory, or in another worktree
        has_moved = is_gone(old) or os.path.realpath(old) in places
        if places and (has_moved or (folder, old) in ran_here):
            yield _renamed(root, folder, count, old, places[0], is_sure=len(places) == 1)
        elif has_moved and (folder, old) in ran_here and (guess := _guess(folder, old)):
            yield _renamed(root, folder, count, old, guess, is_sure=False)


def _fits(folder: str, path: str) -> bool:
    """Whether a folder is the one for this path, also on a disk that ignores case."""
    return folder.lower() in map(str.lower, folder_names(path))


def _guess(folder: str, old: str) -> str | None:
    """Guess the new path: one that shares a parent with the old, and encodes to this folder."""
    parent = old
    while not may_lie_within(folder, parent) and parent != ntpath.dirname(parent):
        parent = ntpath.dirname(parent)  # ntpath takes either separator
    guess = old[: len(parent) + 1] + folder[len(dashed(parent)) + 1 :]
    is_apart = not is_within(old, guess) and parent not in (old, ntpath.dirname(parent))
    return guess if is_apart and encode_path(guess) == folder else None


def _renamed(root: Root, folder: str, count: int, old: str, new: str, *, is_sure: bool) -> Finding:
    advice = f"complete the move with {command_on(root, 'projects', 'move', old, new)}"
    if not is_sure:
        advice += ", if that is the new path"
    is_in_use = not is_gone(old) and os.path.realpath(old) != os.path.realpath(new)
    if is_in_use and any(os.path.isdir(root.layout.project_folder(f)) for f in folder_names(old)):
        advice = "leave it: that project has sessions of its own, which a move would take along"
    sessions = human.counted(count, "session")
    text = f"the folder was renamed, but the project of {sessions} is still {old}"
    return note("renamed-folder", root.layout.project_folder(folder), text, advice)
