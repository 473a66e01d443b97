"""The records of sessions, as they are listed."""

import os
from collections.abc import Callable, Collection, Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, TypeVar

from claudefs.base import system
from claudefs.base.root import Root
from claudefs.base.times import Period
from claudefs.index.index import Index
from claudefs.model.sessions import Session
from claudefs.redaction import Redactor
from claudefs.sessions.assets import DiskSizes
from claudefs.sessions.by_time import newest_first
from claudefs.sessions.files import Folder, SessionFiles, group_by_session, project_folders
from claudefs.sessions.narrowing import Narrowing
from claudefs.sessions.running import running_session_ids
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.sessions.titles import Titles, redacted_title, whole_summaries
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.sessions_index import (
    NO_SESSIONS_INDEX,
    SessionsIndex,
    read_sessions_index,
)
from claudefs.transcript.summary import FROM_INPUT, Summary, Title

_Session = TypeVar("_Session", bound=Session)


def all_sessions(
    root: Root, project: ProjectName = None, *, include_hidden: bool = False, **period: Any
) -> list[Session]:
    """The sessions of a project and a period, the newest first, without their sizes on disk."""
    scope, times = Scope(project), Narrowing(Session, **period).period
    with Index(root) as index:
        listing = Listing(index, project_folders(root))
        return listing.newest(scope, times, include_hidden=include_hidden)


def _is_on_branch(session: Session, glob: str) -> bool:
    return bool(session.branch and fnmatchcase(session.branch, glob))


class Listed(NamedTuple):
    """A session's record, whether only `--all` shows it, and its leading file unless it is gone."""

    session: Session
    is_hidden: bool
    file: Transcript | None = None

    def is_in(self, scope: Scope) -> bool:
        if self.file:
            return scope.holds_file(self.file)
        return scope.holds(self.session.project, self.session.folder)


