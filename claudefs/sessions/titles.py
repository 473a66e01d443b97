"""A session's title, wherever it is shown."""

from collections.abc import Iterable, Iterator
from typing import get_args

from claudefs.errors import ignore
from claudefs.model.sessions import TitleSource
from claudefs.root import Root, quietly
from claudefs.scan.scanner import Scanner
from claudefs.sessions.copies import diverged_copies, without_repeats
from claudefs.sessions.files import Folder, read_folder
from claudefs.transcript.file import Transcript
from claudefs.transcript.index import Index
from claudefs.transcript.summary import Summary, Title, id_hash, unpack_hashes


class Titles:
    """Finds titles. An old client's description of a session lies in any file of its folder."""

    def __init__(self, scanner: Scanner, folders: Iterable[Folder] = ()) -> None:
        self._scanner = scanner
        self._sessions_in = {folder.path: folder.sessions for folder in folders}
        self._indexes: dict[str, Index] = {}
        self._descriptions_in: dict[str, dict[int, str]] = {}
        self._authors_in: dict[str, dict[Transcript, dict[str, str]]] = {}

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
        authors = self._authors(file)
        others = {other: texts for other, texts in authors.items() if other.path != file.path}
        uuids = self._scanner.blobs("uuids", [file]).get(file.path, b"")
        named = set(_by_hash(others.values())).intersection(unpack_hashes(uuids))
        return [other for other, texts in others.items() if named & set(map(id_hash, texts))]

    def _described(self, files: list[Transcript], summaries: dict[str, Summary]) -> dict[str, str]:
        """By path, the text of the last `summary` record, or else index entry, about each file."""
        texts_for = {
            file.path: self._descriptions_near(file, summaries[file.path]) for file in files
        }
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
        return found

    def _index_of(self, file: Transcript) -> Index:
        if file.folder not in self._indexes:
            self._indexes[file.folder] = file.index
        return self._indexes[file.folder]

    def _descriptions_near(self, file: Transcript, summary: Summary) -> dict[int, str]:
        """The descriptions that may be about this file, by the hash of the uuid that each names."""
        if file.agent_id or not file.folder:
            return _by_hash([summary.leaf_summaries])
        folder = file.folders[0]
        if folder not in self._descriptions_in:
            self._descriptions_in[folder] = _by_hash(self._authors(file).values())
        return self._descriptions_in[folder]

    def _authors(self, near: Transcript) -> dict[Transcript, dict[str, str]]:
        """The descriptions in each file of the folder in which one lies."""
        folder = near.folders[0]
        if folder not in self._authors_in:
            files = without_repeats(list(self._sessions_near(near)))
            cached = self._scanner.summaries(files, cached_only=True)
            self._authors_in[folder] = {
                file: cached[file.path].leaf_summaries
                if file.path in cached
                else file.leaf_summaries()
                for file in files
            }
        return self._authors_in[folder]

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


def _by_hash(descriptions: Iterable[dict[str, str]]) -> dict[int, str]:
    return {id_hash(uuid): text for each in descriptions for uuid, text in each.items()}
