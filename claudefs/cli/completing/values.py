"""The values that Tab offers for each kind of option or argument that needs no transcript.

Each kind imports what it needs when it is asked, to keep a Tab quick.
"""

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

import click

from claudefs.base.layout import generated_name
from claudefs.base.root import Root
from claudefs.base.screen_text import safe_line
from claudefs.base.text import one_line
from claudefs.cli.command import Command
from claudefs.cli.options import Completion
from claudefs.cli.output.fields import keys_under
from claudefs.model import keys_of

if TYPE_CHECKING:
    from claudefs.sessions.roster import Roster

Candidates = list[tuple[str, str]]  # each value, with its description
Suggest = Callable[[list[str]], Candidates]  # from the words so far, to what the last may become
FILES, DIRECTORIES = ":files", ":dirs"
DIRECTIVES = (FILES, DIRECTORIES)  # values that ask the shell to add its own candidates
_DESCRIPTION_WIDTH = 60
TOOLS = (
    "Bash", "Read", "Edit", "Write", "Grep", "Glob", "Agent", "WebFetch", "WebSearch",
    "TodoWrite", "SendMessage",
)  # fmt: skip
_INPUT_KEYS = (
    "command", "description", "file_path", "content", "old_string", "new_string", "pattern", "path",
    "url", "query", "prompt", "subagent_type",
)  # fmt: skip
_TIMES = (
    "today", "yesterday", "1h", "1d", "1w", "1mo", "1y",
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday",
)  # fmt: skip


class Request(NamedTuple):
    """The start of the value that is being typed, and what the line has said before it."""

    command: click.Command
    prefix: str
    root: Root
    projects: list[str]
    task_list: str | None
    team: str | None


def brief(description: str) -> str:
    """Make a description one short line, without control codes."""
    # The shell fits it to the screen; measuring its cells here would cost an import.
    return one_line(safe_line(description), _DESCRIPTION_WIDTH)


def undescribed(values: Iterable[str]) -> Candidates:
    return [(value, "") for value in values]


def _fields(request: Request) -> Candidates:
    if not isinstance(request.command, Command) or not request.command.view:
        return []
    record, parent = request.command.view.record, request.prefix.rpartition(".")[0]
    if not parent:
        return undescribed(keys_of(record))
    keys = keys_under(record, parent) or _usual_keys(parent.rpartition(".")[2])
    return undescribed(f"{parent}.{key}" for key in keys)


def _usual_keys(field: str) -> Iterable[str]:
    """List the keys that a field of free-form JSON often has."""
    if field == "input":
        return _INPUT_KEYS
    if field == "tools":
        return TOOLS
    if field == "payload":
        from claudefs.teams.payloads import SHAPES

        shapes = SHAPES.values()
        return (key for each in shapes for key in (*each.required, *each.optional, *each.defaulted))
    if field in ("record", "previous"):
        from claudefs.model.live import RESOURCES
        from claudefs.model.schema import RECORDS

        return (key for resource in RESOURCES for key in keys_of(RECORDS[resource]))
    return ()


def _project_folders(request: Request) -> Candidates:
    return undescribed(sorted(os.listdir(request.root.layout.projects)))


def _rosters(root: Root) -> "list[Roster]":
    from claudefs.sessions.roster import rosters

    return rosters(root)


def _teams(request: Request) -> Candidates:
    teams = _rosters(request.root)
    return [(team.name, team.description or ", ".join(team.members)) for team in teams]


def _agents(request: Request) -> Candidates:
    teams = _rosters(request.root)
    named = _teams_named(teams, request.team) if request.team else []
    return [(agent, team.name) for team in named or teams for agent in team.members]


def _teams_named(teams: "list[Roster]", name: str) -> "list[Roster]":
    """The team of this name, or else those whose name or whose lead's id begins so."""
    return [team for team in teams if team.is_called(name)] or [
        team
        for team in teams
        if any(n and n.startswith(name) for n in (team.name, team.lead_session_id))
    ]


def members(request: Request) -> Candidates:
    return [
        (f"{member.name}@{team.name}", member.type or "")
        for team in _rosters(request.root)
        for member in team.members.values()
    ]


def _addresses(request: Request) -> Candidates:
    from claudefs.model.teams import SESSION_PREFIX
    from claudefs.sessions.running import registrations

    found = members(request)
    found += [(f"@{team.name}", "all its members") for team in _rosters(request.root)]
    for process in registrations(request.root):
        if process.liveness == "alive" and process.session_id:
            found.append((SESSION_PREFIX + process.session_id, process.name or process.cwd or ""))
    return found


def _task_lists(request: Request) -> Candidates:
    from claudefs.teams.tasks.files import list_names

    found = undescribed(list_names(request.root)) + _teams(request)
    if request.prefix and not any(name.startswith(request.prefix) for name, _ in found):
        from claudefs.sessions.locating import sessions_starting

        return undescribed(f.session_id for f in sessions_starting(request.root, request.prefix))
    return found


def _tasks(request: Request) -> Candidates:
    from claudefs.teams.tasks.files import is_hidden, read_list

    root, name = request.root, request.task_list
    tasks = read_list(root, folder) if name and (folder := _list_folder(root, name)) else []
    if name and not tasks:  # a session's own transcript may still tell of them
        from claudefs.sessions.locating import sessions_starting
        from claudefs.teams.tasks.history import replay_tasks

        logged = replay_tasks(root, files=sessions_starting(root, name)[:1]).lists
        tasks = [task for of_list in list(logged.values())[-1:] for task in of_list.values()]
    return [(task.id, task.subject) for task in tasks if not is_hidden(task)]


def _list_folder(root: Root, name: str) -> str | None:
    """Find a task list by name alone. `find_list` may read every transcript for a title."""
    from claudefs.sessions.teams import Teams
    from claudefs.teams.tasks.files import list_names
    from claudefs.teams.tasks.in_force import list_of_team

    teams = Teams(root, _rosters(root))
    if team := teams.called(name):
        return list_of_team(root, teams, team)
    folders = list_names(root)
    if name in folders:
        return name
    # A session's list is named by its id, or has the name that is generated from it.
    starts = (name, generated_name(name))
    own = [each for each in folders if each.startswith(starts)]
    led = _teams_named(teams.rosters, name)
    return own[0] if own else list_of_team(root, teams, led[0]) if led else None


def _message_types(_: Request) -> Candidates:
    from claudefs.teams.payloads import SHAPES

    return undescribed(SHAPES)


def _records(_: Request) -> Candidates:
    from claudefs.model.schema import RECORDS

    return undescribed(RECORDS)


COMPLETERS: dict[Completion, Callable[[Request], Candidates]] = {
    "address": _addresses,
    "agent": _agents,
    "field": _fields,
    "file": lambda _: undescribed([FILES]),
    "message_type": _message_types,
    "project_folder": _project_folders,
    "record": _records,
    "task": _tasks,
    "task_list": _task_lists,
    "team": _teams,
    "time": lambda _: undescribed(_TIMES),
    **dict.fromkeys(("also", "directory", "root"), lambda _: undescribed([DIRECTORIES])),
}
