"""Folding one transcript into the blobs that the cache keeps. Workers run this."""

import time
from typing import NamedTuple
from zlib import crc32

from claudefs import codec
from claudefs.disk import lines
from claudefs.errors import Damage, ignore, unreadable
from claudefs.scan.cache import Part
from claudefs.transcript.file import Transcript
from claudefs.transcript.fold import Fold
from claudefs.transcript.records import RecordFile
from claudefs.transcript.responses import pack_totals
from claudefs.transcript.summary import Summary, pack_hashes

_BLANK = vars(Summary())
_EDGE = 4096
# A file can change again within one tick of the clock that stamps it, and keep its times.
_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000


class Job(NamedTuple):
    """A file as it was listed. What was appended since is left for next time."""

    path: str
    size: int
    ctime_ns: int
    earlier: dict[Part, bytes] | None  # of the same file when it was shorter


def summarise_file(job: Job) -> tuple[bool, dict[Part, bytes]] | Damage:
    """Whether the file's times can be trusted to show the next change, and its parts."""
    tick = _TICK_NS if job.ctime_ns % 10**9 else _COARSE_TICK_NS
    is_settled = abs(time.time_ns() - job.ctime_ns) > tick
    try:
        with RecordFile(job.path) as file:
            return is_settled, _fold(file, min(job.size, file.size), job.earlier)
    except OSError as error:
        return unreadable(job.path, error)


def _fold(file: RecordFile, size: int, earlier: dict[Part, bytes] | None) -> dict[Part, bytes]:
    agent_id = Transcript(file.path).agent_id
    fold, uuids = Fold(Summary(), {}, agent_id), b""
    if earlier:
        summary = Summary(**codec.loads_ours(earlier["summary"]))
        if summary.offset <= size and summary.edges == _edges(file, summary.offset):
            responses = {row[0]: row for row in codec.loads_ours(earlier["responses"])}
            fold, uuids = Fold(summary, responses, agent_id), earlier["uuids"]
    if fold.run(file, size):
        fold.summary.edges = _edges(file, fold.summary.offset)
    else:
        fold.summary.edges = None
    file.on_damage = ignore  # else the file and the fold keep each other alive
    rows = list(fold.responses.values())
    return {
        "summary": codec.dumps({k: v for k, v in vars(fold.summary).items() if v != _BLANK[k]}),
        "uuids": uuids + pack_hashes(fold.uuids),
        "totals": pack_totals(rows),
        "responses": codec.dumps(rows),
    }


def _edges(file: RecordFile, end: int) -> int:
    size = min(_EDGE, end)
    return crc32(lines.read_at(file.file, 0, size) + lines.read_at(file.file, end - size, size))
