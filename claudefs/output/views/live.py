"""Processes and changes."""

from collections.abc import Iterator

from claudefs.codec import Json
from claudefs.model.live import Change, Process
from claudefs.output import human
from claudefs.output.console import Console
from claudefs.output.printer import View
from claudefs.output.table import Column, as_cell, key
from claudefs.output.text import fit, safe_line
from claudefs.output.views.teams import member_names, message_line, recipient
from claudefs.output.views.work import icon

_STATUS_STYLES = {"waiting": "bold yellow", "busy": "green", "idle": ""}
_ACTION_STYLES = {"created": "green", "updated": "yellow", "deleted": "red"}
_TOOL_MARKS = {"tool_call": "▸ ", "tool_result": "└ "}
_KEYS_WORTH_SHOWING = ("status", "owner", "title", "read", "running", "project", "subject")


def _status_style(process: Json) -> str:
    return _STATUS_STYLES.get(process["status"], "dim")


def _status(process: Json) -> str:
    return f"{process['status']} (bg)" if process["background"] else str(process["status"])


def _doing(process: Json) -> str:
    call = " ".join(filter(None, (process["tool"], process["tool_call"])))
    return ": ".join(filter(None, (process["waiting_for"], call)))


PROCESSES = View(
    Process,
    ("pid", "session_id", "status", "status_since", "waiting_for", "cwd", "title", "tool_call"),
    (
        Column("PID", key("pid"), "dim", spare=3, right=True),
        Column("SESSION", key("session_id", human.short_id), "yellow"),
        Column("STATUS", _status, _status_style),
        Column("FOR", key("status_since", human.since), right=True),
        Column("PROJECT", key("cwd", human.path), "blue", least=10, spare=2, keep_end=True),
        Column("TITLE", key("title"), least=12),
        Column("ON", _doing, _status_style, least=24),
    ),
)
CHANGES = View(Change, ("timestamp", "resource", "action", "path", "record"))


def _summary(resource: str, row: Json) -> str:
    """Describe a record of any kind in one line."""
    session = human.short_id(row.get("session_id"))
    match resource:
        case "session":
            return f"{human.short_id(row['id'])} {row['title']}"
        case "event":
            mark = "✗ " if row["is_error"] else _TOOL_MARKS.get(row["kind"], "")
            what = mark + (row["tool"] or row["kind"])
            return f"{session} {what}: {row['text'][:500]}"
        case "team":
            return f"{row['name']}: {member_names(row)}"
        case "message":
            return f"{row['from']} → {recipient(row)}: {message_line(row)[:500]}"
        case "task":
            return (
                f"{human.short_id(row['list'])} #{row['id']} {icon(row['status'])} {row['subject']}"
            )
        case "todo":
            return f"{session} {icon(row['status'])} {row['content']}"
        case "plan":
            return f"{row['name']}: {row['title']}"
    return f"{session} {_status(row)} {_doing(row)}"


def draw_change(console: Console, change: Change) -> Iterator[str]:
    """Draw a change as one line: when, what, and the values that it replaced."""
    text = _summary(change.resource, change.record)
    replaced = [
        f"{name} was {as_cell(value) or 'empty'}"
        for name, value in (change.previous or {}).items()
        if name in _KEYS_WORTH_SHOWING
    ]
    if replaced:
        text += f" ({', '.join(replaced)})"
    clock = console.paint(human.local(change.timestamp, "%H:%M:%S"), "dim")
    action = console.paint(change.action, _ACTION_STYLES[change.action])
    text = fit(safe_line(text), max(console.width - len("12:34:56 message created "), 10))
    yield f"{clock} {change.resource:<7} {action} {text}"
