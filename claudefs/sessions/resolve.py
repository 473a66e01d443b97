"""What a SESSION argument means.

A *given* name is one that was made to name a session: an id, a path, a custom title or an address.
Those come first, so that no title that a listing shows can take one of them over.
"""

import os
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from functools import partial
from io import BytesIO
from typing import TYPE_CHECKING

from claudefs.base.disk.files import Stream, is_stream, open_regular
from claudefs.base.errors import AmbiguousError, ClaudefsError, Damage, UsageError, unreadable
from claudefs.base.layout import AGENT_PREFIX, SUBAGENTS, TRANSCRIPT_SUFFIX
from claudefs.base.root import Root, quietly
from claudefs.model.arguments import SessionHandle, SessionName, SessionNames, as_session_names
from claudefs.sessions.by_path import UnwrittenError, at_path, in_stream, rereadable
from claudefs.sessions.by_time import newest_by_default, newest_within
from claudefs.sessions.files import Absent, group_by_session, is_uuid, main_files, project_folders
from claudefs.sessions.locating import among_roots, session_file, sessions_starting
from claudefs.sessions.running import registrations, running_as
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.transcript.file import Transcript

if TYPE_CHECKING:
    from claudefs.model.sessions import Session

LATEST = "latest"
SELF = "self"
_FEW = 3  # for more ids than this, one look at all folders is quicker
_SELF_VARIABLE = "CLAUDE_CODE_SESSION_ID"


class GoneError(UsageError):
    """The session is known, but its transcript is not there."""

    def __init__(self, session_id: str) -> None:
        super().__init__(f"the transcript of {session_id} is gone; only an index remembers it")
        self.session_id = session_id


class NotGivenError(UsageError):
    """The name is no given one, though it may be a title."""


def find_session(
    root: Root,
    name: SessionName | None,
    project: ProjectName = None,
    *,
    strictly_here: bool = False,
) -> Transcript:
    """The transcript that an id, prefix, title, address, path, `-`, `self` or `latest` names.

    No name means the newest session of the current directory's project, or else of all
    projects, unless it must be `strictly_here`. One that cannot be read is a ClaudefsError.
    """
    file = _locate(root, name, project, strictly_here)
    check_readable(file)
    return file


def find_sessions(
    root: Root, names: Iterable[SessionName | None], project: ProjectName = None
) -> list[Transcript]:
    """The transcripts of these sessions, each once, and of those that a pipe among them lists.

    A session whose transcript is gone is left out of a list, with a notice.
    """
    files: list[Transcript] = []
    given = list(names)
    by_id = _all_by_id(root, len(given))
    for name in given:
        found: Transcript | list[str] | None = None
        if isinstance(name, str):
            found = by_id.get(name) or (in_stream(root, name) if is_stream(name) else None)
        if isinstance(found, list):
            files += find_listed(root, found)
        else:
            files.append(found or find_session(root, name, project))
    return list({(file.path, file.inline_agent): file for file in files}.values())


def find_listed(root: Root, names: list[str]) -> list[Transcript]:
    """The transcripts of the sessions that a pipe has listed."""
    by_id, files = _all_by_id(root, len(names)), []
    for name in names:
        try:
            files.append(by_id.get(name) or _listed(root, name))
        except GoneError as gone:
            root.on_notice(str(gone))
    return files


def _all_by_id(root: Root, sought: int) -> dict[str, Transcript]:
    folders = project_folders(quietly(root), nested=False) if sought > _FEW else []
    return {file.session_id: file for file in main_files(folders)}


def _listed(root: Root, name: str) -> Transcript:
    """The session on a line of a list. That is an id or a path, and never a part of a title."""
    try:
        return _given(root, name, None)
    except NotGivenError:
        if is_uuid(name):  # it may be gone, or have no transcript yet
            return _shown(root, name, None, None)
        raise


def find_rereadable(
    root: Root, name: SessionName | None, project: ProjectName, *, strictly_here: bool = False
) -> tuple[Root, Transcript]:
    """Find a session that will be read more than once, and the root to read it with."""
    file = rereadable(find_session(root, name, project, strictly_here=strictly_here))
    return raising_for(root, [file]), file


