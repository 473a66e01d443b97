"""`claudefs sessions`."""

from collections.abc import Callable, Iterator
from typing import Any, TextIO, get_origin, get_type_hints

import click

import claudefs
from claudefs.base import human, system
from claudefs.base.codec import Json
from claudefs.base.paths import base_name
from claudefs.base.root import quietly
from claudefs.base.screen_text import fit, safe_line
from claudefs.base.times import UNDATED, Period, now, to_epoch
from claudefs.cli import NO, options
from claudefs.cli.app import App
from claudefs.cli.command import Group, command
from claudefs.cli.output.console import Console
from claudefs.cli.output.printer import View
from claudefs.cli.output.table import Column, key, unless_empty
from claudefs.model.sessions import SessionDetails, TreeNode
from claudefs.model.upkeep import Removed, Renamed

_ON_A_TERMINAL = 25
_MOST_NAMED = 20  # sessions in a question
_LONGEST_DAY = 25 * 3600

sessions = Group(
    "sessions",
    """List your sessions, or show what one of them did.

    $ claudefs sessions -p .  # this project's sessions, the newest first
    $ claudefs sessions --since 2d --json | jq -r '.[].title'
    $ claudefs sessions show latest  # tools, files, cost, and how to resume it

    `sessions SESSION` is short for `sessions show SESSION`.
    """,
    name_means_show=True,
)


def _state(session: Json) -> str:
    if session["copy_of"]:
        return "copy"
    return next((state for state in ("running", "gone", "sidechain") if session[state]), "")


def _state_style(session: Json) -> str:
    return "green" if session["running"] else "dim"


def _size(session: Json) -> str:
    return "" if session["gone"] else human.size(session["size"])


def _title_style(session: Json) -> str:
    return {"custom": "bold", "id": "dim"}.get(session["title_source"], "")


def _place(session: Json) -> str:
    return human.path(session["project"]) or str(session["folder"])


def _columns(time: Callable[[str], str], sort: str) -> tuple[Column, ...]:
    """The table's columns. Among them is always the key that it is sorted by."""
    by_key = {
        "id": Column("ID", key("id", human.short_id), "yellow", least=12),
        "running": Column("STATE", _state, _state_style),
        "modified": Column("MODIFIED", unless_empty("modified", time), "dim"),
        "project": Column("PROJECT", _place, "blue", least=14, spare=1, keep_end=True),
        "branch": Column("BRANCH", key("branch"), "green", least=14, spare=3),
        "messages": Column("MSGS", unless_empty("messages", "{:,}".format), spare=2, right=True),
        "size": Column("SIZE", _size, "dim", spare=4, right=True),
        "disk_size": Column("ON DISK", unless_empty("disk_size", human.size), right=True),
    }
    title = Column("TITLE", key("title"), _title_style, least=24, main=True)
    if sort != "title":
        by_key[sort] = (by_key.get(sort) or _sorted_column(sort, time))._replace(spare=0)
    return (*by_key.values(), title)


def _sorted_column(sort: str, time: Callable[[str], str]) -> Column:
    """A list is sorted by its length, so that is what its column shows."""
    column = SESSIONS.column(sort, time)
    if get_origin(get_type_hints(SessionDetails)[sort]) in (list, dict):
        return Column(column.title, key(sort, lambda items: f"{len(items):,}"), right=True)
    return column


def _is_of_one_day(filters: dict[str, Any]) -> bool:
    period = Period(filters["since"], filters["until"], on=filters["on"])
    spans = period.spans or [(period.since or "", period.until or now())]
    return all(
        start and end != UNDATED and to_epoch(end) - to_epoch(start) <= _LONGEST_DAY
        for start, end in spans
    )


SESSIONS = View(SessionDetails, ("id", "modified", "messages", "project", "branch", "title"))
RENAMED = View(Renamed, ("session_id", "title"))
REMOVED = View(Removed, ("action", "session_id", "size", "path", "reason"))
NODES = View(TreeNode, ("id", "parent", "kind", "timestamp", "active", "text"))


@command(SESSIONS, "list", sessions)
@options.project
@options.option(
    "--branch",
    completes="branch",
    multiple=True,
    help="Only sessions that were last on this git branch.",
)
@options.option(
    "--file",
    completes="changed_file",
    multiple=True,
    help="Only sessions that changed this file: its path, or an ending such as src/cart.py.",
)
@options.option(
    "--commit", multiple=True, metavar="SHA", help="Only sessions that made this commit."
)
@options.option(
    "--pr",
    multiple=True,
    metavar="NUMBER",
    help="Only sessions that made or are linked to this pull request: its number or its address.",
)
@options.flag(
    "-a", "--all", "hidden", help="Also list sidechains, copies, and files without a conversation."
)
@options.listing(SessionDetails, sort="modified")
def list_(
    app: App, sort: str, reverse: bool, limit: int | None, hidden: bool, **filters: Any
) -> None:
    """List sessions, the newest first.

    $ claudefs sessions -p . --since yesterday
    $ claudefs sessions --on monday  # all with a message on that day
    $ claudefs sessions --file src/cart.py  # which sessions edited this file?
    $ claudefs sessions --pr 4711 --fields resume  # how do I get back to that pull request?
    $ claudefs sessions --sort cost_usd -n 10  # which were the dearest?
    $ claudefs sessions --fields id,title | grep -i migration

    The order goes by each session's last dated message. A terminal shows the first 25, unless you
    give --limit or --all. Pipes and JSON get all of them. --sort and --fields take any key of
    `sessions show`. A filter that is repeated covers each of its values.

    --all adds the transcripts that are normally hidden: those without a conversation, those with
    only a subagent's records (sidechains), and copies. A copy is a transcript that Claude Code set
    aside, or one that a sync tool made after a conflict. To read a copy, give its path.
    """
    abridged = limit is None and not hidden and app.out.is_terminal_view
    found = claudefs.list_sessions(
        app.root,
        limit=_ON_A_TERMINAL + 1 if abridged else limit,
        include_hidden=hidden,
        sort=sort,
        reverse=reverse,
        fields=app.out.keys,
        measure=not app.out.fields and app.out.form in ("json", "ndjson"),
        **filters,
    )
    which = "no sessions match these filters" if options.has_filter(filters) else "no sessions"
    empty = f"{which} in {human.path(app.root.path)}"
    if _is_of_one_day(filters):
        app.out.time = human.local
    view = SESSIONS._replace(columns=_columns(app.out.time, sort))
    app.out.rows(found[:_ON_A_TERMINAL] if abridged else found, view, empty)
    if abridged and len(found) > _ON_A_TERMINAL:
        which = "newest" if sort == "modified" and not reverse else "first"
        app.console.hint(f"these are the {which} {_ON_A_TERMINAL}; --limit N or --all shows more")


