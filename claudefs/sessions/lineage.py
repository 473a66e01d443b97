"""Which session continues which."""

from typing import Literal, NamedTuple

from claudefs.scan.scanner import Scanner
from claudefs.transcript.file import Transcript
from claudefs.transcript.summary import id_hash, unpack_hashes


class Link(NamedTuple):
    """A `branch` says so itself, and a `fork` holds copies of records.

    A `continuation` only opens with a summary of the other, which makes it likely.
    """

    kind: Literal["branch", "fork", "continuation"]
    earlier: str
    later: str


class Lineage:
    def __init__(self, scanner: Scanner, sessions: list[Transcript]) -> None:
        summaries, blobs = scanner.summaries(sessions), scanner.blobs("uuids", sessions)
        self._files = {file.session_id: file for file in sessions if file.path in summaries}
        self.facts = {name: summaries[file.path] for name, file in self._files.items()}
        self._uuids = {n: unpack_hashes(blobs.get(f.path, b"")) for n, f in self._files.items()}

    def origin(self, name: str) -> Link | None:
        facts = self.facts.get(name)
        if facts is None or not facts.has_conversation:
            return None
        if facts.forked_from:
            return Link("branch", facts.forked_from, name)
        older = sorted((n for n in self.facts if self._rank(n) < self._rank(name)), key=self._rank)
        ours, began = set(self._uuids[name]), facts.created or "~"
        overlapping = [other for other in older if began <= (self.facts[other].modified or "")]
        shared = {other: len(ours.intersection(self._uuids[other])) for other in overlapping}
        if any(shared.values()):
            return Link("fork", max(shared, key=shared.__getitem__), name)
        leaves = set(map(id_hash, facts.leaf_summaries))
        summarised = [
            other for other in older if leaves and not leaves.isdisjoint(self._uuids[other])
        ]
        latest = max(summarised, key=lambda other: self.facts[other].modified or "", default=None)
        return Link("continuation", latest, name) if latest else None

    def offshoots(self, name: str) -> list[Link]:
        ours = set(self._uuids.get(name, ()))
        related = [
            other
            for other, facts in self.facts.items()
            if facts.forked_from == name
            or not ours.isdisjoint(self._uuids[other])
            or not ours.isdisjoint(map(id_hash, facts.leaf_summaries))
        ]
        links = (self.origin(other) for other in sorted(related, key=self._rank) if other != name)
        return [link for link in links if link and link.earlier == name]

    def knows(self, name: str) -> set[int]:
        """The digests of the uuids that a session holds, or that its summaries name."""
        facts = self.facts.get(name)
        return {*self._uuids.get(name, ()), *map(id_hash, facts.leaf_summaries if facts else ())}

    def _rank(self, name: str) -> tuple[object, ...]:
        facts = self.facts[name]
        return self._files[name].rank_given(facts.forked_from, facts.first_dated, name)
