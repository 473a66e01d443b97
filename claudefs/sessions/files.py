"""Which transcripts lie under projects/, and which of them make up one session.

A session is all the files that bear its id, in whichever folder or root, and under whatever mark a
sync tool gave them. Each conversation in it, its own or a subagent's, is led by its newest file.
"""

import io
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from claudefs.base.disk.files import files_in, names_in, subfolders, walk_files
from claudefs.base.disk.growth import stamp_of
from claudefs.base.errors import OnDamage, has_vanished, ignore, unreadable
from claudefs.base.layout import (
    AGENT_PREFIX,
    SESSIONS_INDEX,
    SUBAGENTS,
    TRANSCRIPT_SUFFIX,
    UUID,
    Layout,
    is_transcript_name,
    original_name,
)
from claudefs.base.root import Root
from claudefs.transcript.file import Transcript
from claudefs.transcript.jsonl import RecordFile
from claudefs.transcript.summary import Opening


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
    """The leading files of one session. A subagent whose session is gone is its own `main`."""

    main: Transcript
    agents: list[Transcript]

    @property
    def transcripts(self) -> list[Transcript]:
        """The files that must be read to know all of it."""
        if not (self.agents or self.main.namesakes):
            return [self.main]
        return [part for leader in (self.main, *self.agents) for part in leader.parts]

    @property
    def every_file(self) -> list[Transcript]:
        """Those, and the ones that only repeat them."""
        return [
            file for leader in (self.main, *self.agents) for file in (leader, *leader.namesakes)
        ]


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
    root: Root, *, nested: bool = True, named: Callable[[str], bool] = bool
) -> list[Folder]:
    """Every folder, or those whose names are accepted.

    Without `nested`, subagents in the sessions' own folders are not looked for.
    """

    def read(path: str) -> Folder | None:
        is_wanted = named(os.path.basename(path))
        return read_folder(path, root.on_damage, nested=nested) if is_wanted else None

    return folders_in(root.layouts, read, root.on_damage)


def folders_in(
    roots: Sequence[Layout], read: Callable[[str], Folder | None], on_damage: OnDamage
) -> list[Folder]:
    """What `read` makes of the path of each project folder in these roots."""
    paths = ([each.path for each in subfolders(layout.projects, on_damage)] for layout in roots)
    by_root = [list(filter(None, map(read, each))) for each in paths]
    for layout, folders in zip(roots, by_root, strict=True):
        if os.path.isdir(layout.removing):
            _hide(folders, half_removed(layout, folders))
    if len(by_root) > 1:
        _join_roots(roots, by_root)
    return list(chain.from_iterable(by_root))


def half_removed(layout: Layout, folders: list[Folder]) -> set[str]:
    """The sessions whose removal has begun, unless they were used or put back since."""
    begun = {
        os.path.basename(path).removesuffix(".json"): stamp.mtime_ns
        for path in files_in(layout.removing, ".json", ignore)
        if (stamp := stamp_of(path))
    }
    for file in all_transcripts(folders):
        if file.session_id in begun and file.stamp.ctime_ns > begun[file.session_id]:
            del begun[file.session_id]
    return set(begun)


def _hide(folders: list[Folder], ids: set[str]) -> None:
    for number, folder in enumerate(folders):
        sessions, agents, copies = (
            [file for file in files if file.session_id not in ids]
            for files in (folder.sessions, folder.agents, folder.copies)
        )
        folders[number] = folder._replace(sessions=sessions, agents=agents, copies=copies)


def read_folder(
    path: str, on_damage: OnDamage, *, nested: bool = True, names: Iterable[str] | None = None
) -> Folder:
    """The folder at `path`, or only those of its entries that have these `names`."""
    folder, found, others = os.path.basename(path), [], set()
    for name in names_in(path, on_damage) if names is None else names:
        if name[0] == ".":
            continue
        place = path + os.sep + name
        if is_transcript_name(name):
            owner = None if is_agent_file(name) else name.removesuffix(TRANSCRIPT_SUFFIX)
            found += listed(place, owner, folder, on_damage)
        else:
            others.add(name)
            if nested and name != SESSIONS_INDEX:
                found += nested_agents(place, original_name(place) or name, folder, on_damage)
    sessions, agents, copies = [], [], []
    for file in found:
        file.may_have_folder = file.name in others
        if file.copy_of:
            copies.append(file)
        elif file.agent_id:
            agents.append(file)
        else:
            sessions.append(file)
    return Folder(folder, path, sessions, agents, SESSIONS_INDEX in others, copies, others)


def all_transcripts(folders: Iterable[Folder]) -> list[Transcript]:
    return [
        file for folder in folders for file in (*folder.sessions, *folder.agents, *folder.copies)
    ]


def transcripts_of(sessions: Iterable[SessionFiles]) -> list[Transcript]:
    return [file for session in sessions for file in session.transcripts]


def split_files(sessions: Iterable[SessionFiles]) -> list[Transcript]:
    """The files of conversations that have several. Given their summaries, none is compared."""
    leaders = (file for each in sessions for file in (each.main, *each.agents) if file.namesakes)
    return [file for leader in leaders for file in (leader, *leader.namesakes)]


def main_files(folders: Iterable[Folder]) -> list[Transcript]:
    """The leading file of each session's own conversation, unless the client set all aside."""
    files = (file for folder in folders for file in (*folder.sessions, *folder.copies))
    return [file for file in _leaders(f for f in files if not f.agent_id) if not file.is_spare]


def group_by_session(folders: list[Folder]) -> list[SessionFiles]:
    """Every transcript in these folders, with the others of its session."""
    leaders = _leaders(all_transcripts(folders))
    sessions = {file.session_id: SessionFiles(file, []) for file in leaders if not file.agent_id}
    orphans = []
    for agent in leaders:
        if not agent.agent_id:
            continue
        if session := sessions.get(agent.session_id):
            session.agents.append(agent)
            for file in (agent, *agent.namesakes):
                file.belongs_to(session.main)
        else:
            orphans.append(SessionFiles(agent, []))
    return [*sessions.values(), *orphans]


def _leaders(files: Iterable[Transcript]) -> list[Transcript]:
    """The newest file of each conversation, which is told of the others."""
    groups: dict[tuple[str, str | None], list[Transcript]] = {}
    for file in files:
        groups.setdefault((file.session_id, file.agent_id), []).append(file)
    return [_join(group) if len(group) > 1 else group[0] for group in groups.values()]


def _join(files: list[Transcript]) -> Transcript:
    """Choose the leader of some files. A marked copy comes last, and of equals the first root's."""
    files.sort(key=lambda file: (bool(file.copy_of), -file.size, file.root_number))
    distinct: list[Transcript] = []
    for file in files:
        if not any(map(file.seems_to_start, distinct)):
            distinct.append(file)
    leader = distinct[0]
    if len(distinct) > 1:
        leader = max(distinct, key=lambda f: (not f.copy_of, f.last_dated(), -f.root_number))
    leader.namesakes = [file for file in files if file is not leader]
    for file in leader.namesakes:
        file.is_namesake = True
        file.belongs_to(leader)
    return leader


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
    """The transcript at `path` in a list. That is empty if it is gone, or cannot be looked at."""
    try:
        return [Transcript(path, owner, folder, os.stat(path))]
    except OSError as error:
        if not has_vanished(path, error):
            on_damage(unreadable(path, error))
        return []
