"""Running sessions: what each is doing, or waiting for."""

from contextlib import suppress

from claudefs.errors import UsageError, ambiguous_name, ignore
from claudefs.model.events import Event
from claudefs.model.live import Process
from claudefs.paths import encode_path
from claudefs.root import Root
from claudefs.store import layout
from claudefs.store.naming import find_session, session_file
from claudefs.store.registry import Registration, registrations
from claudefs.store.scope import ProjectName, Scope
from claudefs.transcript.source import Transcript

EXITED, UNKNOWN = "exited", "unknown"
_ORDER = {"waiting": 0, "busy": 1, "idle": 2, UNKNOWN: 4, EXITED: 5}
_RECENT_EVENTS = 40


def list_processes(
    root: Root, *, project: ProjectName = None, include_exited: bool = False
) -> list[Process]:
    """Running sessions: first those that wait for someone, the longest waiting first."""
    scope = Scope(project)
    processes = [
        describe_process(root, found)
        for found in registrations(root, root.on_damage)
        if (include_exited or found.liveness != "dead") and works_within(scope, found.cwd)
    ]
    return sorted(
        processes, key=lambda p: (_ORDER.get(p.status, 3), p.status_since or "", p.pid or 0)
    )


def works_within(scope: Scope, cwd: str | None) -> bool:
    return scope.holds(cwd, encode_path(cwd or ""))


def status_of(found: Registration) -> str:
    return {"dead": EXITED, "unknown": UNKNOWN}.get(found.liveness) or found.status or UNKNOWN


def describe_process(root: Root, found: Registration) -> Process:
    status = status_of(found)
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
    )
    if file := session_file(root, found.session_id or ""):
        from claudefs.store.sessions import quick_title

        process.title = quick_title(root, file) or process.title
        if status in ("waiting", "busy") and (call := _pending_call(file, status == "waiting")):
            process.tool, process.tool_call = call.tool, call.text
    return process


def session_id_of(root: Root, name: str | None, project: ProjectName) -> str:
    """The id that a SESSION names. One that has just started is registered, but has no file."""
    found = [r for r in registrations(root) if r.session_id and name]
    if any(r.session_id == name for r in found):
        return str(name)
    try:
        return find_session(root, name, project, strictly_here=True).session_id
    except UsageError:
        ids = {
            str(r.session_id)
            for r in found
            if r.liveness != "dead" and (r.name == name or str(r.session_id).startswith(str(name)))
        }
        if len(ids) > 1:
            raise ambiguous_name("sessions", str(name), sorted(ids)) from None
        if not ids:
            raise
        return ids.pop()


def _pending_call(session: Transcript, in_agents_too: bool) -> Event | None:
    """The first call of the current turn that has no result. A subagent may be the one asking."""
    agents = layout.agents_of(session, ignore) if in_agents_too else []
    later = [agent for agent in agents if agent.mtime_ns >= session.mtime_ns]
    files = [*sorted(later, key=lambda agent: -agent.mtime_ns), session]
    return next(filter(None, map(_unanswered, files)), None)


def _unanswered(file: Transcript) -> Event | None:
    from claudefs.transcript.filters import EventFilter
    from claudefs.transcript.reader import EventReader

    wanted = EventFilter(kinds=["tool_call", "tool_result", "reply", "interrupt"])
    calls: dict[str | None, Event] = {}
    with suppress(OSError), EventReader(file, wanted, ignore) as reader:
        for reading in reader.last(_RECENT_EVENTS, reader.file.size):
            for event in reading.events:
                if event.kind == "tool_call":
                    calls[event.tool_use_id] = event
                elif event.kind == "tool_result":
                    calls.pop(event.tool_use_id, None)
                else:
                    calls.clear()
    return next(iter(calls.values()), None)
