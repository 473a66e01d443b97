"""`claudefs files`.

The library is imported only when a command runs, to keep help and Tab quick.
"""

import os

import click

from claudefs.base import human
from claudefs.base.errors import UsageError
from claudefs.base.layout import TRANSCRIPT_SUFFIX
from claudefs.base.root import quietly
from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import Group, command
from claudefs.cli.output.views.files import (
    CHANGED_FILES,
    CONTENT,
    DIFFS,
    VERSIONS,
    draw_changed_files,
    draw_diff,
    draw_doubts,
    literal,
)

files = Group(
    "files",
    """List the files that Claude changed, and get old versions back.

    $ claudefs files  # what this project's newest session changed
    $ claudefs files log src/cart.py
    $ claudefs files show src/cart.py --before latest -o cart.old.py
    $ claudefs files diff | git apply -R  # undo its edits

    The versions come from Claude Code's own backups and from the transcripts. Neither has a file
    that was changed only by a shell command.
    """,
)
_path = options.argument("path", completes="changed_file")


@command(CHANGED_FILES, "list", files)
@options.session
@options.flag("-a", "--all", "all_sessions", help="List the files of all sessions.")
@options.project
@options.period
@options.also
def list_(
    app: App,
    session: str | None,
    all_sessions: bool,
    project: tuple[str, ...],
    since: str | None,
    until: str | None,
) -> None:
    """List each file that a session and its subagents changed, the latest first.

    $ claudefs files list 5161f5b3
    $ claudefs files --all -p . --since yesterday

    The numbers of lines are summed over all edits of a file, and the session shown is the last one
    that edited it. Plans are left out. Edits that a forked session copied count for its original.
    """
    from claudefs.recovery.versions import list_changed_files

    if session and _is_a_path(app, session, project):
        raise UsageError(
            f"{session} looks like a path; `claudefs files log PATH` lists a file's versions"
        )
    found = list_changed_files(
        app.root, session, all_sessions=all_sessions, project=project, since=since, until=until
    )
    when = " in that period" if since or until else ""
    if found and app.out.for_people:
        app.out.lines(draw_changed_files(found, app.console))
    else:
        app.out.rows(found, CHANGED_FILES, f"no file was changed with an editing tool{when}")


@command(VERSIONS, "log", files)
@_path
@options.also
def log(app: App, path: str) -> None:
    """List every known version of a file, over all sessions, the oldest first.

    $ claudefs files log src/cart.py

    PATH is an absolute path, a relative one, or the end of a path if only one file ends so.

    Each version names its source: a `backup` that Claude Code made, a `write` of the whole file,
    an `edit` that claudefs replayed, the `original` that a change found there, or a `read` of the
    whole file. A version is `exact` only if every byte of it is certain. If no version is known,
    the exit status is 1.
    """
    from claudefs.recovery.versions import list_file_versions

    versions = list_file_versions(app.root, path)
    app.out.rows(versions, VERSIONS)
    if app.out.for_people:
        app.out.lines(draw_doubts(versions, app.console))


@command(CONTENT, "show", files)
@_path
@click.option(
    "--version", type=int, metavar="N", help="The version with this number in `files log`."
)
@options.option(
    "--at", completes="time", type=options.TIME, help="The last version known at this time."
)
@options.option(
    "--before",
    completes="session",
    metavar="SESSION",
    help="The file as this session first found it.",
)
@options.option("-o", "--output", completes="file", metavar="FILE", help="Write it to this file.")
@options.flag("--force", help="Replace FILE if it exists.")
@options.also
def show(
    app: App,
    path: str,
    version: int | None,
    at: str | None,
    before: str | None,
    output: str | None,
    force: bool,
) -> None:
    """Print a version of a file, or restore it. The default is the latest.

    $ claudefs files show src/cart.py --at 'yesterday 17:00'
    $ claudefs files show src/cart.py --version 3 -o src/cart.py --force

    A pipe gets the file's bytes as they are. On a terminal, control codes are spelt out. You get a
    warning if the version is not exact, and exit status 1 if it cannot be recovered.
    """
    from claudefs.recovery.versions import show_file

    output = None if output == "-" else output
    found = show_file(
        app.root, path, version=version, at=at, before=before, output=output, force=force
    )
    if found.doubt:
        app.console.warn(f"version {found.version} may not be exact: {found.doubt}")
    if not app.out.takes_drawings:
        app.out.one(found, CONTENT)
    elif output is not None:
        app.console.hint(f"wrote version {found.version} to {output}, {human.size(found.size)}")
    elif app.console.terminal:
        app.console.write(literal(found.content))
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

    What a person, a formatter or a shell command changed is no part of it, so undoing it keeps
    their work, or else git refuses and changes nothing. Apply the diff in the session's directory.

    git takes no file outside that directory or in .git, so a pipe gets those only if you name them
    with a PATH. Standard error names each file that is left out. If the edits of one cannot be
    undone, the others are printed and the exit status is 1. With no SESSION, it takes the newest
    of this project, and refuses if there is none.
    """
    from claudefs.recovery.diff import diff_files

    if session and _is_a_path(app, session, project):
        paths = session, *paths
        session = None
    is_patch = app.out.takes_drawings and not app.console.terminal
    found = diff_files(app.root, session, paths, project=project, outside=not is_patch)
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
            app.out.lines(draw_diff(text, app.console))
    else:
        app.out.rows(found, DIFFS)
    if not found:
        app.console.hint("the session left no file changed")
    return 1 if len(printed) < len(found) else 0


def _is_a_path(app: App, word: str, project: tuple[str, ...]) -> bool:
    """Whether a PATH stands where SESSION may. A bare word stays a session's name."""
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
