"""A session's thread, with its subagents' threads hung on the calls that started them."""

from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Generic, NamedTuple, TypeVar

from claudefs.base.errors import OnDamage, ignore
from claudefs.base.root import Root
from claudefs.base.times import UNDATED
from claudefs.sessions.locating import agents_of
from claudefs.sessions.merging import interleaved
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EVERYTHING, EventFilter
from claudefs.transcript.ownership import Claims, rank_of
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.reader import read_transcript
from claudefs.transcript.thread import Spawn, Thread

Mark = tuple[str | None, str | None]

_BRIEFS = EventFilter(kinds=["message"], subagents=True)
_AFTER_UNDATED = f"{UNDATED}~"  # so that an undated subagent hangs on the last dated node


class AgentThread(NamedTuple):
    """A session or a subagent. `node` is its place in its parent's thread, and `spawn` the call."""

    file: Transcript
    thread: Thread
    children: list["AgentThread"]
    node: int = 0
    spawn: Spawn | None = None

    @property
    def names(self) -> tuple[str | None, ...]:
        """A subagent's id, and the id of the call that started it and the name that it gave."""
        called = (self.spawn.call_id, self.spawn.request.name) if self.spawn else ()
        return (self.file.subagent, *called)

    def active_children(self) -> list["AgentThread"]:
        return [child for child in self.children if self.thread.is_active(child.node)]

    def active_records(self, wanted: EventFilter) -> Iterator[ParsedRecord]:
        """The records that no rewind abandoned, with their wanted events."""
        for number, (_, parsed) in enumerate(_read_parts(self.file, wanted, ignore)):
            if self.thread.is_active(number):
                yield parsed

    def is_housekeeping(self) -> bool:
        """Whether the client ran this subagent for its own ends."""
        if self.spawn:
            return False
        is_named_so = (self.file.subagent or "").startswith(("acompact-", "aprompt_suggestion-"))
        return is_named_so or _brief(self.file) == "Warmup"


def read_agent_threads(root: Root, session: Transcript, subagents: bool = True) -> AgentThread:
    """A session's thread. A subagent that no call names is hung where it stood at that time."""
    top = AgentThread(session, _read_thread(root, session), [])
    if not subagents or session.inline_agent or session.opening.is_sidechain:
        return top
    calls = SpawningCalls[AgentThread]()
    calls.add(top, top.thread.spawns)
    # For each node, the earliest time from there on. These never fall, so they can be bisected.
    times = (node.timestamp or _AFTER_UNDATED for node in reversed(top.thread.nodes))
    earliest = list(accumulate(times, min))[::-1]
    for file in sorted(agents_of(session, root.on_damage), key=rank_of):
        parent, spawn = calls.take_for_file(file) or (top, None)
        began = file.opening.first_dated or UNDATED
        node = spawn.node if spawn else max(bisect_right(earliest, began) - 1, 0)
        parent.children.append(AgentThread(file, _read_thread(root, file), [], node, spawn))
        calls.add(parent.children[-1], parent.children[-1].thread.spawns)
    for name, (start, brief) in top.thread.inline_agents.items():
        spawn = calls.take_for_inline(name, brief, top, start)
        node, file = spawn.node if spawn else start, session.of_inline_agent(name)
        top.children.append(AgentThread(file, _read_thread(root, file), [], node, spawn))
    return top


def _read_thread(root: Root, file: Transcript) -> Thread:
    """The thread of a conversation. That of an inline subagent is empty, so all of it is active."""
    last_messages: dict[Transcript, int] = {}

    def records() -> Iterator[ParsedRecord]:
        for number, (part, parsed) in enumerate(_read_parts(file, EVERYTHING, root.on_damage)):
            if parsed.record.is_message:
                last_messages[part] = number
            yield parsed

    thread = Thread(() if file.inline_agent else records(), file.agent_id)
    for part, number in last_messages.items() if len(last_messages) > 1 else ():
        if not thread.is_active(number):
            root.on_notice(f"a copy that went another way is left out; name its path, {part.path}")
    return thread


