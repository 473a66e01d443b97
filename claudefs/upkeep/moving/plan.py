"""Surveying a root and working out the steps of a move, without changing anything."""

import os
from collections import Counter
from collections.abc import Iterator

from claudefs.base.disk.files import are_one, entries, walk_files
from claudefs.base.errors import ClaudefsError, ignore
from claudefs.base.layout import MEMORY, SESSIONS_INDEX, original_name, sidecar_of
from claudefs.base.paths import encode_path, folder_names, is_folder_of, is_within, real_path
from claudefs.base.root import Root
from claudefs.index import recall
from claudefs.model.upkeep import MoveStep
from claudefs.sessions.files import Folder, all_transcripts, group_by_session, project_folders
from claudefs.transcript.file import Transcript
from claudefs.transcript.sessions_index import read_sessions_index
from claudefs.upkeep.moving.places import (
    Move,
    count_index_changes,
    directories_of,
    is_chosen_name,
    may_lie_within,
    prompts_in,
    renamed_like,
)
from claudefs.upkeep.writes import are_duplicates, can_be_copied, is_plain_file, is_plain_folder

_NAME_TAKEN = "the new folder has another of this name; merge the two by hand"
_SESSION_THERE = "the new folder has another file of this session; set one aside, and move again"
_IN_DOUBT = "nothing tells whether this is a subdirectory's folder; if so, move that by its path"


class Survey:
    """The folders, the sessions by id, and every project that they or the prompts name."""

    def __init__(self, root: Root) -> None:
        self.root = root
        self.folders = project_folders(root)
        recall(root, (file for file in all_transcripts(self.folders) if not file.agent_id))
        mains = (session.main for session in group_by_session(self.folders))
        self.sessions = {main.session_id: main for main in mains if not main.agent_id}
        self.prompts = Counter(prompts_in(root.layout.history, root.on_damage))
        paths = [main.project for main in self.sessions.values()]
        paths += (path for path, _ in self.prompts)
        for folder in self.folders:
            if folder.has_index:
                index = read_sessions_index(folder.path, root.on_damage)
                paths += [index.project, *map(index.project_of, index.sessions)]
        self.projects = sorted({path for path in paths if path})

    def name_of(self, path: str) -> str:
        return os.path.relpath(path, self.root.path)

    def shows_done(self, move: Move) -> bool:
        """Whether what lies at the new place looks like the result of this move."""
        there = [main for main in self.sessions.values() if is_within(main.project or "", move.new)]
        if there:
            return any(is_within(path, move.old) for main in there for path in main.places())
        has_folder = any(may_lie_within(folder.name, move.new) for folder in self.folders)
        return has_folder or any(is_within(path, move.new) for path in self.projects)


class _FolderMap:
    """Which folders a move concerns, by their names.

    `targets` has the new name of each folder that moves. `shared` has, for each folder that a
    project which stays also uses, that project's path.
    """

    def __init__(self, survey: Survey, move: Move) -> None:
        self.targets: dict[str, str] = {}
        self.shared: dict[str, str] = {}
        for path in survey.projects:
            moved = move.destination(path)
            for name in folder_names(path):
                if moved:
                    self.targets.setdefault(name, encode_path(moved))
                else:
                    self.shared.setdefault(name, path)
            if moved:  # one directory's new folder can be another's old one
                self.shared.setdefault(encode_path(moved), moved)
        for main in survey.sessions.values():
            if main.project and not move.destination(main.project):
                self.shared.setdefault(main.folder, main.project)
        for folder in survey.folders:
            if self._is_unnamed(folder) and (target := _target_of_unnamed(folder, survey, move)):
                self.targets[folder.name] = target

    def is_in_doubt(self, folder: Folder, move: Move) -> bool:
        """Whether a folder's name fits a subdirectory of the old path, with no other evidence."""
        is_candidate = self._is_unnamed(folder) and renamed_like(folder.name, move) is not None
        return is_candidate and bool(folder.others) and not directories_of(folder.name)

    def _is_unnamed(self, folder: Folder) -> bool:
        return folder.name not in self.targets and folder.name not in self.shared


def _target_of_unnamed(folder: Folder, survey: Survey, move: Move) -> str | None:
    """The new name of a folder whose directory no session names, as when only memory is left."""
    if is_folder_of(folder.name, move.old):
        return encode_path(move.new)
    if not may_lie_within(folder.name, move.old):
        return None
    worked_in = [agent.opening.cwd for agent in folder.agents if agent.opening.cwd]
    places = [path for path in worked_in if is_folder_of(folder.name, path)]
    if places := places or directories_of(folder.name):
        moved = list(map(move.destination, places))
        return encode_path(moved[0]) if moved[0] and all(moved) else None
    renamed = renamed_like(folder.name, move)
    if not renamed:
        return None
    owners = (survey.sessions.get(name) for name in folder.others)
    is_ours = (
        any(is_within(path, move.new) for path in directories_of(renamed))
        or any(main and move.destination(main.project) for main in owners)
        or _was_emptied(folder, survey.root.layout.project_folder(renamed))
    )
    return renamed if is_ours else None


