"""Which transcripts lie under projects/, and which of them belong to one session."""

import io
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from claudefs.disk.files import entries, subfolders, walk_files
from claudefs.errors import OnDamage, has_vanished, ignore, unreadable
from claudefs.layout import (
    AGENT_PREFIX,
    INDEX,
    SUBAGENTS,
    TRANSCRIPT_SUFFIX,
    Layout,
)
from claudefs.root import Root
from claudefs.sessions.copies import one_of_each, without_repeats
from claudefs.transcript.file import Transcript
from claudefs.transcript.names import UUID, is_transcript_name, original_name
from claudefs.transcript.records import RecordFile
from claudefs.transcript.summary import Opening

_Prefix = str | tuple[str, ...]  # or any of several


class Folder(NamedTuple):
    """A project's folder, with the sessions' and the subagents' transcripts in it.

    `copies` are those of either kind that the client set aside, or that a sync tool made.
    `others` names the remaining entries, among which are the sessions' own folders.
    """

    name: str
    path: str
    sessions: list[Transcript]
    agents: list[Transcript]
    has_index: bool
    copies: Sequence[Transcript] = ()
    others: Collection[str] = ()

    def other_paths(self) -> Iterator[tuple[str, str]]:
        """Each of `others` by its path, after the id of the session whose own folder it may be."""
        for name in self.others:
            path = self.path + os.sep + name
            yield original_name(path) or name, path


class SessionFiles(NamedTuple):
    """The transcripts of one session. A subagent whose session is gone is its own `main`.

    `copies` are the other files of the same ids: those that a copied or renamed project leaves,
    those in other roots that hold something more, and those of `Folder.copies`. One of the last is
    `main` only where nothing else is left.
    """

    main: Transcript
    copies: list[Transcript]
    agents: list[Transcript]

    @property
    def transcripts(self) -> list[Transcript]:
        return [self.main, *self.copies, *self.agents]


class Absent(Transcript):
    """Stands for the main file of a session of which only subagents are left. It reads as empty."""

    def __init__(self, root: Root, agent: Transcript) -> None:
        name = agent.session_id + TRANSCRIPT_SUFFIX
        path = os.path.join(root.layouts[agent.root_number].project_folder(agent.folder), name)
        super().__init__(path, agent.session_id, agent.folder)
        self._opening = Opening()
        self._opening.cwd = agent.project
        self.lies_in(agent.roots, agent.root_number)
        self.homes = agent.homes

    def open(self, on_damage: OnDamage = ignore) -> RecordFile:
        return RecordFile(self.path, on_damage, io.FileIO(os.devnull))


def is_uuid(text: str) -> bool:
    return re.fullmatch(UUID, text) is not None


def project_folders(
    root: Root, *, nested: bool = True, prefix: _Prefix = "", named: Callable[[str], bool] = bool
) -> list[Folder]:
    """Every folder, or those whose names are accepted.

    Without `nested`, subagents in the sessions' own folders are not looked for.
    """
    by_root = [
        [
            read_folder(entry.path, root.on_damage, nested=nested, prefix=prefix)
            for entry in subfolders(layout.projects, root.on_damage)
            if named(entry.name)
        ]
        for layout in root.layouts
    ]
    if len(by_root) > 1:
        _join_roots(root.layouts, by_root)
    return list(chain.from_iterable(by_root))


def read_folder(
    path: str, on_damage: OnDamage, *, nested: bool = True, prefix: _Prefix = ""
) -> Folder:
    """The folder at `path`, with only the entries whose names begin with `prefix`."""
    folder, found, others = os.path.basename(path), [], set()
    for entry in entries(path, on_damage):
        name = entry.name
        if name[0] == "." or not name.startswith(prefix):
            continue
        if is_transcript_name(name):
            is_agents = AGENT_PREFIX in name and is_agent_file(name)
            owner = None if is_agents else name.removesuffix(TRANSCRIPT_SUFFIX)
            found += listed(entry.path, owner, folder, on_damage)
        else:
            others.add(name)
            if nested and name != INDEX:
                owner = original_name(entry.path) or name
                found += nested_agents(entry.path, owner, folder, on_damage)
    sessions, agents, copies = [], [], []
    for file in found:
        file.may_have_folder = file.name in others
        if file.copy_of:
            copies.append(file)
        elif file.agent_id:
            agents.append(file)
        else:
            sessions.append(file)
    return Folder(folder, path, sessions, agents, INDEX in others, copies, others)


