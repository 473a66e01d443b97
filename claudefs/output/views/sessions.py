"""Sessions and projects."""

from claudefs.codec import Json
from claudefs.model.details import SessionDetails
from claudefs.model.projects import Project
from claudefs.model.sessions import Session
from claudefs.output import human
from claudefs.output.printer import View
from claudefs.output.table import Column, key


def _state(session: Json) -> str:
    if session["copy_of"]:
        return "copy"
    return next((state for state in ("running", "gone", "sidechain") if session[state]), "")


def _state_style(session: Json) -> str:
    return "green" if session["running"] else "dim"


def _prompt(session: Json) -> str:
    if session["first_prompt"] == session["title"]:
        return ""
    return session["first_prompt"] or ""


def _file(session: Json) -> str:
    if not session["path"]:
        return ""
    return f"{human.path(session['path'])} ({human.size(session['size'])})"


def _size(session: Json) -> str:
    return "" if session["gone"] else human.size(session["size"])


def _title_style(session: Json) -> str:
    return {"custom": "bold", "id": "dim"}.get(session["title_source"], "")


def _place(row: Json) -> str:
    return human.path(row["project"]) or str(row["folder"])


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


def _cost(session: Json) -> str:
    return human.dollars(session["cost_usd"]) if session["responses"] else ""


def _paths(paths: list[str]) -> str:
    return "\n".join(map(human.path, paths))


def _agents(agents: list[Json]) -> str:
    lines = []
    for agent in agents:
        parts = (agent["id"], agent["name"] or agent["type"], agent["description"])
        lines.append("  ".join(filter(None, parts)))
    return "\n".join(lines)


def _project(project: Json) -> str:
    return human.path(project["project"]) or "?"


SESSIONS = View(
    Session,
    ("id", "modified", "messages", "project", "branch", "title"),
    (
        Column("ID", key("id", human.short_id), "yellow", least=12),
        Column("STATE", _state, _state_style),
        Column("MODIFIED", key("modified", human.ago), "dim"),
        Column("PROJECT", _place, "blue", least=14, spare=1, keep_end=True),
        Column("BRANCH", key("branch"), "green", least=14, spare=3),
        Column("MSGS", key("messages", _count), spare=2, right=True),
        Column("SIZE", _size, "dim", spare=4, right=True),
        Column("TITLE", key("title"), _title_style, least=24, main=True),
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
        Column("Branch", key("branch"), "green"),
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
        Column("Cost", _cost),
        Column("Changed", key("files_changed", _paths)),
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
        Column("PROJECT", _project, "blue", least=40, keep_end=True),
        Column("STATE", lambda project: "gone" if project["gone"] else "", "yellow"),
        Column("SESSIONS", key("sessions", _count), right=True),
        Column("SIZE", key("size", human.size), right=True),
        Column("ACTIVE", key("modified", human.ago), "dim"),
        Column("FOLDER", key("folder"), "dim", least=24, spare=2, keep_end=True),
    ),
)
