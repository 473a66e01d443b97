"""Finding the lines that can give a wanted event, without decoding them. Workers run this.

The sieve only skips. It keeps every line that it does not understand, and every line on which
the events of a kept one depend. A test holds the result equal to reading everything.
"""

import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from msgspec import MsgspecError, Raw, Struct, field
from msgspec.json import Decoder
from stringzilla import Str

from claudefs.disk import lines
from claudefs.disk.files import open_regular
from claudefs.disk.needles import Needles, lines_holding
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.hooks import may_hold_blocked_prompt
from claudefs.transcript.records import SPEC_TYPES
from claudefs.transcript.remarks import may_hold_remark

Span = tuple[int, int]  # whole lines, from one offset to another

_MODELS_KINDS = frozenset({"reply", "thinking", "tool_call", "tool_result"})
_INPUT_KINDS = frozenset({"prompt", "command", "message"})


class _Block(Struct, gc=False):
    type: str = ""
    id: str | None = None
    name: str | None = None
    tool_use_id: str | None = None
    is_error: bool | None = None
    content: Raw = Raw()


class _Message(Struct, gc=False):
    content: list[_Block] | str = ""


class _Outcome(Struct, gc=False):
    answers: Any = None


class _Typed(Struct, gc=False):
    type: str = ""


class _Line(Struct, gc=False):
    type: str
    subtype: str | None = None
    uuid: str | None = None
    message: _Message | None = None
    attachment: _Typed | None = None
    outcome: _Outcome | str | list[Raw] | None = field(default=None, name="toolUseResult")
    stream_outcome: Raw = field(default=Raw(), name="tool_use_result")


decode_line = Decoder(_Line).decode
NOT_UNDERSTOOD = (MsgspecError, ValueError, RecursionError, MemoryError)  # what that may raise


class Job(NamedTuple):
    path: str
    start: int
    end: int


def sift(wanted: EventFilter, job: Job) -> list[Span]:
    """The spans of a file that are worth decoding. Of an unreadable one, that is all."""
    spans: list[Span] = []
    sieve = Sieve(wanted)

    def keep(start: int, end: int) -> None:
        if spans and spans[-1][1] == start:
            start = spans.pop()[0]
        spans.append((start, end))

    with suppress(OSError), open_regular(job.path) as file:
        for offset, end, line in _candidates(wanted, file, job):
            try:
                is_kept = line is None or sieve.keeps(decode_line(line), line)
            except NOT_UNDERSTOOD:
                is_kept = True
            if is_kept:
                keep(offset, end)
        return spans
    return [(job.start, job.end)]


def _candidates(
    wanted: EventFilter, file: io.RawIOBase, job: Job
) -> Iterator[tuple[int, int, Str]]:
    """Every line; or, for the calls of tools that are named in full, those that hold a name."""
    are_names = all(re.fullmatch(r"[\w-]{1,100}", tool, re.ASCII) for tool in wanted.tools)
    if wanted.tools and are_names and "tool_result" not in wanted.kinds:
        names = Needles(tuple(f'"{tool}"'.encode() for tool in wanted.tools), folded=True)
        yield from lines_holding(file, names, job.start, job.end)
        return
    for offset, batch in lines.batches(file, job.start, job.end):
        if batch is None:
            yield next(lines.forward(file, offset, job.end))
        for line in batch or ():
            yield offset, offset + len(line), line
            offset += len(line)


class Sieve:
    """Keeps the lines that can give a wanted event, and those with a call of one of `also`."""

    def __init__(self, wanted: EventFilter, also: Collection[str] = ()) -> None:
        self._also = also
        self._kinds, self._only_errors = wanted.kinds, wanted.errors
        self._takes_tool = cache(wanted.takes_tool)
        # Only calls and results have a tool.
        self._other_kinds = set() if wanted.tools else wanted.kinds - _MODELS_KINDS
        self._takes_speech = not wanted.tools
        self._other_tools_calls: set[str | None] = set()

    def keeps(self, line: _Line, raw: Str) -> bool:
        if line.type in SPEC_TYPES:
            return True
        if line.type not in ("assistant", "user"):
            return bool(self._other_kinds) and self._keeps_bookkeeping(line, raw)
        if line.message is None:
            return True
        blocks = line.message.content
        if isinstance(blocks, str) or not blocks:
            return line.type == "assistant" or bool(self._other_kinds)
        if line.type == "assistant":
            kept = [self._keeps_models_block(block) for block in blocks]  # it notes every call
            return any(kept)
        if len(blocks) == 1 and blocks[0].type == "tool_result":
            return self._keeps_result(line, blocks[0], raw)
        return True

    def _keeps_bookkeeping(self, line: _Line, raw: Str) -> bool:
        is_queued = line.attachment is not None and line.attachment.type == "queued_command"
        if is_queued or line.type == "queue-operation":
            return True  # Which of these gives the events depends on all of them.
        if line.type in ("attachment", "progress"):
            return not self._other_kinds.isdisjoint(("hook", "meta"))
        if line.type in ("system", "result"):
            if self._other_kinds <= _INPUT_KINDS:
                return line.subtype == "local_command" or may_hold_blocked_prompt(raw)
            return True
        return "meta" in self._other_kinds

    def _keeps_models_block(self, block: _Block) -> bool:
        if block.type == "thinking":
            return self._takes_speech and "thinking" in self._kinds and not self._only_errors
        if block.type == "text":  # The client writes errors and remarks in the model's place.
            return self._takes_speech and not self._kinds.isdisjoint(("reply", "error", "system"))
        if block.type != "tool_use" or block.name in self._also:
            return True
        if not self._takes_tool(block.name):
            self._other_tools_calls.add(block.id)
            return False
        self._other_tools_calls.discard(block.id)
        return not self._kinds.isdisjoint(("tool_call", "tool_result"))

    def _keeps_result(self, line: _Line, block: _Block, raw: Str) -> bool:
        if "prompt" in self._other_kinds and (
            line.stream_outcome or may_hold_remark(raw, block.is_error, line.outcome)
        ):
            return True
        if "tool_result" not in self._kinds or block.tool_use_id in self._other_tools_calls:
            return False
        is_plain = bytes(memoryview(block.content)[:1]) == b'"'  # else it may be a server's failure
        return bool(block.is_error) or not (self._only_errors and is_plain)