@command(SESSIONS, "show", sessions)
@options.sessions
@options.project
@options.redaction
@options.also
@options.full
def show(app: App, sessions: tuple[str, ...], full: bool, **given: Any) -> None:
    """Show what a session did: its changes, commits, open tasks, failures, last reply and cost.

    $ claudefs sessions show 5161f5b3
    $ claudefs sessions show 'login redirect' --full  # every file, command and subagent
    $ claudefs sessions show latest --fields resume  # the command that resumes it
    $ claudefs grep -l oauth | claudefs sessions show -

    On a terminal each session fits one screen, unless you give --full. The changes to files, the
    commits, the tokens and the cost include the session's subagents. The other counts leave them
    out. --json gives one object for one session, and an array for several or for a piped list.
    """
    from claudefs.details.show import show_as_named

    shown = show_as_named(app.root, sessions or [None], keys=app.out.keys, **given)
    if app.out.for_people:
        from claudefs.cli.output.session_card import SessionCard

        for number, details in enumerate(shown if isinstance(shown, list) else [shown]):
            card = SessionCard(app.console, details, full=full).lines()
            app.out.lines(["", *card] if number else card)
    elif isinstance(shown, list):
        app.out.rows(shown, SESSIONS)
    else:
        app.out.one(shown, SESSIONS)


@command(NODES, "tree", sessions, draws=True)
@options.sessions
@options.project
@options.also
def tree(app: App, sessions: tuple[str, ...], **given: Any) -> None:
    """Draw a session's prompts, rewinds, compactions and subagents, and related sessions.

    $ claudefs sessions tree latest
    $ claudefs sessions tree 5161f5b3 --json | jq '.[] | select(.active | not)'

    A related session is a `branch` (made with /branch), a `fork` (made with --fork-session), or a
    likely `continuation` (one that opens with a summary of the other). A pipe gets the same
    drawing, unless you ask for columns with --fields.
    """
    from claudefs.cli.output import graphs

    nodes = claudefs.session_tree(app.root, sessions or None, **given)
    if app.out.takes_drawings:
        app.out.lines(graphs.session_tree(nodes, app.console))
    else:
        app.out.rows(nodes, NODES)


@command(RENAMED, "rename", sessions)
@options.argument("session", completes="session")
@click.argument("title")
@options.project
def rename(app: App, **given: Any) -> None:
    """Give a session a title, which `claude --resume` shows too.

    $ claudefs sessions rename latest -p . 'Round the cart total'

    It appends the records that /rename writes, so it is safe while the session runs. The session
    keeps its place in every listing, and Claude Code's clean-up deletes it no later than before.
    """
    renamed = claudefs.rename_session(app.root, **given)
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
    may be running, nothing is removed. On a terminal, more than one session, --permanent or
    `latest`, which is of all projects, asks first, and a no makes the exit status 1.

    What another session needs is `kept`, and history.jsonl still has the typed prompts. In the
    trash a session is one folder, claude-session-ID@TIME. To undo, copy what it holds into the
    root. If the command is interrupted, run it again.
    """
    stderr: TextIO = click.get_current_context().obj.stderr
    done: list[Removed] = []
    is_declined = False

    def confirm(planned: list[Removed]) -> bool:
        nonlocal is_declined
        is_several = len({each.session_id for each in planned}) > 1
        if is_several or given["permanent"] or "latest" in given["sessions"]:
            is_declined = not _ask(stderr, _question(app, planned, given))
        return not is_declined

    asking = confirm if stderr.isatty() and not yes else None
    try:
        records = claudefs.remove_sessions(app.root, confirm=asking, on_file=done.append, **given)
    except BaseException:
        if done:
            _print_removed(app, done, "some sessions were removed")
        raise
    if is_declined:
        app.console.notice("nothing was removed")
        return NO
    outcome = "nothing was changed" if given["dry_run"] else "the removal is done"
    _print_removed(app, records, outcome, "would be " if given["dry_run"] else "")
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
    titles = {
        each.id: f"{human.ago(each.modified)}  {base_name(each.project or '')}  {each.title}"
        for each in listed
    }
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


def _print_removed(app: App, records: list[Removed], outcome: str, mood: str = "") -> None:
    with app.reporting(outcome):
        app.out.stream(records, REMOVED, lambda record: _draw_removed(record, app.console, mood))


def _draw_removed(record: Removed, console: Console, mood: str) -> Iterator[str]:
    action = console.paint(f"{mood}{record.action:<8}", "yellow" if record.reason else "green")
    yield f"{action} {human.size(record.size):>7}  {safe_line(record.path)}"
    if record.reason:
        yield console.paint(f"{'':18}{safe_line(record.reason)}", "dim")