def _was_emptied(folder: Folder, target: str) -> bool:
    """Whether a move seems to have emptied the folder, and was killed before removing it."""
    return os.path.isdir(target) and not entries(folder.path, ignore)


def plan_move(survey: Survey, move: Move) -> list[MoveStep]:
    """List the steps in the order in which they must be taken. Their paths are absolute.

    The records, the indexes and the history are what says that a folder is this project's, so
    they change only when every file is in its place.
    """
    plan = _Plan(survey, move)
    for folder in survey.folders:
        if not is_chosen_name(folder.name):
            plan.add_folder(folder)
    return [*plan.steps, *plan.relocations(), *plan.updates()]


class _Plan:
    """Builds a plan. `steps` moves the files; relocations and updates are derived from it."""

    def __init__(self, survey: Survey, move: Move) -> None:
        self._survey, self._move, self._layout = survey, move, survey.root.layout
        self._map = _FolderMap(survey, move)
        self._leaving: dict[str, str | None] = {}  # where each path goes; None if it is removed
        self._arriving: dict[str, str] = {}  # the reverse
        self._held_back: set[str | None] = set()
        self.steps: list[MoveStep] = []
        for main in survey.sessions.values():
            self._hold_back_if_stuck(main)

    def add_folder(self, folder: Folder) -> None:
        """Add the steps for a folder's entries. Transcripts go last: they identify its project."""
        files = {file.path: file for file in all_transcripts([folder])}
        agents = {sidecar_of(path): file for path, file in files.items() if file.agent_id}
        transcripts = {file.path for file in folder.sessions}
        found = [entry.path for entry in entries(folder.path, ignore)]
        steps_before = len(self.steps)
        for path in sorted(found, key=lambda path: path in transcripts):
            self._add_entry(folder, path, files.get(path) or agents.get(path))
        target = self._map.targets.get(folder.name)
        has_steps = len(self.steps) > steps_before
        if target and self._is_elsewhere(folder, target):
            if other := self._map.shared.get(folder.name):
                if has_steps:
                    self._keep(folder.path, f"what is left in it belongs to {other}")
            else:
                self._remove_if_emptied(folder.path)
        elif not self._stays(folder.path) and self._map.is_in_doubt(folder, self._move):
            self._keep(folder.path, _IN_DOUBT)

    def relocations(self) -> Iterator[MoveStep]:
        """A step for each transcript that will lie in its new folder, but names the old path."""
        seen = set()
        for file in all_transcripts(self._survey.folders):
            is_own = not file.agent_id and (not file.copy_of or file is file.main)
            if not is_own or file.session_id in self._held_back:
                continue
            moved = self._move.destination(file.relocated or file.opening.cwd, file.session_id)
            path = self._leaving.get(file.path, file.path)
            if not moved or not path or os.path.realpath(path) in seen:
                continue
            if are_one(os.path.dirname(path), self._new_folder(file, moved)):
                seen.add(os.path.realpath(path))
                yield MoveStep(
                    action="relocated", path=path, session_id=file.session_id, project=moved
                )

    def updates(self) -> Iterator[MoveStep]:
        for folder in self._survey.folders:
            index = os.path.join(folder.path, SESSIONS_INDEX)
            path = self._leaving.get(index, index)
            if not path or not is_plain_file(index) or self._stays(index):
                continue
            if count := count_index_changes(index, self._move):
                yield MoveStep(action="updated", path=path, count=count)
        prompts = self._survey.prompts
        if count := sum(prompts[prompt] for prompt in prompts if self._move.destination(*prompt)):
            yield MoveStep(action="updated", path=self._layout.history, count=count)

    def _hold_back_if_stuck(self, main: Transcript) -> None:
        """Hold back the whole of a session whose transcript cannot be moved."""
        moved = self._move.destination(main.project, main.session_id)
        if not moved:
            return
        folder = self._new_folder(main, moved)
        self._require_inside(os.path.dirname(main.path), folder)
        target = os.path.join(folder, os.path.basename(main.path))
        if not is_plain_file(main.path):
            reason = "it is a link, and a move writes through none"
        elif not os.access(main.path, os.W_OK):
            reason = "it is read-only"
        elif os.path.lexists(target) and not are_duplicates(main.path, target):
            reason = _SESSION_THERE
        else:
            return
        self._held_back.add(main.session_id)
        self.steps.append(
            MoveStep(action="failed", path=main.path, session_id=main.session_id, reason=reason)
        )

    def _add_entry(self, folder: Folder, path: str, file: Transcript | None) -> None:
        name = os.path.basename(path)
        session_id = file.session_id if file else original_name(path) or name
        main = self._survey.sessions.get(session_id)
        target, is_shared = self._map.targets.get(folder.name), folder.name in self._map.shared
        if main and main.project:
            target = self._folder_for(main, main.project, folder)
        elif is_shared and name != MEMORY:
            inside = (agent for agent in folder.agents if is_within(agent.path, path))
            agents = [file] if file else inside
            if not any(self._move.destination(agent.project) for agent in agents):
                return
        if not target or not self._is_elsewhere(folder, target):
            return
        new_folder = self._layout.project_folder(target)
        self._require_inside(folder.path, new_folder)
        if is_shared and name == MEMORY:
            self._copy(path, os.path.join(new_folder, name))
        else:
            self._merge(path, os.path.join(new_folder, name), main.session_id if main else None)

    def _folder_for(self, main: Transcript, project: str, folder: Folder) -> str | None:
        """The name of the new folder for a session's files in this one, or None if they stay."""
        moved = self._move.destination(project, main.session_id)
        if not moved or main.session_id in self._held_back:
            return None
        if folder.name in (main.folder, encode_path(moved), *folder_names(project)):
            return encode_path(moved)
        return self._map.targets.get(folder.name)  # such as a worktree's, where a subagent ran

    def _merge(self, source: str, target: str, session_id: str | None) -> None:
        """Move a file or a folder. Where both sides have the folder, move what is in it."""
        pending, folders = [(source, target)], []
        while pending:
            source, target = pending.pop()
            step = MoveStep(action="moved", path=source, to=target, session_id=session_id)
            there = self._occupant_of(target)
            if self._stays(source):
                if is_plain_folder(source):
                    pending += self._pairs_within(source, target)
                elif self._survey.name_of(source) in self._move.staying.duplicates:
                    self._copy(source, target)
            elif not os.path.lexists(there):
                self._leaving[source], self._arriving[target] = target, source
                self.steps.append(step)
            elif is_plain_folder(source) and is_plain_folder(there):
                folders.append(source)
                pending += self._pairs_within(source, target)
            elif are_duplicates(source, there):
                self._leaving[source] = None
                step.action = "merged"
                self.steps.append(step)
            elif os.path.realpath(source) != os.path.realpath(target):
                self._keep(source, _NAME_TAKEN, session_id)
        for folder in reversed(folders):
            self._remove_if_emptied(folder)

    def _occupant_of(self, target: str) -> str:
        """The present path of whatever will be at `target` once the steps so far are taken."""
        place = target
        while place not in self._arriving and place != os.path.dirname(place):
            place = os.path.dirname(place)
        return self._arriving.get(place, place) + target.removeprefix(place)

    def _pairs_within(self, source: str, target: str) -> list[tuple[str, str]]:
        inside = reversed(entries(source, self._survey.root.on_damage))
        return [(entry.path, os.path.join(target, entry.name)) for entry in inside]

    def _copy(self, source: str, target: str) -> None:
        """Copy files that two projects share, such as memory, since their owner is unknown."""
        paths = [source]
        if is_plain_folder(source):
            paths = sorted(entry.path for entry in walk_files(source, self._survey.root.on_damage))
        for path in paths:
            copy = target + path.removeprefix(source)
            if not os.path.lexists(copy) and can_be_copied(path):
                self._arriving[copy] = path
                self.steps.append(MoveStep(action="copied", path=path, to=copy))
            elif not are_duplicates(path, copy) and not are_one(path, copy):
                self._keep(path, "it is shared with another project, and could not be copied")

    def _remove_if_emptied(self, folder: str) -> None:
        is_emptied = all(entry.path in self._leaving for entry in entries(folder, ignore))
        may_go = is_plain_folder(folder) and os.access(folder, os.R_OK) and not self._stays(folder)
        if is_emptied and may_go:
            self._leaving[folder] = None
            self.steps.append(MoveStep(action="removed", path=folder))

    def _keep(self, path: str, reason: str, session_id: str | None = None) -> None:
        self.steps.append(MoveStep(action="kept", path=path, session_id=session_id, reason=reason))

    def _stays(self, path: str) -> bool:
        return self._survey.name_of(path) in self._move.staying.files

    def _new_folder(self, file: Transcript, project: str) -> str:
        name = file.folder if is_chosen_name(file.folder) else encode_path(project)
        return self._layout.project_folder(name)

    def _is_elsewhere(self, folder: Folder, target: str) -> bool:
        return not are_one(folder.path, self._layout.project_folder(target))

    def _require_inside(self, *folders: str) -> None:
        for folder in folders:
            if not is_within(real_path(folder), real_path(self._layout.projects)):
                raise ClaudefsError(f"{folder} leads out of the root; nothing was changed")
