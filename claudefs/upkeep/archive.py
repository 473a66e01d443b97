"""Bringing an archive up to date: choosing a root's files, and copying them."""

import errno
import os
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime

from claudefs.base.disk.files import entries, files_in, is_secret, subfolders, walk_files
from claudefs.base.errors import ClaudefsError, ignore
from claudefs.base.layout import (
    AGENT_PREFIX,
    BACKUPS,
    CUSTOM_TITLE,
    INBOXES,
    LOCAL_SETTINGS,
    PROJECTS,
    SESSIONS_INDEX,
    SETTINGS,
    SUBAGENTS,
    TOOL_RESULTS,
    Layout,
    generated_name,
    is_transcript_name,
)
from claudefs.base.root import Root, RootOrPath, alone, quietly
from claudefs.base.text import folded
from claudefs.base.times import Period, from_epoch
from claudefs.model.arguments import SessionName, name_of
from claudefs.model.upkeep import Archived
from claudefs.recovery.content import is_backup_name, is_credential_file
from claudefs.sessions.assets import SessionAssets
from claudefs.sessions.files import SessionFiles, is_uuid, project_folders
from claudefs.sessions.listing import all_sessions
from claudefs.sessions.plans import owners_of, plan_owners
from claudefs.sessions.resolve import find_session_id
from claudefs.sessions.roster import plain_name, rosters
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.sessions.selection import select_all
from claudefs.teams.todos import owner_of
from claudefs.transcript.file_access import backed_up_files
from claudefs.transcript.sessions_index import read_sessions_index
from claudefs.upkeep.archive_directory import ArchiveDirectory


def archive_sessions(
    root: RootOrPath,
    directory: str | os.PathLike[str],
    *,
    project: ProjectName = None,
    since: str | datetime | None = None,
    exclude: SessionName | Iterable[SessionName] = (),
    dry_run: bool = False,
    on_file: Callable[[Archived], None] = ignore,
) -> list[Archived]:
    """Copy the new and changed sessions, file backups, plans, tasks, todos and teams.

    Return what was done with each such file, which `on_file` is also told as it happens. A file
    that cannot be copied is `failed`, and the run goes on. A full disk raises ClaudefsError.
    """
    root = alone(root)
    archive = ArchiveDirectory(root, os.fspath(directory), dry_run=dry_run)
    excluded = [exclude] if isinstance(exclude, SessionName) else exclude
    names = _Selection(root, project, since, map(name_of, excluded)).paths()
    files = []
    with archive.opened():
        for file in _copy_all(root, archive, names):
            files.append(file)
            on_file(file)
    return files


def _copy_all(root: Root, archive: ArchiveDirectory, names: list[str]) -> Iterator[Archived]:
    old_names = _old_names(root, archive, names)
    first_spellings: dict[str, str] = {}
    for number, name in enumerate(names):
        root.on_progress(number / len(names))
        path = os.path.join(root.path, name)
        first = first_spellings.setdefault(folded(name), name)
        if _is_behind_stray_link(root, name):
            root.on_notice(f"{path} was left out: it is reached by a link, and is no transcript")
        elif first != name and archive.confuses(first, name):
            yield _failed(name, f"the archive's disk cannot tell its name from {first}")
        else:
            yield from _copy_one(archive, path, name, old_names.get(name))


def _copy_one(
    archive: ArchiveDirectory, path: str, name: str, old_name: str | None
) -> Iterator[Archived]:
    try:
        if old_name:
            yield archive.move(old_name, name)
            if archive.dry_run:  # nothing has moved, so the file would look new
                return
        if done := archive.update(path, name):
            yield done
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise ClaudefsError(f"the disk is full at {name}; what is archived is whole") from None
        if os.path.lexists(path):  # else the client has just removed it
            yield _failed(name, error.strerror or str(error))
    except ClaudefsError as error:
        yield _failed(name, str(error))


def _failed(name: str, reason: str) -> Archived:
    return Archived(action="failed", path=name, size=0, error=reason)


def _is_behind_stray_link(root: Root, name: str) -> bool:
    """Whether a file is reached through a link that the archive does not follow.

    It follows only links that stand for a transcript or for a folder of history.
    """
    parts = name.split(os.sep)
    if parts[0] == PROJECTS and is_transcript_name(parts[-1]):
        return False
    if parts[0] == PROJECTS:
        followed = 4 if parts[3:4] in ([SUBAGENTS], [TOOL_RESULTS], [CUSTOM_TITLE]) else 2
    else:
        followed = 2 if parts[0] == BACKUPS else 1
    depths = range(min(followed + 1, len(parts)), len(parts) + 1)
    return any(os.path.islink(os.path.join(root.path, *parts[:depth])) for depth in depths)


def _old_names(root: Root, archive: ArchiveDirectory, names: list[str]) -> dict[str, str]:
    """Map each file that has moved to another project's folder to its name in the archive."""
    gone_from_root: dict[str, str] = {}
    for entry in walk_files(Layout(archive.path).projects, ignore):
        name = os.path.relpath(entry.path, archive.path)
        if not os.path.lexists(os.path.join(root.path, name)):
            gone_from_root[_name_within_project(name)] = name
    old_names = {}
    for name in names:
        within = _name_within_project(name)
        if not name.startswith(PROJECTS + os.sep) or within not in gone_from_root:
            continue
        is_common_name = within.startswith((AGENT_PREFIX, SESSIONS_INDEX))  # in unrelated projects
        if not is_common_name and not os.path.lexists(os.path.join(archive.path, name)):
            old_names[name] = gone_from_root.pop(within)
    return old_names


def _name_within_project(name: str) -> str:
    return name.split(os.sep, 2)[-1]


