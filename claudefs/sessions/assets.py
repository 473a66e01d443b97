"""The files that sessions keep besides their transcripts, such as saved output, and their sizes."""

import errno
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from claudefs.base.disk.files import entries, open_regular, walk_files
from claudefs.base.errors import OnDamage, ignore
from claudefs.base.layout import PROJECTS, TOOL_RESULTS, generated_name, sidecar_of
from claudefs.base.paths import is_within
from claudefs.base.root import Root
from claudefs.sessions.files import Folder, SessionFiles
from claudefs.sessions.locating import own_folder
from claudefs.transcript.file import Transcript
from claudefs.transcript.tools import SavedOutput

_ID_LENGTH = 36
_LARGEST_EXPORTED = 8 << 20


class SessionAssets:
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
            for store, prefix in each.stores.items():
                for entry in entries(store, ignore):
                    if entry.name.startswith(prefix):
                        owner = entry.name.removeprefix(prefix)[:_ID_LENGTH]
                        self._named.setdefault(owner, []).append(entry.path)

    def of_session(self, session: SessionFiles) -> int:
        main = session.main
        is_part = main.agent_id or main.main is not main  # a subagent, or a copy
        places = [] if is_part else self.places(main.session_id)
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

    def places(self, session_id: str) -> list[str]:
        """The files and folders that are named after a session, besides its transcripts."""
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


def read_saved_output(root: Root, file: Transcript, saved: SavedOutput) -> str | None:
    """The whole output, or None with a notice that says why not."""
    try:
        return read_output(find_saved_output(root.path, file, saved), _LARGEST_EXPORTED)
    except OSError as error:
        reason = error.strerror
        root.on_notice(f"only a preview of {TOOL_RESULTS}/{saved.name} is included: {reason}")
        return None


def find_saved_output(root: str, file: Transcript, saved: SavedOutput) -> str:
    """The real path of a saved output inside a root. Anything else is an OSError.

    It lies with its session. Failing that, it lies where it was written, as a fork's does. Of
    its copies in several roots, the largest counts.
    """
    roots = [layout.path for layout in file.roots] or [root]
    choices = [file.main.homes or [own_folder(file)]]
    if saved.folder.strip(".") and saved.session_id.strip("."):
        for folder in (saved.folder, file.folder):  # the second, once the project has moved
            choices.append([os.path.join(r, PROJECTS, folder, saved.session_id) for r in roots])
    for homes in choices:
        paths = [os.path.join(home, TOOL_RESULTS, saved.name) for home in homes]
        if found := list(filter(os.path.lexists, paths)):
            return _confined(roots, max(found, key=lambda path: os.lstat(path).st_size))
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), paths[0])


def all_saved_outputs(root: Root) -> Iterator[str]:
    """The real path of every file that `find_saved_output` could give."""
    roots = [layout.path for layout in root.layouts]
    real_roots = list(map(os.path.realpath, roots))
    for folder in _tool_results_folders(root):
        real_folder = os.path.realpath(folder)
        is_refused = _refusal(real_roots, real_folder)
        for entry in entries(folder, ignore):
            if entry.is_symlink():
                with suppress(PermissionError):
                    yield _confined(roots, entry.path)
            elif not is_refused:
                yield os.path.join(real_folder, entry.name)


def _tool_results_folders(root: Root) -> Iterator[str]:
    projects = (each for layout in root.layouts for each in entries(layout.projects, ignore))
    homes = (home for project in projects for home in entries(project.path, ignore))
    folders = (os.path.join(home.path, TOOL_RESULTS) for home in homes if not home.is_file())
    return filter(os.path.isdir, folders)


def read_output(path: str, largest: int) -> str:
    """The text of a saved output. One of more than `largest` bytes is an OSError."""
    with open_regular(path) as file:
        if os.fstat(file.fileno()).st_size > largest:
            raise OSError(errno.EFBIG, f"it is larger than {largest >> 20} MiB", path)
        return file.readall().decode(errors="replace")


def _confined(roots: list[str], path: str) -> str:
    real = os.path.realpath(path)
    if reason := _refusal(list(map(os.path.realpath, roots)), os.path.dirname(real)):
        raise PermissionError(errno.EACCES, reason, path)
    return real


def _refusal(roots: list[str], folder: str) -> str | None:
    """Why no saved output may be read from a folder, if so. All the paths are real ones."""
    if not any(is_within(folder, root) for root in roots):
        return "it lies outside the root"
    if os.path.basename(folder) != TOOL_RESULTS:  # a link to the settings, say
        return f"it leads out of {TOOL_RESULTS}"
    return None
