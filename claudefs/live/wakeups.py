"""Knowing when to look again: the one mechanism under everything that follows or waits.

Notifications get lost (in new folders, in bursts, on network drives), so they are only
hints. They are backed by a periodic *sweep*, in which the caller looks at everything. The more
a sweep costs, the longer the rest before the next. When polling, that rest has a low limit, since
only sweeps find changes. Polling takes over once a change is found that was never notified.
"""

import math
import os
import time
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from claudefs.base import system
from claudefs.base.disk.growth import Stamp, stamp_of
from claudefs.base.errors import TimedOutError
from claudefs.base.paths import is_within
from claudefs.base.root import Root
from claudefs.model.arguments import Duration, as_seconds
from claudefs.sessions.running import running_session_ids

if TYPE_CHECKING:
    from watchfiles import Change

_FILES_PER_SWEEP = 150
_Item = TypeVar("_Item")


class _Pace(NamedTuple):
    """How long to rest between two sweeps."""

    least_seconds: float
    per_cpu_second: float  # of the sweep; 200 keeps sweeps to 0.5% of a core
    most_seconds: float


_POLLING = _Pace(least_seconds=0.05, per_cpu_second=200, most_seconds=0.6)
_NOTIFIED = _Pace(least_seconds=0.5, per_cpu_second=400, most_seconds=math.inf)
_LONGEST_FIRST_REST_SECONDS = 1  # the first sweep also pays for imports and first reads
_COSTS_KEPT = 5
_FLOOD_PATHS = 200
_ON_IDLE_SECONDS = 0.25
_LATEST_NOTIFICATION_SECONDS = 1  # after the change was found
_STEP_MS = 25  # how often the notifier hands over what it has gathered
_BUSY_REST_SECONDS = 0.2  # between two answers, while changes keep coming
_LOOK_SECONDS = 0.6  # for what no notification tells


