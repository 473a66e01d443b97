"""Findings, and what an archive run did."""

import os
import re
from collections.abc import Iterator
from itertools import groupby

from claudefs.base import human
from claudefs.base.screen_text import fit, safe_line, width, wrap
from claudefs.cli.output.console import Console
from claudefs.cli.output.printer import View
from claudefs.model.upkeep import Archived, Finding

ARCHIVED = View(Archived, ("action", "size", "path"))
FINDINGS = View(Finding, ("severity", "check", "path", "line", "text", "advice"))
_MOST_NOTES_OF_A_KIND = 10


def draw_archived(done: Archived, console: Console) -> Iterator[str]:
    action = console.paint(f"{done.action:<8}", "red" if done.error else "green")
    path = fit(safe_line(done.path), max(console.width - 18, 10), keep_end=True)
    yield f"{action} {human.size(done.size):>7}  {path}"


def draw_findings(findings: list[Finding], root: str, console: Console) -> Iterator[str]:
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
