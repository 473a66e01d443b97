"""Read and write the files that Claude Code keeps on disk.

The names here are the library's whole public interface. Each is imported on first use,
so that a command pays only for what it needs.
"""

from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from claudefs.base.errors import ClaudefsError as ClaudefsError
    from claudefs.base.errors import Damage as Damage
    from claudefs.base.errors import ImpossibleError as ImpossibleError
    from claudefs.base.errors import TimedOutError as TimedOutError
    from claudefs.base.errors import UsageError as UsageError
    from claudefs.base.paths import encode_path as encode_path
    from claudefs.base.root import Root as Root
    from claudefs.details.listing import list_sessions as list_sessions
    from claudefs.details.show import show_session as show_session
    from claudefs.details.show import show_sessions as show_sessions
    from claudefs.export.run import export_session as export_session
    from claudefs.live.follow import follow_events as follow_events
    from claudefs.live.wait.delivery import send_message as send_message
    from claudefs.live.wait.message import wait_for_message as wait_for_message
    from claudefs.live.wait.session import wait_for_session as wait_for_session
    from claudefs.live.wait.tasks import wait_for_tasks as wait_for_tasks
    from claudefs.live.watch.changes import watch as watch
    from claudefs.model import to_json as to_json
    from claudefs.model.events import Event as Event
    from claudefs.model.files import ChangedFile as ChangedFile
    from claudefs.model.files import FileContent as FileContent
    from claudefs.model.files import FileDiff as FileDiff
    from claudefs.model.files import FileVersion as FileVersion
    from claudefs.model.live import Change as Change
    from claudefs.model.live import Process as Process
    from claudefs.model.sessions import MatchCount as MatchCount
    from claudefs.model.sessions import Project as Project
    from claudefs.model.sessions import SearchResult as SearchResult
    from claudefs.model.sessions import Session as Session
    from claudefs.model.sessions import SessionDetails as SessionDetails
    from claudefs.model.sessions import Subagent as Subagent
    from claudefs.model.sessions import TreeNode as TreeNode
    from claudefs.model.teams import Member as Member
    from claudefs.model.teams import Message as Message
    from claudefs.model.teams import Receipt as Receipt
    from claudefs.model.teams import Team as Team
    from claudefs.model.teams import TeamDetails as TeamDetails
    from claudefs.model.upkeep import Archived as Archived
    from claudefs.model.upkeep import Finding as Finding
    from claudefs.model.upkeep import MoveStep as MoveStep
    from claudefs.model.upkeep import Removed as Removed
    from claudefs.model.upkeep import Renamed as Renamed
    from claudefs.model.usage import ToolUsage as ToolUsage
    from claudefs.model.usage import Usage as Usage
    from claudefs.model.work import Plan as Plan
    from claudefs.model.work import PlanText as PlanText
    from claudefs.model.work import Task as Task
    from claudefs.model.work import Todo as Todo
    from claudefs.recovery.diff import diff_files as diff_files
    from claudefs.recovery.versions import list_changed_files as list_changed_files
    from claudefs.recovery.versions import list_file_versions as list_file_versions
    from claudefs.recovery.versions import show_file as show_file
    from claudefs.redaction import Redactor as Redactor
    from claudefs.searching.grep import Matches as Matches
    from claudefs.searching.grep import grep as grep
    from claudefs.searching.search import search as search
    from claudefs.sessions.events import Events as Events
    from claudefs.sessions.events import read_events as read_events
    from claudefs.sessions.plans import list_plans as list_plans
    from claudefs.sessions.plans import show_plan as show_plan
    from claudefs.sessions.processes import list_processes as list_processes
    from claudefs.sessions.projects import decode_folder as decode_folder
    from claudefs.sessions.projects import list_projects as list_projects
    from claudefs.sessions.tree import session_tree as session_tree
    from claudefs.stats.tools import tool_usage as tool_usage
    from claudefs.stats.usage import token_usage as token_usage
    from claudefs.teams.mail.listing import list_messages as list_messages
    from claudefs.teams.overview import list_teams as list_teams
    from claudefs.teams.overview import show_team as show_team
    from claudefs.teams.tasks.edit import add_task as add_task
    from claudefs.teams.tasks.edit import update_task as update_task
    from claudefs.teams.tasks.listing import list_tasks as list_tasks
    from claudefs.teams.tasks.listing import show_task as show_task
    from claudefs.teams.todos import list_todos as list_todos
    from claudefs.transcript.filters import EventFilter as EventFilter
    from claudefs.upkeep.archive import archive_sessions as archive_sessions
    from claudefs.upkeep.doctor import diagnose as diagnose
    from claudefs.upkeep.moving import move_project as move_project
    from claudefs.upkeep.removing import remove_sessions as remove_sessions
    from claudefs.upkeep.rename import rename_session as rename_session

