"""How the built-in patterns are run, so that the work is small and grows linearly.

A pattern is tried only where a cue stands, which is a literal that is quick to find. It reads a
bounded stretch, or else the search goes on after what it has read. Groups are atomic rather than
possessive, which Python gets wrong before 3.11.5.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from stringzilla import contains

from claudefs.redaction.spans import Span

# These end in a letter or a digit, and yet a new word begins after them.
AFTER_ESCAPE = r"""(?:
    (?<= \\[nrt] )
  | (?<= [0-9\[]m )         # a colour code that is spelt out
  | (?<= %[0-9A-F]{2} )     # URL encoding
)"""


@cache
def regex(source: str) -> re.Pattern[str]:
    """Compile a verbose pattern on first use, since a run needs few of them."""
    return re.compile(source, re.VERBOSE)


def lowered(text: str) -> str:
    """The text in lower-case ASCII, with every character in the same place."""
    return text.encode("ascii", "replace").lower().decode()


def cues_in(lower: str, cues: Iterable[str]) -> list[str]:
    """The cues that a `lowered` text holds. On long texts this is faster than `in`."""
    return [cue for cue in cues if contains(lower, cue)]


def at_cues(text: str, cues: Iterable[str], look: Callable[[int], Span | None]) -> Iterator[Span]:
    """What `look` finds at each place where a cue stands, outside what it has just found."""
    for cue in cues:
        place = text.find(cue)
        while place >= 0:
            place_after = place + 1
            if span := look(place):
                yield span
                place_after = max(place_after, span[1])
            place = text.find(cue, place_after)


def match_before(source: str, text: str, place: int, reach: int) -> re.Match[str] | None:
    """The longest match that ends at a place, and starts within reach of it."""
    return regex(rf"(?:{source})\Z").search(text, max(place - reach, 0), place)
