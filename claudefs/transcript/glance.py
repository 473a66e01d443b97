"""What can be told of a transcript at a glance, for far less than it costs to decode it."""

import re

from stringzilla import find

from claudefs.disk import lines
from claudefs.errors import ignore
from claudefs.transcript.records import RecordFile, is_message

_ID_KEY = b'uid"'  # ends `uuid`, `parentUuid` and `messageUuid`
_ID = re.compile(rb'uid": ?(?:"([0-9a-fA-F-]{32,})"|null)')
_TAIL = 1 << 13


def possible_identities(line: bytes) -> list[bytes] | None:
    """Some ids, among which is the identity of each record on a line; None if that is not sure."""
    found, has_own = [], False
    place = find(line, _ID_KEY)
    while place >= 0:
        match = _ID.match(line, place)
        if not match:
            return None
        if not line.endswith(b'"parentU', 0, place) and match[1]:
            found.append(match[1])
            has_own = has_own or line.endswith(b'"u', 0, place)
        place = find(line, _ID_KEY, match.end() - 1)
    return found if has_own else None


def time_near_end(file: RecordFile, size: int) -> str | None:
    """The time of the last dated message, if that lies in the last few kB before `size`."""
    start = max(size - _TAIL, 0)
    tail = lines.read_at(file.file, start, size - start).split(b"\n")
    for line in reversed(tail[1:] if start else tail):
        if b'"timestamp"' in line:
            for _, _, record in file.decode(start, line, ignore):
                if is_message(record) and (timestamp := record.get("timestamp")):
                    return str(timestamp)
    return None
