"""Finding every secret in a text or a list of texts: by the rules, and by a user's own patterns."""

import os
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from urllib.parse import quote, unquote

from claudefs.base.disk.files import decode_text, read_bytes
from claudefs.base.errors import UsageError
from claudefs.base.paths import user_folder
from claudefs.base.text import CONTROL_SEQUENCE, compile_pattern
from claudefs.redaction import nearby, shapes
from claudefs.redaction.homes import Homes
from claudefs.redaction.nearby import secret_under
from claudefs.redaction.spans import REDACTED, WORD_START, Span, by_line, lowered, places_of, regex

_INVISIBLE_CHARACTER = r"""
    [\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff]
"""
_INVISIBLE = rf"""
    (?-x:{CONTROL_SEQUENCE})
  | \x1b\(B                 # part of how tput resets the colour
  | (?! \r[^\n] ) {_INVISIBLE_CHARACTER}
"""
_SHORT_TEXT = 200
_SHORTEST_KNOWN = 5
_LONGEST_KNOWN = 4096
_ORDINARY = r"[A-Z]?[a-z]{0,12} | [A-Z]{0,12} | .{0,4} | [0-9]{5}"
_FEW_KNOWN = 200


class Finder:
    """Finds secrets, and remembers them so as to find them wherever else they stand.

    Its spans may overlap. `learnt` counts the secrets and homes that it has remembered.
    """

    def __init__(self, patterns: Iterable[str]) -> None:
        self.learnt, self._directory = 0, ""
        self._patterns, self._homes, self._known = _own_patterns(patterns), Homes(), _KnownValues()
        self._in_short_text = lru_cache(4096)(self._in_any_text)  # paths and ids come again

    def note_directory(self, directory: str) -> None:
        """Note a session's directory, so that the home in which it lies is found in full."""
        if directory != self._directory and self._homes.add_home_of(directory):
            self._note_change()
        self._directory = directory

    def in_text(self, text: str, topic: str = "") -> list[Span]:
        """The secrets in a text, also those that colour codes or invisible characters split."""
        return (self._in_short_text if len(text) <= _SHORT_TEXT else self._in_any_text)(text, topic)

    def under_name(self, name: str, value: str) -> list[Span]:
        """The secret that a value is because of its name, such as a key of a JSON object."""
        span = secret_under(name, value)
        return self._remembered(value, [span]) if span else []

    def in_list(self, name: str, items: list[str]) -> list[list[Span]]:
        """The secrets in each string of a list, which may be lines, a command or a pair."""
        found = by_line(self.in_text("\n".join(items)), items)
        if any(item.startswith("-") for item in items):
            command = " ".join(re.sub(r"\s", "_", item) for item in items)
            for in_item, more in zip(found, by_line(shapes.find(command), items), strict=True):
                in_item += more
        for before, item, in_item in zip(["", *items], items, found, strict=False):
            in_item += [*self._by_patterns(item), *self.under_name(name, item)]
            if regex(r"--?[\w-]+ \n [^-].*").fullmatch(f"{before}\n{item}"):
                in_item += self.under_name(before, item)
        return found

    def in_hunk(self, lines: list[str], topic: str) -> list[list[Span]]:
        """The secrets in each line of a diff, counted from after its mark.

        The old and the new text are read apart, and without the marks, as they are in the file.
        """
        found: list[list[Span]] = [[] for _ in lines]
        for other_side in "+-":
            numbers = [n for n, line in enumerate(lines) if not line.startswith(other_side)]
            side = [lines[number][1:] for number in numbers]
            in_side = by_line(self.in_text("\n".join(side), topic), side)
            for number, spans in zip(numbers, in_side, strict=True):
                found[number] += spans
        return found

    def _in_any_text(self, text: str, topic: str) -> list[Span]:
        is_printable = text.replace("\n", "").replace("\t", "").isprintable()  # the quicker test
        if is_printable or not regex(_INVISIBLE_CHARACTER).search(text):
            return self._in_plain_text(text, topic)
        in_shown = self._in_plain_text(regex(_INVISIBLE).sub("", text), topic)
        # A colour code may also be all that parts a key or a path from the word before it.
        parted = regex(_INVISIBLE).sub(lambda match: " " * len(match[0]), text)
        in_parted = [*shapes.find(parted), *self._homes.find(parted, lowered(parted))]
        return [*_in_stored_text(text, in_shown), *in_parted, *self._by_patterns(text)]

    def _in_plain_text(self, text: str, topic: str) -> list[Span]:
        lower = lowered(text)
        secrets = [*self._by_patterns(text), *shapes.find(text), *nearby.find(text, lower)]
        if topic:
            secrets += nearby.find_by_topic(text, topic)
        self._remembered(text, secrets)
        return [*secrets, *self._known.find(text), *self._homes.find(text, lower)]

    def _remembered(self, text: str, secrets: list[Span]) -> list[Span]:
        for start, end, _ in secrets:
            if self._known.add(text[start:end]):
                self._note_change()
        return secrets

    def _note_change(self) -> None:
        self.learnt += 1
        self._in_short_text.cache_clear()

    def _by_patterns(self, text: str) -> Iterator[Span]:
        """What a user's patterns match. Of one with a group named `secret`, only that group."""
        for pattern in self._patterns:
            group = pattern.groupindex.get("secret", 0)
            for match in pattern.finditer(text):
                if match[group]:
                    yield (*match.span(group), REDACTED)


