"""plans/<slug>.md, and the sessions that point to them."""

import os
import re

from claudefs.disk.files import decode_text, files_in, read_bytes
from claudefs.errors import OnDamage, UsageError, ambiguous_name, unknown_name, unreadable
from claudefs.model.work import Plan, PlanText
from claudefs.root import Root
from claudefs.scan.scanner import Scanner
from claudefs.sessions.files import distinct_sessions, project_folders
from claudefs.sessions.resolve import LATEST, find_session
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.text import one_line
from claudefs.times import from_epoch


def list_plans(root: Root, *, project: ProjectName = None) -> list[Plan]:
    """Plans, the newest first."""
    paths, scope = files_in(root.layout.plans, ".md", root.on_damage), Scope(project)
    plans = [plan for path in paths if (plan := read_plan(path, root.on_damage))]
    owners = plan_owners(root) if plans else {}
    for plan in plans:
        plan.session_ids = sorted(owners_of(plan.name, owners))
    plans = [
        p
        for p in plans
        if not scope or any(scope.holds(*at) for at in owners_of(p.name, owners).values())
    ]
    return sorted(plans, key=lambda plan: plan.modified, reverse=True)


def show_plan(root: Root, name: str | None, project: ProjectName = None) -> PlanText:
    """The plan with this name or prefix, or of this SESSION; else the newest."""
    plans = list_plans(root, project=project)
    if name in (None, LATEST):
        if not plans:
            raise UsageError("there is no plan")
        matches = plans[:1]
    else:
        matches = _named(root, str(name), plans, project)
    if len(matches) > 1:
        raise ambiguous_name("plans", str(name), [f"{plan.name}  {plan.title}" for plan in matches])
    content = decode_text(read_bytes(matches[0].path), "replace")
    return PlanText(**vars(matches[0]), content=content)


def read_plan(path: str, on_damage: OnDamage) -> Plan | None:
    try:
        text, modified = decode_text(read_bytes(path)), from_epoch(os.stat(path).st_mtime)
    except OSError as error:
        if not isinstance(error, FileNotFoundError):
            on_damage(unreadable(path, error))
        return None
    name = os.path.basename(path).removesuffix(".md")
    return Plan(name=name, title=_title(text) or name, modified=modified, path=path, session_ids=[])


# For each slug, its sessions' ids, with their project and folder.
Owners = dict[str, dict[str, tuple[str | None, str]]]


def plan_owners(root: Root) -> Owners:
    files, owners = distinct_sessions(project_folders(root, nested=False)), Owners()
    with Scanner(root) as scanner:
        summaries = scanner.summaries(files)
        scanner.report_damage(files)
    for file in files:
        for slug in summaries[file.path].plans if file.path in summaries else ():
            owners.setdefault(slug, {})[file.name] = summaries[file.path].project, file.folder
    return owners


def owners_of(name: str, owners: Owners) -> dict[str, tuple[str | None, str]]:
    """A subagent's plan is named after its session's."""
    return owners.get(name) or owners.get(name.rpartition("-agent-")[0], {})


def _named(root: Root, name: str, plans: list[Plan], project: ProjectName) -> list[Plan]:
    stem = os.path.basename(name).removesuffix(".md")
    matches = [plan for plan in plans if plan.name == stem]
    matches = matches or [plan for plan in plans if stem and plan.name.startswith(stem)]
    if matches:
        return matches
    try:
        session_id = find_session(root, name, project).session_id
    except UsageError:
        raise unknown_name("plan", name, (plan.name for plan in plans)) from None
    if not (matches := [plan for plan in plans if session_id in plan.session_ids]):
        raise UsageError(f"the session {name} has no plan")
    return matches[:1]


def _title(text: str) -> str:
    """The first heading outside code, else the first line."""
    lines, in_code = text[:20_000].splitlines(), False
    for line in lines:
        in_code ^= line.startswith(("```", "~~~"))
        if not in_code and re.match(r"#{1,6} +\S", line):
            return one_line(line.lstrip("#"), 200)
    return one_line(next(filter(str.strip, lines), ""), 200)
