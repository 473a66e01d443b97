"""Knowing when to look again: the one mechanism under everything that follows or waits.

Notifications get lost (in new folders, in bursts, on network drives), so they are only
hints, backed by a periodic sweep. The sweep is paced by what it costs.
"""

import os
import time
from collections.abc import Callable, Iterable
from typing import Any

from claudefs.errors import TimedOutError

_STEP_MS = 25
_DELETED = 3
_SLICE_SECONDS = 0.25  # how often `on_idle` gets its turn
_SWEEP_SECONDS = {True: 0.05, False: 0.5}  # at the least, when polling and when not
_REST_PER_WORK = {True: 200, False: 400}  # which keeps sweeps under 1% of a core


class Wakeups:
    """`on_idle` is called before each rest, and now and then during it, and may raise."""

    def __init__(
        self,
        *,
        poll: bool = False,
        timeout: float | None = None,
        on_idle: Callable[[], None] = lambda: None,
    ) -> None:
        self.polling = poll
        self._timeout, self._on_idle = timeout, on_idle
        self._deadline = float("inf") if timeout is None else time.monotonic() + timeout
        self._notifier: Any = None
        self._watched: tuple[dict[str, int], bool] | None = None
        self._sweep_at = 0.0
        self._sweep_began: float | None = None
        self._cheapest: list[float] = []
        self._expired = False

    def close(self) -> None:
        if self._notifier:
            self._notifier.close()
        self._notifier = self._watched = None

    def watch(self, folders: Iterable[str], *, recursive: bool = False) -> bool:
        """Listen to those of these folders that exist. Say whether they are others than before."""
        present = {}
        for folder in folders:
            try:
                present[folder] = os.stat(folder).st_ino
            except (OSError, ValueError):
                continue
        if self.polling or (present, recursive) == self._watched:
            return False
        self.close()
        self._watched = present, recursive
        self._sweep_at, self._sweep_began = 0, None  # at once, for what happened meanwhile
        if present:
            try:
                from watchfiles._rust_notify import RustNotify

                self._notifier = RustNotify(list(present), False, False, 0, recursive, False)
            except FileNotFoundError:
                self._watched = None
            except (ImportError, OSError, RuntimeError, ValueError):
                self.polling = True
        return True

    def wait(self, at_most: float = float("inf")) -> set[str] | None:
        """Rest, then give the paths worth a look, or None to say: look at everything."""
        now = time.monotonic()
        if self._sweep_began is not None:
            self._pace(now, time.process_time() - self._sweep_began)
        if self._expired:
            raise TimedOutError(f"timed out after {self._timeout:g} s")
        wake_at = now + at_most
        while True:
            self._on_idle()
            now = time.monotonic()
            if now >= min(self._sweep_at, self._deadline):
                self._expired = now >= self._deadline  # one last look comes first
                self._sweep_began = time.process_time()
                return None
            until = min(self._sweep_at, self._deadline, wake_at, now + _SLICE_SECONDS)
            paths = self._listen(max(until - now, 0))
            if paths or time.monotonic() >= wake_at:
                return paths

    def _pace(self, now: float, cost: float) -> None:
        # A sweep that found work cost more than an idle one does, so the cheapest of late counts.
        self._cheapest = [*self._cheapest[-4:], cost]
        polling = not self._notifier
        rest = max(_SWEEP_SECONDS[polling], min(self._cheapest) * _REST_PER_WORK[polling])
        rest = min(rest, 1) if len(self._cheapest) == 1 else rest
        self._sweep_at, self._sweep_began = now + rest, None

    def _listen(self, seconds: float) -> set[str]:
        if not self._notifier:
            time.sleep(seconds)
            return set()
        try:
            changes = self._notifier.watch(1, _STEP_MS, int(seconds * 1000) + 1, None)
        except (OSError, RuntimeError):  # such as a file name that is not UTF-8
            self.close()
            self._sweep_at = 0
            return set()
        if changes == "signal":
            raise KeyboardInterrupt
        if isinstance(changes, str):
            return set()
        if self._watched and any(c == _DELETED and path in self._watched[0] for c, path in changes):
            self.close()  # a folder that is made again can have the same inode
        return {path for _, path in changes}
