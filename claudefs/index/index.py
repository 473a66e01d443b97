"""What is known of transcripts: from the cache where that is fresh, and else by reading them."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Self

from claudefs.base.disk.growth import stamp_of
from claudefs.base.errors import Damage, OnDamage, ignore
from claudefs.base.root import Root
from claudefs.index.cache import Cache, State, written
from claudefs.index.parts import (
    PARTS,
    Packed,
    Part,
    unpack_accesses,
    unpack_facts,
    unpack_identities,
    unpack_links,
    unpack_summary,
)
from claudefs.transcript.facts import Fact, Link
from claudefs.transcript.file import Transcript
from claudefs.transcript.file_access import FileAccess
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.summary import Summary

if TYPE_CHECKING:
    from claudefs.index.summarise import Outcome

_STORE_EVERY = 2 << 20  # bytes of parts; the most work that a kill loses
_LEAST_STEP = 32 << 20  # a larger file may be read, and stored, in several steps
_FACTS_AT_ONCE = 200  # files
_MOST_EARLIER = 32 << 20  # bytes of parts that are in memory at once, to be added to


class Index:
    """One look at some roots. Its answers leave out the files that cannot be read."""

    def __init__(self, root: Root, cache: Cache | None = None) -> None:
        self.root = root
        self.cache = cache or Cache(root)
        self._states: dict[Transcript, State] = {}  # as listed, or as read since
        self._unreadable: dict[Transcript, Damage | None] = {}  # None for a file that is gone

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cache.close()

    def summaries(self, files: Collection[Transcript]) -> dict[Transcript, Summary]:
        """The summary of each file. The files are given theirs, to answer from."""
        for file, packed in self.load("summary", [f for f in files if not f.summary]).items():
            file.summary = unpack_summary(packed)
        return {file: file.summary for file in files if file.summary}

    def recall(self, files: Collection[Transcript]) -> None:
        """Give the files those summaries that can be had without reading any file."""
        for file, packed in self.fresh("summary", [f for f in files if not f.summary]).items():
            file.summary = unpack_summary(packed)

    def identities(self, files: Collection[Transcript]) -> "dict[Transcript, memoryview[int]]":
        """The identities of each file's records, in their order."""
        found = self.load("identities", files)
        return {file: unpack_identities(packed) for file, packed in found.items()}

    def facts(
        self, files: list[Transcript], wanted: EventFilter
    ) -> Iterator[tuple[Transcript, list[Fact]]]:
        """Each file in turn, with the facts that a filter admits."""
        summaries, period = self.summaries(files), wanted.period
        files = [file for file in summaries if not period or summaries[file].overlaps(period)]
        for start in range(0, len(files), _FACTS_AT_ONCE):
            batch = files[start : start + _FACTS_AT_ONCE]
            found = self.load("facts", batch)
            yield from ((f, unpack_facts(found[f], wanted)) for f in batch if f in found)

    def accesses(
        self, files: Collection[Transcript], *, backups: bool = True
    ) -> dict[Transcript, list[FileAccess]]:
        """Each file's changes to files, without their texts, and the signs that one was deleted."""
        summaries, found = self.summaries(files), {}
        for file, packed in self.load("accesses", summaries).items():
            plans = (file.main.summary or summaries[file]).plans + summaries[file].plans
            log = unpack_accesses(packed)
            if not backups:  # finding their paths takes a look into the transcript
                log.backups.clear()
            found[file] = log.accesses(file, plans)
        return found

    def links(self, files: Collection[Transcript]) -> dict[Transcript, list[Link]]:
        """The commits and pull requests that each file records."""
        return {file: unpack_links(packed) for file, packed in self.load("links", files).items()}

    def report_damage(self, files: Collection[Transcript], to: OnDamage | None = None) -> None:
        """Report the damage in these files, the same whether they were read or cached."""
        on_damage = to or self.root.on_damage
        self.summaries(files)
        for file in files:
            if file.summary is None:
                if failure := self._unreadable[file]:
                    on_damage(failure)
            elif file.summary.faults or file.summary.unfinished:
                for damage in file.summary.damage(file.path):
                    on_damage(damage)

    def load(self, part: Part, files: Collection[Transcript]) -> dict[Transcript, bytes]:
        """One part of each file. Those that have changed are read first."""
        found = self.fresh(part, files)
        stale = [file for file in files if file not in found and file not in self._unreadable]
        changed = self._sweep(stale) if self.cache.is_due_a_sweep() else []
        if stale or changed:
            read = {file: parts[part] for file, parts in self._read(stale + changed)}
            found |= {file: read[file] for file in stale if file in read}
        return found

    def fresh(self, part: Part, files: Collection[Transcript]) -> dict[Transcript, bytes]:
        """One part of those files that have not changed since it was made."""
        for file in files:
            if file not in self._states:
                self._states[file] = self.cache.state(file.root, file.path, file.stamp)
        found = self.cache.load(part, list(map(self._states.__getitem__, files)))
        return {file: data for file, data in zip(files, found, strict=True) if data is not None}

    def key_of(self, file: Transcript) -> bytes:
        """The path under which a file is kept."""
        return (self._states.get(file) or self.cache.state(file.root, file.path, file.stamp)).path

    def _sweep(self, stale: list[Transcript]) -> list[Transcript]:
        """Forget the roots' deleted files, and return the changed ones that nobody asked about.

        So the index keeps nothing that a transcript has lost.
        """
        current, asked = set(self._states.values()), set(map(self.key_of, stale))
        gone, changed = [], []
        for state in self.cache.stored():
            if state not in current and state.path not in asked:
                path = os.fsdecode(state.path)
                if (stamp := stamp_of(path)) is None:
                    gone.append(state.path)
                elif written(stamp) != state.stamp:
                    changed.append(file := Transcript(path))
                    file.size, self._states[file] = stamp.size, state
        self._forget(gone)
        return changed

    def _forget(self, paths: list[bytes]) -> None:
        self._forget_words(paths)
        self.cache.forget(paths)

    def _forget_words(self, paths: list[bytes]) -> None:
        if paths and self.cache.is_lasting:
            from claudefs.index.words import forget_words

            forget_words(paths)

    def _read(self, files: list[Transcript]) -> Iterator[tuple[Transcript, Packed]]:
        """Bring the parts of these files up to date, the largest first."""
        # An answer from the cache does without these.
        from claudefs.index.summarise import Job, summarise
        from claudefs.index.workers import work_through

        unread = {file: file.size for file in sorted(files, key=lambda file: -file.size)}
        total = left = sum(unread.values())
        while unread:
            step, chosen, jobs = max(left // 4, _LEAST_STEP), list[Transcript](), []
            for file, earlier in self._earlier(list(unread)):
                size = unread[file] = file.size - (_bytes_read(earlier) if earlier else 0)
                job = Job(len(chosen), file.path, file.agent_id, earlier, step)
                chosen.append(file)
                jobs.append((job, min(max(size, 0), step)))
            left = sum(unread.values())
            with closing(work_through(summarise, jobs, self.root.jobs, ignore)) as results:
                for file, outcome in self._storing((chosen[j.number], o) for j, o in results):
                    left -= min(unread[file], step)
                    self.root.on_progress(1 - max(left, 0) / (total or 1))
                    if outcome is None or outcome.stamp:
                        del unread[file]
                    if outcome and outcome.stamp:
                        yield file, outcome.parts

    def _earlier(self, files: list[Transcript]) -> Iterator[tuple[Transcript, Packed | None]]:
        """The first of these files, each with the sound parts of its earlier state, if any."""
        known, size = self.cache.last_states([self._states[file].path for file in files]), 0
        for file in files:
            state, parts = known.get(self._states[file].path), {}
            for part in PARTS:
                if state and (data := self.cache.load(part, [state])[0]) is not None:
                    parts[part], size = data, size + len(data)
            yield file, parts if state else None
            if size > _MOST_EARLIER:
                break

    def _storing(
        self, results: Iterable[tuple[Transcript, "Outcome | Damage | None"]]
    ) -> Iterator[tuple[Transcript, "Outcome | None"]]:
        """Pass on what the jobs made, and store it a few megabytes at a time."""
        entries: list[tuple[State, Packed]] = []
        rewritten: list[bytes] = []
        size = 0

        def store() -> None:
            self._forget_words(rewritten)
            self.cache.store(entries)
            del entries[:], rewritten[:]

        try:
            for file, outcome in results:
                if outcome is None or isinstance(outcome, Damage):
                    self._unreadable[file] = outcome
                    self._forget([self._states[file].path])
                    yield file, None
                    continue
                stamp = written(outcome.stamp) if outcome.stamp else b"in part"
                # No later run may take a racy stamp for a fresh one.
                stamp += b" racy" if outcome.is_racy else b""
                state = self._states[file] = self._states[file]._replace(stamp=stamp)
                entries.append((state, outcome.parts))
                if outcome.was_rewritten:
                    rewritten.append(state.path)
                size += sum(map(len, outcome.parts.values()))
                if size > _STORE_EVERY:
                    store()
                    size = 0
                yield file, outcome
        finally:  # also on Ctrl-C
            store()


def _bytes_read(parts: Packed) -> int:
    return unpack_summary(parts["summary"]).read.size if "summary" in parts else 0
