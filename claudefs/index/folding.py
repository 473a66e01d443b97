"""Folding text for `search`, so that all the ways to write a word become one.

FTS5 then has only to split at ASCII's spaces and punctuation, and to drop English endings. Its own
Unicode tables, which are old and differ between builds, are not used.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import accumulate

TOKENIZER = "porter ascii"

# In these scripts no space shows where a word ends, so each letter counts as a word.
_UNSPACED = (
    "CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "BOPOMOFO", "HANGUL", "THAI", "LAO", "KHMER",
    "MYANMAR", "TAI ", "YI ",
)  # fmt: skip
# What belongs to the letter before it, in those scripts and in emoji.
_ATTACHED = (
    "\u0e31\u0e33-\u0e3a\u0e47-\u0e4e\u0eb1\u0eb3-\u0ebc\u0ec8-\u0ece\u102b-\u103e\u1160-\u11ff"
    "\u17b6-\u17d3\u3099\u309a\uff9e\uff9f\ufe0f"
)
_CHARACTER = f"([^\0-\x7f][{_ATTACHED}]*)"
# Variants that Unicode does not relate to their plain letters. Two are Persian's yeh and kaf.
_PLAIN = {
    "æ": "ae", "œ": "oe", "þ": "th", "ð": "d", "\u0131": "i", "\u0671": "\u0627",
    "\u0649": "\u064a", "\u06cc": "\u064a", "\u06a9": "\u0643", "\u0640": "",
    "\u02bc": " ", "\u200b": " ", "\u200c": " ",
}  # fmt: skip
# The combining classes of voicing, viramas, and the vowels and tones of Thai, Lao and Tibetan.
# Without them a word is another word, unlike with accents and the vowels of Arabic and Hebrew.
_SPELLING_MARKS = frozenset({0, 8, 9, *range(84, 133)})

_SMALL = "".join(map(chr, [*range(0x61, 0x7B), *range(0x3B1, 0x3CA), *range(0x430, 0x460)]))
_CAPITALS = _SMALL.upper()
_LETTERS = f"{_SMALL}{_CAPITALS}0123456789"
# The capital that begins an inner word: fetchUser, utf8Name, HTTPServer, but not URLs or 2FA.
_INNER_CAPITAL = (
    f"[{_CAPITALS}](?<=\\w.)(?:(?<=[{_SMALL}].)|(?<=[0-9].)(?=[^\\W_]{{2}})"
    f"|(?<=[{_CAPITALS}].)(?=[{_SMALL}]{{2}}))"
)
_REST_OF_NAME = f"{_INNER_CAPITAL}[{_LETTERS}]*"
_LONGEST_FIRST_PART = 40
_BETWEEN_NAMES = " ¶ "  # a word that no query has, so that no phrase runs on into the next name


class Folded:
    """A text as FTS5 is given it, which knows where each of its words stood in the original."""

    def __init__(self, text: str) -> None:
        self._original = [text] if text.isascii() else re.split(_CHARACTER, text)
        self._pieces = self._original.copy()  # every second is a character beyond ASCII
        self._pieces[1::2] = map(_fold_character, self._original[1::2])
        self._cased = "".join(self._pieces)
        self._names = list(_names_in(self._cased))
        self._parts = [_parts_of(self._cased[start:end]) for start, end in self._names]
        # The whole words, and after them the parts of each name in camelCase.
        self.indexed = _BETWEEN_NAMES.join([self._cased, *self._parts]).casefold()

    @property
    def whole(self) -> str:
        """The words, with each name in camelCase as one."""
        return self.indexed[: len(self._cased)]

    @property
    def split(self) -> str:
        """The words, with each name in camelCase taken apart."""
        return _parts_of(self._cased).casefold()

    @cached_property
    def _starts_of_names(self) -> list[int]:
        """Where each name's parts begin in the `indexed` text."""
        lengths = (len(text) + len(_BETWEEN_NAMES) for text in (self._cased, *self._parts))
        return list(accumulate(lengths))

    @cached_property
    def _starts(self) -> tuple[list[int], list[int]]:
        """Where each piece begins, in the folded text and in the original."""
        folded, original = map(len, self._pieces[:-1]), map(len, self._original)
        return list(accumulate(folded, initial=0)), list(accumulate(original, initial=0))

    def place(self, offset: int, *, is_end: bool = False) -> int:
        """Where in the original a word of the `indexed` text begins, or ends."""
        if offset > len(self._cased):
            name = bisect_right(self._starts_of_names, offset) - 1
            before = self._parts[name][: offset - self._starts_of_names[name]]
            offset = self._names[name][0] + len(before.replace(" ", ""))
        folded, original = self._starts
        piece = bisect_right(folded, offset) - 1
        if piece % 2 == 0:
            return original[piece] + offset - folded[piece]
        return original[piece + 1 if is_end and offset > folded[piece] else piece]


def _names_in(text: str) -> Iterator[tuple[int, int]]:
    """The names in camelCase. Looking back from a capital is far quicker than trying each word."""
    for rest in re.finditer(_REST_OF_NAME, text):
        start, end = rest.span()
        before = text[max(start - _LONGEST_FIRST_PART, 0) : start]
        yield start - len(before) + len(before.rstrip(_LETTERS)), end


@lru_cache(maxsize=1 << 12)
def _parts_of(name: str) -> str:
    return re.sub(_INNER_CAPITAL, r" \g<0>", name)


def is_unspaced(letter: str) -> bool:
    """Whether a letter is of a script that does without spaces."""
    is_ideograph = "\U00020000" <= letter <= "\U0003ffff"  # also one that is newer than Python
    return is_ideograph or unicodedata.name(letter, "").startswith(_UNSPACED)


@lru_cache(maxsize=1 << 15)
def _fold_character(character: str) -> str:
    """The plain letters for a character, in its own case. What is in no word becomes a space."""
    letters = "".join(map(_plain, unicodedata.normalize("NFKD", character)))
    if any(map(is_unspaced, letters)):
        composed = unicodedata.normalize("NFC", letters)
        return "".join(f" {each}" if each.isalnum() else each for each in composed) + " "
    # A sign that stands for letters, such as ™, ² or the emoji for information, joins no word.
    is_sign = unicodedata.category(character[0]) in ("So", "Sc", "No") or character[0] == "\u2139"
    return f" {letters} " if is_sign else letters


def _plain(character: str) -> str:
    """What is left of one decomposed character."""
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    small = character.casefold()
    if stroked := re.match("LATIN (?:SMALL|CAPITAL) LETTER ([A-Z]) (?:WITH|BAR)", name):
        small = stroked[1].lower()
    is_letter = category[0] in "LN" or (category == "Cn" and is_unspaced(character))
    if category == "Nd":
        return str(unicodedata.decimal(character))
    if is_letter or small in _PLAIN:
        small = _PLAIN.get(small, small)
        return small.upper() if character.isupper() else small
    if category == "Cf" or "VARIATION SELECTOR" in name:
        return ""
    if category in ("Mn", "Mc"):
        return character if unicodedata.combining(character) in _SPELLING_MARKS else ""
    return " "
