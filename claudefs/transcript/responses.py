"""Which lines of a transcript make up each API response.

A response is written as one line for each content block, and every line repeats the usage,
with an output count that may still be a placeholder. The largest count is the truth.
The lines share a message id, but a relay may give that same id to every response.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING, Self

from stringzilla import hash as hash_text

from claudefs import codec
from claudefs.codec import Json, as_object, as_text
from claudefs.times import as_timestamp
from claudefs.transcript.charges import (
    Charge,
    charge_of,
    corrections,
    extra_charges,
    has_extras,
    prompt_size,
)
from claudefs.transcript.hashes import id_hash
from claudefs.transcript.records import SYNTHETIC_MODEL, identity

if TYPE_CHECKING:  # a report from the cache does without msgspec
    from claudefs.transcript.outline import Outline, Tokens

_UUID_LENGTH = 36


@dataclass(slots=True)
class Response:
    """One call of the model."""

    id: str  # empty where it has neither a message id nor a request id
    request_id: str | None
    records: list[int]  # a hash for each of its lines, which their copies share
    stage: str  # `tool_use` once it has called a tool, and until then the type of its last block
    main: Charge
    extras: tuple[Charge, ...] = ()  # what was billed outside the top-level counts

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


@dataclass
class _Run:
    """The latest run of the client in a stream, which may hold several."""

    session_id: str | None = None
    start: int = 0  # the number of responses before it
    end: int = 0  # the number of responses when it last gave its totals


class ResponseLog:
    """The responses of one file, gathered from its lines."""

    def __init__(self) -> None:
        self.responses: list[Response] = []
        self._by_record: dict[int, Response] = {}
        self._latest: dict[tuple[str | None, str], Response] = {}  # by agent and id
        self._writing: dict[str | None, str] = {}  # the id of each agent's uninterrupted response
        self._run = _Run()

    def note(self, line: "Outline", agent: str | None) -> None:
        """Take in an `assistant` line."""
        body = line.message
        if body is None or (usage := body.usage) is None or body.model == SYNTHETIC_MODEL:
            return
        name, uuid = body.id or line.request_id or "", line.uuid
        is_usual = uuid and len(uuid) == _UUID_LENGTH and line.forked_from is None
        record = hash_text(f"{name}{uuid if is_usual else _identity(line)}")
        response = self._by_record.get(record)
        if response is None:
            block = body.content[0].type if type(body.content) is list and body.content else "text"
            response = self._latest.get((agent, name))
            if response and self._continues(response, line.request_id, usage, block):
                response.request_id = response.request_id or line.request_id
                response.records.append(record)
                if response.stage != "tool_use":
                    response.stage = block
                self._by_record[record] = response
            else:
                main = charge_of(usage, line.timestamp, agent, body.model)
                response = Response(name, line.request_id, [record], block, main)
                self.responses.append(response)
                self._latest[agent, name] = self._by_record[record] = response
            self._writing[agent] = name
        known = response.main
        if known.timestamp is None:
            response.main = known._replace(timestamp=line.timestamp)
        # Most lines only repeat what is known, or raise the count of the output.
        if not known.input or (usage.iterations and has_extras(usage)):
            main = charge_of(usage, line.timestamp, agent, body.model)
            response.keep_largest(main, extra_charges(usage.iterations or [], main))
        elif usage.output_tokens > known.output:
            response.main = charge_of(usage, response.main.timestamp, known.agent_id, body.model)

    def note_repeat(self, line: "Outline") -> None:
        """Take in a line that was written before, and that may now have its final counts."""
        if response := self._by_record.get(id_hash(_id(line) + _identity(line))):
            self.note(line, response.main.agent_id)

    def note_user(self, agent: str | None) -> None:
        """Take in that a prompt or a tool's result came to this agent."""
        self._writing.pop(agent, None)

    def note_totals(self, record: Json) -> None:
        """Take in a stream's `result` record, and correct its run's tokens to the totals there."""
        name = f"totals {identity(record) or len(self.responses)}"
        by_model = as_object(record.get("modelUsage"))
        reported = {model: totals for model, totals in by_model.items() if as_object(totals)}
        if not reported or id_hash(name) in self._by_record:
            return
        run, session = self._run, as_text(record.get("session_id") or record.get("sessionId"))
        if session != run.session_id or record.get("result_index") == 0:
            run.session_id, run.start = session, run.end
        logged = list(charges_of(self.responses[run.start :]))
        timestamp = as_timestamp(record.get("timestamp") or record.get("written_at"))
        timestamp = timestamp or max(filter(None, (c.timestamp for c in logged)), default=None)
        if found := corrections(logged, reported, timestamp):
            self._add(Response(name, None, [id_hash(name)], "", found[0], tuple(found[1:])))
        run.end = len(self.responses)

    def _add(self, response: Response) -> None:
        self.responses.append(response)
        self._latest[response.main.agent_id, response.id] = response
        for record in response.records:
            self._by_record[record] = response

    def _continues(
        self, response: Response, request_id: str | None, usage: "Tokens", block: str
    ) -> bool:
        """Whether a line is more of the latest response with its id, rather than a new one."""
        if request_id and response.request_id and request_id != response.request_id:
            return False
        is_adjacent = self._writing.get(response.main.agent_id) == response.id
        if is_adjacent and response.id:
            return True
        size = prompt_size(usage)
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
        return any(earlier.id != response.id for earlier in self.responses[-2:-1])

    def pack(self) -> bytes:
        """All that is needed to go on reading where this log stopped."""
        responses = list(map(attrgetter(*Response.__match_args__), self.responses))
        return codec.dumps_rows([responses, list(self._writing.items()), vars(self._run)])

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        log = cls()
        responses, writing, run = codec.loads_ours(packed)
        for name, request_id, records, stage, main, extras in responses:
            charges = Charge._make(main), tuple(map(Charge._make, extras))
            log._add(Response(name, request_id, records, stage, *charges))
        log._writing, log._run = dict(writing), _Run(**run)
        return log


def _id(line: "Outline") -> str:
    return (line.message and line.message.id) or line.request_id or ""


def _identity(line: "Outline") -> str:
    """What a line and its copies have in common. Of the usual line, that is its uuid."""
    envelope = {"uuid": line.uuid, "timestamp": line.timestamp, "forkedFrom": line.forked_from}
    usage = line.message and line.message.usage
    return identity(envelope) or f"{line.uuid} {line.timestamp} {usage}"
