"""Checking a root for what is damaged, stuck or about to be deleted. It changes nothing."""

from operator import attrgetter

from claudefs.base.disk.files import subfolders
from claudefs.base.errors import Damage, ignore
from claudefs.base.root import Root, RootOrPath, alone, quietly
from claudefs.model.upkeep import Finding, error, note
from claudefs.sessions.files import project_folders
from claudefs.sessions.roster import rosters
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.sessions.selection import select_all
from claudefs.teams.tasks.files import list_names
from claudefs.teams.tasks.lists import lists_within
from claudefs.teams.todos import owner_of, read_todos, todo_files
from claudefs.upkeep.doctor.retention import check_expiry
from claudefs.upkeep.doctor.teams import check_task_list, check_team
from claudefs.upkeep.doctor.transcripts import check_index, check_renames, check_transcripts


def diagnose(root: RootOrPath, *, project: ProjectName = None) -> list[Finding]:
    """Find what is damaged, stuck or about to be deleted, and list the errors before the notes.

    Nothing is written, not even the cache. Damage becomes findings, and is not passed to the
    root's `on_damage`.
    """
    damaged_files: list[Damage] = []
    root = alone(root)
    on_notice = root.on_notice
    root = quietly(root, damaged_files.append)
    root.cache = False
    scope = Scope(project)
    sessions, folders = select_all(root, project).sessions, project_folders(root, nested=False)
    if scope and not sessions:
        on_notice(f"there is no session in {scope}")
    files = [file for session in sessions for file in session.every_file]
    found = list(check_transcripts(root, files))
    found += check_expiry(root, folders, sessions)
    found += check_renames(root, sessions)
    found += [] if scope else _half_removed(root)
    folders_in_scope = {file.folder for file in files}
    for folder in folders:
        if not scope or folder.name in folders_in_scope:
            found += check_index(root, folder)
    for team in rosters(root, project):
        found += check_team(root, team)
    task_lists = set(list_names(root))
    if scope:
        task_lists &= lists_within(root, project)
    for name in sorted(task_lists):
        found += check_task_list(root, name)
    ids = {session.main.session_id for session in sessions}
    for path in todo_files(root):
        if not scope or owner_of(path).session_id in ids:
            read_todos(path, root.on_damage)  # for the damage that it reports
    found += map(_damaged_file, dict.fromkeys(damaged_files))
    return sorted(found, key=attrgetter("severity", "check", "advice", "path"))


def _half_removed(root: Root) -> list[Finding]:
    text = "`sessions rm` was interrupted here, or the trash has restored this"
    advice = "run `sessions rm` again, or copy what the folder holds into the root"
    bundles = subfolders(root.layout.removing, ignore)
    return [note("half-removed", bundle.path, text, advice) for bundle in bundles]


def _damaged_file(damage: Damage) -> Finding:
    advice = "keep a copy, and then mend it in an editor"
    if damage.kind == "unreadable":
        advice = "check what it is, whose it is, and its permissions"
    return error("damaged-file", damage.path, damage.reason, advice)
