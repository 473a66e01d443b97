"""The terms of a search, and the snippets that show them."""

import re
import sqlite3
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import accumulate, pairwise
from unicodedata import normalize

from claudefs.base.errors import UsageError
from claudefs.index.folding import TOKENIZER, Folded, Span, is_unspaced

_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003ffff"
_KATAKANA = "\u30a1-\u30fa\u30fc-\u30ff"
_MARK = "§"  # around a match; no folded text has it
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


def terms_of(words: str | Iterable[str]) -> dict[str, str]:
    """The words and phrases of a search as they were typed, by their queries for FTS5.

    A string is split at spaces outside double quotes. In a list, an item is one word or phrase,
    unless it has double quotes of its own.
    """
    if isinstance(words, str):
        typed = _split(words)
    else:
        typed = [part for item in words for part in (_split(item) if '"' in item else [item])]
    terms = [term for text in _without_fillers(typed) for term in (text, *_parts_of_compound(text))]
    spelt = ((Folded(term), term.strip()) for term in terms if any(map(str.isalnum, term)))
    distinct = {_query(folded): term for folded, term in spelt}
    if not distinct:
        raise UsageError("there is no word to search for; `grep -F` finds punctuation")
    if len(distinct) > _MOST_TERMS:
        raise UsageError(f"search for at most {_MOST_TERMS} words")
    return distinct


def _query(term: Folded) -> str:
    """A name in camelCase is sought whole and in parts. In quotes, FTS5 sees no syntax."""
    forms = (" ".join(re.findall("[^\0-/:-`{-\x7f]+", form)) for form in (term.whole, term.split))
    return any_of([f'"{form}"' for form in dict.fromkeys(forms)])


def any_of(queries: Iterable[str]) -> str:
    return f"({' OR '.join(queries)})"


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
    word = normalize("NFKC", word)
    parts = re.findall(f"(?=([{_HAN}]{{2}}))", word)
    if any(map(is_unspaced, word)):
        parts += re.findall(f"[{_KATAKANA}]{{2,}}|[A-Za-z0-9]{{2,}}", word)
    return parts


class Marker:
    """Finds the terms in texts. FTS5 says where they are, as it does in the index."""

    def __init__(self, terms: Collection[str]) -> None:
        self._terms, self._db = terms, sqlite3.connect(":memory:")
        self._db.execute(f"CREATE VIRTUAL TABLE texts USING fts5(text, tokenize='{TOKENIZER}')")

    def close(self) -> None:
        self._db.close()

    def mark(self, text: str) -> Marked:
        """The text, cut where the terms begin and end."""
        folded = Folded(text)
        self._db.execute("INSERT INTO texts VALUES (?)", (folded.indexed,))
        query = "SELECT highlight(texts, 0, ?, ?) FROM texts(?)"
        found = self._db.execute(query, (_MARK, _MARK, any_of(self._terms))).fetchall()
        self._db.rollback()
        ends = list(accumulate(map(len, found[0][0].split(_MARK)))) if found else []
        return _cut(text, folded.places(zip(ends[::2], ends[1::2], strict=False)))

    def snippet(self, passages: Iterable[str]) -> str:
        """A snippet from as many of these passages, the best first, as it takes."""
        shown: set[str] = set()
        parts: list[tuple[str, int, int]] = []
        for text in passages:
            matches = _matches(self.mark(text))
            while len(parts) < _MOST_PARTS and (new := [m for m in matches if m[0] not in shown]):
                near = max((_near(new, first) for first in range(len(new))), key=len)
                shown.update(near)
                parts.append((text, min(near.values())[0], max(near.values())[1]))
            if len(shown) >= len(self._terms) or len(parts) == _MOST_PARTS:
                break
        spare = _LENGTH - sum(end - start for _, start, end in parts)
        return SEPARATOR.join(_around(*part, max(spare // len(parts), 20)) for part in parts)


def _cut(text: str, matches: list[Span]) -> Marked:
    """Matches that overlap, as a name and a part of it do, become one."""
    cuts = [0]
    for start, end in matches:
        if len(cuts) > 1 and start < cuts[-1]:
            cuts[-1] = max(end, cuts[-1])
        else:
            cuts += start, end
    return [text[start:end] for start, end in pairwise([*cuts, len(text)])]


def _matches(marked: Marked) -> list[tuple[str, int, int]]:
    """Each match as its word, its start and its end."""
    ends = list(accumulate(map(len, marked[: _MOST_MATCHES * 2])))
    return [(_stem(marked[n]), ends[n - 1], ends[n]) for n in range(1, len(ends), 2)]


@lru_cache(maxsize=1000)
def _stem(word: str) -> str:
    return Folded(word).whole.replace(" ", "")[:_STEM]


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
