"""Changed files, their versions and their diffs."""

import re
from collections.abc import Iterator

from claudefs.base import human
from claudefs.base.codec import Json
from claudefs.base.screen_text import fit, safe, safe_line, wrap
from claudefs.cli.output.console import Console
from claudefs.cli.output.printer import View
from claudefs.cli.output.table import Column, key, table
from claudefs.model import to_json
from claudefs.model.files import ChangedFile, FileContent, FileDiff, FileVersion

_ACTION_STYLES = {"created": "green", "deleted": "red"}
_MARK_STYLES = {"+": "green", "-": "red", "@": "cyan", "\\": "dim"}


def _exactness(version: Json) -> str:
    return "yes" if version["exact"] else "no"


def _local(timestamp: str | None) -> str:
    return human.local(timestamp, "%Y-%m-%d %H:%M:%S") if timestamp else ""


def literal(text: str) -> str:
    """Make a file's text safe for a terminal. Its colour codes are content, and are spelt out."""
    return safe(text.replace("\x1b", "\\x1b"))


def draw_diff(diff: str, console: Console) -> Iterator[str]:
    """Colour one file's diff, and make it safe if it goes to a terminal."""
    shown = literal(diff) if console.terminal else diff
    lines = shown.removesuffix("\n").split("\n")
    for line in lines:
        yield console.paint(line, "bold" if line in lines[:2] else _MARK_STYLES.get(line[:1], ""))


def draw_changed_files(files: list[ChangedFile], console: Console) -> Iterator[str]:
    """A table in which the folder that holds all the files is named once, above it."""
    folder = _common_folder([file.path for file in files])
    rows = [{**to_json(file), "path": file.path.removeprefix(folder)} for file in files]
    if folder:
        shown = fit(
            safe_line(human.path(folder)), max(console.width - len("In "), 20), keep_end=True
        )
        yield console.paint(f"In {shown}", "dim")
    yield from table(console, rows, CHANGED_FILES.columns)


def _common_folder(paths: list[str]) -> str:
    """The deepest folder that holds all the paths, with its last slash. A root is none."""
    slashes = [slash.end() for slash in re.finditer(r"[/\\]", paths[0])][1:]
    folders = (paths[0][:end] for end in reversed(slashes))
    return next((each for each in folders if all(path.startswith(each) for path in paths)), "")


def draw_doubts(versions: list[FileVersion], console: Console) -> Iterator[str]:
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
    """Rising numbers, with only the first and the last of each run."""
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
)
VERSIONS = View(
    FileVersion,
    ("path", "version", "timestamp", "session_id", "agent_id", "source", "size", "exact"),
    (
        Column("VERSION", key("version"), "bold", right=True),
        Column("TIME", key("timestamp", _local), "dim"),
        Column("SESSION", key("session_id", human.short_id), "yellow", least=8),
        Column("AGENT", key("agent_id", human.short_id), "dim", least=8, spare=1),
        Column("SOURCE", key("source")),
        Column("SIZE", key("size", human.size), right=True),
        Column("EXACT", _exactness, lambda row: "" if row["exact"] else "yellow"),
    ),
)
CONTENT = View(FileContent, ("content",))
DIFFS = View(FileDiff, ("diff",))
