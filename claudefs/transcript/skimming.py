"""Decoding only the lines that may hold someone's words. Most of a transcript is tools at work."""

from collections.abc import Collection, Iterator

from msgspec import MsgspecError, Struct
from msgspec.json import Decoder
from stringzilla import contains

from claudefs.codec import as_text
from claudefs.disk import lines
from claudefs.disk.jsonl import Entry
from claudefs.errors import ignore
from claudefs.transcript.records import SPEC_TYPES, RecordFile

TITLE_TYPES = ("custom-title", "ai-title")

_ALWAYS_READ = SPEC_TYPES | {*TITLE_TYPES, "summary", "queue-operation"}


class _Block(Struct, gc=False):
    type: str
    name: str = ""
    is_error: bool | None = None


class _Message(Struct, gc=False):
    content: list[_Block] | str


class _Attachment(Struct, gc=False):
    type: str


class _Line(Struct, gc=False):
    type: str
    subtype: str | None = None
    uuid: str | None = None
    message: _Message | None = None
    attachment: _Attachment | None = None


_decode = Decoder(_Line).decode


class Skimmer:
    """Finds the records with a prompt, command, reply, mail, title or call of one of `tools`.

    It gives some others too. `uuids` has those of all the records that it has passed.
    """

    def __init__(self, tools: Collection[str]) -> None:
        self._tools = tools
        self.uuids: list[str] = []

    def read(self, file: RecordFile, start: int, end: int) -> Iterator[Entry]:
        for offset, _, line in lines.forward(file.file, start, end):
            try:
                seen = _decode(line or b"")
            except (MsgspecError, ValueError, RecursionError, MemoryError):
                entries = file.decode(offset, line, ignore)
                self.uuids += filter(None, (as_text(record.get("uuid")) for *_, record in entries))
                yield from entries
                continue
            if seen.uuid:
                self.uuids.append(seen.uuid)
            if line and self._may_have_words(seen, line):
                yield from file.decode(offset, line, ignore)

    def _may_have_words(self, seen: _Line, line: bytes) -> bool:
        if seen.type != "user" and seen.type != "assistant":
            return _is_input_or_title(seen, line)
        if seen.message is None or isinstance(seen.message.content, str):
            return True
        for block in seen.message.content:
            if block.type == "tool_result":  # a person's refusal or answers lie within one
                if block.is_error or contains(line, b'"answers"'):
                    return True
            elif block.type == "tool_use":
                if block.name in self._tools:
                    return True
            elif block.type != "thinking":
                return True
        return False


def _is_input_or_title(seen: _Line, line: bytes) -> bool:
    if seen.type == "attachment":
        return seen.attachment is not None and seen.attachment.type == "queued_command"
    if seen.type == "system":  # a prompt that a hook blocked is quoted in one
        return seen.subtype == "local_command" or b"Original prompt" in line
    return seen.type in _ALWAYS_READ
