"""Sending a message, and following it until it is picked up if that is asked for."""

import math
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

from claudefs.base.codec import Json
from claudefs.base.errors import ImpossibleError, TimedOutError, UsageError, ignore
from claudefs.base.root import Root, RootOrPath, as_root, quietly
from claudefs.live.wakeups import Wakeups
from claudefs.model.arguments import Duration, SessionName, as_list, as_seconds
from claudefs.model.teams import DEFAULT_SENDER, PLAIN_TYPE, Attachment, Message, Receipt
from claudefs.sessions.roster import Roster, file_name, rosters
from claudefs.sessions.running import running_session_ids
from claudefs.sessions.scope import ProjectName
from claudefs.teams.mail.address import parse_address
from claudefs.teams.mail.inbox import entry_key, is_delivery_of, make_message, read_inbox
from claudefs.teams.mail.send import (
    Draft,
    NoListener,
    completed,
    inbox_path,
    send_draft,
    why_no_listener,
)

_SEEN_GRACE_SECONDS = 1.5  # an idle agent logs mail just after taking it; a busy one much later
_ALONE_GRACE_SECONDS = 2.5  # old leads do poll when they are alone, once a second
_TRANSCRIPT_POLL_SECONDS = 0.1


def wait_for_pickup(
    root: Root, receipts: list[Receipt], draft: Draft, *, timeout: float | None, poll: bool
) -> None:
    """Bring the receipts' states up to date until none is merely `written`.

    Raises TimedOutError, or ImpossibleError where nobody is listening.
    """
    written = [receipt for receipt in receipts if receipt.state == "written"]
    trackers = [_Tracker(quietly(root), receipt, draft) for receipt in written]
    try:
        with closing(Wakeups(root, poll=poll, timeout=timeout)) as wakeups:
            _track(trackers, wakeups)
    except TimedOutError as error:
        if any(each.receipt.state == "written" and not each.no_listener for each in trackers):
            raise TimedOutError(f"{error}; the message is written, so do not resend it") from None
    reasons = [each.no_listener for each in trackers if each.receipt.state == "written"]
    if reasons:
        raise ImpossibleError(f"the message is written, but nobody is listening: {reasons[0]}")


def _track(trackers: list["_Tracker"], wakeups: Wakeups) -> None:
    folders = [os.path.dirname(tracker.inbox) for tracker in trackers if tracker.inbox]
    while True:
        for tracker in trackers:
            tracker.update()
        if all(tracker.is_finished() for tracker in trackers):
            return
        wakeups.watch(folders)
        needs_polling = any(tracker.awaits_transcript() for tracker in trackers)
        wakeups.wait(_TRANSCRIPT_POLL_SECONDS if needs_polling else math.inf)


