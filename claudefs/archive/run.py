"""One run of `archive`."""

import errno
import os
from collections.abc import Collection, Iterator

from claudefs.archive.directory import ArchiveDirectory
from claudefs.archive.selection import Selection
from claudefs.disk.files import walk_files
from claudefs.errors import ClaudefsError, UsageError, ignore
from claudefs.layout import AGENT_PREFIX, PROJECTS, Layout
from claudefs.model.upkeep import Archived
from claudefs.paths import is_within
from claudefs.root import Root
from claudefs.sessions.scope import ProjectName


def archive(
    root: Root,
    directory: str,
    *,
    project: ProjectName = None,
    since: str | None = None,
    exclude: Collection[str] = (),
    dry_run: bool = False,
) -> Iterator[Archived]:
    """Copy what is new or changed, and tell of each file. A full disk ends the run."""
    if not directory or "\0" in directory:
        raise UsageError("the archive's directory is empty or no path")
    target, source = os.path.realpath(os.path.expanduser(directory)), os.path.realpath(root.path)
    if is_within(target, source) or is_within(source, target):
        raise UsageError("the archive and the root must not lie within each other")
    names = Selection(root, project, since, exclude).paths()
    kept = ArchiveDirectory(target, dry_run=dry_run)
    with kept.opened(root):
        moves = _moves(root, kept, names)
        tops = {name.partition(os.sep)[0] for name in names}
        linked = {top for top in tops if _leaves(source, top)}
        for top in sorted(linked):  # a whole kind is missing, which a cron job must not hide
            yield Archived(
                action="failed", path=top, size=0, error="it is a link, and none is followed"
            )
        names = [name for name in names if name.partition(os.sep)[0] not in linked]
        for number, name in enumerate(names):
            root.on_progress(number / len(names))
            path = os.path.join(source, name)
            if _leaves(source, name):
                root.on_notice(f"{path} was left out: the archive follows no links")
                continue
            try:
                if name in moves:
                    yield kept.move(moves[name], name)
                if not (dry_run and name in moves) and (done := kept.take(path, name)):
                    yield done
            except (OSError, ClaudefsError) as error:
                if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                    raise ClaudefsError(
                        f"the disk is full at {name}; what is archived is whole"
                    ) from None
                if os.path.lexists(path):  # else the client has just removed it
                    reason = getattr(error, "strerror", None) or str(error)
                    yield Archived(action="failed", path=name, size=0, error=reason)


def _leaves(source: str, name: str) -> bool:
    return os.path.realpath(os.path.join(source, name)) != os.path.join(source, name)


def _moves(root: Root, directory: ArchiveDirectory, names: list[str]) -> dict[str, str]:
    """For files of sessions that went to another project: where the archive has them now."""
    held: dict[str, str] = {}
    for entry in walk_files(Layout(directory.path).projects, ignore):
        name = os.path.relpath(entry.path, directory.path)
        if not os.path.lexists(os.path.join(root.path, name)):
            held[_within_folder(name)] = name
    return {
        name: held.pop(_within_folder(name))
        for name in names
        if name.startswith(PROJECTS)
        and _within_folder(name) in held
        and not _within_folder(name).startswith((AGENT_PREFIX, "sessions-index"))
        and not os.path.lexists(os.path.join(directory.path, name))
    }


def _within_folder(name: str) -> str:
    return name.split(os.sep, 2)[-1]
