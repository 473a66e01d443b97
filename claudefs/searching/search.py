"""Finding the sessions that fit some words best."""

import sqlite3
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from datetime import datetime
from itertools import islice

from claudefs.base.root import Root, RootOrPath, as_roots
from claudefs.base.times import Period
from claudefs.index.index import Index
from claudefs.index.words import TEXT, Words, with_words, words_file
from claudefs.model.search import SearchResult
from claudefs.model.sessions import Session
from claudefs.redaction import Redactor, as_redactor
from claudefs.searching.indexing import SearchIndex
from claudefs.searching.ranking import Fit, rank
from claudefs.searching.words import from_indexed, mark, snippet_of, terms_of
from claudefs.sessions.files import project_folders, transcripts_of
from claudefs.sessions.listing import Listed, Listing
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.sessions.titles import redacted_title
from claudefs.transcript.file import Transcript
from claudefs.transcript.summary import Title

_SNIPPETS_AT_ONCE = 25
_FACTS_SHARE = 0.5  # of the time of a first search


def search(
    root: RootOrPath,
    words: str | Iterable[str],
    *,
    project: ProjectName = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    limit: int | None = None,
    redact: bool | Redactor = False,
) -> list[SearchResult]:
    """The sessions that hold any of the words, the best first. Those with all of them lead.

    `words` is a string with its phrases in double quotes, or a list of words and phrases.
    """
    root, scope, period = as_roots(root), Scope(project), Period(since, until)
    terms, redactor = terms_of(words), as_redactor(redact)

    def is_wanted(listed: Listed) -> bool:
        session = listed.session
        is_inside = scope.holds(session.project, session.folder) and session.modified in period
        return is_inside and not listed.is_hidden

    def results(stored: Words) -> list[SearchResult]:
        passages = SearchIndex(stored, index, listing.titles, files)
        passages.update(_in_stage(root, _FACTS_SHARE, 1))
        fits = rank(passages, terms)
        ranked = sorted(fits, key=lambda f: (fits[f].score, f.last_active(), f.path), reverse=True)
        found = listing.first(ranked, is_wanted, limit)
        listing.measure([each.session for each in found])
        fitting = [(each.file, each.session, fits[each.file]) for each in found if each.file]
        return list(_with_snippets(stored.db, fitting, terms, redactor))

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


def _with_snippets(
    db: sqlite3.Connection,
    found: list[tuple[Transcript, Session, Fit]],
    terms: list[str],
    redactor: Redactor | None,
) -> Iterator[SearchResult]:
    """Secrets go before a text is cut, since half of one would not be recognised."""
    for start in range(0, len(found), _SNIPPETS_AT_ONCE):
        batch = found[start : start + _SNIPPETS_AT_ONCE]
        texts = [_text(db, passage) for _, _, fit in batch for passage in fit.passages]
        sessions = [_redacted(*each[:2], redactor) if redactor else each[1] for each in batch]
        marked = iter(mark(list(map(redactor.text, texts)) if redactor else texts, terms))
        for shown, (_, _, fit) in zip(sessions, batch, strict=True):
            snippet = snippet_of(list(islice(marked, len(fit.passages)))) or shown.title
            yield SearchResult(**vars(shown), score=fit.score, snippet=snippet)


def _text(db: sqlite3.Connection, passage: int) -> str:
    query = f"SELECT {TEXT} FROM passages WHERE rowid = ?"
    return from_indexed(db.execute(query, (passage,)).fetchone()[0])


def _redacted(file: Transcript, session: Session, redactor: Redactor) -> Session:
    redactor.note_directory(session.project)
    title, prompt = redacted_title(file, Title(session.title_source, session.title), redactor.text)
    names = ("project", "folder", "branch", "path", "root")
    places = redactor.value({name: getattr(session, name) for name in names})
    return replace(session, title=title, first_prompt=prompt, **places)
