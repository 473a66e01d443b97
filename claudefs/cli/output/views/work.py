"""Tasks, todos and plans."""

from collections.abc import Iterator

from claudefs.base import human
from claudefs.base.codec import Json
from claudefs.base.human import icon
from claudefs.base.screen_text import safe
from claudefs.cli.output.console import Console
from claudefs.cli.output.printer import View
from claudefs.cli.output.table import Column, as_cell, key
from claudefs.model.work import Plan, PlanText, Task, Todo

_STYLES = {"in_progress": "yellow", "completed": "green", "deleted": "dim"}


def status_style(status: str) -> str:
    return _STYLES.get(status, "")


def _style(row: Json) -> str:
    return status_style(row["status"])


def _numbers(ids: list[str]) -> str:
    return " ".join(f"#{name}" for name in ids)


def _blockers(task: Json) -> str:
    is_waiting = task["status"] == "pending" and not task["ready"]
    return _numbers(task["blocked_by"]) if is_waiting else ""


def _status(task: Json) -> str:
    status = f"{icon(task['status'])} {task['status']}"
    return f"{status}, ready" if task["ready"] else status


def _metadata(task: Json) -> str:
    return as_cell(task["metadata"]) if task["metadata"] else ""


def _short_ids(ids: list[str]) -> str:
    return " ".join(map(human.short_id, ids))


def coloured_source(markdown: str, console: Console) -> Iterator[str]:
    """Give Markdown line for line, with its headings and its blocks of code in colour."""
    is_code = False
    for line in safe(markdown).removesuffix("\n").split("\n"):
        if line.lstrip().startswith("```"):
            is_code = not is_code
            yield console.paint(line, "dim")
        elif is_code:
            yield console.paint(line, "cyan")
        else:
            yield console.paint(line, "bold" if line.startswith("#") else "")


TASKS = View(
    Task,
    ("list", "id", "status", "owner", "blocked_by", "subject"),
    (
        Column("LIST", key("list", human.short_id), "dim", least=12),
        Column("ID", key("id"), "yellow", right=True),
        Column("", key("status", icon), _style),
        Column("SUBJECT", key("subject"), least=24, main=True),
        Column("OWNER", key("owner"), "magenta", least=10),
        Column("WAITS FOR", _blockers, "red", least=9, spare=1),
    ),
)
TASK = TASKS._replace(
    columns=(
        Column("Task", lambda task: f"#{task['id']} {task['subject']}", "bold", least=1),
        Column("List", key("list"), "yellow"),
        Column("Status", _status, _style),
        Column("Owner", key("owner"), "magenta"),
        Column("Doing", key("active_form"), least=1),
        Column("Blocked by", key("blocked_by", _numbers), least=1),
        Column("Blocks", key("blocks", _numbers), least=1),
        Column("Metadata", _metadata, least=1),
        Column("Description", key("description"), least=1),
    )
)
TODOS = View(
    Todo,
    ("session_id", "agent_id", "status", "content"),
    (
        Column("SESSION", key("session_id", human.short_id), "yellow", least=8),
        Column("AGENT", key("agent_id", human.short_id), "dim", least=8, spare=1),
        Column("", key("status", icon), _style),
        Column("TODO", key("content"), least=30, main=True),
    ),
)
PLANS = View(
    Plan,
    ("name", "modified", "session_ids", "title"),
    (
        Column("NAME", key("name"), "yellow", least=28),
        Column("MODIFIED", key("modified", human.ago), "dim"),
        Column("SESSIONS", key("session_ids", _short_ids), "dim", least=8, spare=2),
        Column("TITLE", key("title"), least=26, main=True),
    ),
)
PLAN = View(PlanText, ("content",))
