"""Sessions and projects."""

from claudefs.codec import Json
from claudefs.model.details import SessionDetails
from claudefs.model.sessions import Project, Session
from claudefs.output import human
from claudefs.output.printer import View
from claudefs.output.table import Column, key


def _state(session: Json) -> str:
    return next((state for state in ("running", "gone", "sidechain") if session[state]), "")


def _state_style(session: Json) -> str:
    return "green" if session["running"] else "dim"


def _prompt(session: Json) -> str:
    return "" if session["first_prompt"] == session["title"] else session["first_prompt"] or ""


def _file(session: Json) -> str:
    path = human.path(session["path"])
    return path and f"{path} ({human.size(session['size'])})"


def _title_style(session: Json) -> str:
    source = session["title_source"]
    return "bold" if source == "custom" else "dim" if source == "id" else ""


def _place(row: Json) -> str:
    return human.path(row["project"]) or f"{row['folder']}"


def _count(number: int) -> str:
    return f"{number:,}" if number else ""


def _tools(counts: dict[str, int]) -> str:
    return ", ".join(f"{tool}×{count:,}" for tool, count in counts.items())


def _tokens(session: Json) -> str:
    names = {
        "input": "in",
        "output": "out",
        "cache_creation": "cached",
        "cache_read": "read from cache",
    }
    counts = (f"{human.number(session[f'{kind}_tokens'])} {name}" for kind, name in names.items())
    return ", ".join(counts) if session["responses"] else ""


def _agents(agents: list[Json]) -> str:
    parts = ((a["id"], a["name"] or a["type"], a["description"]) for a in agents)
    return "\n".join("  ".join(filter(None, part)) for part in parts)


SESSIONS = View(
    Session,
    ("id", "modified", "messages", "project", "branch", "title"),
    (
        Column("ID", key("id", human.short_id), "yellow", least=12),
        Column("STATE", _state, _state_style),
        Column("MODIFIED", key("modified", human.ago), "dim"),
        Column("PROJECT", _place, "blue", least=12, spare=1, keep_end=True),
        Column("BRANCH", key("branch"), "green", least=10, spare=3),
        Column("MSGS", key("messages", _count), spare=2, right=True),
        Column("SIZE", lambda s: "" if s["gone"] else human.size(s["size"]), "dim", 0, 4, True),
        Column("TITLE", key("title"), _title_style, least=24),
    ),
)

DETAILS = View(
    SessionDetails,
    SESSIONS.piped,
    (
        Column("Title", key("title"), "bold", least=1),
        Column("Session", key("id"), "yellow"),
        Column("State", _state, _state_style),
        Column("Project", _place, "blue"),
        Column("AgentThread", key("branch"), "green"),
        Column("Created", key("created", human.when)),
        Column("Modified", key("modified", human.when)),
        Column("Prompt", _prompt, least=1),
        Column("Messages", key("messages", _count)),
        Column("Client", key("version")),
        Column("Models", key("models", ", ".join), least=1),
        Column("Tools", key("tools", _tools), least=1),
        Column("Errors", key("errors", _count), "red"),
        Column("Compactions", key("compactions", _count)),
        Column("Tokens", _tokens, least=1),
        Column("Cost", lambda s: human.dollars(s["cost_usd"]) if s["responses"] else ""),
        Column("Changed", lambda s: "\n".join(map(human.path, s["files_changed"]))),
        Column("Subagents", key("agents", _agents), least=1),
        Column("Continues", key("continues"), "yellow"),
        Column("Continued by", key("continued_by", "\n".join), "yellow"),
        Column("File", _file, "dim"),
        Column("Resume", key("resume"), "cyan"),
    ),
)

PROJECTS = View(
    Project,
    ("project", "folder", "sessions", "size", "modified"),
    (
        Column(
            "PROJECT", key("project", lambda p: human.path(p) or "?"), "blue", 24, keep_end=True
        ),
        Column("SESSIONS", key("sessions", _count), right=True),
        Column("SIZE", key("size", human.size), right=True),
        Column("ACTIVE", key("modified", human.ago), "dim"),
        Column("FOLDER", key("folder"), "dim", least=18, spare=1, keep_end=True),
    ),
)
