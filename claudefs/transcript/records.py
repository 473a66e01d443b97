"""Transcript records as every other module may assume them.

After `RecordFile.tidy`, `type` is a string, `timestamp` is in the one form or absent,
and a `user` or `assistant` record has a `message` object. A line of stream-json output has
become a record too.
"""

import re
from typing import Any

from claudefs.codec import Json, as_count, as_object, as_text
from claudefs.disk.jsonl import JsonLines
from claudefs.disk.salvage import Fault
from claudefs.times import as_timestamp

# Types that the spec describes and no client was seen to write.
SPEC_TYPES = frozenset({"message", "tool-use", "tool_use", "tool-result", "tool_result"})
KNOWN_TYPES = SPEC_TYPES | {
    "user", "assistant", "system", "attachment", "progress", "summary", "queue-operation",
    "file-history-snapshot", "file-history-delta", "custom-title", "ai-title", "last-prompt",
    "agent-name", "agent-setting", "permission-mode", "mode", "cost-state", "relocated",
    "tools-used", "call-started", "declined-call", "atis-latch", "api-request",
    "api-request-blob", "api-request-shape", "api-request-route", "worktree-state", "pr-link",
    "frame-link", "bridge-session", "tag", "content-replacement", "continued-in", "agent-color",
    "fork-context-ref", "isolation-latch", "ended-by-model", "memory-mode", "attribution-snapshot",
}  # fmt: skip
NEWEST_CLIENT = (2, 1, 358)
SYNTHETIC_MODEL = "<synthetic>"
_STREAM_FIELDS = {
    "session_id": "sessionId",
    "request_id": "requestId",
    "tool_use_result": "toolUseResult",
    "written_at": "timestamp",
    "claude_code_version": "version",
    "isSynthetic": "isMeta",
}


class RecordFile(JsonLines):
    """An open transcript."""

    def is_record(self, value: Json) -> bool:
        names = ("uuid", "sessionId", "session_id", "leafUuid", "messageId")
        kind = as_text(value.get("type"))
        return kind is not None and (
            kind in ("user", "assistant") or any(name in value for name in names)
        )

    def tidy(self, record: Json) -> Fault | None:
        kind = record.get("type")
        if "session_id" in record and "sessionId" not in record:
            _from_stream(record)
        if kind == "assistant" or kind == "user":
            if type(record.get("message")) is not dict:
                record["message"] = {"content": record.get("message", record.get("content"))}
        elif type(kind) is not str:
            record["type"] = ""
        elif kind in SPEC_TYPES:
            _modernise(record)
        written = record.get("timestamp")
        if written is not None:
            record["timestamp"] = timestamp = as_timestamp(written)
            # Text without a digit is a placeholder that someone put there on purpose.
            if timestamp is None and type(written) is str and any(map(str.isdigit, written)):
                return Fault("invalid", f"the timestamp {written[:40]!r} is not an ISO 8601 time")
        return None


def is_message(record: Json) -> bool:
    return record["type"] in ("user", "assistant")


def is_sidechain(record: Json) -> bool:
    return record.get("isSidechain") is True


def blocks_of(content: Any) -> list[Json]:
    """Message content, which is a string or a list, as a list of blocks."""
    if type(content) is not list:
        content = [content]
    if len(content) == 1 and type(content[0]) is dict:  # as nearly always
        return [content[0]]
    return [
        block if type(block) is dict else {"type": "text", "text": block}
        for block in content
        if type(block) is dict or type(block) is str
    ]


def result_blocks(record: Json) -> list[Json]:
    return list(filter(is_result, blocks_of(as_object(record.get("message")).get("content"))))


def prompt_content(record: Json) -> Any:
    """The content of a prompt, whether it was sent at once or queued."""
    content = as_object(record.get("message")).get("content")
    return content or as_object(record.get("attachment")).get("prompt")


def image_data(content: Any) -> list[str]:
    """The base64 text of each image in a message's or a result's content."""
    images = (block for block in blocks_of(content) if block.get("type") == "image")
    return [as_text(as_object(image.get("source")).get("data")) or "" for image in images]


def tokens_compacted(record: Json) -> int:
    """How large the context was before a compaction; 0 where the record does not say."""
    return as_count(as_object(record.get("compactMetadata")).get("preTokens"))


def forked_from(record: Json) -> str | None:
    """The session that this record says it was copied from."""
    return as_text(as_object(record.get("forkedFrom")).get("sessionId"))


def relocated_to(record: Json) -> str | None:
    return as_text(record.get("relocatedCwd")) if record["type"] == "relocated" else None


def relocation(session_id: str, cwd: str) -> Json:
    """The record with which the client's `/cd` says that a session has moved."""
    return {"type": "relocated", "sessionId": session_id, "relocatedCwd": cwd}


def continued_in(record: Json) -> str | None:
    """The session in which a conversation that was sent to the background goes on."""
    return as_text(record.get("continuedInSessionId")) if record["type"] == "continued-in" else None


def branch_name(recorded: str | None) -> str | None:
    """A recorded git branch. The client writes `HEAD` where there is none."""
    return None if recorded == "HEAD" else recorded


def times_in(data: bytes) -> list[bytes]:
    """The timestamps in some bytes of a transcript, found without decoding them."""
    return re.findall(rb'timestamp": ?"([0-9TZ:.-]{24})"', data)


def version_numbers(version: str | None) -> tuple[int, ...]:
    """A client's version, in a form that can be compared; empty if it is none."""
    found = re.match(r"([0-9]{1,9})\.([0-9]{1,9})\.([0-9]{1,9})", version or "")
    return tuple(map(int, found.groups())) if found else ()


def leaf_summary(record: Json) -> tuple[str, str] | None:
    """Of a summary record: the uuid of the record that it describes, if any, and its text."""
    text = as_text(record.get("summary")) if record["type"] == "summary" else None
    return (as_text(record.get("leafUuid")) or "", text) if text else None


def identity(record: Json) -> str | None:
    """What a record and its copies in other files have in common."""
    uuid = as_text(as_object(record.get("forkedFrom")).get("messageUuid") or record.get("uuid"))
    if uuid is None and record.get("type") == "queue-operation" and record.get("timestamp"):
        return f"{record['timestamp']} {record.get('sessionId')} {record.get('operation')}"
    if uuid is None or len(uuid) >= 32:
        return uuid
    # Short ids come from other writers, and recur in unrelated files.
    timestamp = record.get("timestamp")
    return f"{uuid} {timestamp}" if timestamp else None


def _from_stream(record: Json) -> None:
    """Give a line of `claude -p --output-format stream-json` the fields of a transcript's."""
    for theirs, ours in _STREAM_FIELDS.items():
        if theirs in record:
            record.setdefault(ours, record[theirs])
    if call := as_text(record.get("parent_tool_use_id")):
        record["isSidechain"], record["agentId"] = True, as_text(record.get("agent_id")) or call
    if tokens := as_object(record.get("compact_metadata")).get("pre_tokens"):
        record["compactMetadata"] = {"preTokens": tokens}


def _modernise(record: Json) -> None:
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


def is_result(block: Json) -> bool:
    kind = block.get("type")
    return type(kind) is str and kind.endswith("tool_result")
