"""Finding the sessions that fit some words best."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import replace
from datetime import datetime
from itertools import islice

from claudefs.model.search import SearchResult
from claudefs.model.sessions import Session
from claudefs.redaction import Redactor, as_redactor
from claudefs.root import Root, RootOrPath, as_roots
from claudefs.scan.scanner import Scanner
from claudefs.searching.index import TEXT, SearchIndex
from claudefs.searching.index_file import with_index
from claudefs.searching.ranking import Fit, rank
from claudefs.searching.snippets import snippet_of
from claudefs.searching.words import from_indexed, mark, terms_of
from claudefs.sessions.copies import without_repeats
from claudefs.sessions.files import all_transcripts, project_folders
from claudefs.sessions.listing import Listed, Listing
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.sessions.titles import redacted_title
from claudefs.times import Period
from claudefs.transcript.file import Transcript
from claudefs.transcript.summary import Title

_SNIPPETS_AT_ONCE = 25
_INDEXING_SHARE = 0.9  # of the time of a first search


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

    def results(db: sqlite3.Connection) -> list[SearchResult]:
        index = SearchIndex(db)
        index.update(_in_stage(root, 0, _INDEXING_SHARE), without_repeats(all_transcripts(folders)))
        fits = rank(index, terms)
        ranked = sorted(fits, key=lambda f: (fits[f].score, f.mtime_ns, f.path), reverse=True)
        found = dict(islice(_first_wanted(listing, ranked, is_wanted, limit), limit))
        scanner.report_damage(found)
        listing.measure(list(found.values()))
        root.on_progress(1)
        return list(_with_snippets(db, [(f, found[f], fits[f]) for f in found], terms, redactor))

    with Scanner(_in_stage(root, _INDEXING_SHARE, 1)) as scanner:
        folders = project_folders(root)
        listing = Listing(scanner, folders)
        return with_index(root, results)


def _first_wanted(
    listing: Listing,
    files: list[Transcript],
    is_wanted: Callable[[Listed], bool],
    limit: int | None,
) -> Iterator[tuple[Transcript, Session]]:
    """The sessions that are wanted, in order. Making a record may take reading its whole file."""
    start, step = 0, limit or len(files)
    while start < len(files):
        for file, listed in listing.describe(files[start : start + step]):
            if is_wanted(listed):
                yield file, listed.session
        start, step = start + step, step * 2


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
