"""`claudefs teams`."""

import claudefs
from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import Group, command
from claudefs.cli.output.views.teams import TEAM, TEAMS, draw_team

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


@command(TEAMS, "list", teams)
@options.project
def list_(app: App, project: tuple[str, ...]) -> None:
    """List teams, the newest first.

    $ claudefs teams -p . --json | jq '.[].members[] | select(.status == "idle") | .agent_id'

    With -p, it lists the teams that have a member who works in, under or above that directory.
    """
    if_empty = "no teams here; a client removes its team when it exits"
    app.out.rows(claudefs.list_teams(app.root, project=project), TEAMS, if_empty)


@command(TEAM, "show", teams)
@options.argument("team", completes="team", required=False)
@options.project
def show(app: App, team: str | None, project: tuple[str, ...]) -> None:
    """Show a team at a glance: its members, its tasks' progress and its latest mail.

    $ claudefs teams show shop-crew
    $ claudefs teams shop-crew --json | jq '.members[] | {name, status, task_subject}'

    TEAM is a team's name, or the SESSION that leads it. A member is starting, working, waiting
    (for a person), idle or shut_down. A member that runs in a process of its own has the status
    that `ps` gives it, also after /clear. For the others, the status is worked out from their mail
    and their tasks.
    """
    found = claudefs.show_team(app.root, team, project=project, fall_back=app.out.is_terminal_view)
    if app.out.for_people:
        app.out.lines(draw_team(found, app.console))
    else:
        app.out.one(found, TEAM)
