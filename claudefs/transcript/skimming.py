"""Reading what a sieve keeps of a transcript, with its titles and the uuids of all its records."""

from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct
from msgspec.json import Decoder
from stringzilla import Str

from claudefs.codec import as_text
from claudefs.disk import lines
from claudefs.disk.jsonl import Entry
from claudefs.errors import ignore
from claudefs.transcript.records import SYNTHETIC_MODEL, RecordFile
from claudefs.transcript.sieve import NOT_UNDERSTOOD, Sieve, decode_line

TITLE_TYPES = ("custom-title", "ai-title")

_ALWAYS_KEPT = frozenset({*TITLE_TYPES, "summary"})


class PlainReply(NamedTuple):
    """A record that is one reply and no copy, as most of those that are kept are."""

    offset: int
    identity: str
    text: str


class _Text(Struct, gc=False):
    type: Literal["text"]
    text: str


class _Message(Struct, gc=False):
    model: str
    content: tuple[_Text]


class _Reply(Struct, gc=False, rename="camel"):
    uuid: Annotated[str, Meta(min_length=32)]
    message: _Message
    forked_from: None = None
    is_api_error_message: bool = False


_decode_reply = Decoder(_Reply).decode


def skim(
    file: RecordFile, start: int, end: int, sieve: Sieve, uuids: list[str]
) -> Iterator[Entry | PlainReply]:
    """Yield the records between two offsets that may be wanted, and add every uuid to `uuids`."""
    for offset, batch in lines.batches(file.file, start, end):
        for raw in batch or ():
            try:
                line = decode_line(raw)
            except NOT_UNDERSTOOD:
                entries = file.decode(offset, bytes(raw), ignore)
                uuids += filter(None, (as_text(record.get("uuid")) for _, _, record in entries))
                yield from entries
            else:
                if line.uuid:
                    uuids.append(line.uuid)
                blocks = line.message.content if line.type == "assistant" and line.message else ""
                opens_with_text = isinstance(blocks, list) and blocks and blocks[0].type == "text"
                if opens_with_text and (reply := _plain_reply(offset, raw)):
                    yield reply
                elif line.type in _ALWAYS_KEPT or sieve.keeps(line, raw):
                    yield from file.decode(offset, bytes(raw), ignore)
            offset += len(raw)


def _plain_reply(offset: int, raw: Str) -> PlainReply | None:
    """Take a reply without decoding and classifying its record. A test holds the two equal."""
    try:
        reply = _decode_reply(raw)
    except NOT_UNDERSTOOD:
        return None
    if reply.is_api_error_message or reply.message.model == SYNTHETIC_MODEL:
        return None
    return PlainReply(offset, reply.uuid, reply.message.content[0].text)
