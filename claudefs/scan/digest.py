"""Folding one transcript into the blobs that the cache keeps. Workers run this."""

import os
import time
from typing import NamedTuple
from zlib import crc32

from claudefs import codec
from claudefs.disk import lines
from claudefs.errors import Damage, unreadable
from claudefs.scan.cache import Part
from claudefs.scan.scanner import UNSETTLED, stamp_of
from claudefs.transcript.fold import Fold
from claudefs.transcript.records import RecordFile
from claudefs.transcript.responses import pack_totals
from claudefs.transcript.source import Transcript
from claudefs.transcript.summary import Summary, pack_digests

_EDGE = 4096
# A file can change again within one tick of the clock that stamps it, and keep its times.
_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000


class Job(NamedTuple):
    path: str
    earlier: dict[Part, bytes] | None  # of the same file when it was shorter


def digest_file(job: Job) -> tuple[str, dict[Part, bytes]] | Damage:
    """The file's stamp and parts, or why it has none."""
    try:
        with RecordFile(job.path) as file:
            now, status = time.time_ns(), os.fstat(file.file.fileno())
            transcript = Transcript(job.path, status=status)
            parts = _fold(file, transcript, job.earlier)
    except OSError as error:
        return unreadable(job.path, error)
    tick = _TICK_NS if status.st_ctime_ns % 10**9 else _COARSE_TICK_NS
    settled = abs(now - status.st_ctime_ns) > tick
    return stamp_of(transcript) + ("" if settled else UNSETTLED), parts


def _fold(
    file: RecordFile, transcript: Transcript, earlier: dict[Part, bytes] | None
) -> dict[Part, bytes]:
    fold, uuids = Fold(Summary(), {}, transcript.agent_id), b""
    if earlier:
        summary = Summary(**codec.loads_ours(earlier["summary"]))
        if summary.edges == _edges(file, summary.offset):
            responses = {row[0]: row for row in codec.loads_ours(earlier["responses"])}
            fold, uuids = Fold(summary, responses, transcript.agent_id), earlier["uuids"]
    if fold.run(file, transcript.size):
        fold.summary.edges = _edges(file, fold.summary.offset)
    else:
        fold.summary.edges = None
    rows = list(fold.responses.values())
    blank = vars(Summary())
    return {
        "summary": codec.dumps({k: v for k, v in vars(fold.summary).items() if v != blank[k]}),
        "uuids": uuids + pack_digests(fold.uuids),
        "totals": pack_totals(rows),
        "responses": codec.dumps(rows),
    }


def _edges(file: RecordFile, end: int) -> int:
    size = min(_EDGE, end)
    return crc32(lines.read_at(file.file, 0, size) + lines.read_at(file.file, end - size, size))
