"""What an agent is doing: a session, a lead, or a teammate in the lead's process or in a pane.

Its process says whether it runs, and whether a person is being asked. But one process speaks for
a whole team, so the end of each agent's own transcript says who works, who asks and who failed.
Mail counts only where it is newer than that. Nothing here loads the index.
"""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from itertools import zip_longest
from typing import Literal, NamedTuple

from claudefs.base.codec import Json, as_text
from claudefs.base.errors import ignore
from claudefs.base.root import Root
from claudefs.base.times import epoch_now, to_epoch
from claudefs.model.events import Event
from claudefs.model.live import PLAN_APPROVAL
from claudefs.model.teams import Message, is_approved
from claudefs.sessions.locating import agents_of, session_file
from claudefs.sessions.roster import Roster, alive_or_first
from claudefs.sessions.running import Registration, registrations
from claudefs.sessions.teams import Teams
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.pairing import Step, steps_of
from claudefs.transcript.reader import EventReader
from claudefs.transcript.records import version_numbers
from claudefs.transcript.tools import PLAN_TOOL, SPAWNING_TOOLS
from claudefs.transcript.turns import TURN_DURATION, ends_turn, may_be_skill

State = Literal["working", "waiting", "idle", "failed", "gone"]

QUIET_MINUTES = 10  # after which an agent counts as gone, if nothing else tells
_WRITING_MINUTES = 1
_REGISTERS_FROM = (2, 1, 150)  # the oldest client that is known to record that it runs
_STATES: dict[str | None, State] = {"busy": "working", "waiting": "waiting", "idle": "idle"}
_INPUTS = ("prompt", "message", "notification", "command", "hook", "system")
_RECENT_EVENTS = 40
_FINAL_STOPS = ("end_turn", "stop_sequence", "refusal")
_PLAN_SUBMITTED = "Your plan has been submitted"
_ASKING_SECONDS = 2  # within which a client asks about a call whose turn has come
_NOT_ABOUT_A_CALL = "dialog open"


class Activity(NamedTuple):
    """What an agent is doing, and since when. `state` is None where nothing tells."""

    state: State | None
    since: str | None = None
    waiting_for: str | None = None
    call: Event | None = None  # that it runs, or waits on
    agent: str | None = None  # the teammate whose call that is
    failure: str | None = None
    is_certain: bool = True  # older clients do not mark a turn's last reply

    @property
    def needs_a_person(self) -> bool:
        """Whether it waits for a person. A teammate's plan is approved by its lead."""
        return self.state == "waiting" and self.waiting_for != PLAN_APPROVAL


class _Turn(NamedTuple):
    """What the end of a transcript shows. `due` is when its open call's turn came."""

    activity: Activity
    due: str = ""
    last: str = ""  # the time of its last step
    was_cut_short: bool = False


class _Work(EventFilter):
    """Takes what can open, carry on or end a turn."""

    def __call__(self, event: Event) -> bool:
        if event.kind == "hook":  # one that blocks makes the model go on
            return event.is_error
        if event.kind in ("meta", "system"):
            return event.subtype in (TURN_DURATION, "plan")
        return super().__call__(event)


_WORK = _Work(kinds=["-thinking", "-compaction"])


