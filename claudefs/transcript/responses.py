"""Which lines of a transcript make up each API response.

A response is written as one line for each content block, and every line repeats the usage,
with an output count that may still be a placeholder. The largest count is the truth.
The lines share a message id, but a relay may give that same id to every response.
"""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from claudefs.base.codec import as_object
from claudefs.transcript.blocks import recorded_end
from claudefs.transcript.charges import (
    Charge,
    charge_of,
    context_size,
    corrections,
    extra_charges,
    has_extras,
)
from claudefs.transcript.classify import RESULT
from claudefs.transcript.records import SYNTHETIC_MODEL, Record, Tokens, branch_name, id_hash


class Response(Struct, array_like=True, gc=False):
    """One call of the model."""

    id: str  # empty where it has neither a message id nor a request id
    request_id: str | None
    records: list[int]  # a hash for each of its lines, which their copies share
    stage: str  # `tool_use` once it has called a tool, and until then the type of its last block
    turn: int
    main: Charge
    extras: tuple[Charge, ...] = ()  # what was billed outside the top-level counts
    last_prompt_size: int = 0  # set where the top-level counts are the sum of several rounds

    @property
    def context_tokens(self) -> int:
        """How many tokens the model was given."""
        return self.last_prompt_size or self.main.prompt_size * self.main.responses

    def keep_largest(self, main: Charge, extras: Iterable[Charge]) -> None:
        """Take the counts of another line, or of a copy, where they are more complete."""
        known = self.main
        if (main.output, main.prompt_size > 0) > (known.output, known.prompt_size > 0):
            self.main = known.with_counts_of(main)
        if offered := tuple(map(known.with_counts_of, extras)):
            self.extras = max(self.extras, offered, key=_completeness)


def _completeness(charges: tuple[Charge, ...]) -> tuple[int, int]:
    return len(charges), sum(charge.output for charge in charges)


def charges_of(responses: Iterable[Response]) -> Iterator[Charge]:
    for response in responses:
        yield response.main
        yield from response.extras


class StoredResponses(Struct, array_like=True):
    """A file's responses, and all else that is needed to go on reading where a log stopped."""

    responses: list[Response] = []
    block_ends: list[str] = []  # those that the client recorded
    writing: dict[str | None, str] = {}  # the id of each agent's uninterrupted response
    # A stream may hold several runs of the client. These are of the latest.
    run_session: str | None = None
    run_start: int = 0  # the number of responses before it
    run_end: int = 0  # the number of responses when it last gave its totals


class ResponseLog:
    """The responses of one file, gathered from its lines."""

    def __init__(self, stored: StoredResponses | None = None) -> None:
        self.stored = stored or StoredResponses()
        self._responses, self._writing = self.stored.responses, self.stored.writing
        self._by_record = {key: each for each in self._responses for key in each.records}
        self._latest = {(each.main.agent_id, each.id): each for each in self._responses}

    def note(self, record: Record, identity: int, agent: str | None, turn: int) -> None:
        """Take in a record that is no repeat."""
        if record.is_api_error_message or record.type == "rate_limit_event":
            self.stored.block_ends += filter(None, [recorded_end(record)])
        if record.type == "assistant":
            self._note_line(record, identity, agent, turn)
        elif record.type == "user":
            self._writing.pop(agent, None)
        elif record.type == RESULT:
            self._note_totals(record, turn)

    def _note_line(self, line: Record, identity: int, agent: str | None, turn: int) -> None:
        body = line.message
        if body is None or (usage := body.usage) is None or body.model == SYNTHETIC_MODEL:
            return
        name = body.id or line.request_id or ""
        key = _key_of(line, identity, name)
        response = self._by_record.get(key)
        if response is None:
            block = body.content[0].type if type(body.content) is list and body.content else "text"
            response = self._latest.get((agent, name))
            if response and self._continues(response, line.request_id, usage, block):
                response.request_id = response.request_id or line.request_id
                response.records.append(key)
                if response.stage != "tool_use":
                    response.stage = block
                self._by_record[key] = response
            else:
                origin = line.timestamp, agent, branch_name(line.git_branch)
                main = charge_of(usage, origin, body.model)
                response = Response(name, line.request_id, [key], block, turn, main)
                self._add(response)
            self._writing[agent] = name
        if response.main.timestamp is None:
            response.main = response.main._replace(timestamp=line.timestamp)
        if usage.iterations and usage.iterations[1:]:
            response.last_prompt_size = context_size(usage)
        known = response.main
        # Most lines only repeat what is known, or raise the count of the output.
        if not known.input or (usage.iterations and has_extras(usage)):
            main = charge_of(usage, known.origin, body.model)
            response.keep_largest(main, extra_charges(usage.iterations or [], main))
        elif usage.output_tokens > known.output:
            response.main = charge_of(usage, known.origin, body.model)

    def note_repeat(self, line: Record) -> None:
        """Take in a line that was written before, and that may now have its final counts."""
        name = (line.message and line.message.id) or line.request_id or ""
        if response := self._by_record.get(_key_of(line, line.identity, name)):
            self._note_line(line, line.identity, response.main.agent_id, response.turn)

    def _note_totals(self, record: Record, turn: int) -> None:
        """Take in a stream's `result` record, and correct its run's tokens to the totals there."""
        stored, name = self.stored, f"totals {record.identity or len(self._responses)}"
        by_model = as_object(record.get("modelUsage"))
        reported = {model: totals for model, totals in by_model.items() if as_object(totals)}
        if not reported or id_hash(name) in self._by_record:
            return
        if record.session_id != stored.run_session or record.get("result_index") == 0:
            stored.run_session, stored.run_start = record.session_id, stored.run_end
        logged = list(charges_of(self._responses[stored.run_start :]))
        times = filter(None, (charge.timestamp for charge in logged))
        if found := corrections(logged, reported, record.timestamp or max(times, default=None)):
            main, *extras = found
            self._add(Response(name, None, [id_hash(name)], "", turn, main, tuple(extras)))
        stored.run_end = len(self._responses)

    def _add(self, response: Response) -> None:
        self._responses.append(response)
        self._latest[response.main.agent_id, response.id] = response
        self._by_record[response.records[0]] = response

    def _continues(
        self, response: Response, request_id: str | None, usage: Tokens, block: str
    ) -> bool:
        """Whether a line is more of the latest response with its id, rather than a new one."""
        if request_id and response.request_id and request_id != response.request_id:
            return False
        is_adjacent = self._writing.get(response.main.agent_id) == response.id
        if is_adjacent and response.id:
            return True
        size = usage.prompt_size
        if response.main.prompt_size not in (size, 0):  # zero may be a placeholder
            return False
        if request_id and response.request_id:
            return True
        if is_adjacent:  # and without an id, so that only its counts and blocks can tell
            return block != "text" or response.stage != "text"
        # Only the results of its own tool calls can come between the lines of one response.
        if response.stage != "tool_use":
            return False
        return (size > 0 and block == "tool_use") or self._has_new_id(response)

    def _has_new_id(self, response: Response) -> bool:
        """Whether the response before this one had another id, as it would not behind a relay."""
        return any(earlier.id != response.id for earlier in self._responses[-2:-1])


def _key_of(line: Record, identity: int, response_id: str) -> int:
    """What a line of a response has in common with its copies."""
    if not identity:
        identity = id_hash(f"{line.uuid} {line.timestamp} {line.message and line.message.usage}")
    return identity ^ id_hash(response_id)
