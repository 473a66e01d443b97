"""What a root holds, and which of its folders are those of the directory that moves."""

import os
from collections import Counter

from claudefs.base.disk.files import entries
from claudefs.base.errors import ignore
from claudefs.base.paths import encode_path, is_within
from claudefs.base.root import Root
from claudefs.index import recall
from claudefs.sessions.files import Folder, all_transcripts, group_by_session, project_folders
from claudefs.transcript.sessions_index import read_sessions_index
from claudefs.upkeep.moving.places import (
    Move,
    directories_of,
    folder_names,
    may_lie_within,
    prompts_in,
    renamed_like,
)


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


class FolderMap:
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
        """Whether it may be a subdirectory's folder, but nothing tells."""
        is_candidate = self._is_unnamed(folder) and renamed_like(folder.name, move) is not None
        return is_candidate and bool(folder.others) and not directories_of(folder.name)

    def _is_unnamed(self, folder: Folder) -> bool:
        return folder.name not in self.targets and folder.name not in self.shared


def _target_of_unnamed(folder: Folder, survey: Survey, move: Move) -> str | None:
    """The new name of a folder whose directory no session names, as when only memory is left."""
    if folder.name in folder_names(move.old):
        return encode_path(move.new)
    if not may_lie_within(folder.name, move.old):
        return None
    worked_in = [agent.opening.cwd for agent in folder.agents if agent.opening.cwd]
    places = [path for path in worked_in if folder.name in folder_names(path)]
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
