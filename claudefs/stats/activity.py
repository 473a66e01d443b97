"""What a session did: its tools, changes, failures and subagents."""

from collections import Counter
from collections.abc import Iterable

from claudefs.errors import Damage
from claudefs.model.details import SessionDetails, Subagent
from claudefs.paths import comparable
from claudefs.root import Root
from claudefs.scan.activities import activities
from claudefs.scan.scanner import Scanner
from claudefs.sessions.files import SessionFiles
from claudefs.sessions.sidecar import read_sidecar
from claudefs.transcript.activity import Activity, AgentCall
from claudefs.transcript.plans import is_plan_file
from claudefs.transcript.summary import Summary


def add_activity(
    details: SessionDetails, root: Root, scanner: Scanner, files: SessionFiles, copied: set[int]
) -> None:
    """Fill in all that only a reading of the session's events can tell.

    Edits in records whose uuids' hashes are `copied` count for the session's original.
    """
    found = activities(scanner.cache, root, files.transcripts)
    for file, activity in found.items():
        for fault in activity.faults:
            root.on_damage(Damage(file.path, *fault))
    own, summary = found.get(files.main, Activity()), files.main.summary or Summary()
    details.models = [model for model, _ in Counter(own.models).most_common()]
    details.tools = dict(Counter(own.tools).most_common())
    details.errors, details.failed_commands = own.errors, own.failed_commands
    details.compactions = max(own.compactions.values(), default=0)  # a boundary, a summary, or both
    details.context_tokens, details.last_reply = own.context_tokens, own.last_reply
    details.active_seconds = round(own.active_ms / 1000, 3)
    _add_changes(details, found.values(), summary.plans, copied)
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
    _add_agent_calls(details, list(found.values()))


def _add_changes(
    details: SessionDetails, found: Iterable[Activity], plans: list[str], copied: set[int]
) -> None:
    """A subagent may hold copies of edits. One that has no result yet may never be made."""
    paths: dict[str, str] = {}
    lines: dict[tuple[int, int], tuple[int, int]] = {}  # by record and call
    for activity in found:
        for path, edits in activity.edits.items():
            own = [edit for edit in edits if edit[0] not in copied]
            if own and not is_plan_file(path, plans):
                paths.setdefault(comparable(path), path)
                for record, call, added, removed in own:
                    lines[record, call] = added, removed
    details.files_changed = sorted(paths.values())
    details.lines_added = sum(added for added, _ in lines.values())
    details.lines_removed = sum(removed for _, removed in lines.values())


def _add_agent_calls(details: SessionDetails, found: list[Activity]) -> None:
    """Old clients keep no file on what a subagent is for. Its call says so, or else its brief."""
    calls = [AgentCall._make(call) for each in found for call in each.agent_calls.values()]
    by_agent = {call.agent_id: call for call in calls}
    by_brief = {call.brief: call for call in calls}
    briefs = {agent: brief for each in found for agent, brief in each.briefs.items()}
    for agent in details.agents:
        brief = briefs.get(agent.id)
        call = by_agent.get(agent.id) or by_brief.get(brief) or AgentCall()
        agent.type, agent.name = agent.type or call.type, agent.name or call.name
        agent.description = agent.description or call.description or brief
    known = {agent.id for agent in details.agents}
    details.lost_agents = [
        Subagent(id=name, type=call.type, name=call.name, description=call.description)
        for name, call in by_agent.items()
        if name and name not in known
    ]
