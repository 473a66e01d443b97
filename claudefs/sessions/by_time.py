"""The session that `latest` means, and the one that a command takes when none is named."""

import os

from claudefs.errors import UsageError
from claudefs.paths import LONGEST_NAME, comparable, encode_path, is_within
from claudefs.root import Root
from claudefs.scan.recall import recall
from claudefs.sessions.files import Folder, main_files, project_folders
from claudefs.sessions.newest import latest_in_order, latest_of
from claudefs.sessions.quick_listing import QuickListing
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.transcript.file import Transcript


def newest_by_default(root: Root, project: ProjectName, *, strictly_here: bool) -> Transcript:
    """The session that a command takes when none is named. A notice says which."""
    found, which, here = None, "in", _current_directory()
    if Scope(project):
        found = newest_within(root, project)
    elif here:
        # As in the client, the folders of this directory and of those above it are looked in.
        encoded = encode_path(comparable(here)).lower()
        near = project_folders(
            root, nested=False, named=lambda name: encoded.startswith(name.lower()[:LONGEST_NAME])
        )
        found = _newest_holding(root, here, near)
    if found is None:
        listing = QuickListing(root)
        if here:  # Other tools name folders in other ways.
            above = {f.folder for f in listing.first_of_each_folder() if _began_above(f, here)}
            near = project_folders(root, nested=False, named=above.__contains__)
            found = _newest_holding(root, here, near)
        if found is None and strictly_here:
            raise UsageError("no session was held in this directory; name one, or say `latest`")
        if found is None:
            found = newest_within(root, None, listing)
            which = "of all projects (none was held here), in"
    recall(root, [found])
    root.on_notice(f"session {found.name[:8]}, the newest {which} {found.project or found.folder}")
    return found


def newest_within(
    root: Root, project: ProjectName, listing: QuickListing | None = None
) -> Transcript:
    """The session that `latest` means."""
    scope = Scope(project)

    def accepts(file: Transcript) -> bool:
        return scope.holds_file(file) and file.is_listed(file.index)

    if scope or len(root.layouts) > 1:
        sessions = main_files(project_folders(root, nested=False))
        if scope:
            recall(root, sessions)
        found = latest_of(root, sessions, accepts)
    else:
        listing = listing or QuickListing(root)
        files = listing.last_written_first()
        found = latest_in_order(root, files, accepts, trusts_times=listing.is_large())
    if found is None:
        raise UsageError(f"there is no session in {scope or root.path}")
    return found


def _current_directory() -> str | None:
    try:
        return os.getcwd()
    except OSError:  # it has been deleted
        return None


def _began_above(file: Transcript, directory: str) -> bool:
    cwd = file.first_cwd()
    return cwd is not None and is_within(directory, cwd)


def _newest_holding(root: Root, here: str, folders: list[Folder]) -> Transcript | None:
    """The newest session of the innermost project that holds this directory."""
    sessions = main_files(folders)
    recall(root, sessions)
    by_depth: dict[int, list[Transcript]] = {}
    for file in sessions:
        if (project := file.project) and is_within(here, project):
            by_depth.setdefault(len(comparable(project)), []).append(file)
    for depth in sorted(by_depth, reverse=True):
        if found := latest_of(root, by_depth[depth], lambda file: file.is_listed(file.index)):
            return found
    return None
