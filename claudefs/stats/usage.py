"""Adding up tokens, with each response counted once across all files."""

import os
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, tzinfo
from operator import add

from claudefs import codec
from claudefs.errors import unknown_name
from claudefs.model.usage import TIME_KEYS, USAGE_KEYS, Usage
from claudefs.root import Root
from claudefs.scan.scanner import Scanner
from claudefs.sessions.files import Folder, all_transcripts, project_folders, surroundings
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.stats.prices import Price, Prices
from claudefs.times import Period, local_date, parse_zone
from claudefs.transcript.file import Transcript
from claudefs.transcript.responses import FIRST_SUM, OUTPUT, Response, Row, unpack_totals

_UNNAMED = "(no model named)"


def token_usage(
    root: Root,
    by: Sequence[str] = ("day",),
    *,
    project: ProjectName = None,
    session: str | None = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    tz: str | None = None,
    prices: str | os.PathLike[str] | None = None,
) -> list[Usage]:
    """Tokens and estimated cost, grouped `by` day, week, month, project, session, agent or model.

    Rows run forward in time, and otherwise from the dearest. Days are local unless `tz` is given.
    """
    by = [by] if isinstance(by, str) else list(by)
    for key in set(by).difference(USAGE_KEYS):
        raise unknown_name("key", key, USAGE_KEYS)
    zone = None if tz is None else parse_zone(tz)
    tally = Tally(by, Prices(prices), Period(since, until, zone), zone)
    scope, named = Scope(project), None
    if session is not None:
        from claudefs.sessions.resolve import find_session, rereadable

        named = rereadable(find_session(root, session, project))
    with Scanner(root) as scanner:
        found = surroundings(root, named) if named else project_folders(root)
        if named is None:
            scanner.cache.forget_deleted({file.path for file in all_transcripts(found)})
        return tally.run(scanner, found, scope, named)


