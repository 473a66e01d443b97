"""Turning snapshots of records into changes: one for each thing that happened."""

import math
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
    """A record as it was seen at one time.

    Two snapshots differ only if their `state` does. The whole record may be costly to make, so
    that is put off until it is reported.
    """

    def __init__(self, path: str | None, state: object, make_record: Callable[[], object]) -> None:
        self.path = path
        self.state = state
        self._make_record = make_record

    @cached_property
    def record(self) -> Json:
        return to_json(self._make_record())


def snapshot_of(path: str | None, record: object) -> Snapshot:
    """Make the snapshot of a record in which every field counts."""
    return Snapshot(path, record, lambda: record)


class Timers:
    """One timer for each key, which is due once the key has not been touched for a while."""

    def __init__(self, debounce: float) -> None:
        self._debounce = debounce
        self._due: dict[Hashable, float] = {}
        self._latest: dict[Hashable, float] = {}

    def touch(self, key: Hashable) -> None:
        now = time.monotonic()
        latest = self._latest.setdefault(key, now + self._debounce * _LONGEST_HOLD)
        self._due[key] = min(now + self._debounce, latest)

    def take_due(self) -> list[Hashable]:
        """Return the keys whose timers are due, and forget those timers."""
        now = time.monotonic()
        keys = [key for key, due in self._due.items() if due <= now]
        for key in keys:
            del self._due[key], self._latest[key]
        return keys

    def seconds_left(self) -> float:
        return min(self._due.values(), default=math.inf) - time.monotonic()


@dataclass
class _Pending:
    last: Snapshot
    is_gone: bool


class Debouncer:
    """Holds back the changes to one resource's records until each has come to rest."""

    def __init__(self, resource: Resource, debounce: float) -> None:
        self.resource = resource
        self.timers = Timers(debounce)
        self.reported: dict[Hashable, Snapshot] = {}
        self._pending: dict[Hashable, _Pending] = {}

    def see(self, key: Hashable, snapshot: Snapshot | None) -> None:
        """Take note of a record as it is now. None means that it is gone."""
        before = self._current(key)
        if snapshot is None:
            if before is not None:
                self._hold(key, _Pending(before, is_gone=True))
        elif before is None or before.state != snapshot.state:
            self._hold(key, _Pending(snapshot, is_gone=False))

    def initial(self) -> list[Change]:
        """Return the present records, each as if it had just been created."""
        return [self._change("created", snapshot) for snapshot in self.reported.values()]

    def due_changes(self) -> Iterator[Change]:
        """Yield the changes that have rested. A record that came and went gets both of its own."""
        for key in self.timers.take_due():
            pending = self._pending.pop(key)
            old, new = self.reported.get(key), pending.last
            self.reported[key] = new
            if old is None:
                yield self._change("created", new)
            elif old.state != new.state and (previous := _old_values(old.record, new.record)):
                yield self._change("updated", new, previous)
            if pending.is_gone:
                yield self._change("deleted", self.reported.pop(key))

    def _current(self, key: Hashable) -> Snapshot | None:
        if pending := self._pending.get(key):
            return None if pending.is_gone else pending.last
        return self.reported.get(key)

    def _hold(self, key: Hashable, pending: _Pending) -> None:
        self._pending[key] = pending
        self.timers.touch(key)

    def _change(self, action: Action, seen: Snapshot, previous: Json | None = None) -> Change:
        return make_change(self.resource, action, seen.path, seen.record, previous)


def _old_values(old: Json, new: Json) -> Json:
    return {name: value for name, value in old.items() if new[name] != value}


def make_change(
    resource: Resource, action: Action, path: str | None, record: Json, previous: Json | None = None
) -> Change:
    return Change(
        resource=resource,
        action=action,
        timestamp=times.now(),
        path=path,
        record=record,
        previous=previous,
    )
