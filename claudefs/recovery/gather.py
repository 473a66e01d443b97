"""Collecting the touches of many transcripts, so that what a fork copied counts once."""

import os
from collections.abc import Callable
from contextlib import closing
from functools import cache, partial
from typing import NamedTuple

from claudefs.errors import Damage
from claudefs.layout import Layout
from claudefs.paths import comparable
from claudefs.root import Root, quietly
from claudefs.scan.workers import work_through
from claudefs.sessions.files import transcripts_of
from claudefs.sessions.selection import Selection, files_of, originals_outside, select_all
from claudefs.transcript.file import Transcript
from claudefs.transcript.moves import follow_moves, moves_of
from claudefs.transcript.ownership import rank_of
from claudefs.transcript.touch_reader import Wanted, read_touches
from claudefs.transcript.touches import Touch

# The touches of each file in order of time, by the file's comparable path.
Histories = dict[str, list[Touch]]


class Author(NamedTuple):
    """A session with all its subagents, or one subagent."""

    session_id: str
    agent_id: str | None

    @classmethod
    def of(cls, file: Transcript) -> "Author":
        return cls(file.session_id, file.subagent)

    def made(self, touch: Touch) -> bool:
        return touch.session_id == self.session_id and self.agent_id in (None, touch.agent_id)


def transcripts_for(root: Root, file: Transcript) -> list[Transcript]:
    """All that must be read to know the changes of one session or subagent."""
    everything = select_all(quietly(root)).sessions if file.folder else []
    selection = Selection([], [])
    for each in everything:
        is_it = any(other.path == file.path for other in each.transcripts)
        (selection.sessions if is_it else selection.others).append(each)
    if not selection.sessions:  # it lies outside the root
        return files_of(root, file).transcripts
    return transcripts_of([*selection.sessions, *originals_outside(root, selection)])


def gather(root: Root, files: list[Transcript], wanted: Wanted) -> Histories:
    return gather_with(root, files, partial(read_touches, wanted))


def gather_with(
    root: Root,
    files: list[Transcript],
    read: Callable[[Transcript], tuple[list[Touch], list[Damage]]],
) -> Histories:
    """Read these transcripts in worker processes, and sort their touches by file."""
    jobs = [(file, file.size) for file in sorted(files, key=lambda file: -file.size)]
    found = {}
    with closing(work_through(read, jobs, root.jobs, root.on_progress)) as results:
        for file, (touches, damage) in results:
            for fault in damage:
                root.on_damage(fault)
            if touches:
                found[file] = touches
    moves = cache(moves_of)
    originals: dict[tuple[str, ...], Touch] = {}
    for file in sorted(found, key=rank_of):
        folders = _backup_folders(root, file)
        follow_moves(found[file], moves(file.main))
        for touch in found[file]:
            original = originals.setdefault(touch.key, touch)
            if original.session_id != touch.session_id:
                original.copied_by += (touch.session_id,)
            if touch.backup_name:  # a fork has links to its original's, which may outlive those
                original.backup_folders += folders
    histories: Histories = {}
    for touch in sorted(originals.values(), key=lambda touch: touch.timestamp):
        histories.setdefault(comparable(touch.path), []).append(touch)
    return histories


def point_to_originals(root: Root, histories: Histories, session_id: str) -> None:
    """Say for which sessions the edits count that this one only copied."""
    originals = {
        touch.session_id[:8]
        for touches in histories.values()
        for touch in touches
        if touch.is_change and not touch.is_plan and session_id in touch.copied_by
    }
    if originals:
        names = " and ".join(sorted(originals))
        root.on_notice(f"the edits that {session_id[:8]} copied count for its original, {names}")


def _backup_folders(root: Root, file: Transcript) -> list[str]:
    """Where a session's backups may lie: in the transcript's own root first, then in the others."""
    own = [Layout(file.root)] if file.root else []
    # An id that a record gave may be no file's name.
    name = os.path.basename(file.session_id).replace("\0", "")
    return list(dict.fromkeys(os.path.join(each.backups, name) for each in own + root.layouts))