class Tally:
    def __init__(self, by: list[str], prices: Prices, period: Period, zone: tzinfo | None) -> None:
        self._by, self._prices, self._period, self._zone = by, prices, period, zone
        self._needs_days = not set(by).isdisjoint(TIME_KEYS)
        self._days: dict[str, str | None] = {}  # by hour; None where a day ends within it
        # Calls that are alike in what is reported and in their price are summed, then priced.
        self._sums: dict[tuple[str | None, ...], dict[tuple[object, ...], Row]] = {}

    def run(
        self, scanner: Scanner, found: list[Folder], scope: Scope, named: Transcript | None
    ) -> list[Usage]:
        files = all_transcripts(found)
        summaries = scanner.summaries(files)
        unreadable = [file for file in files if file.path not in summaries]
        files = [file for file in files if file.path in summaries]
        projects = {(s.folder, s.name): summaries[s.path].project for s in files if not s.agent_id}
        agent = named and (named.agent_id or named.inline_agent)
        places = {}
        for file in files:
            file.owner = file.owner or summaries[file.path].session_id or file.name
            project = projects.get((file.folder, file.owner)) or summaries[file.path].project
            if scope.holds(project, file.folder) and (not named or file.owner == named.session_id):
                places[file.path] = project, file.owner
        scanner.report_damage(unreadable + [file for file in files if file.path in places])
        for path, rows in self._own_rows(scanner, files, places.__contains__):
            for row in rows:
                if row[1] in self._period and agent in (None, row[2]):
                    self._add(row, *places[path])
        return self._priced()

    def _own_rows(
        self, scanner: Scanner, files: list[Transcript], is_wanted: Callable[[str], bool]
    ) -> Iterator[tuple[str, list[Row]]]:
        """Each file's hourly sums; or its single responses, where the sums would mislead."""
        totals = {
            path: unpack_totals(blob) for path, blob in scanner.blobs("totals", files).items()
        }
        seen, shared = set[int](), set[int]()
        for _, ids in totals.values():
            if not seen.isdisjoint(ids):
                shared.update(seen.intersection(ids))
            seen.update(ids)
        del seen
        in_detail = []
        for file in (file for file in files if file.path in totals):
            sums, ids = totals[file.path]
            if shared and not shared.isdisjoint(ids):
                in_detail.append(file)
            elif is_wanted(file.path):
                if any(map(self._straddles, sums)):
                    in_detail.append(file)
                else:
                    yield file.path, sums
        yield from (
            (path, rows) for path, rows in _deduplicated(scanner, in_detail) if is_wanted(path)
        )

    def _straddles(self, total: Row) -> bool:
        last, first = total[:2]
        if first == last:
            return False
        period = self._period
        if any(edge and first < edge <= last for edge in (period.since, period.until)):
            return True
        return self._needs_days and self._day(first) != self._day(last)

    def _day(self, timestamp: str) -> str:
        hour = timestamp[:13]
        if hour not in self._days:
            first, last = (local_date(f"{hour}:{end}Z", self._zone) for end in ("00", "59:59"))
            self._days[hour] = first if first == last else None
        return self._days[hour] or local_date(timestamp, self._zone)

    def _add(self, row: Row, project: str | None, session: str) -> None:
        timestamp, agent, model = row[1:4]
        day = self._day(timestamp) if timestamp and self._needs_days else None
        values = {
            "day": day,
            "project": project,
            "session": session,
            "agent": agent,
            "model": model,
        }
        if day and ("week" in self._by or "month" in self._by):
            year, week, _ = datetime.fromisoformat(day).isocalendar()
            values |= {"week": f"{year}-W{week:02}", "month": day[:7]}
        price = self._prices.of(model)
        alike = *row[3:FIRST_SUM], price and (timestamp or "") < price.long_until
        sums = self._sums.setdefault(tuple(map(values.get, self._by)), {})
        if total := sums.get(alike):
            total[FIRST_SUM:] = map(add, total[FIRST_SUM:], row[FIRST_SUM:])
        else:
            sums[alike] = row[:]

    def _priced(self) -> list[Usage]:
        result = []
        for values, sums in self._sums.items():
            usage = Usage()
            vars(usage).update(zip(self._by, values, strict=True))
            for used in map(Response._make, sums.values()):
                _count(usage, used, self._prices.of(used.model))
            usage.known_cost_usd = round(usage.known_cost_usd, 8)
            usage.cost_usd = None if usage.unpriced_models else usage.known_cost_usd
            result.append(usage)
        result.sort(key=lambda u: [getattr(u, key) or "" for key in self._by])
        return sorted(result, key=lambda u: (u.day or u.week or u.month or "", -u.known_cost_usd))


def _count(usage: Usage, used: Response, price: Price | None) -> None:
    usage.responses += used.responses
    usage.input_tokens += used.input
    usage.output_tokens += used.output
    usage.cache_creation_tokens += used.cache_write
    usage.cache_read_tokens += used.cache_read
    if price:
        usage.known_cost_usd += price.cost(used)
    else:
        usage.unpriced_models = sorted({*usage.unpriced_models, used.model or _UNNAMED})


def _deduplicated(scanner: Scanner, files: list[Transcript]) -> Iterator[tuple[str, list[Row]]]:
    """A response goes to the original of the files that hold it, with its largest count."""
    summaries = scanner.summaries(files)

    def rank(file: Transcript) -> tuple[object, ...]:
        facts = summaries[file.path]
        return file.rank_given(facts.forked_from, facts.first_dated, file.session_id)

    blobs, first = scanner.blobs("responses", files), dict[str, Row]()
    owned: dict[str, list[Row]] = {}
    for file in sorted(files, key=rank):
        for row in codec.loads_ours(blobs.pop(file.path, b"[]")):
            original = first.setdefault(row[0], row)
            if original is row:
                owned.setdefault(file.path, []).append(row)
            elif row[OUTPUT] > original[OUTPUT]:
                original[3:] = row[3:]
    return iter(owned.items())
