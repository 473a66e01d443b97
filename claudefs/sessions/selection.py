"""Which transcripts a command covers: those of the sessions that it names, or of all in scope."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

from claudefs.model.arguments import SessionName
from claudefs.root import Root, layout_holding, quietly
from claudefs.scan.recall import recall
from claudefs.sessions.copies import diverged_copies
from claudefs.sessions.files import (
    Absent,
    SessionFiles,
    all_transcripts,
    group_by_session,
    project_folders,
)
from claudefs.sessions.locating import agents_of
from claudefs.sessions.newest import could_be_from, is_large
from claudefs.sessions.resolve import find_session, insisting_on
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.times import from_epoch, to_epoch
from claudefs.transcript.file import Transcript
from claudefs.transcript.summary import id_hash, unpack_hashes

DISORDER_SECONDS = 60  # by which the timestamps of a file may run out of order


class Selection(NamedTuple):
    """The sessions to read, and the others that may own some of their records."""

    sessions: list[SessionFiles]
    others: list[SessionFiles]

    @property
    def ids(self) -> set[str]:
        """The sessions whose records are left out of a branch that says it copied them."""
        everything = self.sessions + self.others
        return {session.main.owner or "" for session in everything} if everything[1:] else set()


def select_all(root: Root, project: ProjectName = None, *, subagents: bool = True) -> Selection:
    """Every session in the scope. Narrowing the scope never changes whose a record is."""
    scope, folders = Scope(project), project_folders(root, nested=subagents)
    if scope:
        recall(
            root, [file for file in all_transcripts(folders) if not file.agent_id or not file.owner]
        )
    selection = Selection([], [])
    for session in group_by_session(folders):
        if not subagents:
            if session.main.agent_id or session.main.opening.is_sidechain:
                continue
            copies = [file for file in session.copies if not file.agent_id]
            session = SessionFiles(session.main, copies, [])
        (selection.sessions if scope.holds_file(session.main) else selection.others).append(session)
    return selection


def select_named(
    root: Root, names: Iterable[SessionName | None], project: ProjectName, *, subagents: bool
) -> Selection:
    """These sessions, each once, in the order given."""
    files = [find_session(root, name, project) for name in names]
    distinct = {(file.path, file.inline_agent): file for file in files}.values()
    root = insisting_on(root, distinct)
    sessions = [files_of(root, file, subagents=subagents) for file in distinct]
    for session in sessions:
        for file in session.transcripts:
            session.copies.extend(diverged_copies(file))
    return Selection(sessions, [])


def files_of(root: Root, file: Transcript, *, subagents: bool = True) -> SessionFiles:
    """The transcripts of the session, or the subagent, that was named."""
    recall(root, [file.main])
    subagents = subagents or isinstance(file, Absent)
    return SessionFiles(file, [], agents_of(file, root.on_damage) if subagents else [])


def surroundings(root: Root, file: Transcript) -> list[SessionFiles]:
    """The sessions among which a file's forks and originals may lie."""
    if layout_holding(root, file.path):
        folders = project_folders(root)
        recall(root, all_transcripts(folders))
        return group_by_session(folders)
    return [files_of(root, file)]


def originals_outside(root: Root, selection: Selection) -> list[SessionFiles]:
    """The sessions outside a selection that share the first message of one inside it.

    A fork opens with a copied message, so these are the only ones that can own a record in it.
    """
    if not (selection.others and selection.sessions):
        return []
    from claudefs.scan.scanner import Scanner  # 12 ms, which reading one session saves

    openings = [session.main.opening for session in selection.sessions]
    mains = [session.main for session in selection.others]
    if is_large(mains):
        starts = sorted(opening.created for opening in openings if opening.created)
        mains = [file for file in mains if _was_open_at_one_of(starts, file)]
    with Scanner(quietly(root)) as scanner:
        held = scanner.blobs("uuids", mains)
    firsts = {id_hash(opening.first_uuid) for opening in openings if opening.first_uuid}
    sharing = {path for path, uuids in held.items() if not firsts.isdisjoint(unpack_hashes(uuids))}
    return [session for session in selection.others if session.main.path in sharing]


def _was_open_at_one_of(times: list[str], file: Transcript) -> bool:
    """Whether one of these sorted times lies between a file's first record and its last write."""
    first = file.opening.first_dated
    began = from_epoch(to_epoch(first) - DISORDER_SECONDS) if first else ""
    place = bisect_left(times, began)
    return place < len(times) and could_be_from(file, times[place])
