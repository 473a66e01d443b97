"""Searching the output that spilled from a transcript into a file of its own."""

from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from os.path import getsize

from claudefs.disk.files import MAX_DOCUMENT
from claudefs.disk.needles import Needles, may_hold
from claudefs.errors import Damage, OnDamage, ignore
from claudefs.index.workers import work_through
from claudefs.model.events import Event
from claudefs.root import Root
from claudefs.sessions.tool_output import all_spills, find_spill, read_output
from claudefs.transcript.file import Transcript
from claudefs.transcript.tool_results import spill_of


def with_whole_output(
    root: str, file: Transcript, result: Event, needles: Needles | None, on_damage: OnDamage
) -> Event | None:
    """A result with its spilled output as its text; None if it has none that holds a needle."""
    spill = spill_of(result.text)
    if spill is None:
        return None
    try:
        path = find_spill(root, file, spill)
        if needles and not _may_hold(needles, path):
            return None
        return replace(result, text=read_output(path, MAX_DOCUMENT))
    except FileNotFoundError:  # the client deletes old output
        return None
    except OSError as error:
        on_damage(Damage(error.filename, None, f"only its preview is searched: {error.strerror}"))
        return None


def any_spill_holds(root: Root, needles: Needles) -> bool:
    """Whether it is worth looking for the results that spilled, in any of a root's transcripts."""
    jobs = []
    for path in all_spills(root):
        with suppress(OSError):
            jobs.append((path, getsize(path)))
    with closing(work_through(partial(_may_hold, needles), jobs, root.jobs, ignore)) as done:
        return any(holds for _, holds in done)


def _may_hold(needles: Needles, spill: str) -> bool:
    return may_hold(spill, needles._replace(decoy=None))  # in plain text, a key is text too
