"""What a conversation is in the middle of, and which call a waiting client asks about."""

from contextlib import suppress
from typing import NamedTuple

from claudefs.errors import ignore
from claudefs.model.events import Event
from claudefs.sessions.locating import agents_of
from claudefs.sessions.running import Registration
from claudefs.times import to_epoch
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.pairing import Step, steps_of
from claudefs.transcript.reader import EventReader
from claudefs.transcript.tools import SPAWNING_TOOLS

_ENDINGS = ("reply", "interrupt", "error")
_WORK = EventFilter(kinds=["prompt", "message", "tool_call", "tool_result", *_ENDINGS])
_RECENT_EVENTS = 40
_ASKING_SECONDS = 2  # within which a client asks about a call whose turn has come
_NOT_ABOUT_A_CALL = "dialog open"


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
