"""Sending a message. It is apart from `pickup`, which a send that does not wait never loads."""

from collections.abc import Callable, Iterable

from claudefs.base.codec import Json
from claudefs.base.errors import UsageError, ignore
from claudefs.base.root import RootOrPath, as_root
from claudefs.model.arguments import Duration, SessionName, as_list, as_seconds
from claudefs.model.teams import DEFAULT_SENDER, PLAIN_TYPE, Attachment, Receipt
from claudefs.sessions.scope import ProjectName
from claudefs.teams.mail.address import parse_address
from claudefs.teams.mail.send import Draft, finish_draft, send_draft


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
    reply: bool = False,
    unattended: bool = False,
    timeout: Duration | None = None,
    poll: bool = False,
    on_receipt: Callable[[Receipt], None] = ignore,
) -> list[Receipt]:
    """Send text, or a structured message of some `type`, and get a receipt for each recipient.

    `attach` puts one log or several after the text: paths, binary streams, or `-` for standard
    input. They lose their colours and overwritten lines, and their start if they do not fit.

    A name that matches nothing raises, unless `create` allows it. A failure to write does
    not raise: that recipient's receipt has the state `failed`.

    With `wait`, it returns once the message has been picked up, and with `reply` once the turn
    that answers it has ended. Both raise TimedOutError, or ImpossibleError if that cannot happen,
    or if `unattended` and the agent needs a person. `on_receipt` gets each receipt as soon as it
    is made, so that an exception loses none; waiting then updates those same objects.
    """
    root = as_root(root)
    if not (wait or reply) and (unattended or timeout is not None):
        raise UsageError(
            f"--{'unattended' if unattended else 'timeout'} goes with --wait or --reply"
        )
    if timeout is not None:
        timeout = as_seconds(timeout)  # A bad one must be refused before anything is sent.
    draft = Draft(
        text, sender, summary, None if type == PLAIN_TYPE else type, payload, member_color
    )
    to = parse_address(address)
    logs = as_list([attach] if hasattr(attach, "read") else attach)  # a stream is iterable too
    draft = finish_draft(root, to, draft, logs)
    receipts = send_draft(root, to, draft, project, create, on_receipt)
    if wait or reply:
        from claudefs.live.wait.pickup import follow_up
        from claudefs.live.wakeups import Wakeups

        wakeups = Wakeups(root, poll=poll, timeout=timeout)
        follow_up(root, receipts, draft, wakeups, reply=reply, unattended=unattended)
    return receipts