class Listing:
    """Makes the records of the sessions in some folders, from the index and the client's own."""

    def __init__(self, index: Index, folders: list[Folder]) -> None:
        self._index, self.titles = index, Titles(index, folders)
        self._running = running_session_ids(index.root)
        self._noted: dict[str, list[tuple[str, SessionsIndex]]] = {}  # by folder, in each root
        for folder in folders:
            if folder.has_index:
                noted = read_sessions_index(folder.path, index.root.on_damage)
                self._noted.setdefault(folder.name, []).append((folder.path, noted))
        # The oldest subagent files say only inside whose they are.
        index.recall([agent for folder in folders for agent in folder.agents if not agent.owner])
        self.sessions = group_by_session(folders)
        self._folders, self._by_path = folders, {each.main.path: each for each in self.sessions}
        self.files = [session.main for session in self.sessions]
        self._tried: list[Transcript] = []  # the files that `first` has read
        self._described: dict[str | None, Transcript] = {}  # by path

    @property
    def copies(self) -> list[Transcript]:
        """The files that were set aside, or that a sync tool made, beside their originals."""
        files = (file for session in self.sessions for file in session.every_file)
        copies = [file for file in files if file.copy_of and file.path not in self._by_path]
        return list({file.name: file for file in reversed(copies)}.values())

    def describe(self, files: list[Transcript]) -> Iterator[Listed]:
        """The record of each file that can be read."""
        summaries = whole_summaries(self._index, files)
        for file, title in self.titles.of(summaries).items():
            self._described[file.path] = file
            yield self._of_file(file, summaries[file], title)

    def newest(
        self,
        scope: Scope,
        period: Period,
        *,
        branches: Collection[str] = (),
        ids: Collection[str] | None = None,
        include_hidden: bool = False,
        enough: int | None = None,
    ) -> list[Session]:
        """The sessions that pass these filters, the newest first. It may stop at `enough`."""

        def is_wanted(found: Listed) -> bool:
            return (
                (include_hidden or not found.is_hidden)
                and (ids is None or found.session.session_id in ids)
                and found.is_in(scope)
                and (not branches or any(_is_on_branch(found.session, glob) for glob in branches))
                and self.is_in_period(found, period)
            )

        files = self.files + self.copies if include_hidden else self.files
        files = [file for file in files if include_hidden or not file.agent_id]
        if enough is None:
            self._index.summaries(files)
        else:
            self._index.recall(files)
            files = list(newest_first(files))
        listed = self.first(list(filter(scope.holds_file, files)), is_wanted, enough)
        self._index.report_damage(self._tried)
        sessions = [found.session for found in (*listed, *filter(is_wanted, self.gone()))]
        return sorted(sessions, key=lambda each: (each.modified or "", each.id), reverse=True)

    def files_of(self, session: Session) -> SessionFiles | None:
        """The transcripts of a record that was made here, unless they are gone."""
        file = self._described.get(session.path)
        return self._by_path.get(file.path, SessionFiles(file, [])) if file else None

    def first(
        self, files: list[Transcript], is_wanted: Callable[[Listed], bool], limit: int | None
    ) -> list[Listed]:
        """The first so many records that are wanted, without making all the others."""
        found: list[Listed] = []
        start, step = 0, limit or len(files)
        while start < len(files) and (limit is None or len(found) < limit):
            batch = files[start : start + step]
            found += filter(is_wanted, self.describe(batch))
            self._tried += (part for file in batch for part in file.parts)
            start, step = start + step, step * 2
        return found[:limit]

    def is_in_period(self, found: Listed, period: Period) -> bool:
        """Whether a session was last active in a period, and has a message on one of its days."""
        first, last = found.session.created or found.session.modified, found.session.modified
        if not period.holds_span(first, last):
            return False
        days = period.days_alone()
        if first in days or last in days:
            return True
        wanted = EventFilter(kinds=["all"])
        wanted.period = days
        held = self._index.facts(found.file.parts if found.file else [], wanted)
        return any(f.is_users or f.model or f.kind == "reply" for _, facts in held for f in facts)

    def redacted(self, sessions: list[_Session], redactor: Redactor | None) -> list[_Session]:
        """The records without secrets. Texts that were cut short are made again from the files."""
        if not redactor:
            return sessions
        for session in sessions:
            redactor.note_directory(session.project)
            file = self._described.get(session.path)
            if file and (session.first_prompt or session.title_source in FROM_INPUT):
                title = Title(session.title_source, session.title)
                session.title, session.first_prompt = redacted_title(file, title, redactor.text)
        return redactor.records(sessions)

    def measure(self, sessions: list[Session]) -> None:
        """Fill in `disk_size`. That of a copy beside its session is the copy's own."""
        sizes = DiskSizes(self._index.root, self._folders)
        for session in sessions:
            files = self._by_path.get(session.path or "")
            session.disk_size = sizes.of_session(files) if files else session.size

    def unread(self, file: Transcript) -> Session:
        """What can be said of a file that is gone before it was read."""
        session = self._of_file(file, Summary(), None).session
        session.path, session.gone, session.resume = None, True, None
        return session

    def gone(self) -> Iterator[Listed]:
        """Sessions that only the client's index remembers."""
        roots = {layout.projects: layout.root for layout in self._index.root.layouts}
        seen = {file.name for file in self.files} if self._noted else set()
        for folder, indexes in self._noted.items():
            for path, noted in indexes:
                for name, (summary, description) in noted.sessions.items():
                    if name not in seen:
                        seen.add(name)
                        title = summary.title(name, description)
                        session = self._session(name, folder, summary, title)
                        session.root = roots.get(os.path.dirname(path), self._index.root.path)
                        yield Listed(session, summary.is_sidechain)

    def _of_file(self, file: Transcript, summary: Summary, title: Title | None) -> Listed:
        name = file.name if file.is_spare else file.agent_id or file.session_id
        session = self._session(name, file.folder, summary, title or summary.title(name))
        session.project, session.size, session.path = file.project, file.size, file.path
        session.root, session.session_id = file.root, file.session_id
        if file.copy_of:
            session.copy_of = file.agent_id or file.session_id
        if files := self._by_path.get(file.path):
            session.subagents += len(files.agents)
        has_index = file.folder in self._noted
        noted = self.titles.sessions_index_of(file) if has_index else NO_SESSIONS_INDEX
        session.sidechain, session.gone = file.is_sidechain(noted), False
        if not (session.sidechain or session.copy_of):
            session.resume = system.shell_line("claude", "--resume", name)
            if session.project:
                session.resume = system.in_directory(session.project, session.resume)
        return Listed(session, not file.is_listed(noted), file)

    def _session(self, name: str, folder: str, summary: Summary, title: Title) -> Session:
        return Session(
            id=name,
            session_id=name,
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
