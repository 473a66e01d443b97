"""`claudefs teams`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import claudefs
from claudefs.base import human
from claudefs.base.codec import Json
from claudefs.base.human import icon
from claudefs.cli import board, options
from claudefs.cli.app import App
from claudefs.cli.command import Group, command
from claudefs.cli.commands.inbox import LATEST_MAIL, own_color
from claudefs.cli.commands.tasks import TASKS
from claudefs.cli.output.agents import doing, present, state_of, status_style
from claudefs.cli.output.console import Console
from claudefs.cli.output.printer import View
from claudefs.cli.output.table import Column, card, key, table, unless_empty
from claudefs.model import to_json
from claudefs.model.teams import Team, TeamDetails

_BAR = 20
_MOST_TASKS = 6  # the progress bar counts the rest
_TASK_COLUMNS = TASKS.columns[1:]  # without the list

teams = Group(
    "teams",
    """List agent teams, or show who in one is doing what.

    $ claudefs teams
    $ claudefs teams shop-crew  # who is doing what?
    $ claudefs teams show latest  # the team that the newest session leads

    `teams TEAM` is short for `teams show TEAM`.
    """,
    name_means_show=True,
)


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
    first, now = team["lead_session_id"], _present_lead(team)
    return f"{now} (was {human.short_id(first)})" if first and first != now else now


def _places(team: Json) -> str:
    return "\n".join(
        dict.fromkeys(human.path(each["cwd"]) for each in team["members"] if each["cwd"])
    )


def _task(member: Json) -> str:
    if member["task_id"] is None:
        return ""
    return f"{icon(member['task_status'])} #{member['task_id']} {member['task_subject']}"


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
        Column("MEMBERS", lambda team: ", ".join(present(team["members"])), least=22, main=True),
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
        Column("Created", key("created", human.when)),
        Column("Project", _places, "blue"),
        Column("Lead", _lead, "yellow"),
        Column("Tasks", _progress, least=1),
    ),
)
MEMBERS = (
    Column("MEMBER", key("name"), own_color, least=16),
    Column("STATUS", state_of, status_style),
    Column("ACTIVE", key("last_active", human.ago), "dim"),
    Column("UNREAD", unless_empty("unread"), "bold", right=True),
    Column("MODEL", key("model"), "dim", spare=2, brief=human.short_model),
    Column("TYPE", key("type"), "dim", spare=3),
    Column("TASK", _task, least=20, spare=1, main=True),
    Column("ON", doing, status_style, least=28, main=True),
)
PLACE = Column("CWD", key("cwd", human.path), "blue", least=14, spare=1, keep_end=True)


def _draw_team(team: TeamDetails, console: Console) -> Iterator[str]:
    """A team on one screen: who is doing what, how far the tasks are, and the latest mail."""
    row = to_json(team)
    yield from card(console, row, TEAM.columns)
    is_spread_out = len({member.cwd for member in team.members if member.cwd}) > 1
    members = (*MEMBERS, PLACE) if is_spread_out else MEMBERS
    tasks = sorted(row["open_tasks"], key=lambda task: task["status"] == "pending")[:_MOST_TASKS]
    tables = (row["members"], members), (tasks, _TASK_COLUMNS), (row["latest_mail"], LATEST_MAIL)
    for rows, columns in tables:
        if rows:
            yield ""
            yield from table(console, rows, columns)


@command(TEAMS, "list", teams)
@options.project
@options.listing(Team, across_roots=False)
def list_(app: App, **given: Any) -> None:
    """List teams, the newest first.

    $ claudefs teams -p . --json | jq '.[].members[] | select(.status == "idle") | .agent_id'

    With -p, it lists the teams that have a member who works in, under or above that directory.
    """
    if_empty = "no teams here; a client removes its team when it exits"
    app.out.rows(claudefs.list_teams(app.root, **given), TEAMS, if_empty)


@command(TEAM, "show", teams)
@options.argument("team", completes="team", required=False)
@options.project
@options.board
def show(app: App, team: str | None, project: tuple[str, ...], follow: bool) -> None:
    """Show a team at a glance: what its members do, its open tasks and its latest mail.

    $ claudefs teams show shop-crew
    $ claudefs teams show -f  # a live board of this project's team, also after a restart
    $ claudefs teams shop-crew --json | jq '.members[] | {name, status, task_subject}'

    TEAM is a team's name, or the SESSION that leads it. A member is starting, working, waiting,
    idle or shut_down. One whose turn ended in an error is shown as failed; in JSON it is idle, and
    has a `failure`.
    """
    choices = {"fall_back": app.out.is_terminal_view, "newest": follow}
    read = partial(claudefs.show_team, app.root, team, project=project, **choices)
    draw = partial(app.out.one, view=TEAM._replace(draw=_draw_team))
    board.show(app, read, draw, follow, "team,message,task", may_wait=team is None)
