"""Which transcripts lie under projects/, and which of them belong to one session."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from claudefs.codec import as_text
from claudefs.disk.files import entries, read_object, subfolders, walk_files
from claudefs.errors import OnDamage, has_vanished, ignore, unreadable
from claudefs.layout import AGENT_PREFIX, INDEX, PROJECTS, SUBAGENTS, TRANSCRIPT_SUFFIX, sidecar_of
from claudefs.root import Root
from claudefs.transcript.file import Transcript

_UUID = "[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"


class Folder(NamedTuple):
    """A project's folder, with the sessions' and the subagents' transcripts in it."""

    name: str
    path: str
    sessions: list[Transcript]
    agents: list[Transcript]
    has_index: bool


class SessionFiles(NamedTuple):
    """The transcripts of one session. A subagent whose session is gone is its own `main`.

    `copies` are other files of the same id, as a copied or renamed project leaves them.
    """

    main: Transcript
    copies: list[Transcript]
    agents: list[Transcript]

    @property
    def transcripts(self) -> list[Transcript]:
        return [self.main, *self.copies, *self.agents]


class Sidecar(NamedTuple):
    """What the file beside a subagent's transcript says of it."""

    type: str | None
    description: str | None
    name: str | None
    team: str | None
    tool_use_id: str | None


def is_uuid(text: str) -> bool:
    return re.fullmatch(_UUID, text) is not None


def project_folders(root: Root, *, nested: bool = True, prefix: str = "") -> list[Folder]:
    """Every folder. Without `nested`, subagents in the sessions' own folders are not looked for."""
    found = subfolders(root.layout.projects, root.on_damage)
    return [
        read_folder(entry.path, root.on_damage, nested=nested, prefix=prefix) for entry in found
    ]


def read_folder(path: str, on_damage: OnDamage, *, nested: bool = True, prefix: str = "") -> Folder:
    """The folder at `path`, with only the entries whose names begin with `prefix`."""
    name, sessions, agents, has_index = os.path.basename(path), [], [], False
    for entry in entries(path, on_damage):
        if entry.name.startswith(".") or not entry.name.startswith(prefix):
            continue
        if _is_agent_file(entry.name):
            agents += _listed(entry.path, None, name, on_damage)
        elif entry.name.endswith(TRANSCRIPT_SUFFIX):
            owner = entry.name.removesuffix(TRANSCRIPT_SUFFIX)
            sessions += _listed(entry.path, owner, name, on_damage)
        elif entry.name == INDEX:
            has_index = True
        elif nested:
            agents += _nested_agents(entry.path, entry.name, name, on_damage)
    return Folder(name, path, sessions, agents, has_index)


def all_transcripts(folders: Iterable[Folder]) -> list[Transcript]:
    return [file for folder in folders for file in folder.sessions + folder.agents]


def main_files(folders: Iterable[Folder]) -> list[Transcript]:
    """The main transcript of each session."""
    return _newest_of_each(file for folder in folders for file in folder.sessions)


def group_by_session(folders: list[Folder]) -> list[SessionFiles]:
    """Every transcript in these folders, with the others of its session."""
    sessions = {main.session_id: SessionFiles(main, [], []) for main in main_files(folders)}
    agents = [agent for folder in folders for agent in folder.agents]
    current_agents, orphans = set(_newest_of_each(agents)), []
    for file in all_transcripts(folders):
        session = sessions.get(file.session_id)
        if session is None:
            orphans.append(SessionFiles(file, [], []))
        elif file is not session.main:
            file.belongs_to(session.main)
            (session.agents if file in current_agents else session.copies).append(file)
    return [*sessions.values(), *orphans]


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


def belongings(session: SessionFiles, on_damage: OnDamage) -> Iterator[str]:
    """The path of each file that a session has under projects/. Some may come twice."""
    yield from (file.path for file in session.transcripts)
    sidecars = (sidecar_of(file.path) for file in session.transcripts if file.agent_id)
    yield from filter(os.path.lexists, sidecars)
    for folder in {own_folder(file) for file in session.transcripts if file.owner}:
        yield from (entry.path for entry in walk_files(folder, on_damage))


def transcript_at(path: str, status: os.stat_result | None = None) -> Transcript:
    """The transcript at an absolute path, with what its place says about it."""
    parts = path.split(os.sep)
    name, owner, home = parts[-1].removesuffix(TRANSCRIPT_SUFFIX), None, len(parts) - 1
    if name.startswith(AGENT_PREFIX) and SUBAGENTS in parts[2:-1]:
        home = len(parts) - parts[::-1].index(SUBAGENTS) - 2
        owner = parts[home]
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
    stored = read_object(sidecar_of(agent.path), on_damage) or {}
    keys = ("agentType", "description", "name", "teamName", "toolUseId")
    return Sidecar(*(as_text(stored.get(key)) for key in keys))


def _newest_of_each(files: Iterable[Transcript]) -> list[Transcript]:
    """Of files that share a name and a session, the one that was written last."""
    chosen: dict[tuple[str | None, str], Transcript] = {}
    for file in files:
        other = chosen.setdefault((file.owner, file.name), file)
        if (file.mtime_ns, file.size) > (other.mtime_ns, other.size):
            chosen[file.owner, file.name] = file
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
    return name.startswith(AGENT_PREFIX) and name.endswith(TRANSCRIPT_SUFFIX)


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
