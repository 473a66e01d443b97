"""Ordering sessions by their last dated message, without reading those that cannot matter.

A file is written no earlier than its last message, and its last few messages are no later than
that. Sessions are read in full only where these two bounds leave the order open.
"""

from bisect import insort
from collections.abc import Callable, Iterable
from heapq import nlargest
from itertools import accumulate
from operator import attrgetter
from typing import NamedTuple

from claudefs.root import Root
from claudefs.times import from_epoch
from claudefs.transcript.file import Transcript
from claudefs.transcript.ownership import UNDATED

_SLACK_SECONDS = 5  # for file systems with coarse times
_TRUSTED_FROM = 4 << 20

Dated = Iterable[tuple[Transcript, str | None]]


def is_large(files: Iterable[Transcript]) -> bool:
    """Whether shortcuts pay. Less is read whole, whatever copying has done to the files' times."""
    return any(size >= _TRUSTED_FROM for size in accumulate(file.size for file in files))


def latest_possible(file: Transcript) -> str:
    """The latest timestamp that a file can hold, going by when it was written."""
    return from_epoch(file.written_ns / 1e9 + _SLACK_SECONDS)


def could_be_from(file: Transcript, timestamp: str | None) -> bool:
    """Whether the file was written late enough to hold something of that time."""
    return not timestamp or timestamp <= latest_possible(file)


def newest(
    files: list[Transcript], count: int, date: Callable[[list[Transcript]], Dated]
) -> list[Transcript]:
    """At least the `count` newest of the files that `date` accepts, the newest first."""
    pending = sorted(files, key=attrgetter("written_ns"))
    trusts_times = is_large(pending)
    found: list[tuple[str, str, int, Transcript]] = []
    tried = 0
    while pending and count:
        step = max(count - len(found), tried // 2, 1) if trusts_times else len(pending)
        batch, pending, tried = pending[-step:], pending[:-step], tried + step
        for file, modified in date(batch):
            found.append((modified or "", file.name, len(found), file))
            trusts_times &= could_be_from(file, modified)
        if trusts_times and pending and len(found) >= count:
            oldest_wanted = nlargest(count, found)[-1][0]
            if not could_be_from(pending[-1], oldest_wanted):
                break
    return [entry[-1] for entry in sorted(found, reverse=True)]


class _Bounds(NamedTuple):
    """When a session was last modified: no later than `latest`, and no earlier than `earliest`."""

    latest: str
    name: str
    earliest: str
    file: Transcript


class NewestFirst:
    """Sessions that wait to be taken in the order in which `sessions` lists them."""

    def __init__(self, root: Root, *, trusts_times: bool) -> None:
        self._root, self._trusts_times = root, trusts_times
        self._waiting: list[_Bounds] = []

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, file: Transcript, last_dated: str | None = None) -> None:
        """Add a session, with the time of one of its last messages if that is known already."""
        earliest = last_dated or file.last_dated() or ""
        self._trusts_times &= could_be_from(file, earliest)
        self._insert(file, earliest, latest_possible(file) if self._trusts_times else UNDATED)

    def first(self, unread: Transcript | None = None) -> Transcript | None:
        """The newest session; None while `unread`, or a file written before it, may be newer."""
        if not self._waiting or (unread and not self._trusts_times):
            return None
        while True:
            top = self._waiting[-1]
            if unread and could_be_from(unread, top.earliest):
                return None
            has_rival = len(self._waiting) > 1 and self._waiting[-2].latest >= top.earliest
            if not has_rival or top.earliest == top.latest:
                return top.file
            self._read_those_after(top.earliest)

    def pop(self) -> None:
        """Remove the session that `first` gave."""
        self._waiting.pop()

    def _insert(self, file: Transcript, earliest: str, latest: str) -> None:
        insort(self._waiting, _Bounds(latest, file.name, earliest, file), key=lambda b: b[:2])

    def _read_those_after(self, timestamp: str) -> None:
        from claudefs.scan.scanner import Scanner  # 12 ms, and seldom needed

        rivals = []
        while self._waiting and self._waiting[-1].latest >= timestamp:
            rivals.append(self._waiting.pop().file)
        with Scanner(self._root) as scanner:
            summaries = scanner.summaries(rivals)
        for file in rivals:
            modified = (summaries[file.path].modified if file.path in summaries else None) or ""
            self._insert(file, modified, modified)


def latest_of(
    root: Root, files: list[Transcript], accepts: Callable[[Transcript], bool]
) -> Transcript | None:
    """The newest of the sessions that are accepted."""
    by_time = sorted(files, key=attrgetter("written_ns"), reverse=True)
    return latest_in_order(root, by_time, accepts, trusts_times=is_large(files))


def latest_in_order(
    root: Root,
    files: Iterable[Transcript],
    accepts: Callable[[Transcript], bool],
    *,
    trusts_times: bool,
) -> Transcript | None:
    """The same for files that come last written first. It takes only a few."""
    candidates = NewestFirst(root, trusts_times=trusts_times)
    for file in files:
        if found := candidates.first(unread=file):
            return found
        if accepts(file):
            candidates.add(file)
    return candidates.first()
