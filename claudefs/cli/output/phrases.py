"""The wording and the colours that several commands use for processes, teams and mail."""

from claudefs.base import human
from claudefs.base.codec import Json
from claudefs.base.paths import with_relative_paths
from claudefs.model.teams import SESSION_PREFIX
from claudefs.teams import payloads

_STATUS_STYLES = {"waiting": "bold yellow", "busy": "green", "idle": ""}


def status_style(process: Json) -> str:
    return _STATUS_STYLES.get(process["status"], "dim")


def status_of(process: Json) -> str:
    return f"{process['status']} (bg)" if process["background"] else str(process["status"])


def doing(process: Json) -> str:
    """Say what a process is at. Beside a call, "permission" is enough, and leaves it more room."""
    reason = process["waiting_for"]
    if reason and process["tool"]:
        reason = reason.removesuffix(" prompt")
    call = with_relative_paths(process["tool_call"] or "", process["cwd"])
    return human.doing(reason, process["tool"], call)


def message_line(message: Json) -> str:
    return payloads.describe(message["payload"]) if message["payload"] else str(message["text"])


def recipient(row: Json) -> str:
    if row["team"] is None:
        return SESSION_PREFIX + human.short_id(row["session_id"])
    return f"{row['to'] or '?'}@{row['team']}"


def member_names(team: Json) -> str:
    """List the members that have not shut down."""
    present = [member for member in team["members"] if member["status"] != "shut_down"]
    return ", ".join(member["name"] for member in present)
