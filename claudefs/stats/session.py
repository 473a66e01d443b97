"""Everything that `sessions show` says of one session."""

import shlex
import sys
from collections import Counter

from claudefs.codec import as_object, as_text
from claudefs.errors import ClaudefsError
from claudefs.model.details import SessionDetails, Subagent
from claudefs.model.sessions import Session
from claudefs.model.usage import COUNTS, Usage
from claudefs.root import Root, quietly
from claudefs.scan.scanner import Scanner
from claudefs.sessions.events import read_named
from claudefs.sessions.files import agents_of, distinct_sessions, read_sidecar, surroundings
from claudefs.sessions.lineage import Lineage
from claudefs.sessions.listing import Catalogue, list_sessions
from claudefs.sessions.resolve import GoneError, find_session, rereadable
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.stats.prices import Prices
from claudefs.stats.usage import Tally
from claudefs.times import Period
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.records import SYNTHETIC_MODEL

_EDITING_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")


def show_session(
    root: Root, session: str | None = None, *, project: ProjectName = None
) -> SessionDetails:
    """One session. Changed files include its subagents'; the other counts are its own."""
    try:
        named = find_session(root, session, project)
    except GoneError as gone:
        listed = next(found for found in list_sessions(root) if found.id == gone.session_id)
        return SessionDetails(**vars(listed))
    file = rereadable(named)
    agents = agents_of(file, root.on_damage)
    found = surroundings(quietly(root), file)
    with Scanner(quietly(root)) as scanner:
        described = next(Catalogue(scanner, found).describe([file]), None)
        lineage = Lineage(scanner, distinct_sessions(found))
        used = Tally([], Prices(), Period(), None).run(scanner, found, Scope(None), file)
    if described is None:
        raise ClaudefsError(f"{file.path} cannot be read")
    _, listed, facts = described
    details = SessionDetails(**vars(listed), version=facts.version, resume=_resume(listed))
    details.agents = [Subagent(id=name, path=file.path) for name in facts.inline_agents]
    details.agents += [_subagent(root, agent) for agent in agents]
    details.subagents = len(details.agents)
    if not file.agent_id:
        origin = lineage.origin(file.session_id)
        details.continues = origin.earlier if origin else None
        details.continued_by = [link.later for link in lineage.offshoots(file.session_id)]
    _count(root, [file, *agents], details)
    totals = vars(used[0] if used else Usage())
    vars(details).update((key, totals[key]) for key in (*COUNTS, "cost_usd"))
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


def _count(root: Root, family: list[Transcript], details: SessionDetails) -> None:
    models, tools, compactions = Counter[str](), Counter[str](), Counter[str | None]()
    edits: dict[object, str] = {}
    speaker = family[0].agent_id or family[0].inline_agent
    for parsed in read_named(root, [family], EventFilter(subagents=True)):
        for event in parsed.events:
            if event.kind == "tool_call" and event.tool in _EDITING_TOOLS:
                inputs = as_object(event.input)
                if path := as_text(inputs.get("file_path") or inputs.get("notebook_path")):
                    edits[event.tool_use_id or path] = path
            elif event.kind == "tool_result" and event.is_error:
                edits.pop(event.tool_use_id, None)
            if event.agent_id != speaker and not details.sidechain:
                continue
            details.errors += event.is_error
            if event.model and event.model != SYNTHETIC_MODEL:
                models[event.model] += 1
            if event.kind == "tool_call" and event.tool:
                tools[event.tool] += 1
            elif event.kind == "compaction":
                compactions[event.subtype] += 1
    details.models = [model for model, _ in models.most_common()]
    details.tools = dict(tools.most_common())
    details.files_changed = sorted(set(edits.values()))
    details.compactions = max(compactions.values(), default=0)  # a boundary, a summary, or both


def _resume(session: Session) -> str | None:
    if session.sidechain:
        return None
    quote, then = (_powershell_quote, ";") if sys.platform == "win32" else (shlex.quote, " &&")
    command = f"claude --resume {quote(session.id)}"
    return f"cd {quote(session.project)}{then} {command}" if session.project else command


def _powershell_quote(text: str) -> str:
    """PowerShell also takes curly quotes for straight ones."""
    return "'" + "".join(c * 2 if c in "'‘’‚‛" else c for c in text) + "'"
