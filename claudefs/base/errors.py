"""What can go wrong: exceptions that end a call, and damage that does not."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

# How many names an error lists.
_MOST_KNOWN = 8
_MOST_CANDIDATES = 10


class ClaudefsError(Exception):
    """The operation failed."""


class UsageError(ClaudefsError):
    """An argument makes no sense, or a name matches nothing or several things."""


class BadValueError(UsageError, ValueError):
    """An argument has a value that the function does not know."""


class AmbiguousError(UsageError):
    """A name matches several things."""


class ImpossibleError(ClaudefsError):
    """What was awaited can no longer happen, or a file cannot be recovered."""


class TimedOutError(ClaudefsError):
    """The time allowed ran out."""


class Terminated(KeyboardInterrupt):
    """The command line got SIGTERM. It unwinds as for Ctrl-C, but waits for no pager."""


DamageKind = Literal["unreadable", "invalid", "cut_short", "too_large", "encoding", "recovered"]


@dataclass(frozen=True)
class Damage:
    """A line, entry or file that could not be read as it stands. Reading goes on.

    `reason` is for people, and `kind` for programs: the file is `unreadable`; something in it is
    `invalid`, `too_large` or in another `encoding`; its last line is `cut_short`; or it is out
    of form, but everything was `recovered`.
    """

    path: str
    line: int | None
    reason: str
    kind: DamageKind = "invalid"

    def __str__(self) -> str:
        place = self.path if self.line is None else f"{self.path}:{self.line}"
        return f"{place}: {self.reason}"


OnDamage = Callable[[Damage], None]


def ignore(_: object) -> None:
    """Do nothing. This is the default for every callback."""


def reason_of(error: Exception) -> str:
    """Word an error for people. One from the system is its file's name and its cause."""
    if not isinstance(error, OSError):
        return str(error)
    place = f"{error.filename}: " if isinstance(error.filename, str) else ""
    return f"{place}{error.strerror or error}"


def unreadable(path: str, error: OSError) -> Damage:
    """Describe a file or folder that could not be opened or read."""
    return Damage(path, None, f"cannot be read: {error.strerror or error}", "unreadable")


def has_vanished(path: str, error: OSError) -> bool:
    """Whether a listed file is simply gone, as after the client's clean-up. That is no damage."""
    return isinstance(error, FileNotFoundError | NotADirectoryError) and not os.path.islink(path)


def unknown_name(what: str, name: str, known: Iterable[str], advice: str = "") -> UsageError:
    """Make the error for a name that matches nothing. It offers the nearest known names."""
    import difflib  # only a mistyped name needs it, and every command and Tab loads this module

    names = sorted(set(known))
    message = f"no {what} matches {name!r}"
    begun = [each for each in names if name and each.startswith(name)]
    if near := difflib.get_close_matches(name, names, n=3) or begun[:3]:
        message += f"; did you mean {' or '.join(near)}?"
    elif names:
        message += f"; known: {', '.join(names[:_MOST_KNOWN])}"
        if len(names) > _MOST_KNOWN:
            message += ", ..."
    return UsageError(f"{message} ({advice})" if advice else message)


CANDIDATE_WIDTH = 78  # with its indent, a candidate fits in 80 columns


def ambiguous_name(what: str, name: str, candidates: list[str]) -> UsageError:
    """Make the error for a name that matches several things. It lists the first of them."""
    shown = "".join(f"\n  {candidate}" for candidate in candidates[:_MOST_CANDIDATES])
    if len(candidates) > _MOST_CANDIDATES:
        shown += f"\n  and {len(candidates) - _MOST_CANDIDATES} more"
    return AmbiguousError(f"{name!r} matches {len(candidates)} {what}:{shown}")
