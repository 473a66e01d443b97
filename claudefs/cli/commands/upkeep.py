"""`claudefs archive` and `claudefs doctor`."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import Any

import claudefs
from claudefs.base import human
from claudefs.base.screen_text import fit, safe_line, width, wrap
from claudefs.cli import FAILED, NO, options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.cli.output.console import Console
from claudefs.cli.output.printer import View
from claudefs.model.upkeep import Archived, Finding

ARCHIVED = View(Archived, ("action", "size", "path"))
FINDINGS = View(Finding, ("severity", "check", "path", "line", "text", "advice"))
_MOST_NOTES_OF_A_KIND = 10


def _draw_archived(done: Archived, console: Console) -> Iterator[str]:
    action = console.paint(f"{done.action:<8}", "red" if done.error else "green")
    path = fit(safe_line(done.path), max(console.width - 18, 10), keep_end=True)
    yield f"{action} {human.size(done.size):>7}  {path}"


def _draw_findings(findings: list[Finding], root: str, console: Console) -> Iterator[str]:
    """Draw findings in groups of one kind, each with its advice once. Paths are from `root`."""
    groups = groupby(findings, lambda finding: (finding.severity, finding.check, finding.advice))
    for (severity, check, advice), group in groups:
        alike = list(group)
        is_error = severity == "error"
        yield console.paint(f"{severity}: {check}", "bold red" if is_error else "bold yellow")
        shown = alike if is_error else alike[:_MOST_NOTES_OF_A_KIND]
        for text, same in groupby(shown, lambda finding: finding.text):
            places = [safe_line(_place(finding, root)) for finding in same]
            yield from ("  " + console.paint(place, "blue") for place in places)
            said = f"each of these {len(places):,}: {text}" if len(places) > 1 else text
            yield from (f"    {line}" for line in wrap(safe_line(said), console.width - 4))
        if len(alike) > len(shown):
            yield f"  and {len(alike) - len(shown):,} more; --json lists all"
        for line in _around_commands(f"→ {safe_line(advice)}", console.width - 2):
            yield console.paint(f"  {line}", "dim")
        yield ""


def _around_commands(text: str, room: int) -> list[str]:
    """Wrap a text, but never within backquotes, so that a command can be copied whole."""
    lines: list[str] = []
    for word in re.findall(r"(?:`[^`]*`|\S)+", text):
        if lines and width(f"{lines[-1]} {word}") <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def _place(finding: Finding, root: str) -> str:
    path = os.path.relpath(finding.path, root)
    return f"{path}:{finding.line}" if finding.line else path


@command(ARCHIVED, pages=False)
@options.argument("directory", completes="directory", metavar="DIR")
@options.project
@options.option("--since", completes="time", help="Only what was active from this time on.")
@options.option(
    "--exclude",
    completes="session",
    multiple=True,
    help="Leave out this session. In a cron job, give its whole id.",
)
@options.flag("-n", "--dry-run", help="Say what would be copied, and write nothing.")
def archive(app: App, **given: Any) -> int:
    """Copy your history to safety before Claude Code deletes it.

    $ claudefs archive ~/claude-archive  # safe to repeat, for example from cron
    $ claudefs --root ~/claude-archive grep 'that old bug'

    It copies sessions, file backups, plans, tasks, todos and teams to DIR. Every command that
    reads can then read DIR, with --root. To restore a session, copy it back.

    Each run copies only what changed, and never loses what DIR already has. If a file was deleted
    or has shrunk, its copy stays. If it was rewritten, the old version moves under superseded/.
    Settings and credentials are left out. Nothing is redacted, so DIR is made private to you.
    """
    is_one_array = app.out.form == "json"  # which is printed at the end

    def report(file: Archived) -> None:
        if file.error:
            app.console.error(f"{file.path}: {file.error}")
        if not is_one_array:
            with suppress(BrokenPipeError):  # the copying matters more than its report
                draw = partial(_draw_archived, console=app.console)
                app.out.stream([file], ARCHIVED, draw, endless=True)

    files = claudefs.archive_sessions(app.root, on_file=report, **given)
    if is_one_array:
        with suppress(BrokenPipeError):
            app.out.rows(files, ARCHIVED)
    copied = [file for file in files if not file.error]
    verb = "would copy" if given["dry_run"] else "copied"
    size = human.size(sum(file.size for file in copied))
    app.console.hint(f"{verb} {human.counted(len(copied), 'file')}, {size}")
    has_failed = len(copied) < len(files) or app.has_missed_files
    return FAILED if has_failed else 0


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
    with suppress(BrokenPipeError):  # a closed pipe must not change the exit status
        if app.out.for_people:
            totals = f"{human.counted(errors, 'error')}, {human.counted(notes, 'note')}"
            drawn = _draw_findings(findings, app.root.path, app.console)
            app.out.lines([*drawn, f"{totals} in {safe_line(human.path(app.root.path))}"])
        else:
            app.out.rows(findings, FINDINGS)
    return NO if errors else 0
