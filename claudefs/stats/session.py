"""Everything that `sessions show` says of one session."""

from claudefs import system
from claudefs.errors import ClaudefsError
from claudefs.index.index import Index
from claudefs.model.arguments import SessionName
from claudefs.model.details import SessionDetails
from claudefs.model.sessions import Session
from claudefs.model.usage import Usage
from claudefs.root import Root, RootOrPath, as_roots, layout_holding, quietly
from claudefs.sessions.disk_size import DiskSizes
from claudefs.sessions.files import Absent, SessionFiles, project_folders
from claudefs.sessions.lineage import Lineage
from claudefs.sessions.listing import Listing, list_sessions
from claudefs.sessions.resolve import (
    GoneError,
    find_rereadable,
)
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.sessions.selection import Selection, files_of, originals_outside
from claudefs.stats.activity import add_activity
from claudefs.stats.prices import Prices
from claudefs.stats.usage import Report
from claudefs.times import Period
from claudefs.transcript.file import Transcript


def show_session(
    root: RootOrPath, session: SessionName | None = None, *, project: ProjectName = None
) -> SessionDetails:
    """One session. Changes to files and tokens include its subagents'; other counts are its own."""
    root = as_roots(root)
    try:
        root, file = find_rereadable(root, session, project)
    except GoneError as gone:
        listed = list_sessions(root, include_hidden=True)
        return SessionDetails(**vars(next(each for each in listed if each.id == gone.session_id)))
    with Index(quietly(root)) as index:
        return _details(root, index, file)


def _details(root: Root, index: Index, file: Transcript) -> SessionDetails:
    folders = project_folders(quietly(root)) if layout_holding(root, file.path) else []
    listing = Listing(index, folders)
    listed = _listed(listing, file)
    details = SessionDetails(**vars(listed), resume=_resume(listed))
    if file.stream_name:
        details.path = None
    files = files_of(root, file)
    sessions = listing.sessions or [files]
    _add_usage(details, index, sessions, file)
    earlier: list[Transcript] = []
    if not file.agent_id:
        lineage = Lineage(index, [each.main for each in sessions if not each.main.agent_id])
        if origin := lineage.origin(file.session_id):
            details.continues, details.links[origin.earlier] = origin.earlier, origin.kind
            others = [each for each in sessions if each.main.session_id != file.session_id]
            earlier = originals_outside(index, Selection([files], others))
        for link in lineage.offshoots(file.session_id):
            details.continued_by.append(link.later)
            details.links[link.later] = link.kind
    add_activity(details, root, index, files, earlier)
    whole = next((each for each in sessions if each.main.path == file.path), files)
    details.disk_size = DiskSizes(root, folders).of_session(whole)
    return details


def _listed(listing: Listing, file: Transcript) -> Session:
    if isinstance(file, Absent):
        session = listing.unread(file)
        session.path, session.gone = None, True
        return session
    for found in listing.describe([file]):
        return found.session
    raise ClaudefsError(f"{file.path} cannot be read")


def _add_usage(
    details: SessionDetails, index: Index, sessions: list[SessionFiles], file: Transcript
) -> None:
    rows = Report([], Prices(), Period(), None).of(index, sessions, Scope(None), file)
    used = rows[0] if rows else Usage()
    details.responses, details.cost_usd = used.responses, used.cost_usd
    details.input_tokens, details.output_tokens = used.input_tokens, used.output_tokens
    details.cache_creation_tokens = used.cache_creation_tokens
    details.cache_read_tokens = used.cache_read_tokens


def _resume(session: Session) -> str | None:
    """The shell command that resumes a session."""
    if session.sidechain or session.copy_of or session.gone:
        return None
    command = system.shell_line("claude", "--resume", session.id)
    return system.in_directory(session.project, command) if session.project else command
