"""The tags in which the client wraps what it puts into a conversation.

Everything here returns plain slices of its input, and takes linear time.
"""

import re
from typing import NamedTuple

MAIL_PREAMBLE = "Another Claude session sent a message"
MAIL_TAGS = ("teammate-message", "cross-session-message", "agent-message")
CHANNEL_OPENING = "<channel source="  # a bare <channel> is more likely a feed that was pasted

_MAIL_CLOSING = "\n\nThis came from another Claude session"
_SENDER_ATTRIBUTES = ("teammate_id", "from", "source")
_PASTE_TAG = r'\n?</?pasted_content(?: id="[^"\n]{0,40}")?>\n?'


class WrappedMessage(NamedTuple):
    """Mail as the model was shown it."""

    sender: str | None
    text: str
    summary: str | None
    color: str | None
    from_teammate: bool


def opening_tag(text: str) -> str | None:
    if not text[:200].lstrip().startswith("<"):
        return None
    match = re.match(r"\s*<([a-z][a-z_-]*)[ >]", text)
    return match[1] if match else None


def inside(tag: str, text: str) -> str:
    """What the first such element holds; empty where there is none."""
    rest = text.partition(f"<{tag}>")[2]
    return rest.rsplit(f"</{tag}>", 1)[0].strip()


def without_paste_tags(text: str) -> str:
    """A prompt as it was typed and pasted, without the tags around each long paste."""
    if "<pasted_content id=" not in text or "</pasted_content" not in text:
        return text
    return "\n".join(filter(None, re.split(_PASTE_TAG, text)))


def is_mail(text: str) -> bool:
    return text.startswith((MAIL_PREAMBLE, CHANNEL_OPENING)) or opening_tag(text) in MAIL_TAGS


def without_boilerplate(mail: str) -> str:
    """Mail that has no tags, without what the client says before and after it."""
    if mail.startswith(MAIL_PREAMBLE):
        mail = mail.partition(":")[2].lstrip()
    return mail.rsplit(_MAIL_CLOSING, 1)[0]


def wrapped_messages(text: str) -> list[WrappedMessage]:
    opening = re.compile(rf'<({"|".join(MAIL_TAGS)}|channel(?= source=))((?: [\w-]+="[^"]*")*)>')
    found, position = [], 0
    while match := opening.search(text, position):
        end = text.find(f"</{match[1]}>", match.end())
        position = len(text) if end < 0 else end
        attributes = dict(re.findall(r' ([\w-]+)="([^"]*)"', match[2]))
        sender = next(filter(None, map(attributes.get, _SENDER_ATTRIBUTES)), None)
        body = text[match.end() : position].removeprefix("\n").removesuffix("\n")
        summary, color = attributes.get("summary"), attributes.get("color")
        found.append(WrappedMessage(sender, body, summary, color, match[1] == MAIL_TAGS[0]))
    return found
