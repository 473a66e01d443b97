"""Adding up tokens, with each response counted once across all files."""

import os
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, tzinfo
from typing import Any

from claudefs.base.errors import UsageError
from claudefs.base.root import RootOrPath, as_roots
from claudefs.base.text import one_line
from claudefs.base.times import Period, local_date, now, parse_zone
from claudefs.index.index import Index
from claudefs.index.parts import unpack_identities, unpack_responses, unpack_totals
from claudefs.model.arguments import SessionNames, Time, as_choices, as_list
from claudefs.model.usage import CALENDAR_KEYS, SESSION_KEYS, USAGE_KEYS, Usage
from claudefs.sessions.files import (
    SessionFiles,
    all_transcripts,
    group_by_session,
    project_folders,
    split_files,
    transcripts_of,
)
from claudefs.sessions.narrowing import Narrowing
from claudefs.sessions.resolve import find_all_rereadable
from claudefs.sessions.scope import ProjectName, Scope, project_names
from claudefs.sessions.selection import surroundings
from claudefs.stats.prices import Price, Prices
from claudefs.transcript.blocks import Blocks
from claudefs.transcript.charges import Charge, HourTotal, Totals, total_of
from claudefs.transcript.file import Transcript
from claudefs.transcript.ownership import original_responses
from claudefs.transcript.responses import Response, charges_of
from claudefs.transcript.summary import LONGEST_PROMPT

_UNNAMED = "(no model named)"
_MOST_UNSUMMED = 1000  # charges of a group that are held before they are summed


def token_usage(
    root: RootOrPath,
    by: Sequence[str] = ("day",),
    *,
    project: ProjectName = None,
    session: SessionNames | None = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    tz: str | None = None,
    prices: str | os.PathLike[str] | None = None,
    limit: int | None = None,
    on: Time | list[Time] | None = None,
    **narrowing: Any,
) -> list[Usage]:
    """Tokens and estimated cost, grouped `by` one or more keys.

    The keys are day, week, month, block (a five-hour window), project, branch, session, turn,
    agent, model and root. Rows run forward in time, and otherwise from the dearest. Days are local
    unless `tz` is given. Without `sort`, `limit` keeps the latest rows, and otherwise the dearest.
    """
    by, zone = as_choices("key", by, USAGE_KEYS), None if tz is None else parse_zone(tz)
    narrowed = Narrowing(Usage, limit=limit, **narrowing)
    if narrowed.sort not in (None, *Usage.of_group(dict.fromkeys(by)).json_keys()):
        raise UsageError(f"rows by {', '.join(by)} have no {narrowed.sort} to sort by")
    narrowed.reverse ^= narrowed.sort in CALENDAR_KEYS  # the latest first, as for other times
    report = Report(by, Prices(prices), Period(since, until, zone, on=as_list(on)), zone)
    root, named = find_all_rereadable(as_roots(root), as_list(session), project)
    if session is not None and not named:
        return []
    with Index(root) as index:
        rows = report.of(index, sessions_around(index, named), Scope(project), *named)
    rows = narrowed.of(rows if narrowed.sort or limit is None else report.latest(rows, limit))
    for row in rows:  # only now, since a secret that is cut would not be found
        row.prompt = row.prompt and one_line(row.prompt, LONGEST_PROMPT)
    return rows


def sessions_around(index: Index, named: list[Transcript]) -> list[SessionFiles]:
    """All the sessions that may own a record of the named ones, or else all that there are."""
    if named:
        return surroundings(index.root, *named)
    folders = project_folders(index.root)
    # The oldest subagent files say only inside whose they are.
    index.summaries([file for file in all_transcripts(folders) if not file.owner])
    return group_by_session(folders)


def wanted_agents(
    files: Iterable[Transcript], scope: Scope, named: Sequence[Transcript]
) -> dict[Transcript, set[str | None]]:
    """The files that count, each with the subagents that do. None stands for all of a session."""
    agents: dict[str, set[str | None]] = {}
    for file in named:
        agents.setdefault(file.session_id, set()).add(file.subagent)
    return {
        file: agents.get(file.session_id, {None})
        for file in files
        if (not named or file.session_id in agents) and scope.holds_file(file)
    }


