"""The two ends of a move, and which directories a project's folder may stand for."""

import os
import re
import unicodedata
from collections import deque
from typing import NamedTuple

from claudefs import system
from claudefs.disk.files import entries
from claudefs.errors import UsageError, ignore
from claudefs.paths import (
    LONGEST_NAME,
    comparable,
    dashed,
    encode_path,
    is_windows_path,
    is_within,
    real_path,
)

_MOST_DIRECTORIES = 2000  # to look into, for a name whose end was replaced by a hash


class Residents(NamedTuple):
    """What a place already had when a move brought more. Undoing that move leaves it there."""

    projects: frozenset[str] = frozenset()  # those to which the move brought nothing
    sessions: frozenset[str] = frozenset()
    files: frozenset[str] = frozenset()  # other files and folders, relative to the root
    duplicates: frozenset[str] = frozenset()  # those of the files that both places had

    def joined(self, other: "Residents") -> "Residents":
        return Residents(*map(frozenset.union, self, other))


class Move(NamedTuple):
    """A directory's old path and its new one. If it undoes a move, some things stay."""

    old: str
    new: str
    staying: Residents = Residents()

    def destination(self, path: str | None, session_id: str | None = None) -> str | None:
        """Where the move takes a path, or a session there; None if it stays."""
        if not path or not is_within(path, self.old) or session_id in self.staying.sessions:
            return None
        if any(is_within(path, project) for project in self.staying.projects):
            return None
        if is_within(self.new, self.old) and is_within(path, self.new):
            return None  # a path never moves twice
        below = _parts(path)[len(_parts(self.old)) :]
        separator = "\\" if is_windows_path(self.new) else "/"
        moved = separator.join([self.new.rstrip(separator), *below]) if below else self.new
        if is_within(self.old, self.new) and is_within(moved, self.old):
            raise UsageError(
                f"{path} would become {moved}, which is itself moving; "
                f"move {self.old} to an unused path first, and from there to {self.new}"
            )
        return moved


def possible_moves(old: str, new: str) -> list[Move]:
    """The moves that a user's OLD and NEW may mean, the most literal first.

    Records hold real paths, but a link may have been left where the directory was.
    """
    if not old or not new or "\0" in old + new:
        raise UsageError("OLD and NEW must be paths; `.` means this directory")
    target = real_path(new)
    if os.path.isfile(target):
        raise UsageError(f"{target} is a file, not a directory")
    sources = [real_path(old)]
    if sources[0] == target and is_windows_path(target) == system.HAS_DRIVES:
        # On a disk that ignores case, only NEW can say what case the directory is to have.
        target = os.path.realpath(os.path.expanduser(new))
    if is_windows_path(sources[0]) == system.HAS_DRIVES:
        literal = os.path.abspath(os.path.expanduser(old))
        parent, name = os.path.split(literal)
        if ".." not in _parts(old) or real_path(literal) == sources[0]:
            sources = [literal, os.path.join(real_path(parent), name), *sources]
    different = [path for path in sources if comparable(path) != comparable(target)]
    if not different:
        raise UsageError(f"OLD and NEW are both {target}")
    return [Move(source, target) for source in dict.fromkeys(different)]


def folder_names(path: str) -> set[str]:
    """The folders that clients make for a path. Some normalise its accents first."""
    return {encode_path(path), encode_path(unicodedata.normalize("NFC", path))}


def is_chosen_name(folder: str) -> bool:
    """Whether the client was told to use this folder, wherever the project lies."""
    is_path = re.match("-|[A-Za-z]--", folder)
    return not is_path or folder == os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME")


def directories_of(folder: str) -> list[str]:
    """The directories on this machine whose folder has this name."""
    top = f"{folder[0]}:\\" if system.HAS_DRIVES else "/"
    found, pending = [], deque([top])
    for _ in range(_MOST_DIRECTORIES):
        if not pending:
            break
        for entry in entries(pending.popleft(), ignore):
            if may_lie_within(folder, entry.path) and entry.is_dir(follow_symlinks=False):
                pending.append(entry.path)
                if folder in folder_names(entry.path):
                    found.append(entry.path)
    return found


def may_lie_within(folder: str, directory: str) -> bool:
    """Whether a folder's name could be that of this directory, or of one under it."""
    return f"{folder}-".startswith(f"{dashed(directory)}-"[:LONGEST_NAME])


def renamed_like(folder: str, move: Move) -> str | None:
    """The name that a folder would have after the move, if its name alone can tell."""
    if len(folder) > LONGEST_NAME or not may_lie_within(folder, move.old):
        return None
    if len(move.new) > len(move.old) and may_lie_within(folder, move.new):
        return None  # it may have been renamed already
    return dashed(move.new) + folder.removeprefix(dashed(move.old))


def _parts(path: str) -> list[str]:
    separators = r"[\\/]" if is_windows_path(path) else "/"
    return [part for part in re.split(separators, path) if part]
