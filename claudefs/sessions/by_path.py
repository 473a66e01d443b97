"""The transcript at a path, in a stream, or named by the JSON that a hook or a statusline gets."""

import atexit
import io
import os
import sys
import time
from codecs import BOM_UTF8
from contextlib import suppress
from typing import NamedTuple

from claudefs.base import codec
from claudefs.base.codec import as_object, as_text
from claudefs.base.disk.files import STDIN, Stream, open_any, open_regular
from claudefs.base.errors import ClaudefsError, UsageError, ignore
from claudefs.base.root import Root
from claudefs.sessions.locating import agents_of, session_file, transcript_at
from claudefs.sessions.piped import read_piped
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
    """A short wait for the client to write the reply that it has told a hook about."""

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


class UnwrittenError(UsageError):
    """The client has named a session or a subagent whose transcript it has not written."""

    def __init__(self, session_id: str, agent_id: str | None = None) -> None:
        which = f"subagent {agent_id}" if agent_id else f"session {session_id}"
        super().__init__(f"{which} has no transcript yet")
        self.session_id = session_id


def at_path(name: str) -> Transcript:
    """The transcript in the file that a person named."""
    path = os.path.abspath(os.path.expanduser(name))
    try:
        with open_regular(path) as file:
            return transcript_at(path, os.fstat(file.fileno()))
    except OSError as error:
        raise _cannot_open(name, error) from None


def in_stream(root: Root, name: str) -> Transcript | list[str]:
    """The transcript that a pipe holds or that its JSON names; or the sessions that it lists."""
    try:
        is_stdin = name == STDIN
        source = (root.stdin or sys.stdin.buffer) if is_stdin else io.BufferedReader(open_any(name))
        start = read_piped(source, name)
    except OSError as error:
        raise _cannot_open(name, error) from None
    found = start if isinstance(start, list) else as_hook_input(start)
    whole = "\n".join(start).encode() if isinstance(start, list) else start
    if found is None:
        return Transcript(name, stream=Stream(source, whole))
    if is_stdin:
        root.stdin = io.BytesIO(whole)  # a command that waits asks for its session again
    return found if isinstance(found, list) else _of_hook(root, found)


def rereadable(file: Transcript) -> Transcript:
    """The transcript itself or, of a stream, a copy that lasts until the program ends."""
    if not file.stream:
        return file
    import shutil  # only a stream needs these
    import tempfile

    folder = tempfile.mkdtemp(prefix="claudefs-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = os.path.join(folder, "stdin")
    with open(path, "wb") as target:
        shutil.copyfileobj(file.stream, target)
    kept = Transcript(path, status=os.stat(path))
    kept.stream_name = file.path
    return kept


def _cannot_open(name: str, error: OSError) -> ClaudefsError:
    if isinstance(error, FileNotFoundError):
        return UsageError(f"{name}: no such file")
    return ClaudefsError(f"{name}: {error.strerror}")


def _of_hook(root: Root, hook: HookInput) -> Transcript:
    """At a Stop the last reply may not be on disk yet, and is given a moment to get there."""
    grace, missing = GracePeriod(), hook.last_reply
    while missing is not None:
        if (file := _named_by(root, hook)) and ends_with_reply(file, missing):
            missing = None
        elif not grace.pause():
            break
    if file := _named_by(root, hook):  # its size may have changed since it was looked at
        if missing:
            root.on_notice("the reply that the hook was told of is not in the transcript yet")
        file.unwritten_reply = missing
        return file
    if not hook.session_id:
        raise UsageError(f"{hook.agent_path or hook.path or 'the transcript'}: no such file")
    raise UnwrittenError(hook.session_id, hook.agent_id)


def _named_by(root: Root, hook: HookInput) -> Transcript | None:
    """The hook's transcript: by its paths, or by its ids where those are stale or a container's."""
    if agent := _if_there(hook.agent_path):
        return agent
    main = _if_there(hook.path) or session_file(root, hook.session_id or "")
    if not (hook.agent_id or hook.agent_path):
        return main
    if main is None and hook.path and "\0" not in hook.path:
        main = transcript_at(os.path.abspath(hook.path))
    agents = agents_of(main, ignore) if main else []
    return next((agent for agent in agents if agent.agent_id == hook.agent_id), None)


def _if_there(path: str | None) -> Transcript | None:
    with suppress(UsageError, ValueError):
        return at_path(path) if path else None
    return None
