"""The few fields of a record that a summary needs.

Nearly all of a transcript's bytes are text that a listing never looks at. msgspec passes
over them without building them, at twice the speed of decoding. A line that it does not
take, or that may be damaged, is read in full, and `outline_of` gives the same outline.
Bytes that are not UTF-8 go unnoticed in what is passed over, where they change no summary.
"""

from operator import attrgetter
from typing import Annotated, Any

from msgspec import Meta, MsgspecError, Raw, Struct, field, to_builtins
from msgspec.json import Decoder
from msgspec.structs import replace
from stringzilla import Str

from claudefs.codec import Json, as_count, as_object, as_objects, as_text, look_too_deep
from claudefs.times import are_timestamps
from claudefs.transcript.records import SPEC_TYPES, blocks_of, is_sidechain

_Count = Annotated[int, Meta(ge=0, lt=1 << 40)]


class _Part(Struct, gc=False, omit_defaults=True):
    pass


class CacheCreation(_Part):
    ephemeral_1h_input_tokens: _Count = 0


class ServerTools(_Part):
    web_search_requests: _Count = 0


class Tokens(_Part):
    input_tokens: _Count = 0
    cache_creation_input_tokens: _Count = 0
    cache_read_input_tokens: _Count = 0
    cache_creation: CacheCreation | None = None
    output_tokens: _Count = 0
    server_tool_use: ServerTools | None = None
    inference_geo: str | None = None
    iterations: "list[Tokens] | None" = None
    speed: str | None = None
    type: str | None = None
    model: str | None = None


class Block(_Part):
    type: str = ""
    text: str | None = None
    is_error: bool | None = None


class Body(_Part):
    model: str | None = None
    id: str | None = None
    content: list[Block] | str = ""
    usage: Tokens | None = None


class ToolOutcome(_Part, rename="camel"):
    plan: str | None = None
    file_path: str | None = None
    answers: Any = None


class Attachment(_Part, rename="camel"):
    type: str | None = None
    plan_file_path: str | None = None


class Outline(_Part, rename="camel", kw_only=True):
    """The common fields stand in the client's order, in which msgspec finds them soonest."""

    is_sidechain: bool = False
    cwd: Any = None
    session_id: Any = None
    version: str | None = None
    git_branch: str | None = None
    slug: str | None = None
    message: Body | None = None
    request_id: str | None = None
    type: str
    uuid: str | None = None
    timestamp: str | None = None
    tool_use_result: ToolOutcome | str | list[Raw] | None = None
    subtype: str | None = None
    attachment: Attachment | None = None
    is_api_error_message: bool = False
    stream_session: Any = field(default=None, name="session_id")
    # For `as_record`: all else that is read of a user's record. A test holds this list complete.
    forked_from: Any = None
    origin: Any = None
    is_meta: Any = None
    is_compact_summary: Any = None
    prompt_source: Any = None
    plan_content: Any = None
    hook_text: Any = None
    user_feedback: Any = None
    tool_call_ended: Any = None


_MESSAGES = {"user", "assistant"}
_decode = Decoder(Outline).decode


def read_outlines(lines: list[Str]) -> list[Outline] | None:
    """The outlines of lines that are each one record, with fields of the usual types."""
    try:
        return list(map(_decode, lines))
    except (MsgspecError, ValueError, RecursionError, MemoryError):
        return None


def can_stand_for(outlines: list[Outline], lines: list[Str]) -> bool:
    """Whether these are sound records in the client's own form, which need no tidying."""
    kinds = set(map(attrgetter("type"), outlines))
    bare = {outline.type for outline in outlines if outline.message is None}
    if bare & _MESSAGES or kinds & SPEC_TYPES:
        return False
    if any(map(attrgetter("stream_session"), outlines)) and any(map(_is_of_stream, outlines)):
        return False
    times = [outline.timestamp for outline in outlines if outline.timestamp is not None]
    return are_timestamps(times) and not look_too_deep(lines)


def _is_of_stream(outline: Outline) -> bool:
    return outline.stream_session is not None and outline.session_id is None


def as_record(outline: Outline) -> Json:
    """As much of a record as says whose it is and, of a prompt, what was typed.

    This spares decoding pasted images.
    """
    record: Json = to_builtins(replace(outline, tool_use_result=None))
    return record


def outline_of(record: Json) -> Outline:
    """The outline of a record that was decoded in full, in which any field may be of any type."""
    message = as_object(record.get("message"))
    usage, blocks = message.get("usage"), blocks_of(message.get("content"))
    outcome, attachment = (
        as_object(record.get("toolUseResult")),
        as_object(record.get("attachment")),
    )
    return Outline(
        type=record["type"],
        subtype=as_text(record.get("subtype")),
        uuid=as_text(record.get("uuid")),
        timestamp=record.get("timestamp"),
        slug=as_text(record.get("slug")),
        git_branch=as_text(record.get("gitBranch")),
        version=as_text(record.get("version")),
        request_id=as_text(record.get("requestId")),
        is_sidechain=is_sidechain(record),
        is_api_error_message=record.get("isApiErrorMessage") is True,
        message=Body(
            id=as_text(message.get("id")),
            model=as_text(message.get("model")),
            content=[
                Block(as_text(block.get("type")) or "", is_error=block.get("is_error") is True)
                for block in blocks
            ],
            usage=_tokens(usage, usage.get("iterations")) if type(usage) is dict else None,
        ),
        tool_use_result=ToolOutcome(
            as_text(outcome.get("plan")), as_text(outcome.get("filePath")), outcome.get("answers")
        ),
        attachment=Attachment(
            as_text(attachment.get("type")), as_text(attachment.get("planFilePath"))
        ),
        forked_from=record.get("forkedFrom"),
    )


def _tokens(usage: Json, iterations: Any) -> Tokens:
    written, tools = as_object(usage.get("cache_creation")), as_object(usage.get("server_tool_use"))
    return Tokens(
        input_tokens=as_count(usage.get("input_tokens")),
        output_tokens=as_count(usage.get("output_tokens")),
        cache_creation_input_tokens=as_count(usage.get("cache_creation_input_tokens")),
        cache_read_input_tokens=as_count(usage.get("cache_read_input_tokens")),
        cache_creation=CacheCreation(as_count(written.get("ephemeral_1h_input_tokens"))),
        server_tool_use=ServerTools(as_count(tools.get("web_search_requests"))),
        speed=as_text(usage.get("speed")),
        inference_geo=as_text(usage.get("inference_geo")),
        type=as_text(usage.get("type")),
        model=as_text(usage.get("model")),
        iterations=[_tokens(iteration, None) for iteration in as_objects(iterations)],
    )
