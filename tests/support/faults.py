"""Making writes fail at a chosen step."""

import ctypes
import errno
import os
from contextlib import contextmanager
from itertools import count

STEPS = ("mkdir", "chmod", "fsync", "replace", "unlink", "rmdir")


class Faults:
    """Calls `fault` before each call to the system that `is_due` picks by its number."""

    def __init__(self, patch, fault, is_due, steps=STEPS):
        self.has_struck = False
        self._calls, self._fault, self._is_due = count(), fault, is_due
        for step in steps:
            patch.setattr(os, step, self._wrapped(getattr(os, step)))

    def _wrapped(self, real):
        def call(*args, **options):
            if self._is_due(next(self._calls)):
                self.has_struck = True
                self._fault()
            return real(*args, **options)

        return call


def disk_is_full():
    raise OSError(errno.ENOSPC, "No space left on device")


def age_locks(home):
    for lock in home.path.rglob("?*.lock"):
        os.utime(lock, (0, 0))


@contextmanager
def without_privilege():
    """A superuser reads anything, so this thread gives up the capabilities that let it."""
    libc = ctypes.CDLL(None)
    header, before = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, before) == 0
    lowered = (ctypes.c_uint32 * 6)(*before)
    lowered[0] &= ~0b110  # the effective CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH
    assert libc.capset(header, lowered) == 0
    try:
        yield
    finally:
        libc.capset(header, before)
