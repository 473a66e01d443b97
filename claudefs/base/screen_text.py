"""Stored text made safe for a terminal, and cut or wrapped to its cells."""

import re
from collections.abc import Iterator
from functools import cache

from claudefs.base.text import without_colour

_UNSEEN = r"\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"  # C1, line and bidi controls
_MOST_CHARACTERS_A_CELL = 8  # with combining marks; it bounds the work on a huge line
_NAMED = {"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"}


@cache
def _pattern(source: str) -> re.Pattern[str]:
    """Compile on first use, since most runs meet no text that needs these patterns."""
    return re.compile(source)


def _spelt(match: re.Match[str]) -> str:
    code = ord(match[0])
    return _NAMED.get(match[0]) or (f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}")


def safe(text: str) -> str:
    """Keep newlines and tabs, drop colour codes, and spell out every other control."""
    if text.isprintable():
        return text
    text = without_colour(text).replace("\r\n", "\n")
    return _pattern(rf"[\x00-\x08\x0b-\x1f{_UNSEEN}\ud800-\udfff]").sub(_spelt, text)


def safe_line(text: str) -> str:
    """Make text `safe`, and put it on one line."""
    return text if text.isprintable() else " ".join(safe(text).split())


def safe_json(text: str, unicode: bool) -> str:
    """Escape what a terminal would obey, or could not show. The value stays the same."""

    def escape(match: re.Match[str]) -> str:
        code_units = match[0].encode("utf-16-be").hex(" ", 2).split()
        return "".join(f"\\u{unit}" for unit in code_units)

    beyond = _UNSEEN if unicode else r"\x7f-\U0010ffff"
    return _pattern(rf"[\x00-\x08\x0b-\x1f{beyond}]").sub(escape, text.replace("\r\n", "\n"))


def escaped(text: str) -> str:
    """Escape a value for a tab-separated line."""
    for character, name in _NAMED.items():  # the backslash comes first
        text = text.replace(character, name)
    return text if text.isprintable() else _pattern(rf"[\x00-\x1f{_UNSEEN}]").sub(_spelt, text)


def width(text: str) -> int:
    """Count the terminal cells that text takes."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len  # slow to import, and ASCII needs none

    return cell_len(text)


def fit(text: str, cells: int, *, keep_end: bool = False) -> str:
    """Cut a line that is too wide, and mark the cut."""
    if len(text) <= cells * _MOST_CHARACTERS_A_CELL and width(text) <= cells:
        return text
    if keep_end:
        reversed_end = text[-cells * 2 :][::-1]
        return "…" + _start(reversed_end, cells - 1)[::-1]
    return _start(text, cells - 1).rstrip() + "…"


def wrap(line: str, cells: int) -> Iterator[str]:
    """Break one line at spaces, or within a word that is too long."""
    position = 0
    while True:
        piece = _start(line[position : position + cells * 4], cells)
        end = position + max(len(piece), 1)  # a character wider than the line still goes on one
        if end >= len(line):
            yield line[position:]
            return
        space = line.rfind(" ", position + len(piece) // 3, end + 1)
        if space > position:
            yield line[position:space]
            position = space + 1
        else:
            yield line[position:end]
            position = end


def _start(text: str, cells: int) -> str:
    """Return the longest beginning of the text that fits."""
    if text[: cells + 1].isascii():
        return text[: max(cells, 0)]
    from rich.cells import chop_cells  # deferred as in `width`

    first = chop_cells(text[: cells * _MOST_CHARACTERS_A_CELL], max(cells, 2))[0]
    return first if width(first) <= cells else ""
