"""The text of content blocks, and the events of those that either side can write."""

from typing import Any

from claudefs import codec
from claudefs.codec import Json, as_object, as_text
from claudefs.model.events import Event
from claudefs.transcript.records import Block, blocks_of

IMAGE = "[image]"
DOCUMENT_BLOCKS = ("document", "search_result")
_QUOTE = ord('"')

# The fields of a block that hold words, or further blocks, in the order in which to read them.
_FIELDS = (
    "title", "url", "uri", "source", "text", "tool_name", "stdout", "stderr", "error_code",
    "error_message", "content", "resource", "tool_references",
)  # fmt: skip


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
    return Event(kind="meta", text=joined(block.get("text")), subtype=subtype)
