"""The plans that transcripts hold, gathered across sessions."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import pairwise
from typing import NamedTuple

from claudefs.errors import Damage
from claudefs.index.workers import work_through
from claudefs.root import Root
from claudefs.text import first_heading
from claudefs.times import from_epoch
from claudefs.transcript.file import Transcript
from claudefs.transcript.plans import Draft, read_drafts

EARLIER = "~"  # stands between a name and the number of an earlier plan of that name


class Version(NamedTuple):
    """A plan as one session recorded it. `path` is only the transcript's word: never open it."""

    timestamp: str
    session_id: str
    transcript: str
    path: str | None
    text: str
    is_approved: bool


def search_drafts(root: Root, files: list[Transcript]) -> Iterator[tuple[Transcript, Draft]]:
    """The drafts in these files, which are searched on all cores."""
    by_path = {file.path: file for file in files}
    jobs = [(file.path, file.size) for file in files]
    with closing(work_through(read_drafts, jobs, root.jobs, root.on_progress)) as results:
        for path, found in results:
            if isinstance(found, Damage):
                root.on_damage(found)
            else:
                yield from ((by_path[path], draft) for draft in found)


def versions_by_name(drafts: Iterable[tuple[Transcript, Draft]]) -> dict[str, list[Version]]:
    """The versions of each plan, the oldest first.

    A draft without a name takes that of another with its text, or else its session's id. The
    client uses a name again for the next plan, so the earlier ones are `NAME~1`, `NAME~2` and on.
    """
    dated = [
        (draft.timestamp or file.last_dated() or from_epoch(file.stamp.mtime_ns / 1e9), file, draft)
        for file, draft in drafts
    ]
    dated.sort(key=lambda entry: (entry[0], entry[1].path))
    names = {draft.text: draft.name for _, _, draft in reversed(dated) if draft.name}
    histories: dict[str, list[Version]] = {}
    for timestamp, file, draft in dated:
        name = draft.name or names.setdefault(draft.text, file.session_id)
        version = Version(
            timestamp, file.session_id, file.path, draft.path, draft.text, draft.is_approved
        )
        histories.setdefault(name, []).append(version)
    versions = {}
    for name, history in histories.items():
        *earlier, versions[name] = _separate_plans(history)
        for number, plan in enumerate(earlier, 1):
            versions[f"{name}{EARLIER}{number}"] = plan
    return versions


def _separate_plans(history: list[Version]) -> list[list[Version]]:
    """Split where the title changes, unless one session is still reworking an unapproved draft."""
    plans = [history[:1]]
    for before, version in pairwise(history):
        is_finished = before.is_approved or before.session_id != version.session_id
        if is_finished and first_heading(before.text) != first_heading(version.text):
            plans.append([])
        plans[-1].append(version)
    return plans
