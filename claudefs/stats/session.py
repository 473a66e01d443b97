"""Everything that `sessions show` says of one session."""

import os

from claudefs import system
from claudefs.errors import ClaudefsError, ignore
from claudefs.model.arguments import SessionName
from claudefs.model.details import SessionDetails
from claudefs.model.sessions import Session
from claudefs.model.usage import Usage
from claudefs.root import Root, RootOrPath, as_roots, layout_holding, quietly
from claudefs.scan.checkpoints import catch_up
from claudefs.scan.scanner import Scanner
from claudefs.sessions.disk_size import DiskSizes
from claudefs.sessions.files import Absent, Folder, SessionFiles, read_folder
from claudefs.sessions.lineage import Lineage
from claudefs.sessions.listing import Listing, list_sessions
from claudefs.sessions.locating import own_folder
from claudefs.sessions.relatives import family_of
from claudefs.sessions.resolve import (
    GoneError,
    find_rereadable,
)
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.sessions.selection import files_of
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
    with Scanner(quietly(root)) as scanner:
        catch_up(scanner, file)
        return _details(root, scanner, file)


def _details(root: Root, scanner: Scanner, file: Transcript) -> SessionDetails:
    folders = [_home_of(file)] if file.folder else []
    listing = Listing(scanner, folders)
    listed = _listed(listing, file)
    details = SessionDetails(**vars(listed), resume=_resume(listed))
    if file.stream_name:
        details.path = None
    details.version = file.summary.version if file.summary else None
    details.opening_plan = file.summary.plan_heading if file.summary else None
    files = files_of(root, file)
    sessions = [files]
    if folders and layout_holding(root, file.path):
        main = file.main if file.agent_id else file
        describers = listing.titles.descriptions.describers(main)
        sessions, folders = family_of(scanner, main, folders[0], describers)
    _add_usage(details, scanner, sessions, file)
    copied: set[int] = set()
    if not file.agent_id:
        lineage = Lineage(scanner, [each.main for each in sessions if not each.main.agent_id])
        if origin := lineage.origin(file.session_id):
            details.continues, copied = origin.earlier, lineage.held_before(file.session_id)
            details.links[origin.earlier] = origin.kind
        for link in lineage.offshoots(file.session_id):
            details.continued_by.append(link.later)
            details.links[link.later] = link.kind
    add_activity(details, root, scanner, files, copied)
    whole = next((each for each in sessions if each.main.path == file.path), files)
    details.disk_size = DiskSizes(root, folders).of_session(whole)
    return details


def _home_of(file: Transcript) -> Folder:
    return read_folder(os.path.dirname(own_folder(file)), ignore, nested=False)


def _listed(listing: Listing, file: Transcript) -> Session:
    if isinstance(file, Absent):
        session = listing.unread(file)
        session.path, session.gone = None, True
        return session
    described = dict(listing.describe([file]))
    if file not in described:
        raise ClaudefsError(f"{file.path} cannot be read")
    return described[file].session


def _add_usage(
    details: SessionDetails, scanner: Scanner, sessions: list[SessionFiles], file: Transcript
) -> None:
    rows = Report([], Prices(), Period(), None).of(scanner, sessions, Scope(None), file)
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
