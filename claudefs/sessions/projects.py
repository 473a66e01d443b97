"""Projects: the directories in which sessions were held."""

import os

from claudefs.disk.files import subfolders
from claudefs.errors import unknown_name
from claudefs.model.projects import Project
from claudefs.paths import comparable, is_gone
from claudefs.root import RootOrPath, as_root
from claudefs.sessions.files import read_folder
from claudefs.sessions.listing import list_sessions
from claudefs.sessions.scope import ProjectName
from claudefs.transcript.index import read_index


def list_projects(root: RootOrPath, *, project: ProjectName = None) -> list[Project]:
    """Projects, the most recently active first. Two paths that share a folder are two."""
    projects: dict[tuple[str, str], Project] = {}
    for session in list_sessions(root, project=project):
        path, folder = session.project, session.folder
        found = projects.setdefault(
            (comparable(path or ""), folder),
            Project(project=path, folder=folder, sessions=0, size=0, modified=session.modified),
        )
        found.sessions += 1
        found.size += session.size
    for found in projects.values():
        found.gone = found.project is not None and is_gone(found.project)
    return list(projects.values())


def decode_folder(root: RootOrPath, folder: str) -> list[str]:
    """The real paths that the records or the index give for a folder under projects/."""
    root, name = as_root(root), os.path.basename(folder.rstrip("/" + os.sep))
    known = {entry.name: entry.path for entry in subfolders(root.layout.projects, root.on_damage)}
    if name not in known:
        raise unknown_name("folder", name, known)
    index = read_index(known[name], root.on_damage)
    sessions = read_folder(known[name], root.on_damage, nested=False).sessions
    paths = [session.project for session in sessions]
    paths += [index.project, *map(index.project_of, index.sessions)]
    return sorted({comparable(path): path for path in reversed(paths) if path}.values())