class Report:
    """Adds responses up by some keys, within a period."""

    def __init__(self, by: list[str], prices: Prices, period: Period, zone: tzinfo | None) -> None:
        self._by, self._prices, self._period, self._zone = by, prices, period, zone
        self._needs_days = not set(by).isdisjoint(CALENDAR_KEYS)
        self._days: dict[str, str | None] = {}  # by hour; None where a day ends within it
        self._blocks = Blocks((), ())
        self._keys = [*by, "session_id"] if SESSION_KEYS.intersection(by) else by
        # By the values of the keys, and then by all that the price depends on.
        self._groups: dict[tuple[Any, ...], dict[object, list[Charge]]] = {}
        self._of_turns: dict[tuple[Any, ...], dict[str, Any]] = {}  # the details of each group
        self._began: dict[str | None, str] = {}  # by session, to keep its turns together

    def of(
        self,
        index: Index,
        sessions: list[SessionFiles],
        scope: Scope,
        *named: Transcript,
    ) -> list[Usage]:
        """The rows for those sessions that are in scope, or for the ones that were named.

        The other sessions are read too, since they may own responses that these have copied.
        """
        index.summaries(split_files(sessions))
        files = transcripts_of(sessions)
        totals = {file: unpack_totals(each) for file, each in index.load("totals", files).items()}
        unreadable = [file for file in files if file not in totals]
        if scope or "project" in self._by:
            index.summaries(totals)  # else each file would be searched for its project
        wanted = wanted_agents(totals, scope, named)
        index.report_damage(unreadable + [f for f in wanted if not totals[f].is_undamaged])
        # A window is opened by any response, wanted or not.
        shared = _sharing(totals, totals if "block" in self._by else wanted)
        single = _own_responses(index, {*shared, *(wanted if "turn" in self._by else ())})
        hourly = {file: each.hours for file, each in totals.items() if file not in single}
        if "block" in self._by:
            times = [charge.timestamp for own in single.values() for charge in charges_of(own)]
            for hours in hourly.values():
                times += (time for hour in hours for time in (hour.total.timestamp, hour.last))
            self._blocks = Blocks(times, (end for t in totals.values() for end in t.block_ends))
        split = [file for file in wanted if any(map(self._is_split, hourly.get(file, ())))]
        single |= _own_responses(index, split)
        projects = project_names(wanted) if "project" in self._by else {}
        places: dict[Transcript, dict[str, Any]] = {}
        for file in wanted:
            places[file] = {"session": file.session_id, "session_id": file.session_id}
            if "project" in self._by:
                places[file]["project"] = projects.get(file.project, file.project)
            if "root" in self._by:
                places[file]["root"] = file.root
        if "turn" in self._by:
            for session in sessions:
                own = {file: single[file] for file in session.transcripts if file in wanted}
                if any(own.values()):
                    self._add_turns(index, session, own, wanted[next(iter(own))], places)
        else:
            for file, agents in wanted.items():
                hours = hourly.get(file, [])
                for each in (
                    charges_of(single[file]) if file in single else (h.total for h in hours)
                ):
                    self._add(each, agents, places[file])
        self._prices.report_unused(index.root.on_damage)
        return self._rows()

    def _add_turns(
        self,
        index: Index,
        session: SessionFiles,
        own: dict[Transcript, list[Response]],
        agents: set[str | None],
        places: dict[Transcript, dict[str, Any]],
    ) -> None:
        """Add a session's responses to their turns. A subagent that is named has its own."""
        from claudefs.stats.turns import Turns  # only this report reads any text

        if alone := [each for each in session.agents if agents == {each.agent_id}]:
            session = SessionFiles(alone[0], [])
        main, turns = session.main, Turns(index, session)
        self._began[main.session_id] = main.opening.first_dated or ""
        speakers = {None} if None in agents else agents
        for file, responses in own.items():
            for response in sorted(responses, key=lambda each: each.main.timestamp or ""):
                turn = turns.of(file, response)
                place = places[file] | {"turn": turn.number}
                for charge in charges_of([response]):
                    if not (group := self._add(charge, agents, place)):
                        continue
                    details = self._of_turns.setdefault(group, {})
                    details |= {"timestamp": turn.timestamp, "prompt": turn.prompt}
                    is_speaker = charge.agent_id in speakers or "agent" in self._by
                    if is_speaker and charge is response.main and response.context_tokens:
                        details["context_tokens"] = response.context_tokens

    def latest(self, rows: list[Usage], limit: int) -> list[Usage]:
        """The latest rows, and of those of one time the dearest, in the order that they had."""
        places = sorted(range(len(rows)), key=lambda n: self._time_of(rows[n]), reverse=True)
        return [rows[place] for place in sorted(places[:limit])]

    def _time_of(self, row: Usage) -> tuple[object, ...]:
        time = row.day or row.week or row.month or "", row.block or ""
        if row.turn is None:
            return time
        return *time, self._began[row.session_id], row.session_id, row.turn

    def _is_split(self, hour: HourTotal) -> bool:
        """Whether the period, a block or a day begins or ends among the calls of this total."""
        first, last = hour.total.timestamp, hour.last
        if first is None or last is None or first == last:
            return False
        if self._period and self._period.splits(first, last):
            return True
        if self._blocks.start_of(first) != self._blocks.start_of(last):
            return True
        return self._needs_days and self._day(first) != self._day(last)

    def _day(self, timestamp: str) -> str:
        hour = timestamp[:13]
        if hour not in self._days:
            first, last = (local_date(f"{hour}:{end}Z", self._zone) for end in ("00", "59:59"))
            self._days[hour] = first if first == last else None
        return self._days[hour] or local_date(timestamp, self._zone)

    def _add(
        self, charge: Charge, agents: set[str | None], place: dict[str, Any]
    ) -> tuple[Any, ...] | None:
        """Add a charge to its group, if it is wanted. `place` has the values of the other keys."""
        timestamp, agent = charge.timestamp, charge.agent_id
        if timestamp not in self._period or not (None in agents or agent in agents):
            return None
        values = {"agent": agent, "branch": charge.branch, "model": charge.model, **place}
        if "block" in self._by:
            values["block"] = self._blocks.start_of(timestamp)
        if timestamp and self._needs_days:
            values["day"] = day = self._day(timestamp)
            if "week" in self._by or "month" in self._by:
                year, week, _ = datetime.fromisoformat(day).isocalendar()
                values |= {"week": f"{year}-W{week:02}", "month": day[:7]}
        price = self._prices.of(charge.model)
        tier = charge.tier, price and (timestamp or "") < price.long_until
        group = tuple(map(values.get, self._keys))
        alike = self._groups.setdefault(group, {}).setdefault(tier, [])
        alike.append(charge)
        if len(alike) > _MOST_UNSUMMED:
            alike[:] = [total_of(alike)]
        return group

    def _rows(self) -> list[Usage]:
        rows = []
        for values, tiers in self._groups.items():
            keys = dict(zip(self._keys, values, strict=True))
            usage = Usage.of_group(keys | self._of_turns.get(values, {}))
            for total in map(total_of, tiers.values()):
                _count(usage, total, self._prices.of(total.model))
            usage.known_cost_usd = round(usage.known_cost_usd, 8)
            usage.cost_usd = None if usage.unpriced_models else usage.known_cost_usd
            if usage.block:
                usage.block_end = self._blocks.ends[usage.block]
                usage.block_open = usage.block <= now() < usage.block_end
            rows.append(usage)
        rows.sort(key=lambda row: [str(getattr(row, key) or "") for key in self._by])
        return sorted(rows, key=lambda row: (self._time_of(row), -row.known_cost_usd))


