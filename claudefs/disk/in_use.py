"""Waiting for a file that someone has open, which Windows will not replace, rename or delete."""

import time
from collections.abc import Callable
from typing import TypeVar

from claudefs import system

_Result = TypeVar("_Result")
_PATIENCE_SECONDS = 8  # less than it takes the client to think a lock stale
_FIRST_PAUSE, _LONGEST_PAUSE = 0.002, 0.05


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
