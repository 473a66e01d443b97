"""`claudefs projects move`."""

from claudefs.cli import FAILED, options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.cli.output.views.moves import MOVE_STEPS, draw_move
from claudefs.model.upkeep import MoveStep

_LEFT_BEHIND = (
    "still at the old path: trust and MCP servers in .claude.json, and the paths inside "
    "transcripts, so /rewind cannot restore files from before the move"
)


@command(MOVE_STEPS)
@options.argument("old", completes="project")
@options.argument("new", completes="directory")
@options.flag("-n", "--dry-run", help="Say what would be done, and write nothing.")
def move(app: App, old: str, new: str, dry_run: bool) -> int:
    """Bring a project's history along after you moved or renamed its directory.

    $ claudefs projects move ~/shop ~/store  # after `mv ~/shop ~/store`
    $ claudefs projects move ~/code ~/src --dry-run  # every project under ~/code

    It moves the sessions, the memory and the up-arrow history from OLD to NEW, and also those of
    the subdirectories and worktrees under OLD. It does not move the directory itself.

    Nothing is overwritten: a file whose name is already taken stays where it was, and is reported
    as `kept`. A session that cannot be moved is reported as `failed`, and the exit status is 3.
    The status is also 3 if a session may still be running in OLD or NEW.

    If the command is interrupted, run it again. To undo it, swap OLD and NEW: what NEW already had
    stays there. It rewrites no transcript and never opens .claude.json, so Claude Code asks again
    whether you trust the directory.
    """
    from claudefs.upkeep.moving.run import move_project

    steps: list[MoveStep] = []
    app.console.never_page()
    try:
        move_project(app.root, old, new, dry_run=dry_run, on_step=steps.append)
    except BaseException:
        if steps:
            _report(app, steps, "a part was moved")
        raise
    _report(app, steps, "nothing was changed" if dry_run else "the project was moved")
    if all(step.reason for step in steps):
        app.console.notice("nothing more can be moved" if steps else "it has been moved already")
    elif dry_run:
        app.console.notice("this was a dry run, and nothing was changed")
    else:
        app.console.notice(_LEFT_BEHIND)
    has_failed = any(step.action == "failed" for step in steps)
    return FAILED if has_failed or app.has_missed_files else 0


def _report(app: App, steps: list[MoveStep], outcome: str) -> None:
    with app.reporting(outcome):
        if app.out.for_people:
            app.out.lines(draw_move(steps, app.console))
            return
        app.out.rows(steps, MOVE_STEPS)
        for step in steps:
            if step.reason:
                tell = app.console.error if step.action == "failed" else app.console.warn
                tell(f"{step.path} stays: {step.reason}")
