"""`claudefs files`."""

import os
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import claudefs
from claudefs.base import human
from claudefs.base.codec import Json
from claudefs.base.errors import UsageError
from claudefs.base.layout import TRANSCRIPT_SUFFIX
from claudefs.base.root import quietly
from claudefs.base.screen_text import fit, safe, safe_line, wrap
from claudefs.cli import NO, options
from claudefs.cli.app import App
from claudefs.cli.command import Group, command
from claudefs.cli.output.console import Console
from claudefs.cli.output.printer import View
from claudefs.cli.output.table import Column, key, table, unless_empty
from claudefs.model import to_json
from claudefs.model.files import ChangedFile, FileContent, FileDiff, FileVersion

_ACTION_STYLES = {"created": "green", "deleted": "red"}
_to_the_second = partial(human.local, form="%Y-%m-%d %H:%M:%S")
_MARK_STYLES = {"+": "green", "-": "red", "@": "cyan", "\\": "dim"}

files = Group(
    "files",
    """List the files that Claude changed, and get old versions back.

    $ claudefs files  # what this project's newest session changed
    $ claudefs files log src/cart.py
    $ claudefs files show src/cart.py --before latest -o cart.old.py
    $ claudefs files diff | git apply -R  # undo its edits

    The versions come from Claude Code's own backups and from the transcripts. These have what a
    shell command changed only where Claude Code recorded it.
    """,
)

_path = options.argument("path", completes="changed_file")


def _exactness(version: Json) -> str:
    return "yes" if version["exact"] else "no"


def _literal(text: str) -> str:
    """Make a file's text safe for a terminal. Its colour codes are content, and are spelt out."""
    return safe(text.replace("\x1b", "\\x1b"))


def _draw_diff(diff: str, console: Console) -> Iterator[str]:
    """Colour one file's diff, and make it safe if it goes to a terminal."""
    shown = _literal(diff) if console.terminal else diff
    lines = shown.removesuffix("\n").split("\n")
    for line in lines:
        yield console.paint(line, "bold" if line in lines[:2] else _MARK_STYLES.get(line[:1], ""))


def _draw_changed_files(files: list[ChangedFile], console: Console) -> Iterator[str]:
    """Draw a table of files, with the folder that holds them all named once, above it."""
    folder = _common_folder([file.path for file in files])
    rows = [{**to_json(file), "path": file.path.removeprefix(folder)} for file in files]
    if folder:
        room = max(console.width - len("In "), 20)
        shown = fit(safe_line(human.path(folder)), room, keep_end=True)
        yield console.paint(f"In {shown}", "dim")
    yield from table(console, rows, CHANGED_FILES.columns)


def _common_folder(paths: list[str]) -> str:
    """Find the deepest folder below `/` that holds all the paths, with its last slash."""
    slashes = [slash.end() for slash in re.finditer(r"[/\\]", paths[0])][1:]
    folders = (paths[0][:end] for end in reversed(slashes))
    return next((each for each in folders if all(path.startswith(each) for path in paths)), "")


def _draw_doubts(versions: list[FileVersion], console: Console) -> Iterator[str]:
    """Say why versions are not exact, once for each reason. No column has room for that."""
    doubted: dict[str, list[int]] = {}
    for each in versions:
        if each.doubt:
            doubted.setdefault(each.doubt, []).append(each.version)
    if doubted:
        yield ""
    for doubt, numbers in doubted.items():
        which = "version" if len(numbers) == 1 else "versions"
        text = f"In {which} {_ranges(numbers)} the file may not be exact: {safe_line(doubt)}."
        yield from (console.paint(line, "yellow") for line in wrap(text, console.width))


def _ranges(numbers: list[int]) -> str:
    """Join rising numbers with commas, and write each unbroken run as a range."""
    runs: list[list[int]] = []
    for number in numbers:
        if not runs or runs[-1][-1] != number - 1:
            runs.append([])
        runs[-1].append(number)
    return ", ".join(f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs)


CHANGED_FILES = View(
    ChangedFile,
    ("path", "action", "edits", "lines_added", "lines_removed", "modified", "session_id"),
    (
        Column("ACTION", key("action"), lambda row: _ACTION_STYLES.get(row["action"], "")),
        Column("EDITS", key("edits"), right=True, spare=2),
        Column("ADDED", key("lines_added", "+{}".format), "green", right=True),
        Column("REMOVED", key("lines_removed", "−{}".format), "red", right=True),
        Column("MODIFIED", key("modified", human.ago), "dim"),
        Column("SESSION", key("session_id", human.short_id), "yellow", least=8, spare=1),
        Column("PATH", key("path", human.path), least=44, keep_end=True),
    ),
    draw=_draw_changed_files,
)
VERSIONS = View(
    FileVersion,
    ("path", "version", "timestamp", "session_id", "agent_id", "source", "size", "exact"),
    (
        Column("VERSION", key("version"), "bold", right=True),
        Column("TIME", unless_empty("timestamp", _to_the_second), "dim"),
        Column("SESSION", key("session_id", human.short_id), "yellow", least=8),
        Column("AGENT", key("agent_id", human.short_id), "dim", least=8, spare=1),
        Column("SOURCE", key("source")),
        Column("SIZE", key("size", human.size), right=True),
        Column("EXACT", _exactness, lambda row: "" if row["exact"] else "yellow"),
    ),
)
CONTENT = View(FileContent, ("content",))
DIFFS = View(FileDiff, ("diff",))


