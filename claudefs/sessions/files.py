"""Which transcripts lie under projects/, and which of them belong to one session."""

import io
import os
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from claudefs.codec import as_text
from claudefs.disk.files import entries, read_object, subfolders, walk_files
from claudefs.errors import OnDamage, has_vanished, ignore, unreadable
from claudefs.layout import AGENT_PREFIX, INDEX, PROJECTS, SUBAGENTS, TRANSCRIPT_SUFFIX, sidecar_of
from claudefs.root import Root
from claudefs.transcript.file import Transcript
from claudefs.transcript.names import UUID, is_transcript_name, original_name
from claudefs.transcript.records import RecordFile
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


class SessionFiles(NamedTuple):
    """The transcripts of one session. A subagent whose session is gone is its own `main`.

    `copies` are the other files of the same ids: those that a copied or renamed project leaves,
    and those of `Folder.copies`. One of the latter is `main` only where nothing else is left.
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
        path = os.path.join(root.layout.project_folder(agent.folder), name)
        super().__init__(path, agent.session_id, agent.folder)
        self._opening = Opening(cwd=agent.project)

    def open(self, on_damage: OnDamage = ignore) -> RecordFile:
        return RecordFile(self.path, on_damage, io.FileIO(os.devnull))


class Sidecar(NamedTuple):
    """What the file beside a subagent's transcript says of it."""

    type: str | None
    description: str | None
    name: str | None
    team: str | None
    tool_use_id: str | None


def is_uuid(text: str) -> bool:
    return re.fullmatch(UUID, text) is not None


def project_folders(root: Root, *, nested: bool = True, prefix: str = "") -> list[Folder]:
    """Every folder. Without `nested`, subagents in the sessions' own folders are not looked for."""
    found = subfolders(root.layout.projects, root.on_damage)
    return [
        read_folder(entry.path, root.on_damage, nested=nested, prefix=prefix) for entry in found
    ]


def read_folder(path: str, on_damage: OnDamage, *, nested: bool = True, prefix: str = "") -> Folder:
    """The folder at `path`, with only the entries whose names begin with `prefix`."""
    name, found, others = os.path.basename(path), [], set()
    for entry in entries(path, on_damage):
        if entry.name.startswith(".") or not entry.name.startswith(prefix):
            continue
        if _is_agent_file(entry.name):
            found += _listed(entry.path, None, name, on_damage)
        elif is_transcript_name(entry.name):
            owner = entry.name.removesuffix(TRANSCRIPT_SUFFIX)
            found += _listed(entry.path, owner, name, on_damage)
        else:
            others.add(entry.name)
            if nested and entry.name != INDEX:
                owner = original_name(entry.path) or entry.name
                found += _nested_agents(entry.path, owner, name, on_damage)
    sessions, agents, copies = [], [], []
    for file in found:
        file.may_have_folder = file.name in others
        if file.copy_of:
            copies.append(file)
        elif file.agent_id:
            agents.append(file)
        else:
            sessions.append(file)
    return Folder(name, path, sessions, agents, INDEX in others, copies, others)


def all_transcripts(folders: Iterable[Folder]) -> list[Transcript]:
    return [
        file for folder in folders for file in (*folder.sessions, *folder.agents, *folder.copies)
    ]


def main_files(folders: Iterable[Folder]) -> list[Transcript]:
    """The main transcript of each session."""
    return _newest_of_each(file for folder in folders for file in folder.sessions)


def group_by_session(folders: list[Folder]) -> list[SessionFiles]:
    """Every transcript in these folders, with the others of its session."""
    files = all_transcripts(folders)
    mains = _newest_of_each(file for file in files if not file.agent_id)
    sessions = {main.session_id: SessionFiles(main, [], []) for main in mains}
    current_agents = set(_newest_of_each(file for file in files if file.agent_id))
    orphans = []
    for file in files:
        session = sessions.get(file.session_id)
        if session is None:
            orphans.append(file)
        elif file is not session.main:
            file.belongs_to(session.main)
            (session.agents if file in current_agents else session.copies).append(file)
    return [*sessions.values(), *_with_their_copies(orphans)]


def session_file(root: Root, session_id: str) -> Transcript | None:
    """The main transcript with exactly this id, found without listing any project's files."""
    if os.path.basename(session_id) != session_id or session_id.startswith(AGENT_PREFIX):
        return None
    return _main_among(root.layout.projects, session_id)


def current_place(file: Transcript) -> Transcript | None:
    """Where a transcript lies now, if its session has moved to another project."""
    main = _main_among(_projects_above(file), file.session_id) if file.folder else None
    if main is None or not file.agent_id:
        return main
    return next((agent for agent in agents_of(main, ignore) if agent.name == file.name), None)


def agents_of(session: Transcript, on_damage: OnDamage) -> list[Transcript]:
    """The subagents' transcripts of one session, in whichever project's folder they lie."""
    if session.agent_id or session.inline_agent or not session.path.endswith(TRANSCRIPT_SUFFIX):
        return []
    agents = []
    for folder, home in _homes(session):
        agents += _nested_agents(home, session.session_id, folder, on_damage)
    for entry in entries(os.path.dirname(session.path), on_damage):
        if _is_agent_file(entry.name):
            beside = _listed(entry.path, None, session.folder, on_damage)
            agents += [agent for agent in beside if agent.session_id == session.session_id]
    for agent in agents:
        agent.belongs_to(session)
    return _newest_of_each(agents)