class Activities:
    """What the agents of a root are doing. It reads little, and only once: make one for each look.

    `teams` spares it reading the rosters, and must be fresh.
    """

    def __init__(self, root: Root, teams: Teams | None = None) -> None:
        self._root, self._given = root, teams
        self._turns: dict[str, _Turn] = {}  # by path

    @cached_property
    def _teams(self) -> Teams:
        return self._given or Teams(self._root)

    @cached_property
    def _registered(self) -> list[Registration]:
        return self._given.registered if self._given else registrations(self._root)

    def of(self, file: Transcript, *, by_writing: bool = True) -> Activity:
        """What the writer of a transcript is doing: a teammate, or else a session's process.

        `by_writing` lets a run count whose registration we lack, as where only projects/ is shared.
        """
        name = self._teams.stated_by(file).agent
        team = self._teams.called(self._teams.of(file)[0]) if name else None
        if name and team and team.has_config and team.members:
            member = team.members.get(name)
            was_replaced = member is not None and (member.joined or "") > (file.last_dated() or "~")
            may_run = file.agent_id or self._teams.is_running(team) or _is_recent(file)
            is_gone = was_replaced or not may_run
            return Activity("gone") if is_gone else self.of_member(team, name, file)
        if process := alive_or_first(self._teams.processes_of(file.session_id)):
            whole = self.of_process(process)
            return self._turn(file).activity if file.agent_id and whole.state != "gone" else whole
        may_run = () < version_numbers(file.last_version()) < _REGISTERS_FROM and _is_recent(file)
        own = self._turn(file).activity
        is_writing = by_writing and own.state == "working" and _is_recent(file, _WRITING_MINUTES)
        return own if may_run or is_writing else Activity("gone")

    def of_process(self, process: Registration) -> Activity:
        """What a client is doing as a whole: it works, or waits, while any of its team does."""
        if process.liveness != "alive":
            return Activity("gone" if process.liveness == "dead" else None)
        if process.parked_job and process.status == "busy":
            return self._of_parked(process)
        said = Activity(_STATES.get(process.status), process.status_since)
        if said.state == "waiting":
            said = said._replace(waiting_for=process.waiting_for)
        if (file := session_file(self._root, process.session_id or "")) is None:
            return said
        if said.state == "waiting":
            call, agent = self._asked_about(file, process)
            return said._replace(call=call, agent=agent)
        own = self._turn(file).activity
        if said.state == "working" and _has_ended(own):
            # The client stays busy for as long as a teammate has a pane, even an idle one.
            mates = [(team, name) for team in self._led_by(file) for name in team.teammates]
            if any(team.members[name].in_pane for team, name in mates):
                others = [self.of_member(team, name) for team, name in mates]
                others += [self._turn(f).activity for f in agents_of(file, ignore) if _is_recent(f)]
                if all(each.state != "working" for each in others):
                    return own._replace(since=max(each.since or "" for each in (own, *others)))
        if said.state == "idle" and own.failure and (own.since or "") >= (process.started or ""):
            return own._replace(since=said.since)
        return said._replace(call=own.call if said.state == "working" else None)

    def of_member(
        self, team: Roster, name: str, file: Transcript | None = None, mail: Iterable[Message] = ()
    ) -> Activity:
        """What one member itself is doing, by its latest transcript unless a `file` is given.

        The team's `mail` is all there is with the oldest clients, whose transcripts bear no names.
        """
        teams, member = self._teams, team.members.get(name)
        file = file or teams.transcript_of(team, name)
        lead = teams.lead_process(team)
        is_relevant = lead is not None and (name == team.lead or lead.status == "waiting")
        whole = self.of_process(lead) if lead and is_relevant else Activity(None)
        turn = self._turn(file) if file else _read_turn([])
        own = turn.activity
        if lead and name == team.lead and whole.state not in (None, "gone"):
            is_for_others = whole.agent or (lead.status == "busy" and _has_ended(own))
            return own if is_for_others and team.teammates else whole
        if member is None:
            return Activity("gone")
        if member.in_pane and file and (found := teams.processes_of(file.session_id)):
            return self.of_process(alive_or_first(found) or found[0])
        may_outlive_lead = member.in_pane and (file is None or _is_recent(file))
        if teams.is_running(team) is False and not may_outlive_lead:
            return Activity("gone")
        if whole.agent == name:
            return whole
        own = _with_mail(turn, name, member.joined, mail)
        # A pane says that it is active a moment before it writes, and still after an error.
        if member.active and own.state in (None, "idle") and not turn.was_cut_short:
            return Activity("working", own.since)
        if member.active is False and (own.state == "working" or not own.is_certain):
            return Activity("idle", own.since)
        return own

    def _of_parked(self, process: Registration) -> Activity:
        """A terminal that sent its turn to the background stays "busy", and shows that job."""
        jobs = [each for each in self._registered if each.job_id == process.parked_job]
        job = alive_or_first([each for each in jobs if not each.parked_job])
        if job and job.liveness == "alive":
            return self.of_process(job)
        return Activity("idle", (job or process).status_since)

    def _asked_about(
        self, session: Transcript, process: Registration
    ) -> tuple[Event | None, str | None]:
        """Find the call for which a process waits for a person, and the teammate who made it.

        No file names it, and a call that runs looks the same as one that awaits permission. So of
        several, it is the one that was due just before the wait began, if only one was.
        """
        if process.waiting_for == _NOT_ABOUT_A_CALL:
            return None, None
        agents = agents_of(session, ignore)
        files: dict[str, tuple[Transcript, str | None]] = {f.path: (f, None) for f in agents}
        for team in self._led_by(session):
            for name in team.teammates:
                if file := self._teams.transcript_of(team, name):
                    files[file.path] = file, name
        askers = [each for each in files.values() if each[0].is_active_since(process.started)]
        calls = [
            (turn.activity.call, name, turn.due)
            for file, name in [(session, None), *askers]
            if (turn := self._turn(file)).activity.call
        ]
        # The call that started a subagent stays open while the subagent asks.
        calls = [each for each in calls if each[0].tool not in SPAWNING_TOOLS] or calls
        if len(calls) > 1:
            calls = [each for each in calls if _is_just_before(each[2], process.status_since)]
        return calls[0][:2] if len(calls) == 1 else (None, None)

    def _led_by(self, session: Transcript) -> list[Roster]:
        return self._teams.led_by(session.session_id, session)

    def _turn(self, file: Transcript) -> _Turn:
        if file.path not in self._turns:
            self._turns[file.path] = _read_turn(_last_steps(file))
        return self._turns[file.path]


