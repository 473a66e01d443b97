"""A session's title, wherever it is shown."""

from collections.abc import Iterable, Iterator
from typing import get_args

from claudefs.errors import ignore
from claudefs.model.sessions import TitleSource
from claudefs.root import Root, quietly
from claudefs.scan.scanner import Scanner
from claudefs.sessions.copies import diverged_copies, without_repeats
from claudefs.sessions.files import Folder, read_folder
from claudefs.sessions.newest import could_be_from, is_large
from claudefs.transcript.file import Transcript
from claudefs.transcript.index import Index
from claudefs.transcript.summary import Summary, Title, id_hash, unpack_hashes


class Titles:
    """Finds titles. An old client's description of a session lies in any file of its folder."""

    def __init__(self, scanner: Scanner, folders: Iterable[Folder] = ()) -> None:
        self._scanner = scanner
        self._sessions_in = {folder.path: folder.sessions for folder in folders}
        self._indexes: dict[str, Index] = {}
        self._texts_in: dict[str, dict[str, str]] = {}  # by path, of files that the cache lacks

    def of(self, files: list[Transcript]) -> dict[str, Title]:
        """The title of each file that can be read, by its path."""
        summaries = self._scanner.summaries(files)
        files = [file for file in files if file.path in summaries]
        untitled = [file for file in files if not summaries[file.path].has_own_title]
        described = self._described(untitled, summaries)
        titles = {
            file.path: file.title(summaries[file.path], described.get(file.path)) for file in files
        }
        for file in files:
            if file.lesser_copies and titles[file.path].source != "custom":
                titles[file.path] = self._or_a_copys(titles[file.path], diverged_copies(file))
        return titles

    def _or_a_copys(self, title: Title, copies: list[Transcript]) -> Title:
        """The better of a title and of those that only these copies hold."""
        summaries = self._scanner.summaries(copies).values()
        given = [summary.title("") for summary in summaries if summary.has_own_title]
        return min([title, *given], key=lambda each: get_args(TitleSource).index(each.source))

    def describers(self, file: Transcript) -> list[Transcript]:
        """The files of its folder that describe this one. Clients that make titles write none."""
        summary = self._scanner.summaries([file]).get(file.path)
        if summary is None or summary.generated_title or file.agent_id or not file.folder:
            return []
        authors = self._authors([file], {file.path: summary})
        others = {other: texts for other, texts in authors.items() if other.path != file.path}
        uuids = self._scanner.blobs("uuids", [file]).get(file.path, b"")
        named = set(_by_hash(others.values())).intersection(unpack_hashes(uuids))
        return [other for other, texts in others.items() if named & set(map(id_hash, texts))]

    def _described(self, files: list[Transcript], summaries: dict[str, Summary]) -> dict[str, str]:
        """By path, the text of the last `summary` record, index entry or sidecar of each file."""
        texts_for = self._descriptions_near(files, summaries)
        uuids = self._scanner.blobs("uuids", [file for file in files if texts_for[file.path]])
        found = {}
        for file in files:
            texts, held = texts_for[file.path], unpack_hashes(uuids.get(file.path, b""))
            if not texts.keys().isdisjoint(held):
                found[file.path] = next(texts[uuid] for uuid in reversed(held) if uuid in texts)
            elif own := summaries[file.path].leaf_summaries.get(""):  # one that names no record
                found[file.path] = own
            elif (entry := self._index_of(file).sessions.get(file.name)) and entry.description:
                found[file.path] = entry.description
            elif file.agent_id and not file.stream:
                from claudefs.sessions.locating import read_sidecar  # a listing needs none

                sidecar = read_sidecar(file, ignore)
                found[file.path] = sidecar.name or sidecar.description or ""
        return found

    def _index_of(self, file: Transcript) -> Index:
        if file.folder not in self._indexes:
            self._indexes[file.folder] = file.index
        return self._indexes[file.folder]

    def _descriptions_near(
        self, files: list[Transcript], summaries: dict[str, Summary]
    ) -> dict[str, dict[int, str]]:
        """By path, the descriptions that may be about each file, by the hash of a uuid."""
        found, by_folder = {}, dict[str, list[Transcript]]()
        for file in files:
            if file.agent_id or not file.folder:
                found[file.path] = _by_hash([summaries[file.path].leaf_summaries])
            else:
                by_folder.setdefault(file.folder, []).append(file)
        for neighbours in by_folder.values():
            texts = _by_hash(self._authors(neighbours, summaries).values())
            found.update(dict.fromkeys((file.path for file in neighbours), texts))
        return found

    def _authors(
        self, described: list[Transcript], summaries: dict[str, Summary]
    ) -> dict[Transcript, dict[str, str]]:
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


def title_of(root: Root, file: Transcript) -> Title | None:
    """The title that `sessions` gives this file; None if it cannot be read."""
    with Scanner(quietly(root)) as scanner:
        return Titles(scanner).of([file]).get(file.path)


def _written_since_start(
    files: list[Transcript], sessions: list[tuple[Transcript, Summary]]
) -> list[Transcript]:
    """Those of the files that are not older than all these sessions, and so may describe one."""
    if not all(could_be_from(file, summary.modified) for file, summary in sessions):
        return files  # copying has left times that say nothing
    began = min(summary.earliest or "" for _, summary in sessions)
    return [file for file in files if could_be_from(file, began)]


def _by_hash(descriptions: Iterable[dict[str, str]]) -> dict[int, str]:
    return {id_hash(uuid): text for each in descriptions for uuid, text in each.items()}
