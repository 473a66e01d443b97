"""`claudefs search`."""

from typing import Any

import click

import claudefs
from claudefs.cli import NO, options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.cli.output.printer import View
from claudefs.model.search import SearchResult

_ON_A_TERMINAL = 10
_RESULTS = View(SearchResult, ("id", "score", "modified", "project", "title", "snippet"))


@command(_RESULTS)
@click.argument("words", nargs=-1, required=True, metavar="WORD...")
@options.project
@options.period
@click.option("-n", "--limit", type=options.COUNT, metavar="N", help="Only the best N.")
@options.redaction
@options.also
def search(app: App, words: tuple[str, ...], limit: int | None, **filters: Any) -> int:
    """Find a session from a few words that you remember.

    $ claudefs search flaky login timeout
    $ claudefs search 'rate limit' retry -p . --since 30d
    $ claudefs search -n 1 stripe webhook --fields id | xargs claudefs export

    It looks in titles, prompts, replies, agents' mail, plans and the paths of changed files, and
    lists the best fit first. The words may be in different messages, and sessions that have all of
    them come first. Case, accents and English word endings do not matter. Words in quotes are a
    phrase, and no other character has a special meaning.

    A terminal shows the best 10, unless you give --limit. Pipes and JSON get all of them. The exit
    status is 1 if nothing was found. The first search builds an index, which is kept with the
    cache. To find exact text, or to search the output of tools, use `grep`.
    """
    from claudefs.cli.output.search_results import draw_results
    from claudefs.searching.words import terms_of

    abridged = limit is None and app.console.terminal and app.out.form == "table"
    most = _ON_A_TERMINAL + 1 if abridged else limit
    found = claudefs.search(app.root, words, limit=most, redact=app.redactor or False, **filters)
    shown = found[:_ON_A_TERMINAL] if abridged else found
    if app.out.for_people:
        app.out.lines(draw_results(shown, terms_of(words), app.console))
    else:
        app.out.rows(shown, _RESULTS)
    if len(found) > len(shown):
        app.console.hint(f"these are the best {_ON_A_TERMINAL}; --limit N shows more")
    elif not found and limit != 0:
        app.console.hint(_why_none(words, is_filtered=any(filters.values())))
    return 0 if found else NO


def _why_none(words: tuple[str, ...], *, is_filtered: bool) -> str:
    if is_filtered:
        return "no session that passes the filters has any of these words"
    if any(" " in word for word in words):
        return "no session has that phrase; without quotes, its words may lie anywhere"
    return "no session has any of these words; `grep` also searches tools' output"
