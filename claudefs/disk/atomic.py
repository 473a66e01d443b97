"""Replacing a file so that readers, and a power cut, find the old one or the new."""

import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from claudefs.errors import ClaudefsError
from claudefs.paths import is_within

TEMPORARY = ".tmp.claudefs-"


@contextmanager
def replacing(path: str, confirm: Callable[[], None] = lambda: None) -> Iterator[IO[bytes]]:
    """Open a new file that takes the place, mode and owner of `path` when the block ends.

    `confirm` is called just before that, and calls the replacement off by raising.
    """
    path = os.path.realpath(path)
    with _new_beside(path) as file:
        yield file
        _sync_and_close(file)
        confirm()
        os.replace(file.name, path)
    sync_folder(os.path.dirname(path))


def write_beside(path: str, data: bytes) -> str:
    """Write a file that is ready to take the place of `path`, and return its name."""
    try:
        with _new_beside(path) as file:
            file.write(data)
            _sync_and_close(file)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    return file.name


@contextmanager
def _new_beside(path: str) -> Iterator[IO[bytes]]:
    """Open a temporary file with the mode and owner of `path`, and delete it on an error."""
    temporary = f"{path}{TEMPORARY}{os.urandom(4).hex()}"
    try:
        with open(temporary, "xb") as file:
            with suppress(FileNotFoundError):
                os.chmod(temporary, stat.S_IMODE(os.stat(path).st_mode))
            hand_over(temporary, path if os.path.exists(path) else os.path.dirname(path))
            yield file
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise


def _sync_and_close(file: IO[bytes]) -> None:
    file.flush()
    os.fsync(file.fileno())
    file.close()


def remove_leftovers(folder: str, of_file: str = "") -> None:
    """Delete what killed writers left in a folder, or of one file. Only the lock's holder may."""
    for name in os.listdir(folder):
        target, separator, _ = name.rpartition(TEMPORARY)
        if separator and of_file in ("", target):
            with suppress(OSError):
                os.unlink(os.path.join(folder, name))


def sync_folder(folder: str) -> None:
    """Make a rename in `folder` survive a power cut."""
    with suppress(OSError):  # Windows, and some file systems, cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def hand_over(path: str, model: str) -> None:
    """Give `path` the owner of `model`, so that a superuser does not lock the user out."""
    if sys.platform != "win32" and os.geteuid() == 0:
        with suppress(OSError):
            status = os.stat(model)
            os.chown(path, status.st_uid, status.st_gid)


def prepare(path: str, boundary: str, mode: int = 0o777) -> None:
    """Make the folders for `path`, having checked that no link leads it out of `boundary`."""
    if not is_within(os.path.realpath(path), os.path.realpath(boundary)):
        raise ClaudefsError(f"{path} leads out of {boundary}")
    missing, folder = [], os.path.dirname(path)
    while not os.path.lexists(folder):
        missing.append(folder)
        folder = os.path.dirname(folder)
    for new in reversed(missing):
        os.makedirs(new, mode, exist_ok=True)
        hand_over(new, folder)
