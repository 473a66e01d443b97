"""Listing sessions."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from fnmatch import fnmatchcase

from claudefs.model.sessions import Session, TitleSource
from claudefs.root import Root
from claudefs.scan.scanner import Scanner
from claudefs.sessions.files import Folder, all_transcripts, distinct_sessions, project_folders
from claudefs.sessions.index import Indexed, read_index
from claudefs.sessions.newest import Dated, newest
from claudefs.sessions.running import running_session_ids
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.text import one_line
from claudefs.times import Period
from claudefs.transcript.file import Transcript
from claudefs.transcript.summary import LONGEST_PROMPT, Summary, id_hash, unpack_hashes


def list_sessions(
    root: Root,
    *,
    project: ProjectName = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    branch: str | None = None,
    limit: int | None = None,
    include_hidden: bool = False,
) -> list[Session]:
    """Sessions, the newest first. Hidden are sidechains and files without a conversation."""
    scope, period = Scope(project), Period(since, until)

    def is_wanted(session: Session, facts: Summary) -> bool:
        return (
            (include_hidden or is_listed(session, facts))
            and scope.holds(session.project, session.folder)
            and session.modified in period
            and (branch is None or _on_branch(session, branch))
        )

    with Scanner(root) as scanner:
        found = project_folders(root)
        scanner.cache.forget_deleted({t.path for t in all_transcripts(found)})
        catalogue = Catalogue(scanner, found)
        files = catalogue.within(scope, distinct_sessions(found))
        files += catalogue.within(scope, catalogue.orphans()) if include_hidden else []
        if limit is not None:

            def date(batch: list[Transcript]) -> Dated:
                described = catalogue.describe(batch, titles=False)
                return [(t, s.modified) for t, s, facts in described if is_wanted(s, facts)]

            files = newest(files, limit, date)[:limit]
        scanner.report_damage(files)
        sessions = [s for _, s, facts in catalogue.describe(files) if is_wanted(s, facts)]
        sessions += [s for s, facts in catalogue.gone() if is_wanted(s, facts)]
    sessions.sort(key=lambda session: (session.modified or "", session.id), reverse=True)
    return sessions[:limit]


def is_listed(session: Session, facts: Summary) -> bool:
    return facts.has_conversation and not session.sidechain


def _on_branch(session: Session, branch: str) -> bool:
    return session.branch is not None and fnmatchcase(session.branch, branch)


class Catalogue:
    """Puts together what transcripts, their neighbours and the index say of sessions."""

    def __init__(self, scanner: Scanner, found: list[Folder]) -> None:
        self._scanner = scanner
        self._folders = {folder.name: folder for folder in found}
        self._indexes = {f.name: read_index(f, scanner.root.on_damage) for f in found}
        self._running = running_session_ids(scanner.root)
        agents = [agent for folder in found for agent in folder.agents]
        flat = scanner.summaries([agent for agent in agents if not agent.owner], cached_only=True)
        for agent in agents:
            if agent.path in flat:
                agent.owner = flat[agent.path].session_id
        self._agents = agents
        self._agent_counts = Counter((agent.folder, agent.session_id) for agent in agents)

    def within(self, scope: Scope, files: list[Transcript]) -> list[Transcript]:
        """Those in the scope, told from their first lines where nothing is cached."""
        if not scope:
            return files
        cached = self._scanner.summaries(files, cached_only=True)

        def is_inside(file: Transcript) -> bool:
            recorded = cached[file.path].project if file.path in cached else file.head.project
            if scope.holds(recorded or self._indexed_project(file), file.folder):
                return True
            return file.path not in cached and scope.holds_file(file)

        return list(filter(is_inside, files))

    def orphans(self) -> list[Transcript]:
        """Subagents whose session's file is not there."""
        present = {(f.name, s.name) for f in self._folders.values() for s in f.sessions}
        return [agent for agent in self._agents if (agent.folder, agent.session_id) not in present]

    def describe(
        self, files: list[Transcript], *, titles: bool = True
    ) -> Iterator[tuple[Transcript, Session, Summary]]:
        summaries = self._scanner.summaries(files)
        files = [file for file in files if file.path in summaries]
        described = self._descriptions(files, summaries) if titles else {}
        for file in files:
            facts, name = summaries[file.path], file.agent_id or file.session_id
            indexed = self._indexed(file)
            description = described.get(file.path) or (indexed and indexed.description) or None
            session = self._session(name, file.folder, facts, description)
            session.project = session.project or self._indexed_project(file)
            session.sidechain |= bool(file.agent_id or (indexed and indexed.facts.has_sidechain))
            session.size, session.path, session.gone = file.size, file.path, False
            yield file, session, facts

    def bare(self, file: Transcript) -> Session:
        """What can be said of a file that can no longer be read."""
        session = self._session(file.name, file.folder, Summary(), None)
        session.size, session.path, session.gone = file.size, file.path, False
        return session

    def gone(self) -> Iterator[tuple[Session, Summary]]:
        """Sessions that only an index remembers."""
        seen = {session.name for folder in self._folders.values() for session in folder.sessions}
        for folder, index in self._indexes.items():
            for name, (facts, description) in index.sessions.items():
                if name not in seen:
                    seen.add(name)
                    yield self._session(name, folder, facts, description), facts

    def _indexed(self, file: Transcript) -> Indexed | None:
        index = self._indexes.get(file.folder)
        return index.sessions.get(file.name) if index else None

    def _indexed_project(self, file: Transcript) -> str | None:
        indexed, index = self._indexed(file), self._indexes.get(file.folder)
        return indexed.facts.project if indexed else index.project if index else None

    def _session(self, name: str, folder: str, facts: Summary, description: str | None) -> Session:
        source, title = title_of(name, facts, description)
        return Session(
            id=name,
            title=title,
            title_source=source,
            first_prompt=facts.first_prompt,
            project=facts.project,
            branch=facts.branch,
            created=facts.created,
            modified=facts.modified,
            messages=facts.messages,
            subagents=self._agent_counts.get((folder, name), 0) + len(facts.inline_agents),
            size=0,
            running=name in self._running,
            path=None,
            folder=folder,
            sidechain=facts.has_sidechain and not facts.has_conversation,
            gone=True,
        )

    def _descriptions(
        self, files: list[Transcript], summaries: dict[str, Summary]
    ) -> dict[str, str]:
        """By path, the summary record that describes each file that has no better title.

        Such a record lies in any file of the folder, and names a record of the session.
        """
        untitled = [
            file
            for file in files
            if not (summaries[file.path].custom_title or summaries[file.path].generated_title)
        ]
        folders = [self._folders[n] for n in {f.folder for f in untitled} if n in self._folders]
        holders = [session for folder in folders for session in folder.sessions] + untitled
        known = self._scanner.summaries(holders, cached_only=True)
        leaves: dict[str, dict[int, str]] = {}
        for holder in dict.fromkeys(holders):
            facts = known.get(holder.path)
            for uuid, text in (facts.leaf_summaries if facts else holder.leaf_summaries()).items():
                leaves.setdefault(holder.folder, {})[id_hash(uuid)] = text
        found = {}
        untitled = [file for file in untitled if file.folder in leaves]
        uuids = self._scanner.blobs("uuids", untitled)
        for file in untitled:
            texts, held = leaves[file.folder], unpack_hashes(uuids.get(file.path, b""))
            if not texts.keys().isdisjoint(held):
                found[file.path] = next(texts[uuid] for uuid in reversed(held) if uuid in texts)
            elif own := summaries[file.path].leaf_summaries.get(""):  # it names no record
                found[file.path] = own
        return found


def title_of(name: str, facts: Summary, description: str | None = None) -> tuple[TitleSource, str]:
    candidates: tuple[tuple[TitleSource, str | None], ...] = (
        ("custom", facts.custom_title),
        ("generated", facts.generated_title),
        ("summary", description and one_line(description, LONGEST_PROMPT)),
        ("prompt", facts.first_prompt),
        ("command", facts.first_command),
    )
    for source, title in candidates:
        if title:
            return source, title
    return "id", name[:8]


def summary_of(root: Root, file: Transcript) -> Summary | None:
    with Scanner(root) as scanner:
        return scanner.summaries([file]).get(file.path)


def quick_title(root: Root, file: Transcript) -> str | None:
    """The best title that the session's own file has."""
    summary = summary_of(root, file)
    return (title_of("", summary)[1] or None) if summary else None
