"""Plans: the files in plans/, and those that only transcripts still hold."""

import os
from dataclasses import asdict
from typing import Any

from claudefs.base.disk.files import decode_text, files_in, is_stream, read_bytes
from claudefs.base.errors import (
    CANDIDATE_WIDTH,
    OnDamage,
    UsageError,
    ambiguous_name,
    unknown_name,
    unreadable,
)
from claudefs.base.layout import EARLIER
from claudefs.base.root import Root, RootOrPath, as_roots
from claudefs.base.text import first_heading, one_line
from claudefs.base.times import from_epoch
from claudefs.index.index import Index
from claudefs.model.arguments import SessionName, name_of
from claudefs.model.work import Plan, PlanText
from claudefs.sessions.by_title import title_tests
from claudefs.sessions.files import main_files, project_folders, transcripts_of
from claudefs.sessions.narrowing import Narrowing
from claudefs.sessions.plan_history import Version, search_drafts, versions_by_name
from claudefs.sessions.resolve import LATEST, find_session_id
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.sessions.selection import select_all
from claudefs.sessions.titles import whole_summaries
from claudefs.transcript.file import Transcript

# For each slug, its sessions' ids, with their project and folder.
Owners = dict[str, dict[str, tuple[str | None, str]]]


def list_plans(
    root: RootOrPath, *, project: ProjectName = None, limit: int | None = None, **narrowing: Any
) -> list[Plan]:
    """List plans, the newest first. `project` takes those that one of its sessions points to.

    A plan without a file in plans/ is given as the transcripts last recorded it.
    """
    wanted = Narrowing(Plan, "modified", limit=limit, **narrowing)
    return wanted.of(_gather(as_roots(root), project)[0])


def show_plan(
    root: RootOrPath, plan: SessionName | None = None, *, project: ProjectName = None
) -> PlanText:
    """Read a plan by its name or title or a unique part of either, a session's, or the newest."""
    root = as_roots(root)
    name = LATEST if plan is None else name_of(plan)
    plans, versions = _gather(root, project)
    if found := _named(plans, name):
        return _with_text(found, versions)
    session_id, fitting = _session_meant(root, name, project, given_only=True), []
    if not session_id:
        fitting = _titled(plans, name, in_part=False) or _titled(plans, name, in_part=True)
        if len(fitting) == 1:
            return _with_text(fitting[0], versions)
        session_id = _session_meant(root, name, project, given_only=False)
    if fitting and not any(session_id in each.session_ids for each in plans):
        raise _ambiguous(name, fitting)
    if not session_id:
        raise unknown_name("plan", name, (each.name for each in plans))
    owned = [each for each in plans if session_id in each.session_ids]
    # A session points to a file by its name, also after a later session has overwritten it.
    written = [
        each
        for each in owned
        if any(version.session_id == session_id for version in versions.get(each.name, ()))
    ]
    found = next(iter(written or owned), None)
    if found is None:
        raise UsageError(f"the session {name} has no plan")
    return _with_text(found, versions)


def plan_files(root: Root) -> list[str]:
    """The files in plans/. Of those with one name, it is that of the root which was named first."""
    by_name: dict[str, str] = {}
    for layout in root.layouts:
        for path in files_in(layout.plans, ".md", root.on_damage):
            by_name.setdefault(os.path.basename(path), path)
    return list(by_name.values())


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
    return Plan(
        name=name, title=first_heading(text) or name, modified=modified, path=path, session_ids=[]
    )


def plan_owners(root: Root) -> Owners:
    """Find, for every plan's slug, the sessions that point to it."""
    owners: Owners = {}
    note_owners(root, main_files(project_folders(root, nested=False)), owners)
    return owners


def note_owners(root: Root, sessions: list[Transcript], owners: Owners) -> None:
    """Add these sessions to the owners of the plans that they point to."""
    with Index(root) as index:
        for file, summary in whole_summaries(index, sessions).items():
            for slug in summary.plans:
                owners.setdefault(slug, {})[file.name] = file.project, file.folder
        index.report_damage(sessions)


