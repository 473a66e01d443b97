"""The files that sessions keep besides their transcripts, and the room that all of it takes."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator

from claudefs.base.disk.files import entries, walk_files
from claudefs.base.errors import OnDamage, ignore
from claudefs.base.layout import generated_name, sidecar_of
from claudefs.base.root import Root
from claudefs.sessions.files import Folder, SessionFiles

_ID_LENGTH = 36


class Belongings:
    """Finds what a session has in a folder of its own, in whichever project's folder that lies."""

    def __init__(self, folders: Iterable[Folder], on_damage: OnDamage) -> None:
        self._on_damage = on_damage
        self._own_folders: dict[str, list[str]] = {}
        for folder in folders:
            for owner, path in sorted(folder.other_paths()):
                self._own_folders.setdefault(owner, []).append(path)

    def of(self, sessions: Iterable[SessionFiles]) -> Iterator[str]:
        """The path of each file that these sessions have under projects/. Some may come twice."""
        owners = set()  # many subagents can outlive one session
        for session in sessions:
            yield from (file.path for file in session.every_file)
            sidecars = (sidecar_of(file.path) for file in session.every_file if file.agent_id)
            yield from filter(os.path.lexists, sidecars)
            if session.main.owner and session.main.owner not in owners:
                owners.add(session.main.owner)
                yield from self.under(session.main.owner)

    def under(self, session_id: str, *subfolder: str) -> Iterator[str]:
        """The paths of the files in a session's own folders, or in one subfolder of those."""
        for folder in self._own_folders.get(session_id, ()):
            found = walk_files(os.path.join(folder, *subfolder), self._on_damage)
            yield from (entry.path for entry in found)


class DiskSizes:
    """Adds up the bytes of a session's transcripts, its own folders, and what is named after it."""

    def __init__(self, root: Root, folders: list[Folder]) -> None:
        self._folders = folders
        self._named: dict[str, list[str]] = {}  # paths, by the id that their names hold
        for folder in folders:
            for owner, path in folder.other_paths():
                self._named.setdefault(owner, []).append(path)
        for each in root.layouts:
            for store in (each.backups, each.tasks, each.todos, each.debug, each.session_env):
                for entry in entries(store, ignore):
                    self._named.setdefault(entry.name[:_ID_LENGTH], []).append(entry.path)

    def of_session(self, session: SessionFiles) -> int:
        main = session.main
        is_part = main.agent_id or main.main is not main  # a subagent, or a copy
        places = [] if is_part else self._places(main.session_id)
        if not (places or session.agents or main.namesakes or main.agent_id):
            return main.size  # as for most sessions
        files = session.every_file
        if main.roots:  # only what lies in its own root counts
            own = main.roots[main.root_number].path + os.sep
            places = [place for place in places if place.startswith(own)]
            files = [file for file in files if file.path.startswith(own)]
        known = {file.path: file.size for file in files}
        inside = tuple(place + os.sep for place in places)
        outside = [file for file in files if not file.path.startswith(inside)]
        sidecars = [sidecar_of(file.path) for file in outside if file.agent_id]
        return sum(file.size for file in outside) + _size_of([*places, *sidecars], known)

    def of_no_session(self, sessions: list[SessionFiles]) -> dict[str, int]:
        """By the name of each project folder, the bytes in it that none of these sessions has."""
        ids = {session.main.session_id for session in sessions if not session.main.agent_id}
        agents = [file for session in sessions for file in session.every_file if file.agent_id]
        counted = {path: 0 for file in agents for path in (file.path, sidecar_of(file.path))}
        sizes = Counter[str]()
        for folder in self._folders:
            rest = [path for owner, path in folder.other_paths() if owner not in ids]
            sizes[folder.name] += _size_of(rest, counted)
        return sizes

    def _places(self, session_id: str) -> list[str]:
        return self._named.get(session_id, []) + self._named.get(generated_name(session_id), [])


def _size_of(paths: list[str], known: dict[str, int]) -> int:
    """The bytes in these files and under these folders, given the sizes of some files."""
    total, pending = 0, list(paths)
    while pending:
        path = pending.pop()
        try:
            with os.scandir(path) as found:
                for entry in found:
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
                    else:
                        total += _size(entry.path, known)
        except OSError:  # it is a file, or cannot be looked into
            total += _size(path, known)
    return total


def _size(path: str, known: dict[str, int]) -> int:
    try:
        return known[path] if path in known else os.lstat(path).st_size
    except OSError:
        return 0
