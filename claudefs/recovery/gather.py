"""Collecting the touches of many transcripts, so that what a fork copied counts once."""

import os
from contextlib import closing
from functools import cache, partial
from typing import NamedTuple

from claudefs.index.index import Index
from claudefs.index.workers import work_through
from claudefs.layout import Layout
from claudefs.paths import comparable
from claudefs.root import Root, quietly
from claudefs.sessions.files import transcripts_of
from claudefs.sessions.selection import originals_outside, select_around
from claudefs.transcript.file import Transcript
from claudefs.transcript.moves import follow_moves, moves_of
from claudefs.transcript.ownership import originals, rank_of
from claudefs.transcript.touch_log import Wanted, read_touches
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
    selection = select_around(root, file)
    with Index(quietly(root)) as index:
        return [*transcripts_of(selection.sessions), *originals_outside(index, selection)]


def gather(root: Root, files: list[Transcript], wanted: Wanted) -> Histories:
    """Read these transcripts in worker processes, for the wanted touches with their texts."""
    jobs = [(file, file.size) for file in sorted(files, key=lambda file: -file.size)]
    found, read = {}, partial(read_touches, wanted)
    with closing(work_through(read, jobs, root.jobs, root.on_progress)) as results:
        for file, (touches, damage) in results:
            for fault in damage:
                root.on_damage(fault)
            found[file] = touches
    return histories_of(root, found)


def histories_of(root: Root, found: dict[Transcript, list[Touch]]) -> Histories:
    """Sort the touches of some transcripts by file, each once."""
    owned = {touch.identity: touch for _, touch in originals(found)}
    moves = cache(moves_of)
    for file in sorted(filter(found.get, found), key=rank_of):
        follow_moves(found[file], moves(file.main))
        for touch in found[file]:
            original = owned[touch.identity]
            if original.session_id != touch.session_id:
                original.copied_by += (touch.session_id,)
            if touch.backup_name:  # a fork has links to its original's, which may outlive those
                original.backup_folders += _backup_folders(root, file)
    histories: Histories = {}
    for touch in sorted(owned.values(), key=lambda touch: touch.timestamp):
        histories.setdefault(comparable(touch.path), []).append(touch)
    return histories


def point_to_originals(root: Root, histories: Histories, session_id: str) -> None:
    """Say for which sessions the edits count that this one only copied."""
    owners = {
        touch.session_id[:8]
        for touches in histories.values()
        for touch in touches
        if touch.is_change and not touch.is_plan and session_id in touch.copied_by
    }
    if owners:
        names = " and ".join(sorted(owners))
        root.on_notice(f"the edits that {session_id[:8]} copied count for its original, {names}")


def _backup_folders(root: Root, file: Transcript) -> list[str]:
    """Where a session's backups may lie: in the transcript's own root first, then in the others."""
    own = [Layout(file.root)] if file.root else []
    # An id that a record gave may be no file's name.
    name = os.path.basename(file.session_id).replace("\0", "")
    return list(dict.fromkeys(os.path.join(each.backups, name) for each in own + root.layouts))
