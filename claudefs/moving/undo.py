"""The note of what a move found at its new place, so that swapping the paths leaves that there."""

import os
from collections.abc import Iterator

from claudefs.codec import Json, as_objects
from claudefs.disk.documents import load_for_change, rewrite
from claudefs.model.arguments import as_names
from claudefs.model.moves import MoveStep
from claudefs.moving.places import Move, Residents, may_lie_within
from claudefs.moving.survey import Survey
from claudefs.paths import comparable, is_within
from claudefs.root import Root


def as_undo(root: Root, move: Move) -> Move:
    """The move, with what must stay if the opposite move was made earlier."""
    for note in reversed(_notes(root)):
        if _is_about(note, move.new, move.old):
            lists = (map(str, as_names(note.get(name))) for name in Residents._fields)
            return move._replace(staying=Residents(*map(frozenset, lists)))
    return move


def note_residents(root: Root, move: Move, residents: Residents) -> None:
    """Write the note before a move's first step. A move that is being finished has one already."""
    old, new = move.old, move.new
    earlier = [n for n in _notes(root) if _is_about(n, old, new) or _is_about(n, new, old)]
    if not _is_about(earlier[-1], old, new) if earlier else any(residents):
        lists = {name: sorted(values) for name, values in residents._asdict().items()}
        rewrite(root.layout.moves, list, lambda notes: notes.append(dict(lists, old=old, new=new)))


def find_residents(survey: Survey, move: Move, steps: list[MoveStep]) -> Residents:
    """What lies at the new place, and did not get there by an earlier run of this move."""
    own = {
        session_id: main.project or ""
        for session_id, main in survey.sessions.items()
        if any(map(move.destination, main.places() if main.relocated else [main.project]))
    }
    arriving = [moved for path in survey.projects if (moved := move.destination(path))]
    arriving += own.values()
    there = {(main.project or "", session_id) for session_id, main in survey.sessions.items()}
    # Prompts move last, and then nothing tells them from those that were there.
    has_arrived = any(not move.destination(project) for project in own.values())
    if not has_arrived or any(move.destination(path) for path, _ in survey.prompts):
        there.update((path, session_id or "") for path, session_id in survey.prompts)
    there = {
        (path, session_id)
        for path, session_id in there
        if is_within(path, move.new) and not move.destination(path) and session_id not in own
    }
    # A step within a folder such as memory/ shows that both places have their own.
    merging = (s.path for s in steps if s.action in ("moved", "kept") and not s.session_id)
    if not there and not any(survey.name_of(path).count(os.sep) > 2 for path in merging):
        return Residents()
    projects = {path for path, _ in there}
    merged = (step.to for step in steps if step.action == "merged" and step.to)
    return Residents(
        projects=frozenset(p for p in projects if not any(is_within(new, p) for new in arriving)),
        sessions=frozenset(session_id for _, session_id in there),
        files=frozenset(map(survey.name_of, _other_files(survey, move))),
        duplicates=frozenset(map(survey.name_of, merged)),
    )


def _other_files(survey: Survey, move: Move) -> Iterator[str]:
    """All in the new place's folders that is no session's, such as memory."""
    renamed = {main.folder for main in survey.sessions.values() if move.destination(main.project)}
    for folder in survey.folders:
        if may_lie_within(folder.name, move.new) and folder.name not in renamed:
            for parent, folders, files in os.walk(folder.path):
                folders[:] = (name for name in folders if name not in survey.sessions)
                yield parent
                for name in (*folders, *files):
                    if name.partition(".")[0] not in survey.sessions:
                        yield os.path.join(parent, name)


def _notes(root: Root) -> list[Json]:
    path = root.layout.moves
    return as_objects(load_for_change(path, list)) if os.path.lexists(path) else []


def _is_about(note: Json, old: str, new: str) -> bool:
    noted = (comparable(str(note.get(end))) for end in ("old", "new"))
    return list(noted) == [comparable(old), comparable(new)]
