"""What a SESSION argument means.

The cache and the listing take 12 ms and more to import, so only the names that need them do that.
"""

import atexit
import os
from collections.abc import Iterable
from copy import copy
from functools import partial

from claudefs.disk.files import open_regular
from claudefs.disk.streams import is_stream, open_stream
from claudefs.errors import (
    ClaudefsError,
    Damage,
    UsageError,
    ambiguous_name,
    unknown_name,
    unreadable,
)
from claudefs.layout import AGENT_PREFIX, TRANSCRIPT_SUFFIX
from claudefs.model.sessions import Session, SessionName
from claudefs.paths import comparable, encode_path, is_within
from claudefs.root import Root, quietly
from claudefs.scan.recall import recall
from claudefs.sessions.files import (
    Folder,
    group_by_session,
    main_files,
    project_folders,
    session_file,
    transcript_at,
)
from claudefs.sessions.newest import latest_of
from claudefs.sessions.running import registrations
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.transcript.file import Transcript

LATEST = "latest"


class GoneError(UsageError):
    """The session is known, but its transcript is not there."""

    def __init__(self, session_id: str) -> None:
        super().__init__(f"the transcript of {session_id} is gone; only an index remembers it")
        self.session_id = session_id


def find_session(
    root: Root,
    name: SessionName | None,
    project: ProjectName = None,
    *,
    strictly_here: bool = False,
) -> Transcript:
    """The transcript that an id, prefix, title, address, path, `-` or `latest` names.

    No name means the newest session of the current directory's project, or else of all
    projects, unless it must be `strictly_here`. One that cannot be read is a ClaudefsError.
    """
    file = _locate(root, name, project, strictly_here)
    check_readable(file)
    return file


def find_session_id(root: Root, name: SessionName, project: ProjectName = None) -> str:
    """The id of the transcript that a SESSION names, for a caller that does not read it."""
    return _locate(root, name, project, strictly_here=False).session_id


def check_readable(file: Transcript) -> None:
    """Raise a ClaudefsError unless the transcript can be opened and read."""
    if file.stream:
        return
    try:
        with open_regular(file.path) as opened:
            opened.read(1)
    except OSError as error:
        raise ClaudefsError(str(unreadable(file.path, error))) from None


def insisting_on(root: Root, files: Iterable[Transcript]) -> Root:
    """The same root, on which a failure to read one of these files is an error, not damage."""
    paths = {file.path for file in files}

    def on_damage(damage: Damage) -> None:
        if damage.kind == "unreadable" and damage.path in paths:
            raise ClaudefsError(str(damage))
        root.on_damage(damage)

    insisting = copy(root)
    insisting.on_damage = on_damage
    return insisting


def _locate(
    root: Root, name: SessionName | None, project: ProjectName, strictly_here: bool
) -> Transcript:
    if name is None:
        return _default(root, project, strictly_here)
    if isinstance(name, Session):  # by its id once its file has moved
        name = name.path if name.path and os.path.exists(name.path) else name.id
    if not name.strip() or "\0" in name:
        raise UsageError("the session's name is empty; `claudefs sessions` lists them")
    if is_stream(name):
        return _at_path(root, name)
    if name == LATEST:
        return _newest_within(root, project)
    is_like_path = os.sep in name or TRANSCRIPT_SUFFIX in name
    is_file = is_like_path and os.path.isfile(os.path.expanduser(name))
    if is_file or name.endswith(TRANSCRIPT_SUFFIX):
        return _at_path(root, name)
    matches = _by_id(root, name)
    if not matches or (name.isalpha() and matches[0].name != name):  # "add" may be a title
        matches = _by_contents(root, name) or matches
    if len(matches) > 1:
        matches = list(filter(Scope(project).holds_file, matches)) or matches
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise _ambiguous(root, name, matches)
    from claudefs.sessions.addresses import find_addressed  # deferred: it costs over 5 ms

    if file := find_addressed(root, name, project, partial(find_session, root, project=project)):
        return file
    raise _unknown(root, name)


def session_id_of(root: Root, name: SessionName | None, project: ProjectName) -> str:
    """The id that a SESSION names. One that has just started is registered, but has no file."""
    if isinstance(name, Session):
        return name.id
    registered = registrations(root) if name else []
    if name and any(found.session_id == name for found in registered):
        return name
    try:
        return _locate(root, name, project, strictly_here=True).session_id
    except UsageError:
        ids = {
            found.session_id
            for found in registered
            if name and found.session_id and found.liveness != "dead"
            if found.name == name or found.session_id.startswith(name)
        }
        if len(ids) > 1:
            raise ambiguous_name("sessions", str(name), sorted(ids)) from None
        if not ids:
            raise
        return ids.pop()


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
    return Transcript(path, status=os.stat(path))


