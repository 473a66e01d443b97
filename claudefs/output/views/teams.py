"""Teams, messages and receipts."""

from claudefs import payloads
from claudefs.codec import Json
from claudefs.model.teams import Member, Message, Receipt, Team
from claudefs.output import human
from claudefs.output.printer import View
from claudefs.output.table import Column, key

_STATUS_STYLES = {"working": "green", "idle": "yellow", "shut_down": "dim"}
_STATE_STYLES = {"failed": "red", "written": "", "taken": "green", "seen": "green"}


def message_line(message: Json) -> str:
    return payloads.describe(message["payload"]) if message["payload"] else str(message["text"])


def recipient(row: Json) -> str:
    if row["team"] is None:
        return f"session:{human.short_id(row['session_id'])}"
    return f"{row['to'] or '?'}@{row['team']}"


def member_names(team: Json) -> str:
    """List the members that have not shut down."""
    present = [member for member in team["members"] if member["status"] != "shut_down"]
    return ", ".join(_names(present))


def _names(members: list[Json]) -> list[str]:
    return [member["name"] for member in members]


def _running(team: Json) -> str:
    if team["running"] is None:
        return ""
    return "running" if team["running"] else "ended"


def _running_style(team: Json) -> str:
    return "green" if team["running"] else "dim"


def _unread(team: Json) -> str:
    return str(sum(member["unread"] for member in team["members"]) or "")


def _message_style(message: Json) -> str:
    return "italic" if message["payload"] else ""


def _own_color(row: Json) -> str:
    return row["color"] or ""


TEAMS = View(
    Team,
    ("name", "created", "lead_session_id", "members", "description"),
    (
        Column("TEAM", key("name"), "yellow", least=18),
        Column("STATE", _running, _running_style),
        Column("CREATED", key("created", human.ago), "dim", spare=1),
        Column("LEAD", key("lead_session_id", human.short_id), "dim", spare=3),
        Column("UNREAD", _unread, "bold", right=True),
        Column("MEMBERS", member_names, least=22, main=True),
        Column("DESCRIPTION", key("description"), "dim", least=16, spare=2, main=True),
    ),
    cell_values={"members": _names},
)
TEAM = TEAMS._replace(
    columns=(
        Column("Team", key("name"), "bold"),
        Column("About", key("description"), least=1),
        Column("State", _running, _running_style),
        Column("Created", key("created", human.when)),
        Column("Lead", key("lead_session_id"), "yellow"),
    )
)
MEMBERS = View(
    Member,
    (),
    (
        Column("MEMBER", key("name"), _own_color, least=16),
        Column(
            "STATUS",
            key("status", lambda status: status.replace("_", " ")),
            lambda member: _STATUS_STYLES.get(member["status"], ""),
        ),
        Column("UNREAD", key("unread", lambda count: str(count or "")), "bold", right=True),
        Column("MODEL", key("model"), "dim", spare=1),
        Column("TYPE", key("type"), "dim", spare=2),
        Column("CWD", key("cwd", human.path), "blue", least=12, keep_end=True),
    ),
)
MESSAGES = View(
    Message,
    ("timestamp", "team", "to", "from", "type", "read", "text"),
    (
        Column("", lambda message: "" if message["read"] else "*", "bold yellow"),
        Column("SENT", key("timestamp", human.ago), "dim", spare=1),
        Column("FROM", key("from"), _own_color, least=10),
        Column("TO", recipient, "yellow", least=12),
        Column("MESSAGE", message_line, _message_style, least=30, main=True),
    ),
)
RECEIPTS = View(
    Receipt,
    ("team", "to", "session_id", "timestamp", "state", "error"),
    (
        Column("TO", recipient, "yellow", least=20),
        Column("STATE", key("state"), lambda receipt: _STATE_STYLES[receipt["state"]]),
        Column("TIMESTAMP", key("timestamp"), "dim"),
    ),
)