def find_all_rereadable(
    root: Root, names: SessionNames | None, project: ProjectName
) -> tuple[Root, list[Transcript]]:
    """The same for any number of sessions. None at all means the newest, as in `find_session`."""
    found = find_sessions(root, [None] if names is None else as_session_names(names), project)
    files = list(map(rereadable, found))
    return raising_for(root, files), files


def find_session_id(
    root: Root, name: SessionName, project: ProjectName = None, *, given_only: bool = False
) -> str:
    """The id of the transcript that a SESSION names, for a caller that does not read it."""
    try:
        return _locate(root, name, project, strictly_here=False, given_only=given_only).session_id
    except UnwrittenError as unwritten:
        return unwritten.session_id


def check_readable(file: Transcript) -> None:
    """Raise a ClaudefsError unless the transcript can be opened and read."""
    if file.stream or isinstance(file, Absent):
        return
    try:
        with open_regular(file.path) as opened:
            opened.read(1)
    except OSError as error:
        raise ClaudefsError(str(unreadable(file.path, error))) from None


def raising_for(root: Root, files: Iterable[Transcript]) -> Root:
    """The same root, on which a failure to read one of these files is an error, not damage.

    That goes for the transcripts in a session's subagents/ too, and for that folder itself.
    Damage in the copy of a stream is reported under the stream's name.
    """
    files = list(files)
    paths = {file.path for file in files}
    streams = {file.path: file.stream_name for file in files if file.stream_name}
    session_ids = {file.session_id for file in files if not file.agent_id}

    def holds_subagents(path: str) -> bool:
        home, found, _ = f"{path}{os.sep}".rpartition(f"{os.sep}{SUBAGENTS}{os.sep}")
        if not found or os.path.basename(home) not in session_ids:
            return False
        return path.endswith(TRANSCRIPT_SUFFIX) or os.path.isdir(path)

    def on_damage(damage: Damage) -> None:
        if damage.kind == "unreadable" and (damage.path in paths or holds_subagents(damage.path)):
            raise ClaudefsError(str(damage))
        root.on_damage(replace(damage, path=streams.get(damage.path, damage.path)))

    insisting = copy(root)
    insisting.on_damage = on_damage
    return insisting


def _locate(
    root: Root,
    name: SessionName | None,
    project: ProjectName,
    strictly_here: bool,
    given_only: bool = False,
) -> Transcript:
    if name is None:
        return newest_by_default(root, project, strictly_here=strictly_here)
    if isinstance(name, SessionHandle):  # by its id once its file has moved
        if name.path and os.path.exists(name.path):
            return among_roots(root, at_path(name.path))
        name = name.id
    try:
        return _given(root, name, project)
    except NotGivenError as miss:
        if given_only:
            raise
        return _shown(root, name, project, miss.__cause__)


def _given(root: Root, name: str, project: ProjectName) -> Transcript:
    if not name.strip() or "\0" in name:
        raise UsageError("the session's name is empty; `claudefs sessions` lists them")
    if is_stream(name):
        found = in_stream(root, name)
        if isinstance(found, Transcript):
            return found
        if len(found) > 1:
            raise AmbiguousError(f"this takes one session, and was given a list of {len(found)}")
        return _listed(root, found[0]) if found else Transcript(name, stream=Stream(BytesIO()))
    if name == LATEST:
        return newest_within(root, project)
    if name == SELF and (own_id := os.environ.get(_SELF_VARIABLE)):
        if file := session_file(root, own_id):
            return file
        raise UnwrittenError(own_id)
    is_like_path = bool(os.path.dirname(name)) or TRANSCRIPT_SUFFIX in name
    is_file = is_like_path and os.path.isfile(os.path.expanduser(name))
    if is_file or name.endswith(TRANSCRIPT_SUFFIX):
        try:
            return among_roots(root, at_path(name)).by_itself()
        except UsageError as error:
            raise NotGivenError(str(error)) from error
    matches = _by_id(root, name)
    if not matches or (name.isalpha() and matches[0].name != name):  # "add" may be a title
        from claudefs.sessions.by_title import by_contents

        matches = by_contents(root, name) or matches
    if matches:
        return _the_one(root, name, matches, project)
    try:
        addressed = _addressed(root, name, project, given_only=True)
    except AmbiguousError:
        raise
    except UsageError as error:
        raise NotGivenError(str(error)) from error
    if addressed:
        return addressed
    if name == SELF:
        raise UsageError(f"`self` works only inside Claude Code, which sets ${_SELF_VARIABLE}")
    raise NotGivenError(f"no session matches {name!r}")


