"""Which transcripts a command covers: those of the sessions that it names, or of all in scope."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from claudefs.base.errors import AmbiguousError, UsageError
from claudefs.base.root import Root, layout_holding, quietly
from claudefs.index import recall
from claudefs.model.arguments import SessionName
from claudefs.sessions.files import (
    Absent,
    SessionFiles,
    all_transcripts,
    group_by_session,
    project_folders,
    split_files,
    transcripts_of,
)
from claudefs.sessions.locating import agents_of
from claudefs.sessions.resolve import find_sessions, raising_for
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.transcript.file import Transcript

if TYPE_CHECKING:
    from claudefs.index.index import Index

_Record = TypeVar("_Record")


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
    # The index knows each session's project, and whose the oldest subagents' files are.
    files = all_transcripts(folders)
    recall(root, (file for file in files if not file.owner or (scope and not file.agent_id)))
    selection = Selection([], [])
    sessions = group_by_session(folders)
    recall(root, split_files(sessions))
    for session in sessions:
        if not subagents:
            if session.main.agent_id or session.main.opening.is_sidechain:
                continue
            session = SessionFiles(session.main, [])
        (selection.sessions if scope.holds_file(session.main) else selection.others).append(session)
    return selection


def select_named(
    root: Root, names: Iterable[SessionName | None], project: ProjectName, *, subagents: bool
) -> Selection:
    """These sessions, each once, in the order given."""
    distinct = find_sessions(root, names, project)
    root = raising_for(root, distinct)
    return Selection([files_of(root, file, subagents=subagents) for file in distinct], [])


def files_of(root: Root, file: Transcript, *, subagents: bool = True) -> SessionFiles:
    """The transcripts of the session, or the subagent, that was named."""
    recall(root, [file.main])
    subagents = subagents or isinstance(file, Absent)
    return SessionFiles(file, agents_of(file, root.on_damage) if subagents else [])


def surroundings(root: Root, *files: Transcript) -> list[SessionFiles]:
    """The sessions among which the forks and originals of these files may lie."""
    outside = {file.path: file for file in files if not layout_holding(root, file.path)}
    folders = project_folders(root) if any(file.path not in outside for file in files) else []
    recall(root, (file for file in all_transcripts(folders) if not file.owner))
    return group_by_session(folders) + [files_of(root, file) for file in outside.values()]


def select_around(root: Root, *files: Transcript) -> Selection:
    """The sessions that some files are of, with all the others of their root."""
    selection, missing = Selection([], []), {file.path: file for file in files}
    for each in surroundings(quietly(root), *files):
        found = [missing.pop(other.path, None) for other in each.every_file]
        (selection.sessions if any(found) else selection.others).append(each)
    # Such a file is gone, and only its subagents are left.
    selection.sessions.extend(files_of(root, file) for file in missing.values())
    return selection


def originals_outside(index: "Index", selection: Selection) -> list[Transcript]:
    """The files outside a selection that share a record with it, and so may own that."""
    if not (selection.others and selection.sessions):
        return []
    ours, others = map(transcripts_of, selection)
    held = index.identities(ours + others)
    selected = set[int]().union(*(held.get(file, ()) for file in ours))
    return [file for file in others if not selected.isdisjoint(held.get(file, ()))]


def files_or_history(read: Callable[[bool], list[_Record]], root: Root, why: str) -> list[_Record]:
    """Return `read(False)`, or if that finds nothing `read(True)`, with `why` as a notice."""
    try:
        if found := read(False):
            return found
    except AmbiguousError:
        raise
    except UsageError:
        pass  # a team that is gone is known only to the history, which else raises the same
    return history_instead(read, root, why)


def history_instead(read: Callable[[bool], list[_Record]], root: Root, why: str) -> list[_Record]:
    if found := read(True):
        root.on_notice(f"{why}; this is the history (--history)")
    return found
