"""Making a move: refusing it, planning it, and taking its steps."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from claudefs import codec, system
from claudefs.disk.files import subfolders
from claudefs.disk.interrupts import uninterrupted
from claudefs.errors import ClaudefsError, ignore, reason_of, unknown_name
from claudefs.model.moves import MoveStep
from claudefs.moving import writes
from claudefs.moving.places import Move, possible_moves
from claudefs.moving.plan import plan_move
from claudefs.moving.stored_paths import update_history, update_index
from claudefs.moving.survey import Survey
from claudefs.paths import is_within
from claudefs.root import Root, RootOrPath, as_root
from claudefs.sessions.running import registrations
from claudefs.times import epoch_now, to_epoch
from claudefs.transcript.records import relocation

_RECENT_SECONDS = 3600  # a client that was killed in a container stays registered for good


def move_project(
    root: RootOrPath,
    old: str | os.PathLike[str],
    new: str | os.PathLike[str],
    *,
    dry_run: bool = False,
    on_step: Callable[[MoveStep], None] = ignore,
) -> list[MoveStep]:
    """Carry the history of the directory `old`, and of those under it, to `new`.

    `on_step` gets each step once it is taken, so it also gets those before an error. A move that
    was stopped has lost nothing, and the same call finishes it.
    """
    root, moves = as_root(root), possible_moves(os.fspath(old), os.fspath(new))
    with ExitStack() as until_end:
        if not dry_run and os.path.isdir(root.layout.projects):
            if not until_end.enter_context(system.exclusively(root.layout.projects)):
                raise ClaudefsError("another move is under way in this root")
            for folder in subfolders(root.layout.projects, ignore):
                writes.restore_times(folder.path)
        move, steps = _choose(Survey(root), moves)
        if steps:
            _refuse_if_running(root, move, steps)
        if not os.path.isdir(move.new):
            root.on_notice(f"{move.new} does not exist here; this moves only the history")
        done = []
        for step in steps:
            with uninterrupted():
                if not dry_run:
                    _take(root, move, step)
                done.append(_as_reported(root, step))
                on_step(done[-1])
    return done


def _choose(survey: Survey, moves: list[Move]) -> tuple[Move, list[MoveStep]]:
    """The first reading of the paths under which there is a project, and its steps."""
    for move in moves:
        steps = plan_move(survey, move)
        if any(step.action != "kept" for step in steps) or survey.shows_done(move):
            return move, steps
    raise unknown_name("project", moves[-1].old, survey.projects)


def _refuse_if_running(root: Root, move: Move, steps: list[MoveStep]) -> None:
    """Raise if a client works at either end. It would make the old folder and file again."""
    moving = {step.session_id for step in steps if step.session_id}
    for found in registrations(root, root.on_damage):
        is_there = found.cwd is not None and any(is_within(found.cwd, end) for end in move)
        if found.liveness == "dead" or not (is_there or found.session_id in moving):
            continue
        who = f"session {found.session_id} (pid {found.pid})"
        if found.liveness == "alive":
            raise ClaudefsError(f"{who} is running in {found.cwd}; quit it, and move again")
        doubt = f"{who} may be running in {found.cwd}, in a container or on another machine"
        if found.status_since and epoch_now() - to_epoch(found.status_since) < _RECENT_SECONDS:
            raise ClaudefsError(f"{doubt}; quit it, or delete {found.path} if it has ended")
        root.on_notice(f"{doubt}, but has been silent for over an hour")


def _take(root: Root, move: Move, step: MoveStep) -> None:
    try:
        match step:
            case MoveStep(action="moved", to=str(target)):
                writes.rename(step.path, target, root.layout.projects)
            case MoveStep(action="copied", to=str(target)):
                writes.copy(step.path, target, root.layout.projects)
            case MoveStep(action="merged", to=str(target)):
                writes.remove_duplicate(step.path, target)
            case MoveStep(action="removed"):
                writes.remove_folder(step.path)
            case MoveStep(action="relocated", session_id=str(session_id), project=str(project)):
                writes.append_line(step.path, codec.dumps(relocation(session_id, project)) + b"\n")
            case MoveStep(action="updated") if step.path == root.layout.history:
                update_history(step.path, move)
            case MoveStep(action="updated"):
                update_index(step.path, move)
    except (ClaudefsError, OSError) as error:
        advice = "nothing is lost, and the same command finishes the move"
        raise ClaudefsError(f"{reason_of(error)}; {advice}") from None


def _as_reported(root: Root, step: MoveStep) -> MoveStep:
    target = step.to and os.path.relpath(step.to, root.path)
    return replace(step, path=os.path.relpath(step.path, root.path), to=target)
