"""What old clients' `summary` records say of sessions.

Such a record may lie in any file of a folder. It names a record of the session that it describes.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from claudefs import codec
from claudefs.errors import ignore
from claudefs.scan.cache import Part
from claudefs.scan.scanner import Scanner
from claudefs.scan.stamps import stamp_of
from claudefs.sessions.copies import without_repeats
from claudefs.sessions.files import Folder, read_folder
from claudefs.sessions.newest import could_be_from, is_large
from claudefs.transcript.file import Transcript
from claudefs.transcript.hashes import id_hash, pack_hashes, unpack_hashes
from claudefs.transcript.summary import Summary

_WORTH_STORING = 10  # sessions of one folder; fewer are matched sooner than the cache is written
_Texts = dict[str, str]  # by the uuid that each names


class _Group(NamedTuple):
    """Some sessions, and the texts that may be about them."""

    files: list[Transcript]
    texts: _Texts


class Descriptions:
    """Matches sessions with their descriptions. The cache remembers a whole folder's matches."""

    def __init__(self, scanner: Scanner, folders: Iterable[Folder] = ()) -> None:
        self._scanner = scanner
        self._sessions_in = {folder.path: folder.sessions for folder in folders}
        self._texts_in: dict[str, _Texts] = {}  # by path, of files that the cache lacks

    def of(self, files: list[Transcript], summaries: dict[str, Summary]) -> dict[str, str]:
        """By path, the text that names the latest record of each file for which there is one."""
        groups = [group for group in self._groups(files, summaries) if group.texts]
        large = {g.files[0].path: g for g in groups if len(g.files) >= _WORTH_STORING}
        stamps = {path: _stamp(group, summaries) for path, group in large.items()}
        named = {
            path: codec.loads_ours(blob)
            for path, (stamp, blob) in self._scanner.cache.load("described", large).items()
            if stamp == stamps.get(path)
        }
        unknown = [group for group in groups if group.files[0].path not in named]
        held = self._scanner.blobs("uuids", [file for group in unknown for file in group.files])
        to_store: list[tuple[str, str, dict[Part, bytes]]] = []
        for group in unknown:
            path = group.files[0].path
            named[path] = _latest_named(group, held)
            if path in large and all(file.path in held for file in group.files):
                to_store.append((path, stamps[path], {"described": codec.dumps(named[path])}))
        self._scanner.cache.store(to_store)
        return {
            file.path: texts[uuid]
            for members, texts in groups
            for file, uuid in zip(members, named[members[0].path], strict=True)
            if uuid is not None
        }

    def describers(self, file: Transcript) -> list[Transcript]:
        """The files of its folder that describe this one. Clients that make titles write none."""
        summary = self._scanner.summaries([file]).get(file.path)
        if summary is None or summary.generated_title or file.agent_id or not file.folder:
            return []
        authors = self._authors([file], {file.path: summary})
        ours = set(unpack_hashes(self._scanner.blobs("uuids", [file]).get(file.path, b"")))
        return [
            other
            for other, texts in authors.items()
            if other.path != file.path and not ours.isdisjoint(map(id_hash, texts))
        ]

    def _groups(self, files: list[Transcript], summaries: dict[str, Summary]) -> Iterator[_Group]:
        by_folder: dict[str, list[Transcript]] = {}
        for file in files:
            if file.agent_id or not file.folder:
                yield _Group([file], summaries[file.path].leaf_summaries)
            else:
                by_folder.setdefault(file.folder, []).append(file)
        for neighbours in by_folder.values():
            texts: _Texts = {}
            for more in self._authors(neighbours, summaries).values():
                texts |= more
            yield _Group(neighbours, texts)

    def _authors(
        self, described: list[Transcript], summaries: dict[str, Summary]
    ) -> dict[Transcript, _Texts]:
        """The descriptions in each file that may be about one of these, which share a folder."""
        files = without_repeats(list(self._sessions_near(described[0])))
        cached = self._scanner.summaries(files, cached_only=True)
        unread = [file for file in files if file.path not in cached]
        if is_large(unread):
            unread = _written_since_start(unread, [(f, summaries[f.path]) for f in described])
        for file in unread:
            if file.path not in self._texts_in:
                self._texts_in[file.path] = file.leaf_summaries()
        return {
            file: cached[file.path].leaf_summaries
            if file.path in cached
            else self._texts_in.get(file.path, {})
            for file in files
        }

    def _sessions_near(self, file: Transcript) -> Iterator[Transcript]:
        """The sessions in a file's folder, in each root."""
        for number, path in enumerate(file.folders):
            listed = self._sessions_in.get(path) or read_folder(path, ignore, nested=False).sessions
            for other in listed:
                if file.roots:
                    other.lies_in(file.roots, number)
                yield other


def _latest_named(group: _Group, held: dict[str, bytes]) -> list[str | None]:
    """For each file, the last of its uuids that a text names, given the hashes of them all."""
    named = dict(zip(unpack_hashes(pack_hashes(group.texts)), group.texts, strict=True))
    hashes = (unpack_hashes(held.get(file.path, b"")) for file in group.files)
    return [next(filter(None, map(named.get, reversed(each))), None) for each in hashes]


def _stamp(group: _Group, summaries: dict[str, Summary]) -> str:
    """What a group's matches depend on. The edges tell of a change that the times have missed."""
    states = [f"{stamp_of(file)} {summaries[file.path].edges}" for file in group.files]
    return str(id_hash("\n".join([*states, *group.texts])))


def _written_since_start(
    files: list[Transcript], sessions: list[tuple[Transcript, Summary]]
) -> list[Transcript]:
    """Those of the files that are not older than all these sessions, and so may describe one."""
    if not all(could_be_from(file, summary.modified) for file, summary in sessions):
        return files  # copying has left times that say nothing
    began = min(summary.earliest or "" for _, summary in sessions)
    return [file for file in files if could_be_from(file, began)]
