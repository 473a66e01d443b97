"""On Windows, a test that needs POSIX skips with the reason, even where CI allows no other skip."""

import os
import subprocess
import sys
import time

import pytest

IS_WINDOWS = sys.platform == "win32"


def needs_posix(what):
    """A mark for a test, or for a module's `pytestmark`."""
    return pytest.mark.skipif(IS_WINDOWS, reason=f"it needs POSIX for {what}")


def need_posix(what):
    """Skip from here on. At the top of a module, skip all of it."""
    if IS_WINDOWS:
        pytest.skip(f"it needs POSIX for {what}", allow_module_level=True)


def skip_at_posix_calls(monkeypatch):
    """Let the usual calls of this kind skip, so that the tests that make them need no mark."""
    for owner, name, what in (
        (os, "symlink", "symbolic links"),
        (os, "mkfifo", "FIFOs"),
        (os, "geteuid", "user ids"),
        (os, "fork", "forking"),
        (time, "tzset", "a time zone in TZ"),
        (subprocess.Popen, "send_signal", "signals between processes"),
    ):
        monkeypatch.setattr(owner, name, _skipping(what), raising=False)


def _skipping(what):
    return lambda *args, **options: need_posix(what)
