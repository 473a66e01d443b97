"""`claudefs doctor`."""

from contextlib import suppress

from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.output import human
from claudefs.output.text import safe_line
from claudefs.output.views.upkeep import FINDINGS, draw_findings


@command(FINDINGS)
@options.project
def doctor(app: App, project: str | None) -> int:
    """Report what is damaged, stuck or about to be deleted. It changes nothing.

    $ claudefs doctor
    $ claudefs doctor --json | jq -r '.[] | select(.check == "expiring") | .path'

    Errors give exit 1: damaged-line, damaged-file, jammed-lock, dropped-entry, dropped-task,
    dependency-cycle and unfinished-edit. The rest are notes: broken-chain, stale-index,
    unread-inbox, one-sided-dependency, renamed-folder, expiring, unknown-record and newer-client.
    Damage is reported also where nothing was lost.

    `expiring` is what the client's clean-up will delete within a week: a session, or the file
    backups, tool output, tasks or plan of one that stays. The period is the organisation's, or
    else the shortest in the user's and the projects' settings.
    """
    from claudefs.doctor.run import diagnose

    findings = diagnose(app.root, project=project)
    errors = sum(1 for finding in findings if finding.severity == "error")
    notes = len(findings) - errors
    with suppress(BrokenPipeError):  # the verdict holds whoever reads it
        if app.out.for_people:
            totals = f"{human.counted(errors, 'error')}, {human.counted(notes, 'note')}"
            drawn = draw_findings(app.console, findings, app.root.path)
            app.out.lines([*drawn, f"{totals} in {safe_line(human.path(app.root.path))}"])
        else:
            app.out.rows(findings, FINDINGS)
    return 1 if errors else 0
