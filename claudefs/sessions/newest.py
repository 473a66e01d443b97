"""Finding the newest sessions without reading the others.

A session is as new as its last dated message. Its file cannot be older than that, so files
are tried by modification time, until the rest are too old to matter.
"""

from collections.abc import Callable, Iterable
from heapq import nlargest

from claudefs.times import to_epoch
from claudefs.transcript.file import Transcript

_SLACK_SECONDS = 5  # for file systems with coarse times
TRUSTED_FROM = 4 << 20  # a root this small is read whole, whatever copying did to its times

Dated = Iterable[tuple[Transcript, str | None]]


def newest(
    transcripts: list[Transcript], count: int, date: Callable[[list[Transcript]], Dated]
) -> list[Transcript]:
    """At least the `count` newest of those that `date` accepts, the newest first."""
    pending = sorted(transcripts, key=lambda transcript: transcript.mtime_ns)
    bounded = sum(transcript.size for transcript in pending) >= TRUSTED_FROM
    found: list[tuple[str, str, int, Transcript]] = []
    tried = 0
    while pending and count:
        step = max(count - len(found), tried // 2, 1) if bounded else len(pending)
        batch, pending, tried = pending[-step:], pending[:-step], tried + step
        for transcript, modified in date(batch):
            found.append((modified or "", transcript.name, len(found), transcript))
            bounded &= could_be_from(transcript, modified)
        if bounded and pending and len(found) >= count:
            oldest_wanted = nlargest(count, found)[-1][0]
            if not could_be_from(pending[-1], oldest_wanted):
                break
    return [entry[-1] for entry in sorted(found, reverse=True)]


def could_be_from(transcript: Transcript, timestamp: str | None) -> bool:
    """Whether the file was written late enough to hold something of that time."""
    return not timestamp or to_epoch(timestamp) <= transcript.mtime_ns / 1e9 + _SLACK_SECONDS
