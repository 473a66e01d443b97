"""One run of `doctor`."""

from claudefs.doctor.findings import error
from claudefs.doctor.teams import check_task_list, check_team
from claudefs.doctor.transcripts import check_expiry, check_index, check_transcripts
from claudefs.errors import Damage
from claudefs.model.upkeep import Finding
from claudefs.root import Root, quietly
from claudefs.roster import rosters
from claudefs.sessions.files import group_by_session, project_folders
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.tasks.lists import list_names, lists_within
from claudefs.todos import list_todos


def diagnose(root: Root, project: ProjectName = None) -> list[Finding]:
    """Errors first."""
    broken: list[Damage] = []
    root = quietly(root, broken.append)
    root.cache = False
    scope, folders = Scope(project), project_folders(root)
    files = [
        file
        for family in group_by_session(folders)
        if scope.holds_file(family[0])
        for file in family
    ]
    found = [
        *check_transcripts(root, files),
        *check_expiry(root, [f for f in files if not f.agent_id]),
    ]
    inside = {file.folder for file in files}
    for folder in folders:
        found += check_index(root, folder) if not scope or folder.name in inside else ()
    for team in rosters(root, project):
        found += check_team(root, team)
    names = set(list_names(root))
    for name in sorted(names & lists_within(root, project) if scope else names):
        found += check_task_list(root, name)
    list_todos(root, project=project)  # for the damage that it reports
    advice = "mend it or delete it; the client cannot read it either"
    found += [
        error(check="damaged-file", path=d.path, text=d.reason, advice=advice)
        for d in dict.fromkeys(broken)
    ]
    return sorted(found, key=lambda finding: (finding.severity, finding.check, finding.path))