def owners_of(name: str, owners: Owners) -> dict[str, tuple[str | None, str]]:
    """Return the sessions of one plan. A subagent's plan is named after its session's."""
    return owners.get(name) or owners.get(name.rpartition("-agent-")[0], {})


def with_place(plan: Plan, sessions: dict[str, tuple[str | None, str]]) -> Plan:
    """The plan with one of its sessions and that one's project, unless its writer is known."""
    plan.session_id = plan.session_id or min(sessions, default=None)
    plan.project = sessions.get(plan.session_id or "", (None,))[0]
    return plan


def _gather(root: Root, project: ProjectName) -> tuple[list[Plan], dict[str, list[Version]]]:
    """Return the plans in scope, the newest first, and what transcripts hold of each."""
    scope = Scope(project)
    stored = [plan for path in plan_files(root) if (plan := read_plan(path, root.on_damage))]
    owners = plan_owners(root) if stored else {}
    files = transcripts_of(select_all(root, project).sessions)
    versions = versions_by_name(search_drafts(root, files), {p.name: p.title for p in stored})
    plans = {name: _recorded(name, history) for name, history in versions.items()}
    for plan in stored:
        sessions = owners_of(plan.name, owners)
        recorded = plans[plan.name].session_ids if plan.name in plans else []
        plan.session_ids = sorted({*sessions, *recorded})
        if not scope or recorded or any(scope.holds(*place) for place in sessions.values()):
            plan.session_id = plans[plan.name].session_id if recorded else None
            plans[plan.name] = with_place(plan, sessions)
    mains = {file.session_id: file.main for file in files}
    for plan in plans.values():
        if main := mains.get(plan.session_id or ""):
            plan.project = main.project
    by_name = [plans[name] for name in sorted(plans)]
    return sorted(by_name, key=lambda plan: plan.modified, reverse=True), versions


def _recorded(name: str, history: list[Version]) -> Plan:
    paths = (version.path for version in reversed(history) if version.path)
    return Plan(
        name=name,
        title=first_heading(history[-1].text) or name,
        modified=history[-1].timestamp,
        path=next(paths, history[-1].transcript),
        session_ids=sorted({version.session_id for version in history}),
        source="transcript",
        session_id=history[-1].session_id,
    )


def _with_text(plan: Plan, versions: dict[str, list[Version]]) -> PlanText:
    if plan.source == "file":
        return PlanText(**asdict(plan), content=decode_text(read_bytes(plan.path), "replace"))
    return PlanText(**asdict(plan), content=versions[plan.name][-1].text)


def _named(plans: list[Plan], name: str) -> Plan | None:
    """Find a plan by its name or a prefix of that."""
    if name == LATEST:
        if not plans:
            raise UsageError("there is no plan")
        return plans[0]
    stem = os.path.basename(name).removesuffix(".md")
    matches = [plan for plan in plans if plan.name == stem]
    matches = matches or [plan for plan in plans if stem and plan.name.startswith(stem)]
    matches = [plan for plan in matches if EARLIER not in plan.name] or matches
    if len(matches) > 1:
        raise _ambiguous(name, matches)
    return matches[0] if matches else None


def _titled(plans: list[Plan], name: str, *, in_part: bool) -> list[Plan]:
    """The plans that a title, or a part of a title or a name, fits best. Of versions, the last."""
    for fits in title_tests(name, in_part):
        if found := [plan for plan in plans if fits(plan.title) or fits(plan.name)]:
            is_one_plan = len({plan.name.partition(EARLIER)[0] for plan in found}) == 1
            return found[:1] if is_one_plan else found
    return []


def _session_meant(root: Root, name: str, project: ProjectName, *, given_only: bool) -> str | None:
    try:
        return find_session_id(root, name, project, given_only=given_only)
    except UsageError:
        if is_stream(name):
            raise
        return None


def _ambiguous(name: str, plans: list[Plan]) -> UsageError:
    offered = [
        f"{plan.name}  {one_line(plan.title, max(CANDIDATE_WIDTH - len(plan.name) - 2, 10))}"
        for plan in plans
    ]
    return ambiguous_name("plans", name, offered)
