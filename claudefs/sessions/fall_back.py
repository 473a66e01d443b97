"""Turning to the transcripts for what the client has removed from its own files."""

from collections.abc import Callable
from typing import TypeVar

from claudefs.errors import AmbiguousError, UsageError
from claudefs.root import Root

_Record = TypeVar("_Record")


def files_or_history(read: Callable[[bool], list[_Record]], root: Root, why: str) -> list[_Record]:
    """Return `read(False)`, or if that finds nothing `read(True)`, with `why` as a notice."""
    try:
        if found := read(False):
            return found
    except AmbiguousError:
        raise
    except UsageError:
        pass  # a team that is gone is known only to the history, which else raises the same
    return history_instead(read, root, why)


def history_instead(read: Callable[[bool], list[_Record]], root: Root, why: str) -> list[_Record]:
    if found := read(True):
        root.on_notice(f"{why}; this is the history (--history)")
    return found
