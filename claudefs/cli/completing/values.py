"""The values that a parameter can take, by its name. Each kind imports only what it needs."""

import os
from collections.abc import Callable

import click

from claudefs.cli.command import Command
from claudefs.cli.options import Several
from claudefs.model import keys_of
from claudefs.root import Root

Candidates = list[tuple[str, str]]  # each value, with its description
_Typed = dict[str, str]
DIRECTIVES = (":files", ":dirs")
_FILES, _DIRS = ((directive, "") for directive in DIRECTIVES)
_TOOLS = "Bash Read Edit Write Grep Glob Agent WebFetch WebSearch TodoWrite SendMessage"


def values_of(
    parameter: click.Parameter, command: click.Command, typed: _Typed, prefix: str
) -> Candidates:
    name = str(parameter.name)
    if isinstance(parameter.type, click.Choice):
        return _bare(*parameter.type.choices)
    if isinstance(parameter, Several) and parameter.among:
        return _bare(*parameter.among)
    if name == "fields":
        return (
            _bare(*keys_of(command.view.record))
            if isinstance(command, Command) and command.view
            else []
        )
    if parameter.metavar in ("FILE", "DIR", "[PATH]..."):
        return [_FILES if parameter.metavar == "FILE" else _DIRS]
    root = Root(os.path.expandvars(typed.get("root", "")))
    return _SOURCES[name](root, typed, prefix) if name in _SOURCES else []


def _bare(*values: str) -> Candidates:
    return [(value, "") for value in values]


def _sessions(root: Root, typed: _Typed, prefix: str) -> Candidates:
    from claudefs.cli.completing.names import recent_sessions

    if "/" in prefix or prefix.startswith((".", "~")):
        return [_FILES]
    return [*recent_sessions(root, prefix, typed.get("project")), ("latest", "the newest session")]


def _projects(root: Root, _: _Typed, prefix: str) -> Candidates:
    from claudefs.cli.completing.names import project_paths

    return _bare(*(path for path in project_paths(root) if path.startswith(prefix))) or [_DIRS]


def _folders(root: Root, *_: object) -> Candidates:
    return _bare(*sorted(os.listdir(root.layout.projects)))


def _teams(root: Root, *_: object) -> Candidates:
    from claudefs.roster import rosters

    return [(team.name, team.description or ", ".join(team.members)) for team in rosters(root)]


def _agents(root: Root, *_: object) -> Candidates:
    from claudefs.roster import rosters

    return [(agent, team.name) for team in rosters(root) for agent in team.members]


def _addresses(root: Root, *_: object) -> Candidates:
    from claudefs.roster import rosters
    from claudefs.sessions.running import registrations

    teams, running = rosters(root), (r for r in registrations(root) if r.liveness == "alive")
    return [
        *(
            (f"{member.name}@{team.name}", member.type or "")
            for team in teams
            for member in team.members.values()
        ),
        *((f"@{team.name}", "all its members") for team in teams),
        *((f"session:{r.session_id}", r.name or r.cwd or "") for r in running if r.session_id),
    ]


def _lists(root: Root, *_: object) -> Candidates:
    from claudefs.tasks.lists import list_names

    return _bare(*list_names(root)) + _teams(root)


def _tasks(root: Root, typed: _Typed, _: str) -> Candidates:
    from claudefs.roster import rosters
    from claudefs.tasks.files import is_hidden, read_list
    from claudefs.tasks.lists import list_names, list_of_team, team_of_list

    name = typed["task_list"]
    team = team_of_list(rosters(root), name)
    known = (n for n in list_names(root) if n == name or n.removeprefix("session-")[:8] == name[:8])
    tasks = read_list(
        root, list_of_team(root, team) if team else min(known, key=lambda n: n != name)
    )
    return [(task.id, task.subject) for task in tasks if not is_hidden(task)]


def _plans(root: Root, *_: object) -> Candidates:
    from claudefs.cli.completing.names import plan_titles

    return plan_titles(root)


def _types(*_: object) -> Candidates:
    from claudefs.payloads import SHAPES

    return _bare(*SHAPES)


def _records(*_: object) -> Candidates:
    from claudefs.model.schema import RECORDS

    return _bare(*RECORDS)


_BY_NAMES: dict[str, Callable[[Root, _Typed, str], Candidates]] = {
    "session sessions exclude": _sessions,
    "project": _projects,
    "decode": _folders,
    "team": _teams,
    "owner senders": _agents,
    "address": _addresses,
    "task_list": _lists,
    "task_id ids blocked_by unblock": _tasks,
    "plan": _plans,
    "type types": _types,
    "record": _records,
    "tools": lambda *_: _bare(*_TOOLS.split()),
    "since until": lambda *_: _bare("today", "yesterday", "1h", "1w"),
}
_SOURCES = {name: source for names, source in _BY_NAMES.items() for name in names.split()}
