"""Which file a record belongs to, where a fork or a subagent has copied it.

It belongs to the file of the lowest `Rank` that holds it. A record that names the session it was
copied from is a copy wherever that session is at hand.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple, TypeVar

from claudefs.codec import Json
from claudefs.transcript.file import Transcript
from claudefs.transcript.records import forked_from, identity

UNDATED = "~"  # sorts after every timestamp
_Item = TypeVar("_Item")


class Rank(NamedTuple):
    """Sorts originals before their copies: by session first, and then within the session."""

    is_branch: bool
    session_began: str
    session_id: str
    is_agent: bool
    is_other_copy: bool
    is_lesser_copy: bool
    began: str
    path: str


def rank_of(file: Transcript) -> Rank:
    session = file.main.opening
    return Rank(
        is_branch=session.forked_from is not None,
        session_began=session.first_dated or UNDATED,
        session_id=file.session_id,
        is_agent=bool(file.agent_id),
        is_other_copy=file.main is not file,
        is_lesser_copy=file.is_lesser,
        began=file.opening.first_dated or UNDATED,
        path=file.path,
    )


class Claims:
    """Which file each record was first met in. Offer the files in order of rank.

    A root holds millions of records, so each takes twelve bytes here rather than a place in
    a dict: eight of its identity's hash, and four that number its file.
    """

    def __init__(self, sessions_at_hand: Collection[str] = ()) -> None:
        self._sessions = sessions_at_hand
        self._buckets: defaultdict[bytes, bytearray] = defaultdict(bytearray)
        self._files: dict[str, bytes] = {}

    def is_copy(self, record: Json, path: str) -> bool:
        """Whether the record belongs to another file than the one at `path`."""
        if forked_from(record) in self._sessions:
            return True
        name = identity(record)
        return name is not None and not self._claim(name, path)

    def claim_file(self, file: Transcript) -> None:
        """Claim all that a file holds and no file before it did."""
        if not file.stream:
            with suppress(OSError), file.open() as opened:  # its real reader reports failures
                for _, _, record in opened.peek():
                    self.is_copy(record, file.path)

    def _claim(self, name: str, path: str) -> bool:
        file = self._files.setdefault(path, len(self._files).to_bytes(4))
        key = hash(name).to_bytes(8, signed=True)
        bucket = self._buckets[key[-2:]]
        found = bucket.find(key)
        if found < 0:
            bucket += key + file
        return found < 0 or bucket[found + 8 : found + 12] == file


def originals(
    files: Iterable[Transcript],
    read: Callable[[Transcript], Iterable[_Item]],
    record_of: Callable[[_Item], Json],
) -> Iterator[tuple[Transcript, _Item]]:
    """The few items that `read` finds in each file, without those that are copies."""
    found = [(file, items) for file in files if (items := list(read(file)))]
    claims = Claims()
    for file, items in sorted(found, key=lambda entry: rank_of(entry[0])):
        for item in items:
            if not claims.is_copy(record_of(item), file.path):
                yield file, item
