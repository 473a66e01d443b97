"""Tokens that are billed at one price, and their totals by the hour."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter, itemgetter
from typing import NamedTuple

from msgspec import Struct

from claudefs.base.codec import Json, as_count, as_text
from claudefs.transcript.records import Tokens

PROMPT_STEP = 100_000  # prices change only at multiples of this
# The key in a stream's `modelUsage` for each count.
_REPORTED = {
    "input": "inputTokens",
    "output": "outputTokens",
    "cache_write": "cacheCreationInputTokens",
    "cache_write_1h": "cacheCreationEphemeral1hInputTokens",
    "cache_read": "cacheReadInputTokens",
    "web_searches": "webSearchRequests",
}
Origin = tuple[str | None, str | None, str | None]  # the time, the agent and the branch


class Charge(NamedTuple):
    """What one model billed for one response, or the sum of several charges that are alike."""

    timestamp: str | None
    agent_id: str | None
    branch: str | None
    # What its price depends on.
    model: str | None
    fast: bool = False
    us_only: bool = False
    prompt_over: int = 0  # the largest multiple of PROMPT_STEP that its prompt exceeded
    # What can be summed.
    responses: int = 0
    input: int = 0
    output: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0
    cache_read: int = 0
    web_searches: int = 0

    @property
    def origin(self) -> Origin:
        return self.timestamp, self.agent_id, self.branch

    @property
    def tier(self) -> tuple[object, ...]:
        return self[_TIER:_COUNTS]

    @property
    def prompt_size(self) -> int:
        return self.input + self.cache_write + self.cache_read

    def with_counts_of(self, other: "Charge") -> "Charge":
        return Charge._make(self[:_TIER] + other[_TIER:])


_AGENT, _TIER, _COUNTS = map(Charge._fields.index, ("agent_id", "model", "responses"))
_ALIKE = itemgetter(*range(_AGENT, _COUNTS))


def total_of(charges: Sequence[Charge]) -> Charge:
    """The first of these charges, with the counts of them all."""
    counts = list(zip(*charges, strict=True))[_COUNTS:]
    return Charge._make((*charges[0][:_COUNTS], *map(sum, counts)))


def charge_of(usage: Tokens, origin: Origin, model: str | None) -> Charge:
    """The charge for the top-level counts of a response."""
    written, by_duration = usage.cache_write, usage.cache_creation
    prompt = usage.prompt_size
    return Charge(
        *origin,
        model or None,
        usage.speed == "fast",
        usage.inference_geo == "us",
        (prompt - 1) // PROMPT_STEP * PROMPT_STEP if prompt else 0,
        1,
        usage.input_tokens,
        usage.output_tokens,
        written,
        min(by_duration.ephemeral_1h_input_tokens, written) if by_duration else 0,
        usage.cache_read_input_tokens,
        usage.server_tool_use.web_search_requests if usage.server_tool_use else 0,
    )


def context_size(usage: Tokens) -> int:
    """The tokens that a response was given. Of several iterations, the top level is the sum."""
    rounds = [part for part in usage.iterations or () if part.type == "message"]
    return (rounds[-1] if len(rounds) > 1 else usage).prompt_size


def has_extras(usage: Tokens) -> bool:
    """Whether `extra_charges` could find any. Plain iterations restate the top-level counts."""
    return any(part.type != "message" for part in usage.iterations) if usage.iterations else False


def extra_charges(iterations: list[Tokens], main: Charge) -> Iterator[Charge]:
    """The charges for those iterations of a response that its top-level counts leave out."""
    for number, part in enumerate(iterations):
        charge = charge_of(part, main.origin, part.model)._replace(responses=0)
        if part.type == "advisor_message":
            yield charge
        elif part.type == "compaction":  # the response's own model writes the summary
            yield charge._replace(
                model=part.model or main.model, fast=main.fast, us_only=main.us_only
            )
        elif part.type == "message" and part.model != main.model:
            was_declined = any(later.type == "fallback_message" for later in iterations[number:])
            if was_declined and part.output_tokens:  # a refusal before any output is free
                yield charge


def corrections(
    logged: Iterable[Charge], model_usage: dict[str, Json], timestamp: str | None
) -> list[Charge]:
    """The charges that bring each model's logged tokens to the totals that a stream reports."""
    by_model: dict[str | None, list[Charge]] = {}
    for charge in logged:
        by_model.setdefault(charge.model, []).append(charge)
    reported: dict[str | None, list[Json]] = {model: [] for model in by_model}
    for name, totals in model_usage.items():
        names = (name, name.partition("[")[0], as_text(totals.get("canonicalModel")))
        logged_as = next((each for each in names if each and each in by_model), name)
        reported.setdefault(logged_as, []).append(totals)
    found = []
    for model, entries in reported.items():
        known = total_of(by_model.get(model) or [Charge(timestamp, None, None, model)])
        missing = {
            count: sum(as_count(entry.get(key)) for entry in entries) - getattr(known, count)
            for count, key in _REPORTED.items()
            if not entries or any(key in entry for entry in entries)
        }
        if entries and missing.get("cache_write") == -known.cache_write:
            del missing["cache_write"]  # the totals leave out writes that were only nested
        if any(missing.values()):
            tier = known.fast, known.us_only, known.prompt_over
            found.append(Charge(timestamp, None, None, model, *tier, **missing))
    return found


class HourTotal(NamedTuple):
    """The sum of one hour's charges of one agent, branch and tier, dated by the first of them."""

    total: Charge
    last: str | None


class Totals(Struct, array_like=True, gc=False):
    """What most reports need of a file: its hourly totals, and the hashes of its responses' ids."""

    hours: list[HourTotal]
    ids: bytes
    block_ends: list[str]
    is_undamaged: bool  # a report then does without the file's summary


def hour_totals(charges: Iterable[Charge]) -> list[HourTotal]:
    groups: defaultdict[object, list[Charge]] = defaultdict(list)
    for charge in charges:
        timestamp = charge.timestamp
        groups[timestamp and timestamp[:13], _ALIKE(charge)].append(charge)
    hours = []
    for group in groups.values():
        times = sorted(filter(None, map(attrgetter("timestamp"), group))) or [None]
        hours.append(HourTotal(Charge(times[0], *total_of(group)[1:]), times[-1]))
    return hours
