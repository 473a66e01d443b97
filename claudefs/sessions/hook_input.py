"""The JSON that the client gives to a hook or a statusline, where it stands for a session."""

import io
import time
from codecs import BOM_UTF8
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from claudefs import codec
from claudefs.codec import as_object, as_text
from claudefs.disk.files import MAX_DOCUMENT
from claudefs.transcript.classify import classify
from claudefs.transcript.file import Transcript

_GRACE_SECONDS = 1  # less than the client allows its most hurried hook
_PAUSE_SECONDS = 0.01
_NOT_SAID = ("thinking", "tool_call")


class HookInput(NamedTuple):
    """The session that a hook was called for, and the subagent within it, if any."""

    session_id: str | None
    path: str | None
    agent_id: str | None
    agent_path: str | None
    last_reply: str | None  # at a Stop, where it is empty if the client does not tell it


def read_start(source: BinaryIO) -> bytes:
    """Read the first line of a stream, or all of one JSON object that is spread over lines.

    A transcript may come from a writer that is still at work, so this never waits for its end.
    """
    start = io.BytesIO()
    line = b"\n"
    while line and not line.removeprefix(BOM_UTF8).strip() and start.tell() < MAX_DOCUMENT:
        start.write(line := source.readline(MAX_DOCUMENT))
    line = line.removeprefix(BOM_UTF8).strip()
    if line.startswith(b"{") and not line.endswith(b"}"):
        while start.tell() < MAX_DOCUMENT and (line := source.readline(MAX_DOCUMENT)):
            start.write(line)
            if line.startswith(b'{"'):  # a record, after one that was cut short
                break
    return start.getvalue()


def as_hook_input(data: bytes) -> HookInput | None:
    """Read a hook's or a statusline's JSON. Anything else, such as a record, gives None."""
    given = {}
    if b'"transcript_path"' in data:
        with suppress(codec.DecodeError):
            given = as_object(codec.loads(data.removeprefix(BOM_UTF8)))
    if "transcript_path" not in given or "type" in given:
        return None
    keys = ("session_id", "transcript_path", "agent_id", "agent_transcript_path")
    session_id, path, agent_id, agent_path = (as_text(given.get(key)) for key in keys)
    is_stop = given.get("hook_event_name") in ("Stop", "SubagentStop")
    reply = as_text(given.get("last_assistant_message")) or ("" if is_stop else None)
    return HookInput(session_id, path, agent_id, agent_path, reply)


class GracePeriod:
    """The moment that the client is given to write what it has told a hook about."""

    def __init__(self) -> None:
        self._deadline = time.monotonic() + _GRACE_SECONDS

    def pause(self) -> bool:
        """Wait a little, and say whether there was time left to do so."""
        if time.monotonic() >= self._deadline:
            return False
        time.sleep(_PAUSE_SECONDS)
        return True


def ends_with_reply(transcript: Transcript, reply: str) -> bool:
    """Whether a file's last messages are the blocks of this reply. An empty one stands for any."""
    rest = reply.strip()
    with suppress(OSError), transcript.open() as file:
        for record in file.peek_back(file.size):
            for event in reversed(classify(record) if record.is_message else []):
                said = event.text.strip()
                is_text = record.type == "assistant" and event.kind not in _NOT_SAID
                if not is_text or (rest and not rest.endswith(said)):
                    return False
                rest = rest.removesuffix(said).rstrip()
                if not rest:
                    return True
    return False