@command(CHANGED_FILES, "list", files)
@options.sessions
@options.flag("-a", "--all", "all_sessions", help="List the files of all sessions.")
@options.project
@options.listing(ChangedFile)
def list_(app: App, sessions: tuple[str, ...], **given: Any) -> None:
    """List each file that a session and its subagents changed, the latest first.

    $ claudefs files list 5161f5b3
    $ claudefs files --all -p . --since yesterday

    The numbers of lines are summed over all edits of a file, and the session shown is the last one
    that edited it. Plans are left out. Edits that a forked session copied count for its original.
    """
    for session in sessions:
        if _is_a_path(app, session, given["project"]):
            raise UsageError(
                f"{session} looks like a path; `claudefs files log PATH` lists a file's versions"
            )
    found = claudefs.list_changed_files(app.root, sessions or None, **given)
    when = " in that period" if given["since"] or given["until"] or given["on"] else ""
    app.out.rows(found, CHANGED_FILES, f"no change to a file is recorded{when}")


@command(VERSIONS, "log", files)
@_path
@options.listing(FileVersion)
def log(app: App, path: str, **narrowing: Any) -> None:
    """List every known version of a file, over all sessions, the oldest first.

    $ claudefs files log src/cart.py

    PATH is an absolute path, a relative one, or the end of a path if only one file ends so.

    Each version names its source: a `backup` that Claude Code made, a `write` of the whole file,
    an `edit` that claudefs replayed, the `original` that a change found there, or a `read` of the
    whole file. A version is `exact` only if every byte of it is certain. If no version is known,
    the exit status is 1.
    """
    versions = claudefs.list_file_versions(app.root, path, **narrowing)
    app.out.rows(versions, VERSIONS)
    if app.out.for_people:
        app.out.lines(_draw_doubts(versions, app.console))


@command(CONTENT, "show", files)
@_path
@options.option(
    "--version", type=int, metavar="N", help="The version with this number in `files log`."
)
@options.option("--at", completes="time", help="The last version known at this time.")
@options.option("--before", completes="session", help="The file as this session first found it.")
@options.option("-o", "--output", completes="file", help="Write it to this file.")
@options.flag("--force", help="Replace FILE if it exists.")
@options.also
def show(app: App, output: str | None, **given: Any) -> None:
    """Print a version of a file, or restore it. The default is the latest.

    $ claudefs files show src/cart.py --at 'yesterday 17:00'
    $ claudefs files show src/cart.py --version 3 -o src/cart.py --force

    A pipe gets the file's bytes as they are. On a terminal, control codes are spelt out. You get a
    warning if the version is not exact, and exit status 1 if it cannot be recovered.
    """
    output = None if output == "-" else output
    found = claudefs.show_file(app.root, output=output, **given)
    if found.doubt:
        app.console.warn(f"version {found.version} may not be exact: {found.doubt}")
    if not app.out.takes_drawings:
        app.out.one(found, CONTENT)
    elif output is not None:
        app.console.hint(f"wrote version {found.version} to {output}, {human.size(found.size)}")
    elif app.console.terminal:
        app.console.write(_literal(found.content))
    else:
        app.console.write_bytes(found.data)


@command(DIFFS, "diff", files)
@options.session
@options.argument("paths", completes="changed_file", metavar="[PATH]...", nargs=-1)
@options.project
@options.also
def diff(app: App, session: str | None, paths: tuple[str, ...], project: tuple[str, ...]) -> int:
    """Print the edits of a session and its subagents, as a unified diff.

    $ claudefs files diff
    $ claudefs files diff 5161f5b3 src/ | git apply -R

    What a person or anything else changed is no part of it, so undoing it keeps their work, or
    else git refuses and changes nothing. Apply the diff in the session's directory.

    git takes no file outside that directory or in .git, so a pipe gets those only if you name them
    with a PATH. Standard error names each file that is left out. If the edits of one cannot be
    undone, the others are printed and the exit status is 1. With no SESSION, it takes the newest
    of this project, and refuses if there is none.
    """
    if session and _is_a_path(app, session, project):
        paths = session, *paths
        session = None
    is_patch = app.out.takes_drawings and not app.console.terminal
    found = claudefs.diff_files(app.root, session, paths, project=project, outside=not is_patch)
    printed = []
    doubted: dict[str, list[str]] = {}
    for each in found:
        if each.diff is None:
            app.console.error(f"{each.path} cannot be recovered: {each.doubt}")
        elif each.obstacle and is_patch:
            app.console.error(f"{each.path} is left out: {each.obstacle}")
        else:
            printed.append(each.diff)
            if doubt := each.obstacle or each.doubt:
                doubted.setdefault(doubt, []).append(each.path)
    for doubt, (first, *others) in doubted.items():
        more = f" and {human.counted(len(others), 'other file')}" if others else ""
        app.console.warn(f"the diff of {first}{more} may not be exact: {doubt}")
    if app.out.takes_drawings:
        for text in printed:
            app.out.lines(_draw_diff(text, app.console))
    else:
        app.out.rows(found, DIFFS)
    if not found:
        app.console.hint("the session left no file changed")
    return NO if len(printed) < len(found) else 0


def _is_a_path(app: App, word: str, project: tuple[str, ...]) -> bool:
    """Whether the word given as SESSION is a file's path. One with no dot or slash never is."""
    from claudefs.sessions.resolve import find_session
    from claudefs.sessions.titles import title_of

    is_like_path = "." in word or "/" in word or os.sep in word
    if not is_like_path or TRANSCRIPT_SUFFIX in word or "/dev/" in word:
        return False
    if os.path.lexists(word):
        return os.path.isdir(word) or os.path.isfile(word)
    try:
        file = find_session(quietly(app.root), word, project)
    except UsageError:
        return True
    title = title_of(quietly(app.root), file)
    text = title.text.casefold() if title else ""
    return word.casefold() in text and word.casefold() != text  # a title only mentions the file
