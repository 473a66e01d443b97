"""Bringing an archive up to date with a root."""

import errno
import os
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime

from claudefs.base import system
from claudefs.base.disk.files import walk_files
from claudefs.base.errors import ClaudefsError, UsageError, ignore
from claudefs.base.layout import (
    AGENT_PREFIX,
    BACKUPS,
    CUSTOM_TITLE,
    INDEX,
    PROJECTS,
    SUBAGENTS,
    TOOL_RESULTS,
    Layout,
    is_transcript_name,
)
from claudefs.base.paths import is_within
from claudefs.base.root import Root, RootOrPath, alone
from claudefs.base.text import folded
from claudefs.model.arguments import SessionName, name_of
from claudefs.model.upkeep import Archived
from claudefs.sessions.scope import ProjectName
from claudefs.upkeep.archive.directory import ArchiveDirectory
from claudefs.upkeep.archive.selection import Selection


def archive_sessions(
    root: RootOrPath,
    directory: str | os.PathLike[str],
    *,
    project: ProjectName = None,
    since: str | datetime | None = None,
    exclude: SessionName | Iterable[SessionName] = (),
    dry_run: bool = False,
    on_file: Callable[[Archived], None] = ignore,
) -> list[Archived]:
    """Copy the new and changed sessions, file backups, plans, tasks, todos and teams.

    Return what was done with each such file, which `on_file` is also told as it happens. A file
    that cannot be copied is `failed`, and the run goes on. A full disk raises ClaudefsError.
    """
    root = alone(root)
    archive = ArchiveDirectory(_checked_directory(root, os.fspath(directory)), dry_run=dry_run)
    excluded = [exclude] if isinstance(exclude, SessionName) else exclude
    names = Selection(root, project, since, map(name_of, excluded)).paths()
    files = []
    with archive.opened(root.on_notice):
        for file in _copy_all(root, archive, names):
            files.append(file)
            on_file(file)
    return files


def _checked_directory(root: Root, directory: str) -> str:
    if not directory or "\0" in directory:
        raise UsageError("the archive's directory is empty or no path")
    target = system.canonical_path(os.path.expanduser(directory))
    source = system.canonical_path(root.path)
    if is_within(target, source) or is_within(source, target):
        raise UsageError("the archive and the root must not lie within each other")
    return target


def _copy_all(root: Root, archive: ArchiveDirectory, names: list[str]) -> Iterator[Archived]:
    old_names = _old_names(root, archive, names)
    first_spellings: dict[str, str] = {}
    for number, name in enumerate(names):
        root.on_progress(number / len(names))
        path = os.path.join(root.path, name)
        first = first_spellings.setdefault(folded(name), name)
        if _is_behind_stray_link(root, name):
            root.on_notice(f"{path} was left out: it is reached by a link, and is no transcript")
        elif first != name and archive.confuses(first, name):
            yield _failed(name, f"the archive's disk cannot tell its name from {first}")
        else:
            yield from _copy_one(archive, path, name, old_names.get(name))


def _copy_one(
    archive: ArchiveDirectory, path: str, name: str, old_name: str | None
) -> Iterator[Archived]:
    try:
        if old_name:
            yield archive.move(old_name, name)
            if archive.dry_run:  # nothing has moved, so the file would look new
                return
        if done := archive.update(path, name):
            yield done
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise ClaudefsError(f"the disk is full at {name}; what is archived is whole") from None
        if os.path.lexists(path):  # else the client has just removed it
            yield _failed(name, error.strerror or str(error))
    except ClaudefsError as error:
        yield _failed(name, str(error))


def _failed(name: str, reason: str) -> Archived:
    return Archived(action="failed", path=name, size=0, error=reason)


def _is_behind_stray_link(root: Root, name: str) -> bool:
    """Whether a file is reached through a link that the archive does not follow.

    It follows only links that stand for a transcript or for a folder of history.
    """
    parts = name.split(os.sep)
    if parts[0] == PROJECTS and is_transcript_name(parts[-1]):
        return False
    if parts[0] == PROJECTS:
        followed = 4 if parts[3:4] in ([SUBAGENTS], [TOOL_RESULTS], [CUSTOM_TITLE]) else 2
    else:
        followed = 2 if parts[0] == BACKUPS else 1
    depths = range(min(followed + 1, len(parts)), len(parts) + 1)
    return any(os.path.islink(os.path.join(root.path, *parts[:depth])) for depth in depths)


def _old_names(root: Root, archive: ArchiveDirectory, names: list[str]) -> dict[str, str]:
    """Map each file that has moved to another project's folder to its name in the archive."""
    gone_from_root: dict[str, str] = {}
    for entry in walk_files(Layout(archive.path).projects, ignore):
        name = os.path.relpath(entry.path, archive.path)
        if not os.path.lexists(os.path.join(root.path, name)):
            gone_from_root[_name_within_project(name)] = name
    old_names = {}
    for name in names:
        within = _name_within_project(name)
        if not name.startswith(PROJECTS + os.sep) or within not in gone_from_root:
            continue
        if within.startswith((AGENT_PREFIX, INDEX)):  # such names recur in unrelated projects
            continue
        if not os.path.lexists(os.path.join(archive.path, name)):
            old_names[name] = gone_from_root.pop(within)
    return old_names


def _name_within_project(name: str) -> str:
    return name.split(os.sep, 2)[-1]