def _read_parts(
    file: Transcript, wanted: EventFilter, on_damage: OnDamage
) -> Iterator[tuple[Transcript, ParsedRecord]]:
    """Every record of a conversation once, with its file, and at its offset as if they were one."""
    claims, offset = Claims(), 0
    for part, parsed in interleaved(file.parts, lambda f: read_transcript(f, wanted, on_damage)):
        if file.namesakes:
            if claims.is_copy(parsed.record, part.path):
                continue
            parsed.record.offset, offset = offset, offset + len(parsed.record.raw)
        yield part, parsed


def active_threads(
    root: Root, session: Transcript, subagents: bool
) -> dict[Transcript, AgentThread]:
    """By file, the threads of the session and of the subagents that its active branch started."""
    found = [read_agent_threads(root, session, subagents)]
    for each in found:
        found += each.active_children()
    return {each.file: each for each in found if each.file is session or not each.file.inline_agent}


def abandoned_in(root: Root, session: Transcript, subagents: bool) -> set[Mark]:
    """The uuid and the time of each record that a rewind abandoned, in subagents too."""
    threads = [(read_agent_threads(root, session, subagents), True)]
    kept: set[Mark] = set()
    abandoned: set[Mark] = set()
    for each, is_active in threads:
        threads += ((c, is_active and each.thread.is_active(c.node)) for c in each.children)
        for node in each.thread.nodes:
            (kept if is_active and node.active else abandoned).add((node.uuid, node.timestamp))
    return abandoned - kept


_Caller = TypeVar("_Caller")
_Call = tuple[_Caller, Spawn]


class SpawningCalls(Generic[_Caller]):
    """The calls that started subagents, found by each sign that a subagent may bear."""

    def __init__(self) -> None:
        self._by_sign: dict[Mark, deque[_Call[_Caller]]] = defaultdict(deque)
        self._first: dict[Mark, _Call[_Caller]] = {}
        self._taken: set[int] = set()

    def add(self, caller: _Caller, spawns: Iterable[Spawn]) -> None:
        for spawn in spawns:
            name, prompt, agent_id = spawn.request
            signs = {"agent": agent_id, "call": spawn.call_id, "name": name}
            signs["brief"] = None if agent_id else prompt
            for sign in signs.items():
                if sign[1]:
                    self._by_sign[sign].append((caller, spawn))
                    self._first.setdefault(sign, (caller, spawn))

    def take_for_file(self, file: Transcript) -> _Call[_Caller] | None:
        """The call with the surest sign: an id, then a teammate's name, then the brief's words."""
        sidecar = file.sidecar()
        signs = (("agent", file.agent_id), ("call", sidecar.tool_use_id), ("name", sidecar.name))
        call = next(filter(None, map(self._take, signs)), None)
        return call or self._take(("brief", _brief(file)))

    def take_for_inline(self, name: str, brief: str, session: _Caller, start: int) -> Spawn | None:
        """The session's own call, before the node `start`, with this id or this brief."""
        signs = (("agent", name), ("call", name), ("brief", brief))
        caller, spawn = next(filter(None, map(self._take, signs)), (None, None))
        return spawn if caller is session and spawn and spawn.node < start else None

    def _take(self, sign: tuple[str, str | None]) -> _Call[_Caller] | None:
        """The first call with this sign that has no subagent yet, or else the first of all."""
        calls = self._by_sign.get(sign, deque())
        while calls:
            call = calls.popleft()
            if id(call[1]) not in self._taken:
                self._taken.add(id(call[1]))
                return call
        return self._first.get(sign)


def _brief(file: Transcript) -> str:
    """The instructions that a subagent was started with."""
    records = read_transcript(file, _BRIEFS, ignore)
    return next((event.text for parsed in records for event in parsed.events), "")
