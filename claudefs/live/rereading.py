"""Asking one question of a root again and again, whenever its answer may have changed."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import TypeVar

from claudefs.base.root import Root
from claudefs.live.wakeups import Wakeups
from claudefs.sessions.running import running_session_ids

_Answer = TypeVar("_Answer")
_BUSY_REST_SECONDS = 0.2  # between two readings, while changes keep coming
_LOOK_SECONDS = 0.6  # for what no notification tells


def answers(root: Root, read: Callable[[], _Answer]) -> Iterator[_Answer]:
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
