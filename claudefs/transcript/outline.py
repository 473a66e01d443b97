"""The few fields of a record that a summary needs.

Nearly all of a transcript's bytes are text that a listing never looks at. msgspec passes
over them without building them, at twice the speed of decoding. A line that it does not
take, or that may be damaged, is read in full, and `outline_of` gives the same outline.
Bytes that are not UTF-8 go unnoticed in what is passed over, where they change no summary.
"""

import re
from functools import cache
from operator import attrgetter
from typing import Annotated, Any

from msgspec import Meta, MsgspecError, Raw, Struct, to_builtins
from msgspec.json import Decoder
from msgspec.structs import replace

from claudefs.codec import Json, as_count, as_object, as_objects, as_text, look_too_deep
from claudefs.times import are_timestamps
from claudefs.transcript.records import SPEC_TYPES, blocks_of

_Count = Annotated[int, Meta(ge=0, lt=1 << 40)]


class _Part(Struct, gc=False):
    pass


class CacheCreation(_Part):
    ephemeral_1h_input_tokens: _Count = 0


class ServerTools(_Part):
    web_search_requests: _Count = 0


class Tokens(_Part):
    input_tokens: _Count = 0
    output_tokens: _Count = 0
    cache_creation_input_tokens: _Count = 0
    cache_read_input_tokens: _Count = 0
    cache_creation: CacheCreation | None = None
    server_tool_use: ServerTools | None = None
    speed: str | None = None
    inference_geo: str | None = None
    type: str | None = None
    model: str | None = None
    iterations: "list[Tokens] | None" = None


class Block(_Part):
    type: str = ""
    text: str | None = None


class Body(_Part):
    id: str | None = None
    model: str | None = None
    content: list[Block] | str = ""
    usage: Tokens | None = None


class ToolOutcome(_Part, rename="camel"):
    plan: str | None = None
    file_path: str | None = None


class Attachment(_Part, rename="camel"):
    type: str | None = None
    plan_file_path: str | None = None


class Outline(_Part, rename="camel"):
    type: str
    subtype: str | None = None
    uuid: str | None = None
    timestamp: str | None = None
    slug: str | None = None
    git_branch: str | None = None
    version: str | None = None
    request_id: str | None = None
    is_sidechain: bool = False
    is_api_error_message: bool = False
    message: Body | None = None
    tool_use_result: ToolOutcome | str | list[Raw] | None = None
    attachment: Attachment | None = None
    # Only for `as_record`.
    session_id: Any = None
    cwd: Any = None
    forked_from: Any = None
    origin: Any = None
    is_meta: Any = None
    is_compact_summary: Any = None
    prompt_source: Any = None
    plan_content: Any = None


_MESSAGES = {"user", "assistant"}
_decode = Decoder(Outline).decode


def read_outlines(lines: list[bytes]) -> list[Outline] | None:
    """The outlines of lines that are each one sound record in the client's own form."""
    try:
        outlines = list(map(_decode, lines))
    except (MsgspecError, ValueError, RecursionError, MemoryError):
        return None
    kinds = set(map(attrgetter("type"), outlines))
    bare = {outline.type for outline in outlines if outline.message is None}
    if bare & _MESSAGES or kinds & SPEC_TYPES:
        return None
    times = [outline.timestamp for outline in outlines if outline.timestamp is not None]
    return outlines if are_timestamps(times) and not look_too_deep(lines) else None


def as_record(outline: Outline) -> Json:
    """As much of a record as says whose it is and, of a prompt, what was typed.

    This spares decoding pasted images.
    """
    record: Json = to_builtins(replace(outline, tool_use_result=None))
    return record


def outline_of(record: Json) -> Outline:
    """From a tidied record, in which any field may be of the wrong type."""
    message = as_object(record.get("message"))
    usage, blocks = message.get("usage"), blocks_of(message.get("content"))
    return Outline(
        type=record["type"],
        **_texts(record, "subtype uuid timestamp slug gitBranch version requestId"),
        is_sidechain=record.get("isSidechain") is True,
        is_api_error_message=record.get("isApiErrorMessage") is True,
        message=Body(
            **_texts(message, "id model"),
            content=[Block(as_text(block.get("type")) or "") for block in blocks],
            usage=_tokens(usage, usage.get("iterations")) if type(usage) is dict else None,
        ),
        tool_use_result=ToolOutcome(**_texts(record.get("toolUseResult"), "plan filePath")),
        attachment=Attachment(**_texts(record.get("attachment"), "type planFilePath")),
    )


def _tokens(usage: Json, iterations: Any) -> Tokens:
    return Tokens(
        **_counts(usage, "input_tokens output_tokens"),
        **_counts(usage, "cache_creation_input_tokens cache_read_input_tokens"),
        **_texts(usage, "speed inference_geo type model"),
        cache_creation=CacheCreation(
            **_counts(usage.get("cache_creation"), "ephemeral_1h_input_tokens")
        ),
        server_tool_use=ServerTools(**_counts(usage.get("server_tool_use"), "web_search_requests")),
        iterations=[_tokens(iteration, None) for iteration in as_objects(iterations)],
    )


def _texts(fields: Any, names: str) -> Json:
    return {attribute: as_text(as_object(fields).get(key)) for key, attribute in _spellings(names)}


def _counts(fields: Any, names: str) -> Json:
    return {name: as_count(as_object(fields).get(name)) for name in names.split()}


@cache
def _spellings(names: str) -> list[tuple[str, str]]:
    return [(name, re.sub("([A-Z])", r"_\1", name).lower()) for name in names.split()]
