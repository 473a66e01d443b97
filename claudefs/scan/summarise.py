"""Folding one transcript into the blobs that the cache keeps. Workers run this."""

from typing import NamedTuple

from claudefs.errors import Damage, has_vanished, ignore, unreadable
from claudefs.scan.cache import Part
from claudefs.scan.stamps import will_show_change
from claudefs.transcript.charges import pack_totals
from claudefs.transcript.file import Transcript
from claudefs.transcript.fold import Fold
from claudefs.transcript.records import RecordFile
from claudefs.transcript.responses import ResponseLog, charges_of
from claudefs.transcript.summary import Summary, checksum_edges


class Job(NamedTuple):
    """A file as it was listed. What was appended since is left for next time."""

    path: str
    size: int
    ctime_ns: int
    earlier: dict[Part, bytes] | None  # of the same file when it was shorter


def summarise_file(job: Job) -> tuple[bool, dict[Part, bytes]] | Damage | None:
    """Fold a file into its parts. Also say whether its times are sure to show the next change.

    A file that is gone gives None.
    """
    has_sure_times = will_show_change(job.ctime_ns)
    try:
        with RecordFile(job.path) as file:
            return has_sure_times, _fold(file, min(job.size, file.size), job.earlier)
    except OSError as error:
        return None if has_vanished(job.path, error) else unreadable(job.path, error)


def _fold(file: RecordFile, size: int, earlier: dict[Part, bytes] | None) -> dict[Part, bytes]:
    agent_id = Transcript(file.path).agent_id
    fold = Fold(Summary(), ResponseLog(), agent_id)
    if earlier:
        summary = Summary.unpack(earlier["summary"])
        if summary.offset <= size and summary.is_start_of(file):
            log = ResponseLog.unpack(earlier["responses"])
            fold = Fold(summary, log, agent_id, earlier["uuids"])
    if fold.run(file, size):
        fold.summary.edges = checksum_edges(file, fold.summary.offset)
    else:
        fold.summary.edges = None
    file.on_damage = ignore  # else the file and the fold keep each other alive
    responses = fold.responses.responses
    ids, is_undamaged = [each.id for each in responses], not fold.summary.damage(file.path)
    return {
        "summary": fold.summary.pack(),
        "uuids": bytes(fold.uuids),
        "totals": pack_totals(charges_of(responses), ids, is_undamaged=is_undamaged),
        "responses": fold.responses.pack(),
    }
