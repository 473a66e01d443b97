"""What one session changed, file by file."""

import os
from collections.abc import Iterable
from itertools import pairwise

from claudefs.errors import ImpossibleError
from claudefs.model.arguments import SessionName
from claudefs.model.files import Action, FileDiff
from claudefs.paths import is_within
from claudefs.recovery.backups import is_credential_file
from claudefs.recovery.gather import Author, Histories, gather, point_to_originals, transcripts_for
from claudefs.recovery.naming import PathName, find_paths
from claudefs.recovery.patch import needs_git_header, relative_name, unified
from claudefs.recovery.replay import replay
from claudefs.recovery.states import LOST, State, versions_of
from claudefs.root import Root, RootOrPath, as_roots
from claudefs.sessions.resolve import find_rereadable
from claudefs.sessions.scope import ProjectName
from claudefs.transcript.touch_reader import Wanted
from claudefs.transcript.touches import Touch


def diff_files(
    root: RootOrPath,
    session: SessionName | None = None,
    paths: PathName | Iterable[PathName] = (),
    *,
    project: ProjectName = None,
    outside: bool = True,
) -> list[FileDiff]:
    """Compare each file as a session first found it with how it last saw it.

    `paths` names files or directories. Without any, plans are left out, and so are the files
    outside the session's directory unless `outside` is true. The diffs, joined, are one patch.
    """
    root, file = find_rereadable(as_roots(root), session, project)
    author, directory = Author.of(file), file.main.opening.cwd or ""
    gathered = gather(root, transcripts_for(root, file), Wanted())
    histories = {
        path: touches
        for path, touches in gathered.items()
        if any(touch.is_change and author.made(touch) for touch in touches)
    }
    if not (histories or author.agent_id):
        point_to_originals(root, gathered, file.session_id)
    if names := [paths] if isinstance(paths, str | os.PathLike) else list(paths):
        chosen = _named(histories, names, file.session_id)
    else:
        chosen = {path for path in histories if not any(each.is_plan for each in histories[path])}
        if not outside:
            chosen = _inside(root, chosen, directory)
    diffs = (_diff(root, histories[path], author, directory) for path in sorted(chosen))
    return sorted(filter(None, diffs), key=lambda each: needs_git_header(each.diff or ""))


def _named(histories: Histories, names: list[PathName], session_id: str) -> set[str]:
    chosen: set[str] = set()
    for name in names:
        if not (found := find_paths(name, histories)):
            raise ImpossibleError(
                f"the session {session_id[:8]} did not edit {os.fspath(name)}\n"
                "`claudefs files log` with that path shows which sessions did."
            )
        chosen.update(found)
    return chosen


def _inside(root: Root, paths: set[str], directory: str) -> set[str]:
    inside = {path for path in paths if is_within(path, directory)}
    for path in sorted(paths - inside):
        root.on_notice(f"{path} lies outside {directory}, and is left out unless it is named")
    return inside


def _diff(root: Root, touches: list[Touch], author: Author, directory: str) -> FileDiff | None:
    """Make one file's diff. Return None if the file ended as it began."""
    path = touches[-1].path
    if is_credential_file(path):
        reason = "it is a credential file"
        return FileDiff(path=path, action="modified", exact=False, doubt=reason, diff=None)
    states = _since_first_change(replay(touches, root.on_damage), author)
    first, last = states[0], _last_state(states)
    action: Action = "created" if first.is_absent else "modified"
    action = "deleted" if last.is_absent else action
    if first.is_lost or last.is_lost:
        return FileDiff(path=path, action=action, exact=False, doubt=LOST, diff=None)
    old, new = (state.content.data if state.content else None for state in (first, last))
    if old == new:
        if last.touch.is_relisted:
            root.on_notice(f"{path} is left out, since the client found it put back")
        return None
    if _has_other_changes(states):
        root.on_notice(f"the diff of {path} holds more than the session's edits")
    doubt = first.doubt or last.doubt
    diff = unified(relative_name(path, directory), old, new)
    return FileDiff(path=path, action=action, exact=not doubt, doubt=doubt, diff=diff)


def _since_first_change(states: list[State], author: Author) -> list[State]:
    own = [state for state in states if author.made(state.touch)]
    start = next(place for place, state in enumerate(own) if state.is_before_change)
    return own[start:]


def _last_state(states: list[State]) -> State:
    """The best evidence of how the file ended."""
    return versions_of(states)[-1].best if states[-1].content else states[-1]


def _has_other_changes(states: list[State]) -> bool:
    """Whether the file was ever found different from how the session had left it."""
    return any(
        _text(earlier) != _text(later)
        for earlier, later in pairwise(states)
        if later.source not in ("write", "edit") and not (earlier.is_lost or later.is_lost)
    )


def _text(state: State) -> str | None:
    return state.content.text if state.content else None