class Wakeups:
    """Lets a caller rest until a file may have changed, or until the `timeout` has passed.

    The root's `on_idle` is called before each rest, and now and then during it, and may raise.
    """

    def __init__(self, root: Root, *, poll: bool = False, timeout: Duration | None = None) -> None:
        self._roots = [layout.path for layout in root.layouts]
        self.polling = poll
        self._on_idle, self._on_notice = root.on_idle, root.on_notice
        self._timeout = math.inf if timeout is None else as_seconds(timeout)
        self._deadline = time.monotonic() + self._timeout
        self._has_expired = False
        self._notifier: Generator[set[tuple[Change, str]], None, None] | None = None
        self._watched: dict[str, int] | None = None  # each folder's inode
        self._listened: list[tuple[str, str]] = []  # each folder's canonical path, and its own
        self._is_recursive = False
        self._next_sweep = 0.0
        self._cpu_at_sweep: float | None = None  # set while the caller is sweeping
        self._sweep_costs: deque[float] = deque(maxlen=_COSTS_KEPT)
        self._notified: set[str] = set()  # the files' names, since the last sweep
        self._awaited: dict[str, float] = {}  # by a changed file's name, when it counts as missed
        self._stamps: dict[str, Stamp | None] = {}  # of the files of the last `wait_in`

    def close(self) -> None:
        if self._notifier:
            self._notifier.close()
        self._notifier = None
        self._watched = None
        self._awaited.clear()

    def watch(self, folders: Iterable[str], *, recursive: bool = False) -> bool:
        """Listen to those of these folders that exist, and say whether that is a new set.

        After a new set, the next `wait` asks for a sweep at once, so nothing falls in between.
        """
        present = _inodes_of(folders)
        if self.polling or (present == self._watched and recursive == self._is_recursive):
            return False
        self.close()
        self._watched, self._is_recursive = present, recursive
        self._next_sweep, self._cpu_at_sweep = 0, None
        if present:
            try:
                self._start_notifier(list(present))
            except FileNotFoundError:  # A folder has just gone, so the next call tries again.
                self.close()
            except (ImportError, OSError, RuntimeError, ValueError):
                self._fall_back_to_polling()
        return True

    def note_change(self, path: str) -> None:
        """Say that a file which was there before has changed, as a test of the notifications.

        WSL's drives and Docker's mounts accept a watch, and then stay silent.
        """
        name = os.path.basename(path)
        has_swept = self._next_sweep > 0  # the first sweep finds what came before the listening
        if self._notifier and has_swept and name not in self._notified:
            self._awaited.setdefault(name, time.monotonic() + _LATEST_NOTIFICATION_SECONDS)

    def wait(self, at_most: float = math.inf) -> set[str] | None:
        """Rest, and return the paths that are worth a look, or None to ask for a sweep.

        When the time is up it asks for one last sweep, and the next call raises TimedOutError.
        """
        if self._cpu_at_sweep is not None:
            self._schedule_sweep(time.process_time() - self._cpu_at_sweep)
        if self._has_expired:
            raise TimedOutError(f"timed out after {self._timeout:g} s")
        wake_at = time.monotonic() + at_most
        while True:
            self._on_idle()
            now = time.monotonic()
            if now >= min(self._next_sweep, self._deadline):
                self._has_expired = now >= self._deadline
                self._cpu_at_sweep = time.process_time()
                return None
            until = min(self._next_sweep, self._deadline, wake_at, now + _ON_IDLE_SECONDS)
            paths = self._listen(until)
            self._check_notified(paths)
            if paths or time.monotonic() >= wake_at:
                return paths

    def wait_in(
        self, folders: Iterable[str], files: Iterable[str] = (), at_most: float = math.inf
    ) -> None:
        """Rest until these folders may have changed. The `files` in them test the notifications."""
        self.watch(folders)
        before, self._stamps = self._stamps, {path: stamp_of(path) for path in files}
        for path, stamp in self._stamps.items():
            if stamp and before.get(path) not in (None, stamp):
                self.note_change(path)
        self.wait(at_most)

    def wait_in_trees(self, trees: Iterable[str], at_most: float) -> tuple[set[str] | None, bool]:
        """Return what `wait` does, and whether a sweep must be thorough, and so skip nothing.

        Notifications are lost while they are set up anew, and in a flood. The last sweep before
        the timeout must be thorough too, since no other follows it.
        """
        paths = self.wait(at_most)
        has_restarted = self.watch(trees, recursive=True)
        is_thorough = has_restarted or self._has_expired or len(paths or ()) > _FLOOD_PATHS
        return None if is_thorough else paths, is_thorough

    def rest_after(self, cpu_seconds: float) -> float:
        """Return how long to rest after a sweep that took this much CPU time."""
        pace = self._pace()
        return min(cpu_seconds * pace.per_cpu_second, pace.most_seconds)

    def _check_notified(self, paths: set[str]) -> None:
        self._notified.update(map(os.path.basename, paths))
        self._awaited = {name: t for name, t in self._awaited.items() if name not in self._notified}
        if min(self._awaited.values(), default=math.inf) < time.monotonic():
            self._on_notice("a change came without a file notification; polling from now on")
            self._fall_back_to_polling()

    def _pace(self) -> _Pace:
        return _NOTIFIED if self._notifier else _POLLING

    def _schedule_sweep(self, last_cost: float) -> None:
        # Go by the cheapest recent sweep, since one that finds work costs more than an idle one.
        self._sweep_costs.append(last_cost)
        rest = self.rest_after(min(self._sweep_costs))
        if len(self._sweep_costs) == 1:
            rest = min(rest, _LONGEST_FIRST_REST_SECONDS)
        self._next_sweep = time.monotonic() + max(rest, self._pace().least_seconds)
        self._cpu_at_sweep = None
        self._notified.clear()

    def _start_notifier(self, folders: list[str]) -> None:
        import watchfiles  # slow to import, and polling does not need it

        # macOS names a changed file by its canonical path, so every system is given that.
        self._listened = [(system.canonical_path(folder), folder) for folder in folders]
        targets, is_recursive = {canonical for canonical, _ in self._listened}, self._is_recursive
        if system.WATCHING_HOLDS_OPEN:  # the client deletes and moves folders, but never a root
            targets, is_recursive = set(map(self._root_around, targets)), True
        # The shortest timeout makes it yield after every step, so that we keep the time ourselves.
        self._notifier = watchfiles.watch(
            *targets,
            recursive=is_recursive,
            watch_filter=None,
            debounce=1,
            step=_STEP_MS,
            rust_timeout=1,
            yield_on_timeout=True,
            force_polling=False,
            ignore_permission_denied=False,
            debug=False,
        )
        self._paths_of(next(self._notifier))  # It only starts to listen when it is first asked.

    def _root_around(self, folder: str) -> str:
        roots = map(system.canonical_path, self._roots)
        return next((root for root in roots if is_within(folder, root)), folder)

    def _fall_back_to_polling(self) -> None:
        self.close()
        self.polling, self._next_sweep = True, 0

    def _listen(self, until: float) -> set[str]:
        """Block until paths are notified, or until that time on the monotonic clock."""
        if not self._notifier:
            time.sleep(max(until - time.monotonic(), 0))
            return set()
        try:
            for changes in self._notifier:
                if changes:
                    return self._paths_of(changes)
                if time.monotonic() >= until:
                    break
        except (OSError, RuntimeError):  # such as a file name that is not UTF-8
            self.close()
            self._next_sweep = 0
        return set()

    def _paths_of(self, changes: set[tuple["Change", str]]) -> set[str]:
        """Return the paths that changed, and stop listening if a watched folder was deleted."""
        deleted = {path for change, path in changes if change.name == "deleted"}
        if any(canonical in deleted for canonical, _ in self._listened):
            self.close()  # A folder that is made again can have the same inode.
        return {
            folder + path.removeprefix(canonical)
            for _, path in changes
            for canonical, folder in self._listened
            if path == canonical or path.startswith(canonical + os.sep)
        }


