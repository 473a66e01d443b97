"""Everything that `sessions show` says of one session."""

import os
import sys
from collections import Counter
from pathlib import PureWindowsPath

from claudefs.errors import ClaudefsError, ignore
from claudefs.model.details import SessionDetails, Subagent
from claudefs.model.sessions import Session, SessionName
from claudefs.model.usage import Usage
from claudefs.paths import comparable
from claudefs.root import Root, RootOrPath, as_roots, quietly
from claudefs.scan.scanner import Scanner
from claudefs.sessions.files import SessionFiles, read_folder, read_sidecar
from claudefs.sessions.lineage import Lineage
from claudefs.sessions.listing import Listing, list_sessions
from claudefs.sessions.resolve import GoneError, find_session, insisting_on, rereadable
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.sessions.selection import files_of, surroundings
from claudefs.stats.prices import Prices
from claudefs.stats.usage import Report
from claudefs.text import shell_quote
from claudefs.times import Period
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.reader import read_transcript
from claudefs.transcript.records import SYNTHETIC_MODEL
from claudefs.transcript.remarks import is_refusal
from claudefs.transcript.steps import steps_of
from claudefs.transcript.tools import edited_path


def show_session(
    root: RootOrPath, session: SessionName | None = None, *, project: ProjectName = None
) -> SessionDetails:
    """One session. Changed files and tokens include its subagents'; other counts are its own."""
    root = as_roots(root)
    try:
        named = find_session(root, session, project)
    except GoneError as gone:
        listed = next(found for found in list_sessions(root) if found.id == gone.session_id)
        return SessionDetails(**vars(listed))
    file = rereadable(named)
    root = insisting_on(root, [file])
    files, sessions = files_of(root, file), surroundings(quietly(root), file)
    with Scanner(quietly(root)) as scanner:
        folders = (
            [read_folder(os.path.dirname(file.path), ignore, nested=False)] if file.folder else []
        )
        described = dict(Listing(scanner, folders).describe([file]))
        if file not in described or file.summary is None:
            raise ClaudefsError(f"{file.path} cannot be read")
        lineage = Lineage(scanner, [each.main for each in sessions if not each.main.agent_id])
        rows = Report([], Prices(), Period(), None).of(scanner, sessions, Scope(None), file)
    listed, used = described[file].session, rows[0] if rows else Usage()
    details = SessionDetails(
        **vars(listed),
        version=file.summary.version,
        responses=used.responses,
        input_tokens=used.input_tokens,
        output_tokens=used.output_tokens,
        cache_creation_tokens=used.cache_creation_tokens,
        cache_read_tokens=used.cache_read_tokens,
        cost_usd=used.cost_usd,
        resume=_resume(listed),
    )
    details.agents = [Subagent(id=name, path=file.path) for name in file.summary.inline_agents]
    details.agents += [_subagent(root, agent) for agent in files.agents]
    details.subagents = len(details.agents)
    if not file.agent_id:
        origin = lineage.origin(file.session_id)
        details.continues = origin.earlier if origin else None
        details.continued_by = [link.later for link in lineage.offshoots(file.session_id)]
    _count_steps(root, files, details)
    if file is not named:
        details.path = None
    return details


def _subagent(root: Root, agent: Transcript) -> Subagent:
    sidecar = read_sidecar(agent, root.on_damage)
    return Subagent(
        id=agent.agent_id or agent.name,
        type=sidecar.type,
        name=sidecar.name,
        description=sidecar.description,
        path=agent.path,
    )


def _count_steps(root: Root, files: SessionFiles, details: SessionDetails) -> None:
    """Fill in the models, tools, errors, compactions and changed files."""
    models, tools, compactions = Counter[str](), Counter[str](), Counter[str | None]()
    changed: dict[str, str] = {}
    plans = files.main.summary.plans if files.main.summary else []
    speaker = files.main.agent_id or files.main.inline_agent
    for file in files.transcripts:
        for step in steps_of(read_transcript(file, EventFilter(subagents=True), root.on_damage)):
            event = step.event
            if (
                event.kind == "tool_call"
                and not step.has_failed
                and (path := edited_path(event, step.record))
            ):
                changed.setdefault(comparable(path), path)
            if event.agent_id != speaker and not details.sidechain:
                continue
            if step.has_failed and not is_refusal(step.result or event):
                details.errors += 1
            if event.model and event.model != SYNTHETIC_MODEL:
                models[event.model] += 1
            if event.kind == "tool_call" and event.tool:
                tools[event.tool] += 1
            elif event.kind == "compaction":
                compactions[event.subtype] += 1
    details.models = [model for model, _ in models.most_common()]
    details.tools = dict(tools.most_common())
    details.files_changed = sorted(path for path in changed.values() if not _is_plan(path, plans))
    details.compactions = max(compactions.values(), default=0)  # a boundary, a summary, or both


def _is_plan(path: str, names: list[str]) -> bool:
    """Whether this is the file of one of these plans, or of a subagent's plan within one."""
    name = PureWindowsPath(path).name  # which takes either slash
    return name.endswith(".md") and name.removesuffix(".md").partition("-agent-")[0] in names


def _resume(session: Session) -> str | None:
    """The shell command that resumes a session."""
    if session.sidechain:
        return None
    then = ";" if sys.platform == "win32" else " &&"
    command = f"claude --resume {shell_quote(session.id)}"
    return f"cd {shell_quote(session.project)}{then} {command}" if session.project else command
