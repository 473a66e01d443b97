"""`claudefs sessions rename` and `claudefs sessions rm`."""

from collections.abc import Iterator
from typing import Any, TextIO

import click

import claudefs
from claudefs.base import human, system
from claudefs.base.root import quietly
from claudefs.base.screen_text import fit, safe_line
from claudefs.cli import NO, options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.cli.commands.sessions import sessions
from claudefs.cli.output.console import Console
from claudefs.cli.output.printer import View
from claudefs.model.upkeep import Removed, Renamed

RENAMED = View(Renamed, ("session_id", "title"))
REMOVED = View(Removed, ("action", "session_id", "size", "path", "reason"))
_MOST_NAMED = 20  # sessions in a question


@command(RENAMED, "rename", sessions)
@options.argument("session", completes="session")
@click.argument("title")
def rename(app: App, session: str, title: str) -> None:
    """Give a session a title, which `claude --resume` shows too.

    $ claudefs sessions rename latest 'Round the cart total'

    It appends the records that /rename writes, so it is safe while the session runs. The session
    keeps its place in every listing, and Claude Code's clean-up deletes it no later than before.
    """
    renamed = claudefs.rename_session(app.root, session, title)
    with app.reporting("the session was renamed"):
        app.out.one(renamed, RENAMED)


@command(REMOVED, "rm", sessions, pages=False)
@options.argument("sessions", completes="session", nargs=-1, required=True, metavar="SESSION...")
@options.option("--archive", completes="directory", help="Move them into this archive instead.")
@options.flag("--permanent", help="Delete them for good instead.")
@options.flag("-n", "--dry-run", help="List each path and its size, and remove nothing.")
@options.flag("-y", "--yes", help="Do not ask first.")
def rm(app: App, yes: bool, **given: Any) -> int:
    """Send sessions to the trash, with all the files that are their own.

    $ claudefs sessions rm 5161 --dry-run  # what would go?
    $ claudefs sessions --until 90d --fields id | claudefs sessions rm -  # prune

    A SESSION is an id, at least four characters of one, a whole title, a transcript's path in the
    root, or `latest`. A dash reads a list of ids. If a name is unknown or ambiguous, or a session
    may be running, nothing is removed. On a terminal, more than one session or --permanent asks
    first, and a no makes the exit status 1.

    What another session needs is `kept`, and history.jsonl still has the typed prompts. In the
    trash a session is one folder, claude-session-ID. To undo, copy what it holds into the root.
    If the command is interrupted, run it again.
    """
    stderr: TextIO = click.get_current_context().obj.stderr
    done: list[Removed] = []
    is_declined = False

    def confirm(planned: list[Removed]) -> bool:
        nonlocal is_declined
        if len({each.session_id for each in planned}) > 1 or given["permanent"]:
            is_declined = not _ask(stderr, _question(app, planned, given))
        return not is_declined

    asking = confirm if stderr.isatty() and not yes else None
    try:
        records = claudefs.remove_sessions(app.root, confirm=asking, on_file=done.append, **given)
    except BaseException:
        if done:
            _report(app, done, "some sessions were removed")
        raise
    if is_declined:
        app.console.notice("nothing was removed")
        return NO
    _report(app, records, "nothing was changed" if given["dry_run"] else "the removal is done")
    if given["dry_run"]:
        app.console.notice(f"this was a dry run; it would remove {_totals(records)}")
    elif records:
        app.console.notice(f"removed {_totals(records)}; history.jsonl still has the typed prompts")
    return 0


def _totals(records: list[Removed]) -> str:
    going = [each for each in records if each.action != "kept"]
    count = human.counted(len({each.session_id for each in going}), "session")
    return f"{count}, {human.size(sum(each.size for each in going))}"


def _question(app: App, planned: list[Removed], given: dict[str, Any]) -> str:
    listed = claudefs.list_sessions(quietly(app.root), include_hidden=True, measure=False)
    titles = {session.id: session.title for session in listed}
    ids = list(dict.fromkeys(each.session_id for each in planned))
    named = (safe_line(f"  {each[:8]}  {titles.get(each, '')}") for each in ids[:_MOST_NAMED])
    lines = [fit(line, app.console.width) for line in named]
    if len(ids) > _MOST_NAMED:
        lines.append(f"  and {len(ids) - _MOST_NAMED:,} more")
    place = "the archive" if given["archive"] else "the trash"
    verb = "Delete for good" if given["permanent"] else f"Move to {place}"
    return "\n".join([*lines, f"{verb}: {_totals(planned)}? [y/N] "])


def _ask(terminal: TextIO, question: str) -> bool:
    """Ask at the terminal itself, since standard input may be the list of sessions."""
    with open(system.keyboard_of(terminal), "rb") as keyboard:
        terminal.buffer.write(question.encode(terminal.encoding, "replace"))
        terminal.buffer.flush()
        return keyboard.readline().strip().lower() in (b"y", b"yes")


def _report(app: App, records: list[Removed], outcome: str) -> None:
    with app.reporting(outcome):
        app.out.stream(records, REMOVED, lambda record: _draw(record, app.console))


def _draw(record: Removed, console: Console) -> Iterator[str]:
    action = console.paint(f"{record.action:<8}", "yellow" if record.reason else "green")
    yield f"{action} {human.size(record.size):>7}  {safe_line(record.path)}"
    if record.reason:
        yield console.paint(f"{'':18}{safe_line(record.reason)}", "dim")
