"""Carrying a project's history to its directory's new place.

A move is planned from the files in the root alone. Its steps are ordered so that, after an
interruption at any point, planning again gives the remaining ones.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from claudefs.base import codec, system
from claudefs.base.disk.atomic import patiently
from claudefs.base.disk.files import subfolders
from claudefs.base.disk.interrupts import uninterrupted
from claudefs.base.errors import ClaudefsError, ignore, reason_of, unknown_name
from claudefs.base.paths import is_within
from claudefs.base.root import Root, RootOrPath, alone
from claudefs.model.upkeep import MoveStep
from claudefs.sessions.activity import QUIET_MINUTES, Activities
from claudefs.sessions.roster import rosters
from claudefs.sessions.running import registrations
from claudefs.transcript.records import relocation
from claudefs.upkeep import writes
from claudefs.upkeep.moving.places import Move, possible_moves, update_history, update_index
from claudefs.upkeep.moving.plan import Survey, plan_move
from claudefs.upkeep.moving.undo import as_undo, remove_empty_note, write_note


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
    root, moves = alone(root), possible_moves(os.fspath(old), os.fspath(new))
    with ExitStack() as until_end:
        if not dry_run:
            until_end.enter_context(writes.locked(root.layout.projects))
            for folder in subfolders(root.layout.projects, ignore):
                writes.restore_times(folder.path)
        survey = Survey(root)
        move, steps = _choose(survey, moves)
        if any(not step.reason for step in steps):
            _refuse_if_running(survey, move, steps)
            if not dry_run:
                _refuse_if_not_ours(survey, steps)
                with _advising_to_repeat():
                    write_note(survey, move, steps)
        if not os.path.isdir(move.new):
            root.on_notice(f"{move.new} does not exist here; this moves only the history")
        done = []
        for step in steps:
            with uninterrupted():
                if not dry_run:
                    with _advising_to_repeat():
                        _take(root, move, step)
                target = step.to and survey.name_of(step.to)
                done.append(replace(step, path=survey.name_of(step.path), to=target))
                on_step(done[-1])
        if not dry_run and all(step.action != "failed" for step in steps):
            remove_empty_note(root, move)
    return done


def _choose(survey: Survey, moves: list[Move]) -> tuple[Move, list[MoveStep]]:
    """Return the first of the possible moves that finds any history, with its steps."""
    root = survey.root
    for move in (as_undo(survey, move) for move in moves):
        if any(move.staying):
            root.on_notice(
                f"this undoes a move, so all else in {move.old} stays there; "
                f"to move it too, delete {root.layout.moves} and move again"
            )
        steps = plan_move(survey, move)
        if any(step.action != "kept" for step in steps) or survey.shows_done(move):
            return move, steps
    raise unknown_name("project", moves[-1].old, survey.projects)


def _refuse_if_running(survey: Survey, move: Move, steps: list[MoveStep]) -> None:
    """Raise if a client may be at work. It would make the old folder and file again."""

    def is_there(cwd: str | None) -> bool:
        return cwd is not None and (is_within(cwd, move.old) or is_within(cwd, move.new))

    root = survey.root
    moving = {step.session_id for step in steps if step.session_id}
    registered = registrations(root, root.on_damage)
    concerned = [each for each in registered if is_there(each.cwd) or each.session_id in moving]
    for found in concerned:
        if found.liveness == "alive":
            who = f"session {found.session_id} (pid {found.pid})"
            raise ClaudefsError(f"{who} is running in {found.cwd}; quit it, and move again")
    if unknown := [found.path for found in concerned if found.liveness == "unknown"]:
        raise ClaudefsError(
            "a session may be running in a container or on another machine; quit it, or, if it "
            f"has ended, delete {system.shell_line(*unknown)}"
        )
    for team in rosters(root):  # a teammate in a pane does not register itself
        for member in team.members.values():
            if member.in_pane and is_there(member.cwd) and team.is_running(registered):
                who = f"{member.name}@{team.name}"
                raise ClaudefsError(f"{who} is running in {member.cwd}; quit it, and move again")
    activities = Activities(root)
    for main in (survey.sessions[name] for name in sorted(moving & survey.sessions.keys())):
        if activities.of(main, by_writing=False).state not in (None, "gone"):
            version = main.last_version()
            raise ClaudefsError(
                f"session {main.session_id} may be running, which Claude Code {version} "
                f"does not record; quit it, and move {QUIET_MINUTES} minutes after its last message"
            )


def _refuse_if_not_ours(survey: Survey, steps: list[MoveStep]) -> None:
    relocated = {step.session_id for step in steps if step.action == "relocated"}
    for path in (main.path for name, main in survey.sessions.items() if name in relocated):
        writes.check_is_ours(path)


def _take(root: Root, move: Move, step: MoveStep) -> None:
    match step:
        case MoveStep(action="moved", to=str(target)):
            writes.rename(step.path, target, root.layout.projects)
        case MoveStep(action="copied", to=str(target)):
            writes.copy(step.path, target, root.layout.projects)
        case MoveStep(action="merged", to=str(target)):
            writes.remove_duplicate(step.path, target)
        case MoveStep(action="removed"):
            patiently(lambda: os.rmdir(step.path))
        case MoveStep(action="relocated", session_id=str(session_id), project=str(project)):
            writes.append_line(step.path, codec.dumps(relocation(session_id, project)) + b"\n")
        case MoveStep(action="updated") if step.path == root.layout.history:
            update_history(step.path, move)
        case MoveStep(action="updated"):
            update_index(step.path, move)


@contextmanager
def _advising_to_repeat() -> Iterator[None]:
    try:
        yield
    except (ClaudefsError, OSError) as error:
        advice = "nothing is lost, and the same command finishes the move"
        raise ClaudefsError(f"{reason_of(error)}; {advice}") from None
