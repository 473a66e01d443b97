"""The files that sessions keep under projects/, besides their transcripts."""

import os
from collections.abc import Iterable, Iterator

from claudefs.disk.files import walk_files
from claudefs.errors import OnDamage
from claudefs.layout import sidecar_of
from claudefs.sessions.files import Folder, SessionFiles


class Belongings:
    """Finds what a session has in a folder of its own, in whichever project's folder that lies."""

    def __init__(self, folders: Iterable[Folder], on_damage: OnDamage) -> None:
        self._on_damage = on_damage
        self._own_folders: dict[str, list[str]] = {}
        for folder in folders:
            for owner, path in sorted(folder.other_paths()):
                self._own_folders.setdefault(owner, []).append(path)

    def of(self, sessions: Iterable[SessionFiles]) -> Iterator[str]:
        """The path of each file that these sessions have under projects/. Some may come twice."""
        owners = set()  # many subagents can outlive one session
        for session in sessions:
            yield from (file.path for file in session.every_file)
            sidecars = (sidecar_of(file.path) for file in session.every_file if file.agent_id)
            yield from filter(os.path.lexists, sidecars)
            if session.main.owner and session.main.owner not in owners:
                owners.add(session.main.owner)
                yield from self.under(session.main.owner)

    def under(self, session_id: str, *subfolder: str) -> Iterator[str]:
        """The paths of the files in a session's own folders, or in one subfolder of those."""
        for folder in self._own_folders.get(session_id, ()):
            found = walk_files(os.path.join(folder, *subfolder), self._on_damage)
            yield from (entry.path for entry in found)
