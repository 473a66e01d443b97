"""The tags in which the client wraps what it puts into a conversation.

Everything here returns plain slices of its input, and takes linear time.
"""

import re
from typing import NamedTuple

MAIL_PREAMBLE = "Another Claude session sent a message"
MAIL_TAGS = ("teammate-message", "cross-session-message")


class WrappedMessage(NamedTuple):
    """Mail as the model was shown it."""

    sender: str | None
    text: str
    summary: str | None
    color: str | None
    from_teammate: bool


def opening_tag(text: str) -> str | None:
    match = re.match(r"\s*<([a-z][a-z_-]*)[ >]", text) if "<" in text[:200] else None
    return match[1] if match else None


def inside(tag: str, text: str) -> str:
    """What the first such element holds; empty where there is none."""
    rest = text.partition(f"<{tag}>")[2]
    return rest.rsplit(f"</{tag}>", 1)[0].strip()


def wrapped_messages(text: str) -> list[WrappedMessage]:
    opening = re.compile(rf'<({"|".join(MAIL_TAGS)})((?: [\w-]+="[^"]*")*)>')
    found, position = [], 0
    while match := opening.search(text, position):
        end = text.find(f"</{match[1]}>", match.end())
        position = len(text) if end < 0 else end
        attributes = dict(re.findall(r' ([\w-]+)="([^"]*)"', match[2]))
        sender = attributes.get("teammate_id") or attributes.get("from")
        body = text[match.end() : position].removeprefix("\n").removesuffix("\n")
        summary, color = attributes.get("summary"), attributes.get("color")
        found.append(WrappedMessage(sender, body, summary, color, match[1] == MAIL_TAGS[0]))
    return found
