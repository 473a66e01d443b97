"""Adding up tokens, with each response counted once across all files."""

import os
from collections.abc import Collection, Sequence
from datetime import datetime, tzinfo

from claudefs.base.errors import unknown_name
from claudefs.base.root import RootOrPath, as_roots
from claudefs.base.times import Period, local_date, now, parse_zone
from claudefs.index.index import Index
from claudefs.index.parts import unpack_identities, unpack_responses, unpack_totals
from claudefs.model.arguments import SessionNames, as_session_names
from claudefs.model.usage import CALENDAR_KEYS, USAGE_KEYS, Usage
from claudefs.sessions.files import (
    SessionFiles,
    all_transcripts,
    group_by_session,
    project_folders,
    split_files,
    transcripts_of,
)
from claudefs.sessions.resolve import find_rereadable
from claudefs.sessions.scope import ProjectName, Scope, project_names
from claudefs.sessions.selection import surroundings
from claudefs.stats.prices import Price, Prices
from claudefs.transcript.blocks import Blocks
from claudefs.transcript.charges import Charge, HourTotal, Totals, total_of
from claudefs.transcript.file import Transcript
from claudefs.transcript.ownership import original_responses
from claudefs.transcript.responses import charges_of

_UNNAMED = "(no model named)"
_OF_FILE = {"project": "project", "session": "session_id", "root": "root"}  # by key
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
) -> list[Usage]:
    """Tokens and estimated cost, grouped `by` one or more keys.

    The keys are day, week, month, block (a five-hour window), project, session, agent, model and
    root. Rows run forward in time, and otherwise from the dearest. Days are local unless `tz` is
    given. `limit` keeps that many rows: those of the latest times, and otherwise the dearest.
    """
    root, by = as_roots(root), [by] if isinstance(by, str) else list(by)
    if unknown := set(by).difference(USAGE_KEYS):
        raise unknown_name("key", min(unknown), USAGE_KEYS)
    zone = None if tz is None else parse_zone(tz)
    report = Report(by, Prices(prices), Period(since, until, zone), zone)
    scope = Scope(project)
    named = []
    for name in as_session_names(session):
        root, file = find_rereadable(root, name, project)
        named.append(file)
    with Index(root) as index:
        if named:
            return _limited(report.of(index, surroundings(root, *named), scope, *named), limit)
        folders = project_folders(root)
        # The oldest subagent files say only inside whose they are.
        index.summaries([file for file in all_transcripts(folders) if not file.owner])
        return _limited(report.of(index, group_by_session(folders), scope), limit)


def _limited(rows: list[Usage], limit: int | None) -> list[Usage]:
    """The latest rows, and of those of one time the dearest, in the order that they had."""
    if limit is None:
        return rows
    places = sorted(range(len(rows)), key=lambda place: _time_of(rows[place]), reverse=True)
    return [rows[place] for place in sorted(places[:limit])]


class Report:
    """Adds responses up by some keys, within a period."""

    def __init__(self, by: list[str], prices: Prices, period: Period, zone: tzinfo | None) -> None:
        self._by, self._prices, self._period, self._zone = by, prices, period, zone
        self._needs_days = not set(by).isdisjoint(CALENDAR_KEYS)
        self._days: dict[str, str | None] = {}  # by hour; None where a day ends within it
        self._blocks = Blocks((), ())
        # By the values of the keys, and then by all that the price depends on.
        self._groups: dict[tuple[str | None, ...], dict[object, list[Charge]]] = {}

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
        agents: dict[str, set[str | None]] = {}  # by session; None stands for all of it
        for file in named:
            agents.setdefault(file.session_id, set()).add(file.subagent)
        wanted = {
            file: agents.get(file.session_id, {None})
            for file in totals
            if scope.holds_file(file) and (not named or file.session_id in agents)
        }
        index.report_damage(unreadable + [f for f in wanted if not totals[f].is_undamaged])
        # A window is opened by any response, wanted or not.
        single = _own_charges(index, _sharing(totals, totals if "block" in self._by else wanted))
        hourly = {file: each.hours for file, each in totals.items() if file not in single}
        if "block" in self._by:
            times = [charge.timestamp for charges in single.values() for charge in charges]
            for hours in hourly.values():
                times += (time for hour in hours for time in (hour.total.timestamp, hour.last))
            self._blocks = Blocks(times, (end for t in totals.values() for end in t.block_ends))
        split = [file for file in wanted if any(map(self._is_split, hourly.get(file, ())))]
        single |= _own_charges(index, split)
        projects = project_names(wanted) if "project" in self._by else {}
        for file, its_agents in wanted.items():
            place = {key: getattr(file, _OF_FILE[key]) for key in self._by if key in _OF_FILE}
            if projects:
                place["project"] = projects.get(file.project, file.project)
            for charge in single[file] if file in single else (h.total for h in hourly[file]):
                if charge.timestamp in self._period and {None, charge.agent_id} & its_agents:
                    self._add(charge, place)
        self._prices.report_unused(index.root.on_damage)
        return self._rows()

    def _is_split(self, hour: HourTotal) -> bool:
        """Whether the period, a block or a day begins or ends among the calls of this total."""
        first, last = hour.total.timestamp, hour.last
        if first is None or last is None or first == last:
            return False
        if any(edge and first < edge <= last for edge in (self._period.since, self._period.until)):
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

    def _add(self, charge: Charge, place: dict[str, str | None]) -> None:
        """Add a charge to its group. `place` has the values of the keys that its file decides."""
        timestamp = charge.timestamp
        block = self._blocks.start_of(timestamp)
        values = {"agent": charge.agent_id, "model": charge.model, "block": block, **place}
        if timestamp and self._needs_days:
            values["day"] = day = self._day(timestamp)
            if "week" in self._by or "month" in self._by:
                year, week, _ = datetime.fromisoformat(day).isocalendar()
                values |= {"week": f"{year}-W{week:02}", "month": day[:7]}
        price = self._prices.of(charge.model)
        tier = charge.tier, price and (timestamp or "") < price.long_until
        alike = self._groups.setdefault(tuple(map(values.get, self._by)), {}).setdefault(tier, [])
        alike.append(charge)
        if len(alike) > _MOST_UNSUMMED:
            alike[:] = [total_of(alike)]

    def _rows(self) -> list[Usage]:
        rows = []
        for values, tiers in self._groups.items():
            usage = Usage.of_group(dict(zip(self._by, values, strict=True)))
            for total in map(total_of, tiers.values()):
                _count(usage, total, self._prices.of(total.model))
            usage.known_cost_usd = round(usage.known_cost_usd, 8)
            usage.cost_usd = None if usage.unpriced_models else usage.known_cost_usd
            if usage.block:
                usage.block_end = self._blocks.ends[usage.block]
                usage.block_open = usage.block <= now() < usage.block_end
            rows.append(usage)
        rows.sort(key=lambda row: [getattr(row, key) or "" for key in self._by])
        return sorted(rows, key=_time_then_cost)


def _time_of(usage: Usage) -> tuple[str, str]:
    return usage.day or usage.week or usage.month or "", usage.block or ""


def _time_then_cost(usage: Usage) -> tuple[str, str, float]:
    return *_time_of(usage), -usage.known_cost_usd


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


def _own_charges(index: Index, files: list[Transcript]) -> dict[Transcript, list[Charge]]:
    """The single charges of each file, without those that it copied from another of them."""
    index.summaries({*files, *(file.main for file in files)})  # for their ranks
    packed = index.load("responses", files)
    held = {file: unpack_responses(each).responses for file, each in packed.items()}
    return {file: list(charges_of(own)) for file, own in original_responses(held).items()}
