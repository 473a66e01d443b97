"""How `ps`, `wait` and `watch` show a running session."""

from claudefs.base import human
from claudefs.base.codec import Json
from claudefs.base.paths import base_name, with_relative_paths
from claudefs.cli.output.printer import View
from claudefs.cli.output.table import Column, key
from claudefs.model.live import PLAN_APPROVAL, Process

_STATUS_STYLES = {
    "waiting": "bold yellow",
    "failed": "bold red",
    "busy": "green",
    "working": "green",
    "idle": "",
}


def status_style(agent: Json) -> str:
    """The style of a process's or a member's status."""
    return _STATUS_STYLES.get(state_of(agent), "dim")


def state_of(agent: Json) -> str:
    return "failed" if agent["failure"] else str(agent["status"]).replace("_", " ")


def status_of(process: Json) -> str:
    return f"{state_of(process)} (bg)" if process["background"] else state_of(process)


def doing(agent: Json) -> str:
    """Say what a process or a member runs, waits for or failed on, and which teammate asks."""
    from claudefs.transcript.tools import PLAN_TOOL  # not needed for the help

    reason, tool = agent["waiting_for"], agent["tool"]
    call = with_relative_paths(agent["tool_call"] or "", agent["cwd"])
    if reason and tool == PLAN_TOOL:
        reason, tool = PLAN_APPROVAL, None
    elif reason and tool:
        reason = reason.removesuffix(" prompt")
    if agent.get("agent"):
        reason = f"{agent['agent']} needs {reason or 'an answer'}"
    return agent["failure"] or human.doing(reason, tool, call)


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
