"""The tokens of each API response in a transcript.

A response is written as one line for each content block, and every line repeats the usage,
with an output count that may still be a placeholder. The largest count is the truth.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

from claudefs import codec
from claudefs.transcript.records import SYNTHETIC_MODEL
from claudefs.transcript.summary import pack_hashes, unpack_hashes

if TYPE_CHECKING:  # a report from the cache does without msgspec
    from claudefs.transcript.outline import Outline, Tokens

PROMPT_STEP = 100_000  # prices change only at multiples of this


class Response(NamedTuple):
    """One billed call. Everything from `responses` on can be summed."""

    id: str
    timestamp: str | None
    agent_id: str | None
    model: str | None
    fast: bool
    us_only: bool
    prompt_over: int  # the largest multiple of PROMPT_STEP that its prompt exceeded
    responses: int
    input: int
    output: int
    cache_write: int
    cache_write_1h: int
    cache_read: int
    web_searches: int


FIRST_SUM = Response._fields.index("responses")
OUTPUT = Response._fields.index("output")
Row = list[Any]  # a Response as it is stored


def note_responses(rows: dict[str, Row], lines: list["Outline"], agent: str | None) -> None:
    """Add the usage of `assistant` records to `rows`, which are keyed by response id."""
    for line in lines:
        body = line.message
        if body is None or (usage := body.usage) is None or body.model == SYNTHETIC_MODEL:
            continue
        name = body.id or line.request_id or line.uuid or f"{line.timestamp} {usage}"
        known = rows.get(name)
        if known is None or usage.output_tokens > known[OUTPUT]:
            timestamp = (known and known[1]) or line.timestamp
            rows[name] = _row(name, timestamp, agent, body.model, usage, 1)
        # Other iterations restate the totals; an advisor's tokens lie outside them.
        for number, part in enumerate(usage.iterations) if usage.iterations else ():
            if part.type == "advisor_message":
                known = rows.get(advice := f"{name} advisor {number}")
                if known is None or part.output_tokens > known[OUTPUT]:
                    rows[advice] = _row(advice, rows[name][1], agent, part.model, part, 0)


def _row(
    name: str,
    timestamp: str | None,
    agent: str | None,
    model: str | None,
    usage: "Tokens",
    calls: int,
) -> Row:
    written, split, tools = (
        usage.cache_creation_input_tokens,
        usage.cache_creation,
        usage.server_tool_use,
    )
    prompt = usage.input_tokens + written + usage.cache_read_input_tokens
    return [
        name,
        timestamp,
        agent,
        model or None,
        usage.speed == "fast",
        usage.inference_geo == "us",
        prompt and (prompt - 1) // PROMPT_STEP * PROMPT_STEP,
        calls,
        usage.input_tokens,
        usage.output_tokens,
        written,
        min(split.ephemeral_1h_input_tokens, written) if split else 0,
        usage.cache_read_input_tokens,
        tools.web_search_requests if tools else 0,
    ]


def pack_totals(rows: list[Row]) -> bytes:
    """What most reports need of a file's rows: their sums, and the digests of their ids.

    A sum has the shape of a row, with its last timestamp in place of an id. It covers calls
    of one hour that are alike in all that a report or a price can depend on.
    """
    groups: dict[tuple[Any, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault((row[1] and row[1][:13], *row[2:FIRST_SUM]), []).append(row)
    sums = []
    for key, group in groups.items():
        columns = list(zip(*group, strict=True))
        span = (max(columns[1]), min(columns[1])) if key[0] else (None, None)
        sums.append([*span, *key[1:], *map(sum, columns[FIRST_SUM:])])
    return codec.dumps(sums) + b"\n" + pack_hashes([row[0] for row in rows])


def unpack_totals(packed: bytes) -> tuple[list[Row], "memoryview[int]"]:
    sums, _, digests = packed.partition(b"\n")
    return codec.loads_ours(sums), unpack_hashes(digests)
