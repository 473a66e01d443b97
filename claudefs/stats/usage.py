"""Adding up tokens, with each response counted once across all files."""

import os
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, tzinfo

from claudefs.errors import unknown_name
from claudefs.model.sessions import SessionName
from claudefs.model.usage import TIME_KEYS, USAGE_KEYS, Usage
from claudefs.root import RootOrPath, as_root
from claudefs.scan.scanner import Scanner
from claudefs.sessions.files import SessionFiles, all_transcripts, group_by_session, project_folders
from claudefs.sessions.resolve import find_session, insisting_on, rereadable
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.sessions.selection import surroundings
from claudefs.stats.prices import Price, Prices
from claudefs.times import Period, local_date, parse_zone
from claudefs.transcript.file import Transcript
from claudefs.transcript.ownership import rank_of
from claudefs.transcript.responses import (
    HourTotal,
    Response,
    total_of,
    unpack_responses,
    unpack_totals,
)

_UNNAMED = "(no model named)"
_MOST_UNSUMMED = 1000  # responses of a group that are held before they are summed


def token_usage(
    root: RootOrPath,
    by: Sequence[str] = ("day",),
    *,
    project: ProjectName = None,
    session: SessionName | None = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    tz: str | None = None,
    prices: str | os.PathLike[str] | None = None,
) -> list[Usage]:
    """Tokens and estimated cost, grouped `by` day, week, month, project, session, agent or model.

    Rows run forward in time, and otherwise from the dearest. Days are local unless `tz` is given.
    """
    root, by = as_root(root), [by] if isinstance(by, str) else list(by)
    if unknown := set(by).difference(USAGE_KEYS):
        raise unknown_name("key", min(unknown), USAGE_KEYS)
    zone = None if tz is None else parse_zone(tz)
    report = Report(by, Prices(prices), Period(since, until, zone), zone)
    scope = Scope(project)
    named = None if session is None else rereadable(find_session(root, session, project))
    root = insisting_on(root, [named] if named else [])
    with Scanner(root) as scanner:
        if named:
            return report.of(scanner, surroundings(root, named), scope, named)
        folders = project_folders(root)
        files = all_transcripts(folders)
        scanner.cache.forget_deleted({file.path for file in files})
        scanner.summaries(files)  # which say whose the oldest subagent files are
        return report.of(scanner, group_by_session(folders), scope)


