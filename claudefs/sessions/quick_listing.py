"""Sessions' files by path alone, for `latest` on a large root.

A `Transcript` for each file takes more time than the listing itself, and only a few are needed.
A test holds the result equal to that of `files.main_files`.
"""

import os
from collections.abc import Iterator
from operator import itemgetter

from claudefs.disk.files import entries, subfolders
from claudefs.errors import OnDamage
from claudefs.layout import AGENT_PREFIX, TRANSCRIPT_SUFFIX
from claudefs.root import Root
from claudefs.sessions.files import status_of
from claudefs.transcript.file import Transcript

_NO_SESSION = (".", AGENT_PREFIX)  # how the names of hidden files and of subagents begin


class QuickListing:
    """The paths in each project's folder that may be sessions'."""

    def __init__(self, root: Root) -> None:
        self._on_damage = root.on_damage
        self._by_folder = [
            _paths_in(folder.path, root.on_damage)
            for layout in root.layouts
            for folder in subfolders(layout.projects, root.on_damage)
        ]

    def first_of_each_folder(self) -> Iterator[Transcript]:
        for paths in self._by_folder:
            if first := next((f for f in map(_session_at, paths) if not f.copy_of), None):
                yield first

    def last_written_first(self) -> tuple[Iterator[Transcript], int]:
        """The main files of one root, made only as they are taken, and the size of them all."""
        found = [
            (status.st_mtime_ns, status.st_size, path, status)
            for paths in self._by_folder
            for path in paths
            if (status := status_of(path, self._on_damage))
        ]
        found.sort(key=itemgetter(1), reverse=True)  # of namesakes with one time, the larger counts
        found.sort(key=itemgetter(0), reverse=True)
        files = (_session_at(path, status) for _, _, path, status in found)
        return _first_of_each_name(files), sum(map(itemgetter(1), found))


def _paths_in(folder: str, on_damage: OnDamage) -> list[str]:
    return [
        entry.path
        for entry in entries(folder, on_damage)
        if entry.name.endswith(TRANSCRIPT_SUFFIX) and not entry.name.startswith(_NO_SESSION)
    ]


def _session_at(path: str, status: os.stat_result | None = None) -> Transcript:
    folder, name = os.path.split(path)
    return Transcript(path, name.removesuffix(TRANSCRIPT_SUFFIX), os.path.basename(folder), status)


def _first_of_each_name(files: Iterator[Transcript]) -> Iterator[Transcript]:
    seen = set()
    for file in files:
        if not file.copy_of and file.name not in seen:
            seen.add(file.name)
            yield file
