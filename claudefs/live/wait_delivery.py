"""Following a sent message until it is picked up."""

import os
import time
from collections.abc import Iterator
from contextlib import closing

from claudefs.errors import ImpossibleError, TimedOutError, ignore
from claudefs.live.wakeups import Wakeups
from claudefs.mail.history import MailHistory
from claudefs.mail.identity import message_key
from claudefs.mail.inbox import make_message, read_inbox
from claudefs.mail.send import NO_TEAMMATE, Draft, inbox_path, why_unheard
from claudefs.model.teams import Message, Receipt
from claudefs.root import Root, quietly
from claudefs.roster import Roster, file_name, rosters
from claudefs.sessions.running import running_session_ids

_SEEN_GRACE_SECONDS = 1.5  # an idle agent logs mail just after taking it; a busy one much later
_POLL_GRACE_SECONDS = 2.5  # old leads do poll when they are alone, once a second
_LOOK_SECONDS = 0.1


def await_pickup(root: Root, receipts: list[Receipt], draft: Draft, wakeups: Wakeups) -> None:
    """Bring the receipts' states up to date until none is merely `written`.

    Raises TimedOutError, or ImpossibleError where nobody is listening.
    """
    quiet = quietly(root)
    tracked = [_Tracker(quiet, r, draft) for r in receipts if r.state == "written"]
    with closing(wakeups):
        try:
            while True:
                wakeups.watch(folder for tracker in tracked for folder in tracker.folders)
                if all([tracker.is_settled() for tracker in tracked]):  # noqa: C419 (each must look)
                    break
                is_soon = any(tracker.looks_at_transcripts for tracker in tracked)
                wakeups.wait(_LOOK_SECONDS if is_soon else float("inf"))
        except TimedOutError as error:
            for tracker in tracked:
                if tracker.receipt.state == "written" and not tracker.unheard:
                    raise TimedOutError(
                        f"{error}; the message is written, so do not resend it"
                    ) from None
    for tracker in tracked:
        if tracker.receipt.state == "written":
            raise ImpossibleError(
                f"the message is written, but nobody is listening: {tracker.unheard}"
            )


class _Tracker:
    def __init__(self, root: Root, receipt: Receipt, draft: Draft) -> None:
        self._root, self.receipt, self._began = root, receipt, time.monotonic()
        self._taken_at = 0.0
        self.unheard: str | None = None
        self.folders: list[str] = []
        self._text, self._inbox = draft.text, ""
        if receipt.team and receipt.to:
            team = self._team() or Roster(receipt.team, file_name(receipt.team))
            self._text = draft.text_for(team, receipt.to, receipt.timestamp)
            self._inbox = inbox_path(root, team, receipt.to)
            self.folders = [os.path.dirname(self._inbox)]
        self._key = message_key(make_message(receipt.team, None, draft.sender, self._text))

    @property
    def looks_at_transcripts(self) -> bool:
        state = self.receipt.state
        return state == "taken" or (state == "written" and not os.path.exists(self._inbox))

    def _is_ours(self, message: Message) -> bool:
        receipt = self.receipt
        if (message.timestamp or "") < receipt.timestamp:
            return False
        if receipt.team is None:
            return message.session_id == receipt.session_id and self._text.strip() in message.text
        return message.to in (None, receipt.to) and message_key(message) == self._key

    def is_settled(self) -> bool:
        receipt, now = self.receipt, time.monotonic()
        if receipt.state == "written" and self._has_left_the_inbox():
            receipt.state, self._taken_at = "taken", now
        if self.looks_at_transcripts and (
            seen := next(filter(self._is_ours, self._logged()), None)
        ):
            receipt.state, receipt.session_id = "seen", seen.session_id
        if receipt.state != "written":
            return receipt.state == "seen" or now > self._taken_at + _SEEN_GRACE_SECONDS
        self.unheard = self._why_unheard()
        is_final = self.unheard != NO_TEAMMATE or now > self._began + _POLL_GRACE_SECONDS
        return self.unheard is not None and is_final

    def _logged(self) -> Iterator[Message]:
        mail_history, team = MailHistory(self._root), self._team()
        if self.receipt.to is None:
            return mail_history.of_sessions({self.receipt.session_id})
        member = team.members.get(self.receipt.to) if team else None
        if team and member and not member.in_pane and team.lead_process:
            return mail_history.of_team(team)
        return mail_history.everywhere(since=self.receipt.timestamp)  # nothing names its session

    def _has_left_the_inbox(self) -> bool:
        held = read_inbox("", "", self._inbox, ignore) if self._inbox else None
        sent = self.receipt.timestamp, self._text, False
        return held is not None and all((m.timestamp, m.text, m.read) != sent for m in held)

    def _why_unheard(self) -> str | None:
        if self.receipt.to is None:
            is_running = self.receipt.session_id in running_session_ids(self._root)
            return None if is_running else "the session has ended"
        team = self._team()
        if team is None or not os.path.exists(self._inbox):
            return "the inbox was removed"
        return why_unheard(self._root, team, self.receipt.to)

    def _team(self) -> Roster | None:
        return next((team for team in rosters(self._root) if team.name == self.receipt.team), None)
