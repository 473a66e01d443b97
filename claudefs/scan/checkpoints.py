"""Keeping up with one large transcript that is shown again and again while it grows.

To resume its summary in the usual way is to unpack and store every response: 130 ms at 200 MB.
A checkpoint has only the latest ones, and the totals of the rest. Whatever reaches further back
is left to the usual way.
"""

import marshal
from typing import NamedTuple

from claudefs.root import layout_holding
from claudefs.scan.cache import Part
from claudefs.scan.scanner import Scanner
from claudefs.scan.stamps import has_grown_from, size_in, stamp_of, will_show_change
from claudefs.transcript.charges import joined_totals, pack_totals, unpack_totals
from claudefs.transcript.file import Transcript
from claudefs.transcript.hashes import unpack_hashes
from claudefs.transcript.responses import ResponseLog, charges_of
from claudefs.transcript.summary import Summary

_LEAST_SIZE = 8 << 20
_LATEST = 50  # responses, which later lines may still add to
_MOST_LATEST_BYTES = 200_000
_WORTH_STORING = 1 << 18  # fewer new bytes are read again sooner than a checkpoint is written


class _Checkpoint(NamedTuple):
    """The parts of a file as if it held only its latest responses, and the others' totals."""

    parts: dict[Part, bytes]
    settled: bytes


def catch_up(scanner: Scanner, file: Transcript) -> None:
    """Give the scanner this file's summary, uuids and totals. No answer changes."""
    is_stored = scanner.root.cache and layout_holding(scanner.root, file.path)
    if file.size < _LEAST_SIZE or not is_stored:
        return
    is_sure = will_show_change(file.ctime_ns)
    stamp, blob = scanner.cache.load("checkpoint", [file.path]).get(file.path, ("", b""))
    checkpoint = _Checkpoint(*marshal.loads(blob)) if blob else None
    if stamp != stamp_of(file):
        resumed = _resumed(file, checkpoint) if checkpoint and has_grown_from(file, stamp) else None
        is_worth_storing = not resumed or file.size - size_in(stamp) > _WORTH_STORING
        checkpoint = resumed or _made(scanner, file)
        if checkpoint and is_sure and is_worth_storing:
            packed = marshal.dumps(tuple(checkpoint))
            scanner.cache.store([(file.path, stamp_of(file), {"checkpoint": packed})])
    if checkpoint:
        totals = joined_totals(checkpoint.settled, checkpoint.parts["totals"])
        scanner.adopt(file, {**checkpoint.parts, "totals": totals})


def _made(scanner: Scanner, file: Transcript) -> _Checkpoint | None:
    parts: dict[Part, bytes] = {}
    for part in ("responses", "summary", "uuids"):
        if (blob := scanner.blobs(part, [file]).get(file.path)) is None:
            return None
        parts[part] = blob
    log = ResponseLog.unpack(parts["responses"])
    settled, log.responses = log.responses[:-_LATEST], log.responses[-_LATEST:]
    settled_totals, parts["totals"] = (
        pack_totals(charges_of(some), [response.id for response in some])
        for some in (settled, log.responses)
    )
    parts["responses"] = log.pack()
    return _Checkpoint(parts, settled_totals)


def _resumed(file: Transcript, earlier: _Checkpoint) -> _Checkpoint | None:
    """The checkpoint with what was appended, or None if that may concern a settled response."""
    from claudefs.scan.summarise import Job, summarise_file  # deferred: it costs over 5 ms

    if len(earlier.parts["responses"]) > _MOST_LATEST_BYTES:
        return None
    try:
        with file.open() as opened:
            if not Summary.unpack(earlier.parts["summary"]).is_start_of(opened):
                return None
    except OSError:
        return None
    result = summarise_file(Job(file.path, file.size, file.ctime_ns, earlier.parts))
    if not isinstance(result, tuple):
        return None
    parts, known = result[1], earlier.parts["uuids"]
    latest = ResponseLog.unpack(parts["responses"]).responses
    ids, new_uuids = unpack_totals(parts["totals"]).ids, unpack_hashes(parts["uuids"][len(known) :])
    reaches_back = (
        not set(new_uuids).isdisjoint(unpack_hashes(known))
        or not set(ids).isdisjoint(unpack_totals(earlier.settled).ids)
        or any(not response.main.responses for response in latest)  # a stream's own totals
    )
    return None if reaches_back else _Checkpoint(parts, earlier.settled)
