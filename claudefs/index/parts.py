"""What the index keeps of one transcript, packed in parts so that a question loads only its own."""

from array import array
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Literal, Self, get_args

from msgspec import Struct, msgpack

from claudefs.model.events import Kind
from claudefs.transcript.access_log import AccessLog
from claudefs.transcript.charges import Totals, hour_totals
from claudefs.transcript.facts import Fact, Link
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.records import id_hash
from claudefs.transcript.responses import ResponseLog, StoredResponses, charges_of
from claudefs.transcript.summary import Summary
from claudefs.transcript.tally import CallTotals, Tally

Part = Literal[
    "summary", "identities", "totals", "responses", "facts", "calls", "accesses", "links", "tally"
]
PARTS: tuple[Part, ...] = get_args(Part)
Packed = dict[Part, bytes]


_ARRAY = b"\xdd"  # opens a msgpack array, whose length follows in four bytes
_encode_into = msgpack.Encoder().encode_into


class _Group(Struct, array_like=True):
    """The facts of one kind, packed as they come. They are unpacked only for a filter that fits."""

    kind: Kind
    is_error: bool
    count: int
    facts: bytearray


unpack_summary = msgpack.Decoder(Summary).decode
unpack_totals = msgpack.Decoder(Totals).decode
unpack_responses = msgpack.Decoder(StoredResponses).decode
unpack_calls = msgpack.Decoder(CallTotals).decode
unpack_accesses = msgpack.Decoder(AccessLog).decode
unpack_links = msgpack.Decoder(list[Link]).decode
unpack_tally = msgpack.Decoder(Tally).decode
_unpack_groups = msgpack.Decoder(list[_Group]).decode
_unpack_facts = msgpack.Decoder(list[Fact]).decode


def unpack_identities(packed: bytes | bytearray) -> "memoryview[int]":
    return memoryview(packed).cast("Q")


def unpack_facts(packed: bytes, wanted: EventFilter) -> list[Fact]:
    """The facts that a filter admits, in the order of their lines."""
    found = [
        fact
        for group in _unpack_groups(packed)
        if group.kind in wanted.kinds and (group.is_error or not wanted.errors)
        for fact in _unpack_facts(_ARRAY + group.count.to_bytes(4) + group.facts)
    ]
    if wanted.period or wanted.tools:
        found = list(filter(wanted.admits, found))
    return sorted(found, key=attrgetter("offset"))


@dataclass
class Contents:
    """All the parts, unpacked so that more records can be added."""

    summary: Summary = field(default_factory=Summary)
    # The identity of each record, and the hash of its uuid where that is another number.
    identities: "array[int]" = field(default_factory=lambda: array("Q"))
    responses: ResponseLog = field(default_factory=ResponseLog)
    facts: dict[tuple[Kind, bool], _Group] = field(default_factory=dict)
    calls: CallTotals = field(default_factory=CallTotals)
    accesses: AccessLog = field(default_factory=AccessLog)
    links: list[Link] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)

    def add_fact(self, fact: Fact) -> None:
        key = fact.kind, fact.is_error
        group = self.facts.get(key) or self.facts.setdefault(key, _Group(*key, 0, bytearray()))
        _encode_into(fact, group.facts, -1)
        group.count += 1
        self.calls.add(fact)

    def pack(self) -> Packed:
        stored, encode = self.responses.stored, msgpack.encode
        is_undamaged = not (self.summary.faults or self.summary.unfinished)
        ids = array("Q", (id_hash(each.id) for each in stored.responses)).tobytes()
        hours = hour_totals(charges_of(stored.responses))
        return {
            "summary": encode(self.summary),
            "identities": self.identities.tobytes(),
            "totals": encode(Totals(hours, ids, stored.block_ends, is_undamaged)),
            "responses": encode(stored),
            "facts": encode([self.facts[key] for key in sorted(self.facts)]),
            "calls": encode(self.calls),
            "accesses": encode(self.accesses),
            "links": encode(self.links),
            "tally": encode(self.tally),
        }

    @classmethod
    def unpack(cls, packed: Packed) -> Self:
        return cls(
            summary=unpack_summary(packed["summary"]),
            identities=array("Q", packed["identities"]),
            responses=ResponseLog(unpack_responses(packed["responses"])),
            facts={(each.kind, each.is_error): each for each in _unpack_groups(packed["facts"])},
            calls=unpack_calls(packed["calls"]),
            accesses=unpack_accesses(packed["accesses"]),
            links=unpack_links(packed["links"]),
            tally=unpack_tally(packed["tally"]),
        )
