"""Where transcripts lie under projects/."""

import os
import re
from typing import NamedTuple

from claudefs.codec import as_text
from claudefs.disk.files import entries, read_object, subfolders, walk_files
from claudefs.errors import OnDamage, unreadable
from claudefs.layout import AGENT_PREFIX, INDEX, TRANSCRIPT_SUFFIX
from claudefs.root import Root
from claudefs.transcript.file import Transcript

_UUID = "[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"


class Folder(NamedTuple):
    """A project's folder. Agents that lie flat beside the sessions have no `owner`."""

    name: str
    path: str
    sessions: list[Transcript]
    agents: list[Transcript]
    has_index: bool


def is_uuid(text: str) -> bool:
    return re.fullmatch(_UUID, text) is not None


def project_folders(root: Root, *, nested: bool = True) -> list[Folder]:
    """Without `nested`, the subagents in each session's own folder are not looked for."""
    found = subfolders(root.layout.projects, root.on_damage)
    return [read_folder(entry.path, root.on_damage, nested=nested) for entry in found]


def surroundings(root: Root, session: Transcript) -> list[Folder]:
    """Where a session's forks and originals may lie: the whole root, if it lies there itself."""
    if root.layout.holds_transcript(session.path):
        return project_folders(root)
    return [Folder(session.folder, "", [session], agents_of(session, root.on_damage), False)]


def read_folder(path: str, on_damage: OnDamage, *, nested: bool = True) -> Folder:
    name, sessions, agents, has_index = os.path.basename(path), [], [], False
    for entry in entries(path, on_damage):
        if entry.name.startswith("."):
            continue
        if not entry.name.endswith(TRANSCRIPT_SUFFIX):
            has_index |= entry.name == INDEX
            if nested:
                agents += _nested(entry.path, entry.name, name, on_damage)
        elif entry.name.startswith(AGENT_PREFIX):
            agents += _stated(entry.path, None, name, on_damage)
        else:
            sessions += _stated(
                entry.path, entry.name.removesuffix(TRANSCRIPT_SUFFIX), name, on_damage
            )
    by_id = {session.name: session for session in sessions}
    for agent in agents:
        agent.parent = by_id.get(agent.owner or "")
    return Folder(name, path, sessions, agents, has_index)


def all_transcripts(found: list[Folder]) -> list[Transcript]:
    return [transcript for folder in found for transcript in folder.sessions + folder.agents]


def distinct_sessions(found: list[Folder]) -> list[Transcript]:
    """One file for each id: of a session that was copied to another project, the newer."""
    chosen: dict[str, Transcript] = {}
    for folder in found:
        for session in folder.sessions:
            other = chosen.setdefault(session.name, session)
            if (session.mtime_ns, session.size) > (other.mtime_ns, other.size):
                chosen[session.name] = session
    return list(chosen.values())


def group_by_session(found: list[Folder]) -> list[list[Transcript]]:
    """Every transcript: each session followed by its subagents, and orphans alone."""
    result = []
    for folder in found:
        by_id = {session.name: [session] for session in folder.sessions}
        for agent in folder.agents:
            if family := by_id.get(agent.session_id):
                agent.parent = family[0]
                family.append(agent)
            else:
                result.append([agent])
        result += by_id.values()
    return result


def agents_of(session: Transcript, on_damage: OnDamage) -> list[Transcript]:
    """The subagent files of one session, wherever the session's file lies."""
    if session.agent_id or session.inline_agent or not session.path.endswith(TRANSCRIPT_SUFFIX):
        return []
    home = session.path.removesuffix(TRANSCRIPT_SUFFIX)
    agents = _nested(home, session.session_id, session.folder, on_damage)
    for entry in entries(os.path.dirname(session.path), on_damage):
        if entry.name.startswith(AGENT_PREFIX) and entry.name.endswith(TRANSCRIPT_SUFFIX):
            flat = _stated(entry.path, None, session.folder, on_damage)
            agents += [agent for agent in flat if agent.session_id == session.session_id]
    for agent in agents:
        agent.parent = session
    return agents


def transcript_at(path: str, status: os.stat_result | None = None) -> Transcript:
    """The transcript at an absolute path, with what its place says about it."""
    parts = path.split(os.sep)
    name, owner, home = parts[-1].removesuffix(TRANSCRIPT_SUFFIX), None, len(parts) - 1
    if name.startswith(AGENT_PREFIX) and "subagents" in parts[2:-1]:
        home = len(parts) - parts[::-1].index("subagents") - 2
        owner = parts[home]
    folder = parts[home - 1] if home >= 2 and parts[home - 2] == "projects" else ""
    if not name.startswith(AGENT_PREFIX) and (folder or is_uuid(name)):
        owner = name
    transcript = Transcript(path, owner, folder, status)
    if transcript.agent_id and (owner or folder):
        main = os.sep.join([*parts[:home], transcript.session_id + TRANSCRIPT_SUFFIX])
        transcript.parent = Transcript(main, transcript.session_id, folder)
    return transcript


def _nested(home: str, owner: str, folder: str, on_damage: OnDamage) -> list[Transcript]:
    return [
        agent
        for entry in walk_files(f"{home}{os.sep}subagents", on_damage)
        if entry.name.startswith(AGENT_PREFIX) and entry.name.endswith(TRANSCRIPT_SUFFIX)
        for agent in _stated(entry.path, owner, folder, on_damage)
    ]


def _stated(path: str, owner: str | None, folder: str, on_damage: OnDamage) -> list[Transcript]:
    try:
        return [Transcript(path, owner, folder, os.stat(path))]
    except OSError as error:
        on_damage(unreadable(path, error))
        return []


class Sidecar(NamedTuple):
    type: str | None
    description: str | None
    name: str | None
    team: str | None
    tool_use_id: str | None


def read_sidecar(agent: Transcript, on_damage: OnDamage) -> Sidecar:
    stored = read_object(agent.path.removesuffix(TRANSCRIPT_SUFFIX) + ".meta.json", on_damage) or {}
    keys = ("agentType", "description", "name", "teamName", "toolUseId")
    return Sidecar(*(as_text(stored.get(key)) for key in keys))
