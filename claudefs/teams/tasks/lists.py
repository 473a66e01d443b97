"""What a LIST argument means, and which list a session uses."""

from collections.abc import Collection
from typing import NamedTuple

from claudefs.base.errors import AmbiguousError, UsageError, ambiguous_name, unknown_name
from claudefs.base.layout import generated_name
from claudefs.base.root import Root, quietly
from claudefs.sessions.files import is_uuid
from claudefs.sessions.resolve import find_session_id
from claudefs.sessions.roster import Roster, check_new_name, file_name, rosters, teams_within
from claudefs.sessions.scope import ProjectName
from claudefs.sessions.selection import select_all
from claudefs.sessions.teams import Teams
from claudefs.teams.tasks.files import list_names
from claudefs.teams.tasks.history import replay_tasks
from claudefs.teams.tasks.in_force import list_called_after, list_of_team, list_worked_on


class FoundList(NamedTuple):
    """A list's folder, with the session and the team by which it was named, if it was."""

    name: str
    session_id: str | None = None
    team: Roster | None = None


def find_list(
    root: Root,
    name: str,
    project: ProjectName = None,
    removed: Collection[str] = (),
    *,
    may_be_new: bool = False,
    teams: Teams | None = None,
) -> FoundList:
    """Find the list with this name, or that this team or this SESSION uses.

    The folder of a known team or session need not exist yet, nor that of a `removed` list.
    A single word that `may_be_new` is not looked for in titles, since a prompt may mention it.
    """
    known = {*list_names(root), *removed}
    teams = teams or Teams(root, rosters(root))
    team = teams.called(name) if name else None
    # A team's name means the list that it uses, even though the client makes it one of its own.
    if team and (name not in known or name in (team.folder, team.mail_folder)):
        used = list_of_team(root, teams, team)
        return FoundList(name if name in known and team.is_called(used) else used, team=team)
    if name in known:
        return _moved(root, teams, name, name) if is_uuid(name) else FoundList(name)
    if file_name(name) in known and not set(name) & set("/\\"):
        return FoundList(file_name(name))
    matches = _lists_by_id_prefix(root, name, teams, known) if name else set()
    given_only = bool(matches) or (may_be_new and " " not in name)
    try:
        session_id = find_session_id(root, name, project, given_only=given_only)
        return _list_of_session(root, teams, session_id, known)
    except AmbiguousError:
        raise
    except UsageError:
        if len(matches) == 1:
            return FoundList(matches.pop())
        if matches:
            raise ambiguous_name("task lists", name, sorted(matches)) from None
        names = known | {team.name for team in teams.rosters}
        raise unknown_name("task list", name, names) from None


def find_or_name_list(root: Root, name: str, project: ProjectName) -> FoundList:
    """Find a list, or else give the folder that a list of this name would get."""
    try:
        return find_list(root, name, project, may_be_new=True)
    except AmbiguousError:
        raise
    except UsageError:
        check_new_name(name)
        return FoundList(file_name(name))


def _lists_by_id_prefix(root: Root, prefix: str, teams: Teams, known: set[str]) -> set[str]:
    """Find the lists of sessions whose transcripts are gone, by the start of the session's id."""
    own = {name for name in known if is_uuid(name) and name.startswith(prefix)}
    led = [team for team in teams.rosters if (team.lead_session_id or "").startswith(prefix)]
    return own | {list_of_team(root, teams, team) for team in led}


def _list_of_session(
    root: Root, teams: Teams, session_id: str, known: Collection[str]
) -> FoundList:
    """Find the list of a session's team, or else its own. A resume may have left a team behind."""
    names = teams.of_session(session_id)
    for team in filter(None, map(teams.called, names)):
        if teams.is_running(team):
            return FoundList(list_of_team(root, teams, team), session_id, team)
    usual = next((name for name in names if teams.called(name) or file_name(name) in known), None)
    return _moved(root, teams, session_id, list_called_after(root, teams, usual or session_id))


def _moved(root: Root, teams: Teams, session_id: str, usual: str) -> FoundList:
    """Find the list that a session has gone on to use, or else its usual one."""
    files = teams.files_of(session_id)
    name = list_worked_on(root, files.transcripts if files else (), usual, list_names(root), None)
    # Only all transcripts together tell whether it is another session's, as a fork's parent's is.
    is_sure = name == usual or name in teams.named_lists()
    if is_sure or name in replay_tasks(quietly(root)).used_by.get(session_id, ()):
        return FoundList(name, session_id)
    return FoundList(usual, session_id)


def lists_within(root: Root, project: ProjectName) -> set[str]:
    """Return every name that a list of the project's sessions and teams may have."""
    ids = [each.main.session_id for each in select_all(root, project, subagents=False).sessions]
    teams = Teams(root)
    names = {*ids, *map(generated_name, ids)}
    for team in teams_within(teams.rosters, project):
        names |= {team.folder, team.mail_folder, list_of_team(root, teams, team)}
    return names
