"""Finding the sessions that fit some words best.

FTS5 gives each passage its BM25 for each term. A session is ranked by how much of that it has
for its length, and a little by its best passage, in which several terms may stand together.
The leading sessions then gain for each passage that has a word in the very form that was typed,
and the more, the shorter that passage is.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import datetime
from heapq import nlargest
from math import fsum, log1p
from typing import Any, NamedTuple
from unicodedata import normalize

from claudefs.base.root import Root, RootOrPath, as_roots
from claudefs.index.index import Index
from claudefs.index.words import FIELDS, PLACE_BITS, Words, with_words, words_file
from claudefs.model.sessions import SearchResult, Session
from claudefs.redaction import Redactor
from claudefs.searching.indexing import SearchIndex
from claudefs.searching.words import Marker, any_of, terms_of
from claudefs.sessions.files import project_folders, transcripts_of
from claudefs.sessions.listing import Listed, Listing
from claudefs.sessions.narrowing import Narrowing
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.transcript.file import Transcript

# benchmarks/search_quality.py measures the effect of these.
_WEIGHTS = {"title": 4, "prompt": 2, "plan": 1, "reply": 1, "mail": 1, "path": 0.3}
_TITLE_COUNTS_AS = 60  # passages
_ALL_IN_TITLE = 3
_SCALE = 60
_AS_TYPED = 15_000  # a passage with the form that was typed scores this, divided by its length
_SHORTEST_PASSAGE = 20  # characters are added to each
_LEADERS = 30
_SHORTEST_SESSION = 10  # messages are added to each, so that a short one does not win by chance
_BEST_PASSAGE = 0.1
_HALF_SCORE = 20  # the relevance that gives a score of a half

# As a subquery this needs `LIMIT -1`. Else SQLite merges it into the outer query, and bm25() fails.
_SCORES = f"""
SELECT rowid AS id, -bm25(words, {", ".join(str(_WEIGHTS[name]) for name in FIELDS)}) AS score
FROM words(?) WHERE +rowid NOT IN copies
"""
# The same, of only the passages that a second query finds too.
_SCORES_AMONG = f"{_SCORES} AND +rowid IN (SELECT rowid FROM words(?))"
_TITLE_SCORES = (
    f"SELECT id, score, describes FROM ({_SCORES} LIMIT -1) LEFT JOIN sources USING (id)"
)
_FACTS_SHARE = 0.5  # of the time of a first search


class Best(NamedTuple):
    """The passage that fits best among some. Its file's path settles a tie."""

    score: float = 0
    path: str = ""
    passage: int | None = None


@dataclass
class Fit:
    """How well a session fits. Its dictionaries go by term."""

    scores: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    best_for: dict[str, Best] = field(default_factory=dict)
    in_title: int = 0  # how many of the terms
    best: Best = field(default_factory=Best)
    score: float = 0

    @property
    def passages(self) -> list[int]:
        """The passages worth showing, the best first."""
        ranked = [self.best, *sorted(self.best_for.values(), reverse=True)]
        return list(dict.fromkeys(best.passage for best in ranked if best.passage))


def rank(index: SearchIndex, typed: dict[str, str]) -> dict[Transcript, Fit]:
    """The sessions that hold any term, by their main files."""
    terms, copies = list(typed), index.copies()
    index.db.execute("CREATE TEMP TABLE copies (id INTEGER PRIMARY KEY)")
    index.db.executemany("INSERT INTO copies VALUES (?)", zip(copies))
    fits: defaultdict[Transcript, Fit] = defaultdict(Fit)
    for term in terms:
        for session, total, best in _in_messages(index, _SCORES, term):
            fit = fits[session]
            fit.scores[term].append(total)
            fit.best_for[term] = max(best, fit.best_for.get(term, best))
            fit.best = max(best, fit.best)
    if len(terms) > 1:  # a passage with several terms scores their sum
        for session, _, best in _in_messages(index, _SCORES_AMONG, any_of(terms), _two_of(terms)):
            fits[session].best = max(best, fits[session].best)
    for (session, term), score in _in_titles(index, terms).items():
        fits[session].scores[term].append(score * _TITLE_COUNTS_AS)
        fits[session].in_title += 1
    lengths = _lengths(index)
    for session, fit in fits.items():
        fit.score = _score(fit, lengths[session], len(terms))
    leaders = nlargest(_LEADERS, fits, key=lambda session: (fits[session].score, session.path))
    for term in terms:
        for session, score in _as_typed(index, term, typed[term], set(leaders)):
            fits[session].scores[term].append(score)
    for session in leaders:
        fits[session].score = _score(fits[session], lengths[session], len(terms))
    return fits


def _score(fit: Fit, length: int, terms: int) -> float:
    """Between 0 and 1, and 1 more for a session that has all the terms."""
    relevance = _BEST_PASSAGE * fit.best.score
    if fit.in_title == terms:
        relevance += _ALL_IN_TITLE
    for _, scores in sorted(fit.scores.items()):
        relevance += log1p(_SCALE * fsum(scores) / (length + _SHORTEST_SESSION))
    share = relevance / (relevance + _HALF_SCORE)
    return round(share + 1 if len(fit.scores) == terms else share, 4)


