"""`claudefs archive`."""

from contextlib import suppress
from functools import partial

from claudefs.base import human
from claudefs.cli import FAILED, options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.cli.output.views.upkeep import ARCHIVED, draw_archived
from claudefs.model.upkeep import Archived


@command(ARCHIVED)
@options.argument("directory", completes="directory", metavar="DIR")
@options.project
@options.option(
    "--since", completes="time", type=options.TIME, help="Only what was active from this time on."
)
@options.option(
    "--exclude",
    completes="session",
    multiple=True,
    metavar="SESSION",
    help="Leave out this session. In a cron job, give its whole id.",
)
@options.flag("-n", "--dry-run", help="Say what would be copied, and write nothing.")
def archive(
    app: App,
    directory: str,
    project: tuple[str, ...],
    since: str | None,
    exclude: tuple[str, ...],
    dry_run: bool,
) -> int:
    """Copy your history to safety before Claude Code deletes it.

    $ claudefs archive ~/claude-archive  # safe to repeat, for example from cron
    $ claudefs --root ~/claude-archive grep 'that old bug'

    It copies sessions, file backups, plans, tasks, todos and teams to DIR. Every command that
    reads can then read DIR, with --root. To restore a session, copy it back.

    Each run copies only what changed, and never loses what DIR already has. If a file was deleted
    or has shrunk, its copy stays. If it was rewritten, the old version moves under superseded/.
    Settings and credentials are left out. Nothing is redacted, so DIR is made private to you.
    """
    from claudefs.upkeep.archive.run import archive_sessions

    is_one_array = app.out.form == "json"  # which is printed at the end

    def report(file: Archived) -> None:
        if file.error:
            app.console.error(f"{file.path}: {file.error}")
        if not is_one_array:
            with suppress(BrokenPipeError):  # the copying matters more than its report
                draw = partial(draw_archived, console=app.console)
                app.out.stream([file], ARCHIVED, draw, endless=True)

    app.console.never_page()
    files = archive_sessions(
        app.root,
        directory,
        project=project,
        since=since,
        exclude=exclude,
        dry_run=dry_run,
        on_file=report,
    )
    if is_one_array:
        with suppress(BrokenPipeError):
            app.out.rows(files, ARCHIVED)
    copied = [file for file in files if not file.error]
    verb = "would copy" if dry_run else "copied"
    size = human.size(sum(file.size for file in copied))
    app.console.hint(f"{verb} {human.counted(len(copied), 'file')}, {size}")
    has_failed = len(copied) < len(files) or app.has_missed_files
    return FAILED if has_failed else 0
