"""Following a message that was sent: into its recipient's transcript, and on to the reply."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import closing

from claudefs.base import times
from claudefs.base.codec import as_object, as_text
from claudefs.base.errors import ImpossibleError, TimedOutError, ignore
from claudefs.base.layout import SUBAGENTS
from claudefs.base.root import Root, quietly
from claudefs.live.cursors import Cursors, News
from claudefs.live.wait.agents import (
    Turn,
    doing,
    refuse_to_wait_for_a_person,
    reread_teams,
    runs_stop_hook,
)
from claudefs.live.wakeups import Wakeups
from claudefs.model.teams import Message, Receipt
from claudefs.sessions.activity import Activities, Activity
from claudefs.sessions.locating import own_folder, session_file
from claudefs.sessions.roster import Roster, alive_or_first, file_name
from claudefs.sessions.teams import Teams
from claudefs.teams.mail.inbox import entry_key, is_delivery_of, make_message, read_inbox
from claudefs.teams.mail.send import Draft, NoListener, inbox_path, why_no_listener
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.records import Record

_SEEN_GRACE_SECONDS = 1.5  # an idle agent logs mail just after taking it; a busy one much later
_ALONE_GRACE_SECONDS = 2.5  # old leads do poll when they are alone, once a second
_TAKING_SECONDS = 0.25  # a client dates a delivery just before it takes the entry
_POLL_SECONDS = 0.1
_DROPPED = "Dropped a peer message"
_DROP_NOTICE_SECONDS = 60  # one notice stands for the rest of a burst too


def follow_up(
    root: Root,
    receipts: list[Receipt],
    draft: Draft,
    wakeups: Wakeups,
    *,
    reply: bool,
    unattended: bool,
) -> None:
    """Bring the receipts up to date until each is picked up, or has its `reply`, or an error.

    Raises TimedOutError, or at the end ImpossibleError if any has got an error.
    """
    teams = Teams(root)
    sent = [receipt for receipt in receipts if receipt.state == "written"]
    trackers = pending = [_Tracker(quietly(root), teams, each, draft, reply) for each in sent]
    rosters = [each.team for each in trackers if each.team]
    try:
        with closing(wakeups):
            while True:
                teams = reread_teams(root, rosters)
                activities = Activities(root, teams)
                for tracker in pending:
                    tracker.update(teams, activities)
                if not (pending := [each for each in pending if not each.is_finished]):
                    break
                for tracker in pending if unattended else ():
                    refuse_to_wait_for_a_person(tracker.name, tracker.activity)
                if not all(each.has_answered for each in pending):
                    root.on_status("; ".join(doing(each.name, each.activity) for each in pending))
                folders = (folder for each in trackers for folder in each.folders)
                files = (path for each in pending for path in each.files)
                wakeups.wait_in(folders, files, min(each.rest for each in pending))
    except TimedOutError as error:
        for tracker in pending:
            tracker.give_up(tracker.no_listener)
        pending = [each for each in pending if reply or each.receipt.state == "written"]
        if late := [doing(each.name, each.activity) for each in pending if not each.receipt.error]:
            advice = "the message is written, so do not resend it"
            raise TimedOutError("; ".join([str(error), *late, advice])) from None
    if errors := [f"{each.name}: {each.receipt.error}" for each in trackers if each.receipt.error]:
        raise ImpossibleError("\n".join(errors))


class _Tracker:
    """Moves one receipt from `written` on to `taken` and `seen`, and gives it its reply.

    No id joins a delivery to what was sent. So each delivery of the same words gets a `Turn`, and
    ours is told from the others by the order of the inbox, or by the pid that a socket reports.
    """

    def __init__(
        self, root: Root, teams: Teams, receipt: Receipt, draft: Draft, wants_reply: bool
    ) -> None:
        self._root, self.receipt, self._wants_reply = root, receipt, wants_reply
        self.name = receipt.to or f"session {(receipt.session_id or '')[:8]}"
        self.activity = Activity(None)
        self.folders = {root.layout.registrations}
        self.rest = math.inf  # how soon it must look again, even if no file changes
        self.is_finished = False
        self.no_listener: NoListener | None = None
        self.team: Roster | None
        self._inbox: str | None = None  # a session's socket has none
        self._process = alive_or_first(teams.processes_of(receipt.session_id or ""))
        text = draft.text
        if receipt.team and receipt.to:
            self.team = teams.called(receipt.team) or Roster(receipt.team, file_name(receipt.team))
            self._inbox = inbox_path(root, self.team, receipt.to)
            self.folders |= {
                os.path.dirname(self._inbox),
                root.layout.team_folder(self.team.folder),
            }
            text = draft.text_for(self.team, receipt.to, receipt.timestamp)
        else:
            self.team = next(iter(teams.led_by(receipt.session_id or "")), None)
        self._sent = make_message(receipt.team, receipt.to, draft.sender, text)
        self._sent.timestamp = receipt.timestamp
        self._cursors = Cursors(root, EventFilter())
        self._own: dict[str, Transcript] = {}  # by path
        self._unnamed: dict[str, Transcript] = {}  # of the oldest clients, and perhaps its own
        self._leads: dict[str, Transcript] = {}  # if it runs in their process
        self._is_behind = False  # whether its transcripts have records that are not read yet
        self._turns: list[Turn] = []
        self._changed_at = time.monotonic()  # the receipt's state
        self._ahead = 0  # how many deliveries of the same words must come before ours
        self._queued = 0  # how many messages with these words a socket accepted, but for others'
        self._drop_notice: str | None = None
        self._reported_idle = ""  # when it last told its lead that a turn had ended

    def update(self, teams: Teams, activities: Activities) -> None:
        """Look at the status first, so that the records which led to it are read too."""
        receipt, self.rest = self.receipt, math.inf
        team = teams.called(self.team.name) if self.team else None
        self._find_files(teams, team)
        end = self._look_at_agent(team, activities)
        for file, parsed in self._news():
            self._note(file, parsed)
        if self._inbox and receipt.state == "written":
            self._look_at_inbox(self._inbox)
        turn = self._our_turn()
        if turn:
            receipt.state, receipt.session_id = "seen", turn.file.session_id
        if turn and self._wants_reply:
            self._await_reply(turn, end)
        elif turn:
            self.is_finished = True
        else:
            self._await_delivery(team)

    @property
    def has_answered(self) -> bool:
        """Whether only its last records are awaited, so that to call it idle would be no news."""
        return self.receipt.state == "seen" and self.activity.state == "idle"

    @property
    def files(self) -> list[str]:
        """The inbox and the transcripts in which the pickup will show."""
        return [*filter(None, [self._inbox]), *self._own]

    def give_up(self, reason: NoListener | None) -> None:
        if reason:
            self.receipt.error = f"the message is written, but nobody is listening: {reason}"
            self.is_finished = True

    def _find_files(self, teams: Teams, team: Roster | None) -> None:
        """Add the transcripts that have appeared, as after /clear or in an old client's turn."""
        own: list[Transcript | None] = []
        if team:
            found, name = teams.transcripts(team), self.receipt.to or team.lead
            member, leads = team.members.get(name), found.get(team.lead, [])
            own += found.get(name, [])
            if self._inbox:
                self._process = teams.lead_process(team)
            if member and name != team.lead and not member.in_pane:
                self._leads |= {file.path: file for file in leads}
                homes = list(map(own_folder, leads))
                self.folders.update(homes, (os.path.join(home, SUBAGENTS) for home in homes))
            if self._leads and not own and not (self._wants_reply and team.teammates[1:]):
                sessions = filter(None, (teams.files_of(file.session_id) for file in leads))
                agents = (file for session in sessions for file in session.agents)
                self._unnamed |= {f.path: f for f in agents if not teams.stated_by(f).agent}
        if self._inbox is None and (before := self._process):
            same = [each for each in teams.registered if each.path == before.path]
            self._process = process = next(iter(same), before)
            same += [e for e in teams.registered if e.job_id and e.job_id == process.parked_job]
            own += [session_file(self._root, each.session_id or "") for each in (before, *same)]
            if not same and not os.path.exists(before.path):  # else it is being rewritten
                self._process = before._replace(liveness="dead")
        self._own |= {file.path: file for file in own if file}
        self.folders.update(map(os.path.dirname, (*self._own, *self._leads)))

    def _look_at_agent(self, team: Roster | None, activities: Activities) -> str | None:
        """Note what the agent is doing. Return when it stopped, if it is known to have."""
        process = self._process
        if process and process.liveness == "unknown":  # only what it dates after the send counts
            process = process._replace(liveness="alive")
        whole = own = activities.of_process(process) if process else Activity(None)
        if team:
            own = activities.of_member(team, self.receipt.to or team.lead)
        elif self._inbox:
            own = Activity("gone")
        self.activity = own if self._inbox else whole
        is_lead = team is None or self.receipt.to in (None, team.lead)
        if process and process.status == "idle" and (is_lead or self._leads):
            return process.status_since or ""
        if team and self._leads:  # It logs no hook's end, but tells its lead when it has stopped.
            mail = read_inbox("", "", inbox_path(self._root, team, team.lead), ignore)
            for message in mail or ():
                self._note_report(message)
            return None
        if is_lead and whole.state == "working":
            others = (activities.of_member(team, name) for name in team.teammates) if team else ()
            if not any(each.state == "working" for each in others):
                return None
        has_stopped = own.is_certain and own.state not in (None, "working", "gone")
        if has_stopped and not own.needs_a_person and not runs_stop_hook(self._own.values()):
            return ""  # which counts only for a turn that is closed
        return None

    def _news(self) -> Iterator[News]:
        """Read the records that are new, from a little before the message was sent."""
        reach = 0 if self._inbox else _DROP_NOTICE_SECONDS
        since = times.from_epoch(times.to_epoch(self.receipt.timestamp) - reach)
        cursors = []
        for file in (self._own | self._unnamed | self._leads).values():
            is_new = self._cursors.at(file.path) is None
            cursors.append(cursor := self._cursors.add(file))
            if is_new and not cursor.stamp:
                back = file.peek_back()
                older = (r.offset for r in back if r.is_message and (r.timestamp or since) < since)
                cursor.offset = next(older, 0)
        for file, parsed in self._cursors.read(each for each in cursors if each.has_news()):
            if (parsed.record.timestamp or since) >= since:
                yield file, parsed
        # A result waits a while for its call, which after /clear lies in another file.
        self._is_behind = any(c.has_news() for c in cursors if c.transcript.path in self._own)

    def _note(self, file: Transcript, parsed: ParsedRecord) -> None:
        record = parsed.record
        if record.type == "system" and (said := as_text(record.get("content")) or ""):
            self._drop_notice = said if said.startswith(_DROPPED) else self._drop_notice
        if (record.timestamp or "~") < self.receipt.timestamp:
            return
        if file.path in self._leads:
            for event in parsed.events:
                if event.kind == "message":
                    self._note_report(make_message(None, None, event.from_, event.text))
            return
        if record.is_sidechain and not file.agent_id:
            return
        for turn in self._turns:
            if file.path in self._own or file.path == turn.file.path:
                turn.note(parsed)
        if record.type == "queue-operation" and record.get("operation") == "enqueue":
            self._queued += is_delivery_of(self._sent, None, as_text(record.get("content")) or "")
        # The queue's own rows name no sender, and older clients take mail from `user` as typed.
        is_bare = record.type == "queue-operation" or self._sent.from_ == "user"
        for event in parsed.events:
            is_mail = event.kind == "message" or (is_bare and event.kind == "prompt")
            if is_mail and is_delivery_of(self._sent, event.from_, event.text):
                if self._is_anothers(record):
                    self._queued -= 1
                else:
                    self._turns.append(Turn(file, record))

    def _is_anothers(self, delivery: Record) -> bool:
        """Whether a socket got it from another process, or from this one on an earlier call."""
        origin = delivery.get("origin") or as_object(delivery.get("attachment")).get("origin")
        pid = as_object(origin).get("verifiedPeerPid")
        was_dropped = self._queued <= 0 and self._drop_notice is not None
        return pid is not None and (pid != os.getpid() or was_dropped)

    def _note_report(self, message: Message) -> None:
        if message.from_ == self.receipt.to and message.type == "idle_notification":
            sent = times.as_timestamp((message.payload or {}).get("timestamp")) or message.timestamp
            self._reported_idle = max(self._reported_idle, sent or "")

    def _look_at_inbox(self, inbox: str) -> None:
        """See whether the entry has been removed or, as old clients do it, marked as read."""
        entries = read_inbox("", "", inbox, ignore)
        if entries is None:
            return
        unread = [each for each in entries if not each.read]
        twins = [entry_key(e) for e in unread if is_delivery_of(self._sent, e.from_, e.text)]
        if entry_key(self._sent) in twins:
            lately = times.from_epoch(times.epoch_now() - _TAKING_SECONDS)
            delivered = sum(turn.began < lately for turn in self._turns)
            self._ahead = max(self._ahead, delivered, twins.index(entry_key(self._sent)))
        else:
            self.receipt.state, self._changed_at = "taken", time.monotonic()

    def _our_turn(self) -> Turn | None:
        if self.receipt.state == "written" and self._inbox and os.path.exists(self._inbox):
            return None
        if self._turns and self.activity.state != "working" and self._is_overdue():
            self._ahead = min(self._ahead, len(self._turns) - 1)  # one was dated before our send
        return self._turns[self._ahead] if self._turns[self._ahead :] else None

    def _is_overdue(self, seconds: float = _SEEN_GRACE_SECONDS) -> bool:
        left = self._changed_at + seconds - time.monotonic()
        if left > 0:
            self.rest = min(self.rest, _POLL_SECONDS)
        return left <= 0

    def _await_delivery(self, team: Roster | None) -> None:
        receipt, reason = self.receipt, None
        if self._turns:  # another's, so the times at which ours still waits matter
            self.rest = _POLL_SECONDS
        if receipt.state == "taken" and not self._wants_reply:
            self.is_finished = self._is_overdue()
        elif self._inbox is None and self._drop_notice and self._queued <= 0:
            if self._is_overdue():
                receipt.state, receipt.error, self.is_finished = "failed", self._drop_notice, True
        elif self._inbox is None:
            reason = NoListener.SESSION_ENDED if self.activity.state == "gone" else None
        elif team is None or not os.path.exists(self._inbox):
            reason = NoListener.INBOX_REMOVED
        elif receipt.state == "written" or self.activity.state == "gone":
            reason = why_no_listener(self._root, team, receipt.to or "")
            reason = reason or (NoListener.EXITED if self.activity.state == "gone" else None)
        self.no_listener = reason
        if reason is not NoListener.LEAD_ALONE or self._is_overdue(_ALONE_GRACE_SECONDS):
            self.give_up(reason)

    def _await_reply(self, turn: Turn, end: str | None) -> None:
        if self._reported_idle >= turn.last:
            end = self._reported_idle
        is_gone = self.activity.state == "gone"
        rest = 0 if turn.is_over else turn.settle(turn.last if is_gone else end)
        if self._is_behind and not turn.is_over:
            rest = rest or _POLL_SECONDS
        if rest != 0:
            self.rest = min(self.rest, rest or math.inf)
            return
        self.is_finished = True
        if is_gone and not (turn.is_over or turn.is_closed):
            self.receipt.error = "it went away before it had answered"
        elif turn.failure:
            self.receipt.error = turn.failure
        else:
            self.receipt.reply = turn.reply