def own_folder(file: Transcript) -> str:
    """The folder, named by the session's id, in which a transcript's subagents and output lie."""
    if not file.folder:
        return file.main.path.removesuffix(TRANSCRIPT_SUFFIX)
    return os.path.join(_projects_above(file), file.folder, file.session_id)


def transcript_at(path: str, status: os.stat_result | None = None) -> Transcript:
    """The transcript at an absolute path, with what its place says about it."""
    parts = path.split(os.sep)
    name = original_name(path) or parts[-1].removesuffix(TRANSCRIPT_SUFFIX)
    owner, home = None, len(parts) - 1
    if name.startswith(AGENT_PREFIX) and SUBAGENTS in parts[2:-1]:
        home = len(parts) - parts[::-1].index(SUBAGENTS) - 2
        owner = original_name(os.sep.join(parts[: home + 1])) or parts[home]
    folder = parts[home - 1] if home >= 2 and parts[home - 2] == PROJECTS else ""
    if not name.startswith(AGENT_PREFIX) and (folder or is_uuid(name)):
        owner = name
    file = Transcript(path, owner, folder, status)
    if folder:
        join_its_session(file)
    elif file.agent_id and owner:
        file.belongs_to(Transcript(os.sep.join([*parts[:home], owner + TRANSCRIPT_SUFFIX]), owner))
    return file


def join_its_session(file: Transcript) -> None:
    """Find the main file of the session to which a file under projects/ belongs."""
    main = _main_among(_projects_above(file), file.session_id)
    if main and main.path != file.path:
        file.belongs_to(main)


def read_sidecar(agent: Transcript, on_damage: OnDamage) -> Sidecar:
    original = os.path.join(os.path.dirname(agent.path), agent.copy_of or agent.name)
    stored = read_object(sidecar_of(original), on_damage) or {}
    keys = ("agentType", "description", "name", "teamName", "toolUseId")
    return Sidecar(*(as_text(stored.get(key)) for key in keys))


def _with_their_copies(orphans: list[Transcript]) -> list[SessionFiles]:
    """Each subagent whose session is gone, with the copies that were made of its file."""
    groups: list[SessionFiles] = []
    by_id: dict[tuple[str, str | None], SessionFiles] = {}
    for file in sorted(orphans, key=lambda file: bool(file.copy_of)):
        key = file.session_id, file.agent_id
        if file.copy_of and key in by_id:
            by_id[key].copies.append(file)
        else:
            by_id[key] = SessionFiles(file, [], [])
            groups.append(by_id[key])
    return groups


def _newest_of_each(files: Iterable[Transcript]) -> list[Transcript]:
    """Of files that share a name and a session, the one written last. A copy comes after all."""

    def standing(file: Transcript) -> tuple[bool, int, int]:
        return not file.copy_of, file.mtime_ns, file.size

    chosen: dict[tuple[str | None, str], Transcript] = {}
    for file in files:
        key = file.owner, file.copy_of or file.name
        other = chosen.setdefault(key, file)
        if other is not file and standing(file) > standing(other):
            chosen[key] = file
    return list(chosen.values())


def _main_among(projects: str, session_id: str) -> Transcript | None:
    found = []
    for folder in subfolders(projects, ignore):
        path = os.path.join(folder.path, session_id + TRANSCRIPT_SUFFIX)
        with suppress(OSError, ValueError):
            found.append(Transcript(path, session_id, folder.name, os.stat(path)))
    return next(iter(_newest_of_each(found)), None)


def _projects_above(file: Transcript) -> str:
    """The projects/ that a transcript lies under. If it was named by its path, it is any root's."""
    root = file.path.rpartition(os.sep.join(["", PROJECTS, file.folder, ""]))[0]
    return os.path.join(root + os.sep, PROJECTS)


def _homes(session: Transcript) -> list[tuple[str, str]]:
    """Each project folder in which the session may have a folder of its own, and that path."""
    if not session.folder:
        return [("", own_folder(session))]
    folders = subfolders(_projects_above(session), ignore)
    return [(folder.name, os.path.join(folder.path, session.session_id)) for folder in folders]


def _is_agent_file(name: str) -> bool:
    if AGENT_PREFIX not in name or not is_transcript_name(name):
        return False
    return name.startswith(AGENT_PREFIX) or (original_name(name) or "").startswith(AGENT_PREFIX)


def _nested_agents(home: str, owner: str, folder: str, on_damage: OnDamage) -> list[Transcript]:
    return [
        agent
        for entry in walk_files(f"{home}{os.sep}{SUBAGENTS}", on_damage)
        if _is_agent_file(entry.name)
        for agent in _listed(entry.path, owner, folder, on_damage)
    ]


def _listed(path: str, owner: str | None, folder: str, on_damage: OnDamage) -> list[Transcript]:
    """The transcript at `path` in a list, which is empty where the file cannot be looked at."""
    try:
        return [Transcript(path, owner, folder, os.stat(path))]
    except OSError as error:
        if not has_vanished(path, error):
            on_damage(unreadable(path, error))
        return []
