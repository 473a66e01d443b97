"""What a LIST argument means, and which list a session uses."""

from collections.abc import Collection

from claudefs.base.errors import AmbiguousError, UsageError, ambiguous_name, unknown_name
from claudefs.base.layout import generated_name
from claudefs.base.root import Root
from claudefs.sessions.files import is_uuid
from claudefs.sessions.resolve import find_session_id
from claudefs.sessions.roster import Roster, check_new_name, file_name, rosters, team_called
from claudefs.sessions.scope import ProjectName
from claudefs.sessions.selection import select_all
from claudefs.sessions.teams import Teams
from claudefs.teams.tasks.files import list_names, list_of_team


def find_list(root: Root, name: str, project: ProjectName = None) -> str:
    """Return the folder of the list with this name, or of this team's or this SESSION's list."""
    return find_list_and_session(root, name, project)[0]


def find_list_and_session(
    root: Root,
    name: str,
    project: ProjectName = None,
    removed: Collection[str] = (),
    *,
    may_be_new: bool = False,
) -> tuple[str, str | None]:
    """Return the folder that a LIST means, and the id of the session if it names one.

    The folder of a known team or session need not exist yet, nor that of a `removed` list.
    A single word that `may_be_new` is not looked for in titles, since a prompt may mention it.
    """
    known = {*list_names(root), *removed}
    if name in known:
        return name, name if is_uuid(name) else None
    teams = rosters(root)
    if team := name and team_called(teams, name):
        return list_of_team(root, team), None
    if file_name(name) in known and not set(name) & set("/\\"):
        return file_name(name), None
    matches = _lists_by_id_prefix(root, name, teams, known) if name else set()
    given_only = bool(matches) or (may_be_new and " " not in name)
    try:
        session_id = find_session_id(root, name, project, given_only=given_only)
        return _list_of_session(root, Teams(root, teams), session_id, known), session_id
    except AmbiguousError:
        raise
    except UsageError:
        if len(matches) == 1:
            return matches.pop(), None
        if matches:
            raise ambiguous_name("task lists", name, sorted(matches)) from None
        raise unknown_name("task list", name, known | {team.name for team in teams}) from None


def find_or_name_list(root: Root, name: str, project: ProjectName) -> str:
    """Return the folder that a LIST names, or that a list of this name would get."""
    try:
        return find_list_and_session(root, name, project, may_be_new=True)[0]
    except AmbiguousError:
        raise
    except UsageError:
        check_new_name(name)
        return file_name(name)


def _lists_by_id_prefix(root: Root, prefix: str, teams: list[Roster], known: set[str]) -> set[str]:
    """Find the lists of sessions whose transcripts are gone, by the start of the session's id."""
    own = {name for name in known if is_uuid(name) and name.startswith(prefix)}
    led = [team for team in teams if (team.lead_session_id or "").startswith(prefix)]
    return own | {list_of_team(root, team) for team in led}


def list_called_after(root: Root, teams: Teams, name: str) -> str:
    """Return the list of the team with this name, also if the team has been removed."""
    team = teams.called(name)
    return list_of_team(root, team) if team else file_name(name)


def _list_of_session(root: Root, teams: Teams, session_id: str, known: Collection[str]) -> str:
    """Return the list of a session's team, or else its own."""
    for name in teams.of_session(session_id):
        if teams.called(name) or file_name(name) in known:
            return list_called_after(root, teams, name)
    return file_name(session_id)


def lists_within(root: Root, project: ProjectName) -> set[str]:
    """Return every name that a list of the project's sessions and teams may have."""
    ids = [each.main.session_id for each in select_all(root, project, subagents=False).sessions]
    of_teams = (name for team in rosters(root, project) for name in (team.folder, team.mail_folder))
    return {*ids, *map(generated_name, ids), *of_teams}