# The module of each public name.
_HOMES = {
    "archive_sessions": "upkeep.archive",
    "diagnose": "upkeep.doctor",
    "ClaudefsError": "base.errors",
    "Damage": "base.errors",
    "ImpossibleError": "base.errors",
    "TimedOutError": "base.errors",
    "UsageError": "base.errors",
    "export_session": "export.run",
    "follow_events": "live.follow",
    "send_message": "live.wait.delivery",
    "wait_for_message": "live.wait.message",
    "wait_for_session": "live.wait.session",
    "wait_for_tasks": "live.wait.tasks",
    "watch": "live.watch.changes",
    "list_messages": "teams.mail.listing",
    "to_json": "model",
    "SessionDetails": "model.sessions",
    "Subagent": "model.sessions",
    "TreeNode": "model.sessions",
    "Event": "model.events",
    "MatchCount": "model.sessions",
    "ChangedFile": "model.files",
    "FileContent": "model.files",
    "FileDiff": "model.files",
    "FileVersion": "model.files",
    "Change": "model.live",
    "Process": "model.live",
    "MoveStep": "model.upkeep",
    "Project": "model.sessions",
    "SearchResult": "model.sessions",
    "Session": "model.sessions",
    "Member": "model.teams",
    "Message": "model.teams",
    "Receipt": "model.teams",
    "Team": "model.teams",
    "TeamDetails": "model.teams",
    "Archived": "model.upkeep",
    "Finding": "model.upkeep",
    "ToolUsage": "model.usage",
    "Usage": "model.usage",
    "Plan": "model.work",
    "PlanText": "model.work",
    "Task": "model.work",
    "Todo": "model.work",
    "move_project": "upkeep.moving",
    "remove_sessions": "upkeep.removing",
    "rename_session": "upkeep.rename",
    "Removed": "model.upkeep",
    "Renamed": "model.upkeep",
    "encode_path": "base.paths",
    "list_plans": "sessions.plans",
    "show_plan": "sessions.plans",
    "list_processes": "sessions.processes",
    "diff_files": "recovery.diff",
    "list_changed_files": "recovery.versions",
    "list_file_versions": "recovery.versions",
    "show_file": "recovery.versions",
    "Redactor": "redaction",
    "Root": "base.root",
    "Matches": "searching.grep",
    "grep": "searching.grep",
    "search": "searching.search",
    "Events": "sessions.events",
    "read_events": "sessions.events",
    "list_sessions": "details.listing",
    "decode_folder": "sessions.projects",
    "list_projects": "sessions.projects",
    "session_tree": "sessions.tree",
    "show_session": "details.show",
    "show_sessions": "details.show",
    "token_usage": "stats.usage",
    "tool_usage": "stats.tools",
    "add_task": "teams.tasks.edit",
    "update_task": "teams.tasks.edit",
    "list_tasks": "teams.tasks.listing",
    "show_task": "teams.tasks.listing",
    "list_teams": "teams.overview",
    "show_team": "teams.overview",
    "list_todos": "teams.todos",
    "EventFilter": "transcript.filters",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'claudefs' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"claudefs.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
