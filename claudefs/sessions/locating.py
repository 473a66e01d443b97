"""Finding the files of one session, without listing every project's."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from claudefs.disk.files import entries, subfolders
from claudefs.errors import OnDamage, ignore
from claudefs.layout import (
    AGENT_PREFIX,
    PROJECTS,
    SUBAGENTS,
    TRANSCRIPT_SUFFIX,
    Layout,
)
from claudefs.root import Root, layout_holding
from claudefs.sessions.copies import one_of_each
from claudefs.sessions.files import is_agent_file, is_uuid, listed, nested_agents
from claudefs.transcript.file import Transcript
from claudefs.transcript.names import original_name


def session_file(root: Root, session_id: str) -> Transcript | None:
    """The main transcript with exactly this id, found without listing any project's files."""
    if os.path.basename(session_id) != session_id or session_id.startswith(AGENT_PREFIX):
        return None
    return _main_among(root.layouts, session_id)


def current_place(file: Transcript) -> Transcript | None:
    """Where a transcript lies now, if its session has moved to another project."""
    main = _main_among(_roots_of(file), file.session_id) if file.folder else None
    if main is None or not file.agent_id:
        return main
    return next((agent for agent in agents_of(main, ignore) if agent.name == file.name), None)


def other_copies(file: Transcript) -> list[Transcript]:
    """The copies that a transcript has now in the other roots, fuller or not."""
    fullest = current_place(file) if file.roots and not file.inline_agent else None
    copies = [fullest, *fullest.lesser_copies] if fullest else []
    return [copy for copy in copies if copy.path != file.path]


def agents_of(session: Transcript, on_damage: OnDamage) -> list[Transcript]:
    """The subagents' transcripts of one session, in whichever project's folder they lie."""
    if session.subagent or not session.path.endswith(TRANSCRIPT_SUFFIX):
        return []
    agents = []
    if not session.folder:
        agents += _agents_in(own_folder(session), session, "", on_damage)
    for number, folder in _subfolders(_roots_of(session) if session.folder else ()):
        home = os.path.join(folder.path, session.session_id)
        for agent in _agents_in(home, session, folder.name, on_damage):
            agent.lies_in(session.roots, number)
            agents.append(agent)
    for agent in agents:
        agent.belongs_to(session)
    return one_of_each(agents)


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
    if folder:
        join_its_session(file)
    elif file.agent_id and owner:
        file.belongs_to(Transcript(os.sep.join([*parts[:home], owner + TRANSCRIPT_SUFFIX]), owner))
    return file


def among_roots(root: Root, file: Transcript) -> Transcript:
    """A transcript that was named by its path, with what the other roots have of its session."""
    layout = layout_holding(root, file.path) if len(root.layouts) > 1 else None
    if layout is None or file.roots or not file.folder:
        return file
    file.lies_in(root.layouts, root.layouts.index(layout))
    join_its_session(file)
    main = session_file(root, file.session_id)
    return main if main and main.path == file.path else file


def join_its_session(file: Transcript) -> None:
    """Find the main file of the session to which a file under projects/ belongs."""
    main = _main_among(_roots_of(file), file.session_id)
    if main and main.path != file.path:
        file.belongs_to(main)


def _main_among(roots: Sequence[Layout], session_id: str) -> Transcript | None:
    found, homes = [], list[str]()
    for number, folder in _subfolders(roots):
        home = os.path.join(folder.path, session_id)
        with suppress(OSError, ValueError):
            path = home + TRANSCRIPT_SUFFIX
            found.append(Transcript(path, session_id, folder.name, os.stat(path)))
            if len(roots) > 1:
                found[-1].lies_in(roots, number)
                found[-1].homes = homes
        if len(roots) > 1 and os.path.isdir(home):
            homes.append(home)
    return next(iter(one_of_each(found)), None)


def _subfolders(roots: Sequence[Layout]) -> Iterator[tuple[int, os.DirEntry[str]]]:
    """Each project's folder, with the number of its root."""
    for number, layout in enumerate(roots):
        yield from ((number, folder) for folder in subfolders(layout.projects, ignore))


def _roots_of(file: Transcript) -> Sequence[Layout]:
    """The roots in which the rest of a transcript's session is looked for."""
    return file.roots or [Layout(file.root or "")]


def _agents_in(
    home: str, session: Transcript, folder: str, on_damage: OnDamage
) -> list[Transcript]:
    """The subagents in a session's own folder, and beside it if a copy of the session is there."""
    agents = nested_agents(home, session.session_id, folder, on_damage)
    parent = os.path.dirname(home)
    copies = (session, *session.lesser_copies)
    if parent in session.folders or any(os.path.dirname(file.path) == parent for file in copies):
        for entry in entries(parent, on_damage):
            if is_agent_file(entry.name):
                beside = listed(entry.path, None, folder, on_damage)
                agents += [agent for agent in beside if agent.session_id == session.session_id]
    return agents
