"""From sightings of records to changes: one for each thing that happened."""

import time
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property

from claudefs import times
from claudefs.codec import Json
from claudefs.model import to_json
from claudefs.model.live import Action, Change, Resource

_LONGEST_HOLD = 4  # in debounce times, for a file that never comes to rest


class Snapshot:
    """A record as it was seen. Only another `essence` is a change; the rest is made on demand."""

    def __init__(self, path: str | None, essence: object, make: Callable[[], object]) -> None:
        self.path, self.essence, self._make = path, essence, make

    @cached_property
    def row(self) -> Json:
        return to_json(self._make())


def snapshot_of(path: str | None, record: object) -> Snapshot:
    return Snapshot(path, record, lambda: record)


class Timers:
    """When each thing that was touched counts as settled."""

    def __init__(self, debounce: float) -> None:
        self._debounce = debounce
        self._times: dict[Hashable, tuple[float, float]] = {}  # when it is due, and at the latest

    def touch(self, key: Hashable) -> None:
        now = time.monotonic()
        _, latest = self._times.get(key, (0, now + self._debounce * _LONGEST_HOLD))
        self._times[key] = min(now + self._debounce, latest), latest

    def take_due(self) -> list[Hashable]:
        now = time.monotonic()
        due = [key for key, (at, _) in self._times.items() if at <= now]
        for key in due:
            del self._times[key]
        return due

    def seconds_left(self) -> float:
        return min((at for at, _ in self._times.values()), default=float("inf")) - time.monotonic()


@dataclass
class _Pending:
    last: Snapshot
    is_gone: bool


class Debouncer:
    """What was last reported of one resource, and what has been seen since."""

    def __init__(self, resource: Resource, debounce: float) -> None:
        self.resource, self.timers = resource, Timers(debounce)
        self.shown: dict[Hashable, Snapshot] = {}
        self._pending: dict[Hashable, _Pending] = {}

    def see(self, key: Hashable, snapshot: Snapshot | None) -> None:
        pending = self._pending.get(key)
        last = pending.last if pending else self.shown.get(key)
        before = None if last is None or (pending and pending.is_gone) else last.essence
        if before != (snapshot and snapshot.essence) and (newest := snapshot or last):
            self._pending[key] = _Pending(newest, snapshot is None)
            self.timers.touch(key)

    def initial(self) -> Iterator[Change]:
        return (self._change("created", snapshot) for snapshot in list(self.shown.values()))

    def settled(self) -> Iterator[Change]:
        """A record that came and went in one rest still gets both its changes."""
        for key in self.timers.take_due():
            pending, shown = self._pending.pop(key), self.shown.get(key)
            last = self.shown[key] = pending.last
            if shown is None:
                yield self._change("created", last)
            elif shown.essence != last.essence:
                previous = {k: value for k, value in shown.row.items() if last.row[k] != value}
                if previous:
                    yield self._change("updated", last, previous)
            if pending.is_gone:
                yield self._change("deleted", self.shown.pop(key))

    def _change(self, action: Action, seen: Snapshot, previous: Json | None = None) -> Change:
        return make_change(self.resource, action, seen.path, seen.row, previous)


def make_change(
    resource: Resource, action: Action, path: str | None, row: Json, previous: Json | None = None
) -> Change:
    return Change(
        resource=resource,
        action=action,
        timestamp=times.now(),
        path=path,
        record=row,
        previous=previous,
    )
