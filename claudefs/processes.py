"""Running sessions: what each is doing, or waiting for."""

from contextlib import suppress

from claudefs.errors import ignore
from claudefs.model.events import Event
from claudefs.model.live import Process
from claudefs.root import Root
from claudefs.sessions.files import agents_of
from claudefs.sessions.resolve import session_file
from claudefs.sessions.running import Registration, registrations
from claudefs.sessions.scope import ProjectName, Scope, works_within
from claudefs.transcript.file import Transcript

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
        from claudefs.sessions.listing import quick_title

        process.title = quick_title(root, file) or process.title
        if status in ("waiting", "busy") and (call := _pending_call(file, status == "waiting")):
            process.tool, process.tool_call = call.tool, call.text
    return process


def _pending_call(session: Transcript, in_agents_too: bool) -> Event | None:
    """The first call of the current turn that has no result. A subagent may be the one asking."""
    agents = agents_of(session, ignore) if in_agents_too else []
    later = [agent for agent in agents if agent.mtime_ns >= session.mtime_ns]
    files = [*sorted(later, key=lambda agent: -agent.mtime_ns), session]
    return next(filter(None, map(_unanswered, files)), None)


def _unanswered(file: Transcript) -> Event | None:
    from claudefs.transcript.filters import EventFilter
    from claudefs.transcript.reader import EventReader

    wanted = EventFilter(kinds=["tool_call", "tool_result", "reply", "interrupt"])
    calls: dict[str | None, Event] = {}
    with suppress(OSError), EventReader(file, wanted, ignore) as reader:
        for parsed in reader.last(_RECENT_EVENTS, reader.file.size):
            for event in parsed.events:
                if event.kind == "tool_call":
                    calls[event.tool_use_id] = event
                elif event.kind == "tool_result":
                    calls.pop(event.tool_use_id, None)
                else:
                    calls.clear()
    return next(iter(calls.values()), None)
