"""Replacing a file so that readers, and a power cut, find the old one or the new."""

import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, TypeVar

from claudefs.base import system
from claudefs.base.disk.owners import hand_over, locked_out, make_folders
from claudefs.base.errors import ClaudefsError
from claudefs.base.paths import is_within

_Result = TypeVar("_Result")
_PATIENCE_SECONDS = 8  # less than it takes the client to think a lock stale
_FIRST_PAUSE, _LONGEST_PAUSE = 0.002, 0.05
_TEMPORARY = ".tmp.claudefs-"


def patiently(change: Callable[[], _Result]) -> _Result:
    """Make a change, and try again for some seconds while the file seems to be in use."""
    deadline, pause = time.monotonic() + _PATIENCE_SECONDS, _FIRST_PAUSE
    while True:
        try:
            return change()
        except OSError as error:
            if not system.is_in_use(error):
                raise
            if time.monotonic() > deadline:
                error.strerror = f"{error.strerror} (another program may have it open)"
                raise
        time.sleep(pause)
        pause = min(pause * 2, _LONGEST_PAUSE)


@contextmanager
def replacing(
    path: str, confirm: Callable[[], None] = lambda: None, *, like: str | None = None
) -> Iterator[IO[bytes]]:
    """Open a new file that takes the place of `path` when the block ends.

    It has the mode and owner of `like`, or else of `path`. `confirm` is called just before each
    try at the replacement, and calls it off by raising.
    """
    path = os.path.realpath(path)
    with _new_beside(path, like or path) as file:
        yield file
        _sync_and_close(file)
        put_in_place(path, file.name, confirm)
    sync_folder(os.path.dirname(path))


def put_in_place(path: str, new: str | None, confirm: Callable[[], None] = lambda: None) -> None:
    """Rename the file `new` to `path`, or without one delete `path`."""

    def change() -> None:
        confirm()
        if new:
            os.replace(new, path)
        else:
            os.unlink(path)

    try:
        patiently(change)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None


def discard(temporary: str) -> None:
    """Delete a file of our own, if that can be done."""
    with suppress(OSError):
        if not os.access(temporary, os.W_OK):  # Windows deletes no read-only file
            os.chmod(temporary, stat.S_IRUSR | stat.S_IWUSR)
        patiently(lambda: os.unlink(temporary))


def write_beside(path: str, data: bytes) -> str:
    """Write a file that is ready to take the place of `path`, and return its name."""
    try:
        with _new_beside(path, path) as file:
            file.write(data)
            _sync_and_close(file)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    return file.name


@contextmanager
def _new_beside(path: str, like: str) -> Iterator[IO[bytes]]:
    """Open a temporary file with the mode and owner of `like`, and delete it on an error."""
    temporary = f"{path}{_TEMPORARY}{os.urandom(4).hex()}"
    try:
        with open(temporary, "xb") as file:
            with suppress(FileNotFoundError):
                os.chmod(temporary, stat.S_IMODE(os.stat(like).st_mode))
            if not hand_over(temporary, like if os.path.exists(like) else None):
                raise locked_out(path)
            yield file
    except BaseException:
        discard(temporary)
        raise


def _sync_and_close(file: IO[bytes]) -> None:
    file.flush()
    system.sync(file.fileno())
    file.close()


def remove_leftovers(folder: str) -> None:
    """Delete what killed writers left in a folder. Only the holder of its lock may."""
    for name in os.listdir(folder):
        if _TEMPORARY in name:
            discard(os.path.join(folder, name))


def remove_leftovers_of(path: str) -> None:
    """Delete what killed writers of one file left. Only the holder of its lock may."""
    folder, target = os.path.split(os.path.realpath(path))
    for name in os.listdir(folder):
        if name.startswith(target + _TEMPORARY):
            discard(os.path.join(folder, name))


def sync_folder(folder: str) -> None:
    """Make a rename in `folder` survive a power cut."""
    with suppress(OSError):  # Windows, and some file systems, cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            system.sync(descriptor)
        finally:
            os.close(descriptor)


def prepare(path: str, boundary: str, mode: int = 0o777) -> None:
    """Make the folders for `path`, having checked that no link leads it out of `boundary`."""
    if not is_within(system.canonical_path(path), system.canonical_path(boundary)):
        raise ClaudefsError(f"{path} leads out of {boundary}")
    make_folders(os.path.dirname(path), mode)
