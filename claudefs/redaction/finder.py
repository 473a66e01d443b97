"""Finding every secret in a text as it will be shown, and in lists of texts."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache

from claudefs.redaction import assignments, keys, logins
from claudefs.redaction.homes import Homes
from claudefs.redaction.names import kind_of_name
from claudefs.redaction.scanning import lowered, regex
from claudefs.redaction.spans import REDACTED, Span, by_line
from claudefs.redaction.values import secret_in_literal
from claudefs.text import CONTROL_SEQUENCE, compile_pattern

_INVISIBLE_CHARACTER = r"""
    [\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff]
"""
_INVISIBLE = rf"""
    (?-x:{CONTROL_SEQUENCE})
  | \x1b\(B                 # part of how tput resets the colour
  | (?! \r[^\n] ) {_INVISIBLE_CHARACTER}
"""
_PAIR = r"[\w-]++ \n (?! [A-Za-z_-]{1,15}$ | [a-z_]+$ | [A-Z_]+$ ) .*"  # but not two names
_LONGEST_REMEMBERED = 200
_LONGEST_NAME = 100


class Finder:
    """Finds secrets by the built-in rules and by a user's patterns. Its spans may overlap."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._patterns = [compile_pattern(source, re.MULTILINE) for source in patterns]
        self._homes = Homes(os.path.expanduser("~"))
        self._in_short_text = lru_cache(4096)(self._in_any_text)  # paths and ids come again

    def in_text(self, text: str) -> list[Span]:
        """The secrets in a text, also those that colour codes or invisible characters split."""
        is_short = len(text) <= _LONGEST_REMEMBERED
        return self._in_short_text(text) if is_short else self._in_any_text(text)

    def under_name(self, name: str, value: str) -> list[Span]:
        """The secret that a value is because of its name, such as a key of a JSON object."""
        kind = kind_of_name(name[-_LONGEST_NAME:])
        span = secret_in_literal(kind, value) if kind else None
        return [span] if span else []

    def in_list(self, name: str, items: list[str]) -> list[list[Span]]:
        """The secrets in each string of a list, which may be lines, a command or a pair."""
        spans = self.in_text("\n".join(items))
        if any(item.startswith("-") for item in items):
            command = " ".join(re.sub(r"\s", "_", item) for item in items)
            spans = [*spans, *self._in_command(command)]
        found = by_line(spans, items)
        for item, in_item in zip(items, found, strict=True):
            in_item += [*self._by_patterns(item), *self.under_name(name, item)]
        if len(items) == 2 and regex(_PAIR).fullmatch("\n".join(items)):
            found[1] += self.under_name(*items)
        return found

    def in_hunk(self, lines: list[str]) -> list[list[Span]]:
        """The secrets in each line of a diff, counted from after its mark.

        The old and the new text are read apart, and without the marks, as they are in the file.
        """
        found: list[list[Span]] = [[] for _ in lines]
        for other_side in "+-":
            numbers = [n for n, line in enumerate(lines) if not line.startswith(other_side)]
            side = [lines[number][1:] for number in numbers]
            in_side = by_line(self.in_text("\n".join(side)), side)
            for number, spans in zip(numbers, in_side, strict=True):
                found[number] += spans
        return found

    def _in_any_text(self, text: str) -> list[Span]:
        if text.isprintable() or not regex(_INVISIBLE_CHARACTER).search(text):
            return self._in_plain_text(text)
        shown = _Shown(text)
        spans = [shown.in_stored_text(span) for span in self._in_plain_text(shown.text)]
        # A colour code may also be all that parts a key or a path from the word before it.
        parted = regex(_INVISIBLE).sub(lambda match: " " * len(match[0]), text)
        lower = lowered(parted)
        spans += keys.find(parted, lower)
        spans += self._homes.find(parted, lower)
        spans += self._by_patterns(text)
        return spans

    def _in_plain_text(self, text: str) -> list[Span]:
        lower = lowered(text)
        return [
            *self._by_patterns(text),
            *keys.find(text, lower),
            *assignments.find(text, lower),
            *logins.find(text, lower),
            *self._homes.find(text, lower),
        ]

    def _in_command(self, command: str) -> list[Span]:
        """The secrets that are arguments of their own, after the option that tells of them."""
        lower = lowered(command)
        spans = assignments.find(command, lower)
        whole_arguments = (span for span in spans if command[span[0] - 1] == " ")
        return [*whole_arguments, *logins.in_commands(command, lower)]

    def _by_patterns(self, text: str) -> Iterator[Span]:
        """What a user's patterns match. Of one with a group named `secret`, only that group."""
        for pattern in self._patterns:
            group = pattern.groupindex.get("secret", 0)
            for match in pattern.finditer(text):
                if match[group]:
                    yield (*match.span(group), REDACTED)


class _Shown:
    """A text without what cannot be seen, and the way back to places in the stored text."""

    def __init__(self, stored: str) -> None:
        self.text = regex(_INVISIBLE).sub("", stored)
        self._gaps: list[int] = []  # where in the shown text something was dropped
        self._dropped = [0]  # how much was dropped before the first gap, and up to each one
        for match in regex(_INVISIBLE).finditer(stored):
            self._gaps.append(match.start() - self._dropped[-1])
            self._dropped.append(self._dropped[-1] + len(match[0]))

    def in_stored_text(self, span: Span) -> Span:
        start, end, mark = span
        return self._stored_place(start), self._stored_place(end - 1) + 1, mark

    def _stored_place(self, place: int) -> int:
        return place + self._dropped[bisect_right(self._gaps, place)]
