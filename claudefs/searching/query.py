"""A search of events, and bytes that any line with a match must hold.

The bytes are a literal that the pattern cannot match without. It avoids all characters that
JSON must escape or that `classify` joins texts with, so it stands in the line as it is,
unless a writer spelt one of its characters as `\\uXXXX`, the client escaped one, or a colour code
splits it: such lines are taken too.
"""

import heapq
import re
import sys
import warnings
from array import array
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

from claudefs.base.codec import with_strings
from claudefs.base.disk.needles import Needles
from claudefs.base.text import compile_pattern
from claudefs.model.events import Event
from claudefs.transcript.content import IMAGE
from claudefs.transcript.filters import searched_texts
from claudefs.transcript.frames import ESCAPES
from claudefs.transcript.tools import SAVED_OUTPUT_MARK
from claudefs.transcript.user_records import SHELL_ESCAPE

_UNRELIABLE = frozenset(f'"\\/\ufffdİı{SHELL_ESCAPE}')
_ASCII_LOOKALIKES = {"i": "İı", "k": "\u212a", "s": "ſ"}  # what these match when case is ignored
_TURKISH_I = b"\xc4"  # the first byte of both; `re` takes them for an i, and Unicode does not
_POSIX_CLASSES = {
    "alpha": "a-zA-Z", "digit": "0-9", "alnum": "a-zA-Z0-9", "upper": "A-Z", "lower": "a-z",
    "xdigit": "0-9a-fA-F", "space": r"\s", "blank": r" \t", "punct": r"!-/:-@\[-`{-~",
}  # fmt: skip
_REST_OF_KEY = rb'\w*":'  # as of `is_error`. In a string, the quote would be escaped
_LONGEST, _MOST_NEEDLES = 24, 16


