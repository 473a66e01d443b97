"""What is added up of a file fact by fact, so that no report has to go through all its facts."""

import sys

from msgspec import Struct

from claudefs.base.times import to_epoch
from claudefs.transcript.facts import Fact
from claudefs.transcript.records import SYNTHETIC_MODEL
from claudefs.transcript.tools import PLAN_TOOL, QUESTION_TOOL

_ASKING = (QUESTION_TOOL, PLAN_TOOL)
_ANSWERS = {"reply", "interrupt", "error"}
_WORK = {"thinking", "tool_call", "tool_result", *_ANSWERS}
CALL_KINDS = ("tool_call", "tool_result")


class Tally(Struct, array_like=True):
    """The counts of one conversation, and its active time."""

    models: dict[str, int] = {}
    tools: dict[str, int] = {}
    compactions: dict[str, int] = {}  # by subtype, since one is a boundary, a summary, or both
    errors: int = 0
    last_response: Fact | None = None
    timed: float = 0.0  # the seconds of the turns that the client timed
    timed_until: float = 0.0
    untimed: list[tuple[float, float]] = []  # the start and the end of each other turn
    began: str = ""  # the start of the present turn
    clock: str = ""  # the time of the latest work
    waited: float = 0.0  # for the person, within the present turn
    has_answered: bool = False

    def note(self, fact: Fact) -> None:
        """Take in the conversation's next fact."""
        kind, time = fact.kind, fact.timestamp
        if fact.duration_ms and time and kind in ("meta", "system"):
            self._note_duration(fact.duration_ms / 1000, to_epoch(time))
        if kind == "meta":
            return
        if fact.model and fact.model != SYNTHETIC_MODEL:
            self.models[fact.model] = self.models.get(fact.model, 0) + 1
            self.last_response = fact
        if kind == "tool_call" and fact.tool:
            self.tools[fact.tool] = self.tools.get(fact.tool, 0) + 1
        elif kind == "compaction":
            self.compactions[fact.subtype or ""] = self.compactions.get(fact.subtype or "", 0) + 1
        if fact.is_error and not fact.is_refusal:
            self.errors += 1
        # After a reply, a notification or a schedule may wake the model as a prompt does.
        is_work = kind in _WORK
        is_new_turn = fact.opens_turn or (self.has_answered and fact.is_users and not is_work)
        if is_work:
            self.has_answered = kind in _ANSWERS
        if time and (is_work or is_new_turn) and time > self.clock:
            if is_new_turn or not self.began:
                self.untimed += self._present_turn()
                self.began, self.waited = time, 0.0
            elif kind == "tool_result" and (fact.is_refusal or fact.tool in _ASKING):
                self.waited += to_epoch(time) - to_epoch(self.clock)
            self.clock = time

    @property
    def active_seconds(self) -> float:
        """The length of all turns: as the client says, or else from the input to the last work."""
        spans = self.untimed + self._present_turn()
        return round(self.timed + sum(end - start for start, end in spans), 3)

    def _present_turn(self) -> list[tuple[float, float]]:
        return [(to_epoch(self.began) + self.waited, to_epoch(self.clock))] if self.began else []

    def _note_duration(self, seconds: float, end: float) -> None:
        """While agents work in the background, one duration can cover several turns."""
        start = max(end - seconds, min(self.timed_until, end))
        while self.untimed and self.untimed[-1][1] > start:
            began, _ = self.untimed.pop()
            if began < start:
                self.untimed.append((began, start))
        self.timed, self.timed_until, self.began = self.timed + end - start, end, ""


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
