"""What is known of transcripts: from the cache where it is fresh, else by reading them."""

from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from typing import Self

from claudefs.errors import Damage
from claudefs.root import Root, layout_holding
from claudefs.scan.cache import PARTS, Cache, Part
from claudefs.scan.stamps import UNSURE, has_grown_from, size_in, stamp_of
from claudefs.transcript.file import WORTH_RECALLING, Transcript
from claudefs.transcript.summary import Summary

_STORE_EVERY = 2 << 20
_SMALL_PARTS: tuple[Part, ...] = ("summary", "uuids", "totals")  # these stay in memory
_Kept = dict[str, tuple[str, bytes]]


class Scanner:
    """One look at a root. Results are keyed by path, and leave out unreadable files."""

    def __init__(self, root: Root, cache: Cache | None = None) -> None:
        self.root = root
        self.cache = cache or Cache(root)
        self._at_hand: dict[Part, dict[str, bytes]] = {part: {} for part in PARTS}
        self._summaries: dict[str, Summary] = {}
        self._unreadable: dict[str, Damage | None] = {}  # None for a file that is gone

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cache.close()

    def summaries(
        self, transcripts: Collection[Transcript], *, cached_only: bool = False
    ) -> dict[str, Summary]:
        """The summary of each file. The transcripts are given theirs, to answer from."""
        new = [file for file in transcripts if file.path not in self._summaries]
        for path, blob in self.blobs("summary", new, cached_only=cached_only).items():
            self._summaries[path] = Summary.unpack(blob)
        found = {}
        for file in transcripts:
            if summary := self._summaries.get(file.path):
                if file.summary is not summary:
                    file.use_summary(summary, is_whole=True)
                found[file.path] = summary
        return found

    def recall(self, transcripts: Collection[Transcript]) -> None:
        """Give the transcripts what the cache knows of them, also of a large one that has grown."""
        fresh = self.summaries(transcripts, cached_only=True)
        grown = [f for f in transcripts if f.path not in fresh and f.size > WORTH_RECALLING]
        kept = self.cache.load("summary", [file.path for file in grown])
        for file in grown:
            if file.path in kept and has_grown_from(file, kept[file.path][0]):
                summary = Summary.unpack(kept[file.path][1])
                with suppress(OSError), file.open() as opened:
                    if summary.is_start_of(opened):
                        file.use_summary(summary, is_whole=False)

    def adopt(self, file: Transcript, parts: dict[Part, bytes]) -> None:
        """Answer from these parts of a file as it is now, except for its responses."""
        for part in _SMALL_PARTS:
            self._at_hand[part][file.path] = parts[part]

    def report_damage(self, transcripts: Collection[Transcript]) -> None:
        """Report the damage in these files, the same whether they were read or cached."""
        summaries = self.summaries(transcripts)
        for transcript in transcripts:
            if summary := summaries.get(transcript.path):
                for damage in summary.damage(transcript.path):
                    self.root.on_damage(damage)
            elif failure := self._unreadable[transcript.path]:
                self.root.on_damage(failure)

    def blobs(
        self, part: Part, transcripts: Collection[Transcript], *, cached_only: bool = False
    ) -> dict[str, bytes]:
        """One stored part of each file. Files that changed are read, unless `cached_only`."""
        at_hand = self._at_hand[part]
        found = {t.path: at_hand[t.path] for t in transcripts if t.path in at_hand}
        rest = [t for t in transcripts if t.path not in found and t.path not in self._unreadable]
        kept, stale = self.cache.load(part, [t.path for t in rest]), []
        for transcript in rest:
            stamp, blob = kept.get(transcript.path, ("", b""))
            if stamp == stamp_of(transcript):
                found[transcript.path] = blob
            else:
                stale.append(transcript)
        if stale and not cached_only:
            found.update((path, parts[part]) for path, parts in self._read(stale, kept))
        return found

    def _read(
        self, stale: list[Transcript], kept: _Kept
    ) -> Iterator[tuple[str, dict[Part, bytes]]]:
        """Fold these files, and keep the results in the cache."""
        # These take 25 ms to import, which a listing from the cache saves.
        from claudefs.scan.summarise import Job, summarise_file
        from claudefs.scan.workers import work_through

        jobs, stamps = [], {file.path: stamp_of(file) for file in stale}
        for file in stale:
            earlier, already_read = self._parts_to_resume(file, kept.get(file.path, ("", b""))[0])
            jobs.append(
                (Job(file.path, file.size, file.ctime_ns, earlier), file.size - already_read)
            )
        jobs.sort(key=lambda job: -job[1])  # the largest first, so that workers finish together
        unstored, unstored_size = [], 0
        results = work_through(summarise_file, jobs, self.root.jobs, self.root.on_progress)
        try:
            with closing(results):
                for job, result in results:
                    if result is None or isinstance(result, Damage):
                        self._unreadable[job.path] = result
                        continue
                    has_sure_times, parts = result
                    stamp = stamps[job.path] + ("" if has_sure_times else UNSURE)
                    # Files outside the root are not kept, since nothing would ever forget them.
                    if layout_holding(self.root, job.path):
                        unstored.append((job.path, stamp, parts))
                    unstored_size += sum(map(len, parts.values()))
                    if unstored_size > _STORE_EVERY:
                        self.cache.store(unstored)
                        unstored, unstored_size = [], 0
                    for part in _SMALL_PARTS:
                        self._at_hand[part][job.path] = parts[part]
                    yield job.path, parts
        finally:  # also on Ctrl-C
            self.cache.store(unstored)

    def _parts_to_resume(
        self, file: Transcript, stamp: str
    ) -> tuple[dict[Part, bytes] | None, int]:
        """The cached parts and the bytes that they cover, if the file has only grown since."""
        if not has_grown_from(file, stamp):
            return None, 0
        kept = {part: self.cache.load(part, [file.path]).get(file.path) for part in PARTS}
        parts = {part: entry[1] for part, entry in kept.items() if entry and entry[0] == stamp}
        return (parts, size_in(stamp)) if len(parts) == len(PARTS) else (None, 0)
