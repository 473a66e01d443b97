"""Teams, messages and receipts."""

from collections.abc import Iterator

from claudefs.base import human
from claudefs.base.codec import Json
from claudefs.base.human import icon
from claudefs.base.screen_text import fit, safe, safe_line, width, wrap
from claudefs.cli.output.console import Console
from claudefs.cli.output.printer import View
from claudefs.cli.output.table import Column, as_cell, card, key, table
from claudefs.model import to_json
from claudefs.model.teams import SESSION_PREFIX, Message, Receipt, Team, TeamDetails
from claudefs.teams import payloads

_STATUS_STYLES = {"working": "green", "waiting": "bold yellow", "shut_down": "dim"}
_STATE_STYLES = {"failed": "red", "written": "", "taken": "green", "seen": "green"}
_BAR = 20
_INDENT = "    "


def message_line(message: Json) -> str:
    return payloads.describe(message["payload"]) if message["payload"] else str(message["text"])


def recipient(row: Json) -> str:
    if row["team"] is None:
        return SESSION_PREFIX + human.short_id(row["session_id"])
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


def _done(team: Json) -> str:
    counts = team["task_counts"]
    return f"{counts['completed']}/{sum(counts.values())}" if any(counts.values()) else ""


def _progress(team: Json) -> str:
    counts = team["task_counts"]
    total = sum(counts.values())
    if not total:
        return "none"
    bar = ("█" * (counts["completed"] * _BAR // total)).ljust(_BAR, "░")
    others = [
        f"{counts[status]} {status.replace('_', ' ')}"
        for status in ("in_progress", "pending")
        if counts[status]
    ]
    return ", ".join([f"{bar} {counts['completed']} of {total} done", *others])


def _present_lead(team: Json) -> str:
    """Name the lead's session, which after /clear is not the one that made the team."""
    ids = (member["session_id"] for member in team["members"] if member["is_lead"])
    return next(ids, None) or team["lead_session_id"] or ""


def _lead(team: Json) -> str:
    first, present = team["lead_session_id"], _present_lead(team)
    return f"{present} (was {human.short_id(first)})" if first and first != present else present


def _places(team: Json) -> str:
    return "\n".join(
        dict.fromkeys(human.path(each["cwd"]) for each in team["members"] if each["cwd"])
    )


def _waits(team: Json) -> str:
    waiting = [member for member in team["members"] if member["waiting_for"]]
    return "\n".join(f"{member['name']}: {member['waiting_for']}" for member in waiting)


def _status(member: Json) -> str:
    return str(member["status"]).replace("_", " ")


def _task(member: Json) -> str:
    if member["task_id"] is None:
        return ""
    return f"{icon(member['task_status'])} #{member['task_id']} {member['task_subject']}"


def _unread_mark(message: Json) -> str:
    return "" if message["read"] else "*"


def draw_whole_messages(messages: list[Message], console: Console) -> Iterator[str]:
    """Draw each message as a heading, and under it its summary and all of its text."""
    paint = console.paint
    for number, message in enumerate(messages):
        if number:
            yield ""
        row = to_json(message)
        sent = human.when(message.timestamp) + ("" if message.read else "  unread")
        room = max(console.width - len(sent) - len(" →   "), 20)
        sender = fit(safe_line(message.from_ or "?"), room // 2)
        to = fit(safe_line(recipient(row)), room - width(sender))
        sender = paint(sender, f"bold {_own_color(row)}")
        yield f"{sender} → {paint(to, 'yellow')}  {paint(sent, 'dim')}"
        parts = [(message.summary or "", "bold"), (message_line(row), _message_style(row))]
        if message.payload:
            parts += [(detail, "dim") for detail in _details(message.payload)]
        for text, style in parts:
            for line in safe(text).expandtabs(4).splitlines():
                for piece in wrap(line, console.width - len(_INDENT)):
                    yield (_INDENT + paint(piece, style)).rstrip()


def _details(payload: Json) -> Iterator[str]:
    """Give the fields of a payload that neither the heading nor its description shows."""
    description = payloads.describe(payload)
    for name, value in payload.items():
        text = as_cell(value)
        if name not in payloads.ENVELOPE and text and not description.endswith(text):
            yield f"{name}: {text}"


TEAMS = View(
    Team,
    ("name", "created", "lead_session_id", "members", "description"),
    (
        Column("TEAM", key("name"), "yellow", least=18),
        Column("STATE", _running, _running_style),
        Column("CREATED", key("created", human.ago), "dim", spare=2),
        Column("LEAD", lambda team: human.short_id(_present_lead(team)), "dim", spare=4),
        Column("UNREAD", _unread, "bold", right=True),
        Column("TASKS", _done, spare=1, right=True),
        Column("MEMBERS", member_names, least=22, main=True),
        Column("DESCRIPTION", key("description"), "dim", least=16, spare=3, main=True),
    ),
    cell_values={"members": _names},
)
TEAM = TEAMS._replace(
    record=TeamDetails,
    columns=(
        Column("Team", key("name"), "bold"),
        Column("About", key("description"), least=1),
        Column("State", _running, _running_style),
        Column("Waiting", _waits, "bold yellow", least=1),
        Column("Created", key("created", human.when)),
        Column("Project", _places, "blue"),
        Column("Lead", _lead, "yellow"),
        Column("Tasks", _progress, least=1),
    ),
)
MEMBERS = (
    Column("MEMBER", key("name"), _own_color, least=16),
    Column("STATUS", _status, lambda member: _STATUS_STYLES.get(member["status"], "")),
    Column("ACTIVE", key("last_active", human.ago), "dim"),
    Column("UNREAD", key("unread", lambda count: str(count or "")), "bold", right=True),
    Column("MODEL", key("model"), "dim", spare=2, brief=human.short_model),
    Column("TYPE", key("type"), "dim", spare=3),
    Column("TASK", _task, least=20, main=True),
)
PLACE = Column("CWD", key("cwd", human.path), "blue", least=14, spare=1, keep_end=True)
_UNREAD = Column("", _unread_mark, "bold yellow")
_SENT = Column("SENT", key("timestamp", human.ago), "dim", spare=1)
_FROM = Column("FROM", key("from"), _own_color, least=10)
_MESSAGE = Column("MESSAGE", message_line, _message_style, least=30, main=True)
_ADDRESS = Column("TO", recipient, "yellow", least=12, brief=lambda text: text.partition("@")[0])
LATEST_MAIL = (_UNREAD, _SENT, _FROM, Column("TO", key("to"), least=10), _MESSAGE)
MESSAGES = View(
    Message,
    ("timestamp", "team", "to", "from", "type", "read", "text"),
    (_UNREAD, _SENT, _FROM, _ADDRESS, _MESSAGE),
)
MESSAGE = MESSAGES._replace(
    columns=(
        Column("From", key("from"), _own_color),
        Column("To", recipient, "yellow"),
        Column("Sent", key("timestamp", human.when)),
        Column("Summary", key("summary"), least=1),
        Column("Message", message_line, _message_style, least=1),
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


def draw_team(team: TeamDetails, console: Console) -> Iterator[str]:
    """A team on one screen: who is doing what, how far the tasks are, and the latest mail."""
    row = to_json(team)
    yield from card(console, row, TEAM.columns)
    is_spread_out = len({member.cwd for member in team.members if member.cwd}) > 1
    members = (*MEMBERS, PLACE) if is_spread_out else MEMBERS
    for rows, columns in ((row["members"], members), (row["latest_mail"], LATEST_MAIL)):
        if rows:
            yield ""
            yield from table(console, rows, columns)
