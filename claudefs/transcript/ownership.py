"""Telling the records that a fork copied from the ones that it made."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress

from claudefs.codec import Json
from claudefs.disk.streams import is_stream
from claudefs.transcript.records import RecordFile, forked_from, identity


class Claims:
    """Which file each record was first met in. Offer the files in order of rank.

    A root holds millions of records, so each takes twelve bytes here rather than a place in
    a dict: eight of its identity's hash, and four that number its file.
    """

    def __init__(self, sessions: Collection[str]) -> None:
        self._sessions = sessions
        self._buckets: defaultdict[bytes, bytearray] = defaultdict(bytearray)
        self._files: dict[str, bytes] = {}

    def is_copy(self, record: Json, path: str) -> bool:
        if forked_from(record) in self._sessions:
            return True
        name = identity(record)
        return name is not None and not self.claim(name, path)

    def claim_file(self, path: str) -> None:
        """Claim all that a file holds and no file before it did."""
        with suppress(OSError):  # reported by whoever reads the file in earnest
            if not is_stream(path):
                with RecordFile(path) as file:
                    for _, _, record in file.peek():
                        self.is_copy(record, path)

    def claim(self, name: str, path: str) -> bool:
        """Whether the record with this identity belongs to this file."""
        file = self._files.setdefault(path, len(self._files).to_bytes(4))
        digest = hash(name).to_bytes(8, signed=True)
        bucket = self._buckets[digest[-2:]]
        found = bucket.find(digest)
        if found < 0:
            bucket += digest + file
        return found < 0 or bucket[found + 8 : found + 12] == file