def answers(root: Root, read: Callable[[], _Item]) -> Iterator[_Item]:
    """Yield what `read` finds about teams, tasks, todos or running sessions, and each change."""
    folders = [
        folder
        for each in root.layouts
        for folder in (each.teams, each.tasks, each.todos, each.registrations, each.projects)
    ]
    running = running_session_ids(root)
    yield (last := read())
    is_stale = was_notified = has_missed = False
    rest_until = 0.0
    with closing(Wakeups(root)) as wakeups:
        while True:
            wakeups.watch(folders, recursive=True)
            paths = wakeups.wait(rest_until - time.monotonic() if is_stale else _LOOK_SECONDS)
            was_notified |= bool(paths)
            # A killed client changes no file, and on some drives no change is ever notified.
            before, running = running, running if paths else running_session_ids(root)
            is_stale |= bool(paths) or running != before or (has_missed and not was_notified)
            if paths is None or (is_stale and time.monotonic() >= rest_until):
                answer = read()
                rest_until = time.monotonic() + _BUSY_REST_SECONDS
                has_missed |= answer != last and not is_stale
                is_stale = False
                if answer != last:
                    yield (last := answer)


def entry_names(folder: str, paths: Iterable[str]) -> set[str]:
    """Return the names of those entries of `folder` that these paths are, or lie within."""
    prefix = folder + os.sep
    below = (path.removeprefix(prefix) for path in paths if path.startswith(prefix))
    return {path.partition(os.sep)[0] for path in below}


def _inodes_of(folders: Iterable[str]) -> dict[str, int]:
    inodes = {}
    for folder in folders:
        with suppress(OSError, ValueError):
            inodes[folder] = os.stat(folder).st_ino
    return inodes


class Rotation:
    """Hands out a few folders' names for each sweep, in round-robin order."""

    def __init__(self) -> None:
        self._waiting: deque[str] = deque()
        self._credit = 0  # in files; after a large folder, later sweeps take fewer

    @property
    def is_round_over(self) -> bool:
        return not self._waiting

    def take(self, names: Collection[str], files_in: Callable[[str], int]) -> list[str]:
        """Return those of the names whose turn it is."""
        self._credit = min(self._credit, 0) + _FILES_PER_SWEEP
        if not self._waiting:
            self._waiting.extend(names)
        taken = []
        while self._waiting and self._credit > 0:
            if (name := self._waiting.popleft()) in names:
                taken.append(name)
                self._credit -= files_in(name) + 1
        return taken


class Recent(deque[_Item]):
    """The `maxlen` things that changed last, which are the likeliest to change again."""

    def add(self, item: _Item) -> None:
        if item in self:
            self.remove(item)
        self.append(item)
