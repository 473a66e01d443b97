"""Reading what a sieve keeps of a transcript, with its titles and the uuids of all its records."""

from collections.abc import Iterator

from claudefs.codec import as_text
from claudefs.disk import lines
from claudefs.disk.jsonl import Entry
from claudefs.errors import ignore
from claudefs.transcript.records import RecordFile
from claudefs.transcript.sieve import NOT_UNDERSTOOD, Sieve, decode_line

TITLE_TYPES = ("custom-title", "ai-title")

_ALWAYS_KEPT = frozenset({*TITLE_TYPES, "summary"})


def skim(file: RecordFile, start: int, end: int, sieve: Sieve, uuids: list[str]) -> Iterator[Entry]:
    """Yield the records between two offsets that may be wanted, and add every uuid to `uuids`."""
    for offset, batch in lines.batches(file.file, start, end):
        for raw in batch or ():
            try:
                line = decode_line(raw)
            except NOT_UNDERSTOOD:
                entries = file.decode(offset, raw, ignore)
                uuids += filter(None, (as_text(record.get("uuid")) for _, _, record in entries))
                yield from entries
            else:
                if line.uuid:
                    uuids.append(line.uuid)
                if line.type in _ALWAYS_KEPT or sieve.keeps(line, raw):
                    yield from file.decode(offset, raw, ignore)
            offset += len(raw)
