"""plans/<slug>.md, and the sessions that point to them."""

import os
import re
from dataclasses import asdict

from claudefs.disk.files import decode_text, files_in, read_bytes
from claudefs.errors import OnDamage, UsageError, ambiguous_name, unknown_name, unreadable
from claudefs.model.sessions import SessionName, name_of
from claudefs.model.work import Plan, PlanText
from claudefs.root import Root, RootOrPath, as_root
from claudefs.scan.scanner import Scanner
from claudefs.sessions.files import main_files, project_folders
from claudefs.sessions.resolve import LATEST, find_session_id
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.text import one_line
from claudefs.times import from_epoch

_TITLE_WIDTH = 200
_TITLE_SEARCH_CHARACTERS = 20_000

# For each slug, its sessions' ids, with their project and folder.
Owners = dict[str, dict[str, tuple[str | None, str]]]


def list_plans(root: RootOrPath, *, project: ProjectName = None) -> list[Plan]:
    """List plans, the newest first. `project` takes those that one of its sessions points to."""
    root, scope = as_root(root), Scope(project)
    paths = files_in(root.layout.plans, ".md", root.on_damage)
    plans = [plan for path in paths if (plan := read_plan(path, root.on_damage))]
    owners = plan_owners(root) if plans else {}
    chosen = []
    for plan in plans:
        sessions = owners_of(plan.name, owners)
        plan.session_ids = sorted(sessions)
        if not scope or any(scope.holds(path, folder) for path, folder in sessions.values()):
            chosen.append(plan)
    return sorted(chosen, key=lambda plan: plan.modified, reverse=True)


def show_plan(
    root: RootOrPath, plan: SessionName | None = None, *, project: ProjectName = None
) -> PlanText:
    """Read the plan with this name or prefix, or this session's plan, or else the newest."""
    root = as_root(root)
    name = LATEST if plan is None else name_of(plan)
    found = _find_plan(root, name, project)
    content = decode_text(read_bytes(found.path), "replace")
    return PlanText(**asdict(found), content=content)


def read_plan(path: str, on_damage: OnDamage) -> Plan | None:
    """Return a plan without its sessions, or None where the file cannot be read."""
    try:
        text = decode_text(read_bytes(path))
        modified = from_epoch(os.stat(path).st_mtime)
    except FileNotFoundError:
        return None
    except OSError as error:
        on_damage(unreadable(path, error))
        return None
    name = os.path.basename(path).removesuffix(".md")
    return Plan(name=name, title=_title(text) or name, modified=modified, path=path, session_ids=[])


def plan_owners(root: Root) -> Owners:
    """Find, for every plan's slug, the sessions that point to it."""
    files = main_files(project_folders(root, nested=False))
    with Scanner(root) as scanner:
        summaries = scanner.summaries(files)
        scanner.report_damage(files)
    owners: Owners = {}
    for file in files:
        if summary := summaries.get(file.path):
            for slug in summary.plans:
                owners.setdefault(slug, {})[file.name] = file.project, file.folder
    return owners


def owners_of(name: str, owners: Owners) -> dict[str, tuple[str | None, str]]:
    """Return the sessions of one plan. A subagent's plan is named after its session's."""
    return owners.get(name) or owners.get(name.rpartition("-agent-")[0], {})


def _find_plan(root: Root, name: str, project: ProjectName) -> Plan:
    plans = list_plans(root, project=project)
    if name == LATEST:
        if not plans:
            raise UsageError("there is no plan")
        return plans[0]
    stem = os.path.basename(name).removesuffix(".md")
    matches = [plan for plan in plans if plan.name == stem]
    matches = matches or [plan for plan in plans if stem and plan.name.startswith(stem)]
    if len(matches) > 1:
        raise ambiguous_name("plans", name, [f"{plan.name}  {plan.title}" for plan in matches])
    if matches:
        return matches[0]
    try:
        session_id = find_session_id(root, name, project)
    except UsageError:
        raise unknown_name("plan", name, (plan.name for plan in plans)) from None
    for plan in plans:
        if session_id in plan.session_ids:
            return plan
    raise UsageError(f"the session {name} has no plan")


def _title(text: str) -> str:
    """Return the first heading outside code, or else the first line."""
    lines = text[:_TITLE_SEARCH_CHARACTERS].splitlines()
    in_code = False
    for line in lines:
        if line.startswith(("```", "~~~")):
            in_code = not in_code
        elif not in_code and re.match(r"#{1,6} +\S", line):
            return one_line(line.lstrip("#"), _TITLE_WIDTH)
    first_line = next((line for line in lines if line.strip()), "")
    return one_line(first_line, _TITLE_WIDTH)
