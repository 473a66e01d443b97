"""Undoing a move by swapping its paths.

Each move notes what already lay at its destination, so that the opposite move can leave it there.
"""

import os
from collections.abc import Iterator
from itertools import dropwhile

from claudefs.base.codec import as_objects
from claudefs.base.disk.atomic import discard
from claudefs.base.disk.documents import load_for_change, rewrite
from claudefs.base.paths import comparable, folder_names, is_within
from claudefs.base.root import Root
from claudefs.model.arguments import as_names
from claudefs.model.upkeep import MoveStep
from claudefs.upkeep.moving.places import Move, Residents, may_lie_within
from claudefs.upkeep.moving.plan import Survey


def as_undo(survey: Survey, move: Move) -> Move:
    """If the move undoes an earlier one, set its `staying` to all that the other did not bring."""
    notes = _read_notes(survey.root)
    if not notes or move.only_respells:
        return move
    opposite, brought = Move(move.new, move.old), _places_brought(survey, move)
    undone = [place for place, note in enumerate(notes) if _is_same(note, opposite)]
    if not (undone or brought):
        return move
    # A move has no note only if it came before all the notes, and found its new place empty.
    staying = notes[undone[-1]].staying if undone else Residents()
    later = notes[undone[-1] + 1 :] if undone else notes
    for place, note in enumerate(later):
        was_undone = any(_is_same(each, Move(note.new, note.old)) for each in later[place:])
        if comparable(note.new) == comparable(move.old) and not was_undone:
            staying = staying.joined(_arrived_since(survey, note))
    if any(staying):  # the directory is in use, so other projects may have begun under it
        others = (
            path
            for path in survey.projects
            if is_within(path, move.old) and not is_within(move.old, path) and os.path.isdir(path)
            if not any(is_within(each, path) for each in brought)
        )
        staying = staying.joined(Residents(projects=frozenset(others)))
    return move._replace(staying=staying)


def write_note(survey: Survey, move: Move, steps: list[MoveStep]) -> None:
    """Note what the new place has, before the first step. A resumed move keeps its first note."""
    ends = {comparable(move.old), comparable(move.new)}
    notes = _read_notes(survey.root)
    related = [note for note in notes if ends & {comparable(note.old), comparable(note.new)}]
    if not (move.only_respells or (related and _is_same(related[-1], move))):
        residents = _find_residents(survey, move, steps)._asdict()
        note = {"old": move.old, "new": move.new} | {k: sorted(v) for k, v in residents.items()}
        rewrite(survey.root.layout.moves, list, lambda stored: stored.append(note))


def remove_empty_note(root: Root, move: Move) -> None:
    """After a finished move, delete the file if it says only that this move found nothing."""
    notes = _read_notes(root)
    if len(notes) == 1 and _is_same(notes[0], move) and not any(notes[0].staying):
        discard(root.layout.moves)


def _find_residents(survey: Survey, move: Move, steps: list[MoveStep]) -> Residents:
    """What lies at the new place, and did not get there by an earlier run of this move."""
    own = {
        session_id: main.project or ""
        for session_id, main in survey.sessions.items()
        if any(map(move.destination, main.places() if main.relocated else [main.project]))
    }
    arriving = [moved for path in survey.projects if (moved := move.destination(path))]
    arriving += own.values()
    there = {
        (path, session_id)
        for path, session_id in _sessions_within(survey, move.new)
        if not move.destination(path) and session_id not in own
    }
    if not there and any(not move.destination(project) for project in own.values()):
        return Residents()  # the memory there came with the project's own sessions
    projects = {path for path, _ in there}
    renamed = {main.folder for main in survey.sessions.values() if move.destination(main.project)}
    files = frozenset(_other_files(survey, move.new, skipped=renamed))
    merged = (step.to for step in steps if step.action == "merged" and step.to)
    return Residents(
        projects=frozenset(p for p in projects if not any(is_within(new, p) for new in arriving)),
        sessions=frozenset(session_id for _, session_id in there),
        files=files,
        duplicates=files.intersection(map(survey.name_of, merged)),
    )


def _arrived_since(survey: Survey, note: Move) -> Residents:
    """What a noted move's new place has now, and did not have before that move."""
    before = note.staying
    sessions = {session_id for _, session_id in _sessions_within(survey, note.new)}
    files = set(_other_files(survey, note.new, skipped=set())) - before.files | before.duplicates
    folders = {name[:end] for name in files for end in range(len(name)) if name[end] == os.sep}
    return Residents(
        sessions=frozenset(sessions - before.sessions),
        files=frozenset(files | folders),
        duplicates=before.duplicates,
    )


def _places_brought(survey: Survey, move: Move) -> list[str]:
    """The directories to which the opposite move has taken sessions."""
    return [
        path
        for main in survey.sessions.values()
        if main.relocated
        for path in dropwhile(lambda path: not _lies_at_new(path, move), main.places())
        if is_within(path, move.old) and not _lies_at_new(path, move)
    ]


def _lies_at_new(path: str, move: Move) -> bool:
    """Whether a path is under the new path, and not under an old path that lies inside that."""
    is_nested = is_within(move.old, move.new) and is_within(path, move.old)
    return is_within(path, move.new) and not is_nested


def _sessions_within(survey: Survey, place: str) -> set[tuple[str, str]]:
    """The project and id of each session in or under a place, by its transcript or its prompts."""
    found = [(main.project, session_id) for session_id, main in survey.sessions.items()]
    pairs = (*found, *survey.prompts)
    return {(path, name or "") for path, name in pairs if path and is_within(path, place)}


def _other_files(survey: Survey, place: str, skipped: set[str]) -> Iterator[str]:
    """The files and subfolders in a place's project folders that belong to no session, as memory.

    Folders that a project elsewhere uses are left out, since a move never takes their memory away.
    """
    elsewhere = (path for path in survey.projects if not is_within(path, place))
    skipped = skipped.union(*map(folder_names, elsewhere))
    for folder in survey.folders:
        if may_lie_within(folder.name, place) and folder.name not in skipped:
            for parent, folders, files in os.walk(folder.path):
                folders[:] = (name for name in folders if name not in survey.sessions)
                yield survey.name_of(parent)
                for name in (*folders, *files):
                    if name.partition(".")[0] not in survey.sessions:
                        yield survey.name_of(os.path.join(parent, name))


def _read_notes(root: Root) -> list[Move]:
    """The noted moves, oldest first. The `staying` of each is what its new place had."""
    path = root.layout.moves
    return [
        Move(
            str(note.get("old")),
            str(note.get("new")),
            Residents(*(frozenset(map(str, as_names(note.get(key)))) for key in Residents._fields)),
        )
        for note in (as_objects(load_for_change(path, list)) if os.path.lexists(path) else [])
    ]


def _is_same(one: Move, other: Move) -> bool:
    return list(map(comparable, one[:2])) == list(map(comparable, other[:2]))
