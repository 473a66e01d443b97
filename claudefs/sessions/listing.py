"""Listing sessions."""

import os
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from fnmatch import fnmatchcase
from typing import NamedTuple

from claudefs.model.arguments import Names, as_list, as_names
from claudefs.model.sessions import Session
from claudefs.root import RootOrPath, as_roots, layout_holding
from claudefs.scan.scanner import Scanner
from claudefs.sessions.days import Day
from claudefs.sessions.disk_size import DiskSizes
from claudefs.sessions.files import Folder, all_transcripts, group_by_session, project_folders
from claudefs.sessions.newest import Dated, newest
from claudefs.sessions.ordering import check_key, ordered
from claudefs.sessions.running import running_session_ids
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.sessions.titles import Titles
from claudefs.times import Period, days_of
from claudefs.transcript.file import Transcript
from claudefs.transcript.index import NO_INDEX, Index, read_index
from claudefs.transcript.summary import Summary, Title


def list_sessions(
    root: RootOrPath,
    *,
    project: ProjectName = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    branch: Names | None = None,
    limit: int | None = None,
    include_hidden: bool = False,
    on: str | date | Iterable[str | date] | None = None,
    sort: str = "modified",
    reverse: bool = False,
    measure: bool = True,
) -> list[Session]:
    """Sessions, the newest first, or in the order of the key `sort`.

    `on` keeps those with a message on that local day. Without `measure`, `disk_size` may be None,
    which saves a look into each session's folders. Hidden are sidechains, files without a
    conversation, transcripts that the client set aside, and sync tools' conflict copies.
    """
    root, scope, period = as_roots(root), Scope(project), Period(since, until)
    branches, days = as_names(branch), [Day(day) for time in as_list(on) for day in days_of(time)]
    check_key(Session, sort)

    def is_wanted(found: Listed) -> bool:
        session = found.session
        return (
            (include_hidden or not found.is_hidden)
            and scope.holds(session.project, session.folder)
            and session.modified in period
            and (not branches or any(_is_on_branch(session, glob) for glob in branches))
            and (not days or any(day.has_message_of(session) for day in days))
        )

    def dated(batch: list[Transcript]) -> Dated:
        described = listing.describe(batch, titles=False)
        return [(file, found.session.modified) for file, found in described if is_wanted(found)]

    with Scanner(root) as scanner:
        folders = project_folders(root)
        scanner.cache.forget_deleted({file.path for file in all_transcripts(folders)})
        listing = Listing(scanner, folders)
        files = [file for file in listing.files if include_hidden or not file.agent_id]
        if include_hidden:
            files += listing.copies
        if scope:
            scanner.recall(files)
            files = list(filter(scope.holds_file, files))
        if limit is not None and sort == "modified" and not reverse:
            files = newest(files, limit, dated)[:limit]
        scanner.report_damage(files)
        listed = [*(found for _, found in listing.describe(files)), *listing.gone()]
    sessions = [found.session for found in listed if is_wanted(found)]
    sessions.sort(key=lambda session: (session.modified or "", session.id), reverse=True)
    if sort == "disk_size":
        listing.measure(sessions)
    sessions = ordered(sessions, sort, reverse=reverse)[:limit]
    if measure and sort != "disk_size":
        listing.measure(sessions)
    return sessions


def _is_on_branch(session: Session, glob: str) -> bool:
    return bool(session.branch and fnmatchcase(session.branch, glob))


class Listed(NamedTuple):
    """A session's record, and whether only `--all` shows it."""

    session: Session
    is_hidden: bool


class Listing:
    """Makes the records of the sessions in some folders, from transcripts and indexes."""

    def __init__(self, scanner: Scanner, folders: list[Folder]) -> None:
        self._scanner, self.titles = scanner, Titles(scanner, folders)
        self._running = running_session_ids(scanner.root)
        self._indexes = {
            folder.path: read_index(folder.path, scanner.root.on_damage)
            for folder in folders
            if folder.has_index
        }
        # The oldest subagent files say only inside whose they are.
        scanner.recall([agent for folder in folders for agent in folder.agents if not agent.owner])
        sessions = group_by_session(folders)
        self._folders, self._by_path = folders, {each.main.path: each for each in sessions}
        self.files = [session.main for session in sessions]
        self.copies = [file for session in sessions for file in session.copies if file.copy_of]

    def describe(
        self, files: list[Transcript], *, titles: bool = True
    ) -> Iterator[tuple[Transcript, Listed]]:
        """The record of each file that can be read. Without `titles`, those may not be the best."""
        summaries = self._scanner.summaries(files)
        found = self.titles.of(files) if titles else {}
        for file in files:
            if summary := summaries.get(file.path):
                yield file, self._of_file(file, summary, found.get(file.path))

    def measure(self, sessions: list[Session]) -> None:
        """Fill in `disk_size`. That of a copy beside its session is the copy's own."""
        sizes = DiskSizes(self._scanner.root, self._folders)
        for session in sessions:
            files = self._by_path.get(session.path or "")
            session.disk_size = sizes.of_session(files) if files else session.size

    def unread(self, file: Transcript) -> Session:
        """What can be said of a file that is gone before it was read."""
        return self._of_file(file, Summary(), None).session

    def gone(self) -> Iterator[Listed]:
        """Sessions that only an index remembers."""
        root, seen = self._scanner.root, {file.name for file in self.files}
        for path, index in self._indexes.items():
            folder = os.path.basename(path)
            for name, (summary, description) in index.sessions.items():
                if name not in seen:
                    seen.add(name)
                    session = self._session(name, folder, summary, summary.title(name, description))
                    session.root = (layout_holding(root, path) or root.layout).root
                    yield Listed(session, summary.is_sidechain)

    def _of_file(self, file: Transcript, summary: Summary, title: Title | None) -> Listed:
        name = file.name if file.copy_of else file.agent_id or file.session_id
        session = self._session(name, file.folder, summary, title or summary.title(name))
        session.project, session.size, session.path = file.project, file.size, file.path
        session.root = file.root
        if file.copy_of:
            session.copy_of = file.agent_id or file.session_id
        if files := self._by_path.get(file.path):
            session.subagents += len(files.agents)
        index = self._index_naming(file) if self._indexes else NO_INDEX
        session.sidechain, session.gone = file.is_sidechain(index), False
        return Listed(session, not file.is_listed(index))

    def _index_naming(self, file: Transcript) -> Index:
        """The first index of the file's folder, in any root, that has an entry for it."""
        indexes = (self._indexes[path] for path in file.folders if path in self._indexes)
        return next((index for index in indexes if file.name in index.sessions), NO_INDEX)

    def _session(self, name: str, folder: str, summary: Summary, title: Title) -> Session:
        return Session(
            id=name,
            title=title.text,
            title_source=title.source,
            first_prompt=summary.first_prompt,
            project=summary.cwd,
            branch=summary.branch,
            created=summary.created,
            modified=summary.modified,
            messages=summary.messages,
            subagents=len(summary.inline_agents),
            size=0,
            running=name in self._running,
            path=None,
            folder=folder,
            sidechain=summary.is_sidechain,
            gone=True,
        )
