"""The tokens of each API response in a transcript.

A response is written as one line for each content block, and every line repeats the usage,
with an output count that may still be a placeholder. The largest count is the truth.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from claudefs import codec
from claudefs.transcript.records import SYNTHETIC_MODEL
from claudefs.transcript.summary import pack_hashes, unpack_hashes

if TYPE_CHECKING:  # a report from the cache does without msgspec
    from claudefs.transcript.outline import Outline, Tokens

PROMPT_STEP = 100_000  # prices change only at multiples of this


class Response(NamedTuple):
    """One billed call, or the sum of several that are alike."""

    id: str
    timestamp: str | None
    agent_id: str | None
    # What its price depends on.
    model: str | None
    fast: bool
    us_only: bool
    prompt_over: int  # the largest multiple of PROMPT_STEP that its prompt exceeded
    # What can be summed.
    responses: int
    input: int
    output: int
    cache_write: int
    cache_write_1h: int
    cache_read: int
    web_searches: int

    @property
    def tier(self) -> tuple[object, ...]:
        return self[_TIER:_COUNTS]

    def with_counts_of(self, other: "Response") -> "Response":
        return Response._make(self[:_TIER] + other[_TIER:])


_TIER, _COUNTS = Response._fields.index("model"), Response._fields.index("responses")


def total_of(responses: list[Response]) -> Response:
    """The first of these responses, with the counts of them all."""
    counts = list(zip(*responses, strict=True))[_COUNTS:]
    return Response._make((*responses[0][:_COUNTS], *map(sum, counts)))


class ResponseLog:
    """The responses of one file, gathered from its `assistant` lines."""

    def __init__(self, responses: Iterable[Response] = ()) -> None:
        self._by_id = {response.id: response for response in responses}

    @property
    def responses(self) -> list[Response]:
        return list(self._by_id.values())

    def note(self, line: "Outline", agent: str | None) -> None:
        body = line.message
        if body is None or (usage := body.usage) is None or body.model == SYNTHETIC_MODEL:
            return
        name = body.id or line.request_id or line.uuid or f"{line.timestamp} {usage}"
        known = self._by_id.get(name)
        timestamp = (known and known.timestamp) or line.timestamp
        if known is None or usage.output_tokens > known.output:
            self._by_id[name] = _response(name, timestamp, agent, body.model, usage, 1)
        # Other iterations restate the totals; an advisor's tokens lie outside them.
        for number, part in enumerate(usage.iterations or ()):
            if part.type == "advisor_message":
                known = self._by_id.get(advice := f"{name} advisor {number}")
                if known is None or part.output_tokens > known.output:
                    self._by_id[advice] = _response(advice, timestamp, agent, part.model, part, 0)


def _response(
    name: str,
    timestamp: str | None,
    agent: str | None,
    model: str | None,
    usage: "Tokens",
    calls: int,
) -> Response:
    written, by_duration = usage.cache_creation_input_tokens, usage.cache_creation
    prompt = usage.input_tokens + written + usage.cache_read_input_tokens
    return Response(
        name,
        timestamp,
        agent,
        model or None,
        usage.speed == "fast",
        usage.inference_geo == "us",
        max(prompt - 1, 0) // PROMPT_STEP * PROMPT_STEP,
        calls,
        usage.input_tokens,
        usage.output_tokens,
        written,
        min(by_duration.ephemeral_1h_input_tokens, written) if by_duration else 0,
        usage.cache_read_input_tokens,
        usage.server_tool_use.web_search_requests if usage.server_tool_use else 0,
    )


def pack_responses(responses: list[Response]) -> bytes:
    return codec.dumps(list(map(tuple, responses)))


def unpack_responses(packed: bytes) -> list[Response]:
    return list(map(Response._make, codec.loads_ours(packed)))


class HourTotal(NamedTuple):
    """The sum of one hour's calls by one agent in one tier. It is dated by the first of them."""

    total: Response
    last: str | None


def pack_totals(responses: list[Response]) -> bytes:
    """What most reports need of a file: its hourly totals, and the hashes of its responses' ids."""
    groups: dict[tuple[object, ...], list[Response]] = {}
    for response in responses:
        hour = response.timestamp and response.timestamp[:13]
        groups.setdefault((hour, response.agent_id, response.tier), []).append(response)
    totals = []
    for group in groups.values():
        times = [response.timestamp for response in group if response.timestamp]
        total = total_of(group)._replace(id="", timestamp=min(times, default=None))
        totals.append((tuple(total), max(times, default=None)))
    return codec.dumps(totals) + b"\n" + pack_hashes([response.id for response in responses])


def unpack_totals(packed: bytes) -> tuple[list[HourTotal], "memoryview[int]"]:
    stored, _, hashes = packed.partition(b"\n")
    totals = [HourTotal(Response._make(total), last) for total, last in codec.loads_ours(stored)]
    return totals, unpack_hashes(hashes)
