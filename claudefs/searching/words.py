"""The words of `search`: text as it is indexed, a query's terms, and the snippets that show them.

FTS5 itself ignores case, Latin accents and English word endings. It takes an unbroken run of
letters for one word, so in scripts that do without spaces each character is set apart here.
"""

import re
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from itertools import accumulate
from unicodedata import normalize

from claudefs.base.errors import UsageError
from claudefs.base.text import without_colour
from claudefs.index.words import TOKENIZER

_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_KATAKANA = "\u30a1-\u30fa\u30fc-\u30ff\uff66-\uff9f"
_UNSPACED = f"{_HAN}{_KATAKANA}\u3041-\u3096\uac00-\ud7a3\u0e01-\u0e30"  # Hiragana, Hangul, Thai
_GREEK_AND_CYRILLIC = "\u0370-\u04ff\u1f00-\u1fff"  # FTS5 drops their accents if they stand alone
_APART, _MARK = "\x01", "\x02"  # between characters, and around a match
_NOT_TEXT = "\x00-\x02\ud800-\udfff"
_NEEDS_CARE = f"[{_NOT_TEXT}{_GREEK_AND_CYRILLIC}{_UNSPACED}]"
_SHORTEST_COMPOUND = 4
_MOST_TERMS = 64
_SHORTEST_SENTENCE = 4  # words
_FILLERS = frozenset({
    "a", "about", "an", "and", "are", "at", "be", "but", "by", "can", "could", "did", "do", "does",
    "for", "from", "had", "has", "have", "how", "i", "in", "into", "is", "it", "me", "my", "of",
    "on", "one", "our", "that", "the", "there", "this", "to", "us", "was", "we", "were", "what",
    "when", "where", "which", "who", "why", "with", "you",
})  # fmt: skip

# A text in pieces, of which every second is a match: before, match, between, match, after.
Marked = list[str]
SEPARATOR = " · "
_LENGTH = 240
_MOST_PARTS = 3
_STEM = 5  # letters by which two matches are taken for one word
_MOST_MATCHES = 200  # of a passage, to choose among


def to_indexed(text: str) -> str:
    """A text in the form that FTS5 is given."""
    text = without_colour(text)
    if text.isascii():
        return text.replace("\0", " ").replace(_APART, " ").replace(_MARK, " ")
    text = normalize("NFC", text)
    if not re.search(_NEEDS_CARE, text):
        return text
    text = re.sub(f"[{_NOT_TEXT}]", " ", text)
    text = re.sub(f"[{_GREEK_AND_CYRILLIC}]+", lambda run: normalize("NFD", run[0]), text)
    return re.sub(f"[{_UNSPACED}]+", lambda run: _APART.join(["", *run[0], ""]), text)


def from_indexed(text: str) -> str:
    """A text from the index as a person reads it."""
    return text if text.isascii() else normalize("NFC", text.replace(_APART, ""))


def terms_of(words: str | Iterable[str]) -> list[str]:
    """The words and phrases of a search, each quoted so that FTS5 sees no syntax in it.

    A string is split at spaces outside double quotes. In a list, an item is one word or phrase,
    unless it has double quotes of its own.
    """
    if isinstance(words, str):
        typed = _split(words)
    else:
        typed = [part for item in words for part in (_split(item) if '"' in item else [item])]
    terms = [term for text in _without_fillers(typed) for term in (text, *_parts_of_compound(text))]
    indexed = [to_indexed(term) for term in terms if any(map(str.isalnum, term))]
    distinct = {term.lower(): f'"{term}"' for term in indexed}
    if not distinct:
        raise UsageError("there is no word to search for; `grep -F` finds punctuation")
    if len(distinct) > _MOST_TERMS:
        raise UsageError(f"search for at most {_MOST_TERMS} words")
    return list(distinct.values())


def _split(text: str) -> list[str]:
    """Split at spaces. A phrase keeps a space, which tells it from a word."""
    found = re.findall(r'"([^"]*)"|([^\s"]+)', text)
    return [word or f"{phrase} " for phrase, word in found]


def _without_fillers(typed: list[str]) -> list[str]:
    """The telling words of a sentence. Else long sessions would lead, for having all the others."""
    telling = [word for word in typed if word.lower() not in _FILLERS]
    has_words = any(map(str.isalnum, "".join(telling)))
    return telling if has_words and len(typed) >= _SHORTEST_SENTENCE else typed


def _parts_of_compound(word: str) -> list[str]:
    """The likely words within a long one of Chinese or Japanese, which may be several."""
    if word.isascii() or len(word) < _SHORTEST_COMPOUND or " " in word:
        return []
    parts = re.findall(f"(?=([{_HAN}]{{2}}))", word)
    if re.search(f"[{_UNSPACED}]", word):
        parts += re.findall(f"[{_KATAKANA}]{{2,}}|[A-Za-z0-9]{{2,}}", word)
    return parts


def mark(texts: list[str], terms: list[str]) -> list[Marked]:
    """Each text, cut where the terms begin and end. FTS5 says where, as it does in the index."""
    indexed = list(map(to_indexed, texts))
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE VIRTUAL TABLE texts USING fts5(text, tokenize='{TOKENIZER}')")
        db.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", enumerate(indexed))
        query = "SELECT rowid, highlight(texts, 0, ?, ?) FROM texts(?)"
        for number, text in db.execute(query, (_MARK, _MARK, " OR ".join(terms))):
            indexed[number] = text
    return [from_indexed(text).split(_MARK) for text in indexed]


def snippet_of(passages: list[Marked]) -> str:
    """A snippet from these passages, which come the best first."""
    shown: set[str] = set()
    parts: list[tuple[str, int, int]] = []
    for marked in passages:
        text, matches = "".join(marked), _matches(marked)
        while len(parts) < _MOST_PARTS and (new := [m for m in matches if m[0] not in shown]):
            near = max((_near(new, first) for first in range(len(new))), key=len)
            shown.update(near)
            parts.append((text, min(near.values())[0], max(near.values())[1]))
    spare = _LENGTH - sum(end - start for _, start, end in parts)
    return SEPARATOR.join(_around(*part, max(spare // len(parts), 20)) for part in parts)


def _matches(marked: Marked) -> list[tuple[str, int, int]]:
    """Each match as its word, its start and its end."""
    ends = list(accumulate(map(len, marked[: _MOST_MATCHES * 2])))
    return [(marked[n][:_STEM].lower(), ends[n - 1], ends[n]) for n in range(1, len(ends), 2)]


def _near(matches: list[tuple[str, int, int]], first: int) -> dict[str, tuple[int, int]]:
    """Where each word first stands, in a stretch that begins with one of the matches."""
    limit = matches[first][1] + _LENGTH // _MOST_PARTS
    places: dict[str, tuple[int, int]] = {}
    for word, start, end in matches[first:]:
        if start > limit:
            break
        places.setdefault(word, (start, end))
    return places


def _around(text: str, start: int, end: int, room: int) -> str:
    """A part of a text on one line, with about `room` characters of whole words around it."""
    first = max(start - max(room // 3, room - (len(text) - end)), 0)
    last = end + room - (start - first)
    before, after = text[first:start], text[end:last]
    if first > 0:
        before = "…" + re.sub(r"^\S*\s+", "", before)
    if last < len(text):
        after = re.sub(r"\s+\S*$", "", after) + "…"
    return " ".join(f"{before}{text[start:end]}{after}".split())
