"""`claudefs projects` and `claudefs encode-path`."""

import os
from collections import Counter
from collections.abc import Iterator
from typing import Any, BinaryIO

import claudefs
from claudefs.base import human, paths
from claudefs.base.codec import Json
from claudefs.base.errors import ImpossibleError, UsageError
from claudefs.base.layout import PROJECTS
from claudefs.base.screen_text import safe_line, wrap
from claudefs.cli import FAILED, options
from claudefs.cli.app import App
from claudefs.cli.command import Group, command
from claudefs.cli.output.console import Console
from claudefs.cli.output.printer import View
from claudefs.cli.output.table import Column, key, unless_empty
from claudefs.model.sessions import Encoding, Project
from claudefs.model.upkeep import MoveStep

projects = Group(
    "projects",
    """List your projects, or move the history of a renamed one.

    $ claudefs projects
    $ claudefs projects move ~/shop ~/store  # after `mv ~/shop ~/store`
    """,
)

ENCODINGS = View(Encoding, ("folder",))
MOVE_STEPS = View(MoveStep, ("action", "path", "to", "project", "count", "reason"))
_LABEL_WIDTH = len("relocated  ")
_MOST_FOLDERS = 3
_STYLES = {"kept": "yellow", "failed": "red"}
_LEFT_BEHIND = (
    "still at the old path: trust and MCP servers in .claude.json, and the paths inside "
    "transcripts, so /rewind cannot restore files from before the move"
)


def _project(project: Json) -> str:
    return human.path(project["project"]) or "?"


def _projects_view(projects: list[Project]) -> View:
    """Choose the columns. If a path has several folders, FOLDER is never dropped."""
    has_repeats = len({each.project for each in projects}) < len(projects)
    spare = 0 if has_repeats else 2
    columns = (
        Column("PROJECT", _project, "blue", least=24 if has_repeats else 40, keep_end=True),
        Column("STATE", lambda project: "gone" if project["gone"] else "", "yellow"),
        Column("SESSIONS", unless_empty("sessions", "{:,}".format), right=True),
        Column("SIZE", key("size", human.size), spare=1, right=True),
        Column("ON DISK", key("disk_size", human.size), spare=1, right=True),
        Column("ACTIVE", key("modified", human.ago), "dim"),
        Column("FOLDER", key("folder"), "dim", least=24, spare=spare, keep_end=True),
    )
    return View(Project, ("project", "folder", "sessions", "size", "modified"), columns)


@command(_projects_view([]), "list", projects)
@options.project
@options.listing(Project, sort="modified")
def list_(app: App, project: tuple[str, ...], **narrowing: Any) -> None:
    """List your projects: the directories in which you ran Claude Code.

    $ claudefs projects
    $ claudefs projects --sort disk_size  # what takes the most disk space?

    A project's path is taken from its transcripts. So two directories count as two projects, even
    where Claude Code keeps their sessions in one folder. A project is marked `gone` if this
    machine has no such directory.
    """
    empty = f"no sessions in {' or '.join(project) or human.path(app.root.path)}"
    found = claudefs.list_projects(app.root, project=project, **narrowing)
    app.out.rows(found, _projects_view(found), empty)


def _draw_move(steps: list[MoveStep], console: Console) -> Iterator[str]:
    """Draw a move by folder, since a project can have thousands of files."""
    for action, subject, detail in _summary(steps):
        label = console.paint(action.ljust(_LABEL_WIDTH), _STYLES.get(action, "green"))
        room = console.width - _LABEL_WIDTH
        first, *rest = wrap(safe_line(subject), room)
        if detail:
            rest += [console.paint(line, "dim") for line in wrap(safe_line(detail), room)]
        yield label + first
        yield from (" " * _LABEL_WIDTH + line for line in rest)


