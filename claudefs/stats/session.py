"""Everything that `sessions show` says of one session: its tools, changes, failures and agents."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter, itemgetter

from claudefs.base import system
from claudefs.base.codec import as_object, as_text
from claudefs.base.errors import ClaudefsError, ignore
from claudefs.base.paths import comparable
from claudefs.base.root import Root, RootOrPath, as_roots, layout_holding, quietly
from claudefs.base.text import one_line
from claudefs.base.times import Period, to_epoch
from claudefs.index.index import Index
from claudefs.model.arguments import SessionName
from claudefs.model.sessions import Session, SessionDetails, Subagent
from claudefs.model.usage import Usage
from claudefs.sessions.assets import DiskSizes
from claudefs.sessions.files import Absent, SessionFiles, project_folders
from claudefs.sessions.lineage import Lineage
from claudefs.sessions.listing import Listing, list_sessions
from claudefs.sessions.resolve import (
    GoneError,
    find_rereadable,
)
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.sessions.selection import Selection, files_of, originals_outside
from claudefs.sessions.sidecar import read_sidecar
from claudefs.sessions.titles import whole_summaries
from claudefs.stats.prices import Prices
from claudefs.stats.usage import Report
from claudefs.transcript import tools
from claudefs.transcript.facts import Fact
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EVERYTHING
from claudefs.transcript.ownership import originals
from claudefs.transcript.pairing import ParsedRecord, steps_of
from claudefs.transcript.reader import read_at
from claudefs.transcript.records import SYNTHETIC_MODEL, Record
from claudefs.transcript.remarks import is_refusal
from claudefs.transcript.summary import LONGEST_PROMPT, Summary
from claudefs.transcript.tools import spawn_request

_ANSWERS = {"reply", "interrupt", "error"}
_WORK = {"thinking", "tool_call", "tool_result", *_ANSWERS}
_Placed = tuple[Transcript, Fact]


def add_activity(
    details: SessionDetails,
    root: Root,
    index: Index,
    files: SessionFiles,
    earlier: list[Transcript],
) -> None:
    """Fill in what the index knows of a session's events, and read the few texts that are shown.

    Changes and subagents are everyone's in it, and the rest is of its own conversation. Edits that
    it copied from the `earlier` files count for those.
    """
    main = files.main
    summary = whole_summaries(index, [main]).get(main) or Summary()
    index.report_damage(files.transcripts, root.on_damage)
    held = dict(index.facts(files.transcripts, EVERYTHING))
    own = [
        (file, fact)
        for file, fact in _in_order({part: held.get(part, []) for part in main.parts})
        if summary.is_sidechain or fact.agent_id == main.subagent
    ]
    details.version, details.opening_plan = summary.version, summary.plan_heading
    _add_counts(details, [fact for _, fact in own if fact.kind != "meta"])
    _add_texts(details, own)
    details.active_seconds = _active_seconds(fact for _, fact in own)
    _add_changes(details, index, files.transcripts, earlier)
    details.agents = [Subagent(id=name, path=details.path) for name in summary.inline_agents]
    for agent in files.agents:
        sidecar = read_sidecar(agent, root.on_damage)
        details.agents.append(
            Subagent(
                id=agent.agent_id or agent.name,
                type=sidecar.type,
                name=sidecar.name,
                description=sidecar.description,
                path=agent.path,
            )
        )
    details.subagents = len(details.agents)
    _add_agent_calls(details, held)


def _in_order(parts: dict[Transcript, list[Fact]]) -> list[_Placed]:
    """The facts of one conversation, each once."""
    if len(parts) == 1:
        ((file, facts),) = parts.items()
        facts.sort(key=lambda fact: (fact.offset, fact.timestamp or ""))  # records may share a line
        return [(file, fact) for fact in facts]
    return sorted(originals(parts), key=lambda placed: placed[1].timestamp or "")


def _add_counts(details: SessionDetails, facts: list[Fact]) -> None:
    models = Counter(map(attrgetter("model"), facts)).most_common()
    details.models = [model for model, _ in models if model and model != SYNTHETIC_MODEL]
    calls = Counter(fact.tool for fact in facts if fact.kind == "tool_call" and fact.tool)
    details.tools = dict(calls.most_common())
    details.errors = sum(fact.is_error and not fact.is_refusal for fact in facts)
    compactions = Counter(fact.subtype for fact in facts if fact.kind == "compaction")
    details.compactions = max(compactions.values(), default=0)  # a boundary, a summary, or both


def _add_texts(details: SessionDetails, own: list[_Placed]) -> None:
    failed = [
        (file, fact)
        for file, fact in own
        if fact.is_error and not fact.is_refusal and fact.tool in tools.SHELL_TOOLS
    ]
    details.failed_commands = [
        tools.call_summary(event.tool, event.input)
        for parsed in _read(failed)
        for event in parsed.events
        if event.is_error and event.tool in tools.SHELL_TOOLS and not is_refusal(event)
    ]
    replies = (each for each in reversed(own) if each[1].kind == "reply")
    events = (e for each in replies for parsed in _read([each]) for e in reversed(parsed.events))
    details.last_reply = next(
        (e.text for e in events if e.kind == "reply" and e.text.strip()), None
    )
    answers = (each for each in reversed(own) if each[1].model not in (None, SYNTHETIC_MODEL))
    sizes = (_prompt_size(parsed.record) for each in answers for parsed in _read([each]))
    details.context_tokens = next(filter(None, sizes), None)


def _read(facts: list[_Placed]) -> Iterator[ParsedRecord]:
    for file, run in groupby(facts, itemgetter(0)):
        yield from read_at(file, EVERYTHING, [fact.offset for _, fact in run], ignore)


def _prompt_size(record: Record) -> int:
    """The tokens that a response was given. Of several iterations, the top level is the sum."""
    if record.message is None or (usage := record.message.usage) is None:
        return 0
    rounds = [part for part in usage.iterations or () if part.type == "message"]
    return (rounds[-1] if len(rounds) > 1 else usage).prompt_size


def _active_seconds(facts: Iterable[Fact]) -> float:
    """The time up to each piece of work, without the time before each turn.

    After a reply, a notification or a schedule may wake the model as a prompt does.
    """
    seconds, clock, began, has_answered = 0.0, "", "", False
    for _, record in groupby(facts, attrgetter("offset", "timestamp")):
        first, *rest = record
        work = [fact.kind for fact in (first, *rest) if fact.kind in _WORK]
        is_new_turn = first.opens_turn or (has_answered and first.is_users and not work)
        if work:
            has_answered = not _ANSWERS.isdisjoint(work) and "tool_call" not in work
        if first.timestamp and (work or is_new_turn) and first.timestamp > clock:
            if is_new_turn or not began:
                seconds += to_epoch(clock) - to_epoch(began) if began else 0
                began = first.timestamp
            clock = first.timestamp
    return round(seconds + (to_epoch(clock) - to_epoch(began) if began else 0), 3)


def _add_changes(
    details: SessionDetails, index: Index, files: list[Transcript], earlier: list[Transcript]
) -> None:
    owned = originals(index.accesses(files + earlier))
    changes = [t for file, t in owned if file not in earlier and t.is_change and not t.is_plan]
    paths = {comparable(access.path): access.path for access in reversed(changes)}
    details.files_changed = sorted(paths.values())
    details.lines_added = sum(access.lines_added for access in changes)
    details.lines_removed = sum(access.lines_removed for access in changes)


def _add_agent_calls(details: SessionDetails, held: dict[Transcript, list[Fact]]) -> None:
    """Old clients keep no file on what a subagent is for. Its call says so, or else its brief."""
    by_agent: dict[str | None, Subagent] = {}
    by_brief: dict[str | None, Subagent] = {}
    briefs: dict[str | None, str] = {}
    for file, facts in held.items():
        told = {f.agent_id: f for f in reversed(facts) if f.subtype == "instructions"}
        chosen = [*told.values(), *(fact for fact in facts if fact.tool in tools.SPAWNING_TOOLS)]
        for step in steps_of(_read([(file, fact) for fact in chosen])):
            event, inputs = step.event, as_object(step.event.input)
            if event.subtype == "instructions":
                briefs.setdefault(event.agent_id, one_line(event.text, LONGEST_PROMPT))
            elif event.kind == "tool_call" and event.tool in tools.SPAWNING_TOOLS:
                name, prompt, agent_id = spawn_request(event, step.result_record)
                by_agent[agent_id] = by_brief[one_line(prompt or "", LONGEST_PROMPT)] = Subagent(
                    id=agent_id or "",
                    type=as_text(inputs.get("subagent_type")),
                    name=name,
                    description=as_text(inputs.get("description")),
                )
    for agent in details.agents:
        brief = briefs.get(agent.id)
        call = by_agent.pop(agent.id, None) or by_brief.get(brief) or Subagent(id="")
        agent.type, agent.name = agent.type or call.type, agent.name or call.name
        agent.description = agent.description or call.description or brief
    details.lost_agents = [call for call in by_agent.values() if call.id]


def show_session(
    root: RootOrPath, session: SessionName | None = None, *, project: ProjectName = None
) -> SessionDetails:
    """One session. Changes to files and tokens include its subagents'; other counts are its own."""
    root = as_roots(root)
    try:
        root, file = find_rereadable(root, session, project)
    except GoneError as gone:
        listed = list_sessions(root, include_hidden=True)
        return SessionDetails(**vars(next(each for each in listed if each.id == gone.session_id)))
    with Index(quietly(root)) as index:
        return _details(root, index, file)


