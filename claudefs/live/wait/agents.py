"""The agents on which a wait depends: what they do, when to give up, and when a turn is over."""

import os
import time
from collections.abc import Collection, Iterable

from claudefs.base import times
from claudefs.base.errors import ImpossibleError
from claudefs.base.root import Root, quietly
from claudefs.model.events import Event
from claudefs.sessions.activity import Activities, Activity
from claudefs.sessions.roster import Roster, rosters
from claudefs.sessions.teams import Teams
from claudefs.transcript.file import Transcript
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.records import Record
from claudefs.transcript.turns import TURN_DURATION, ends_turn, opens_turn

FLUSH_SECONDS = 0.12  # a client writes its records every 0.1 s, so they trail its status
_LEAST_REST_SECONDS, _MOST_REST_SECONDS = 0.02, 1
_CUT_OFF = ("max_tokens", "pause_turn")  # the next response goes on with the same reply
_NO_REPLY = "the turn ended without a last reply"
_LOGGING_SECONDS = 0.3


def doing(name: str, activity: Activity) -> str:
    """Say in a line what an agent is doing, and name its call."""
    state = f"is {activity.state or 'in no known state'}"
    if activity.state == "waiting":
        state = f"waits for {'a person' if activity.needs_a_person else 'its lead'}"
        state += f" ({activity.waiting_for})" if activity.waiting_for else ""
    elif activity.state == "failed":
        state = f"has failed: {activity.failure}"
    call = f": {activity.call.tool} {activity.call.text}" if activity.call else ""
    return f"{activity.agent or name} {state}{call}".rstrip()


def time_left(activity: Activity, seconds: float) -> float:
    """Return what is left of an activity's first so many seconds, or 0 if it has no true date."""
    age = times.epoch_now() - times.to_epoch(activity.since) if activity.since else -1
    return seconds - age if 0 <= age < seconds else 0


def refuse_to_wait_for_a_person(name: str, activity: Activity) -> None:
    """Raise ImpossibleError if an agent needs a person, once its call has had time to be logged."""
    if activity.needs_a_person and (activity.call or not time_left(activity, _LOGGING_SECONDS)):
        raise ImpossibleError(doing(name, activity))


def reread_teams(root: Root, teams: Collection[Roster]) -> Teams:
    """Read only these teams anew, since a root may have thousands."""
    folders = {folder for team in teams for folder in (team.folder, team.mail_folder)}
    return Teams(root, rosters(quietly(root), folders=sorted(folders)))


def check_team(
    root: Root, team: Roster, needed: Collection[str], unattended: bool, *, may_go: bool = False
) -> None:
    """Raise ImpossibleError if a team is gone, or if `unattended` and a member needs a person.

    Only the `needed` members count for the latter, or all if none of those is a member. A team
    that `may_go` is one of several that could end the wait.
    """
    teams = reread_teams(root, [team])
    now = teams.called(team.name)
    members: dict[str, Activity] = {}
    if now and (unattended or teams.is_running(now) is False):  # a pane may outlive its lead
        activities = Activities(root, teams)
        members = {name: activities.of_member(now, name) for name in now.members}
    has_exited = {each.state for each in members.values()} == {"gone"}
    is_removed = now is None and not os.path.exists(root.layout.team_config(team.folder))
    if (is_removed or has_exited) and not may_go:
        why = "its lead has exited" if now else "it was removed"
        raise ImpossibleError(f"the team {team.name} is gone: {why}")
    for name in sorted(members.keys() & needed or members) if unattended else ():
        refuse_to_wait_for_a_person(name, members[name])


class Turn:
    """Takes in the records that follow a delivery, until the turn `is_over`.

    A reply without a call only closes a turn for now, since a Stop hook may make the model go on.
    """

    def __init__(self, file: Transcript, delivery: Record) -> None:
        self.file = file
        self.began = self.last = delivery.timestamp or ""
        self.reply = ""
        self.failure: str | None = _NO_REPLY  # what to say if it ends as it stands
        self.is_closed = self.is_over = False
        self._has_response = False
        self._replied_in: str | None = None  # the id of the response that has the reply
        self._is_cut_off = False
        self._end: tuple[str, str] | None = None
        self._settled = 0.0

    def note(self, parsed: ParsedRecord) -> None:
        record, events = parsed.record, parsed.events
        kinds = {event.kind for event in events}
        if self.is_over:
            return
        if record.subtype == TURN_DURATION:
            self.is_over = ends_turn(
                record, self.last, is_closed=self.is_closed, has_response=self._has_response
            )
            return
        if record.type == "assistant" and events:
            self._note_response(record, events)
        elif record.type != "user":
            if record.subtype != "stop_hook_summary":
                return
        elif "interrupt" in kinds:
            self.is_over, self.failure = True, "the turn was interrupted"
        elif kinds & {"tool_result", "hook"}:
            self.is_closed, self.failure = False, _NO_REPLY
        elif opens_turn(record, events) or "notification" in kinds:
            # Input that waited shares a turn, and mail may join one. What a person types does not.
            is_typed = "command" in kinds or ("prompt" in kinds and self._has_response)
            self.is_over = self.is_closed or is_typed
        self.last = max(self.last, record.timestamp or "")

    def settle(self, end: str | None) -> float | None:
        """Take it that the agent stopped at `end`. Return how long its records may yet take.

        The longer it was silent before that, the likelier it is that some are missing.
        """
        if end is None or not (self.is_closed or end >= self.last):
            self._end = None
            return None
        end = max(end, self.last)
        if self._end != (end, self.last):
            self._end, stopped = (end, self.last), times.to_epoch(end)
            silence = stopped - times.to_epoch(self.last) if self.is_closed else _MOST_REST_SECONDS
            rest = stopped + FLUSH_SECONDS + silence - times.epoch_now()
            rest = min(max(rest, _LEAST_REST_SECONDS), _MOST_REST_SECONDS)
            self._settled = time.monotonic() + rest
            return rest
        return max(self._settled - time.monotonic(), 0)

    def _note_response(self, record: Record, events: list[Event]) -> None:
        stop, response = record.stop_reason, record.message.id if record.message else None
        self._has_response = True
        has_calls = stop == "tool_use" or any(event.kind == "tool_call" for event in events)
        self.is_closed = not has_calls and stop not in _CUT_OFF
        self.failure = None if self.is_closed else _NO_REPLY
        for event in events:
            if event.kind == "error":
                self.failure = f"the turn failed: {event.text}"
            elif event.kind == "reply" and event.text.strip():
                if response and response == self._replied_in:
                    self.reply += "\n\n"
                elif not self._is_cut_off:
                    self.reply = ""
                self.reply += event.text
                self._replied_in, self._is_cut_off = response, stop in _CUT_OFF


def runs_stop_hook(files: Iterable[Transcript]) -> bool:
    """Whether an agent's last reply lacks the report of Stop hooks that the one before it has.

    That is the only sign of a running hook where the status of the process is another agent's.
    """
    endings: set[str | None] = set()
    for file in sorted(files, key=lambda file: file.stamp.mtime_ns, reverse=True):
        for record in file.peek_back():
            if record.subtype == "stop_hook_summary":
                return bool(endings)
            if record.type == "assistant" and record.message and record.stop_reason == "end_turn":
                endings.add(record.message.id)
            elif record.is_message and not endings:
                return False
            if len(endings) > 1:
                return False
    return False
