"""Checking one transcript for damage, broken chains and unknown records. Workers run this."""

from collections import Counter
from typing import NamedTuple

from claudefs.errors import Damage
from claudefs.transcript.classify import KNOWN_TYPES
from claudefs.transcript.file import reporting
from claudefs.transcript.jsonl import RecordFile
from claudefs.transcript.records import version_numbers

_MOST_DAMAGE = 100  # of each kind
_EXPECTED = KNOWN_TYPES | {""}  # a record without a type is not of a new one


class Checkup(NamedTuple):
    damage: list[Damage]
    dangling: list[int]  # the lines of records whose parent is not in the file
    looping: list[int]  # a line of each loop of parents
    unknown_types: dict[str, int]  # the first line of each
    newest_client: tuple[int, ...]


def check_transcript(path: str) -> Checkup:
    """Read a whole transcript, and note all that `doctor` reports of it."""
    damage: list[Damage] = []
    counts: Counter[str] = Counter()
    links: dict[str, tuple[str | None, int]] = {}
    unknown: dict[str, int] = {}
    versions: set[str | None] = set()

    def note(found: Damage) -> None:
        counts[found.kind] += 1
        if counts[found.kind] <= _MOST_DAMAGE:
            damage.append(found)

    with reporting(path, note), RecordFile(path, note) as file:
        for record in file.forward():
            versions.add(record.version)
            if record.type not in _EXPECTED and record.type not in unknown:
                unknown[record.type] = file.line_number(record.offset)
            if record.uuid:
                links.setdefault(record.uuid, (record.parent_uuid, record.offset))
        # The first record of a fork or a subagent rightly has its parent elsewhere.
        dangling = [at for parent, at in [*links.values()][1:] if parent and parent not in links]
        lines = [list(map(file.line_number, offsets)) for offsets in (dangling, _loops(links))]
        newest = max(map(version_numbers, versions), default=())
        return Checkup(damage, lines[0], lines[1], unknown, newest)
    return Checkup(damage, [], [], {}, ())


def _loops(links: dict[str, tuple[str | None, int]]) -> list[int]:
    """The offset of one record in each loop of parents."""
    walk_of: dict[str, str] = {}
    found = []
    for start in links:
        uuid: str | None = start
        while uuid is not None and uuid in links and uuid not in walk_of:
            walk_of[uuid], uuid = start, links[uuid][0]
        if uuid is not None and walk_of.get(uuid) == start:
            found.append(links[uuid][1])
    return found