class Query:
    """Regular expressions, any of which may match."""

    def __init__(
        self,
        *patterns: str,
        fixed: bool = False,
        ignore_case: bool = False,
        smart_case: bool = False,
        word: bool = False,
    ) -> None:
        letters = "".join(patterns) if fixed else re.sub(r"\\.|\(\?P", "", "".join(patterns))
        ignore_case = ignore_case or (smart_case and letters == letters.lower())
        flags = re.MULTILINE | (re.IGNORECASE if ignore_case else 0)
        sources = [re.escape(p) if fixed else _with_posix_classes(p) for p in patterns]
        # Each is compiled alone, since its groups' numbers and its flags are its own.
        self._patterns = [compile_pattern(source, flags) for source in sources]
        if word:
            self._patterns = list(map(_as_whole_word, self._patterns))
        self._literals = _literals(self._patterns)
        self._folded = any(
            p.flags & re.IGNORECASE or re.search(r"\(\?[a-zA-Z]*i", p.pattern)
            for p in self._patterns
        )

    def needles(self, *, or_saved: bool = False, in_keys: bool = False) -> Needles | None:
        """What a line with a match holds, or with `or_saved` a line that names saved output.

        It is None where no bytes are sure. `in_keys` is for texts such as `name=value`, which are
        made of a record's keys too.
        """
        if not self._literals or (in_keys and set("=,") & set("".join(self._literals))):
            return None
        marks = [SAVED_OUTPUT_MARK] if or_saved else []
        needles = _needles(self._literals, marks, folded=self._folded)
        return needles._replace(decoy=None) if in_keys else needles

    def matches(self, event: Event) -> bool:
        return any(p.search(text) for text in searched_texts(event) for p in self._patterns)

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        """The matches of all the patterns from left to right, without those that overlap."""
        end = 0
        for match in heapq.merge(*(p.finditer(text) for p in self._patterns), key=re.Match.start):
            if match.start() >= end:
                yield match
                end = match.end()

    def matches_alone(self, event: Event) -> Iterator[Event]:
        """The event once for each match in it, with only that as its text."""
        for text in searched_texts(event):
            for match in self.finditer(text):
                if match[0]:
                    yield replace(event, text=match[0], input=None, call=None)

    def cut(self, event: Event, longest: int) -> Event:
        """The event with no text longer than this. A call's text is then the input that matches."""
        texts = (text for text in searched_texts(event) if any(self.finditer(text)))
        shorten = partial(self._around_match, longest=longest)
        text, call = shorten(next(texts, event.text)), event.call and shorten(event.call)
        return replace(event, text=text, call=call, input=with_strings(event.input, shorten))

    def _around_match(self, text: str, longest: int) -> str:
        if len(text) <= longest:
            return text
        first, last = next((match.span() for match in self.finditer(text)), (0, 0))
        start = min(max(first - max((longest - last + first) // 2, 1), 0), len(text) - longest)
        kept = text[start : start + longest]
        kept = f"…{kept[1:]}" if start and kept else kept
        return f"{kept[:-1]}…" if start + longest < len(text) and kept else kept


def _as_whole_word(pattern: re.Pattern[str]) -> re.Pattern[str]:
    without_flags = re.sub(r"^(\(\?[a-zA-Z]+\))+", "", pattern.pattern)
    return compile_pattern(rf"(?<!\w)(?:{without_flags})(?!\w)", pattern.flags)


def _with_posix_classes(pattern: str) -> str:
    """ripgrep knows `[[:alpha:]]`, and `re` would take it for something else."""
    return re.sub(r"\[:([a-z]+):\]", lambda found: _POSIX_CLASSES.get(found[1], found[0]), pattern)


def _literals(patterns: list[re.Pattern[str]]) -> list[str]:
    """Texts of which every match holds one; empty where there are none that tell."""
    try:  # the parser is private to `re`; without it, searches are only slower
        with warnings.catch_warnings(action="ignore"):
            parse = import_module("re._parser").parse
            literals = [each for p in patterns for each in _required(parse(p.pattern, p.flags))]
    except (ImportError, AttributeError, TypeError, ValueError, RecursionError):
        return []
    if len(literals) > _MOST_NEEDLES or min(len(literal.encode()) for literal in literals) < 2:
        return []
    if any(literal.casefold() in IMAGE for literal in literals):
        literals = [*literals, IMAGE.strip("[]")]  # the block's type, for which the text stands
    return literals


def _needles(literals: list[str], marks: list[str], *, folded: bool) -> Needles:
    """The needles for some literals, and for `marks`, which no colour code splits."""
    needles, characters = {text.encode() for text in literals + marks}, set("".join(literals))
    needles.update(escape for each in characters for escape in ESCAPES.get(each, ()))
    if folded:
        characters = {other for character in characters for other in _equivalents(character)}
        needles |= {_TURKISH_I} if "i" in characters else set()
    spelt_out = _spelt_out(characters.union(*marks))
    disguise = re.compile(spelt_out + b"|" + _colour_between(characters))
    return Needles(tuple(sorted(needles)), folded, disguise, re.compile(_REST_OF_KEY))


def _spelt_out(characters: set[str]) -> bytes:
    """A pattern for any of the characters as JSON may escape it."""
    codes = sorted({character.encode("utf-16-be")[:2].hex().encode() for character in characters})
    return rb"\\u(?i:%b)" % b"|".join(codes)


def _colour_between(characters: set[str]) -> bytes:
    """A pattern for an ESC after one of the characters, unless plain colours lead to another."""
    held = re.escape(bytes(sorted(set("".join(characters).encode()))))
    escape, colour = rb"(?:\\u001[bB]|\x1b)", rb"\[[0-9;]*m"
    something_else = rb"[^%b\\\x1b]|\\n" % held
    harmless = rb"%b(?:%b%b)*(?:%b)" % (colour, escape, colour, something_else)
    return rb"(?<![^%b])%b(?!%b)" % (held, escape, harmless)


def _required(sequence: Any) -> list[str]:
    """Literals of which every match of a parsed pattern holds one; the most telling such set."""
    choices, run = [], ""
    for operation, value in sequence:
        name = str(operation)
        if name == "LITERAL" and _is_reliable(chr(value)):
            run += chr(value)
            continue
        choices.append([run[:_LONGEST]])
        run = ""
        if name == "SUBPATTERN":
            choices.append(_required(value[-1]))
        elif name == "ATOMIC_GROUP":
            choices.append(_required(value))
        elif name.endswith("_REPEAT") and value[0] >= 1:
            choices.append(_required(value[2]))
        elif name == "BRANCH":
            choices.append([literal for branch in value[1] for literal in _required(branch)])
    choices.append([run[:_LONGEST]])
    return max(choices, key=lambda found: (min(len(one.encode()) for one in found), -len(found)))


def _is_reliable(character: str) -> bool:
    return character.isprintable() and character != " " and character not in _UNRELIABLE


def _equivalents(character: str) -> set[str]:
    """What it matches when case is ignored. Beyond ASCII, `re` itself is asked."""
    lower = character.lower()
    if character.isascii():
        return {lower, character.upper(), *_ASCII_LOOKALIKES.get(lower, "")}
    codes = array("I", range(0x1F000)).tobytes()
    everything = codes.decode(f"utf-32-{sys.byteorder[0]}e", "surrogatepass")
    return {character, *re.findall(re.escape(character), everything, re.IGNORECASE)}
