"""Sessions' files by path alone, for `latest` on a large root.

A `Transcript` for each file takes more time than the listing itself, and only a few are needed.
A test holds the result equal to that of `files.main_files`.
"""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from operator import attrgetter

from claudefs.disk.files import names_in, subfolders
from claudefs.errors import OnDamage, ignore
from claudefs.layout import AGENT_PREFIX, TRANSCRIPT_SUFFIX
from claudefs.root import Root
from claudefs.sessions.files import status_of
from claudefs.sessions.newest import is_large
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

    def is_large(self) -> bool:
        return is_large(_looked_at(chain.from_iterable(self._by_folder), ignore))

    def last_written_first(self) -> Iterator[Transcript]:
        """The main files of one root, made only as they are taken."""
        written = {}
        for path in chain.from_iterable(self._by_folder):
            try:
                written[path] = os.stat(path).st_mtime_ns
            except OSError:
                status_of(path, self._on_damage)
        seen = set()
        for _, paths in groupby(
            sorted(written, key=written.__getitem__, reverse=True), written.get
        ):
            # Of namesakes with one time, the larger counts.
            files = sorted(_looked_at(paths, self._on_damage), key=attrgetter("size"), reverse=True)
            for file in files:
                if not file.copy_of and file.name not in seen:
                    seen.add(file.name)
                    yield file


def _paths_in(folder: str, on_damage: OnDamage) -> list[str]:
    prefix = folder + os.sep
    return [
        prefix + name
        for name in names_in(folder, on_damage)
        if name.endswith(TRANSCRIPT_SUFFIX) and not name.startswith(_NO_SESSION)
    ]


def _looked_at(paths: Iterable[str], on_damage: OnDamage) -> Iterator[Transcript]:
    return (_session_at(path, status) for path in paths if (status := status_of(path, on_damage)))


def _session_at(path: str, status: os.stat_result | None = None) -> Transcript:
    _, folder, name = path.rsplit(os.sep, 2)
    return Transcript(path, name.removesuffix(TRANSCRIPT_SUFFIX), folder, status)
