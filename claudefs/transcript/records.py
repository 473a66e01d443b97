"""The record: one line of a transcript, decoded.

The structs declare the fields that are read of most records, and decoding passes over the rest.
`Record.get` reads any other field, so a new kind of record needs no declaration here. A declared
field that holds the wrong type counts as absent.
"""

import re
from typing import Annotated, Any

from msgspec import Meta, Raw, Struct, field
from stringzilla import hash as hash_text

from claudefs.base import codec
from claudefs.base.codec import Json, as_count, as_object, as_text

NEWEST_CLIENT = (2, 1, 358)
SYNTHETIC_MODEL = "<synthetic>"

_Count = Annotated[int, Meta(ge=0, lt=1 << 40)]
SHORTEST_UUID = 32


class Part(Struct, gc=False):
    """A part of a record."""


class CacheCreation(Part):
    ephemeral_5m_input_tokens: _Count = 0
    ephemeral_1h_input_tokens: _Count = 0


class ServerTools(Part):
    web_search_requests: _Count = 0


class Tokens(Part):
    """The `usage` of a response, or one of its iterations."""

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

    @property
    def cache_write(self) -> int:
        """Clients before 2.1.152 log a total of 0 where the API gave only the nested counts."""
        if self.cache_creation_input_tokens or not (nested := self.cache_creation):
            return self.cache_creation_input_tokens
        return nested.ephemeral_5m_input_tokens + nested.ephemeral_1h_input_tokens

    @property
    def prompt_size(self) -> int:
        return self.input_tokens + self.cache_write + self.cache_read_input_tokens


class Block(Part):
    """A content block. A result's `content` is most of a transcript, and is decoded on demand."""

    type: str = ""
    text: str | None = None
    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    tool_use_id: str | None = None
    content: Raw = Raw(b"null")
    is_error: bool | None = None

    @property
    def is_result(self) -> bool:
        return self.type.endswith("tool_result")


class Message(Part):
    model: str | None = None
    id: str | None = None
    content: list[Block] | str | None = None
    usage: Tokens | None = None


class Outcome(Part, rename="camel"):
    """The client's own, structured account of a tool's result."""

    file_path: str | None = None
    plan: str | None = None
    answers: Any = None
    agent_id: str | None = None
    git_operation: Any = None
    bash_edit_diff: Any = None
    background_task_id: str | None = None
    return_code_interpretation: str | None = None
    staged: bool | None = None


class Attachment(Part, rename="camel"):
    type: str | None = None
    plan_file_path: str | None = None


class Progress(Part, rename="camel"):
    type: str | None = None
    hook_name: str | None = None
    command: str | None = None
    agent_id: str | None = None
    message: Raw = Raw(b"null")  # a subagent's record, which makes no events


class Origin(Part):
    """Who sent the text of a `user` record."""

    kind: str | None = None
    subkind: str | None = None
    sender: str | None = field(default=None, name="from")
    body: str | None = None


class Fork(Part, rename="camel"):
    """Where /branch copied a record from."""

    session_id: str | None = None
    message_uuid: str | None = None


