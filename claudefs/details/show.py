"""Sessions with all their details."""

from collections.abc import Collection
from dataclasses import replace

from claudefs.base.disk.files import is_stream
from claudefs.base.errors import ClaudefsError
from claudefs.base.root import Root, RootOrPath, as_roots, layout_holding, quietly
from claudefs.details.keys import Details
from claudefs.index.index import Index
from claudefs.model import keys_of
from claudefs.model.arguments import SessionName, SessionNames, as_session_names
from claudefs.model.sessions import Session, SessionDetails
from claudefs.redaction import Redactor, as_redactor
from claudefs.sessions.assets import DiskSizes
from claudefs.sessions.by_path import in_stream, rereadable
from claudefs.sessions.files import Absent, SessionFiles, project_folders, transcripts_of
from claudefs.sessions.listing import Listing, all_sessions
from claudefs.sessions.resolve import GoneError, find_listed, find_session, raising_for
from claudefs.sessions.scope import ProjectName
from claudefs.sessions.selection import files_of
from claudefs.transcript.file import Transcript

_Found = Transcript | str  # or the id of a session that only the client's index remembers


def show_session(
    root: RootOrPath,
    session: SessionName | None = None,
    *,
    project: ProjectName = None,
    redact: bool | Redactor = False,
) -> SessionDetails:
    """One session. Changes, commits and tokens include its subagents'; other counts are its own."""
    root = as_roots(root)
    return _shown(root, [_find(root, session, project)], redact)[0]


def show_sessions(
    root: RootOrPath,
    sessions: SessionNames,
    *,
    project: ProjectName = None,
    redact: bool | Redactor = False,
) -> list[SessionDetails]:
    """Several sessions, each once, as `show_session` gives them, but in one look at the root."""
    shown = show_as_named(root, as_session_names(sessions), project=project, redact=redact)
    return shown if isinstance(shown, list) else [shown]


def show_as_named(
    root: RootOrPath,
    names: Collection[SessionName | None],
    *,
    project: ProjectName = None,
    redact: bool | Redactor = False,
    keys: Collection[str] = (),
) -> SessionDetails | list[SessionDetails]:
    """One record for one name, and a list for several or for a stream that holds a list.

    If `keys` are named, the others may keep their defaults.
    """
    root, found, is_list = as_roots(root), list[_Found](), len(names) != 1
    for name in names:
        piped = in_stream(root, name) if isinstance(name, str) and is_stream(name) else None
        if isinstance(piped, list):
            found += find_listed(root, piped)
            is_list = True
        else:
            found.append(piped or _find(root, name, project))
    distinct = {f if isinstance(f, str) else (f.path, f.inline_agent): f for f in found}
    shown = _shown(root, list(distinct.values()), redact, keys) if found else []
    return shown if is_list else shown[0]


def add_details(
    root: Root,
    index: Index,
    listing: Listing,
    sessions: list[Session],
    keys: set[str],
    redactor: Redactor | None,
) -> None:
    """Give the records of a listing these keys of `SessionDetails`."""
    held = [(session, files) for session in sessions if (files := listing.files_of(session))]
    details = Details(root, index, [files for _, files in held], listing.sessions, redactor)
    rows = {id(session): row for (session, _), row in zip(held, details.of(keys), strict=True)}
    for session in sessions:
        row = rows.get(id(session)) or vars(SessionDetails(**vars(session)))
        vars(session).update({key: row[key] for key in sorted(keys)})


def _find(root: Root, name: SessionName | None, project: ProjectName) -> _Found:
    try:
        return find_session(root, name, project)
    except GoneError as gone:
        return gone.session_id


def _shown(
    root: Root, found: list[_Found], redact: bool | Redactor, keys: Collection[str] = ()
) -> list[SessionDetails]:
    files = {each: rereadable(each) for each in found if isinstance(each, Transcript)}
    gone = all_sessions(root, include_hidden=True) if len(files) < len(found) else []
    shown: dict[_Found, SessionDetails] = {
        each.id: SessionDetails(**vars(replace(each, disk_size=0))) for each in gone if each.gone
    }
    root, redactor = raising_for(root, files.values()), as_redactor(redact)
    inside = {file.path for file in files.values() if layout_holding(root, file.path)}
    folders = project_folders(quietly(root)) if inside else []
    with Index(quietly(root)) as index:
        listing, sizes = Listing(index, folders), DiskSizes(root, folders)
        whole = {each.main.path: each for each in listing.sessions}
        chosen = [_files(root, file, whole.get(file.path)) for file in files.values()]
        index.report_damage(transcripts_of(chosen), root.on_damage)
        everyone = listing.sessions + [each for each in chosen if each.main.path not in inside]
        rows = Details(root, index, chosen, everyone, redactor).of(keys or keys_of(SessionDetails))
        for given, each, row in zip(files, chosen, rows, strict=True):
            shown[given] = SessionDetails(**vars(_listed(listing, each.main)) | row)
            shown[given].disk_size = sizes.of_session(whole.get(each.main.path, each))
    records = listing.redacted([shown[each] for each in found], redactor)
    for source, record in zip(found, records, strict=True):
        if isinstance(source, Transcript) and files[source].stream_name:
            record.path = None
    return records


def _files(root: Root, file: Transcript, listed: SessionFiles | None) -> SessionFiles:
    """The files of what was named. If that is the `listed` session, it is indexed only once."""
    if listed and not (file.subagent or listed.main.namesakes):
        file = listed.main
    return files_of(root, file)


def _listed(listing: Listing, file: Transcript) -> Session:
    if isinstance(file, Absent):
        return listing.unread(file)
    for found in listing.describe([file]):
        return found.session
    raise ClaudefsError(f"{file.path} cannot be read")
