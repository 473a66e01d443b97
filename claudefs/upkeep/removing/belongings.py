"""What goes with a session, and what stays because another needs it. Nothing here writes."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from claudefs.base import system
from claudefs.base.codec import as_id, as_objects
from claudefs.base.disk.files import entries, files_in, read_object, subfolders, walk_files
from claudefs.base.disk.needles import Needles, lines_holding
from claudefs.base.errors import ClaudefsError, Damage, ignore
from claudefs.base.layout import (
    MEMORY,
    SESSIONS_INDEX,
    TOOL_RESULTS,
    generated_name,
    original_name,
    sidecar_of,
)
from claudefs.base.paths import is_within
from claudefs.base.root import Root, alone, quietly
from claudefs.sessions.assets import DiskSizes
from claudefs.sessions.files import (
    SessionFiles,
    all_transcripts,
    group_by_session,
    half_removed,
    is_uuid,
    read_folder,
)
from claudefs.sessions.plans import Owners, note_owners, owners_of
from claudefs.sessions.roster import file_name
from claudefs.sessions.teams import Teams
from claudefs.transcript.file import reporting
from claudefs.upkeep.writes import can_be_copied

# A session's id, and what follows its folder of saved outputs, in a path of any system.
_SAVED_OUTPUT = rf'[\\/]([\w-]+)[\\/]+{TOOL_RESULTS}[\\/]+(?=([^"]{{1,255}}))'.encode()


class Belongings(NamedTuple):
    """A session's files and folders, by their real paths, in the order in which they leave."""

    session_id: str
    paths: list[str]
    indexes: list[str]  # those that have an entry for it
    kept: dict[str, str]  # the reason for each path that stays


