"""tasks/<list>/: what a LIST argument means, and whose a list is."""

import os
from collections.abc import Collection
from contextlib import suppress

from claudefs.disk.files import decode_text, entries, read_bytes, subfolders
from claudefs.errors import AmbiguousError, UsageError, ambiguous_name, ignore, unknown_name
from claudefs.root import Root
from claudefs.roster import Roster, file_name, generated_name, led_by, rosters
from claudefs.sessions.scope import ProjectName


def list_names(root: Root) -> list[str]:
    return [entry.name for entry in subfolders(root.layout.tasks, root.on_damage)]


def find_list(
    root: Root, name: str, project: ProjectName = None, removed: Collection[str] = ()
) -> str:
    """The folder of the list with this name, or of this team's or this SESSION's.

    The folder of a known team or session need not exist yet.
    """
    known = {*list_names(root), *removed}
    if name in known:
        return name
    teams = rosters(root)
    if team := next((team for team in teams if name and team.is_called(name)), None):
        return list_of_team(root, team)
    if file_name(name) in known and not set(name) & set("/\\"):
        return file_name(name)
    from claudefs.sessions.files import is_uuid
    from claudefs.sessions.resolve import find_session

    # A list can outlive its session's transcript.
    matches = {n for n in known if is_uuid(n) and n.startswith(name)}
    matches |= {list_of_team(root, t) for t in teams if (t.lead_session_id or "").startswith(name)}
    try:
        return list_of_session(root, find_session(root, name, project).session_id, teams, known)
    except AmbiguousError:
        raise
    except UsageError:
        if name and len(matches) == 1:
            return matches.pop()
        if name and matches:
            raise ambiguous_name("task lists", name, sorted(matches)) from None
        raise unknown_name("task list", name, known | {team.name for team in teams}) from None


def list_of_team(root: Root, team: Roster) -> str:
    """Old clients spell a mixed-case name in two ways; the folder that has been used counts."""
    spellings = (team.folder, team.mail_folder)
    return max(spellings, key=lambda folder: len(entries(root.layout.task_list(folder), ignore)))


def list_of_session(
    root: Root, session_id: str, teams: list[Roster], known: Collection[str]
) -> str:
    if led := led_by(root, session_id, teams):
        return list_of_team(root, led[0])
    return (
        generated_name(session_id) if generated_name(session_id) in known else file_name(session_id)
    )


def team_of_list(teams: list[Roster], name: str) -> Roster | None:
    return next((team for team in teams if team.is_called(name)), None)


def lists_within(root: Root, project: ProjectName) -> set[str]:
    from claudefs.sessions.events import families_within

    ids = [family[0].session_id for family in families_within(root, project, subagents=False)]
    of_teams = (name for team in rosters(root, project) for name in (team.folder, team.mail_folder))
    return {*ids, *map(generated_name, ids), *of_teams}


def high_water_mark(root: Root, name: str) -> int:
    """The highest id that was ever deleted from the list."""
    with suppress(OSError, ValueError):
        return max(int(decode_text(read_bytes(root.layout.high_water_mark(name)))), 0)
    return 0


def task_path(root: Root, name: str, task_id: str) -> str:
    if os.path.basename(task_id) != task_id or task_id[:1] in ("", ".") or "\0" in task_id:
        raise UsageError(f"{task_id!r} is no task id")
    return root.layout.task(name, task_id)
