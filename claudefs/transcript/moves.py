"""Where `projects move` took a session's directory, and with it the files that it touched."""

from typing import NamedTuple

from claudefs.codec import as_text
from claudefs.errors import ignore
from claudefs.paths import comparable, is_within, joined_path, relative_name
from claudefs.transcript.file import Transcript, reporting
from claudefs.transcript.records import relocated_to
from claudefs.transcript.touches import Touch

_CD = "<command-name>/cd</command-name>"


class Move(NamedTuple):
    """A directory's old and new path, and the time of the session's first record afterwards."""

    old: str
    new: str
    resumed: str | None

    def applied(self, path: str, time: str = "") -> str:
        """Where a file is after the move, if it had this path at this time."""
        if not is_within(path, self.old) or (self.resumed and time >= self.resumed):
            return path
        return joined_path(self.new, relative_name(path, self.old))


def moves_of(file: Transcript) -> list[Move]:
    """The moves of a session's directory, in order. `/cd` is recorded alike, but is none."""
    moves, old = [], file.opening.cwd
    if file.summary and not file.summary.relocated:
        return []
    with reporting(file.path, ignore), file.open() as opened:
        for record in list(opened.holding(b'"relocatedCwd"')):
            new = relocated_to(record)
            if old and new and comparable(old) != comparable(new):
                later = (each for each in opened.peek(record.offset) if each.timestamp)
                following = next(later, record)
                is_cd = _CD in (as_text(following.get("content")) or "")
                if not (is_cd and following.cwd == new):
                    moves.append(Move(old, new, following.timestamp))
            old = new or old
    return moves


def follow_moves(touches: list[Touch], moves: list[Move]) -> None:
    """Give each touch the path that its file has now."""
    for move in moves:
        for touch in touches:
            if (path := move.applied(touch.path, touch.timestamp)) != touch.path:
                touch.path, touch.former_paths = path, (*touch.former_paths, touch.path)
