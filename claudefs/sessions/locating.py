"""Finding the files of one session, without listing every project's."""

import os
from collections.abc import Sequence

from claudefs.base.disk.files import names_in
from claudefs.base.errors import OnDamage, ignore
from claudefs.base.layout import (
    AGENT_PREFIX,
    PROJECTS,
    SUBAGENTS,
    TRANSCRIPT_SUFFIX,
    Layout,
    original_name,
)
from claudefs.base.root import Root, layout_holding
from claudefs.sessions.files import (
    Folder,
    SessionFiles,
    folders_in,
    group_by_session,
    is_agent_file,
    is_uuid,
    main_files,
    nested_agents,
    read_folder,
)
from claudefs.transcript.file import Transcript


def session_file(root: Root, session_id: str) -> Transcript | None:
    """The leading file of the session with exactly this id."""
    return _main_among(root.layouts, session_id)


def sessions_starting(root: Root, prefix: str) -> list[Transcript]:
    """The leading files of the sessions whose ids begin so, in any case."""
    prefix = prefix.lower()

    def read(path: str) -> Folder:
        names = [name for name in names_in(path, root.on_damage) if prefix in name.lower()]
        return read_folder(path, root.on_damage, nested=False, names=names)

    found = main_files(folders_in(root.layouts, read, root.on_damage))
    return [file for file in found if file.session_id.lower().startswith(prefix)]


def current_place(file: Transcript) -> Transcript | None:
    """The leading file of a transcript's conversation now, which may have moved or been split."""
    main = _main_among(_roots_of(file), file.session_id) if file.folder else None
    if main is None or not file.agent_id:
        return main
    return next((agent for agent in agents_of(main, ignore) if agent.name == file.name), None)


def agents_of(session: Transcript, on_damage: OnDamage) -> list[Transcript]:
    """The leading files of one session's subagents, in whichever project's folder they lie."""
    if session.subagent or not session.path.endswith(TRANSCRIPT_SUFFIX):
        return []
    name = session.session_id
    if session.folder:
        folders = _folders_of(_roots_of(session), name, on_damage, agents_in=session.folder)
    else:
        parent = os.path.dirname(session.path)
        beside = filter(is_agent_file, names_in(parent, on_damage))
        folders = [read_folder(parent, on_damage, names=beside)]
        folders[0].agents.extend(nested_agents(own_folder(session), name, "", on_damage))
        for agent in folders[0].agents:
            agent.folder = ""
    found = [each for files in group_by_session(folders) for each in (files.main, *files.agents)]
    agents = [file for file in found if file.agent_id and file.session_id == name]
    for file in SessionFiles(session, agents).every_file:
        if file.agent_id:
            file.belongs_to(session)
    return agents


def own_folder(file: Transcript) -> str:
    """The folder, named by the session's id, in which a transcript's subagents and output lie."""
    if not file.folder:
        return file.main.path.removesuffix(TRANSCRIPT_SUFFIX)
    return os.path.join(_roots_of(file)[file.root_number].projects, file.folder, file.session_id)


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
    if not folder and file.agent_id and owner:
        file.belongs_to(Transcript(os.sep.join([*parts[:home], owner + TRANSCRIPT_SUFFIX]), owner))
    return _in_its_session(file) if folder else file


def among_roots(root: Root, file: Transcript) -> Transcript:
    """A transcript that was named by its path, with what the other roots have of its session."""
    layout = layout_holding(root, file.path) if len(root.layouts) > 1 else None
    if layout is None or file.roots or not file.folder:
        return file
    alone = Transcript(file.path, file.owner, file.folder, os.stat(file.path))
    alone.lies_in(root.layouts, root.layouts.index(layout))
    return _in_its_session(alone)


def _in_its_session(file: Transcript) -> Transcript:
    """The file, joined with the other files of its session."""
    main = _main_among(_roots_of(file), file.session_id)
    if main and main.path == file.path:
        return main
    if main:
        file.belongs_to(main)
        file.is_namesake = not file.agent_id
    return file


def _main_among(roots: Sequence[Layout], session_id: str) -> Transcript | None:
    if os.path.basename(session_id) != session_id or session_id.startswith(AGENT_PREFIX):
        return None
    found = main_files(_folders_of(roots, session_id, ignore))
    return next((file for file in found if file.owner == session_id), None)


def _folders_of(
    roots: Sequence[Layout], session_id: str, on_damage: OnDamage, agents_in: str = ""
) -> list[Folder]:
    """The folders that have a session's file or own folder, each with only what may be its.

    Subagents are looked for if a folder is named that they may lie in, as well as in those.
    """
    subagents = bool(agents_in)

    def read(path: str) -> Folder | None:
        home = path + os.sep + session_id
        is_there = any(map(os.path.lexists, (home + TRANSCRIPT_SUFFIX, home)))
        if not session_id or not (is_there or os.path.basename(path) == agents_in):
            return None
        names = (
            name
            for name in names_in(path, on_damage)
            if session_id in name or (subagents and is_agent_file(name))
        )
        return read_folder(path, on_damage, nested=subagents, names=names)

    return folders_in(roots, read, ignore)


def _roots_of(file: Transcript) -> Sequence[Layout]:
    """The roots in which the rest of a transcript's session is looked for."""
    return file.roots or [Layout(file.root or "")]