class Record(Part, rename="camel", kw_only=True):
    """The fields stand in the client's order, in which the decoder finds them soonest."""

    parent_uuid: str | None = None
    is_sidechain: bool | None = None
    team_name: str | None = None
    agent_name: str | None = None
    cwd: str | None = None
    session_id: str | None = None
    version: str | None = None
    git_branch: str | None = None
    agent_id: str | None = None
    slug: str | None = None
    message: Message | None = None
    request_id: str | None = None
    attachment: Attachment | None = None
    type: str = ""
    subtype: str | None = None
    progress: Progress | None = field(default=None, name="data")
    uuid: str | None = None
    timestamp: str | None = None  # in the one form of `times`
    outcome: Outcome | str | list[Raw] | None = field(default=None, name="toolUseResult")
    fork: Fork | None = field(default=None, name="forkedFrom")
    origin: Origin | None = None
    is_meta: bool | None = None
    is_api_error_message: bool | None = None
    is_compact_summary: bool | None = None
    prompt_source: str | None = None
    turn_origin: str | None = None
    permission_mode: str | None = None
    plan_content: Any = None
    hook_text: bool | None = None
    user_feedback: str | None = None
    tool_call_ended: str | None = None
    stream_session: Any = field(default=None, name="session_id")
    # The decoder fills these in. No file has keys of these names.
    offset: int = field(default=0, name="claudefs offset")  # where its line starts
    raw: bytes = field(default=b"", name="claudefs raw")  # its own bytes
    is_damaged: bool = field(default=False, name="claudefs damaged")  # its line lost something
    loaded: Json | None = field(default=None, name="claudefs loaded")

    @property
    def fields(self) -> Json:
        """The whole record as plain JSON, which takes decoding its line again."""
        if self.loaded is None:
            self.loaded = as_object(codec.loads_leniently(self.raw))
        return self.loaded

    def get(self, name: str) -> Any:
        """A field that is not declared, by the name that the client gives it."""
        return self.fields.get(name)

    @property
    def is_message(self) -> bool:
        return self.type == "assistant" or self.type == "user"

    @property
    def stop_reason(self) -> object:
        """Why the model's response ended. Older clients do not say."""
        return as_object(self.get("message")).get("stop_reason")

    @property
    def is_of_stream(self) -> bool:
        """Whether it is a message of stream-json output. Those are all decoded as plain JSON."""
        return self.loaded is not None and "parent_tool_use_id" in self.loaded

    @property
    def blocks(self) -> list[Block]:
        """The content of its message, which is stored as a string or as a list."""
        content = self.message and self.message.content
        return [Block("text", content)] if isinstance(content, str) else content or []

    @property
    def plain_blocks(self) -> list[Json]:
        """The same blocks with all their fields."""
        return blocks_of(as_object(self.get("message")).get("content"))

    @property
    def identity(self) -> int:
        """A hash of what the record has in common with its copies; 0 if it has nothing."""
        name = (self.fork and self.fork.message_uuid) or self.uuid
        if name and len(name) >= SHORTEST_UUID:
            return hash_text(name)  # type: ignore[no-any-return]
        if not name and self.type == "queue-operation":
            name = f"{self.session_id} {self.get('operation')}"
        # Short ids come from other writers, and recur in unrelated files.
        return id_hash(f"{name} {self.timestamp}") if name and self.timestamp else 0

    @property
    def forked_from(self) -> str | None:
        """The session that it says it was copied from."""
        return (self.fork and self.fork.session_id) or None


def id_hash(name: str) -> int:
    """64 bits that stand for an id, the same in every process."""
    return int(hash_text(name))


def blocks_of(content: Any) -> list[Json]:
    """Any JSON that stands where content belongs, as a list of blocks."""
    return [
        block if type(block) is dict else {"type": "text", "text": block}
        for block in (content if type(content) is list else [content])
        if type(block) is dict or type(block) is str
    ]


def prompt_content(record: Record) -> Any:
    """The content of a prompt, whether it was sent at once or queued."""
    return record.plain_blocks or as_object(record.get("attachment")).get("prompt")


def result_content(record: Record, call_id: str | None) -> Any:
    """The content of the record's result for this call."""
    results = (each for each in record.blocks if each.is_result and each.tool_use_id == call_id)
    return next((codec.loads_leniently(block.content) for block in results), None)


def image_data(content: Any) -> list[str]:
    """The base64 text of each image in a message's or a result's content."""
    images = (block for block in blocks_of(content) if block.get("type") == "image")
    return [as_text(as_object(image.get("source")).get("data")) or "" for image in images]


def tokens_compacted(record: Record) -> int:
    """How large the context was before a compaction; 0 where the record does not say."""
    return as_count(as_object(record.get("compactMetadata")).get("preTokens"))


def relocated_to(record: Record) -> str | None:
    return as_text(record.get("relocatedCwd")) if record.type == "relocated" else None


def relocation(session_id: str, cwd: str) -> Json:
    """The record with which the client's `/cd` says that a session has moved."""
    return {"type": "relocated", "sessionId": session_id, "relocatedCwd": cwd}


def renaming(session_id: str, title: str) -> list[Json]:
    """The records of the client's `/rename`: one for its prompt bar, and one for its picker."""
    return [
        {"type": "agent-name", "agentName": title, "sessionId": session_id},
        {"type": "custom-title", "customTitle": title, "sessionId": session_id},
    ]


def continued_in(record: Record) -> str | None:
    """The session in which a conversation that was sent to the background goes on."""
    return as_text(record.get("continuedInSessionId")) if record.type == "continued-in" else None


def leaf_summary(record: Record) -> tuple[str, str] | None:
    """Of a summary record: the uuid of the record that it describes, if any, and its text."""
    text = as_text(record.get("summary")) if record.type == "summary" else None
    return (as_text(record.get("leafUuid")) or "", text) if text else None


def branch_name(recorded: str | None) -> str | None:
    """A recorded git branch. The client writes `HEAD` where there is none."""
    return None if recorded == "HEAD" else recorded or None


def version_numbers(version: str | None) -> tuple[int, ...]:
    """A client's version, in a form that can be compared; empty if it is none."""
    found = re.match(r"([0-9]{1,9})\.([0-9]{1,9})\.([0-9]{1,9})", version or "")
    return tuple(map(int, found.groups())) if found else ()
