"""Giving a session a title, as the client's `/rename` does."""

import os

from claudefs.base import codec
from claudefs.base.disk.files import are_one
from claudefs.base.errors import ClaudefsError, UsageError, reason_of
from claudefs.base.root import Root, RootOrPath, alone
from claudefs.model.arguments import SessionName
from claudefs.model.upkeep import Renamed
from claudefs.sessions.locating import session_file
from claudefs.sessions.resolve import check_readable, find_session
from claudefs.sessions.scope import ProjectName
from claudefs.transcript.file import Transcript
from claudefs.transcript.records import renaming
from claudefs.upkeep import writes


def rename_session(
    root: RootOrPath, session: SessionName, title: str, *, project: ProjectName = None
) -> Renamed:
    """Append a title to a session's transcript, which keeps its modification time."""
    root, title = alone(root), codec.encodable(title.strip())
    if not any(each.isprintable() for each in "".join(title.split())):
        raise UsageError("the title is empty")
    main = whole_session(root, find_session(root, session or "", project))
    # The client reads only one of a session's files, and which depends on where it runs.
    files = [f for f in (main, *main.namesakes) if f.size and (f is main or not f.copy_of)]
    if not files:
        raise UsageError(f"the transcript of {main.session_id} is empty")
    lines = b"".join(codec.dumps(record) + b"\n" for record in renaming(main.session_id, title))
    for file in files:
        check_readable(file)
        writes.check_is_ours(file.path)
    try:
        for file in files:
            writes.restore_times(os.path.dirname(file.path))
            writes.append_line(file.path, lines)
    except OSError as error:
        raise ClaudefsError(reason_of(error)) from None
    return Renamed(session_id=main.session_id, title=title, path=files[0].path)


def whole_session(root: Root, file: Transcript) -> Transcript:
    """Find the main file of a file's session. Refuse a part of one, or a file outside the root."""
    if file.stream:
        raise UsageError("standard input names no session; give its id")
    if file.subagent or file.is_spare:
        raise UsageError(f"{file.name} is only a part of session {file.session_id}; name that")
    main = session_file(root, file.session_id)
    places = [os.path.dirname(each.path) for each in (main, *main.namesakes)] if main else []
    if main and any(are_one(place, os.path.dirname(file.path)) for place in places):
        return main
    raise UsageError(f"{file.path} is no transcript of a session in {root.path}")
