"""The transcript at a path or in a stream, and the one that a hook's JSON names."""

import atexit
import io
import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from claudefs.disk.files import open_any, open_regular
from claudefs.disk.streams import STDIN, Stream
from claudefs.errors import ClaudefsError, UsageError, ignore
from claudefs.root import Root
from claudefs.sessions.locating import agents_of, session_file, transcript_at
from claudefs.transcript.file import Transcript

if TYPE_CHECKING:
    from claudefs.sessions.hook_input import HookInput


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


def in_stream(root: Root, name: str) -> Transcript:
    """The transcript that standard input or a pipe holds, or that its JSON names."""
    from claudefs.sessions.hook_input import as_hook_input, read_start  # deferred: over 5 ms

    try:
        is_stdin = name == STDIN
        source = (root.stdin or sys.stdin.buffer) if is_stdin else io.BufferedReader(open_any(name))
        start = read_start(source)
    except OSError as error:
        raise _cannot_open(name, error) from None
    hook = as_hook_input(start)
    if hook is None:
        return Transcript(name, stream=Stream(source, start))
    if is_stdin:
        root.stdin = io.BytesIO(start)  # a command that waits asks for its session again
    return _of_hook(root, hook)


def rereadable(file: Transcript) -> Transcript:
    """The transcript itself or, of a stream, a copy that lasts until the program ends."""
    if not file.stream:
        return file
    import shutil  # with tempfile, 7 ms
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


def _of_hook(root: Root, hook: "HookInput") -> Transcript:
    """At a Stop the last reply may not be on disk yet, and is given a moment to get there."""
    from claudefs.sessions.hook_input import GracePeriod, ends_with_reply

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


def _named_by(root: Root, hook: "HookInput") -> Transcript | None:
    """The paths may be a container's, or from before a `/cd`, and then the ids are tried."""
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