def _last_steps(file: Transcript) -> list[Step]:
    with suppress(OSError), EventReader(file, _WORK, ignore) as reader:
        steps = list(steps_of(reader.last(_RECENT_EVENTS, reader.file.size)))
        return [step for step, after in zip_longest(steps, steps[1:]) if _counts(step, after)]
    return []


def _counts(step: Step, after: Step | None) -> bool:
    event = step.event
    if event.kind == "command":  # the client answers its own commands
        return may_be_skill(event.text) and not (after and after.event.kind == "command_output")
    if event.kind in ("error", "hook"):  # other errors are tried again
        return step.record.is_message
    return event.kind != "command_output"


def _read_turn(steps: list[Step]) -> _Turn:
    """Go through a transcript's last steps. Of several open calls, the first is the one at work."""
    now, due, answered, last = Activity(None, is_certain=False), "", "", ""
    has_submitted_plan = has_response = False
    for step in steps:
        event, time = step.event, step.event.timestamp
        stop = step.record.stop_reason
        if event.subtype == TURN_DURATION:
            is_closed = now.state != "working"
            if ends_turn(step.record, last, is_closed=is_closed, has_response=has_response):
                now = now if _has_ended(now) else Activity("idle", time)
            elif has_response and not is_closed and now.call is None:
                now = Activity("idle", time, is_certain=False)  # a tool's result can end a turn
            continue
        last, has_response = time or "", event.kind not in _INPUTS
        if event.kind == "error":
            now = Activity("failed", time, failure=event.text)
        elif event.kind == "interrupt":
            now = Activity("idle", time)
        elif event.kind == "reply" and stop in (None, *_FINAL_STOPS):
            now = Activity("idle", time, is_certain=stop is not None)
        elif now.state != "working":
            now = Activity("working", time)
        if event.kind in _INPUTS:
            has_submitted_plan = False
        elif step.result:
            answered = max(answered, step.result.timestamp or "")
            has_submitted_plan |= event.tool == PLAN_TOOL and _PLAN_SUBMITTED in step.result_text
        elif event.kind == "tool_call" and now.call is None:
            now, due = now._replace(call=event), max(answered, time or "")
    if has_submitted_plan and now.state == "idle":
        now = Activity("waiting", now.since, PLAN_APPROVAL)
    was_cut_short = now.state == "failed" or any(s.event.kind == "interrupt" for s in steps[-2:])
    return _Turn(now, due, max(answered, last), was_cut_short)


def _with_mail(turn: _Turn, name: str, joined: str | None, mail: Iterable[Message]) -> Activity:
    """Add what a member's mail, in order of time, says of the time after its transcript ends."""
    now = turn.activity
    for message in mail:
        time, payload = message.timestamp, message.payload or {}
        if message.from_ == name and _approves_shutdown(payload):
            if not (time and joined and time < joined):  # or it has joined again
                return Activity("gone", time)
        elif (time or "") < turn.last:
            continue
        elif message.from_ == name and message.type == "idle_notification":
            if payload.get("idleReason") == "failed":
                failure = as_text(payload.get("failureReason")) or now.failure or "unknown"
                now = Activity("failed", time, failure=failure)
            elif not _has_ended(now) and now.state != "waiting":
                now = Activity("idle", time)
        elif turn.last:  # Other mail is dated when it was read, which may be long after.
            continue
        elif message.from_ == name and message.type == "plan_approval_request":
            now = Activity("waiting", time, PLAN_APPROVAL)
        elif message.from_ == name or (message.to == name and message.read and now.state):
            now = Activity("working", time)
    return now


def _approves_shutdown(payload: Json) -> bool:
    if payload.get("type") == "shutdown_response":
        return is_approved(payload)
    return payload.get("type") == "shutdown_approved"


def _has_ended(turn: Activity) -> bool:
    return turn.state in ("idle", "failed") and turn.is_certain


def _is_recent(file: Transcript, minutes: int = QUIET_MINUTES) -> bool:
    """Whether it has lately logged a message, or anything else, such as a long call's progress."""
    last = next(filter(None, (record.timestamp for record in file.peek_back())), None)
    return last is not None and abs(epoch_now() - to_epoch(last)) < minutes * 60


def _is_just_before(due: str, asked: str | None) -> bool:
    if not due or not asked:
        return False
    return 0 <= to_epoch(asked) - to_epoch(due) <= _ASKING_SECONDS