def _details(root: Root, index: Index, file: Transcript) -> SessionDetails:
    folders = project_folders(quietly(root)) if layout_holding(root, file.path) else []
    listing = Listing(index, folders)
    listed = _listed(listing, file)
    details = SessionDetails(**vars(listed), resume=_resume(listed))
    if file.stream_name:
        details.path = None
    files = files_of(root, file)
    sessions = listing.sessions or [files]
    _add_usage(details, index, sessions, file)
    earlier: list[Transcript] = []
    if not file.agent_id:
        lineage = Lineage(index, [each.main for each in sessions if not each.main.agent_id])
        if origin := lineage.origin(file.session_id):
            details.continues, details.links[origin.earlier] = origin.earlier, origin.kind
            others = [each for each in sessions if each.main.session_id != file.session_id]
            earlier = originals_outside(index, Selection([files], others))
        for link in lineage.offshoots(file.session_id):
            details.continued_by.append(link.later)
            details.links[link.later] = link.kind
    add_activity(details, root, index, files, earlier)
    whole = next((each for each in sessions if each.main.path == file.path), files)
    details.disk_size = DiskSizes(root, folders).of_session(whole)
    return details


def _listed(listing: Listing, file: Transcript) -> Session:
    if isinstance(file, Absent):
        session = listing.unread(file)
        session.path, session.gone = None, True
        return session
    for found in listing.describe([file]):
        return found.session
    raise ClaudefsError(f"{file.path} cannot be read")


def _add_usage(
    details: SessionDetails, index: Index, sessions: list[SessionFiles], file: Transcript
) -> None:
    rows = Report([], Prices(), Period(), None).of(index, sessions, Scope(None), file)
    used = rows[0] if rows else Usage()
    details.responses, details.cost_usd = used.responses, used.cost_usd
    details.input_tokens, details.output_tokens = used.input_tokens, used.output_tokens
    details.cache_creation_tokens = used.cache_creation_tokens
    details.cache_read_tokens = used.cache_read_tokens


def _resume(session: Session) -> str | None:
    """The shell command that resumes a session."""
    if session.sidechain or session.copy_of or session.gone:
        return None
    command = system.shell_line("claude", "--resume", session.id)
    return system.in_directory(session.project, command) if session.project else command
