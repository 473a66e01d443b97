"""How `ps`, `wait` and `watch` show a running session."""

from claudefs.base import human
from claudefs.base.codec import Json
from claudefs.base.paths import base_name, with_relative_paths
from claudefs.cli.output.printer import View
from claudefs.cli.output.table import Column, key
from claudefs.model.live import Process

_STATUS_STYLES = {"waiting": "bold yellow", "busy": "green", "idle": ""}


def status_style(process: Json) -> str:
    return _STATUS_STYLES.get(process["status"], "dim")


def status_of(process: Json) -> str:
    return f"{process['status']} (bg)" if process["background"] else str(process["status"])


def doing(process: Json) -> str:
    """Say what a process waits for or runs. Before a call, "permission prompt" is shortened."""
    reason = process["waiting_for"]
    if reason and process["tool"]:
        reason = reason.removesuffix(" prompt")
    call = with_relative_paths(process["tool_call"] or "", process["cwd"])
    return human.doing(reason, process["tool"], call)


PROCESSES = View(
    Process,
    ("pid", "session_id", "status", "status_since", "waiting_for", "cwd", "title", "tool_call"),
    (
        Column("PID", key("pid"), "dim", spare=3, right=True),
        Column("SESSION", key("session_id", human.short_id), "yellow"),
        Column("STATUS", status_of, status_style),
        Column("FOR", key("status_since", human.since), right=True),
        Column(
            "PROJECT",
            key("cwd", human.path),
            "blue",
            least=12,
            spare=1,
            keep_end=True,
            brief=base_name,
        ),
        Column("TITLE", key("title"), least=12, main=True),
        Column("ON", doing, status_style, least=36, main=True),
    ),
)