class Inventory:
    """A root's sessions and their files, with what is left of half-removed sessions."""

    def __init__(self, roots: Root) -> None:
        self.root = root = alone(roots)
        self.real_root = system.canonical_path(root.path)
        others = map(system.canonical_path, roots.also)
        self._nested_roots = [other for other in others if is_within(other, self.real_root)]
        self._damage: list[Damage] = []
        self._folders = [
            read_folder(each.path, self._damage.append)
            for each in subfolders(root.layout.projects, self._damage.append)
        ]
        self.sessions: dict[str, list[SessionFiles]] = {}  # subagents without their session too
        for session in group_by_session(self._folders):
            self.sessions.setdefault(session.main.session_id, []).append(session)
        self._mains = [each[0].main for each in self.sessions.values() if not each[0].main.agent_id]
        self._indexes: dict[str, dict[str, None]] = defaultdict(dict)  # by session
        for path in (os.path.join(each.path, SESSIONS_INDEX) for each in self._folders):
            for entry in as_objects((read_object(path, root.on_damage) or {}).get("entries")):
                session_id = as_id(entry.get("sessionId")) or ""
                self._indexes[session_id][system.canonical_path(path)] = None
        self.unfinished = {
            session_id: read_object(root.layout.removal_note(session_id), ignore) or {}
            for session_id in sorted(half_removed(root.layout, self._folders))
        }
        # A subagent that names no session is grouped under its own name, which is no id.
        named = {name for name, (first, *_) in self.sessions.items() if name != first.main.name}
        mains = (main.session_id for main in self._mains)
        self.ids = {*named, *mains, *self._indexes, *self.unfinished}
        self._sizes = DiskSizes(root, self._folders)

    def belongings(self, ids: list[str], *, for_archive: bool) -> list[Belongings]:
        """What goes with each session. What several of them need goes with the last."""
        found, remaining = [], set(self.sessions)
        needs = {session_id: dict(self._shared(session_id)) for session_id in ids}
        # A fork leaves before its parent, so that it never lacks a saved output.
        for session_id in sorted(ids, key=lambda each: sum(map(len, needs[each].values()))):
            remaining.discard(session_id)
            kept = dict(self._of_teams(session_id))
            for path, users in needs[session_id].items():
                if needing := users & remaining:
                    kept[_real(path)] = f"session {min(needing)} needs it"
                elif self._damage:
                    kept[_real(path)] = f"{self._damage[0].path} cannot be read, and may need it"
            paths = []
            for path in dict.fromkeys(map(_real, self._paths(session_id))):
                if not self._is_ours(path):
                    kept[path] = "a link leads out of the root to it"
                    continue
                for file in files_at(path):
                    if for_archive and not can_be_copied(file):
                        kept[file] = "it is of a kind that is never copied"
                paths += _without(path, kept)
            found.append(Belongings(session_id, paths, list(self._indexes[session_id]), kept))
        going = {path for each in found for path in each.paths}
        return [
            each._replace(kept={path: why for path, why in each.kept.items() if path not in going})
            for each in found
        ]

    def _is_ours(self, real: str) -> bool:
        is_anothers = any(is_within(real, other) for other in self._nested_roots)
        return is_within(real, self.real_root) and not is_anothers

    def _paths(self, session_id: str) -> list[str]:
        """List a session's paths. A file that says whose another is comes after that other."""
        files = [file for each in self.sessions.get(session_id, ()) for file in each.every_file]
        places = self._sizes.places(session_id)
        if not is_uuid(session_id):  # such a name may be anything's
            folders = {folder.path for folder in self._folders if session_id != MEMORY}
            places = [p for p in places if os.path.dirname(p) in folders and os.path.isdir(p)]
        # A link among a session's own folders goes as a link, without the files that it leads to.
        files = [file for file in files if not _lies_under_any(file.path, places)]
        for path in (*(_real(file.path) for file in files), *self._indexes[session_id]):
            if not self._is_ours(path):
                raise ClaudefsError(f"a link leads out of the root to {path}, and is not followed")
        sidecars = [sidecar_of(file.path) for file in files if file.agent_id]
        paths = [*filter(os.path.lexists, sidecars), *(file.path for file in files), *places]
        return [*self._plans[session_id], *sorted(paths, key=lambda p: not original_name(p))]

    def _shared(self, session_id: str) -> Iterator[tuple[str, set[str]]]:
        """Yield each path of a session that can be shared, with the other sessions that use it."""
        for path, owners in self._plans[session_id].items():
            yield path, owners - {session_id}
        for place in self._sizes.places(session_id):
            if os.path.dirname(place) == self.root.layout.tasks:
                yield place, self._members[os.path.basename(place)] - {session_id}
            for output in entries(os.path.join(place, TOOL_RESULTS), ignore):
                name, mentions = os.fsencode(output.name), self._mentions[session_id]
                yield output.path, {user for user, text in mentions if text.startswith(name)}

    def _of_teams(self, session_id: str) -> Iterator[tuple[str, str]]:
        main = next((each.main for each in self.sessions.get(session_id, ())), None)
        layout = self.root.layout
        for name in (session_id, *self._teams.of_session(session_id, main)):
            if team := self._teams.called(name):
                lists = (layout.task_list(each) for each in (file_name(name), team.folder))
                for path in filter(os.path.lexists, (layout.team_folder(team.folder), *lists)):
                    yield _real(path), f"it belongs to the team {team.name}"

    @cached_property
    def _teams(self) -> Teams:
        return Teams(self.root)

    @cached_property
    def _members(self) -> dict[str, set[str]]:
        """By the name of a team, the sessions that are or were in it."""
        members = defaultdict(set)
        for main in self._mains:
            for name in (generated_name(main.session_id), *self._teams.of(main)):
                members[name].add(main.session_id)
        return members

    @cached_property
    def _plans(self) -> dict[str, dict[str, set[str]]]:
        """By session, the path of each of its plans, with all the sessions that point to that."""

        def note(damage: Damage) -> None:
            if damage.kind == "unreadable":
                self._damage.append(damage)

        plans: dict[str, dict[str, set[str]]] = defaultdict(dict)
        owners: Owners = {}
        if paths := files_in(self.root.layout.plans, ".md", ignore):
            note_owners(quietly(self.root, note), self._mains, owners)
        ids = {main.name: main.session_id for main in self._mains}
        for path in paths:
            name = os.path.basename(path).removesuffix(".md")
            users = {ids[each] for each in owners_of(name, owners)}
            for session_id in users:
                plans[session_id][path] = users
        return plans

    @cached_property
    def _mentions(self) -> dict[str, set[tuple[str, bytes]]]:
        """By session, who else mentions its saved outputs, and the text from the file name on."""
        mentions, needles = defaultdict(set), Needles((TOOL_RESULTS.encode(),))
        for file in all_transcripts(self._folders):
            with reporting(file.path, self._damage.append), file.open() as opened:
                for _, _, line in lines_holding(opened.file, needles, 0):
                    for owner, text in re.findall(_SAVED_OUTPUT, line or b""):
                        if owner.decode() != file.session_id:
                            mentions[owner.decode()].add((file.session_id, text))
        return mentions


def files_at(path: str) -> list[str]:
    """The file or the link at a path, or all under the folder there. Raise if any is unknown."""

    def refuse(damage: Damage) -> None:
        raise ClaudefsError(str(damage))

    if os.path.islink(path) or not os.path.isdir(path):
        return [path] if os.path.lexists(path) else []
    return sorted(entry.path for entry in walk_files(path, refuse))


def _real(path: str) -> str:
    """A path with the links that lead to it resolved. If it is a link itself, it stays one."""
    return os.path.join(system.canonical_path(os.path.dirname(path)), os.path.basename(path))


def _lies_under_any(path: str, others: list[str]) -> bool:
    return any(path.startswith(other + os.sep) for other in others)


def _without(path: str, kept: dict[str, str]) -> list[str]:
    """Split a path into the fewest files and folders that leave out what is kept."""
    if path in kept:
        return []
    if not any(each.startswith(path + os.sep) for each in kept):
        return [path]
    return [part for entry in entries(path, ignore) for part in _without(entry.path, kept)]
