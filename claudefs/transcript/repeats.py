"""Records that a file holds twice. A resume or a second `/compact` can append old ones again.

A repeat has the uuid of an earlier record, and says the same. Its other fields may differ.
"""

import re

from claudefs.codec import Json
from claudefs.disk import lines
from claudefs.errors import ignore
from claudefs.transcript.classify import classify
from claudefs.transcript.records import RecordFile, identity, times_in

REPEAT = "repeat"  # the subtype of the `meta` event that stands for one

_UUID = rb'"uuid": ?"([^"\\]+)"'
_ALWAYS_SEARCHED = 1 << 18
_SAMPLE = 1 << 13


class Repeats:
    """Tells whether a record repeats one that was shown to it, or that it was told to look for."""

    def __init__(self, file: RecordFile) -> None:
        self._file, self._can_reread = file, file.file.seekable()
        self._unread: dict[str, list[int]] = {}  # by uuid, lines that were not compared yet
        self._first: dict[int, int] = {}  # by fingerprint, the first line that has it
        self._searched: range | None = None
        self._samples: list[tuple[int, str]] = []

    def is_repeat(self, offset: int, record: Json) -> bool:
        uuid = record.get("uuid")
        if type(uuid) is not str:
            return False
        if self._samples:
            self._search_back_to(record.get("timestamp"))
        if uuid not in self._unread and self._can_reread:
            self._unread[uuid] = [offset]
            return False
        unread = self._unread.get(uuid, [])
        while unread:
            if (place := unread.pop()) != offset:
                for _, _, other in self._file.decode(place, self._file.line_at(place), ignore):
                    self._note(place, other)
        return self._note(offset, record) < offset

    def search(self, start: int, end: int) -> None:
        """Take in the uuids between two line starts, and between those and earlier searches."""
        searched = range(start, start) if self._searched is None else self._searched
        self._note_uuids(start, searched.start)
        self._note_uuids(searched.stop, end)
        self._searched = range(min(start, searched.start), max(end, searched.stop))

    def look_back_from(self, start: int) -> None:
        """Prepare for records from `start` on, without reading all that lies before.

        A repeat keeps its old time, so its original lies where the file is not yet older than
        that. Samples at growing distances tell how far back this is.
        """
        distance = _ALWAYS_SEARCHED
        self.search(lines.line_start(self._file.file, max(start - distance, 0)), start)
        self._samples = []
        while distance < start:
            sample = lines.read_at(self._file.file, start - distance, _SAMPLE)
            if times := times_in(sample):
                self._samples.append((start - distance, max(times).decode()))
            distance += distance // 2

    def _search_back_to(self, timestamp: str | None) -> None:
        """Search as far as the sample beyond the last one that is not older than this."""
        newer = [n for n, (_, time) in enumerate(self._samples) if timestamp and time >= timestamp]
        if newer:
            del self._samples[: newer[-1] + 1]
            start = lines.line_start(self._file.file, self._samples[0][0] if self._samples else 0)
            self.search(start, start)

    def _note_uuids(self, start: int, end: int) -> None:
        find_all = re.compile(_UUID).findall
        for offset, _, line in lines.forward(self._file.file, start, end):
            for uuid in find_all(line or b""):
                self._unread.setdefault(uuid.decode(errors="replace"), []).append(offset)

    def _note(self, offset: int, record: Json) -> int:
        """Return the offset of the first known record that is the same as this one."""
        if (name := identity(record)) is None:
            return offset
        said = [(event.kind, event.tool_use_id or event.text) for event in classify(record)]
        fingerprint = hash((record.get("uuid"), name, *said))
        self._first[fingerprint] = min(self._first.get(fingerprint, offset), offset)
        return self._first[fingerprint]
