"""Ranking sessions by their passages.

FTS5 gives each passage its BM25 for each term. A session is ranked by how much of that it has
for its length, and a little by its best passage, in which several terms may stand together.
"""

import re
import sqlite3
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import groupby
from math import log1p
from operator import itemgetter
from typing import NamedTuple

from claudefs.searching.index import FIELDS, PLACE_BITS, ids_of
from claudefs.transcript.file import Transcript
from claudefs.transcript.ownership import rank_of

# These were tuned with benchmarks/search_quality.py.
_WEIGHTS = {"title": 4, "prompt": 2, "plan": 1, "reply": 1, "mail": 1, "path": 0.3}
_TITLE_COUNTS_AS = 3  # passages
_SCALE = 30
_SHORTEST_SESSION = 10  # passages are added to each, so that a short one does not win by chance
_BEST_PASSAGE = 0.1
_HALF_SCORE = 10  # the relevance that gives a score of a half

_FORKS_TITLE = r" \((Branch|Fork)( [0-9]+)?\)$"  # the client's addition to the original's title
_BM25 = f"-bm25(passages, {', '.join(str(_WEIGHTS[name]) for name in FIELDS)})"
# For each file: the sum of its passages' scores, the best of them, and that passage.
# The limit keeps SQLite from merging the two queries, which bm25() does not allow.
_BY_FILE = f"""
SELECT id >> {PLACE_BITS}, sum(score), max(score), id FROM (
    SELECT rowid AS id, {_BM25} AS score FROM passages(?)
    WHERE +rowid NOT IN copies AND rowid & {(1 << PLACE_BITS) - 1} LIMIT -1
) GROUP BY 1
"""
_TITLES = f"SELECT rowid, {_BM25} FROM passages('title: ' || ?) WHERE +rowid NOT IN copies"


class Best(NamedTuple):
    """The passage that fits best among some. Its file's path settles a tie."""

    score: float = 0
    path: str = ""
    passage: int | None = None


@dataclass
class Fit:
    """How well a session fits. The dictionaries have the terms that it holds."""

    totals: dict[str, float] = field(default_factory=dict)
    best_for: dict[str, Best] = field(default_factory=dict)
    best: Best = field(default_factory=Best)
    score: float = 0

    @property
    def passages(self) -> list[int]:
        """The passages worth showing, the best first."""
        ranked = [self.best, *sorted(self.best_for.values(), reverse=True)]
        return list(dict.fromkeys(best.passage for best in ranked if best.passage))


def rank(
    db: sqlite3.Connection, files: dict[int, Transcript], titles: dict[str, str], terms: list[str]
) -> dict[str, Fit]:
    """The sessions that hold any term, by the path of their main file."""
    copies = _copies(db, files, titles)
    db.execute("CREATE TEMP TABLE copies (passage INTEGER PRIMARY KEY)")
    db.executemany("INSERT INTO copies VALUES (?)", zip(copies))
    fits: defaultdict[str, Fit] = defaultdict(Fit)
    for term in terms:
        for file, total, best in _by_file(db, files, term):
            fit = fits[file.main.path]
            fit.totals[term] = fit.totals.get(term, 0) + total
            fit.best_for[term] = max(best, fit.best_for.get(term, best))
        for passage, score in db.execute(_TITLES, (term,)):
            if titled := files.get(passage >> PLACE_BITS):
                totals = fits[titled.path].totals
                totals[term] = totals.get(term, 0) + score * _TITLE_COUNTS_AS
    for file, _, best in _by_file(db, files, " OR ".join(terms)):
        fit = fits[file.main.path]
        fit.best = max(best, fit.best)
    lengths = _lengths(db, files, copies)
    for path, fit in fits.items():
        fit.score = _score(fit, lengths[path], has_all=len(fit.totals) == len(terms))
    return fits


def _score(fit: Fit, length: int, *, has_all: bool) -> float:
    """Between 0 and 1, and 1 more for a session that has all the terms."""
    densities = (total / (length + _SHORTEST_SESSION) for total in fit.totals.values())
    relevance = sum(log1p(_SCALE * density) for density in densities)
    relevance += _BEST_PASSAGE * fit.best.score
    share = relevance / (relevance + _HALF_SCORE)
    return round(share + 1 if has_all else share, 4)


def _by_file(
    db: sqlite3.Connection, files: dict[int, Transcript], query: str
) -> list[tuple[Transcript, float, Best]]:
    """Each file with a match, its total and its best passage; by path, so that sums never vary."""
    found = [
        (file, total, Best(score, file.path, passage))
        for number, total, score, passage in db.execute(_BY_FILE, (query,))
        if (file := files.get(number))
    ]
    return sorted(found, key=lambda row: row[0].path)


def _lengths(
    db: sqlite3.Connection, files: dict[int, Transcript], copies: set[int]
) -> Counter[str]:
    """How many passages of its own each session has."""
    counts = Counter(dict(db.execute("SELECT number, passages FROM files")))
    counts.subtract(passage >> PLACE_BITS for passage in copies)
    lengths: Counter[str] = Counter()
    for number, file in files.items():
        lengths[file.main.path] += max(counts[number], 0)
    return lengths


def _copies(
    db: sqlite3.Connection, files: dict[int, Transcript], titles: dict[str, str]
) -> set[int]:
    """The passages that belong to another file, by the rules of `transcript/ownership.py`."""
    mains = {file.main.owner: file.main for file in files.values()}
    originals: dict[int, Transcript] = {}  # by passage
    named = "SELECT passage, forked_from FROM records INDEXED BY forks WHERE forked_from NOT NULL"
    for passage, session_id in db.execute(named):
        if session_id in mains:
            originals[passage] = mains[session_id]
    shared = db.execute(
        f"""SELECT identity, passage, passage >> {PLACE_BITS} FROM records WHERE identity IN (
            SELECT identity FROM records WHERE identity NOT NULL GROUP BY 1 HAVING count(*) > 1
        ) ORDER BY identity"""
    )
    for _, rows in groupby(shared, itemgetter(0)):
        holders = {passage: files[number] for _, passage, number in rows if number in files}
        if len(set(holders.values())) > 1:
            owner = min(holders.values(), key=rank_of)
            originals |= {passage: owner for passage, file in holders.items() if file is not owner}
    copies = set(originals)
    for number, original in {(passage >> PLACE_BITS, file) for passage, file in originals.items()}:
        fork = files.get(number)
        title = titles.get(fork.path, "") if fork and fork is not original.main else ""
        if title and (title == titles.get(original.path) or re.search(_FORKS_TITLE, title)):
            copies.add(ids_of(number)[0])
    return copies
