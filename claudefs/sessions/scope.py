"""Which projects `-p` takes in."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from claudefs.base.disk.files import read_bytes, subfolders
from claudefs.base.errors import UsageError, ignore
from claudefs.base.paths import (
    comparable,
    encode_path,
    ignores_case,
    is_folder_of,
    is_windows_path,
    is_within,
    real_path,
)
from claudefs.model.arguments import as_list

if TYPE_CHECKING:  # `inbox send` starts without the transcript package
    from claudefs.transcript.file import Transcript

# One project, or several. Most functions look at it more than once, so it is no iterator.
ProjectName = str | os.PathLike[str] | Collection[str | os.PathLike[str]] | None


class Scope:
    """The projects that a command is narrowed to. Without any it holds everything, and is false."""

    def __init__(self, project: ProjectName) -> None:
        if isinstance(project, Iterator):
            raise UsageError("give the projects as a list, not as an iterator")
        self._projects = [_Project(os.fspath(name)) for name in as_list(project)]
        self._verdicts: dict[tuple[str | None, str], bool] = {}

    def __bool__(self) -> bool:
        return bool(self._projects)

    def __str__(self) -> str:
        return " or ".join(each.name for each in self._projects)

    def holds(self, project: str | None, folder: str = "") -> bool:
        """Whether a project is inside, given its path if that is known, and its folder's name."""
        if not self._projects:
            return True
        if (project, folder) not in self._verdicts:
            verdict = any(each.holds(project, folder) for each in self._projects)
            self._verdicts[project, folder] = verdict
        return self._verdicts[project, folder]

    def holds_file(self, file: "Transcript") -> bool:
        """Whether the session that this file belongs to is inside, or one of its parts is."""
        if not self or self.holds(file.project, file.main.folder):
            return True
        main = file.main
        # A copy from before the session was moved does not keep it in its old project.
        return any(
            self.holds(each.own_project, each.folder)
            and not (each.is_redundant or each.own_project in main.places())
            for each in main.namesakes
        )

    def touches(self, directory: str) -> bool:
        """Whether someone who works there works in, under or above the scope."""
        is_above = any(each.lies_under(directory) for each in self._projects)
        return is_above or works_within(self, directory)


class _Project:
    """A directory with what lies under it and its git worktrees; a glob; or a folder's name.

    A bare name that is no directory here matches any directory of that name.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self._directories: list[str] = []
        self._glob = ""
        if not name or "\0" in name:
            raise UsageError("the project is empty or no path; `-p .` means this directory")
        starts = ("/", "~", "./", "../")
        is_anchored = name.replace("\\", "/").startswith(starts) or is_windows_path(name)
        try:
            here = real_path(name)
        except UsageError:  # The current directory is gone, but a bare name does not need it.
            if is_anchored or name in (os.curdir, os.pardir):
                raise
            self._glob = f"*/{comparable(name)}"
            return
        self._directories = [here, *_worktrees(here)]
        if not is_windows_path(name):
            self._directories.append(os.path.abspath(os.path.expanduser(name)))
        if not os.path.isdir(here):
            self._glob = comparable(here) if is_anchored else f"*/{comparable(name)}"

    def lies_under(self, directory: str) -> bool:
        is_anywhere = self._glob.startswith("*")
        return not is_anywhere and any(is_within(ours, directory) for ours in self._directories)

    def holds(self, project: str | None, folder: str) -> bool:
        name = self.name
        if folder and (folder == name or (name[0] == "-" and fnmatchcase(folder, name))):
            return True
        if project is None:
            return any(is_folder_of(folder, directory) for directory in self._directories)
        if any(is_within(project, directory) for directory in self._directories):
            return True
        glob = self._glob.replace("\\", "/") if is_windows_path(project) else self._glob
        glob = glob.lower() if ignores_case(project) else glob
        return bool(glob) and fnmatchcase(f"{comparable(project)}/", f"{glob}/*")


def _worktrees(directory: str) -> list[str]:
    """The other checkouts of the repository at `directory`, read without running git."""
    git, found = os.path.join(directory, ".git"), []
    if link := _pointer(git):  # this is itself a linked worktree
        git = _pointer(os.path.join(link, "commondir")) or link
        found += [os.path.dirname(git)] if os.path.basename(git) == ".git" else []
    for entry in subfolders(os.path.join(git, "worktrees"), ignore):
        if link := _pointer(os.path.join(entry.path, "gitdir")):
            found.append(os.path.dirname(link))
    return found


def _pointer(file: str) -> str | None:
    """The path that one of git's pointer files names."""
    with suppress(OSError, ValueError):
        target = os.fsdecode(read_bytes(file)).removeprefix("gitdir:").strip()
        return os.path.realpath(os.path.join(os.path.dirname(file), target))
    return None


def project_names(files: Iterable["Transcript"]) -> dict[str | None, str]:
    """One name for each directory, by all its spellings: the one that its newest session has."""
    files = [file.main for file in files if file.main.project]
    keys = {path: comparable(path or "") for path in {file.project for file in files}}
    if len(set(keys.values())) < len(keys):
        files.sort(key=lambda file: (file.last_active(), file.name))
    newest = {keys[file.project]: file.project or "" for file in files}
    return {path: newest[key] for path, key in keys.items()}


def works_within(scope: Scope, cwd: str | None) -> bool:
    """Whether a process with this working directory is inside the scope."""
    return scope.holds(cwd, encode_path(cwd or ""))
