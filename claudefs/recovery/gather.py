"""Collecting the file accesses of many transcripts, and finding the file that a name means."""

import os
from collections.abc import Collection, Iterator
from contextlib import closing
from functools import cache, partial
from typing import NamedTuple

from claudefs.base.codec import as_text
from claudefs.base.errors import UsageError, ambiguous_name, ignore
from claudefs.base.layout import Layout
from claudefs.base.paths import (
    comparable,
    ignores_case,
    is_within,
    joined_path,
    real_path,
    relative_name,
)
from claudefs.base.root import Root, quietly
from claudefs.index.index import Index
from claudefs.index.workers import work_through
from claudefs.sessions.files import transcripts_of
from claudefs.sessions.selection import originals_outside, select_around
from claudefs.transcript.access_log import Wanted, read_accesses
from claudefs.transcript.file import Transcript, reporting
from claudefs.transcript.file_access import FileAccess
from claudefs.transcript.ownership import originals, rank_of
from claudefs.transcript.records import relocated_to

_CD = "<command-name>/cd</command-name>"
# The accesses of each file in order of time, by the file's comparable path.
Histories = dict[str, list[FileAccess]]
PathName = str | os.PathLike[str]


class Move(NamedTuple):
    """A directory's old and new path, and the time of the session's first record afterwards."""

    old: str
    new: str
    resumed: str | None

    def applied(self, path: str, time: str = "") -> str:
        """Where a file is after the move, if it had this path at this time."""
        if not is_within(path, self.old) or (self.resumed and time >= self.resumed):
            return path
        return joined_path(self.new, relative_name(path, self.old))


def moves_of(file: Transcript) -> list[Move]:
    """The moves of a session's directory, in order. Those that record a `/cd` are left out."""
    moves, old = [], file.opening.cwd
    if file.summary and not file.summary.relocated:
        return []
    with reporting(file.path, ignore), file.open() as opened:
        for record in list(opened.holding(b'"relocatedCwd"')):
            new = relocated_to(record)
            if old and new and comparable(old) != comparable(new):
                later = (each for each in opened.peek(record.offset) if each.timestamp)
                following = next(later, record)
                is_cd = _CD in (as_text(following.get("content")) or "")
                if not (is_cd and following.cwd == new):
                    moves.append(Move(old, new, following.timestamp))
            old = new or old
    return moves


def follow_moves(accesses: list[FileAccess], moves: list[Move]) -> None:
    """Give each access the path that its file has now."""
    for move in moves:
        for access in accesses:
            if (path := move.applied(access.path, access.timestamp)) != access.path:
                access.path, access.former_paths = path, (*access.former_paths, access.path)


class Author(NamedTuple):
    """A session with all its subagents, or one subagent."""

    session_id: str
    agent_id: str | None

    @classmethod
    def of(cls, file: Transcript) -> "Author":
        return cls(file.session_id, file.subagent)

    def made(self, access: FileAccess) -> bool:
        return access.session_id == self.session_id and self.agent_id in (None, access.agent_id)


def transcripts_for(root: Root, file: Transcript) -> list[Transcript]:
    """A session's transcripts, and those from which it copied records."""
    selection = select_around(root, file)
    with Index(quietly(root)) as index:
        return [*transcripts_of(selection.sessions), *originals_outside(index, selection)]


def gather(root: Root, files: list[Transcript], wanted: Wanted) -> Histories:
    """Read these transcripts in worker processes, for the wanted accesses with their texts."""
    jobs = [(file, file.size) for file in sorted(files, key=lambda file: -file.size)]
    found, read = {}, partial(read_accesses, wanted)
    with closing(work_through(read, jobs, root.jobs, root.on_progress)) as results:
        for file, (accesses, damage) in results:
            for fault in damage:
                root.on_damage(fault)
            found[file] = accesses
    return histories_of(root, found)


def histories_of(root: Root, found: dict[Transcript, list[FileAccess]]) -> Histories:
    """Group the accesses of transcripts by file, with copies counted once and moves followed."""
    owned = {access.identity: access for _, access in originals(found)}
    moves = cache(moves_of)
    for file in sorted(filter(found.get, found), key=rank_of):
        follow_moves(found[file], moves(file.main))
        for access in found[file]:
            original = owned[access.identity]
            if original.session_id != access.session_id:
                original.copied_by += (access.session_id,)
            if access.backup_name:  # a fork's links to backups may outlive the original's
                original.backup_folders += _backup_folders(root, file)
    histories: Histories = {}
    for access in sorted(owned.values(), key=lambda access: access.timestamp):
        histories.setdefault(comparable(access.path), []).append(access)
    return histories


def point_to_originals(root: Root, histories: Histories, session_id: str) -> None:
    """Give a notice that names the sessions from which this one copied its edits."""
    owners = {
        access.session_id[:8]
        for accesses in histories.values()
        for access in accesses
        if access.is_change and not access.is_plan and session_id in access.copied_by
    }
    if owners:
        names = " and ".join(sorted(owners))
        root.on_notice(f"the edits that {session_id[:8]} copied count for its original, {names}")


def _backup_folders(root: Root, file: Transcript) -> list[str]:
    """Where a session's backups may lie: in the transcript's own root first, then in the others."""
    own = [Layout(file.root)] if file.root else []
    # An id from a record can be any text.
    name = os.path.basename(file.session_id).replace("\0", "")
    return list(dict.fromkeys(os.path.join(each.backups, name) for each in own + root.layouts))


def spellings(name: PathName) -> list[str]:
    """The absolute paths that a name stands for here: as it is written, and with links resolved."""
    text = os.fspath(name)
    if not text or "\0" in text:
        raise UsageError("the file's name is empty or no path")
    try:
        written = joined_path(os.getcwd(), os.path.expanduser(text))
        return list(dict.fromkeys([written, real_path(text)]))
    except FileNotFoundError:  # the current directory has been deleted
        path = os.path.expanduser(text)
        return [os.path.normpath(path), real_path(path)] if os.path.isabs(path) else []


def find_path(name: PathName, known: Collection[str]) -> str | None:
    """Pick from comparable paths the one that a name means, as a whole path or as an ending."""
    for path in map(comparable, spellings(name)):
        if path in known:
            return path
    text = os.fspath(name)
    matches = sorted(path for path in known if ends_with(path, text))
    if len(matches) > 1:
        raise ambiguous_name("files", text, matches)
    return matches[0] if matches else None


def find_paths(name: PathName, known: Collection[str]) -> list[str]:
    """As `find_path`, except that a directory stands for all that lies under it."""
    places = spellings(name)
    if under := [path for path in known if any(is_within(path, place) for place in places)]:
        return under
    if path := find_path(name, known):
        return [path]
    ending = os.fspath(name).rstrip("/\\")
    if not ending:
        return []
    folders = {path: list(_folders_of(path)) for path in known}
    folder = find_path(ending, {each for above in folders.values() for each in above})
    return [path for path in known if folder in folders[path]]


def former_paths(histories: Histories) -> dict[str, str]:
    """The paths that files had before their project was moved, each with the present one."""
    return {
        comparable(former): path
        for path, accesses in histories.items()
        for access in accesses
        for former in access.former_paths
    }


def _folders_of(path: str) -> Iterator[str]:
    return (path[:place] for place, character in enumerate(path) if character == "/" and place)


def ends_with(path: str, ending: str) -> bool:
    if ignores_case(path) or path.startswith("//"):
        ending = ending.replace("\\", "/").lower()
    return f"/{path}".endswith(f"/{comparable(ending)}")
