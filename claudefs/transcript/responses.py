"""The tokens of each API response in a transcript.

A response is written as one line for each content block, and every line repeats the usage,
with an output count that may still be a placeholder. The largest count is the truth.
"""

from operator import add
from typing import Any, NamedTuple

from claudefs import codec
from claudefs.codec import Json, as_count, as_object, as_objects, as_text
from claudefs.transcript.records import SYNTHETIC_MODEL
from claudefs.transcript.summary import pack_digests, unpack_digests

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


def note_response(rows: dict[str, Row], record: Json, fallback_id: str, agent: str | None) -> None:
    """Add an `assistant` record's usage to `rows`, which are keyed by response id."""
    message = record["message"]
    usage, model = message.get("usage"), as_text(message.get("model"))
    if type(usage) is not dict or model == SYNTHETIC_MODEL:
        return
    name = as_text(message.get("id")) or as_text(record.get("requestId")) or fallback_id
    _keep_largest(rows, name, record, agent, model, usage, 1)
    if usage.get("iterations"):
        # Other iterations restate the totals; an advisor's tokens lie outside them.
        advice = (i for i in as_objects(usage["iterations"]) if i.get("type") == "advisor_message")
        for number, part in enumerate(advice):
            advisor = as_text(part.get("model"))
            _keep_largest(rows, f"{name} advisor {number}", record, agent, advisor, part, 0)


def _keep_largest(
    rows: dict[str, Row],
    name: str,
    record: Json,
    agent: str | None,
    model: str | None,
    usage: Json,
    responses: int,
) -> None:
    output, known = as_count(usage.get("output_tokens")), rows.get(name)
    if known is not None and output <= known[OUTPUT]:
        return
    written = as_count(usage.get("cache_creation_input_tokens"))
    for_an_hour = as_count(as_object(usage.get("cache_creation")).get("ephemeral_1h_input_tokens"))
    fresh, read = (
        as_count(usage.get("input_tokens")),
        as_count(usage.get("cache_read_input_tokens")),
    )
    rows[name] = [
        name,
        (known and known[1]) or record.get("timestamp"),
        agent,
        model,
        usage.get("speed") == "fast",
        usage.get("inference_geo") == "us",
        max(fresh + written + read - 1, 0) // PROMPT_STEP * PROMPT_STEP,
        responses,
        fresh,
        output,
        written,
        min(for_an_hour, written),
        read,
        as_count(as_object(usage.get("server_tool_use")).get("web_search_requests")),
    ]


def pack_totals(rows: list[Row]) -> bytes:
    """What most reports need of a file's rows: their sums, and the digests of their ids.

    A sum has the shape of a row, with its last timestamp in place of an id. It covers calls
    of one hour that are alike in all that a report or a price can depend on.
    """
    sums: dict[tuple[Any, ...], Row] = {}
    for row in rows:
        _, timestamp, agent, model, fast, us_only, prompt_over = row[:FIRST_SUM]
        key = timestamp and timestamp[:13], agent, model, fast, us_only, prompt_over
        total = sums.get(key)
        if total is None:
            sums[key] = [timestamp, *row[1:]]
            continue
        if timestamp:
            total[0], total[1] = max(total[0], timestamp), min(total[1], timestamp)
        total[FIRST_SUM:] = map(add, total[FIRST_SUM:], row[FIRST_SUM:])
    return codec.dumps(list(sums.values())) + b"\n" + pack_digests(row[0] for row in rows)


def unpack_totals(packed: bytes) -> tuple[list[Row], "memoryview[int]"]:
    sums, _, digests = packed.partition(b"\n")
    return codec.loads_ours(sums), unpack_digests(digests)
