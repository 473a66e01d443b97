"""`claudefs doctor`."""

from contextlib import suppress

import claudefs
from claudefs.base import human
from claudefs.base.screen_text import safe_line
from claudefs.cli import NO, options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.cli.output.views.upkeep import FINDINGS, draw_findings


@command(FINDINGS)
@options.project
def doctor(app: App, project: tuple[str, ...]) -> int:
    """Report what is damaged, stuck or about to be deleted.

    $ claudefs doctor
    $ claudefs doctor --json | jq -r '.[] | select(.check == "expiring") | .path'

    It changes nothing. These findings are errors, and make the exit status 1: damaged-line,
    damaged-file, jammed-lock, dropped-entry, dropped-task, dependency-cycle and unfinished-edit.
    Damage is reported even if nothing was lost.

    The other findings are only notes: broken-chain, stale-index, unread-inbox,
    one-sided-dependency, renamed-folder, expiring, unknown-record and newer-client.

    `expiring` marks what Claude Code's clean-up will delete within a week. That is a whole
    session, or the file backups, tool output, tasks or plan of a session that stays. How long
    files are kept is set by cleanupPeriodDays: your organisation's value, or else the shortest in
    your own and your projects' settings.
    """
    findings = claudefs.diagnose(app.root, project=project)
    errors = sum(1 for finding in findings if finding.severity == "error")
    notes = len(findings) - errors
    with suppress(BrokenPipeError):  # the verdict holds whoever reads it
        if app.out.for_people:
            totals = f"{human.counted(errors, 'error')}, {human.counted(notes, 'note')}"
            drawn = draw_findings(findings, app.root.path, app.console)
            app.out.lines([*drawn, f"{totals} in {safe_line(human.path(app.root.path))}"])
        else:
            app.out.rows(findings, FINDINGS)
    return NO if errors else 0
