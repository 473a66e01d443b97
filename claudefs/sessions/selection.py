"""Which transcripts a command covers: those of the sessions that it names, or of all in scope."""

from collections.abc import Iterable
from typing import NamedTuple

from claudefs.model.arguments import SessionName
from claudefs.root import Root, layout_holding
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
from claudefs.sessions.resolve import find_session, insisting_on
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.transcript.file import Transcript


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


def surroundings(root: Root, *files: Transcript) -> list[SessionFiles]:
    """The sessions among which the forks and originals of these files may lie."""
    outside = {file.path: file for file in files if not layout_holding(root, file.path)}
    folders = project_folders(root) if any(file.path not in outside for file in files) else []
    recall(root, all_transcripts(folders))
    return group_by_session(folders) + [files_of(root, file) for file in outside.values()]


def originals_outside(root: Root, selection: Selection) -> list[SessionFiles]:
    """The sessions outside a selection that can own a record in it."""
    if not (selection.others and selection.sessions):
        return []
    from claudefs.sessions.originals import originals_among  # 12 ms, which one session does without

    return originals_among(root, selection.others, selection.sessions)
