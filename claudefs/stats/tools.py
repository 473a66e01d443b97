"""Adding up the calls of each tool, with each call counted once across all files."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from claudefs.base.root import RootOrPath, as_roots
from claudefs.base.times import Period, from_epoch, parse_zone, to_epoch
from claudefs.index.index import Index
from claudefs.index.parts import unpack_calls, unpack_identities
from claudefs.model.arguments import Names, SessionNames, Time, as_choices, as_list, as_names
from claudefs.model.events import INTERRUPTED, REFUSED
from claudefs.model.usage import TOOL_KEYS, ToolUsage
from claudefs.sessions.files import transcripts_of
from claudefs.sessions.narrowing import Narrowing
from claudefs.sessions.resolve import find_all_rereadable
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.stats.usage import sessions_around, wanted_agents
from claudefs.transcript.facts import Fact
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter, names_tool
from claudefs.transcript.ownership import rank_of
from claudefs.transcript.tally import CALL_KINDS, CallTotal, CallTotals

_CALLS = EventFilter(kinds=CALL_KINDS)


def tool_usage(
    root: RootOrPath,
    by: Names = (),
    *,
    project: ProjectName = None,
    session: SessionNames | None = None,
    tools: Names | None = None,
    since: Time | None = None,
    until: Time | None = None,
    on: Time | list[Time] | None = None,
    tz: str | None = None,
    **narrowing: Any,
) -> list[ToolUsage]:
    """How often each tool was called, how that went and how long it took, the most called first.

    `by="name"` splits a tool by its program, skill or type of subagent. `tools` are glob patterns.
    """
    is_by_name, globs = (
        bool(as_choices("key", by, TOOL_KEYS)),
        EventFilter(tools=as_names(tools)).tools,
    )
    narrowed, scope = Narrowing(ToolUsage, **narrowing), Scope(project)
    period = Period(since, until, None if tz is None else parse_zone(tz), on=as_list(on))
    root, named = find_all_rereadable(as_roots(root), as_list(session), project)
    if session is not None and not named:
        return []
    groups: defaultdict[tuple[str, str | None], list[CallTotal]] = defaultdict(list)
    with Index(root) as index:
        files = transcripts_of(sessions_around(index, named))
        index.summaries(files)
        wanted = wanted_agents(files, scope, named)
        index.report_damage(wanted)
        for file, own in _own_calls(index, files, period):
            agents = wanted.get(file, ())
            for (agent, tool, name), total in own.totals.items():
                if None in agents or agent in agents:
                    groups[tool, name if is_by_name else None].append(total)
    rows = [
        _row(*key, each) for key, each in groups.items() if not globs or names_tool(key[0], *globs)
    ]
    return narrowed.of(sorted(rows, key=lambda row: (-row.calls, row.tool, row.name or "")))


def _own_calls(
    index: Index, files: list[Transcript], period: Period
) -> Iterator[tuple[Transcript, CallTotals]]:
    """Each file's calls in a period, without those that it copied from a file of a lower rank.

    Only a file that has copies, or that the period cuts, is added up again from its facts.
    """
    summaries, seen = index.summaries(files), set[int]()
    files = [file for file in summaries if not period or summaries[file].overlaps(period)]
    packed = index.load("calls", files)
    for file in sorted(packed, key=rank_of):
        own, summary = unpack_calls(packed[file]), summaries[file]
        identities = unpack_identities(own.identities).tolist()
        is_cut = period and (
            not own.is_dated or period.splits(summary.earliest or "", summary.latest or "")
        )
        if is_cut or not seen.isdisjoint(identities):
            own = CallTotals()
            for fact in dict(index.facts([file], _CALLS)).get(file, ()):
                if fact.identity not in seen and (not is_cut or _time_of_call(fact) in period):
                    own.add(fact)
        seen.update(identities)
        yield file, own


def _time_of_call(fact: Fact) -> str | None:
    """A result is of the period of its call, whenever it came."""
    if fact.timestamp and fact.duration_ms:
        return from_epoch(to_epoch(fact.timestamp) - fact.duration_ms / 1000)
    return fact.timestamp


def _row(tool: str, name: str | None, totals: list[CallTotal]) -> ToolUsage:
    errors = [subtype for total in totals for subtype in total.errors]
    refused, interrupted = errors.count(REFUSED), errors.count(INTERRUPTED)
    times = sorted([duration for total in totals for duration in total.durations_ms])
    middle = len(times) // 2
    return ToolUsage(
        tool=tool,
        name=name,
        calls=sum(total.calls for total in totals),
        failed=len(errors) - refused - interrupted,
        refused=refused,
        interrupted=interrupted,
        total_ms=sum(times) if times else None,
        median_ms=(times[middle] + times[~middle]) // 2 if times else None,
        max_ms=times[-1] if times else None,
    )
