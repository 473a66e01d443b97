"""What is known of transcripts: from the cache where it is fresh, else by reading them."""

from collections.abc import Collection, Iterator
from contextlib import closing
from typing import Self

from claudefs import codec
from claudefs.errors import Damage
from claudefs.root import Root
from claudefs.scan.cache import PARTS, Cache, Part
from claudefs.transcript.file import Transcript
from claudefs.transcript.summary import Summary

_STORE_EVERY = 2 << 20
_Kept = dict[str, tuple[str, bytes]]


def _stamp(transcript: Transcript) -> str:
    return f"{transcript.inode} {transcript.size} {transcript.mtime_ns} {transcript.ctime_ns}"


class Scanner:
    """One look at a root. Results are keyed by path, and leave out unreadable files."""

    def __init__(self, root: Root, cache: Cache | None = None) -> None:
        self.root = root
        self.cache = cache or Cache(root.path, root.cache)
        self._at_hand: dict[Part, dict[str, bytes]] = {part: {} for part in PARTS}
        self._summaries: dict[str, Summary] = {}
        self._unreadable: dict[str, Damage] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cache.close()

    def summaries(
        self, transcripts: Collection[Transcript], *, cached_only: bool = False
    ) -> dict[str, Summary]:
        new = [t for t in transcripts if t.path not in self._summaries]
        for path, blob in self.blobs("summary", new, cached_only=cached_only).items():
            self._summaries[path] = Summary(**codec.loads_ours(blob))
        return {t.path: self._summaries[t.path] for t in transcripts if t.path in self._summaries}

    def report_damage(self, transcripts: Collection[Transcript]) -> None:
        """Apart from reading, so that what is reported does not depend on what was cached."""
        summaries = self.summaries(transcripts)
        for transcript in transcripts:
            if summary := summaries.get(transcript.path):
                for damage in summary.damage(transcript.path):
                    self.root.on_damage(damage)
            else:
                self.root.on_damage(self._unreadable[transcript.path])

    def blobs(
        self, part: Part, transcripts: Collection[Transcript], *, cached_only: bool = False
    ) -> dict[str, bytes]:
        at_hand = self._at_hand[part]
        found = {t.path: at_hand[t.path] for t in transcripts if t.path in at_hand}
        rest = [t for t in transcripts if t.path not in found and t.path not in self._unreadable]
        kept, stale = self.cache.load(part, [t.path for t in rest]), []
        for transcript in rest:
            stamp, blob = kept.get(transcript.path, ("", b""))
            if stamp == _stamp(transcript):
                found[transcript.path] = blob
            else:
                stale.append(transcript)
        if stale and not cached_only:
            found.update((path, parts[part]) for path, parts in self._read(stale, kept))
        return found

    def _read(
        self, stale: list[Transcript], kept: _Kept
    ) -> Iterator[tuple[str, dict[Part, bytes]]]:
        from claudefs.scan.summarise import Job, summarise_file
        from claudefs.scan.workers import work_through

        jobs, stamps = [], {transcript.path: _stamp(transcript) for transcript in stale}
        for transcript in stale:
            stamp = kept.get(transcript.path, ("", b""))[0]
            earlier, read = self._shorter_self(transcript, stamp) if stamp else (None, 0)
            jobs.append(
                (
                    Job(transcript.path, transcript.size, transcript.ctime_ns, earlier),
                    transcript.size - read,
                )
            )
        jobs.sort(key=lambda job: -job[1])  # the largest first, so that workers finish together
        unstored, unstored_size = [], 0
        results = work_through(summarise_file, jobs, self.root.jobs, self.root.on_progress)
        try:
            with closing(results):
                for job, result in results:
                    if isinstance(result, Damage):
                        self._unreadable[job.path] = result
                        continue
                    is_settled, parts = result
                    stamp = stamps[job.path] + ("" if is_settled else " unsettled")
                    if self.root.layout.holds_transcript(
                        job.path
                    ):  # nothing would ever forget others
                        unstored.append((job.path, stamp, parts))
                    unstored_size += sum(map(len, parts.values()))
                    if unstored_size > _STORE_EVERY:
                        self.cache.store(unstored)
                        unstored, unstored_size = [], 0
                    for part in (
                        "summary",
                        "uuids",
                        "totals",
                    ):  # the rest is bulky, and seldom read
                        self._at_hand[part][job.path] = parts[part]
                    yield job.path, parts
        finally:  # also on Ctrl-C
            self.cache.store(unstored)

    def _shorter_self(
        self, transcript: Transcript, stamp: str
    ) -> tuple[dict[Part, bytes] | None, int]:
        """The parts to resume from, and the bytes that they cover, if the file only grew."""
        inode, size = map(int, stamp.split()[:2])
        if inode != transcript.inode or size >= transcript.size:
            return None, 0
        kept = {p: self.cache.load(p, [transcript.path]).get(transcript.path) for p in PARTS}
        parts = {part: entry[1] for part, entry in kept.items() if entry and entry[0] == stamp}
        return (parts, size) if len(parts) == len(PARTS) else (None, 0)
