"""How `inbox`, `teams`, `wait` and `watch` show a message, and a team's members."""

from claudefs.base import human
from claudefs.base.codec import Json
from claudefs.cli.output.printer import View
from claudefs.cli.output.table import Column, key
from claudefs.model.teams import SESSION_PREFIX, Message
from claudefs.teams import payloads


def member_names(team: Json) -> str:
    """List the members that have not shut down."""
    present = [member for member in team["members"] if member["status"] != "shut_down"]
    return ", ".join(member["name"] for member in present)


def message_line(message: Json) -> str:
    return payloads.describe(message["payload"]) if message["payload"] else str(message["text"])


def recipient(row: Json) -> str:
    if row["team"] is None:
        return SESSION_PREFIX + human.short_id(row["session_id"])
    return f"{row['to'] or '?'}@{row['team']}"


def message_style(message: Json) -> str:
    return "italic" if message["payload"] else ""


def own_color(row: Json) -> str:
    return row["color"] or ""


_UNREAD = Column("", lambda message: "" if message["read"] else "*", "bold yellow")
_SENT = Column("SENT", key("timestamp", human.ago), "dim", spare=1)
_FROM = Column("FROM", key("from"), own_color, least=10)
_MESSAGE = Column("MESSAGE", message_line, message_style, least=30, main=True)
_ADDRESS = Column("TO", recipient, "yellow", least=12, brief=lambda text: text.partition("@")[0])
LATEST_MAIL = (_UNREAD, _SENT, _FROM, Column("TO", key("to"), least=10), _MESSAGE)
MESSAGES = View(
    Message,
    ("timestamp", "team", "to", "from", "type", "read", "text"),
    (_UNREAD, _SENT, _FROM, _ADDRESS, _MESSAGE),
)
MESSAGE = MESSAGES._replace(
    columns=(
        Column("From", key("from"), own_color),
        Column("To", recipient, "yellow"),
        Column("Sent", key("timestamp", human.when)),
        Column("Summary", key("summary"), least=1),
        Column("Message", message_line, message_style, least=1),
    ),
)
