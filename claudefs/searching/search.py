"""Finding the sessions that fit some words best."""

import sqlite3
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from datetime import datetime
from itertools import islice

from claudefs.model.sessions import SearchResult, Session
from claudefs.redaction import Redactor, as_redactor
from claudefs.root import Root, RootOrPath, as_root
from claudefs.searching.index import Index
from claudefs.searching.index_file import with_index
from claudefs.searching.ranking import Fit, rank
from claudefs.searching.snippets import snippet_of
from claudefs.searching.words import from_indexed, mark, terms_of
from claudefs.sessions.listing import list_sessions
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.sessions.selection import select_all
from claudefs.times import Period

_SAID_IN_A_MESSAGE = ("prompt", "command", "id")  # titles from these add nothing
_SNIPPETS_AT_ONCE = 100
_LISTING_SHARE = 0.3  # of the time of a first search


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
    root, scope, period = as_root(root), Scope(project), Period(since, until)
    terms, redactor = terms_of(words), as_redactor(redact)
    listed = list_sessions(_in_stage(root, 0, _LISTING_SHARE))
    sessions = {session.path: session for session in listed if session.path}
    files = [file for session in select_all(root).sessions for file in session.transcripts]
    titles = {
        path: session.title
        for path, session in sessions.items()
        if session.title_source not in _SAID_IN_A_MESSAGE
    }

    def results(db: sqlite3.Connection) -> list[SearchResult]:
        numbered = Index(db).update(_in_stage(root, _LISTING_SHARE, 1), files, titles)
        root.on_progress(1)
        fits = rank(db, numbered, titles, terms)
        found = [
            (session, fits[path])
            for path, session in sessions.items()
            if path in fits
            and scope.holds(session.project, session.folder)
            and session.modified in period
        ]
        found.sort(key=lambda pair: -pair[1].score)  # of equals, the newest stays first
        return list(_described(db, found[:limit], terms, redactor))

    return with_index(root, results)


def _in_stage(root: Root, start: float, end: float) -> Root:
    """The same root, whose progress is a part of the whole."""
    staged = copy(root)
    staged.on_progress = lambda share: root.on_progress(start + share * (end - start))
    return staged


def _described(
    db: sqlite3.Connection,
    found: list[tuple[Session, Fit]],
    terms: list[str],
    redactor: Redactor | None,
) -> Iterator[SearchResult]:
    """Secrets go before a text is cut, since half of one would not be recognised."""
    for start in range(0, len(found), _SNIPPETS_AT_ONCE):
        batch = found[start : start + _SNIPPETS_AT_ONCE]
        texts = [_text(db, passage) for _, fit in batch for passage in fit.passages]
        marked = iter(mark(list(map(redactor.text, texts)) if redactor else texts, terms))
        for session, fit in batch:
            shown = _redacted(session, redactor) if redactor else session
            snippet = snippet_of(list(islice(marked, len(fit.passages)))) or shown.title
            yield SearchResult(**vars(shown), score=fit.score, snippet=snippet)


def _text(db: sqlite3.Connection, passage: int) -> str:
    fields = db.execute("SELECT * FROM passages WHERE rowid = ?", (passage,)).fetchone() or ()
    return from_indexed("".join(text for text in fields if type(text) is str))


def _redacted(session: Session, redactor: Redactor) -> Session:
    names = ("title", "first_prompt", "project", "folder", "branch", "path")
    return replace(session, **{name: redactor.value(getattr(session, name)) for name in names})
