"""Turns, each of which is an input and all that answers it, and the titles that inputs suggest."""

from collections.abc import Iterable
from contextlib import suppress

from claudefs.base import codec
from claudefs.base.codec import as_object, as_text
from claudefs.base.text import first_heading
from claudefs.model.events import Event, is_remark
from claudefs.transcript.records import Record
from claudefs.transcript.user_records import SHELL_ESCAPE

TURN_DURATION = "turn_duration"
PLAN_OPENING = "Implement the following plan:"
_COMES_AND_GOES = frozenset({"/clear", "/new", "/reset", "/exit", "/quit"})
# The client's own commands that set something up or show its state.
_HOUSEKEEPING = frozenset({
    "/add-dir", "/advisor", "/agents", "/bug", "/cd", "/chrome", "/color", "/compact", "/config",
    "/context", "/continue", "/copy", "/cost", "/diff", "/doctor", "/effort", "/export",
    "/extra-usage", "/fast", "/feedback", "/focus", "/help", "/hooks", "/ide", "/keybindings",
    "/login", "/logout", "/mcp", "/memory", "/model", "/output-style", "/permissions", "/plan",
    "/plugin", "/plugins", "/privacy-settings", "/rate-limit-options", "/release-notes",
    "/reload-plugins", "/remote-control", "/remote-env", "/rename", "/resume", "/rewind",
    "/sandbox", "/settings", "/skills", "/stats", "/status", "/tasks", "/terminal-setup", "/theme",
    "/todos", "/upgrade", "/usage", "/vim", "/voice",
})  # fmt: skip


def is_input(event: Event) -> bool:
    """Whether the event is something that the model is to answer, and no part of its own work."""
    return event.kind in ("prompt", "command", "message") and not is_remark(event)


def opens_turn(record: Record, events: Iterable[Event]) -> bool:
    """Whether a record with these events begins a turn. Input that was queued joins one."""
    return record.type == "user" and any(map(is_input, events))


def ends_turn(duration: Record, last: str, *, is_closed: bool, has_response: bool) -> bool:
    """Whether a `turn_duration` ends the turn whose `last` step was at that time.

    It may be written after the next turn's input. A lead's is even held back until its teammates
    have left, so only a teammate's ends a turn that no last reply has closed.
    """
    is_own = has_response and bool(duration.team_name and duration.agent_name)
    return (is_closed or is_own) and (duration.timestamp or "~") >= last


def plan_heading(event: Event) -> str | None:
    """The heading of the approved plan with which an event opens a session, if it does.

    Older clients do not mark such a plan, so it passes for a prompt.
    """
    is_marked = event.kind == "system" and event.subtype == "plan"
    if is_marked or (event.kind == "prompt" and event.text.startswith(PLAN_OPENING)):
        return first_heading(event.text.removeprefix(PLAN_OPENING))
    return None


def says_more(command: str, earlier: str | None) -> bool:
    """Whether a command tells more of a session's subject than an earlier one, unanswered, did."""
    return earlier is None or may_be_skill(command) or _weight(command) > _weight(earlier)


def may_be_skill(command: str) -> bool:
    """Whether the model may be the one to carry a command out."""
    return _weight(command) == 3


def _weight(command: str) -> int:
    name, _, arguments = command.partition(" ")
    if name in _COMES_AND_GOES:
        return 0
    if name in _HOUSEKEEPING and not (name == "/plan" and arguments):
        return 1
    return 2 if name.startswith(SHELL_ESCAPE) else 3


def mail_subject(text: str) -> str | None:
    """What a message is about. Of the client's own notices, only an assignment tells."""
    if text.startswith('{"type":'):
        with suppress(ValueError):
            return as_text(as_object(codec.loads_text(text)).get("subject"))
    return text