def _shown(
    root: Root, name: str, project: ProjectName, failure: BaseException | None
) -> Transcript:
    """The session that some command shows under this name.

    `failure` says why it is not the path or the address that it looks like.
    """
    from claudefs.sessions import by_title
    from claudefs.sessions.listing import all_sessions
    from claudefs.sessions.running import running_as

    if not failure and (remains := _remains(root, name)):
        return _the_one(root, name, remains, project)
    damage: list[Damage] = []
    sessions = all_sessions(quietly(root, damage.append), include_hidden=True)
    for session in sessions:
        if session.gone and session.id.startswith(name):
            raise GoneError(session.id)
    if running := running_as(root, name):
        if file := session_file(root, running):
            return file
        raise UnwrittenError(running)
    # A prompt may mention an id, a path or an address, and is not what they mean.
    in_part = " " in name or not (failure or is_uuid(name))
    matches = by_title.titled(sessions, name, in_part=in_part)
    scope = Scope(project)
    matches = [each for each in matches if scope.holds(each.project, each.folder)] or matches
    if len(matches) > 1:
        raise by_title.choose_among(name, matches, [each.id for each in matches])
    if matches:
        return _listed_file(root, matches[0], name)
    is_address = failure and not name.endswith(TRANSCRIPT_SUFFIX)
    if is_address and (file := _addressed(root, name, project, given_only=False)):
        return file
    for each in damage:
        if each.kind in ("unreadable", "encoding"):  # that file may have had the title
            root.on_damage(each)
    raise failure or by_title.no_such_session(name, sessions)


def _listed_file(root: Root, session: "Session", name: str) -> Transcript:
    from claudefs.sessions.by_title import candidate

    if session.path is None:
        raise GoneError(session.id)
    if name != session.title:
        root.on_notice(f"session {candidate(session.id[:8], session.title)}")
    return among_roots(root, at_path(session.path))


def _addressed(
    root: Root, name: str, project: ProjectName, *, given_only: bool
) -> Transcript | None:
    from claudefs.sessions.addresses import find_addressed  # an id or a path does without it

    find = partial(_locate, root, project=project, strictly_here=False, given_only=given_only)
    return find_addressed(root, name, project, find)


def _remains(root: Root, name: str) -> list[Transcript]:
    """Sessions whose id begins so, and of which only a copy or subagents are left."""
    found: dict[str, Transcript] = {}
    for session in group_by_session(project_folders(root)):
        file = session.main
        if file.session_id.lower().startswith(name.lower()):
            found.setdefault(file.session_id, Absent(root, file) if file.agent_id else file)
    return list(found.values())


def _the_one(root: Root, name: str, matches: list[Transcript], project: ProjectName) -> Transcript:
    if len(matches) > 1:
        matches = list(filter(Scope(project).holds_file, matches)) or matches
    if len(matches) > 1:
        from claudefs.sessions.by_title import ambiguous

        raise ambiguous(root, name, matches)
    return matches[0]


def _by_id(root: Root, name: str) -> list[Transcript]:
    """Sessions, or else subagents, whose id is `name` or begins with it."""
    if matches := sessions_starting(root, name):
        return [file for file in matches if file.session_id == name] or matches
    stem = AGENT_PREFIX + name.removeprefix(AGENT_PREFIX)
    matches = [
        file
        for session in group_by_session(project_folders(root))
        for file in session.every_file
        if (file.name.startswith(stem) and not file.is_namesake)
        or (file.copy_of and file.name.startswith(name) and not file.session_id.startswith(name))
    ]
    return [file for file in matches if file.name == stem] or matches


def session_id_of(root: Root, name: SessionName | None, project: ProjectName) -> str:
    """The id that a SESSION names. One that has just started is registered, but has no file."""
    if isinstance(name, SessionHandle):
        return name.id
    if name is None:
        return newest_by_default(root, project, strictly_here=True).session_id
    if any(found.session_id == name for found in registrations(root)):
        return name
    try:
        return find_session_id(root, name, project, given_only=True)
    except UsageError as error:
        if running := running_as(root, name):
            return running
        if not isinstance(error, NotGivenError):
            raise
    return find_session_id(root, name, project)
