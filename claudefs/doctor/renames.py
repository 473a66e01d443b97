"""The check for project folders that were renamed by hand."""

import ntpath
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from claudefs.errors import ignore
from claudefs.model.upkeep import Finding
from claudefs.moving.places import directories_of, folder_names, may_lie_within
from claudefs.moving.stored_paths import prompts_in
from claudefs.output import human
from claudefs.paths import dashed, encode_path, is_gone, is_within
from claudefs.root import Root, command_on
from claudefs.sessions.files import SessionFiles
from claudefs.sessions.scope import Scope


def check_renames(root: Root, sessions: list[SessionFiles]) -> Iterator[Finding]:
    """Report the sessions that lie in another directory's folder than their records name.

    Folders are also named oddly by those who collect transcripts, so that alone is not enough:
    the directory must have moved, or the history must show that the session ran in this root.
    """
    mains = [session.main for session in sessions if not session.main.agent_id]
    placed = {(main.folder, main.project, main.session_id) for main in mains if main.project}
    strays = {(folder, path, name) for folder, path, name in placed if not _fits(folder, path)}
    prompts: set[tuple[str, str | None]] = set()
    if strays:
        with suppress(OSError):
            prompts.update(prompts_in(root.layout.history, ignore))
    ran_here = {(folder, path) for folder, path, name in strays if (path, name) in prompts}
    for (folder, old), count in Counter((folder, path) for folder, path, _ in strays).items():
        named = sorted({path for at, path, _ in placed if at == folder and _fits(folder, path)})
        places = directories_of(folder) or named
        if any(is_within(new, old) or Scope(new).holds(old) for new in places):
            continue  # a session can begin in a subdirectory, or in another worktree
        has_moved = is_gone(old) or os.path.realpath(old) in places
        if places and (has_moved or (folder, old) in ran_here):
            yield _finding(root, folder, count, old, places[0], is_sure=len(places) == 1)
        elif has_moved and (folder, old) in ran_here and (guess := _guess(folder, old)):
            yield _finding(root, folder, count, old, guess, is_sure=False)


def _fits(folder: str, path: str) -> bool:
    """Whether a folder is the one for this path, also on a disk that ignores case."""
    return folder.lower() in map(str.lower, folder_names(path))


def _guess(folder: str, old: str) -> str | None:
    """A path near the old one that would have this folder."""
    parent = old
    while not may_lie_within(folder, parent) and parent != ntpath.dirname(parent):
        parent = ntpath.dirname(parent)  # ntpath takes either separator
    guess = old[: len(parent) + 1] + folder[len(dashed(parent)) + 1 :]
    is_apart = not is_within(old, guess) and parent not in (old, ntpath.dirname(parent))
    return guess if is_apart and encode_path(guess) == folder else None


def _finding(root: Root, folder: str, count: int, old: str, new: str, *, is_sure: bool) -> Finding:
    advice = f"complete the move with {command_on(root, 'projects', 'move', old, new)}"
    if not is_sure:
        advice += ", if that is the new path"
    is_in_use = not is_gone(old) and os.path.realpath(old) != os.path.realpath(new)
    if is_in_use and any(os.path.isdir(root.layout.project_folder(f)) for f in folder_names(old)):
        advice = "leave it: that project has sessions of its own, which a move would take along"
    return Finding(
        severity="note",
        check="renamed-folder",
        path=root.layout.project_folder(folder),
        text=f"the folder was renamed, but the project of {human.counted(count, 'session')} "
        f"is still {old}",
        advice=advice,
    )
