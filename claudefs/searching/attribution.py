"""Which session each passage counts for: a copy for none, a description for the one described."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import groupby
from operator import itemgetter

from claudefs.searching.index import PLACE_BITS, SearchIndex, ids_of
from claudefs.transcript.file import Transcript
from claudefs.transcript.hashes import id_hash, unpack_hashes
from claudefs.transcript.ownership import rank_of

_FORKS_TITLE = r" \((Branch|Fork)( [0-9]+)?\)$"  # the client's addition to the original's title
_NAMED_COPIES = "SELECT id, forked_from FROM sources INDEXED BY forks WHERE forked_from NOT NULL"
_SHARED = "SELECT identity, id FROM shared CROSS JOIN sources USING (identity) ORDER BY identity"


def copies_in(index: SearchIndex) -> set[int]:
    """The passages that are repeats, or another file's by `transcript/ownership.py`."""
    files = index.files
    mains = {file.main.owner: file.main for file in files.values()}
    originals: dict[int, Transcript] = {}  # by passage
    for passage, session_id in index.db.execute(_NAMED_COPIES):
        if session_id in mains:
            originals[passage] = mains[session_id]
    for _, rows in groupby(index.db.execute(_SHARED), itemgetter(0)):
        holders = {passage: files[passage >> PLACE_BITS] for _, passage in rows}
        first = min(holders, key=lambda passage: (rank_of(holders[passage]), passage))
        owner = holders.pop(first)
        originals |= dict.fromkeys(holders, owner)
    forks = {(passage >> PLACE_BITS, original) for passage, original in originals.items()}
    titles = {ids_of(n)[0] for n, original in forks if _has_copied_title(index, files[n], original)}
    return titles.union(originals)


def _has_copied_title(index: SearchIndex, fork: Transcript, original: Transcript) -> bool:
    title = index.known[fork.path].title
    if not title or fork is original.main:
        return False
    known = index.known[original.path]
    return title in (known.title, known.opening) or bool(re.search(_FORKS_TITLE, title))


def sessions_titled(index: SearchIndex, titles: Mapping[int, str | None]) -> dict[int, Transcript]:
    """The session that each title is about, if any, given the uuid of the record that it names.

    Only an old client's description names one, which may be of any session in its folder.
    """
    sessions = {}
    described: defaultdict[str, dict[int, list[int]]] = defaultdict(dict)  # by folder and leaf
    for passage, uuid in titles.items():
        file = index.files[passage >> PLACE_BITS]
        if uuid:
            described[file.folder].setdefault(id_hash(uuid), []).append(passage)
        else:
            sessions[passage] = file.main
    for (folder, leaf), file in _holders(index, described).items():
        sessions |= dict.fromkeys(described[folder][leaf], file)
    return sessions


def _holders(
    index: SearchIndex, leaves: Mapping[str, Collection[int]]
) -> dict[tuple[str, int], Transcript]:
    """For each folder and the hash of a uuid in it, the session that owns that record."""
    holders: dict[tuple[str, int], Transcript] = {}
    wanted = {folder: set(hashes) for folder, hashes in leaves.items()}
    near = {n: f for n, f in index.files.items() if f.folder in wanted and not f.agent_id}
    query = f"""
    SELECT id >> {PLACE_BITS}, uuids FROM stretches
    WHERE id >> {PLACE_BITS} IN ({", ".join(map(str, near))})
    """
    for number, uuids in index.db.execute(query) if near else ():
        folder, main = near[number].folder, near[number].main
        for leaf in wanted[folder].intersection(unpack_hashes(uuids)):
            other = holders.setdefault((folder, leaf), main)
            if other is not main and rank_of(main) < rank_of(other):
                holders[folder, leaf] = main
    return holders
