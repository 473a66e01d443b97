"""The session that `latest` means, and the one that a command takes when none is named."""

import os
from collections.abc import Callable

from claudefs.base.errors import UsageError
from claudefs.base.paths import comparable, comparable_folder, folders_of, is_within
from claudefs.base.root import Root
from claudefs.index import recall
from claudefs.sessions.files import Folder, main_files, project_folders
from claudefs.sessions.locating import session_file
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.transcript.file import Transcript


def newest_by_default(root: Root, project: ProjectName, *, strictly_here: bool) -> Transcript:
    """The session that a command takes when none is named. A notice says which."""
    found, which, here = None, "in", _current_directory()
    if Scope(project):
        found = newest_within(root, project)
    elif here:
        # As in the client, the folders of this directory and of those above it are looked in.
        depths = _folders_from_top(here)
        near = project_folders(root, nested=False, named=lambda n: comparable_folder(n) in depths)
        found = _newest_holding(root, here, near, lambda each: depths[comparable_folder(each.name)])
    if found is None:
        folders = project_folders(root, nested=False)
        if here:  # Other tools name folders in other ways.
            above = [each for each in folders if _holds(_directory_of(each), here)]
            found = _newest_holding(root, here, above, lambda f: len(comparable(_directory_of(f))))
        if found is None and strictly_here:
            raise UsageError("no session was held in this directory; name one, or say `latest`")
        if found is None:
            found = _newest_among(root, folders, Scope(None))
            which = "of all projects (none was held here), in"
    root.on_notice(f"session {found.name[:8]}, the newest {which} {found.project or found.folder}")
    whole = session_file(root, found.session_id)  # it may have files in other folders too
    return whole if whole and whole.namesakes else found


def newest_within(root: Root, project: ProjectName) -> Transcript:
    """The session that `latest` means."""
    return _newest_among(root, project_folders(root, nested=False), Scope(project))


def newest_first(files: list[Transcript]) -> list[Transcript]:
    """Sessions in the order of their latest messages. None is indexed for this."""
    return sorted(files, key=lambda file: (file.last_active(), file.name), reverse=True)


def _newest_among(root: Root, folders: list[Folder], scope: Scope) -> Transcript:
    for file in newest_first(recall(root, main_files(folders))):
        if scope.holds_file(file) and file.is_listed(file.sessions_index):
            return file
    raise UsageError(f"there is no session in {scope or root.path}")


def _current_directory() -> str | None:
    try:
        return os.getcwd()
    except OSError:  # it has been deleted
        return None


def _folders_from_top(directory: str) -> dict[str, int]:
    """The comparable folders of a directory and of those above it, the innermost counting most."""
    places = [directory]
    while (parent := os.path.dirname(places[0])) != places[0]:
        places.insert(0, parent)
    return {name: depth for depth, place in enumerate(places) for name in folders_of(place)}


def _directory_of(folder: Folder) -> str:
    """Where the first of a folder's sessions began."""
    return (folder.sessions[0].opening.cwd if folder.sessions else None) or ""


def _holds(project: str | None, directory: str) -> bool:
    return bool(project) and is_within(directory, project or "")


def _newest_holding(
    root: Root, here: str, folders: list[Folder], depth_of: Callable[[Folder], int]
) -> Transcript | None:
    """The newest session of the innermost project that holds this directory."""
    depths = {folder.name: depth_of(folder) for folder in folders}
    sessions = newest_first(recall(root, main_files(folders)))
    for file in sorted(sessions, key=lambda file: -depths[file.folder]):
        if _holds(file.project, here) and file.is_listed(file.sessions_index):
            return file
    return None
