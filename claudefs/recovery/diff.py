"""One session's edits, file by file, as a patch whose reverse undoes only those."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from claudefs.base.errors import ImpossibleError
from claudefs.base.paths import comparable, is_within, real_path, relative_name
from claudefs.base.root import Root, RootOrPath, as_roots
from claudefs.model.arguments import SessionName, as_list
from claudefs.model.files import Action, FileDiff
from claudefs.recovery.content import is_credential_file
from claudefs.recovery.gather import (
    Author,
    Histories,
    PathName,
    find_paths,
    former_paths,
    gather,
    moves_of,
    point_to_originals,
    transcripts_for,
)
from claudefs.recovery.patch import needs_git_header, own_edits
from claudefs.recovery.replay import replay
from claudefs.sessions.resolve import find_rereadable
from claudefs.sessions.scope import ProjectName
from claudefs.transcript.access_log import Wanted
from claudefs.transcript.file import Transcript
from claudefs.transcript.file_access import FileAccess

# Every spelling that git treats as .git, on any system.
_GIT_FOLDER = re.compile(r"(?:^|[/\\])(?:\.git|git~1)[. ]*(?:[/\\:]|\Z)", re.IGNORECASE)
_DELETED = "it was deleted after the edits; `claudefs files show --before` gets it back"


def diff_files(
    root: RootOrPath,
    session: SessionName | None = None,
    paths: PathName | Iterable[PathName] = (),
    *,
    project: ProjectName = None,
    outside: bool = True,
) -> list[FileDiff]:
    """The edits that a session made to each file, without what anything else changed in it.

    `paths` names files or directories. Without any, plans are left out, and so are the files
    outside the session's directory or in .git unless `outside` is true. The diffs that have no
    `obstacle`, joined, are one patch.
    """
    root, file = find_rereadable(as_roots(root), session, project, strictly_here=True)
    author, directory = Author.of(file), _directory_of(file)
    gathered = gather(root, transcripts_for(root, file), Wanted())
    histories = {
        path: accesses
        for path, accesses in gathered.items()
        if any(access.is_change and author.made(access) for access in accesses)
    }
    if not (histories or author.agent_id):
        point_to_originals(root, gathered, file.session_id)
    names = as_list(paths)
    chosen = _named(histories, names, file.session_id) if names else histories
    diffs = []
    for path, accesses in _by_real_path(gathered, chosen):
        if not names and any(access.is_plan for access in accesses):
            root.on_notice(f"{path} is a plan, and is left out unless it is named")
        elif not (names or outside) and (place := _place_git_refuses(path, directory)):
            root.on_notice(f"{path} lies {place}, and is left out unless it is named")
        elif diff := _diff(root, accesses, author, relative_name(path, directory), directory):
            diffs.append(diff)
    return sorted(diffs, key=lambda each: needs_git_header(each.diff or ""))


def _named(histories: Histories, names: list[PathName], session_id: str) -> set[str]:
    chosen: set[str] = set()
    moved = former_paths(histories)
    for name in names:
        found = find_paths(name, histories) or [moved[each] for each in find_paths(name, moved)]
        if not found:
            raise ImpossibleError(
                f"the session {session_id[:8]} did not edit {os.fspath(name)}\n"
                "`claudefs files log` with that path shows which sessions did."
            )
        chosen.update(found)
    return chosen


def _directory_of(file: Transcript) -> str:
    """The present path of the directory in which a session began, after any moves."""
    directory = file.main.opening.cwd or ""
    for move in moves_of(file.main):
        directory = move.applied(directory)
    return _resolved(directory)


def _by_real_path(
    histories: Histories, chosen: Iterable[str]
) -> Iterator[tuple[str, list[FileAccess]]]:
    """The real path of each chosen file, with its accesses under any name."""
    real = {path: _resolved(accesses[-1].path) for path, accesses in histories.items()}
    joined: Histories = {}
    for path, accesses in histories.items():
        joined.setdefault(comparable(real[path]), []).extend(accesses)
    for key, path in sorted({comparable(real[each]): real[each] for each in chosen}.items()):
        yield path, sorted(joined[key], key=lambda access: access.timestamp)


def _resolved(path: str) -> str:
    """A recorded path with this machine's links resolved, since git follows none in a patch."""
    if os.path.isabs(path):
        with suppress(ValueError):  # it holds a NUL
            return real_path(path)
    return path


def _place_git_refuses(path: str, directory: str) -> str | None:
    """Describe a file's place if git refuses any patch that names it, or else return None."""
    if not is_within(path, directory):
        return f"outside {directory}"
    return "in .git" if _GIT_FOLDER.search(relative_name(path, directory)) else None


def _diff(
    root: Root, accesses: list[FileAccess], author: Author, name: str, directory: str
) -> FileDiff | None:
    """Make one file's diff. Return None, with a notice, if nothing is left of its edits."""
    path = accesses[-1].path
    if is_credential_file(path) or is_credential_file(name):
        why = "it is a credential file"
        return FileDiff(
            path=path, action="modified", exact=False, doubt=why, diff=None, obstacle=why
        )
    own = [access for access in accesses if access.is_change and author.made(access)]
    unseen = [each for each in own if each.is_only_named and not (each.creates or each.deletes)]
    if unseen and unseen != own:  # the other edits can still be undone
        root.on_notice(
            f"a shell command's change to {path} is left out: its lines are not recorded"
        )
        accesses = [access for access in accesses if access not in unseen]
    states = [state for state in replay(accesses, root.on_damage) if author.made(state.access)]
    edits, is_deleted = own_edits(accesses, states, name, directory), states[-1].is_absent
    is_restored = own[-1].deletes and bool(own[-1].original)
    if edits.diff == "" and not edits.obstacle and (own[0].creates or not own[-1].deletes):
        how = "was deleted again" if is_deleted else "was put back, or never changed"
        root.on_notice(f"{path} is left out, since it {how}")
        return None
    action: Action = "created" if edits.creates else "modified"
    return FileDiff(
        path=path,
        action="deleted" if is_deleted else action,
        exact=not edits.doubt,
        doubt=edits.doubt,
        diff=edits.diff,
        obstacle=_DELETED if is_deleted and not is_restored else edits.obstacle,
    )