def _summary(steps: list[MoveStep]) -> Iterator[tuple[str, str, str | None]]:
    """Yield the action, subject and detail of each line."""
    carried: dict[tuple[str, str, str], list[MoveStep]] = {}
    for step in steps:
        if step.to:
            carried.setdefault((step.action, _folder(step.path), _folder(step.to)), []).append(step)
    for action in dict.fromkeys(action for action, _, _ in carried):
        groups = [(key, alike) for key, alike in carried.items() if key[0] == action]
        shown = groups if len(groups) <= _MOST_FOLDERS else groups[:1]
        for (_, source, target), alike in shown:
            yield action, f"{source} → {target}", _contents(alike)
        if len(shown) < len(groups):
            yield action, f"from {len(groups) - 1:,} more folders; --json lists all", None
    relocated = Counter(step.project for step in steps if step.action == "relocated")
    for project, count in relocated.items():
        yield "relocated", f"{human.counted(count, 'session')} to {human.path(project)}", None
    for step in steps:
        if step.action == "updated":
            noun = "path" if step.path.startswith(PROJECTS) else "prompt"
            yield "updated", f"{human.counted(step.count or 0, noun)} in {_short(step.path)}", None
    for step in steps:
        if step.reason:
            yield step.action, _short(step.path), step.reason
    if steps and all(step.action == "removed" for step in steps):
        yield from ((step.action, _short(step.path), None) for step in steps)


def _contents(steps: list[MoveStep]) -> str:
    sessions = {step.session_id for step in steps if step.session_id}
    others = [_short(step.path).partition(os.sep)[2] for step in steps if not step.session_id]
    return ", ".join([human.counted(len(sessions), "session"), *others] if sessions else others)


def _short(path: str) -> str:
    return path.removeprefix(PROJECTS + os.sep)


def _folder(path: str) -> str:
    return _short(path).partition(os.sep)[0]


@command(MOVE_STEPS, "move", projects, pages=False)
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
    steps: list[MoveStep] = []
    try:
        claudefs.move_project(app.root, old, new, dry_run=dry_run, on_step=steps.append)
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
            app.out.lines(_draw_move(steps, app.console))
            return
        app.out.rows(steps, MOVE_STEPS)
        for step in steps:
            if step.reason:
                tell = app.console.error if step.action == "failed" else app.console.warn
                tell(f"{step.path} stays: {step.reason}")


@command(ENCODINGS, needs_root=False, pages=False)
@options.argument("names", completes="directory", nargs=-1, metavar="[PATH]...")
@options.choice(
    "--rule",
    among=["client", "associate", "claudeteam"],
    default="client",
    help="Whose naming rule to use: Claude Code's (client, the default), or another tool's.",
)
@options.option(
    "--decode", completes="project_folder", help="Print the real paths behind a folder's name."
)
def encode_path(app: App, names: tuple[str, ...], rule: str, decode: str | None) -> None:
    """Print the name of a project's folder in ~/.claude/projects.

    $ ls ~/.claude/projects/"$(claudefs encode-path .)"
    $ claudefs encode-path 'C:\\dev\\my_app.v2'
    $ claudefs encode-path --decode -home-dev-shop

    Claude Code keeps a project's sessions in a folder that is named after the project's path. PATH
    is the current directory by default. A single dash reads paths from standard input, one on each
    line.

    Different paths can give the same name, so --decode never guesses. It prints the paths that the
    folder's transcripts or its index record, and exits with status 1 if they record none.
    """
    if decode is None:
        real = map(paths.real_path, _paths(names or (".",), app.stdin.buffer))
        found = (Encoding(path=path, folder=paths.encode_path(path, rule)) for path in real)
        app.out.stream(found, ENCODINGS, lambda encoding: [safe_line(encoding.folder)])
        return
    if names:
        raise UsageError("--decode takes one folder, and no paths")
    app.require_root()
    known = [
        Encoding(path=path, folder=decode) for path in claudefs.decode_folder(app.root, decode)
    ]
    if not app.out.stream(known, View(Encoding, ("path",)), lambda e: [safe_line(e.path)]):
        raise ImpossibleError(f"nothing in {decode} records a path")


def _paths(names: tuple[str, ...], stdin: BinaryIO) -> Iterator[str]:
    for name in names:
        if not name:
            raise UsageError("a path is empty")
        if name != "-":
            yield name
            continue
        for line in stdin:
            text = os.fsdecode(line).rstrip("\r\n").removeprefix("\ufeff")
            yield from filter(None, text.split("\0"))
