"""The client's lock: a directory named `<file>.lock`, stale after ten seconds."""

import math
import os
import stat
import threading
import time
from contextlib import suppress
from typing import Self

from claudefs.base import system
from claudefs.base.disk.atomic import patiently
from claudefs.base.disk.interrupts import uninterrupted
from claudefs.base.disk.owners import hand_over
from claudefs.base.errors import ClaudefsError

STALE_SECONDS = 10
_RENEWAL_SECONDS = 2
_PATIENCE_SECONDS = 13  # a new lock can be dated a second ahead, and must get to go stale
_JAM_PATIENCE_SECONDS = 1.5  # some tools pass a file through the lock's path


class Lock:
    """The lock on one file, taken in the way that the client takes it."""

    def __init__(self, target: str) -> None:
        self.path = f"{target}.lock"
        self._mark: tuple[int, int] | None = None
        self._renewing = threading.Lock()

    def acquire(self) -> None:
        """Wait for the lock. Raise if it stays taken, or if it can never be had."""
        began = time.monotonic()
        jammed_since: float | None = None
        pause = 0.002
        while not patiently(self._try_to_take):  # a lock that is being deleted can refuse mkdir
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

    def renew(self) -> bool:
        """Keep the lock from going stale, and say whether it is still ours."""
        with self._renewing:
            if not self._is_ours():
                return False
            if self._age() > _RENEWAL_SECONDS / 2:
                self._stamp()
            return self._age() < STALE_SECONDS - 1

    def confirm(self) -> None:
        """Raise unless the lock is still ours. Call this just before a write takes effect."""
        if not self.renew():
            raise ClaudefsError(f"the lock {self.path} was lost")

    def release(self) -> None:
        with self._renewing, suppress(OSError):
            patiently(self._remove_if_ours)
            self._mark = None

    def _remove_if_ours(self) -> None:
        if self._is_ours():
            os.rmdir(self.path)

    def _try_to_take(self) -> bool:
        with uninterrupted(), self._renewing:
            try:
                os.mkdir(self.path)
            except FileExistsError:
                return False
            with suppress(OSError):  # the owner of its folder can remove it in any case
                hand_over(self.path)
            self._stamp()
        return True

    def _stamp(self) -> None:
        with suppress(OSError):  # inodes are reused at once, so a time of our own marks it
            now = time.time_ns()
            os.utime(self.path, ns=(now, now))
        self._mark = self._identity()

    def _age(self) -> float:
        return time.time() - self._mark[1] / 1e9 if self._mark else math.inf

    def _identity(self) -> tuple[int, int] | None:
        try:
            status = os.lstat(self.path)
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns

    def _is_ours(self) -> bool:
        return self._mark is not None and self._identity() == self._mark

    def _break_if_stale(self) -> None:
        if _is_stale(self.path):
            # Taking turns keeps one of us from breaking the fresh lock that another just made.
            with suppress(OSError), system.exclusively(os.path.dirname(self.path)) as alone:
                if alone and _is_stale(self.path):
                    os.rmdir(self.path)


class Locks(dict[str, Lock]):
    """The locks that one write holds, by target. They are kept fresh until the block ends."""

    def __enter__(self) -> Self:
        self._has_ended = threading.Event()
        with suppress(RuntimeError):  # With no thread to be had, `confirm` still renews them.
            threading.Thread(target=self._keep_fresh, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with uninterrupted():
            self._has_ended.set()
            for lock in reversed(self.values()):
                lock.release()

    def take(self, target: str) -> Lock:
        lock = self[target] = Lock(target)
        lock.acquire()
        return lock

    def _keep_fresh(self) -> None:
        while not self._has_ended.wait(_RENEWAL_SECONDS):
            for lock in list(self.values()):
                lock.renew()


def jam_at(path: str) -> str | None:
    """Say why the client could never clear the lock at `path`, or return None if it could."""
    with suppress(OSError):
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            return "is a file, not a lock directory"
        if _is_stale(path) and os.listdir(path):
            return "is a stale lock that is not empty"
    return None


def _is_stale(path: str) -> bool:
    try:
        return time.time() - os.lstat(path).st_mtime > STALE_SECONDS
    except OSError:
        return False
