"""A session's active branch, with its subagents hung on the calls that started them."""

from collections.abc import Iterator
from typing import NamedTuple

from claudefs.errors import ignore
from claudefs.root import Root
from claudefs.sessions.files import agents_of, read_sidecar
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.reader import ParsedRecord, read_transcript
from claudefs.transcript.thread import Spawn, Thread, read_thread

_BRIEFS = EventFilter(kinds=["message"], subagents=True)


class AgentThread(NamedTuple):
    """A session or a subagent. `node` is its place in its parent's thread, and `spawn` the call."""

    file: Transcript
    thread: Thread
    children: list["AgentThread"]
    node: int = 0
    spawn: Spawn | None = None

    @property
    def agent_id(self) -> str | None:
        return self.file.inline_agent or self.file.agent_id

    def active_children(self) -> list["AgentThread"]:
        return [child for child in self.children if self.thread.is_active(child.node)]

    def parsed_records(self, wanted: EventFilter) -> Iterator[tuple[int, ParsedRecord]]:
        """The active records that have wanted events, with their numbers in the thread."""
        for number, parsed in enumerate(read_transcript(self.file, wanted, ignore)):
            if parsed.events and self.thread.is_active(number):
                yield number, parsed


def read_agent_threads(root: Root, session: Transcript, subagents: bool = True) -> AgentThread:
    """A subagent that no call names is hung where its session stood when it began."""
    top = AgentThread(session, read_thread(session, root.on_damage), [])
    if not subagents or session.inline_agent or session.head.sidechain:
        return top
    files = sorted(agents_of(session, root.on_damage), key=lambda file: file.rank[1:])
    starts = {}
    for name, (number, _) in top.thread.inline_agents.items():
        files.append(session.of_inline_agent(name))
        starts[name] = number
    placed = [top]
    for file in files:
        parent, spawn = _find_spawn(file, placed, top)
        if spawn:
            node = spawn.node
        elif file.inline_agent in starts:
            node = starts[file.inline_agent]
        else:
            node = _node_at(top.thread, file)
        placed.append(AgentThread(file, read_thread(file, root.on_damage), [], node, spawn))
        parent.children.append(placed[-1])
    return top


def active_family(
    root: Root, session: Transcript, wanted: EventFilter
) -> dict[Transcript, AgentThread]:
    """The files of the session and of the subagents that its active branch started."""
    found = [read_agent_threads(root, session, wanted.subagents)]
    for branch in found:
        found += branch.active_children()
    return {b.file: b for b in found if b.file is session or not b.file.inline_agent}


def _find_spawn(
    file: Transcript, placed: list[AgentThread], top: AgentThread
) -> tuple[AgentThread, Spawn | None]:
    """By the surest sign there is: ids, then a teammate's name, then the words of the brief."""
    calls = [(branch, spawn) for branch in placed for spawn in branch.thread.spawns.values()]
    if file.inline_agent:
        named, (start, brief) = calls[:0], top.thread.inline_agents[file.inline_agent]
        calls = [(branch, spawn) for branch, spawn in calls if branch is top and spawn.node < start]
    else:
        sidecar = read_sidecar(file, ignore)
        named = [
            c
            for c in calls
            if c[1].agent_id == file.agent_id or c[1].call_id == (sidecar.tool_use_id or "")
        ]
        named = named or [c for c in calls if sidecar.name and c[1].name == sidecar.name]
        brief = "" if named else _brief(file)
    named = named or [c for c in calls if brief and c[1].prompt == brief and not c[1].agent_id]
    taken = {id(child.spawn) for branch in placed for child in branch.children}
    return min(named, key=lambda call: id(call[1]) in taken, default=(top, None))


def _brief(file: Transcript) -> str:
    parsed_records = read_transcript(file, _BRIEFS, ignore)
    return next((event.text for parsed in parsed_records for event in parsed.events), "")


def _node_at(thread: Thread, agent: Transcript) -> int:
    began = agent.head.first_dated or "~"
    earlier = (
        n
        for n in reversed(range(len(thread.nodes)))
        if (thread.nodes[n].timestamp or "~~") <= began
    )
    return next(earlier, 0)
