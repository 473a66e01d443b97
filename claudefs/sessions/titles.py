"""A session's title, wherever it is shown."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import get_args

from claudefs.errors import ignore
from claudefs.model import TitleSource
from claudefs.root import Root, quietly
from claudefs.scan.scanner import Scanner
from claudefs.sessions.copies import diverged_copies
from claudefs.sessions.descriptions import Descriptions
from claudefs.sessions.files import Folder
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.index import Index
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.reader import read_transcript
from claudefs.transcript.summary import Summary, Title

FROM_INPUT = ("plan", "prompt", "command")  # the sources of titles that are cut from a longer text
INPUTS = EventFilter(kinds=["prompt", "command", "system"])


class Titles:
    """Finds titles: in a session's own records, or else in what other files say of it."""

    def __init__(self, scanner: Scanner, folders: Iterable[Folder] = ()) -> None:
        self._scanner, self.descriptions = scanner, Descriptions(scanner, folders)
        self._indexes: dict[str, Index] = {}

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

    def _described(self, files: list[Transcript], summaries: dict[str, Summary]) -> dict[str, str]:
        """By path, the text of the last `summary` record, index entry or sidecar of each file."""
        found = self.descriptions.of(files, summaries)
        for file in files:
            if file.path in found:
                continue
            if own := summaries[file.path].leaf_summaries.get(""):  # one that names no record
                found[file.path] = own
            elif (entry := self._index_of(file).sessions.get(file.name)) and entry.description:
                found[file.path] = entry.description
            elif file.agent_id and not file.stream:
                from claudefs.sessions.sidecar import read_sidecar  # a listing needs none

                sidecar = read_sidecar(file, ignore)
                found[file.path] = sidecar.name or sidecar.description or ""
        return found

    def _index_of(self, file: Transcript) -> Index:
        if file.folder not in self._indexes:
            self._indexes[file.folder] = file.index
        return self._indexes[file.folder]


def title_of(root: Root, file: Transcript) -> Title | None:
    """The title that `sessions` gives this file; None if it cannot be read."""
    with Scanner(quietly(root)) as scanner:
        return Titles(scanner).of([file]).get(file.path)


def first_inputs(records: Iterable[ParsedRecord], redact: Callable[[str], str]) -> Summary:
    """The first prompt and the title of these records, redacted before they are cut short."""
    summary = Summary()
    for parsed in records:
        summary.note_input([replace(event, text=redact(event.text)) for event in parsed.events])
        if summary.first_prompt:
            break
    return summary


def redacted_title(
    file: Transcript, title: Title, redact: Callable[[str], str]
) -> tuple[str, str | None]:
    """A file's title and its first prompt, without any part of a secret."""
    inputs = first_inputs(read_transcript(file, INPUTS, ignore), redact)
    text = inputs.title(file.session_id).text if title.source in FROM_INPUT else redact(title.text)
    return text, inputs.first_prompt
