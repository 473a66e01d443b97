"""The results of `search` on a terminal: a heading for each session, and its snippet."""

import re
from collections.abc import Iterator

from claudefs.base import human
from claudefs.base.screen_text import fit, safe_line, width, wrap
from claudefs.cli.output.console import Console
from claudefs.model.search import SearchResult
from claudefs.searching.words import Marked, mark

_INDENT = "    "
# Marks of Markdown that mean nothing on one line: headings, fences, bold, rules and tables' rules.
_LAYOUT = (
    r"(?<![^\s…])(?:#{2,6}|```\w*|\|?(?::?-{3,}:?\|?)+)(?!\S)"
    r"|(?<![\w/])\*\*(?=[\w`])|(?<=[^\s/])\*\*(?![\w/])"
)


def draw_results(results: list[SearchResult], terms: list[str], console: Console) -> Iterator[str]:
    """The lines for some results, with the terms highlighted."""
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
        marked_title, snippet = mark([title, _plain(result.snippet)], terms)
        title = _highlighted(marked_title, 0, len(title), "bold", console)
        yield f"{paint(name, 'yellow')}  {title}  {paint(place, 'blue')}  {paint(age, 'dim')}"
        if result.snippet != result.title:
            yield from _wrapped(snippet, console)


def _plain(snippet: str) -> str:
    return " ".join(re.sub(_LAYOUT, "", safe_line(snippet)).split())


def _wrapped(marked: Marked, console: Console) -> Iterator[str]:
    text, end = "".join(marked), 0
    for line in wrap(text, max(console.width - len(_INDENT), 20)):
        start = text.index(line, end)
        end = start + len(line)
        yield _INDENT + _highlighted(marked, start, end, "", console)


def _highlighted(marked: Marked, start: int, end: int, style: str, console: Console) -> str:
    """A part of a marked text in a style, with its matches in red."""
    shown, place = "", 0
    for number, piece in enumerate(marked):
        if part := piece[max(start - place, 0) : max(end - place, 0)]:
            shown += console.paint(part, "bold red" if number % 2 else style)
        place += len(piece)
    return shown
