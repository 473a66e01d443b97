"""The few sessions that can share records with one, found without reading the others.

A fork opens with a copied message, and a continuation with a summary that names one. So a later
relative shows itself in its first lines, and an original was open when our first message was sent.
"""

from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

from claudefs.disk.files import signature, subfolders
from claudefs.disk.needles import Needles, may_hold
from claudefs.errors import ignore
from claudefs.scan.scanner import Scanner
from claudefs.scan.stamps import stamp_of, will_show_change
from claudefs.sessions.files import (
    Folder,
    SessionFiles,
    all_transcripts,
    group_by_session,
    project_folders,
    read_folder,
    sessions_among,
)
from claudefs.sessions.newest import is_large
from claudefs.sessions.originals import DISORDER_SECONDS
from claudefs.times import from_epoch, to_epoch
from claudefs.transcript.file import Transcript
from claudefs.transcript.glance import head_of, time_near_end
from claudefs.transcript.hashes import id_hash, pack_hashes, unpack_hashes
from claudefs.transcript.ownership import UNDATED
from claudefs.transcript.records import RecordFile
from claudefs.transcript.summary import Summary

_MOST_NEEDLES = 8  # for more, summarising a file is quicker than searching it
_WORTH_A_LOOKUP = 1 << 20


class Family(NamedTuple):
    """A session with all that may be related to it, and the folders that they can lie in."""

    sessions: list[SessionFiles]
    folders: list[Folder]


def family_of(
    scanner: Scanner, main: Transcript, home: Folder, describers: Collection[Transcript]
) -> Family:
    """Find a session's originals, forks and continuations. Some others may come with them.

    `home` is its folder, and `describers` are the files there that hold a summary of it.
    """
    summary = scanner.summaries([main]).get(main.path) or Summary()
    search = _Search(scanner, main, summary)
    has_one_root = len(scanner.root.layouts) == 1
    folders = search.folders(home) if has_one_root else project_folders(scanner.root)
    if search.is_remembered or is_large(all_transcripts(folders)):
        related = search.among(folders) if summary.has_conversation else []
        if describers:  # such a file may describe several sessions, and goes on from the latest
            related += [*describers, *home.sessions]
        ids = {main.session_id, summary.forked_from or "", *(file.session_id for file in related)}
        search.remember(folders, ids)
    else:
        ids = {main.session_id, *(file.session_id for file in all_transcripts(folders))}
    if has_one_root:
        return Family(sessions_among(folders, ids, home.name), folders)
    sessions = [each for each in group_by_session(folders) if each.main.session_id in ids]
    return Family(sessions, folders)


class _Search:
    """Tells which files are related to one. The cache remembers the strangers.

    A file becomes a fork only by being made, so another project's folder that held only strangers
    is not listed again until it changes.
    """

    def __init__(self, scanner: Scanner, main: Transcript, summary: Summary) -> None:
        self._scanner, self._main, self._first_uuid = scanner, main, summary.first_uuid
        self._uuids = unpack_hashes(scanner.blobs("uuids", [main]).get(main.path, b""))
        described = {id_hash(uuid): uuid for uuid in summary.leaf_summaries if uuid}
        foreign = set(described).difference(self._uuids) if described else ()
        self._described = sorted(described[key] for key in foreign)
        start = to_epoch(summary.created) if summary.created else None
        self._earliest_ns = ((start or 0) - DISORDER_SECONDS) * 1e9
        self._earliest = from_epoch(start - DISORDER_SECONDS) if start else ""
        self._latest = from_epoch(start + DISORDER_SECONDS) if start else UNDATED
        # What was found stays true while the session grows, unless it describes another.
        self._stamp = str(id_hash(ascii([self._first_uuid, start, self._described])))
        stamp, kept = scanner.cache.load("strangers", [main.path]).get(main.path, ("", b""))
        self.is_remembered = stamp == self._stamp
        self._known = set(unpack_hashes(kept)) if self.is_remembered else set()
        self._strangers: list[str] = []  # the states of files and of folders
        self._folder_states: dict[str, str] = {}  # by name, of those that may be all strangers

    def folders(self, home: Folder) -> list[Folder]:
        """Read the project folders that are not known to hold only strangers."""
        found = []
        for entry in subfolders(self._scanner.root.layout.projects, ignore):
            times = signature(entry.path)
            state = f"{entry.name!a} {times}"
            if entry.name == home.name:
                found.append(home)
            elif id_hash(state) in self._known:
                self._strangers.append(state)
            else:
                if times and will_show_change(times[-1]):
                    self._folder_states[entry.name] = state
                found.append(read_folder(entry.path, ignore, nested=False))
        return found

    def among(self, folders: list[Folder]) -> list[Transcript]:
        related = []
        for folder in folders:
            may_be_described = bool(self._described) and folder.name == self._main.folder
            for file in (*folder.sessions, *folder.copies):
                is_too_old = file.written_ns < self._earliest_ns and not may_be_described
                if is_too_old or file.agent_id or file.owner == self._main.owner:
                    continue
                state = f"{file.name!a} {stamp_of(file)}"
                if id_hash(state) not in self._known and self._is_related(file, may_be_described):
                    related.append(file)
                else:
                    self._strangers.append(state)
        return related

    def remember(self, folders: list[Folder], ids: set[str]) -> None:
        """Store which files, and which folders, have nothing of the sessions with these ids."""
        for folder in folders:
            owners = {file.owner for file in all_transcripts([folder])}
            owners.update(name[: len(self._main.session_id)] for name in folder.others)
            if folder.name in self._folder_states and ids.isdisjoint(owners):
                self._strangers.append(self._folder_states[folder.name])
        packed = pack_hashes(self._strangers)
        if self._first_uuid and not self._known.issuperset(unpack_hashes(packed)):
            self._scanner.cache.store([(self._main.path, self._stamp, {"strangers": packed})])

    @cached_property
    def _ours(self) -> set[int]:
        return {*self._uuids, id_hash(self._main.session_id)}

    def _is_related(self, file: Transcript, may_be_described: bool) -> bool:
        try:
            head = head_of(file.path, file.size)
            if not head.has_message:  # the client may be about to copy some into it
                self._folder_states.pop(file.folder, None)
            if not self._ours.isdisjoint(unpack_hashes(pack_hashes(head.names))):
                return True
            if head.began and head.began > self._latest:
                return False
            with RecordFile(file.path) as opened:
                was_open = (time_near_end(opened, file.size) or UNDATED) >= self._earliest
        except OSError:
            self._folder_states.pop(file.folder, None)
            return False
        sought = list(self._described) if may_be_described else []
        if was_open and self._first_uuid:
            sought.append(self._first_uuid)
        return bool(sought) and self._may_hold(file, sought)

    def _may_hold(self, file: Transcript, uuids: list[str]) -> bool:
        are_few = len(uuids) <= _MOST_NEEDLES
        if not are_few or file.size > _WORTH_A_LOOKUP:
            held = self._scanner.blobs("uuids", [file], cached_only=are_few).get(file.path)
            if held is not None:
                return not set(map(id_hash, uuids)).isdisjoint(unpack_hashes(held))
        return may_hold(file.path, Needles(tuple(uuid.encode() for uuid in uuids)))
