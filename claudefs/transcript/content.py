"""A message's content: the text and events of its blocks, and the client's tags within them.

Everything here takes linear time.
"""

import re
from typing import Any, NamedTuple

from claudefs.base import codec
from claudefs.base.codec import Json, as_object, as_text
from claudefs.model.events import Event
from claudefs.transcript import frames
from claudefs.transcript.gist import said_by
from claudefs.transcript.records import Block, blocks_of

MAIL_TAGS = ("teammate-message", "cross-session-message", "agent-message")
CHANNEL_OPENING = "<channel source="  # a bare <channel> is more likely a feed that was pasted

_MAIL_TAG = "|".join(MAIL_TAGS)
_SENDER_ATTRIBUTES = ("teammate_id", "from", "source")
_PASTE_TAG = r'\n?</?pasted_content(?: id="[^"\n]{0,40}")?>\n?'
IMAGE = "[image]"
DOCUMENT_BLOCKS = ("document", "search_result")
_QUOTE = ord('"')

# The fields of a block that hold words, or further blocks, in the order in which to read them.
_FIELDS = (
    "title", "url", "uri", "source", "text", "tool_name", "stdout", "stderr", "error_code",
    "error_message", "content", "resource", "tool_references",
)  # fmt: skip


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
    """Whether a text opens with a message in the client's tags."""
    return text.startswith(CHANNEL_OPENING) or opening_tag(text) in MAIL_TAGS


def mail_as_sent(delivered: str) -> str:
    """A message without the backslash that the client puts into each of its own tags there."""
    if "<\\" in delivered:
        delivered = re.sub(rf"(?i)<\\(?=/?(?:{_MAIL_TAG}|channel))", "<", delivered)
    return frames.as_reported(delivered)


def wrapped_messages(text: str) -> list[WrappedMessage]:
    opening = re.compile(rf'<({_MAIL_TAG}|channel(?= source=))((?: [\w-]+="[^"]*")*)>')
    found, position = [], 0
    while match := opening.search(text, position):
        end = text.find(f"</{match[1]}>", match.end())
        position = len(text) if end < 0 else end
        attributes = {
            name: frames.unescaped(value)
            for name, value in re.findall(r' ([\w-]+)="([^"]*)"', match[2])
        }
        sender = next(filter(None, map(attributes.get, _SENDER_ATTRIBUTES)), None)
        body = mail_as_sent(text[match.end() : position].removeprefix("\n").removesuffix("\n"))
        summary, color = attributes.get("summary"), attributes.get("color")
        found.append(WrappedMessage(sender, body, summary, color, match[1] == MAIL_TAGS[0]))
    return found


def joined(*parts: Any, separator: str = " ") -> str:
    """Those of the parts that are text and not empty, as one text."""
    if len(parts) == 1:
        return parts[0] if type(parts[0]) is str else ""
    return separator.join(filter(None, map(as_text, parts)))


def content_text(content: Any) -> str:
    """All the words in a message's or a result's content, one piece to a line."""
    if type(content) is str:
        return content
    texts: list[Any] = []
    has_image, pending = False, [content]
    while pending:
        part = pending.pop()
        if type(part) is str:
            texts.append(part)
        elif type(part) is list:
            pending += reversed(part)
        elif type(part) is dict:
            if part.get("type") == "image":
                has_image = True
            elif part.get("type") == "text":
                texts.append(part.get("text") or part.get("data"))  # `data` in a document
            else:
                pending += (part[name] for name in reversed(_FIELDS) if name in part)
    return joined(*texts, separator="\n") or (IMAGE if has_image else "")


def result_event(block: Block, *, with_text: bool = True) -> Event:
    """The event of a result. Without `with_text`, a plain success may lack its text."""
    event = Event(kind="tool_result", tool_use_id=block.tool_use_id or None)
    if with_text or block.is_error or memoryview(block.content)[0] != _QUOTE:
        content = codec.loads_leniently(block.content)
        event.text = content_text(content)
        event.is_error = block.is_error or _is_server_failure(content)
    return event


def _is_server_failure(content: Any) -> bool:
    """A tool that the API runs has no `is_error`. Its result's type or exit status tells."""
    if type(content) is str:
        return False
    outcome = as_object(next(iter(blocks_of(content)), None))
    return str(outcome.get("type")).endswith("_error") or outcome.get("return_code", 0) != 0


def other_event(block: Json) -> Event:
    """The event of a block that is neither text, nor a call, nor a result."""
    subtype = as_text(block.get("type"))
    if subtype == "compaction":
        return Event(kind="compaction", text=content_text(block), subtype="summary")
    if subtype in DOCUMENT_BLOCKS:
        return Event(kind="system", text=content_text(block), subtype=subtype)
    return Event(kind="meta", text=joined(block.get("text")) or said_by(block), subtype=subtype)