def all_transcripts(folders: Iterable[Folder]) -> list[Transcript]:
    return [
        file for folder in folders for file in (*folder.sessions, *folder.agents, *folder.copies)
    ]


def transcripts_of(sessions: Iterable[SessionFiles]) -> list[Transcript]:
    return [file for session in sessions for file in session.transcripts]


def main_files(folders: Iterable[Folder]) -> list[Transcript]:
    """The main transcript of each session."""
    return one_of_each(file for folder in folders for file in folder.sessions)


def group_by_session(folders: list[Folder]) -> list[SessionFiles]:
    """Every transcript in these folders, with the others of its session."""
    files = without_repeats(all_transcripts(folders))
    mains = one_of_each(file for file in files if not file.agent_id)
    sessions = {main.session_id: SessionFiles(main, [], []) for main in mains}
    current_agents = set(one_of_each(file for file in files if file.agent_id))
    orphans = []
    for file in files:
        session = sessions.get(file.session_id)
        if session is None:
            orphans.append(file)
        elif file is not session.main:
            file.belongs_to(session.main)
            (session.agents if file in current_agents else session.copies).append(file)
    return [*sessions.values(), *_with_their_copies(orphans)]


def sessions_among(folders: list[Folder], ids: Collection[str], home: str) -> list[SessionFiles]:
    """The transcripts of these sessions, given folders that were read without `nested`.

    The oldest subagents' files are looked for beside the sessions' own, and in the folder `home`.
    """
    narrowed = []
    for folder in folders:
        files = [file for file in (*folder.sessions, *folder.copies) if file.owner in ids]
        if files or folder.name == home:
            beside = (*folder.agents, *(copy for copy in folder.copies if copy.agent_id))
            files += [agent for agent in beside if agent.session_id in ids]
        for owner, path in folder.other_paths():
            if owner in ids:
                files += nested_agents(path, owner, folder.name, ignore)
        narrowed.append(folder._replace(sessions=files, agents=[], copies=()))
    return group_by_session(narrowed)


def _with_their_copies(orphans: list[Transcript]) -> list[SessionFiles]:
    """Each subagent whose session is gone, with the copies that were made of its file."""
    groups: list[SessionFiles] = []
    by_id: dict[tuple[str, str | None], SessionFiles] = {}
    for file in sorted(orphans, key=lambda file: (bool(file.copy_of), file.is_lesser)):
        key = file.session_id, file.agent_id
        if (file.copy_of or file.is_lesser) and key in by_id:
            by_id[key].copies.append(file)
        else:
            by_id[key] = SessionFiles(file, [], [])
            groups.append(by_id[key])
    return groups


def _join_roots(roots: Sequence[Layout], by_root: list[list[Folder]]) -> None:
    """Tell each file where it lies, and where its session has folders of its own."""
    homes: dict[str | None, list[str]] = {}
    for folder in chain.from_iterable(by_root):
        for name in folder.others:
            homes.setdefault(name, []).append(os.path.join(folder.path, name))
    for number, folders in enumerate(by_root):
        for file in all_transcripts(folders):
            file.lies_in(roots, number)
            file.homes = homes.get(file.owner, ())


def is_agent_file(name: str) -> bool:
    if AGENT_PREFIX not in name or not is_transcript_name(name):
        return False
    return name.startswith(AGENT_PREFIX) or (original_name(name) or "").startswith(AGENT_PREFIX)


def nested_agents(home: str, owner: str, folder: str, on_damage: OnDamage) -> list[Transcript]:
    return [
        agent
        for entry in walk_files(f"{home}{os.sep}{SUBAGENTS}", on_damage)
        if is_agent_file(entry.name)
        for agent in listed(entry.path, owner, folder, on_damage)
    ]


def listed(path: str, owner: str | None, folder: str, on_damage: OnDamage) -> list[Transcript]:
    """The transcript at `path` in a list, which is empty where the file cannot be looked at."""
    status = status_of(path, on_damage)
    return [Transcript(path, owner, folder, status)] if status else []


def status_of(path: str, on_damage: OnDamage) -> os.stat_result | None:
    """The status of a listed file. A failure is reported, unless the file is simply gone."""
    try:
        return os.stat(path)
    except OSError as error:
        if not has_vanished(path, error):
            on_damage(unreadable(path, error))
        return None
