"""`claudefs search`."""

import re
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from typing import TYPE_CHECKING, Any
from unicodedata import normalize

import click

import claudefs
from claudefs.base import human
from claudefs.base.screen_text import fit, safe_line, width, wrap
from claudefs.cli import NO, options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.cli.output.console import Console
from claudefs.cli.output.printer import View
from claudefs.model.sessions import SearchResult

if TYPE_CHECKING:
    from claudefs.searching.words import Marker, Match

_ON_A_TERMINAL = 10
_RESULTS = View(SearchResult, ("id", "score", "modified", "project", "title", "snippet"))
_INDENT = "    "
# Marks of Markdown that mean nothing on one line: headings, fences, bold, rules and tables' rules.
_LAYOUT = (
    r"(?<![^\s…])(?:#{2,6}|```\w*|\|?(?::?-{3,}:?\|?)+)(?!\S)"
    r"|(?<![\w/])\*\*(?=[\w`])|(?<=[^\s/])\*\*(?![\w/])"
)


@command(_RESULTS)
@click.argument("words", nargs=-1, required=True, metavar="WORD...")
@options.project
@options.listing(SearchResult, limit_help="Only the best N.")
def search(app: App, words: tuple[str, ...], limit: int | None, **filters: Any) -> int:
    """Find a session from a few words that you remember.

    $ claudefs search flaky login timeout
    $ claudefs search 'rate limit' retry -p . --since 30d
    $ claudefs search -n 1 stripe webhook --fields id | xargs claudefs export

    It looks in titles, prompts, replies, agents' mail, plans and the paths of changed files, and
    lists the best fit first. The words may be in different messages, and sessions that have all of
    them come first. Case, accents and English word endings do not matter, and the words inside
    camelCase are found. Words in quotes are a phrase, and no other character has a special meaning.

    A terminal shows the best 10, unless you give --limit. Pipes and JSON get all of them. The exit
    status is 1 if nothing was found. The first search builds an index, which is kept with the
    cache. To find exact text, or to search the output of tools, use `grep`.
    """
    abridged = limit is None and app.out.is_terminal_view
    most = _ON_A_TERMINAL + 1 if abridged else limit
    found = claudefs.search(app.root, words, limit=most, **filters)
    shown = found[:_ON_A_TERMINAL] if abridged else found
    if app.out.for_people:
        from claudefs.searching.words import Marker, terms_of

        with closing(Marker(terms_of(words))) as marker:
            app.out.lines(_draw_results(shown, marker, app.console))
    else:
        app.out.rows(shown, _RESULTS)
    if len(found) > len(shown):
        app.console.hint(f"these are the best {_ON_A_TERMINAL}; --limit N shows more")
    elif not found and limit != 0:
        app.console.hint(_why_none(words, is_filtered=options.has_filter(filters)))
    return 0 if found else NO


def _why_none(words: tuple[str, ...], *, is_filtered: bool) -> str:
    if is_filtered:
        return "no session that passes the filters has any of these words"
    if any(" " in word for word in words):
        return "no session has that phrase; without quotes, its words may lie anywhere"
    return "no session has any of these words; `grep` also searches tools' output"


def _draw_results(results: list[SearchResult], marker: "Marker", console: Console) -> Iterator[str]:
    """Draw a heading and a snippet for each session, with the terms highlighted."""
    paint, was_whole = console.paint, False
    for number, result in enumerate(results):
        if number:
            yield ""
        is_whole = result.score >= 1
        if not is_whole and (was_whole or not number):
            yield from (paint("With only some of the words:", "dim"), "")
        was_whole = is_whole
        name, age = safe_line(human.short_id(result.id)), human.ago(result.modified)
        room = max(console.width - width(name) - len(age) - 6, 20)
        place = fit(safe_line(human.path(result.project)), room // 3, keep_end=True)
        title = fit(safe_line(result.title), room - width(place))
        title = _highlighted(title, 0, marker.matches(title), "bold", console)
        yield f"{paint(name, 'yellow')}  {title}  {paint(place, 'blue')}  {paint(age, 'dim')}"
        if result.snippet != result.title:
            yield from _wrapped(_plain(result.snippet), marker, console)


def _plain(snippet: str) -> str:
    return " ".join(re.sub(_LAYOUT, "", safe_line(normalize("NFC", snippet))).split())


def _wrapped(text: str, marker: "Marker", console: Console) -> Iterator[str]:
    matches, end = marker.matches(text), 0
    for line in wrap(text, max(console.width - len(_INDENT), 20)):
        start = text.index(line, end)
        end = start + len(line)
        yield _INDENT + _highlighted(line, start, matches, "", console)


def _highlighted(
    line: str, start: int, matches: "list[Match]", style: str, console: Console
) -> str:
    """Paint a line that begins at `start` in the text of the matches."""
    matched = {place - start for match in matches for place in range(match.start, match.end)}
    return "".join(
        console.paint("".join(line[place] for place in run), "bold red" if is_match else style)
        for is_match, run in groupby(range(len(line)), matched.__contains__)
    )
