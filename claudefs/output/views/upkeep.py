"""Findings, and what an archive run did."""

from collections.abc import Iterator
from itertools import groupby

from claudefs.model.upkeep import Archived, Finding
from claudefs.output import human
from claudefs.output.console import Console
from claudefs.output.printer import View
from claudefs.output.text import fit, safe_line, wrap

ARCHIVED = View(Archived, ("action", "size", "path"))
FINDINGS = View(Finding, ("severity", "check", "path", "line", "text", "advice"))
_MOST_ALIKE = 10


def draw_archived(console: Console, done: Archived) -> Iterator[str]:
    action = console.paint(f"{done.action:<8}", "red" if done.error else "green")
    path = fit(safe_line(done.path), max(console.width - 18, 10), keep_end=True)
    yield f"{action} {human.size(done.size):>7}  {path}"


def draw_findings(console: Console, findings: list[Finding], root: str) -> Iterator[str]:
    """Those of a kind stand together, with their advice once."""
    for (severity, check, advice), group in groupby(
        findings, lambda f: (f.severity, f.check, f.advice)
    ):
        alike = list(group)
        yield console.paint(
            f"{severity}: {check}", "bold red" if severity == "error" else "bold yellow"
        )
        shown = alike if severity == "error" else alike[:_MOST_ALIKE]
        for finding in shown:
            place = finding.path.removeprefix(root)[1:] + (
                f":{finding.line}" if finding.line else ""
            )
            yield "  " + console.paint(safe_line(place), "blue")
            yield from (f"    {line}" for line in wrap(safe_line(finding.text), console.width - 4))
        if len(alike) > len(shown):
            yield f"  and {len(alike) - len(shown):,} more; --json lists all"
        yield from (
            console.paint(f"  {line}", "dim")
            for line in wrap(f"→ {safe_line(advice)}", console.width - 2)
        )
        yield ""
