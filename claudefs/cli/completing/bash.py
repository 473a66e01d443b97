"""Reading bash's raw line, and quoting the answers for it."""

import re

from claudefs.base.screen_text import fit, safe_line
from claudefs.cli.completing.values import DIRECTIVES, Suggest

_USUAL_COLUMNS = 80

# The pieces of a word. Its last quote may still be open.
_ESCAPED = r"\\(.?)"
_IN_DOUBLE_QUOTES = r'"((?:\\.|[^"])*)"?'
_IN_SINGLE_QUOTES = r"'([^']*)'?"
_QUOTED = f"{_ESCAPED}|{_IN_DOUBLE_QUOTES}|{_IN_SINGLE_QUOTES}"
_WORD = rf"""(?:{_QUOTED}|[^\s\\"'])+"""
_CLOSED = r"""^(?:\\.?|"(?:\\.|[^"\\])*"|'[^']*'|[^\\"'])*"""  # all before an open quote
_SPECIAL_OUTSIDE_QUOTES = r"[^\w@%+=:,./-]"
_LISTING_TABS = {str(ord(kind)) for kind in "?!@"}  # the values of $COMP_TYPE


def answer(line: str, piece: str, shell: list[str], suggest: Suggest) -> list[str]:
    """Complete a raw line. bash replaces only `piece`, the end of its last word, unquoted.

    `shell` is its $COMP_TYPE and $COLUMNS. bash has no descriptions, so they are appended to the
    values when it will only list those, and insert none.
    """
    matches = list(re.finditer(_WORD, line))
    quoted_words = [match[0] for match in matches]
    if matches[-1].end() < len(line):  # a space at the end begins an empty word
        quoted_words.append("")
    quote = _open_quote(quoted_words[-1])
    words = [_unquoted(word) for word in quoted_words[1:]] or [""]
    kept = len(words[-1]) - len(_unquoted(quote + piece))
    found = suggest(words)
    directives = [value for value, _ in found if value in DIRECTIVES]
    values = {
        _escaped(value[kept:], quote): text for value, text in found if value not in DIRECTIVES
    }
    if len(values) < 2 or not shell or shell[0] not in _LISTING_TABS:
        return [*directives, *values]
    room = (int(shell[1]) if shell[1].isdecimal() else _USUAL_COLUMNS) - 1
    widest = min(max(map(len, values)), room // 2)
    lines = []
    for value, text in values.items():
        left = room - max(len(value), widest) - 2
        lines.append(
            f"{value:{widest}}  {fit(safe_line(text), left)}" if text and left > 1 else value
        )
    return [*directives, *lines]


def _open_quote(word: str) -> str:
    """The quote that a word has opened and not closed, if any."""
    unclosed = re.search("[\"']", re.sub(_CLOSED, "", word, count=1))
    return unclosed[0] if unclosed else ""


def _escaped(text: str, quote: str) -> str:
    """Text as it must be typed after this quote, which bash closes unless the text ends in it."""
    if quote == "'":
        text = text.replace("'", "'\\''")
    elif quote:
        text = re.sub(r'["`$\\]', r"\\\g<0>", text).replace("!", '"\\!"')
    else:
        return re.sub(_SPECIAL_OUTSIDE_QUOTES, r"\\\g<0>", text)
    return text + quote if text.endswith(quote) else text


def _unquoted(word: str) -> str:
    def plain(match: re.Match[str]) -> str:
        in_double_quotes = re.sub(r'\\(["`$\\])', r"\1", match[2] or "")
        return match[1] or in_double_quotes or match[3] or ""

    return re.sub(_QUOTED, plain, word)
