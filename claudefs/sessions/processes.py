"""Running sessions: what each is doing, and whether one runs whose client does not register."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from claudefs.base.codec import as_object
from claudefs.base.errors import ignore
from claudefs.base.root import Root, RootOrPath, as_roots
from claudefs.base.times import epoch_now, to_epoch
from claudefs.model.events import Event
from claudefs.model.live import Process
from claudefs.sessions.locating import agents_of, session_file
from claudefs.sessions.roster import rosters, team_called
from claudefs.sessions.running import Registration, registrations
from claudefs.sessions.scope import ProjectName, Scope, works_within
from claudefs.sessions.sidecar import membership_of
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.pairing import Step, steps_of
from claudefs.transcript.reader import EventReader
from claudefs.transcript.records import Record, version_numbers
from claudefs.transcript.tools import SPAWNING_TOOLS

_ENDINGS = ("reply", "interrupt", "error")
_WORK = EventFilter(kinds=["prompt", "message", "tool_call", "tool_result", *_ENDINGS])
_RECENT_EVENTS = 40
_ASKING_SECONDS = 2  # within which a client asks about a call whose turn has come
_NOT_ABOUT_A_CALL = "dialog open"
EXITED = "exited"
UNKNOWN = "unknown"
_ORDER = {"waiting": 0, "busy": 1, "idle": 2, UNKNOWN: 4, EXITED: 5}
_ORDER_OF_OTHERS = 3  # for a status that a newer client brings
QUIET_MINUTES = 10  # after which a session counts as ended, if nothing else tells
_REGISTERS_FROM = (2, 1, 150)  # the oldest client that is known to record that it runs


class Pending(NamedTuple):
    """A call that has no result, and the transcript in which it stands."""

    file: Transcript
    call: Event
    due: str  # when it was made, or later, when the calls before it had their results


def is_in_a_turn(file: Transcript) -> bool:
    """Whether the model has yet to end its answer to what it was last told."""
    steps = _last_steps(file)
    return bool(steps) and steps[-1].event.kind not in _ENDINGS


def unanswered(file: Transcript) -> Pending | None:
    """Return the first call since the last reply that has no result."""
    pending, answered = None, ""
    for step in _last_steps(file):
        if step.event.kind in _ENDINGS:
            pending = None
        elif step.result:
            answered = max(answered, step.result.timestamp or "")
        elif step.event.kind == "tool_call" and pending is None:
            pending = Pending(file, step.event, max(answered, step.event.timestamp or ""))
    return pending


def asked_about(session: Transcript, process: Registration) -> Pending | None:
    """Find the call, the session's or a subagent's, for which a process waits for a person.

    No file names it, and a call that runs looks the same as one that awaits permission. So of
    several, it is the one that was due just before the wait began, if only one was.
    """
    if process.waiting_for == _NOT_ABOUT_A_CALL:
        return None
    agents = [file for file in agents_of(session, ignore) if file.is_active_since(process.started)]
    calls = [pending for file in (session, *agents) if (pending := unanswered(file))]
    # The call that started a subagent stays open while the subagent asks.
    calls = [pending for pending in calls if pending.call.tool not in SPAWNING_TOOLS] or calls
    if len(calls) > 1:
        calls = [pending for pending in calls if _is_just_before(pending.due, process.status_since)]
    return calls[0] if len(calls) == 1 else None


def _is_just_before(due: str, asked: str | None) -> bool:
    if not due or not asked:
        return False
    return 0 <= to_epoch(asked) - to_epoch(due) <= _ASKING_SECONDS


def _last_steps(file: Transcript) -> list[Step]:
    with suppress(OSError), EventReader(file, _WORK, ignore) as reader:
        return list(steps_of(reader.last(_RECENT_EVENTS, reader.file.size)))
    return []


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
        from claudefs.sessions.titles import title_of  # it loads the index; `tail -f` seldom must

        if (title := title_of(root, file)) and title.source != "id":
            process.title = title.text
        if status in ("waiting", "busy"):
            pending = asked_about(file, found) if status == "waiting" else unanswered(file)
            if pending:
                call = redact(pending.call) if redact else pending.call
                process.tool, process.tool_call = call.tool, call.text
    return process


def inferred_registration(root: Root, file: Transcript) -> Registration | None:
    """Make up a registration for a session of an old client, or of a teammate in a pane.

    Neither registers itself. Return None if the session seems to have ended.
    """
    if not (last := file.last_dated()):
        return None
    is_recent = abs(epoch_now() - to_epoch(last)) < QUIET_MINUTES * 60
    newest = file.end_messages()[-1]
    version, active = newest.version, None
    may_run = is_recent and () < version_numbers(version) < _REGISTERS_FROM
    named = membership_of(file)
    team = team_called(rosters(root), named.team) if named and named.team else None
    if named and named.agent and team and team.has_config and team.members:
        member = team.members.get(named.agent)
        if member is None or (member.joined or "") > last:  # it has left, or was replaced
            return None
        may_run, active = is_recent or bool(team.is_running(registrations(root))), member.active
    if not may_run:
        return None
    return Registration(
        path=file.path,
        pid=0,
        liveness="alive",
        session_id=file.session_id,
        cwd=file.project,
        status="busy" if active else _status_after(newest, is_inactive=active is False),
        status_since=last,
        version=version,
    )


def _status_after(record: Record, *, is_inactive: bool) -> str | None:
    """The status that a last message shows. None for a reply that may or may not end its turn."""
    message = as_object(record.get("message"))
    calls = any(block.type == "tool_use" for block in record.blocks)
    if record.type != "assistant" or calls:
        return "busy"
    has_ended = is_inactive or message.get("stop_reason") in ("end_turn", "stop_sequence")
    return "idle" if has_ended else None
