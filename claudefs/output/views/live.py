"""Processes and changes."""

from claudefs.codec import Json
from claudefs.model.live import Change, Process
from claudefs.output import human
from claudefs.output.printer import View
from claudefs.output.table import Column, key

_STATUS_STYLES = {"waiting": "bold yellow", "busy": "green", "idle": ""}


def status_style(process: Json) -> str:
    return _STATUS_STYLES.get(process["status"], "dim")


def status_of(process: Json) -> str:
    return f"{process['status']} (bg)" if process["background"] else str(process["status"])


def doing(process: Json) -> str:
    return human.doing(process["waiting_for"], process["tool"], process["tool_call"])


PROCESSES = View(
    Process,
    ("pid", "session_id", "status", "status_since", "waiting_for", "cwd", "title", "tool_call"),
    (
        Column("PID", key("pid"), "dim", spare=3, right=True),
        Column("SESSION", key("session_id", human.short_id), "yellow"),
        Column("STATUS", status_of, status_style),
        Column("FOR", key("status_since", human.since), right=True),
        Column("PROJECT", key("cwd", human.path), "blue", least=12, spare=1, keep_end=True),
        Column("TITLE", key("title"), least=16, main=True),
        Column("ON", doing, status_style, least=32, main=True),
    ),
)
CHANGES = View(Change, ("timestamp", "resource", "action", "path", "record"))
