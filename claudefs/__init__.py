"""Read and write the files that Claude Code keeps on disk.

The names here are the library's whole public interface. Each is imported on first use,
so that a command pays only for what it needs.
"""

from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from claudefs.errors import ClaudefsError as ClaudefsError
    from claudefs.errors import Damage as Damage
    from claudefs.errors import UsageError as UsageError
    from claudefs.live.follow import follow_events as follow_events
    from claudefs.live.watch import watch as watch
    from claudefs.model import to_json as to_json
    from claudefs.model.details import SessionDetails as SessionDetails
    from claudefs.model.events import Event as Event
    from claudefs.model.live import Change as Change
    from claudefs.model.live import Process as Process
    from claudefs.model.sessions import Project as Project
    from claudefs.model.sessions import Session as Session
    from claudefs.model.teams import Member as Member
    from claudefs.model.teams import Message as Message
    from claudefs.model.teams import Receipt as Receipt
    from claudefs.model.teams import Team as Team
    from claudefs.model.usage import Usage as Usage
    from claudefs.model.work import Plan as Plan
    from claudefs.model.work import Task as Task
    from claudefs.model.work import Todo as Todo
    from claudefs.paths import encode_path as encode_path
    from claudefs.root import Root as Root
    from claudefs.store.details import show_session as show_session
    from claudefs.store.events import read_events as read_events
    from claudefs.store.grep import grep as grep
    from claudefs.store.inbox import list_messages as list_messages
    from claudefs.store.plans import list_plans as list_plans
    from claudefs.store.processes import list_processes as list_processes
    from claudefs.store.projects import list_projects as list_projects
    from claudefs.store.send import send_message as send_message
    from claudefs.store.sessions import list_sessions as list_sessions
    from claudefs.store.task_edits import add_task as add_task
    from claudefs.store.task_edits import update_task as update_task
    from claudefs.store.tasks import list_tasks as list_tasks
    from claudefs.store.teams import list_teams as list_teams
    from claudefs.store.todos import list_todos as list_todos
    from claudefs.store.usage import token_usage as token_usage
    from claudefs.transcript.filters import EventFilter as EventFilter

_EXPORTS = {
    "errors": "ClaudefsError Damage UsageError",
    "live.follow": "follow_events",
    "live.watch": "watch",
    "model": "to_json",
    "model.details": "SessionDetails",
    "model.events": "Event",
    "model.live": "Change Process",
    "model.sessions": "Project Session",
    "model.teams": "Member Message Receipt Team",
    "model.usage": "Usage",
    "model.work": "Plan Task Todo",
    "paths": "encode_path",
    "root": "Root",
    "store.details": "show_session",
    "store.events": "read_events",
    "store.grep": "grep",
    "store.inbox": "list_messages",
    "store.plans": "list_plans",
    "store.processes": "list_processes",
    "store.projects": "list_projects",
    "store.send": "send_message",
    "store.sessions": "list_sessions",
    "store.task_edits": "add_task update_task",
    "store.tasks": "list_tasks",
    "store.teams": "list_teams",
    "store.todos": "list_todos",
    "store.usage": "token_usage",
    "transcript.filters": "EventFilter",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'claudefs' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"claudefs.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
