"""Spans, the parts of a text that are to be replaced, and the means to search for them.

A pattern is tried only where a cue stands, which is a literal that is quick to find, and reads a
bounded range, so the work is linear. Groups are atomic rather than possessive, which Python gets
wrong before 3.11.5.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial

from stringzilla import contains

REDACTED = "[redacted]"

Span = tuple[int, int, str]  # the start, the end, and what goes there instead

# These end in a letter or a digit, and yet a new word begins after them.
AFTER_ESCAPE = r"""(?:
    (?<= \\[nrt] )
  | (?<= [0-9\[]m )         # a colour code that is spelt out
  | (?<= %[0-9A-F]{2} )     # URL encoding
)"""
WORD_START = rf"(?: (?<![A-Za-z0-9]) | {AFTER_ESCAPE} )"


@cache
def regex(source: str) -> re.Pattern[str]:
    """Compile a verbose pattern on first use, since a run needs few of them."""
    return re.compile(source, re.VERBOSE)


def match_before(source: str, text: str, place: int, reach: int) -> re.Match[str] | None:
    """The longest match that ends at a place, and starts within reach of it."""
    return regex(rf"(?:{source})\Z").search(text, max(place - reach, 0), place)


def lowered(text: str) -> str:
    """The text in lower case, with every character in the same place."""
    return text.replace("İ", "i").lower()


def cues_in(text: str, cues: Iterable[str]) -> list[str]:
    """The cues that a text holds. On long texts this is faster than `in`."""
    return list(filter(partial(contains, text.encode(errors="replace")), cues))


def places_of(cue: str, text: str) -> Iterator[int]:
    place = -1
    while (place := text.find(cue, place + 1)) >= 0:
        yield place


def at_cues(text: str, cue: str, look: Callable[[int], Span | None]) -> Iterator[Span]:
    """What `look` finds at each place where a cue stands, outside what it has just found."""
    place = text.find(cue)
    while place >= 0:
        if span := look(place):
            yield span
        place = text.find(cue, max(span[1] if span else 0, place + 1))


def merged(spans: Iterable[Span]) -> list[Span]:
    """The spans in order, with those that overlap joined."""
    result: list[Span] = []
    for start, end, mark in sorted(spans):
        if result and start < result[-1][1]:
            last_start, last_end, last_mark = result[-1]
            result[-1] = (last_start, max(end, last_end), mark if mark == last_mark else REDACTED)
        else:
            result.append((start, end, mark))
    return result


def replaced(text: str, spans: Iterable[Span]) -> str:
    """The text with a mark in the place of each span. The spans must be `merged`."""
    parts, done = list[str](), 0
    for start, end, mark in spans:
        parts += text[done:start], mark
        done = end
    parts.append(text[done:])
    return "".join(parts)


def by_line(spans: Iterable[Span], lines: list[str]) -> list[list[Span]]:
    """Turn spans of the lines, joined by one character, into the spans of each line."""
    result: list[list[Span]] = [[] for _ in lines]
    number = offset = 0
    for start, end, mark in merged(spans):
        while True:
            length = len(lines[number])
            first, last = max(start - offset, 0), min(end - offset, length)
            if first < last:
                result[number].append((first, last, mark))
            if end <= offset + length + 1:
                break
            number, offset = number + 1, offset + length + 1
    return result