def _two_of(terms: list[str]) -> str:
    """A query for at least two of the terms. Halving them keeps it short."""
    halves = terms[: len(terms) // 2], terms[len(terms) // 2 :]
    one_of_each = " AND ".join(map(any_of, halves))
    return any_of([one_of_each, *(_two_of(half) for half in halves if len(half) > 1)])


def _in_messages(
    index: SearchIndex, scores: str, *queries: str
) -> Iterator[tuple[Transcript, float, Best]]:
    """For each file with a match: its session, its total score and its best passage.

    `scores` is the SQL that scores passages, and takes the FTS5 `queries`.
    """
    by_file = f"""
    SELECT id >> {PLACE_BITS}, sum(score), max(score), id FROM ({scores} LIMIT -1) GROUP BY 1
    """
    in_messages = [f"-title: ({query})" for query in queries]
    for number, total, score, passage in index.db.execute(by_file, in_messages):
        file = index.files[number]
        yield file.main, total * _lift(score), Best(score, file.path, passage)


def _lift(score: float) -> float:
    """A factor for a word that FTS5 scores near zero, because half of the passages have it."""
    return 1e5 if score < 1e-5 else 1


def _in_titles(index: SearchIndex, terms: list[str]) -> dict[tuple[Transcript, str], float]:
    """For each session and term, the best score among the session's titles."""
    found = {
        term: index.db.execute(_TITLE_SCORES, (f"title: {term}",)).fetchall() for term in terms
    }
    leaves = {passage: leaf for rows in found.values() for passage, _, leaf in rows}
    sessions = index.sessions_titled(leaves)
    best: dict[tuple[Transcript, str], float] = {}
    for term, rows in found.items():
        for passage, score, _ in rows:
            if session := sessions.get(passage):
                best[session, term] = max(score * _lift(score), best.get((session, term), 0))
    return best


def _as_typed(
    index: SearchIndex, term: str, typed: str, sessions: set[Transcript]
) -> Iterator[tuple[Transcript, float]]:
    """A session and a score for each of these sessions' passages that has the term as typed."""
    word = re.escape(normalize("NFC", typed).lower())
    alone = re.compile(f"{word}(?<![a-z0-9_]{word})(?![a-z0-9_])")  # a literal start is quickest
    numbers = ", ".join(str(n) for n, file in index.files.items() if file.main in sessions)
    query = f"""
    SELECT id, field, text FROM words(?) CROSS JOIN passages ON id = words.rowid
    WHERE words.rowid >> {PLACE_BITS} IN ({numbers}) AND +words.rowid NOT IN copies
    """
    for passage, name, text in index.db.execute(query, (f"-title: {term}",)):
        if alone.search(normalize("NFC", text).lower()):
            score = _AS_TYPED * _WEIGHTS[name] / (len(text) + _SHORTEST_PASSAGE)
            yield index.files[passage >> PLACE_BITS].main, score


def _lengths(index: SearchIndex) -> Counter[Transcript]:
    """How many messages of its own each session has."""
    query = "SELECT id FROM copies CROSS JOIN sources USING (id) WHERE is_message"
    copied = Counter(passage >> PLACE_BITS for (passage,) in index.db.execute(query))
    lengths: Counter[Transcript] = Counter()
    for number, file in index.files.items():
        lengths[file.main] += index.known(file).messages - copied.get(number, 0)
    return lengths


def search(
    root: RootOrPath,
    words: str | Iterable[str],
    *,
    project: ProjectName = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    limit: int | None = None,
    redact: bool | Redactor = False,
    **narrowing: Any,
) -> list[SearchResult]:
    """The sessions that hold any of the words, the best first. Those with all of them lead.

    `words` is a string with its phrases in double quotes, or a list of words and phrases.
    """
    root, scope, terms = as_roots(root), Scope(project), terms_of(words)
    wanted = Narrowing(
        SearchResult, since=since, until=until, limit=limit, redact=redact, **narrowing
    )

    def is_wanted(found: Listed) -> bool:
        is_listed = found.is_in(scope) and not found.is_hidden
        return is_listed and listing.is_in_period(found, wanted.period)

    def results(stored: Words) -> list[SearchResult]:
        passages = SearchIndex(stored, index, listing.titles, files)
        passages.update(_in_stage(root, _FACTS_SHARE, 1))
        fits = rank(passages, terms)
        ranked = sorted(fits, key=lambda f: (fits[f].score, f.last_active(), f.path), reverse=True)
        found = listing.first(ranked, is_wanted, wanted.limit_unsorted)
        listing.measure([each.session for each in found])
        with closing(Marker(terms)) as marker:
            made = [
                _result(stored, session, fits[file], marker, wanted.redactor)
                for session, _, file in found
                if file
            ]
        made = listing.redacted(wanted.chosen(made), wanted.redactor)
        return [replace(each, snippet=each.snippet or each.title) for each in made]

    with Index(_in_stage(root, 0, _FACTS_SHARE)) as index:
        listing = Listing(index, project_folders(root))
        files = transcripts_of(listing.sessions)
        index.summaries(files)
        index.report_damage(list(filter(scope.holds_file, files)))
        # Words are kept only where the index is, which erases them with their transcripts.
        return with_words(words_file(root) if index.cache.is_lasting else None, results)


def _in_stage(root: Root, start: float, end: float) -> Root:
    """The same root, whose progress is a part of the whole."""
    staged = copy(root)
    staged.on_progress = lambda share: root.on_progress(start + share * (end - start))
    return staged


def _result(
    stored: Words, session: Session, fit: Fit, marker: Marker, redactor: Redactor | None
) -> SearchResult:
    texts = map(stored.text, fit.passages)
    if redactor:  # secrets go before a text is cut, since half of one would not be recognised
        redactor.note_directory(session.project)
        texts = map(redactor.text, texts)
    snippet = marker.snippet(texts)
    return SearchResult(**vars(session), score=fit.score, snippet=snippet)