class _Tracker:
    """Moves one receipt from `written` on to `taken` and `seen`."""

    def __init__(self, root: Root, receipt: Receipt, draft: Draft) -> None:
        self._root = root
        self.receipt = receipt
        self.inbox: str | None = None  # a session's socket has none
        self.no_listener: NoListener | None = None
        self._began = time.monotonic()
        self._taken_at = 0.0
        text = draft.text
        if receipt.team and receipt.to:
            team = self._team() or Roster(receipt.team, file_name(receipt.team))
            text = draft.text_for(team, receipt.to, receipt.timestamp)
            self.inbox = inbox_path(root, team, receipt.to)
        self._sent = make_message(receipt.team, receipt.to, draft.sender, text)
        self._sent.timestamp = receipt.timestamp
        self._sent.session_id = receipt.session_id

    def update(self) -> None:
        receipt = self.receipt
        if receipt.state == "written" and self._was_taken():
            receipt.state = "taken"
            self._taken_at = time.monotonic()
        if self.awaits_transcript():
            for delivery in self._deliveries():
                if is_delivery_of(delivery, self._sent):
                    receipt.state = "seen"
                    receipt.session_id = delivery.session_id
                    break
        if receipt.state == "written":
            self.no_listener = self._why_no_listener()

    def awaits_transcript(self) -> bool:
        """Whether only the recipient's transcript can still tell anything new."""
        if self.receipt.state == "written":
            return self.inbox is None or not os.path.exists(self.inbox)
        return self.receipt.state == "taken"

    def is_finished(self) -> bool:
        """Whether there is nothing more to wait for."""
        if self.receipt.state == "seen":
            return True
        if self.receipt.state == "taken":
            return time.monotonic() > self._taken_at + _SEEN_GRACE_SECONDS
        if self.no_listener is NoListener.LEAD_ALONE:
            return time.monotonic() > self._began + _ALONE_GRACE_SECONDS
        return self.no_listener is not None

    def _was_taken(self) -> bool:
        """Whether the entry has been removed or, as old clients do it, marked as read."""
        entries = read_inbox("", "", self.inbox, ignore) if self.inbox else None
        if entries is None:
            return False
        return entry_key(self._sent) not in {entry_key(each) for each in entries if not each.read}

    def _deliveries(self) -> Iterator[Message]:
        """Read the mail in those transcripts that may be the recipient's."""
        from claudefs.teams.mail.listing import MailHistory  # a plain send reads no transcript

        mail_history = MailHistory(self._root)
        if self.receipt.to is None:
            return mail_history.of_sessions({self.receipt.session_id})
        team = self._team()
        member = team.members.get(self.receipt.to) if team else None
        if team and member and not member.in_pane and team.lead_process:
            return mail_history.of_team(team)
        return mail_history.everywhere(since=self.receipt.timestamp)  # nothing names its session

    def _why_no_listener(self) -> NoListener | None:
        if self.receipt.to is None or self.inbox is None:
            is_running = self.receipt.session_id in running_session_ids(self._root)
            return None if is_running else NoListener.SESSION_ENDED
        team = self._team()
        if team is None or not os.path.exists(self.inbox):
            return NoListener.INBOX_REMOVED
        return why_no_listener(self._root, team, self.receipt.to)

    def _team(self) -> Roster | None:
        return next((team for team in rosters(self._root) if team.name == self.receipt.team), None)


def send_message(
    root: RootOrPath,
    address: SessionName,
    text: str = "",
    *,
    attach: Attachment | Iterable[Attachment] = (),
    sender: str = DEFAULT_SENDER,
    summary: str | None = None,
    member_color: str | None = None,
    type: str | None = None,
    payload: Json | None = None,
    project: ProjectName = None,
    create: bool = False,
    wait: bool = False,
    timeout: Duration | None = None,
    poll: bool = False,
    on_receipt: Callable[[Receipt], None] = ignore,
) -> list[Receipt]:
    """Send text, or a structured message of some `type`, and get a receipt for each recipient.

    `attach` puts one log or several after the text: paths, binary streams, or `-` for standard
    input. They lose their colours and overwritten lines, and their start if they do not fit.

    A name that matches nothing raises, unless `create` allows it. A failure to write does
    not raise: that recipient's receipt has the state `failed`.

    With `wait`, it returns once the message has been picked up, and raises TimedOutError, or
    ImpossibleError where nobody is listening. `on_receipt` gets each receipt as soon as it is
    made, so that an exception loses none; waiting then updates those same objects.
    """
    root = as_root(root)
    if timeout is not None:
        if not wait:
            raise UsageError("--timeout goes with --wait")
        timeout = as_seconds(timeout)  # A bad one must be refused before anything is sent.
    draft = Draft(
        text, sender, summary, None if type == PLAIN_TYPE else type, payload, member_color
    )
    to = parse_address(address)
    logs = as_list([attach] if hasattr(attach, "read") else attach)  # a stream is iterable too
    draft = completed(root, to, draft, logs)
    receipts = send_draft(root, to, draft, project, create, on_receipt)
    if wait:
        wait_for_pickup(root, receipts, draft, timeout=timeout, poll=poll)
    return receipts
