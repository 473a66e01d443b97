"""The hits of a search, and which session each belongs to."""

import sys
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator
from functools import partial
from zlib import crc32

from claudefs.errors import OnDamage, ignore
from claudefs.searching.stretches import stretches_of
from claudefs.searching.worker import Found, Hit, Search, search_stretch
from claudefs.sessions.events import interleaved
from claudefs.sessions.files import SessionFiles
from claudefs.transcript.file import Transcript, reporting
from claudefs.transcript.ownership import UNDATED, rank_of
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.reader import EventReader
from claudefs.transcript.repeats import Repeats

_Hits = dict[tuple[int, int], Hit]  # by offset and checksum, since a line can hold two records


class SessionHits:
    """The hits in one session's files. In those that are `cut_short` there may be more."""

    def __init__(self, files: SessionFiles, search: Search, on_damage: OnDamage) -> None:
        self.files, self._search, self._on_damage = files, search, on_damage
        self.by_file: dict[Transcript, _Hits] = {}
        self.cut_short: set[Transcript] = set()
        self.earliest = UNDATED  # of the hits' times
        self.last_dated: str | None = None

    @property
    def count(self) -> int:
        return sum(hit.events for hits in self.by_file.values() for hit in hits.values())

    def add(self, file: Transcript, found: Found) -> None:
        hits = self.by_file.setdefault(file, {})
        for hit in found.hits:
            hits[hit.offset, hit.checksum] = hit
            if hit.timestamp and hit.timestamp < self.earliest:
                self.earliest = hit.timestamp
        if found.passed_over:
            self.cut_short.add(file)
        if file is self.files.main:
            self.last_dated = self.last_dated or found.last_dated

    def records(self, most: int | None, before: int, after: int) -> Iterator[ParsedRecord]:
        """The first `most` matching events, each with so many events around it, one to a record."""
        has_context = bool(before or after)
        files = [file for file in self.files.transcripts if has_context or file in self.by_file]
        leading: deque[ParsedRecord] = deque(maxlen=min(before, sys.maxsize))
        left, trailing = float("inf") if most is None else most, 0
        for file, parsed in interleaved(files, partial(self._reread, whole=has_context)):
            is_hit = (parsed.offset, crc32(parsed.raw)) in self.by_file.get(file, ())
            for event in parsed.events:
                match = self._search.matching(file, event, ignore) if left and is_hit else None
                single = parsed._replace(events=[match or event])
                if match:
                    yield from (*leading, single)
                    leading.clear()
                    left, trailing = left - 1, after
                elif trailing:
                    yield single
                    trailing -= 1
                else:
                    leading.append(single)
            if not left and not trailing:
                return

    def _reread(self, file: Transcript, whole: bool) -> Iterator[ParsedRecord]:
        with (
            reporting(file.path, self._on_damage),
            EventReader(file, self._search.wanted, ignore) as reader,
        ):
            offsets = sorted({offset for offset, _ in self.by_file.get(file, ())})
            yield from reader.between() if whole else reader.at(offsets)


class Owners:
    """Which file each hit belongs to, among the files that were searched so far.

    A file that was cut short is searched to its end only where that can change an owner.
    """

    def __init__(self, search: Search, sessions_at_hand: Collection[str]) -> None:
        self._search, self._ids = search._replace(one_is_enough=False), sessions_at_hand
        self._owners: dict[str, Transcript] = {}  # by identity
        self._passed_over: defaultdict[bytes, list[Transcript]] = defaultdict(list)
        self._searched_again: dict[Transcript, list[Found]] = {}

    def add(self, file: Transcript, found: Found) -> None:
        for hit in found.hits:
            if hit.identity:
                owner = self._owners.setdefault(hit.identity, file)
                if owner is not file and rank_of(file) < rank_of(owner):
                    self._owners[hit.identity] = file
        for name in found.passed_over:
            self._passed_over[name].append(file)

    def keep_own(self, session: SessionHits) -> None:
        """Take the copies and the repeats out of a session's hits."""
        own = {
            file: {key: hit for key, hit in hits.items() if self._is_own(file, hit)}
            for file, hits in session.by_file.items()
        }
        session.by_file = {file: _once_each(file, hits) for file, hits in own.items() if hits}

    def complete(self, session: SessionHits) -> None:
        """Give a session the hits that were passed over."""
        while session.cut_short:
            file = session.cut_short.pop()
            for found in self._search_again(file):
                session.add(file, found)

    def _is_own(self, file: Transcript, hit: Hit) -> bool:
        if not hit.events or hit.forked_from in self._ids:
            return False
        if not hit.identity:
            return True
        for other in self._passed_over.get(hit.identity.encode(errors="replace"), ()):
            if other is not file and rank_of(other) < rank_of(file):
                self._search_again(other)
        owner = self._owners[hit.identity]
        return owner is file or rank_of(owner) == rank_of(file)

    def _search_again(self, file: Transcript) -> list[Found]:
        if file not in self._searched_again:
            results = (search_stretch(self._search, stretch) for stretch in stretches_of(file))
            self._searched_again[file] = list(filter(None, results))
            for found in self._searched_again[file]:
                self.add(file, found)
        return self._searched_again[file]


def _once_each(file: Transcript, hits: _Hits) -> _Hits:
    """The hits without those that repeat one in another stretch, which no worker could tell."""
    identities = Counter(hit.identity for hit in hits.values() if hit.identity)
    offsets = {hit.offset for hit in hits.values() if identities[hit.identity or ""] > 1}
    if offsets:
        with reporting(file.path, ignore), file.open() as opened:
            repeats = Repeats(opened)
            for offset in sorted(offsets):
                for _, raw, record in opened.decode(offset, opened.line_at(offset), ignore):
                    if repeats.is_repeat(offset, record):
                        hits.pop((offset, crc32(raw)), None)
    return hits
