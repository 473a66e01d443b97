"""Projects: the directories in which sessions were held."""

import os

from claudefs.errors import unknown_name
from claudefs.model.sessions import Project
from claudefs.paths import comparable
from claudefs.root import Root
from claudefs.sessions.files import project_folders
from claudefs.sessions.index import read_index
from claudefs.sessions.listing import list_sessions
from claudefs.sessions.scope import ProjectName


def list_projects(root: Root, *, project: ProjectName = None) -> list[Project]:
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
    return list(projects.values())


def decode_folder(root: Root, name: str) -> list[str]:
    """The real paths that the records or the index give for a folder under projects/."""
    name = os.path.basename(name.rstrip("/" + os.sep))
    found = {folder.name: folder for folder in project_folders(root, nested=False)}
    if name not in found:
        raise unknown_name("folder", name, found)
    index = read_index(found[name], root.on_damage)
    paths = [session.project for session in found[name].sessions]
    paths += [index.project, *(entry.facts.project for entry in index.sessions.values())]
    return sorted({comparable(path): path for path in reversed(paths) if path}.values())
