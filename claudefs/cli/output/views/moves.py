"""What a move did."""

import os
from collections import Counter
from collections.abc import Iterator

from claudefs.base import human
from claudefs.base.layout import PROJECTS
from claudefs.base.screen_text import safe_line, wrap
from claudefs.cli.output.console import Console
from claudefs.cli.output.printer import View
from claudefs.model.upkeep import MoveStep

MOVE_STEPS = View(MoveStep, ("action", "path", "to", "project", "count", "reason"))
_LABEL_WIDTH = len("relocated  ")
_MOST_FOLDERS = 3
_STYLES = {"kept": "yellow", "failed": "red"}


def draw_move(steps: list[MoveStep], console: Console) -> Iterator[str]:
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
    """The action, subject and detail of each line."""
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
