"""A team on one screen: who is doing what, how far the tasks are, and the latest mail."""

from collections.abc import Iterator

from claudefs.model import to_json
from claudefs.model.teams import TeamDetails
from claudefs.output.console import Console
from claudefs.output.table import card, table
from claudefs.output.views.teams import LATEST_MAIL, MEMBERS, PLACE, TEAM


def draw_team(team: TeamDetails, console: Console) -> Iterator[str]:
    row = to_json(team)
    yield from card(console, row, TEAM.columns)
    is_spread_out = len({member.cwd for member in team.members if member.cwd}) > 1
    members = (*MEMBERS, PLACE) if is_spread_out else MEMBERS
    for rows, columns in ((row["members"], members), (row["latest_mail"], LATEST_MAIL)):
        if rows:
            yield ""
            yield from table(console, rows, columns)
