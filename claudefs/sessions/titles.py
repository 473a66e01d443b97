"""A session's summary and title, from all its files and from what other files say of it."""

import dataclasses
from collections.abc import Callable, Collection, Iterable, Iterator

from claudefs.base.errors import ignore
from claudefs.base.root import Root, quietly
from claudefs.base.times import UNDATED
from claudefs.index.index import Index
from claudefs.redaction import Redactor
from claudefs.sessions.files import Folder, main_files, project_folders, read_folder
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.ownership import originals
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.reader import read_transcript
from claudefs.transcript.records import id_hash, leaf_summary
from claudefs.transcript.sessions_index import SessionsIndex
from claudefs.transcript.summary import FROM_INPUT, Summary, Title, is_message, merged_summary

# The events that give a title, or confirm one.
INPUTS = EventFilter(kinds=["-tool_result", "-hook"])
_MESSAGES = EventFilter(kinds=["prompt", "reply", "message"])


def whole_summaries(index: Index, files: list[Transcript]) -> dict[Transcript, Summary]:
    """The summary of each file's whole conversation, unless the file cannot be read."""
    split = [file for file in files if file.namesakes]
    summaries = index.summaries([*files, *(other for file in split for other in file.namesakes)])
    found = {file: summaries[file] for file in files if file in summaries}
    for file in split:
        parts = [part for part in file.parts if part in summaries]
        if file in found and len(parts) > 1:
            found[file] = merged_summary([summaries[part] for part in parts])
            said = originals(dict(index.facts(parts, _MESSAGES)))
            found[file].messages = sum(is_message(fact) and not fact.agent_id for _, fact in said)
    return found


class Titles:
    """Finds titles. `folders` are those that were already listed.

    Old clients describe a session in a `summary` record, which may lie in any file of its folder
    and names one of the session's records.
    """

    def __init__(self, index: Index, folders: Iterable[Folder] = ()) -> None:
        self._index = index
        self._sessions_in: dict[str, list[Transcript]] = {}  # by the folder's name, in all roots
        for folder in folders:
            self._sessions_in.setdefault(folder.name, []).extend(folder.sessions)
        self._descriptions: dict[str, dict[int, str]] = {}  # by folder, and by the uuid's hash
        self._sessions_indexes: dict[str, SessionsIndex] = {}

    def of(self, summaries: dict[Transcript, Summary]) -> dict[Transcript, Title]:
        """The title of each file, given its whole summary."""
        untitled = [file for file, summary in summaries.items() if not summary.has_own_title]
        described = dict(self._described(untitled))
        for file in untitled:
            if file not in described:
                described[file] = summaries[file].leaf_summaries.get("") or self._noted(file)
        return {file: file.title(each, described.get(file)) for file, each in summaries.items()}

    def sessions_index_of(self, file: Transcript) -> SessionsIndex:
        if file.folder not in self._sessions_indexes:
            self._sessions_indexes[file.folder] = file.sessions_index
        return self._sessions_indexes[file.folder]

    def _described(self, files: list[Transcript]) -> Iterator[tuple[Transcript, str]]:
        """Each file whose records a `summary` record names, with the text for the latest."""
        parts = [(file, part) for file in files for part in file.parts]
        texts = {part: self._texts_about(part) for _, part in parts}
        held = self._index.identities([part for part in texts if texts[part]])
        for file, part in reversed(parts):
            if text := next(filter(None, map(texts[part].get, reversed(held.get(part, ())))), None):
                yield file, text

    def _texts_about(self, file: Transcript) -> dict[int, str]:
        if file.agent_id or not file.folder:
            return descriptions_in([file])
        if file.folder not in self._descriptions:
            files = self._sessions_in.get(file.folder) or [
                each
                for path in file.folders
                for each in read_folder(path, ignore, nested=False).sessions
            ]
            self._index.recall(files)
            self._descriptions[file.folder] = descriptions_in(files)
        return self._descriptions[file.folder]

    def _noted(self, file: Transcript) -> str:
        """What the client's index of sessions, or a subagent's sidecar, says of a file."""
        entry = self.sessions_index_of(file).sessions.get(file.name)
        if entry and entry.description:
            return entry.description
        if not file.agent_id or file.stream:
            return ""
        sidecar = file.sidecar()
        return sidecar.name or sidecar.description or ""


def descriptions_in(files: list[Transcript]) -> dict[int, str]:
    """The texts of `summary` records, by the hashes of the uuids that they name."""
    texts: dict[str, str] = {}
    for file in files:
        if file.summary:
            texts |= file.summary.leaf_summaries
        else:
            records = file.peek(lambda opened: opened.holding(b'leafUuid"'))
            texts.update(filter(None, map(leaf_summary, records)))
    return {id_hash(uuid): text for uuid, text in texts.items() if uuid}


def title_of(root: Root, file: Transcript, redactor: Redactor | None = None) -> Title | None:
    """The title that `sessions` gives this file; None if it cannot be read."""
    return _titles_of(root, [file], redactor).get(file)


def titles_by_id(
    root: Root, ids: Collection[str | None], redactor: Redactor | None
) -> dict[str, str]:
    """The titles of those of these sessions that have one."""
    files = main_files(project_folders(quietly(root), nested=False))
    found = _titles_of(root, [file for file in files if file.session_id in ids], redactor)
    return {file.session_id: title.text for file, title in found.items() if title.source != "id"}


def _titles_of(
    root: Root, files: list[Transcript], redactor: Redactor | None
) -> dict[Transcript, Title]:
    with Index(quietly(root)) as index:
        titles = Titles(index).of(whole_summaries(index, files))
    if redactor:
        for file, title in titles.items():
            redactor.note_directory(file.project)
            titles[file] = title._replace(text=redacted_title(file, title, redactor.text)[0])
    return titles


def first_inputs(records: Iterable[ParsedRecord], redact: Callable[[str], str]) -> Summary:
    """The first prompt and the title of these records, redacted before they are cut short."""
    summary = Summary()
    for parsed in records:
        for event in parsed.events:
            if not summary.subject or event.kind == "prompt":
                summary.note_opening(dataclasses.replace(event, text=redact(event.text)))
        if summary.first_prompt:
            break
    return summary


def redacted_title(
    file: Transcript, title: Title, redact: Callable[[str], str]
) -> tuple[str, str | None]:
    """A file's title and its first prompt, without any part of a secret."""
    opener = min(file.parts, key=lambda part: part.opening.created or UNDATED)
    inputs = first_inputs(read_transcript(opener, INPUTS, ignore), redact)
    text = inputs.title(file.session_id).text if title.source in FROM_INPUT else redact(title.text)
    return text, inputs.first_prompt
