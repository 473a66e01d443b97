"""`claudefs archive`."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

import click

from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.model.upkeep import Archived
from claudefs.output import human
from claudefs.output.views.upkeep import ARCHIVED, draw_archived


@command(ARCHIVED)
@click.argument("directory", metavar="DIR")
@options.project
@click.option("--since", type=options.TIME, help="Only what was active from this time on.")
@click.option(
    "--exclude",
    multiple=True,
    metavar="SESSION",
    help="Leave out this session; in cron, by its whole id.",
)
@options.flag("-n", "--dry-run", help="Say what would be copied, and write nothing.")
def archive(app: App, **given: Any) -> int:
    """Copy sessions, plans, tasks, todos and teams out of the clean-up's reach.

    $ claudefs archive ~/claude-archive  # run it again at will, from cron say
    $ claudefs --root ~/claude-archive grep 'that old bug'

    DIR becomes a root that every read command works on, and copying a session back restores it.
    A run copies only what changed, and never loses what DIR has: a deleted or shrunken file
    stays, and the old version of a rewritten one moves under superseded/. Settings, credentials
    and links are left out. Nothing is redacted, so DIR is made private to you.
    """
    from claudefs.archive.run import archive as run

    totals = Counter[str]()

    def counted() -> Iterator[Archived]:
        for done in run(app.root, **given):
            totals.update(files=not done.error, size=done.size, failed=bool(done.error))
            if done.error:
                app.console.error(f"{done.path}: {done.error}")
            yield done

    app.console.never_page()
    files = counted()
    try:
        app.out.stream(files, ARCHIVED, partial(draw_archived, app.console))
    except BrokenPipeError:  # the copying matters more than its report
        list(files)
        if not totals["failed"]:
            raise
    verb = "would copy" if given["dry_run"] else "copied"
    app.console.hint(
        f"{verb} {human.counted(totals['files'], 'file')}, {human.size(totals['size'])}"
    )
    return 3 if totals["failed"] or app.has_missed_files else 0