class Report:
    """Adds responses up by some keys, within a period."""

    def __init__(self, by: list[str], prices: Prices, period: Period, zone: tzinfo | None) -> None:
        self._by, self._prices, self._period, self._zone = by, prices, period, zone
        self._needs_days = not set(by).isdisjoint(TIME_KEYS)
        self._days: dict[str, str | None] = {}  # by hour; None where a day ends within it
        # By the values of the keys, and then by all that the price depends on.
        self._groups: dict[tuple[str | None, ...], dict[object, list[Response]]] = {}

    def of(
        self,
        scanner: Scanner,
        sessions: list[SessionFiles],
        scope: Scope,
        named: Transcript | None = None,
    ) -> list[Usage]:
        """The rows for those sessions that are in scope, or for the one that was named.

        The other sessions are read too, since they may own responses that these have copied.
        """
        files = [file for session in sessions for file in session.transcripts]
        summaries = scanner.summaries(files)
        unreadable = [file for file in files if file.path not in summaries]
        files = [file for file in files if file.path in summaries]
        wanted = {
            file: None
            for file in files
            if scope.holds_file(file) and (not named or file.session_id == named.session_id)
        }
        scanner.report_damage([*unreadable, *wanted])
        agent = named and (named.agent_id or named.inline_agent)
        for file, responses in self._own_responses(scanner, files, wanted.__contains__):
            project, session = file.project, file.session_id
            for response in responses:
                if response.timestamp in self._period and agent in (None, response.agent_id):
                    self._add(response, project, session)
        return self._rows()

    def _own_responses(
        self, scanner: Scanner, files: list[Transcript], is_wanted: Callable[[Transcript], bool]
    ) -> Iterator[tuple[Transcript, list[Response]]]:
        """Each wanted file's hourly totals; or its single responses, where totals would mislead."""
        blobs = scanner.blobs("totals", files)
        totals = {file: unpack_totals(blobs[file.path]) for file in files if file.path in blobs}
        seen, shared = set[int](), set[int]()
        for _, ids in totals.values():
            if not seen.isdisjoint(ids):
                shared.update(seen.intersection(ids))
            seen.update(ids)
        del seen  # it is large, and what follows needs room
        in_detail = []
        for file, (hours, ids) in totals.items():
            has_shared = shared and not shared.isdisjoint(ids)
            if has_shared or (is_wanted(file) and any(map(self._is_split, hours))):
                in_detail.append(file)
            elif is_wanted(file):
                yield file, [hour.total for hour in hours]
        for file, responses in _without_copies(scanner, in_detail).items():
            if is_wanted(file):
                yield file, responses

    def _is_split(self, hour: HourTotal) -> bool:
        """Whether the period, or a day, begins or ends among the calls of this total."""
        first, last = hour.total.timestamp, hour.last
        if first is None or last is None or first == last:
            return False
        if any(edge and first < edge <= last for edge in (self._period.since, self._period.until)):
            return True
        return self._needs_days and self._day(first) != self._day(last)

    def _day(self, timestamp: str) -> str:
        hour = timestamp[:13]
        if hour not in self._days:
            first, last = (local_date(f"{hour}:{end}Z", self._zone) for end in ("00", "59:59"))
            self._days[hour] = first if first == last else None
        return self._days[hour] or local_date(timestamp, self._zone)

    def _add(self, response: Response, project: str | None, session: str) -> None:
        timestamp = response.timestamp
        day = self._day(timestamp) if timestamp and self._needs_days else None
        values = {
            "day": day,
            "project": project,
            "session": session,
            "agent": response.agent_id,
            "model": response.model,
        }
        if day and ("week" in self._by or "month" in self._by):
            year, week, _ = datetime.fromisoformat(day).isocalendar()
            values |= {"week": f"{year}-W{week:02}", "month": day[:7]}
        price = self._prices.of(response.model)
        tier = response.tier, price and (timestamp or "") < price.long_until
        alike = self._groups.setdefault(tuple(map(values.get, self._by)), {}).setdefault(tier, [])
        alike.append(response)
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
            rows.append(usage)
        rows.sort(key=lambda row: [getattr(row, key) or "" for key in self._by])
        return sorted(rows, key=lambda u: (u.day or u.week or u.month or "", -u.known_cost_usd))


def _count(usage: Usage, total: Response, price: Price | None) -> None:
    usage.responses += total.responses
    usage.input_tokens += total.input
    usage.output_tokens += total.output
    usage.cache_creation_tokens += total.cache_write
    usage.cache_read_tokens += total.cache_read
    if price:
        usage.known_cost_usd += price.cost(total)
    else:
        usage.unpriced_models = sorted({*usage.unpriced_models, total.model or _UNNAMED})


def _without_copies(scanner: Scanner, files: list[Transcript]) -> dict[Transcript, list[Response]]:
    """Give each response to the original of the files that hold it, with its largest count."""
    blobs = scanner.blobs("responses", files)
    owned: dict[Transcript, list[Response]] = {}
    places: dict[str, tuple[list[Response], int]] = {}
    for file in sorted(files, key=rank_of):
        own = owned[file] = []
        for response in unpack_responses(blobs.pop(file.path, b"[]")):
            if response.id not in places:
                places[response.id] = own, len(own)
                own.append(response)
                continue
            responses, place = places[response.id]
            if response.output > responses[place].output:
                responses[place] = responses[place].with_counts_of(response)
    return owned
