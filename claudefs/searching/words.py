"""The terms of a search, and the snippets that show them."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import islice
from typing import NamedTuple
from unicodedata import normalize

from claudefs.base.errors import UsageError
from claudefs.index.folding import TOKENIZER, Folded, is_unspaced

_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003ffff"
_KATAKANA = "\u30a1-\u30fa\u30fc-\u30ff"
_BETWEEN = "\0-/:-`{-\x7f"  # what parts the words of a folded text
_SHORTEST_COMPOUND = 4
_MOST_TERMS = 64
_SHORTEST_SENTENCE = 4  # words
_FILLERS = frozenset({
    "a", "about", "an", "and", "are", "at", "be", "but", "by", "can", "could", "did", "do", "does",
    "for", "from", "had", "has", "have", "how", "i", "in", "into", "is", "it", "me", "my", "of",
    "on", "one", "our", "that", "the", "there", "this", "to", "us", "was", "we", "were", "what",
    "when", "where", "which", "who", "why", "with", "you",
})  # fmt: skip

_SEPARATOR = " · "
_LENGTH = 240
_MOST_PARTS = 3
_MOST_MATCHES = 200  # of a term in a passage, to choose among


class Match(NamedTuple):
    start: int
    end: int
    term: str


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
    forms = (" ".join(re.findall(f"[^{_BETWEEN}]+", form)) for form in (term.whole, term.split))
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
    """Finds the terms in texts. FTS5's `highlight` would too, but it stems every word twice."""

    def __init__(self, terms: Iterable[str]) -> None:
        self._db, self._stem = sqlite3.connect(":memory:"), cache(self._ask_stem)
        self._db.executescript(f"""
        CREATE VIRTUAL TABLE words USING fts5(word, tokenize='{TOKENIZER}');
        CREATE VIRTUAL TABLE stems USING fts5vocab(words, row);
        """)
        self._phrases = {term: re.findall('"([^"]+)"', term) for term in terms}

    def close(self) -> None:
        self._db.close()

    def matches(self, text: str) -> list[Match]:
        """Where the terms stand in a text, in order. They may overlap."""
        folded = Folded(text)
        return sorted(
            Match(folded.place(start), folded.place(end, is_end=True), term)
            for term, phrases in self._phrases.items()
            for phrase in phrases
            for start, end in islice(self._find(phrase, folded.indexed), _MOST_MATCHES)
        )

    def snippet(self, passages: Iterable[str]) -> str:
        """A snippet from as many of these passages, the best first, as it takes."""
        unseen, parts = set(self._phrases), list[tuple[str, int, int]]()
        for text in passages:
            matches = self.matches(text)
            while len(parts) < _MOST_PARTS and (new := [m for m in matches if m.term in unseen]):
                near = max((_near(new[first:]) for first in range(len(new))), key=len)
                unseen.difference_update(match.term for match in near)
                parts.append((text, near[0].start, max(match.end for match in near)))
            if not unseen or len(parts) == _MOST_PARTS:
                break
        spare = _LENGTH - sum(end - start for _, start, end in parts)
        return _SEPARATOR.join(_around(*part, max(spare // len(parts), 20)) for part in parts)

    def _find(self, phrase: str, text: str) -> Iterator[tuple[int, int]]:
        stems, start = tuple(map(self._stem, phrase.split())), 0
        while found := _candidates(stems).search(text, start):
            start = found.start() + 1
            if tuple(map(self._stem, re.split(f"[{_BETWEEN}]+", found[0]))) == stems:
                yield found.span()

    def _ask_stem(self, word: str) -> str:
        self._db.execute("INSERT INTO words VALUES (?)", (word,))
        ((stem,),) = self._db.execute("SELECT CAST(term AS BLOB) FROM stems")
        self._db.rollback()
        return str(stem, errors="ignore")


@lru_cache
def _candidates(stems: tuple[str, ...]) -> re.Pattern[str]:
    """Finds words that begin as these stems do, but for the last letter: `happy` has `happi`."""
    first, *others = (re.escape(stem[:-1] or stem) for stem in stems)
    words = (f"{first}(?<![^{_BETWEEN}]{first})", *others)  # a literal start is quickest
    return re.compile(f"[{_BETWEEN}]+".join(f"{word}[^{_BETWEEN}]*+" for word in words))


def _near(matches: list[Match]) -> list[Match]:
    """Each term's first match, in the stretch with which these matches begin."""
    firsts: dict[str, Match] = {}
    for match in matches:
        if match.start > matches[0].start + _LENGTH // _MOST_PARTS:
            break
        firsts.setdefault(match.term, match)
    return list(firsts.values())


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
