"""Running sessions: what each is doing, or waiting for."""

from collections.abc import Callable

from claudefs.model.events import Event
from claudefs.model.live import Process
from claudefs.root import Root, RootOrPath, as_roots
from claudefs.sessions.locating import session_file
from claudefs.sessions.running import Registration, registrations
from claudefs.sessions.scope import ProjectName, Scope, works_within

EXITED = "exited"
UNKNOWN = "unknown"
_ORDER = {"waiting": 0, "busy": 1, "idle": 2, UNKNOWN: 4, EXITED: 5}
_ORDER_OF_OTHERS = 3  # for a status that a newer client brings


def list_processes(
    root: RootOrPath, *, project: ProjectName = None, include_exited: bool = False
) -> list[Process]:
    """List running sessions: first those that wait for someone, the longest waiting first."""
    root = as_roots(root)
    scope = Scope(project)
    processes = [
        describe_process(root, found)
        for found in registrations(root, root.on_damage)
        if (include_exited or found.liveness != "dead") and works_within(scope, found.cwd)
    ]
    return sorted(processes, key=_listing_order)


def _listing_order(process: Process) -> tuple[int, str, int]:
    place = _ORDER.get(process.status, _ORDER_OF_OTHERS)
    return place, process.status_since or "", process.pid or 0


def _status_of(found: Registration) -> str:
    if found.liveness == "dead":
        return EXITED
    if found.liveness == "unknown":
        return UNKNOWN
    return found.status or UNKNOWN


def describe_process(
    root: Root, found: Registration, redact: Callable[[Event], Event] | None = None
) -> Process:
    """Make a process's record, adding the title and the pending call from its transcript."""
    status = _status_of(found)
    process = Process(
        pid=found.pid,
        session_id=found.session_id,
        name=found.name,
        title=found.name,
        cwd=found.cwd,
        status=status,
        status_since=found.status_since if status == found.status else None,
        waiting_for=found.waiting_for if status == "waiting" else None,
        started=found.started,
        background=found.is_background,
        job_id=found.job_id,
    )
    if file := session_file(root, found.session_id or ""):
        from claudefs.sessions.titles import title_of  # deferred: it costs over 5 ms

        if (title := title_of(root, file)) and title.source != "id":
            process.title = title.text
        if status in ("waiting", "busy"):
            from claudefs.sessions.pending import asked_about, unanswered  # as above

            pending = asked_about(file, found) if status == "waiting" else unanswered(file)
            if pending:
                call = redact(pending.call) if redact else pending.call
                process.tool, process.tool_call = call.tool, call.text
    return process
