"""What a SESSION argument means."""

import os
from contextlib import suppress

from claudefs.disk.files import open_regular, subfolders
from claudefs.disk.streams import is_stream, open_stream
from claudefs.errors import ClaudefsError, UsageError, ambiguous_name, ignore, unknown_name
from claudefs.layout import AGENT_PREFIX, TRANSCRIPT_SUFFIX
from claudefs.paths import comparable, encode_path, is_within
from claudefs.root import Root, quietly
from claudefs.sessions.files import distinct_sessions, project_folders, transcript_at
from claudefs.sessions.newest import Dated, newest
from claudefs.sessions.running import registrations
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.transcript.file import Transcript

LATEST = "latest"


def find_session(
    root: Root, name: str | None, project: ProjectName = None, *, strictly_here: bool = False
) -> Transcript:
    """The transcript that an id, prefix, title, path, `-` or `latest` names.

    No name means the newest session of the current directory's project, or else of all
    projects, unless it must be `strictly_here`.
    """
    if name is None:
        return _default(root, project, strictly_here)
    if not name.strip() or "\0" in name:
        raise UsageError("the session's name is empty; `claudefs sessions` lists them")
    if is_stream(name):
        piped = Transcript(name)
        piped.stream = open_stream(name, root.stdin)
        return piped
    if name == LATEST:
        return _newest_within(root, project)
    if name.endswith(TRANSCRIPT_SUFFIX) or (os.sep in name and os.path.isfile(name)):
        return _at_path(name)
    matches = _by_id(root, name)
    if not matches or (name.isalpha() and matches[0].name != name):  # "add" may be a title
        matches = _by_contents(root, name) or matches
    if len(matches) > 1:
        matches = list(filter(Scope(project).holds_file, matches)) or matches
    if len(matches) == 1:
        return matches[0]
    raise _ambiguous(root, name, matches) if matches else _unknown(root, name)


def session_file(root: Root, session_id: str) -> Transcript | None:
    """The transcript with exactly this id, found without listing any project's files."""
    found = []
    if os.path.basename(session_id) == session_id:
        for folder in subfolders(root.layout.projects, ignore):
            path = os.path.join(folder.path, session_id + TRANSCRIPT_SUFFIX)
            with suppress(OSError, ValueError):
                found.append(Transcript(path, session_id, folder.name, os.stat(path)))
    return max(found, key=lambda file: (file.mtime_ns, file.size), default=None)


def rereadable(transcript: Transcript) -> Transcript:
    """The transcript itself or, of a stream, a copy that lasts until the program ends."""
    if not transcript.stream:
        return transcript
    import atexit
    import shutil
    import tempfile

    folder = tempfile.mkdtemp(prefix="claudefs-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = os.path.join(folder, "stdin")
    with open(path, "wb") as copy:
        shutil.copyfileobj(transcript.stream, copy)
    return Transcript(path, status=os.stat(path))


def _at_path(name: str) -> Transcript:
    path = os.path.abspath(os.path.expanduser(name))
    try:
        with open_regular(path) as file:
            return transcript_at(path, os.fstat(file.fileno()))
    except FileNotFoundError:
        raise UsageError(f"{name}: no such file") from None
    except OSError as error:
        raise ClaudefsError(f"{name}: {error.strerror}") from None


def _by_id(root: Root, name: str) -> list[Transcript]:
    if exact := session_file(root, name):
        return [exact]
    sessions = distinct_sessions(project_folders(root, nested=False))
    matches = [session for session in sessions if session.name.lower().startswith(name.lower())]
    if matches:
        return matches
    agents = [agent for folder in project_folders(root) for agent in folder.agents]
    stem = AGENT_PREFIX + name.removeprefix(AGENT_PREFIX)
    matches = [agent for agent in agents if agent.name == stem]
    return matches or [agent for agent in agents if agent.name.startswith(stem)]


def _by_contents(root: Root, name: str) -> list[Transcript]:
    """Sessions with that custom title, or that hold an inline subagent of that id."""
    from claudefs.scan.scanner import Scanner

    sessions = distinct_sessions(project_folders(root, nested=False))
    with Scanner(root) as scanner:
        summaries = scanner.summaries(sessions)
    known = [(file, summaries[file.path]) for file in sessions if file.path in summaries]
    for spelling in (str, str.casefold):
        if titled := [f for f, s in known if spelling(s.custom_title or "") == spelling(name)]:
            return titled
    for file, summary in known:
        inline = (agent for agent in summary.inline_agents if name in (agent, agent[:8]))
        file.inline_agent = next(inline, None)
    return [file for file in sessions if file.inline_agent]


def _ambiguous(root: Root, name: str, matches: list[Transcript]) -> UsageError:
    from claudefs.scan.scanner import Scanner
    from claudefs.sessions.listing import title_of

    with Scanner(root) as scanner:
        summaries = scanner.summaries(matches[:10])
    titles = {path: title_of("", summary)[1][:60] for path, summary in summaries.items()}
    candidates = [f"{m.agent_id or m.name}  {titles.get(m.path, '')}".rstrip() for m in matches]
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


class GoneError(UsageError):
    def __init__(self, session_id: str) -> None:
        super().__init__(f"the transcript of {session_id} is gone; only an index remembers it")
        self.session_id = session_id


def _default(root: Root, project: ProjectName, strictly_here: bool) -> Transcript:
    found = _newest_here(root) if project is None else None
    if found is None and project is None and strictly_here:
        raise UsageError("no session was held in this directory; name one, or say `latest`")
    of_all = found is None and project is None
    found = found or _newest_within(root, project)
    which = "of all projects (none was held here), in" if of_all else "in"
    root.on_notice(f"session {found.name[:8]}, the newest {which} {found.project or found.folder}")
    return found


def _newest_within(root: Root, project: ProjectName) -> Transcript:
    scope = Scope(project)
    sessions = distinct_sessions(project_folders(root, nested=False))
    found = newest(sessions, 1, lambda batch: _dated(list(filter(scope.holds_file, batch))))
    if not found:
        raise UsageError(f"there is no session in {project if scope else root.path}")
    return found[0]


def _newest_here(root: Root) -> Transcript | None:
    try:
        here = os.getcwd()
    except OSError:
        return None
    found = project_folders(root, nested=False)
    spelt = encode_path(comparable(here)).lower()
    # The first session of each folder is asked too, for folders that were named another way.
    near = [
        session
        for folder in found
        if spelt.startswith(folder.name.lower()[:200])
        or any(is_within(here, s.project or "\0") for s in folder.sessions[:1])
        for session in folder.sessions
        if is_within(here, session.project or "\0")
    ]
    for depth in sorted({len(session.project or "") for session in near}, reverse=True):
        if chosen := newest([s for s in near if len(s.project or "") == depth], 1, _dated):
            return chosen[0]
    return None


def _dated(batch: list[Transcript]) -> Dated:
    return [(file, file.last_dated) for file in batch if file.head.has_conversation]


def session_id_of(root: Root, name: str | None, project: ProjectName) -> str:
    """The id that a SESSION names. One that has just started is registered, but has no file."""
    found = [r for r in registrations(root) if r.session_id and name]
    if any(r.session_id == name for r in found):
        return str(name)
    try:
        return find_session(root, name, project, strictly_here=True).session_id
    except UsageError:
        ids = {
            str(r.session_id)
            for r in found
            if r.liveness != "dead" and (r.name == name or str(r.session_id).startswith(str(name)))
        }
        if len(ids) > 1:
            raise ambiguous_name("sessions", str(name), sorted(ids)) from None
        if not ids:
            raise
        return ids.pop()
