"""Sessions and projects."""

from claudefs.base import human
from claudefs.base.codec import Json
from claudefs.cli.output.printer import View
from claudefs.cli.output.table import Column, key
from claudefs.model.sessions import Project, Session, SessionDetails


def _state(session: Json) -> str:
    if session["copy_of"]:
        return "copy"
    return next((state for state in ("running", "gone", "sidechain") if session[state]), "")


def _state_style(session: Json) -> str:
    return "green" if session["running"] else "dim"


def _size(session: Json) -> str:
    return "" if session["gone"] else human.size(session["size"])


def _disk_size(session: Json) -> str:
    return human.size(session["disk_size"]) if session["disk_size"] else ""


def _title_style(session: Json) -> str:
    return {"custom": "bold", "id": "dim"}.get(session["title_source"], "")


def _place(row: Json) -> str:
    return human.path(row["project"]) or str(row["folder"])


def _count(number: int) -> str:
    return f"{number:,}" if number else ""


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
        Column("ON DISK", _disk_size, right=True),
        Column("TITLE", key("title"), _title_style, least=24, main=True),
    ),
)

DETAILS = View(SessionDetails, SESSIONS.piped)  # `session_card` draws it for a terminal


def projects_view(projects: list[Project]) -> View:
    """Where a path has several folders, only they tell its rows apart, so they always show."""
    has_repeats = len({each.project for each in projects}) < len(projects)
    spare = 0 if has_repeats else 2
    columns = (
        Column("PROJECT", _project, "blue", least=24 if has_repeats else 40, keep_end=True),
        Column("STATE", lambda project: "gone" if project["gone"] else "", "yellow"),
        Column("SESSIONS", key("sessions", _count), right=True),
        Column("SIZE", key("size", human.size), spare=1, right=True),
        Column("ON DISK", key("disk_size", human.size), spare=1, right=True),
        Column("ACTIVE", key("modified", human.ago), "dim"),
        Column("FOLDER", key("folder"), "dim", least=24, spare=spare, keep_end=True),
    )
    return View(Project, ("project", "folder", "sessions", "size", "modified"), columns)


PROJECTS = projects_view([])
