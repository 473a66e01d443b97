"""Sending a message, and waiting for it to be picked up if that is asked for."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from claudefs.codec import Json
from claudefs.errors import UsageError, ignore
from claudefs.mail.address import parse_address
from claudefs.mail.send import Draft, completed, send_draft
from claudefs.model.arguments import Duration, as_list, as_seconds
from claudefs.model.teams import DEFAULT_SENDER, PLAIN_TYPE, Attachment, Receipt
from claudefs.root import RootOrPath, as_root
from claudefs.sessions.scope import ProjectName

if TYPE_CHECKING:
    from claudefs.model.arguments import SessionName


def send_message(
    root: RootOrPath,
    address: "SessionName",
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
        from claudefs.live.wait_delivery import wait_for_pickup  # deferred: it is slow to import

        wait_for_pickup(root, receipts, draft, timeout=timeout, poll=poll)
    return receipts
