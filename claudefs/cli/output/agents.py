"""The words and colours in which several commands say what agents are doing."""

from claudefs.base import human
from claudefs.base.codec import Json
from claudefs.base.paths import with_relative_paths

TASK_STYLES = {"in_progress": "yellow", "completed": "green", "deleted": "dim"}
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
    from claudefs.model.live import PLAN_APPROVAL  # the help needs neither
    from claudefs.transcript.tools import PLAN_TOOL

    reason, tool = agent["waiting_for"], agent["tool"]
    call = with_relative_paths(agent["tool_call"] or "", agent["cwd"])
    if reason and tool == PLAN_TOOL:
        reason, tool = PLAN_APPROVAL, None
    elif reason and tool:
        reason = reason.removesuffix(" prompt")
    if agent.get("agent"):
        reason = f"{agent['agent']} needs {reason or 'an answer'}"
    return agent["failure"] or human.doing(reason, tool, call)


def present(members: list[Json]) -> list[str]:
    """Name the members that have not shut down."""
    return [member["name"] for member in members if member["status"] != "shut_down"]