def _at_path(root: Root, name: str) -> Transcript:
    path = os.path.abspath(os.path.expanduser(name))
    try:
        if is_stream(name):
            return Transcript(name, stream=open_stream(name, root.stdin))
        with open_regular(path) as file:
            return transcript_at(path, os.fstat(file.fileno()))
    except FileNotFoundError:
        raise UsageError(f"{name}: no such file") from None
    except OSError as error:
        raise ClaudefsError(f"{name}: {error.strerror}") from None


def _by_id(root: Root, name: str) -> list[Transcript]:
    """Sessions, or else subagents, whose id is `name` or begins with it."""
    if exact := session_file(root, name):
        return [exact]
    sessions = main_files(project_folders(root, nested=False))
    if matches := [file for file in sessions if file.name.lower().startswith(name.lower())]:
        return matches
    stem = AGENT_PREFIX + name.removeprefix(AGENT_PREFIX)
    matches = [
        file
        for session in group_by_session(project_folders(root))
        for file in (session.main, *session.agents)
        if file.name.startswith(stem) or (file.copy_of and file.name.startswith(name))
    ]
    return [file for file in matches if file.name == stem] or matches


def _by_contents(root: Root, name: str) -> list[Transcript]:
    """Sessions with that custom title, or inline subagents of that id."""
    from claudefs.scan.scanner import Scanner

    sessions = main_files(project_folders(root, nested=False))
    with Scanner(root) as scanner:
        summaries = scanner.summaries(sessions)
    known = [(file, summaries[file.path]) for file in sessions if file.path in summaries]
    titles = [(file, file.custom_title(summary) or "") for file, summary in known]
    for spelling in (str, str.casefold):
        if titled := [file for file, title in titles if spelling(title) == spelling(name)]:
            return titled
    return [
        file.of_inline_agent(agent)
        for file, summary in known
        for agent in summary.inline_agents
        if name in (agent, agent[:8])
    ]


def _ambiguous(root: Root, name: str, matches: list[Transcript]) -> UsageError:
    from claudefs.scan.scanner import Scanner
    from claudefs.sessions.titles import Titles

    with Scanner(root) as scanner:
        titles = Titles(scanner).of(matches[:10])
    candidates = []
    for file in matches:
        title = titles[file.path].text[:60] if file.path in titles else ""
        candidates.append(f"{file.inline_agent or file.agent_id or file.name}  {title}".rstrip())
    return ambiguous_name("sessions", name, candidates)


def _unknown(root: Root, name: str) -> UsageError:
    from claudefs.sessions.listing import list_sessions

    sessions = list_sessions(quietly(root))
    for session in sessions:
        if session.gone and session.id.startswith(name):
            return GoneError(session.id)
    names = [session.id[:8] for session in sessions]
    names += [session.title for session in sessions if session.title_source == "custom"]
    return unknown_name("session", name, names, "`claudefs sessions` lists them")


def _default(root: Root, project: ProjectName, strictly_here: bool) -> Transcript:
    if project is not None:
        found, which = _newest_within(root, project), "in"
    elif here := _newest_here(root, folders := project_folders(root, nested=False)):
        found, which = here, "in"
    elif strictly_here:
        raise UsageError("no session was held in this directory; name one, or say `latest`")
    else:
        found, which = (
            _newest_within(root, None, folders),
            "of all projects (none was held here), in",
        )
    recall(root, [found])
    root.on_notice(f"session {found.name[:8]}, the newest {which} {found.project or found.folder}")
    return found


def _newest_within(
    root: Root, project: ProjectName, folders: list[Folder] | None = None
) -> Transcript:
    scope, sessions = Scope(project), main_files(folders or project_folders(root, nested=False))
    if scope:
        recall(root, sessions)
    found = latest_of(root, sessions, lambda f: scope.holds_file(f) and f.is_listed(f.index))
    if found is None:
        raise UsageError(f"there is no session in {project if scope else root.path}")
    return found


def _newest_here(root: Root, folders: list[Folder]) -> Transcript | None:
    """The newest session of the innermost project that holds the current directory.

    As in the client, only the folders of this directory and of those above it are looked in.
    """
    try:
        here = os.getcwd()
    except OSError:
        return None
    encoded = encode_path(comparable(here)).lower()

    def is_near(folder: Folder) -> bool:
        if encoded.startswith(folder.name.lower()[:200]):
            return True
        # Other tools name folders in other ways, so the first session is asked too.
        cwd = folder.sessions[0].opening.cwd if folder.sessions else None
        return cwd is not None and is_within(here, cwd)

    near = {folder.name for folder in folders if is_near(folder)}
    sessions = [file for file in main_files(folders) if file.folder in near]
    recall(root, sessions)
    by_depth: dict[int, list[Transcript]] = {}
    for file in sessions:
        if (project := file.project) and is_within(here, project):
            by_depth.setdefault(len(comparable(project)), []).append(file)
    for depth in sorted(by_depth, reverse=True):
        if found := latest_of(root, by_depth[depth], lambda file: file.is_listed(file.index)):
            return found
    return None