def _count(usage: Usage, total: Charge, price: Price | None) -> None:
    usage.responses += total.responses
    usage.input_tokens += total.input
    usage.output_tokens += total.output
    usage.cache_creation_tokens += total.cache_write
    usage.cache_read_tokens += total.cache_read
    if price:
        usage.known_cost_usd += price.cost(total)
    else:
        usage.unpriced_models = sorted({*usage.unpriced_models, total.model or _UNNAMED})


def _sharing(totals: dict[Transcript, Totals], wanted: Collection[Transcript]) -> list[Transcript]:
    """The files whose totals would mislead, since an id of a wanted response occurs twice."""
    ids = {file: unpack_identities(each.ids) for file, each in totals.items()}
    seen, repeated = set[int](), set[int]()
    for file in wanted:
        expected = len(seen) + len(ids[file])
        seen.update(ids[file])
        if len(seen) < expected:
            repeated.update(ids[file])
    repeated.update(*(seen.intersection(ids[file]) for file in ids.keys() - wanted))
    return [file for file in totals if repeated and not repeated.isdisjoint(ids[file])]


def _own_responses(index: Index, files: Collection[Transcript]) -> dict[Transcript, list[Response]]:
    """The responses of each file, without those that it copied from another of them."""
    index.summaries({*files, *(file.main for file in files)})  # for their ranks
    packed = index.load("responses", files)
    held = {file: unpack_responses(each).responses for file, each in packed.items()}
    return original_responses(held)