class _KnownValues:
    """The secrets found so far, but for ordinary words such as `postgres`."""

    def __init__(self) -> None:
        self._values: set[str] = set()
        self._lengths: dict[str, set[int]] = {}  # of the values that begin alike

    def add(self, secret: str) -> bool:
        """Remember a secret, also as an address spells it. Return whether it is new."""
        if secret[:_LONGEST_KNOWN] in self._values or regex(_ORDINARY).fullmatch(secret):
            return False
        forms = [secret, unquote(secret), quote(secret, safe="", errors="replace")]
        if "PRIVATE KEY" in secret:  # which may be shown again in part
            forms[1:] = regex(r"[A-Za-z0-9+/]{20,}").findall(secret.replace("\\n", "\n"))
        for form in (form[:_LONGEST_KNOWN] for form in forms):
            self._values.add(form)
            self._lengths.setdefault(form[:_SHORTEST_KNOWN], set()).add(len(form))
        return True

    def find(self, text: str) -> Iterator[Span]:
        """The spans of known secrets in a text. A short one counts only as a whole word."""
        places: Iterable[int] = range(len(text))
        if len(self._lengths) <= _FEW_KNOWN:
            places = (p for start in self._lengths if start in text for p in places_of(start, text))
        for place in places:
            for length in self._lengths.get(text[place : place + _SHORTEST_KNOWN], ()):
                value = text[place : place + length]
                whole = rf"{WORD_START} .{{{len(value)}}} (?![A-Za-z0-9])"
                if value in self._values and (length >= 10 or regex(whole).match(text, place)):
                    yield (place, place + len(value), REDACTED)


def _in_stored_text(stored: str, spans: list[Span]) -> Iterator[Span]:
    """Turn spans of a text as it is shown into spans of the text with its invisible parts."""
    gaps, dropped = [], [0]  # where in the shown text something is missing, and how much by then
    for match in regex(_INVISIBLE).finditer(stored) if spans else ():
        gaps.append(match.start() - dropped[-1])
        dropped.append(dropped[-1] + len(match[0]))
    for start, end, mark in spans:
        before, within = dropped[bisect_right(gaps, start)], dropped[bisect_left(gaps, end)]
        yield start + before, end + within, mark


def _own_patterns(given: Iterable[str]) -> list[re.Pattern[str]]:
    """The patterns to hide. One that could not hide what it names is a UsageError."""
    patterns = [pattern for source in given for pattern in _compiled(source)]
    path = os.path.join(user_folder("config"), "redact.txt")
    for number, line in enumerate(_read(path).splitlines(), 1):
        try:
            patterns += _patterns_of_line(line)
        except UsageError as error:
            raise UsageError(f"{path}:{number}: {error}") from None
    return list(dict.fromkeys(patterns))


def _read(path: str) -> str:
    try:
        return decode_text(read_bytes(path), "strict")
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8; save it as UTF-8") from None
    except FileNotFoundError:
        for link in (path, os.path.dirname(path)):
            if os.path.islink(link) and not os.path.exists(link):
                raise UsageError(f"{link} is a broken link, so its patterns are missing") from None
        return ""
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None


def _patterns_of_line(line: str) -> Iterator[re.Pattern[str]]:
    """A line is a regular expression, but may be meant as plain text, such as `a+b@example.com`."""
    text = re.split(r"\s#\s", line)[0].strip().strip("\ufeff\u200b")
    if not text or re.match(r"#(?!\w)", text):
        return
    yield from _compiled(re.escape(text))
    if not text.startswith("#"):  # which may be a comment, or the name of a channel
        try:
            yield from _compiled(text)
        except UsageError:  # the space at its edge may be part of it, as in ` +x`
            yield from _compiled(line)


def _compiled(source: str) -> Iterator[re.Pattern[str]]:
    """A pattern, for text with either of Unicode's two ways to write an accent."""
    if named_class := re.search(r"\[:[a-z]{4,6}:\]", source):
        raise UsageError(rf"Python has no {named_class[0]}; write \d, \w, \s or a range")
    yield compile_pattern(source, re.MULTILINE)
    composed = unicodedata.normalize("NFC", source)
    outside_classes = r"[^\x00-\x7f](?![^\[]*\])"
    decomposed = re.sub(outside_classes, lambda m: unicodedata.normalize("NFD", m[0]), composed)
    with suppress(UsageError):
        yield from (compile_pattern(each, re.MULTILINE) for each in (composed, decomposed))
