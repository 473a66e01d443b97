"""Bringing an odd record into the shape that the client writes, so that one decoder reads all.

Odd are the lines of stream-json output, records in the shapes of the old spec, and any record
with a field of an unexpected type.
"""

from functools import cache
from typing import Any, get_args

from msgspec import Struct, ValidationError, json, structs

from claudefs.base import codec
from claudefs.base.codec import Json, as_object, as_text
from claudefs.base.disk.salvage import Fault
from claudefs.base.times import as_timestamp
from claudefs.transcript.records import Record, blocks_of

# Types that the spec describes and no client was seen to write.
SPEC_TYPES = frozenset({"message", "tool-use", "tool_use", "tool-result", "tool_result"})
_STREAM_FIELDS = {
    "session_id": "sessionId",
    "request_id": "requestId",
    "tool_use_result": "toolUseResult",
    "written_at": "timestamp",
    "claude_code_version": "version",
    "isSynthetic": "isMeta",
}

decode_record = json.Decoder(Record, strict=False).decode  # which takes "5" and 5.0 for 5


def is_usual(record: Record) -> bool:
    """Whether a record that the decoder took needs no reshaping."""
    if record.timestamp is not None and as_timestamp(record.timestamp) is not record.timestamp:
        return False
    if record.stream_session is not None and record.session_id is None:
        return False
    kind = record.type
    return record.message is not None if kind in ("assistant", "user") else kind not in SPEC_TYPES


def reshaped(fields: Json) -> tuple[Record, Fault | None]:
    """Make a record of any JSON object, and say what was wrong with it."""
    fault = None
    if "session_id" in fields and "sessionId" not in fields:
        _from_stream(fields)
    if as_text(fields.get("type")) in SPEC_TYPES:
        _from_spec(fields)
    if fields.get("type") in ("assistant", "user"):
        if type(fields.get("message")) is not dict:
            fields["message"] = {"content": fields.get("message", fields.get("content"))}
        fields["message"]["content"] = blocks_of(fields["message"].get("content"))
    if (written := fields.get("timestamp")) is not None:
        fields["timestamp"] = as_timestamp(written)
        # Text without a digit is a placeholder that someone put there on purpose.
        if not fields["timestamp"] and type(written) is str and any(map(str.isdigit, written)):
            fault = Fault("invalid", f"the timestamp {written[:40]!r} is not an ISO 8601 time")
    try:
        record = decode_record(codec.dumps(fields))
    except ValidationError:
        record = decode_record(codec.dumps(_well_typed(fields, Record)))
    record.loaded = fields
    return record, fault


def _well_typed(fields: Json, struct: type[Struct]) -> Json:
    """Those of a struct's fields, at any depth, whose values have the declared types."""
    kept = {}
    for name, (decoder, inner) in _declared(struct).items():
        if name not in fields:
            continue
        value = fields[name]
        if inner and type(value) is dict:
            value = _well_typed(value, inner)
        elif inner and type(value) is list:
            value = [_well_typed(item, inner) for item in value if type(item) is dict]
        try:
            decoder.decode(codec.dumps(value))
        except ValidationError:
            continue
        kept[name] = value
    return kept


@cache
def _declared(struct: type[Struct]) -> dict[str, tuple[json.Decoder[Any], type[Struct] | None]]:
    """By its key, the decoder of each field, and the struct that the field holds, if any."""

    def struct_in(annotation: Any) -> type[Struct] | None:
        if isinstance(annotation, type) and issubclass(annotation, Struct):
            return annotation
        return next(filter(None, map(struct_in, get_args(annotation))), None)

    return {
        each.encode_name: (json.Decoder(each.type, strict=False), struct_in(each.type))
        for each in structs.fields(struct)
    }


def _from_stream(fields: Json) -> None:
    """Give a line of `claude -p --output-format stream-json` the fields of a transcript's."""
    for theirs, ours in _STREAM_FIELDS.items():
        if theirs in fields:
            fields.setdefault(ours, fields[theirs])
    if call := as_text(fields.get("parent_tool_use_id")):
        fields["isSidechain"], fields["agentId"] = True, as_text(fields.get("agent_id")) or call
    if tokens := as_object(fields.get("compact_metadata")).get("pre_tokens"):
        fields["compactMetadata"] = {"preTokens": tokens}


def _from_spec(record: Json) -> None:
    """Turn a record in the spec's shape into the `user` or `assistant` record it stands for."""
    data = as_object(record.get("data"))
    fields = {**record, **data, **as_object(data.get("message") or record.get("message"))}

    def first(*names: str) -> Any:
        return next((fields[name] for name in names if fields.get(name) is not None), None)

    call = first("toolUseID", "tool_use_id", "id")
    if record["type"] == "message":
        role = "user" if first("role", "type") in ("user", "human") else "assistant"
        content = first("content", "text", "message")
    elif record["type"].endswith("use"):
        name, arguments = first("name", "toolName", "tool"), first("input", "toolInput", "args")
        role = "assistant"
        content = [{"type": "tool_use", "id": call, "name": name, "input": arguments}]
    else:
        result = {"type": "tool_result", "tool_use_id": call, "is_error": first("is_error")}
        role, content = "user", [{**result, "content": first("content", "output", "result")}]
    record["type"] = role
    record["message"] = {
        "content": content,
        "model": first("model"),
        "usage": first("usage"),
        "id": first("id") if "usage" in fields else None,
    }
