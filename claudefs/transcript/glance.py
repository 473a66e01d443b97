"""What can be told of a transcript at a glance, for far less than it costs to decode it."""

import re
from typing import NamedTuple

from stringzilla import find

from claudefs.disk import lines
from claudefs.disk.files import open_regular, read_start
from claudefs.errors import ignore
from claudefs.transcript.records import RecordFile, is_message, times_in

_ID_KEY = b'uid"'  # ends `uuid`, `parentUuid` and `messageUuid`
_ID = re.compile(rb'uid": ?(?:"([0-9a-fA-F-]{32,})"|null)')
_REACH = 1 << 13
# Two patterns that begin with a literal are quicker than one with alternatives.
_NAMED_RECORD = re.compile(rb'uid": ?"([^"\\]+)"')
_NAMED_SESSION = re.compile(rb'sessionId": ?"([^"\\]+)"')
_MESSAGE = re.compile(rb'"type": ?"(?:user|assistant)"')


class Head(NamedTuple):
    """The ids of records and sessions that a file names up to its first message, and its start."""

    names: list[bytes]
    began: str | None
    has_message: bool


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
    start = max(size - _REACH, 0)
    tail = lines.read_at(file.file, start, size - start).split(b"\n")
    for line in reversed(tail[1:] if start else tail):
        if b'"timestamp"' in line:
            for _, _, record in file.decode(start, line, ignore):
                if is_message(record) and (timestamp := record.get("timestamp")):
                    return str(timestamp)
    return None


def head_of(path: str, size: int) -> Head:
    head = read_start(path, _REACH) if size else b""  # a pipe or a device has no size
    message = _MESSAGE.search(head)
    if end := message and head.find(b"\n", message.end()) + 1:
        head = head[:end]
    else:
        read = []
        with open_regular(path) as file:
            for _, _, line in lines.forward(file):
                read.append(_ends_of(line or b""))
                if message := _MESSAGE.search(read[-1]):
                    break
        head = b"".join(read)
    began = min(times_in(head), default=b"").decode() or None
    names = _NAMED_RECORD.findall(head) + _NAMED_SESSION.findall(head)
    return Head(names, began, message is not None)


def _ends_of(line: bytes) -> bytes:
    """A record's own fields stand before and after its message, which may be a long paste."""
    return line if len(line) <= _REACH else line[: _REACH // 2] + line[-_REACH // 2 :]
