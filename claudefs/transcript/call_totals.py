"""The calls of each tool in one file, added up so that a report does without their facts."""

import sys

from msgspec import Struct

from claudefs.transcript.facts import Fact

CALL_KINDS = ("tool_call", "tool_result")


class CallTotal(Struct, array_like=True, gc=False):
    calls: int = 0
    errors: list[str | None] = []  # the subtype of each result that is one
    durations_ms: list[int] = []


class CallTotals(Struct, array_like=True, gc=False):
    """The totals by agent, tool and name, and the identities of the records that they are from."""

    totals: dict[tuple[str | None, str, str | None], CallTotal] = {}
    identities: bytearray = bytearray()
    is_dated: bool = True

    def add(self, fact: Fact) -> None:
        """Take in an event, if it is a call or its result."""
        if not (fact.tool and fact.kind in CALL_KINDS):
            return
        key = fact.agent_id, fact.tool, fact.name
        total = self.totals.get(key) or self.totals.setdefault(key, CallTotal())
        total.calls += fact.kind == "tool_call"
        if fact.is_error:
            total.errors.append(fact.subtype)
        if fact.duration_ms is not None:
            total.durations_ms.append(fact.duration_ms)
        if fact.identity:
            self.identities += fact.identity.to_bytes(8, sys.byteorder)
        if not fact.timestamp:
            self.is_dated = False