class _Selection:
    """The files that one run archives. They are picked by kind, so no setting or key is among them.

    Tasks, todos, plans and teams are kept or left out with their sessions, except that `since`
    goes by their own modification times.
    """

    def __init__(
        self, root: Root, project: ProjectName, since: str | datetime | None, exclude: Iterable[str]
    ) -> None:
        self._root = root
        self._scope = Scope(project)
        self._period = Period(since)
        # A full id is accepted even after the client has deleted its session.
        self._excluded = {
            name.lower() if is_uuid(name) else find_session_id(root, name) for name in exclude
        }
        self._sessions = [
            session
            for session in select_all(root, project).sessions
            if session.main.session_id not in self._excluded
        ]
        listed = all_sessions(quietly(root), since=since) if since else []
        self._listed = {session.id for session in listed}
        self._inside = {session.main.session_id for session in self._sessions}
        self._folders = project_folders(root, nested=False)

    def paths(self) -> list[str]:
        """List the chosen files, relative to the root."""
        assets = SessionAssets(self._folders, self._root.on_damage)
        recent = list(filter(self._was_active, self._sessions))
        found: list[str] = []
        for path in assets.of(recent):  # it yields a linked folder without its files
            if os.path.basename(path) in (SUBAGENTS, TOOL_RESULTS) and os.path.isdir(path):
                found += (entry.path for entry in walk_files(path, self._root.on_damage))
            else:
                found.append(path)
        found += (path for session in recent for path in self._backups(session))
        others = [*self._indexes(), *self._of_teams(), *self._todos(), *self._plans()]
        found += filter(self._is_recent, others)
        files = (path for path in set(found) if not _is_private(path))
        return sorted({os.path.relpath(path, self._root.path) for path in files})

    def _backups(self, session: SessionFiles) -> list[str]:
        """A session's file backups, except those of credential files."""
        if not session.main.owner or session.main.agent_id:
            return []
        folder = os.path.join(self._root.layout.backups, session.main.owner)
        paths = {entry.name: entry.path for entry in entries(folder, self._root.on_damage)}
        if not paths:
            return []
        for file in (session.main, *session.main.namesakes):
            try:
                with file.open() as opened:
                    named = backed_up_files(opened)
            except OSError:  # copying the transcript reports this
                return []
            for name, original in named:
                if is_credential_file(original):
                    paths.pop(name, None)
        return [path for name, path in paths.items() if is_backup_name(name)]

    def _indexes(self) -> Iterator[str]:
        """Yield each index whose sessions are all chosen, as it holds their first prompts."""
        for folder in self._folders:
            if not folder.has_index:
                continue
            index = read_sessions_index(folder.path, ignore)
            places = [index.project_of(name) for name in index.sessions] or [index.project]
            is_inside = all(self._scope.holds(place, folder.name) for place in places)
            if is_inside and self._excluded.isdisjoint(index.sessions):
                yield os.path.join(folder.path, SESSIONS_INDEX)

    def _of_teams(self) -> Iterator[str]:
        """Yield the files of teams and task lists, whose folders are named by team or session."""
        root = self._root
        excluded = {*self._excluded, *map(generated_name, self._excluded)}
        inside = {*self._inside, *map(generated_name, self._inside)}
        for team in rosters(quietly(root)):
            if team.lead_session_id in self._excluded:
                excluded.add(plain_name(team.folder))
            if team.is_within(self._scope):
                inside.add(plain_name(team.folder))

        def chosen(parent: str) -> Iterator[str]:
            for folder in subfolders(parent, root.on_damage):
                name = plain_name(folder.name)
                if name not in excluded and (not self._scope or name in inside):
                    yield folder.name

        for name in chosen(root.layout.teams):
            yield from files_in(root.layout.team_folder(name), ".json", root.on_damage)
            yield from files_in(root.layout.inboxes(name), ".json", root.on_damage)
        for name in chosen(root.layout.tasks):
            yield root.layout.high_water_mark(name)
            yield from files_in(root.layout.task_list(name), ".json", root.on_damage)

    def _todos(self) -> Iterator[str]:
        paths = files_in(self._root.layout.todos, ".json", self._root.on_damage)
        return (path for path in paths if self._allows({owner_of(path)[0]}))

    def _plans(self) -> Iterator[str]:
        paths = files_in(self._root.layout.plans, ".md", self._root.on_damage)
        is_narrowed = self._scope or self._excluded
        owners = plan_owners(quietly(self._root)) if paths and is_narrowed else {}
        for path in paths:
            name = os.path.basename(path).removesuffix(".md")
            if self._allows(set(owners_of(name, owners))):
                yield path

    def _allows(self, owners: set[str]) -> bool:
        """Whether a file that belongs to these sessions is chosen."""
        if owners & self._excluded:
            return False
        return not self._scope or bool(owners & self._inside)

    def _was_active(self, session: SessionFiles) -> bool:
        if not self._period.since or session.main.session_id in self._listed:
            return True
        return any(file.last_dated() in self._period for file in session.transcripts)

    def _is_recent(self, path: str) -> bool:
        try:
            return from_epoch(os.lstat(path).st_mtime) in self._period
        except OSError:
            return False


def _is_private(path: str) -> bool:
    """Whether a file's name is that of settings, a key or a lock, in whatever folder it lies."""
    if os.path.islink(path):
        path = os.path.realpath(path)
    name = os.path.basename(path).lower()
    is_inbox = os.path.basename(os.path.dirname(path)) == INBOXES  # of an agent called "settings"
    is_setting = name in (SETTINGS, LOCAL_SETTINGS) and not is_inbox
    return is_secret(path) or is_setting or name.endswith((".pem", ".lock")) or name == ".env"
