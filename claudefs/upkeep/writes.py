"""The changes that a move, a renaming and a removal make to files. Each survives a kill."""

import errno
import os
import re
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import IO

from claudefs.base import system
from claudefs.base.disk import atomic
from claudefs.base.disk.files import are_one, entries, is_secret, open_regular
from claudefs.base.disk.growth import stamp_of
from claudefs.base.disk.interrupts import uninterrupted
from claudefs.base.disk.lines import BLOCK
from claudefs.base.disk.owners import hand_over, make_file
from claudefs.base.errors import ClaudefsError, ignore

# An empty file that lies beside a transcript during an append. Its name holds the size that the
# transcript will have and the time that it had, so it is written in one step.
_TIME_NOTE = re.compile(r"\.(?P<name>.+)\.claudefs-time\.(?P<size>[0-9]+)\.(?P<time>-?[0-9]+)")


@contextmanager
def locked(projects: str) -> Iterator[None]:
    """Keep every other move and removal out of the root that has this folder of projects."""
    with system.exclusively(projects) if os.path.isdir(projects) else nullcontext(True) as alone:
        if not alone:
            raise ClaudefsError("another move or removal is under way in this root")
        yield


def is_plain_file(path: str) -> bool:
    """Whether this is a file that may be opened: no link, device or credential file."""
    return os.path.isfile(path) and not os.path.islink(path) and not is_secret(path)


def is_plain_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def can_be_copied(path: str) -> bool:
    return os.path.islink(path) or is_plain_file(path)


def are_duplicates(first: str, second: str) -> bool:
    if not (is_plain_file(first) and is_plain_file(second)):
        return False
    with open_regular(first) as one, open_regular(second) as other:
        while block := one.read(BLOCK):
            if block != other.read(BLOCK):
                return False
        return not other.read(1)


def rename(source: str, target: str, boundary: str) -> None:
    _prepare_target(source, target, boundary)
    atomic.patiently(lambda: os.rename(source, target))


def copy(source: str, target: str, boundary: str) -> None:
    """Copy a file with its mode and times, or a link as a link."""
    _prepare_target(source, target, boundary)
    if os.path.islink(source):
        os.symlink(os.readlink(source), target)
        hand_over(target)
        return
    with rewriting(source, target) as new, open_regular(source) as old:
        shutil.copyfileobj(old, new)


@contextmanager
def rewriting(
    source: str, target: str, confirm: Callable[[], None] = lambda: None
) -> Iterator[IO[bytes]]:
    """Open a new `target` with the mode, owner and times of `source`, which must not change."""
    atomic.remove_leftovers_of(target)
    before, status = stamp_of(source), os.stat(source)

    def finish() -> None:
        os.utime(new.name, ns=(status.st_atime_ns, status.st_mtime_ns))
        confirm()
        if stamp_of(source) != before:
            raise ClaudefsError(f"{source} was written to meanwhile, and was left alone")

    with atomic.replacing(target, finish, like=source) as new:
        yield new


def remove_duplicate(source: str, target: str) -> None:
    is_only_copy = are_one(os.path.dirname(source), os.path.dirname(target))
    if is_only_copy or not are_duplicates(source, target):
        raise OSError(errno.EEXIST, "it has changed meanwhile", source)
    atomic.patiently(lambda: os.unlink(source))


def append_line(path: str, line: bytes) -> None:
    """Add a line to a file and keep its time, which `--continue` and the clean-up rely on."""
    folder, name = os.path.split(path)
    atomic.sync_folder(folder)  # after a power cut, the line must not be there without the rename
    with uninterrupted(), open(path, "r+b", buffering=0) as file:
        status = os.fstat(file.fileno())
        file.seek(max(status.st_size - 1, 0))
        if file.read(1) not in (b"", b"\n"):  # a torn line would swallow ours
            line = b"\n" + line
        note = f".{name}.claudefs-time.{status.st_size + len(line)}.{status.st_mtime_ns}"
        make_file(os.path.join(folder, note))
        try:
            with open(path, "ab", opener=_existing) as end:
                end.write(line)
                end.flush()
                system.sync(end.fileno())
        except OSError as error:
            file.seek(status.st_size)
            if line.startswith(file.read(len(line) + 1)):  # else a client has written too
                file.truncate(status.st_size)
            raise OSError(error.errno, error.strerror, path) from None
        finally:
            _restore_time(folder, note)


def _existing(path: str, flags: int) -> int:
    return os.open(path, flags & ~os.O_CREAT)


def check_is_ours(path: str) -> None:
    """Raise unless a file's time can be kept, which only its owner can do."""
    try:
        status = os.stat(path)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    except PermissionError:
        raise ClaudefsError(f"{path} is another account's; run this as its owner") from None
    except OSError:  # the write that meets it reports it
        return


def restore_times(folder: str) -> None:
    """Put back the modification times of the files that a killed run was appending to."""
    for entry in entries(folder, ignore):
        _restore_time(folder, entry.name)


def _restore_time(folder: str, name: str) -> None:
    if note := _TIME_NOTE.fullmatch(name):
        path = os.path.join(folder, note["name"])
        with suppress(FileNotFoundError):
            status = os.stat(path)
            if status.st_size <= int(note["size"]):  # or else the session has gone on since
                os.utime(path, ns=(status.st_atime_ns, int(note["time"])))
        with suppress(FileNotFoundError):  # another run was first
            atomic.patiently(lambda: os.unlink(os.path.join(folder, name)))


def _prepare_target(source: str, target: str, boundary: str) -> None:
    """Make the target's folder, as private as the source's, and check that its name is free."""
    if os.path.lexists(target):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), target)
    atomic.prepare(target, boundary, stat.S_IMODE(os.stat(os.path.dirname(source)).st_mode))
