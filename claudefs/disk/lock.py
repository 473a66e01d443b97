"""The client's lock: a directory named `<file>.lock`, stale after ten seconds."""

import os
import signal
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from claudefs.errors import ClaudefsError

if sys.platform != "win32":
    import fcntl

STALE_SECONDS = 10
_PATIENCE_SECONDS = 13  # a new lock can be dated a second ahead, and must get to go stale
_JAM_PATIENCE_SECONDS = 1.5  # some tools pass a file through the lock's path


class Lock:
    """The lock on one file, taken in the way that the client takes it."""

    def __init__(self, target: str) -> None:
        self.path = f"{target}.lock"
        self._mark: tuple[int, int] | None = None

    def acquire(self) -> None:
        """Wait for the lock. Raise if it stays taken, or if it can never be had."""
        began = time.monotonic()
        jammed_since: float | None = None
        pause = 0.002
        while not self._try():
            now = time.monotonic()
            if jam := jam_at(self.path):
                jammed_since = jammed_since or now
                if now > jammed_since + _JAM_PATIENCE_SECONDS:
                    raise ClaudefsError(f"{self.path} {jam}, which jams the client too; delete it")
            else:
                jammed_since = None
                self._break_if_stale()
            if now > began + _PATIENCE_SECONDS:
                raise ClaudefsError(f"{self.path} stayed locked for {_PATIENCE_SECONDS} s")
            jitter = 0.5 + os.urandom(1)[0] / 256  # so that waiters do not all wake at once
            time.sleep(pause * jitter)
            pause = min(pause * 2, 0.04)

    def confirm(self) -> None:
        """Raise unless the lock is still ours. Call this just before a write takes effect."""
        if not self._is_ours() or time.time() - os.stat(self.path).st_mtime > STALE_SECONDS - 1:
            raise ClaudefsError(f"the lock {self.path} was lost, so nothing was written")

    def release(self) -> None:
        with uninterrupted(), suppress(OSError):
            if self._is_ours():
                os.rmdir(self.path)
            self._mark = None

    def _try(self) -> bool:
        with uninterrupted():
            try:
                os.mkdir(self.path)
            except FileExistsError:
                return False
            with suppress(OSError):  # inodes are reused at once, so a time of our own marks it
                os.utime(self.path, ns=(time.time_ns(),) * 2)
            self._mark = self._identity()
        return True

    def _identity(self) -> tuple[int, int] | None:
        try:
            status = os.lstat(self.path)
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns

    def _is_ours(self) -> bool:
        return self._mark is not None and self._identity() == self._mark

    def _break_if_stale(self) -> None:
        if self._is_stale():
            # Taking turns keeps one of us from breaking the fresh lock that another just made.
            with exclusively(os.path.dirname(self.path)) as alone, suppress(OSError):
                if alone and self._is_stale():
                    os.rmdir(self.path)

    def _is_stale(self) -> bool:
        try:
            return time.time() - os.lstat(self.path).st_mtime > STALE_SECONDS
        except OSError:
            return False


@contextmanager
def locked(target: str) -> Iterator[Lock]:
    lock = Lock(target)
    try:
        lock.acquire()
        yield lock
    finally:
        lock.release()


def jam_at(path: str) -> str | None:
    """Say why the client could never clear the lock at `path`, or return None if it could."""
    with suppress(OSError):
        status = os.lstat(path)
        if not stat.S_ISDIR(status.st_mode):
            return "is a file, not a lock directory"
        if time.time() - status.st_mtime > STALE_SECONDS and os.listdir(path):
            return "is a stale lock that is not empty"
    return None


@contextmanager
def exclusively(folder: str) -> Iterator[bool]:
    """Try to lock a folder against other claudefs processes, and yield whether that worked.

    It does not wait, and the system frees the lock when its holder dies.
    """
    if sys.platform == "win32":
        yield True
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            alone = True
        except OSError as error:  # some file systems have no such locks
            alone = not isinstance(error, BlockingIOError)
        yield alone
    finally:
        os.close(descriptor)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold SIGINT and SIGTERM back until the end."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, ())
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM))
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
