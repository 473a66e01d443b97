"""The records of running sessions."""

from typing import Any

from claudefs.base.root import Root, RootOrPath, as_roots
from claudefs.model.live import Process
from claudefs.redaction import Redactor
from claudefs.sessions.activity import Activities, Activity, State
from claudefs.sessions.locating import session_file
from claudefs.sessions.narrowing import Narrowing
from claudefs.sessions.running import Registration, registrations
from claudefs.sessions.scope import ProjectName, Scope, works_within

EXITED = "exited"
UNKNOWN = "unknown"
STATUSES: dict[State | None, str] = {
    "working": "busy",
    "waiting": "waiting",
    "idle": "idle",
    "failed": "idle",
    "gone": EXITED,
}
_ORDER = {"waiting": 0, "busy": 1, "idle": 2, UNKNOWN: 4, EXITED: 5}
_ORDER_OF_OTHERS = 3  # for a status that a newer client brings


def list_processes(
    root: RootOrPath, *, project: ProjectName = None, include_exited: bool = False, **narrowing: Any
) -> list[Process]:
    """List running sessions: first those that wait for someone, the longest waiting first."""
    root, wanted = as_roots(root), Narrowing(Process, "status_since", "started", **narrowing)
    scope, activities = Scope(project), Activities(root)
    processes = [
        describe_process(root, found, wanted.redactor, activities.of_process(found))
        for found in registrations(root, root.on_damage)
        if (include_exited or found.liveness != "dead") and works_within(scope, found.cwd)
    ]
    return wanted.of(sorted(processes, key=_listing_order))


def _listing_order(process: Process) -> tuple[int, str, int]:
    place = _ORDER.get(process.status, _ORDER_OF_OTHERS)
    return place, process.status_since or "", process.pid or 0


def describe_process(
    root: Root,
    found: Registration,
    redactor: Redactor | None = None,
    activity: Activity | None = None,
) -> Process:
    """Make a process's record, with its title and what it is doing, unless that is known."""
    activity = activity or Activities(root).of_process(found)
    as_stored = found.status if found.liveness == "alive" else None
    process = Process(
        pid=found.pid,
        session_id=found.session_id,
        name=found.name,
        title=found.name,
        cwd=found.cwd,
        status=STATUSES.get(activity.state) or as_stored or UNKNOWN,
        status_since=activity.since,
        waiting_for=activity.waiting_for,
        started=found.started,
        background=found.is_background,
        job_id=found.job_id,
        agent=activity.agent,
        failure=activity.failure,
    )
    if activity.call:
        call = redactor.event(activity.call) if redactor else activity.call
        process.tool, process.tool_call = call.tool, call.text
    if file := session_file(root, found.session_id or ""):
        from claudefs.sessions.titles import title_of  # it loads the index; `tail -f` seldom must

        if (title := title_of(root, file, redactor)) and title.source != "id":
            process.title = title.text
    return process
