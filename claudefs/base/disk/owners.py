"""Making files and folders so that a run under another account, such as sudo, locks nobody out."""

import errno
import os
import stat
from contextlib import suppress

from claudefs.base import system


def make_folders(folder: str, mode: int = 0o777) -> None:
    """Make a folder and its missing parents, each for the owner of the one above it."""
    folder = os.path.abspath(folder)
    missing: list[str] = []
    while not os.path.lexists(folder) and folder not in missing:  # a drive may be missing too
        missing.append(folder)
        folder = os.path.dirname(folder)
    for new in reversed(missing):
        with suppress(FileExistsError):
            os.mkdir(new, mode)
            if not hand_over(new, private=not mode & 0o077):
                os.rmdir(new)
                raise locked_out(new)


def make_file(path: str, mode: int = 0o666) -> None:
    """Make an empty file for the owner of its folder, unless the name is taken."""
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, mode))
        if not hand_over(path, private=not mode & 0o077):
            os.unlink(path)
            raise locked_out(path)


def hand_over(path: str, model: str | None = None, *, private: bool = False) -> bool:
    """Give what we made to the owner of `model`, or of its folder. Say whether they can use it.

    Only a superuser can give a file away. Any other account shares it with those who could have
    replaced it anyway, unless it is `private`.
    """
    folder = os.stat(os.path.dirname(path))
    wanted = os.stat(model) if model else folder
    system.set_owner(path, wanted.st_uid, wanted.st_gid)
    made = os.lstat(path)
    is_owners = wanted.st_uid in (made.st_uid, 0)  # nothing locks a superuser out
    if private or stat.S_ISLNK(made.st_mode) or (model and is_owners):
        return is_owners
    rights = made.st_mode & stat.S_IRWXU
    shared = 0
    if folder.st_mode & (stat.S_IWOTH | stat.S_ISVTX) == stat.S_IWOTH:
        shared = rights >> 3 | rights >> 6
    if is_owners:  # but an earlier run may have made the folder, and shared it
        if folder.st_mode & stat.S_IWGRP and made.st_gid == folder.st_gid:
            shared |= rights >> 3
    elif any(
        system.may_be_in_group(wanted.st_uid, group) and system.set_owner(path, -1, group)
        for group in (wanted.st_gid, folder.st_gid)
    ):
        shared = rights >> 3
    if shared & ~made.st_mode:
        with suppress(OSError):  # some file systems have no modes
            os.chmod(path, stat.S_IMODE(made.st_mode) | shared)
    # A stranger's file in a folder of our own may become ours.
    return is_owners or bool(shared) or folder.st_uid == made.st_uid != 0


def locked_out(path: str) -> PermissionError:
    reason = "its owner would be locked out; run as the owner, or share a group with them"
    return PermissionError(errno.EACCES, reason, path)
