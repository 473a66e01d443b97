"""Finding the sessions that some others may have been forked from."""

from bisect import bisect_left

from claudefs.root import Root, quietly
from claudefs.scan.scanner import Scanner
from claudefs.sessions.files import SessionFiles
from claudefs.sessions.newest import could_be_from, is_large
from claudefs.times import from_epoch, to_epoch
from claudefs.transcript.file import Transcript
from claudefs.transcript.hashes import id_hash, unpack_hashes

DISORDER_SECONDS = 60  # by which the timestamps of a file may run out of order


def originals_among(
    root: Root, candidates: list[SessionFiles], sessions: list[SessionFiles]
) -> list[SessionFiles]:
    """The candidates that hold the first message of one of the sessions.

    A fork opens with a copied message, so these are the only ones that can own a record in it.
    """
    openings = [session.main.opening for session in sessions]
    mains = [session.main for session in candidates]
    if is_large(mains):
        starts = sorted(opening.created for opening in openings if opening.created)
        mains = [file for file in mains if _was_open_at_one_of(starts, file)]
    with Scanner(quietly(root)) as scanner:
        held = scanner.blobs("uuids", mains)
    firsts = {id_hash(opening.first_uuid) for opening in openings if opening.first_uuid}
    sharing = {path for path, uuids in held.items() if not firsts.isdisjoint(unpack_hashes(uuids))}
    return [session for session in candidates if session.main.path in sharing]


def _was_open_at_one_of(times: list[str], file: Transcript) -> bool:
    """Whether one of these sorted times lies between a file's first record and its last write."""
    first = file.opening.first_dated
    began = from_epoch(to_epoch(first) - DISORDER_SECONDS) if first else ""
    place = bisect_left(times, began)
    return place < len(times) and could_be_from(file, times[place])
