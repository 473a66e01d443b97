"""Which running session a follower goes to, when it was given none."""

import os
from collections.abc import Iterable
from contextlib import suppress

from claudefs.paths import comparable, is_within
from claudefs.root import Root
from claudefs.sessions.locating import session_file
from claudefs.sessions.running import Registration
from claudefs.sessions.scope import ProjectName, Scope, works_within
from claudefs.transcript.file import Transcript

_ELSEWHERE = -1


class RunningHere:
    """Chooses among the sessions that run in a project, or in or above the current directory.

    As for a command that is given no session, the innermost project counts.
    """

    def __init__(self, root: Root, project: ProjectName) -> None:
        self._root, self._scope = root, Scope(project)
        self._here = ""
        with suppress(OSError):  # it has been deleted
            self._here = os.getcwd()
        self._followed_depth = _ELSEWHERE

    def has_any(self, running: Iterable[Registration]) -> bool:
        return any(self._depth(each.cwd) != _ELSEWHERE for each in running)

    def note_followed(self, session: Transcript) -> None:
        self._followed_depth = self._depth(session.project)

    def instead(self, running: Iterable[Registration], is_running: bool) -> Transcript | None:
        """Return the session to follow instead. One that `is_running` yields only to a nearer."""
        least = max(self._followed_depth + 1 if is_running else self._followed_depth, 0)
        found = [
            (depth, file)
            for each in running
            if (depth := self._depth(each.cwd)) >= least
            and (file := session_file(self._root, each.session_id or ""))
            and file.opening.first_dated
        ]
        if not found:
            return None
        self._followed_depth, file = max(found, key=lambda pair: (pair[0], pair[1].last_active()))
        return file

    def _depth(self, directory: str | None) -> int:
        if self._scope:
            return 0 if works_within(self._scope, directory) else _ELSEWHERE
        if directory and self._here and is_within(self._here, directory):
            return len(comparable(directory))
        return _ELSEWHERE
