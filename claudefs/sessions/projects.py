"""Projects: the directories in which sessions were held."""

import os
from typing import Any

from claudefs.base.disk.files import subfolders
from claudefs.base.errors import UsageError, unknown_name
from claudefs.base.paths import base_name, comparable, is_folder_of, is_gone
from claudefs.base.root import Root, RootOrPath, as_root, as_roots, quietly
from claudefs.index import recall
from claudefs.model.arguments import as_list
from claudefs.model.sessions import Project, Session
from claudefs.sessions.assets import DiskSizes
from claudefs.sessions.files import group_by_session, main_files, project_folders, read_folder
from claudefs.sessions.listing import all_sessions
from claudefs.sessions.narrowing import Narrowing
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.transcript.sessions_index import read_sessions_index


def list_projects(
    root: RootOrPath,
    *,
    project: ProjectName = None,
    sort: str = "modified",
    reverse: bool = False,
    **narrowing: Any,
) -> list[Project]:
    """Projects, the most recently active first. A period counts only the sessions that are in it.

    Two paths that share a folder are two projects. The spellings of one directory are one project,
    which has the path and the folder of its newest session.
    """
    root = as_roots(root)
    period = {name: narrowing.pop(name, None) for name in ("since", "until", "on")}
    wanted = Narrowing(Project, sort=sort, reverse=reverse, **narrowing)
    projects: dict[tuple[str, str], Project] = {}  # one is here for each of its folders
    names: dict[str, str | None] = {}
    rows: dict[tuple[str, str], Project] = {}
    sessions = all_sessions(root, project, **period)
    for session in sessions:
        place, folder = comparable(session.project or ""), session.folder
        if (place, folder) not in projects:
            path = names.setdefault(place, session.project)
            new = Project(
                project=path, folder=folder, sessions=0, size=0, modified=session.modified
            )
            new.gone = path is not None and is_gone(path)
            is_usual = is_folder_of(folder, session.project or "")
            projects[place, folder] = rows.setdefault((place, "" if is_usual else folder), new)
        projects[place, folder].sessions += 1
        projects[place, folder].size += session.size
    _measure(root, projects, sessions)
    return wanted.of(rows.values())


def _measure(root: Root, projects: dict[tuple[str, str], Project], listed: list[Session]) -> None:
    """A project has its sessions, hidden ones too, and what else lies in its folder.

    Of projects that share a folder, the newest gets what is no session's, such as memory.
    """
    folders = project_folders(quietly(root))
    sizes, sessions = DiskSizes(root, folders), group_by_session(folders)
    newest = {folder: found for (_, folder), found in reversed(projects.items())}
    paths = {session.path: session.project for session in listed}
    for session in sessions:
        main = session.main
        if main.folder in newest:
            path = paths.get(main.path) or main.project
            owner = projects.get((comparable(path or ""), main.folder))
            # A listed session without an owner is of a project that `-p` has left out.
            if owner or not main.is_listed(main.sessions_index):
                (owner or newest[main.folder]).disk_size += sizes.of_session(session)
    for name, size in sizes.of_no_session(sessions).items():
        if name in newest:
            newest[name].disk_size += size


def unknown_projects(root: Root, project: ProjectName) -> list[UsageError]:
    """For each of these names that no session's project matches, an error with the nearest ones."""
    files = recall(root, main_files(project_folders(quietly(root), nested=False)))
    names = (base_name(file.project or "") for file in files)
    unknown = [name for name in as_list(project) if not any(map(Scope(name).holds_file, files))]
    known = set(filter(None, names)) if unknown else set()
    return [unknown_name("project", os.fspath(name), known) for name in unknown]


def decode_folder(root: RootOrPath, folder: str) -> list[str]:
    """The real paths that the records or the index give for a folder under projects/."""
    root, name = as_root(root), os.path.basename(folder.rstrip("/" + os.sep))
    known = {entry.name: entry.path for entry in subfolders(root.layout.projects, root.on_damage)}
    if name not in known:
        raise unknown_name("folder", name, known)
    index = read_sessions_index(known[name], root.on_damage)
    sessions = read_folder(known[name], root.on_damage, nested=False).sessions
    paths = [session.project for session in sessions]
    paths += [index.project, *map(index.project_of, index.sessions)]
    return sorted({comparable(path): path for path in reversed(paths) if path}.values())
